//! Designs of relations, which have instances and no steps.

fsv::design! {
    /// A web site of `n` pages. With `fix`, no restricted page links to an unrestricted one.
    pub design site(n: usize, fix: bool) {
        atoms Page: n;
        relation home: one Page;
        relation unrestricted: set Page;
        relation restricted: set Page;
        relation maintenance: set Page;
        relation public: Page -> unrestricted;
        relation private: Page -> restricted;
        relation upkeep: Page -> maintenance;
        def links = public | private | upkeep;

        fact all(p in Page, count(kind in 0..4, [set![home], unrestricted, restricted, maintenance][kind].contains(p)) == 1);
        fact !any((from, to) in links, from == to);
        fact home.reach(links) == Page;
        fact !fix || (restricted | maintenance).join(public).is_empty();

        // Anyone can browse to every unrestricted page.
        check safe: unrestricted.is_subset(home.reach(public));
    }

    /// A file system of `n` objects. With `bug`, a directory may be moved into its own subtree.
    pub design files(n: usize, bug: bool) {
        atoms Object: n;
        relation dirs: set Object;
        relation root: one dirs;
        relation entries: dirs lone -> Object;
        def is_whole(tree) = root.reach(tree) == Object;
        fact entries.join(root).is_empty() && is_whole(entries);

        def may_move(x, to) = x != root && if bug { to != x } else { !x.reach(entries).contains(to) };
        def moved(x, to) = (entries - Object.product(x)) | to.product(x);
        check safe(x in Object, to in dirs): implies(may_move(x, to), is_whole(moved(x, to)));
        find moves(x in Object, to in dirs): may_move(x, to);
    }

    /// The graphs on `n` nodes that have no triangle, and an edge among any `k` nodes.
    pub design ramsey(k: usize, n: usize) {
        atoms Node: n;
        relation edge: Node -> Node;
        fact edge == edge.transpose() && !any((a, b) in edge, a == b);
        fact edge.join(edge).is_disjoint(edge);
        fact all(some in subsets(Node), some.len() == k, !some.product(some).is_disjoint(edge));
        find graph: true;
    }
}
