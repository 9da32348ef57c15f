//! Turns a `run` block into steps, and the places between them that its `pc` can be at.

use proc_macro2::Span;
use syn::{Error, Expr, Ident, Result, Stmt};

use super::parse::{Flow, Statement};
use super::scope::distinct;

/// What a step does. Each number is a node, and in a finished [`Program`] a value of `pc`.
#[derive(Clone, Copy)]
pub enum Work<'a> {
    Run(&'a [Stmt], usize),
    Test(&'a Expr, usize, usize),
}

enum Node<'a> {
    Step(Work<'a>),
    /// The first step of any of the branches may be taken.
    Fork(Vec<usize>),
    Jump(usize),
    Done,
}

pub struct Step<'a> {
    pub name: Ident,
    /// The values of `pc` at which it can be taken.
    pub from: Vec<usize>,
    pub work: Work<'a>,
}

pub struct Program<'a> {
    /// The name of each value of `pc`. It starts at the first.
    pub places: Vec<Ident>,
    /// The value of `pc` after the last step, if control can come there.
    pub done: Option<usize>,
    pub steps: Vec<Step<'a>>,
}

/// A loop's label, where `continue` goes, and where `break` goes.
type Loop<'a> = (Option<&'a Ident>, usize, usize);

const DONE: usize = 0;

/// The nodes, in the order of their statements.
#[derive(Default)]
struct Graph<'a> {
    nodes: Vec<(Node<'a>, Option<&'a Ident>, Span)>,
    loops: Vec<Loop<'a>>,
}

impl<'a> Graph<'a> {
    fn reserve(&mut self, span: Span) -> usize {
        self.nodes.push((Node::Done, None, span));
        self.nodes.len() - 1
    }

    /// The entry of the statements, after which control goes to `next`.
    fn block(&mut self, statements: &'a [Statement], next: usize) -> Result<usize> {
        let Some((Statement { label, span, flow }, rest)) = statements.split_first() else {
            return Ok(next);
        };
        let (own, after) = (self.reserve(*span), self.reserve(*span));
        let target = |graph: &Self, wanted: &Option<Ident>| {
            let fits = |it: &&Loop| wanted.is_none() || it.0 == wanted.as_ref();
            let at = wanted.as_ref().map_or(*span, Ident::span);
            graph
                .loops
                .iter()
                .rfind(fits)
                .copied()
                .ok_or(Error::new(at, "there is no such loop around this"))
        };
        let node = match flow {
            Flow::Atomic(body) => Node::Step(Work::Run(body, after)),
            Flow::If(test, yes, no) => Node::Step(Work::Test(
                test,
                self.block(yes, after)?,
                self.block(no, after)?,
            )),
            Flow::Loop(test, body) => {
                self.loops.push((label.as_ref(), own, after));
                let node = match test {
                    Some(test) => Node::Step(Work::Test(test, self.block(body, own)?, after)),
                    None => Node::Jump(self.stepping_block(body, own, *span)?),
                };
                self.loops.pop();
                node
            }
            Flow::Either(branches) => Node::Fork(
                (branches
                    .iter()
                    .map(|it| self.stepping_block(it, after, *span)))
                .collect::<Result<_>>()?,
            ),
            Flow::Break(wanted) => Node::Jump(target(self, wanted)?.2),
            Flow::Continue(wanted) => Node::Jump(target(self, wanted)?.1),
            Flow::Return => Node::Jump(DONE),
        };
        self.nodes[own] = (node, label.as_ref(), *span);
        self.nodes[after].0 = Node::Jump(self.block(rest, next)?);
        Ok(own)
    }

    /// As `block`, but it begins with a step, if need be one that does nothing.
    fn stepping_block(
        &mut self,
        statements: &'a [Statement],
        next: usize,
        span: Span,
    ) -> Result<usize> {
        let first = statements.first();
        if first
            .is_some_and(|it| !matches!(it.flow, Flow::Break(_) | Flow::Continue(_) | Flow::Return))
        {
            return self.block(statements, next);
        }
        let own = self.reserve(first.map_or(span, |it| it.span));
        self.nodes[own].0 = Node::Step(Work::Run(&[], self.block(statements, next)?));
        Ok(own)
    }

    fn resolve(&self, node: usize) -> usize {
        if let Node::Jump(to) = self.nodes[node].0 {
            self.resolve(to)
        } else {
            node
        }
    }

    /// The steps that can be taken at a node.
    fn first_steps(&self, node: usize) -> Vec<(usize, Work<'a>)> {
        match &self.nodes[node].0 {
            Node::Step(work) => vec![(node, *work)],
            Node::Fork(branches) => branches
                .iter()
                .flat_map(|&it| self.first_steps(it))
                .collect(),
            Node::Jump(to) => self.first_steps(*to),
            Node::Done => Vec::new(),
        }
    }

    /// The name of each node: its innermost label, or else its number among the steps.
    fn names(&self) -> Result<Vec<Ident>> {
        let mut count = 0;
        let numbered = self.nodes.iter().enumerate().map(|(at, (node, _, span))| {
            let counts = matches!(node, Node::Step(_) | Node::Fork(_));
            count += usize::from(counts);
            (
                Ident::new(
                    &if at == DONE {
                        "Done".to_owned()
                    } else {
                        format!("step{count}")
                    },
                    *span,
                ),
                counts || at == DONE,
            )
        });
        let (mut names, shown): (Vec<Ident>, Vec<bool>) = numbered.unzip();
        for (at, (_, label, _)) in self.nodes.iter().enumerate() {
            if let (Some(label), node @ 1..) = (label, self.resolve(at)) {
                names[node] = (*label).clone();
            }
        }
        distinct(self.nodes.iter().filter_map(|node| node.1))?;
        distinct(names.iter().zip(shown).filter(|it| it.1).map(|it| it.0))?;
        Ok(names)
    }
}

impl<'a> Program<'a> {
    pub fn new(keyword: &Ident, statements: &'a [Statement]) -> Result<Self> {
        let mut graph = Graph::default();
        graph.reserve(keyword.span());
        let entry = graph.block(statements, DONE)?;
        let (names, mut places, mut next) = (graph.names()?, vec![graph.resolve(entry)], 0);
        while let Some(&place) = places.get(next) {
            for (_, work) in graph.first_steps(place) {
                let (Work::Run(_, a @ b) | Work::Test(_, a, b)) = work;
                for target in [a, b].map(|target| graph.resolve(target)) {
                    places.extend((!places.contains(&target)).then_some(target));
                }
            }
            next += 1;
        }
        let value = |node: usize| {
            places
                .iter()
                .position(|&place| place == graph.resolve(node))
        };
        // A step that control never comes to is still checked, but goes nowhere.
        let to = |node: usize| value(node).unwrap_or(0);
        let steps = graph
            .nodes
            .iter()
            .enumerate()
            .filter_map(|(node, (kind, ..))| {
                let work = match *kind {
                    Node::Step(Work::Run(body, next)) => Work::Run(body, to(next)),
                    Node::Step(Work::Test(test, yes, no)) => Work::Test(test, to(yes), to(no)),
                    _ => return None,
                };
                let starts =
                    |&at: &usize| graph.first_steps(places[at]).iter().any(|it| it.0 == node);
                let from = (0..places.len()).filter(starts).collect();
                Some(Step {
                    name: names[node].clone(),
                    from,
                    work,
                })
            });
        Ok(Program {
            steps: steps.collect(),
            done: value(DONE),
            places: places.iter().map(|&place| names[place].clone()).collect(),
        })
    }
}
