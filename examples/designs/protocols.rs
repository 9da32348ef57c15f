//! Four distributed protocols, with sets of messages and interchangeable nodes.

fsv::design! {
    /// Single-decree Paxos. With `bug`, an acceptor votes in spite of its promise.
    pub design paxos(n: usize, ballots: usize, values: usize, bug: bool) {
        type Acceptor = symmetric(n);
        type Value = symmetric(values);
        type Ballot = 0..ballots;
        struct Vote { ballot: Ballot, value: Value }
        enum Message {
            Prepare(Ballot),
            Promise { from: Acceptor, ballot: Ballot, last: Option<Vote> },
            Propose(Vote),
            Voted(Acceptor, Vote),
        }
        var promised: [-1..ballots; Acceptor] = -1;
        var voted: [Option<Vote>; Acceptor];
        var msgs: Set<Message>;
        let quorums = collect(q in subsets(Acceptor), 2 * q.len() > n, q);

        def has_promised(a, b) = any(Promise { from, ballot, .. } in msgs, from == a && ballot == b);
        def reports(q, b) =
            collect(Promise { from, ballot, last: Some(vote) } in msgs, q.contains(from) && ballot == b, vote);
        def is_safe(b, v) = any(q in quorums, all(a in q, has_promised(a, b)) && {
            let votes = reports(q, b);
            votes.is_empty() || any(top in votes, top.value == v && all(other in votes, other.ballot <= top.ballot))
        });

        action prepare(b in Ballot) { msgs.insert(Prepare(b)); }
        action promise(a in Acceptor, Prepare(b) in msgs) when b > promised[a] {
            promised[a] = b;
            msgs.insert(Promise { from: a, ballot: b, last: voted[a] });
        }
        action propose(b in Ballot, v in Value) when !any(Propose(it) in msgs, it.ballot == b) && is_safe(b, v) {
            msgs.insert(Propose(Vote { ballot: b, value: v }));
        }
        action vote(a in Acceptor, Propose(vote) in msgs) when vote.ballot >= promised[a] || bug {
            promised[a] = promised[a].max(vote.ballot);
            voted[a] = Some(vote);
            msgs.insert(Voted(a, vote));
        }

        def chosen = collect(vote in Vote, any(q in quorums, all(a in q, msgs.contains(Voted(a, vote)))), vote.value);
        invariant safe: chosen.len() <= 1;
    }

    /// Raft's election, up to a last term. With `bug`, a server forgets its vote when it restarts.
    pub design raft(n: usize, last: usize, bug: bool) {
        type Server = symmetric(n);
        type Term = 1..=last;
        enum Role { Follower, Candidate, Leader }
        enum Message { Ask(Term, Server), Grant { term: Term, from: Server, to: Server }, Beat(Term, Server) }
        var msgs: Set<Message>;

        process server(i in Server) {
            var term: 0..=last;
            var role: Role;
            var voted: Option<Server>;
            var votes: Set<Server>;
            def follow = { role = Follower; votes.clear(); };

            action timeout when role != Leader && term < last {
                term += 1;
                role = Candidate;
                voted = Some(i);
                votes = set![i];
                msgs.insert(Ask(term, i));
            }
            action update(Ask(newer, j) in msgs) when j != i && newer > term {
                term = newer;
                voted = None;
                follow;
            }
            action grant(j in Server) when j != i && msgs.contains(Ask(term, j)) && voted.is_none() {
                voted = Some(j);
                msgs.insert(Grant { term, from: i, to: j });
            }
            action tally(j in Server - votes) when role == Candidate && msgs.contains(Grant { term, from: j, to: i }) {
                votes.insert(j);
            }
            action win when role == Candidate && 2 * votes.len() > n {
                role = Leader;
                votes.clear();
                msgs.insert(Beat(term, i));
            }
            action stepdown when role == Candidate && any(Beat(led, _) in msgs, led == term) { follow; }
            action restart {
                follow;
                if bug { voted = None; }
            }
        }

        invariant safe: all(t in Term, count(i in Server, msgs.contains(Beat(t, i))) <= 1);
    }

    /// Dijkstra's termination detection on a ring. With `bug`, a sender does not turn black.
    pub design ewd840(n: usize, bug: bool) {
        var active: [bool; n] = any;
        var black: [bool; n] = any;
        var pos: 0..n = any;
        var token_black: bool = true;

        process token {
            action probe when pos == 0 && (token_black || black[0]) {
                pos = n - 1;
                token_black = false;
                black[0] = false;
            }
            action pass(i in 1..n) when pos == i && (!active[i] || black[i] || token_black) {
                pos = i - 1;
                token_black |= black[i];
                black[i] = false;
            }
        }
        process node(i in 0..n) {
            action send(j in 0..n) when active[i] && j != i {
                active[j] = true;
                black[i] |= j > i && !bug;
            }
            action rest when active[i] { active[i] = false; }
        }

        def quiet = !any(i in 0..n, active[i]);
        def detected = pos == 0 && !token_black && !black[0] && !active[0];
        end detected;
        invariant safe: implies(detected, quiet);
        ltl detects: always(implies(quiet, eventually(detected)));
        ltl rests_suffice: implies(all(i in 0..n, always(eventually(!active[i]))), eventually(detected));
        ctl can_detect: AG(EF(detected));
    }

    /// Lamport's distributed mutual exclusion, with clocks up to `top`.
    pub design lamport(n: usize, top: usize) {
        type Node = 0..n;
        enum Message { Request(1..=top), Ack, Release }
        var net: [[chan(Message, 3); Node]; Node];

        process node(p in Node) {
            var clock: 1..=top;
            var req: [0..=top; Node];
            var acks: Set<Node>;
            var critical: bool;
            let others = Node - set![p];
            def broadcast(message) = for q in others { net[p][q].send(message); };

            action request when req[p] == 0 {
                req[p] = clock;
                acks = set![p];
                broadcast(Request(clock));
            }
            action receive(q in others) {
                match net[q][p].recv() {
                    Request(sent) => {
                        await clock.max(sent) < top;
                        req[q] = sent;
                        clock = clock.max(sent) + 1;
                        net[p][q].send(Ack);
                    }
                    Ack => acks.insert(q),
                    Release => req[q] = 0,
                }
            }
            def precedes(q) = req[q] == 0 || req[p] < req[q] || (req[p] == req[q] && p < q);
            action enter when acks == Node && all(q in others, precedes(q)) { critical = true; }
            action exit when critical {
                critical = false;
                req[p] = 0;
                acks.clear();
                broadcast(Release);
            }
        }

        // A request that would take a clock past `top` is never received.
        end any(p in Node, q in Node, !net[q][p].is_empty()
            && matches!(net[q][p].head(), Request(sent) if node[p].clock.max(sent) == top));
        invariant safe: count(p in Node, node[p].critical) <= 1;
    }
}
