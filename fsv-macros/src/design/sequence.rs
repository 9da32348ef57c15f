//! Turns a `run` block or a procedure into steps, and the places between them that its `pc` can be at.

use proc_macro2::Span;
use syn::{Error, Expr, ExprCall, Ident, Result, Stmt};

use super::parse::{Flow, Statement, bare, word};
use super::scope::distinct;

/// A statement that calls a procedure, and may assign its result.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub name: &'a Ident,
    pub call: &'a ExprCall,
    pub target: Option<&'a Expr>,
}

/// What a step does. Each number is a node, and in a finished [`Program`] a value of `pc`.
#[derive(Clone, Copy)]
pub enum Work<'a> {
    Run(&'a [Stmt], usize),
    Test(&'a Expr, usize, usize),
    Enter(Call<'a>, usize),
    Resume(Call<'a>, usize),
    Leave(Option<&'a Expr>),
}

impl Work<'_> {
    fn targets(&mut self) -> Vec<&mut usize> {
        match self {
            Work::Run(_, next) | Work::Enter(_, next) | Work::Resume(_, next) => vec![next],
            Work::Test(_, yes, no) => vec![yes, no],
            Work::Leave(_) => Vec::new(),
        }
    }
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
    procedures: Vec<Ident>,
    is_procedure: bool,
}

impl<'a> Graph<'a> {
    fn call(&self, body: &'a [Stmt]) -> Option<Call<'a>> {
        let [Stmt::Expr(expr, _)] = body else {
            return None;
        };
        let (target, value) = match expr {
            Expr::Assign(assign) => (Some(&*assign.left), bare(&assign.right)),
            other => (None, other),
        };
        let Expr::Call(call) = value else { return None };
        let name = word(&call.func).filter(|name| self.procedures.contains(name))?;
        Some(Call { name, call, target })
    }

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
            Flow::Atomic(body) if let Some(call) = self.call(body) => {
                let waiting = self.reserve(*span);
                self.nodes[waiting].0 = Node::Step(Work::Resume(call, after));
                Node::Step(Work::Enter(call, waiting))
            }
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
            Flow::Return(None) => Node::Jump(DONE),
            Flow::Return(result) if self.is_procedure => Node::Step(Work::Leave(result.as_deref())),
            Flow::Return(_) => return Err(Error::new(*span, "only a procedure returns a value")),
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
        if first.is_some_and(|it| {
            !matches!(
                it.flow,
                Flow::Break(_) | Flow::Continue(_) | Flow::Return(None)
            )
        }) {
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
            let counts = at != DONE && matches!(node, Node::Step(_) | Node::Fork(_));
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
    pub fn new(
        keyword: &Ident,
        statements: &'a [Statement],
        procedures: &[Ident],
        is_procedure: bool,
    ) -> Result<Self> {
        let mut graph = Graph {
            procedures: procedures.to_vec(),
            is_procedure,
            ..Graph::default()
        };
        graph.reserve(keyword.span());
        if is_procedure {
            graph.nodes[DONE].0 = Node::Step(Work::Leave(None));
        }
        let entry = graph.block(statements, DONE)?;
        let (names, mut places, mut next) = (graph.names()?, vec![graph.resolve(entry)], 0);
        while let Some(&place) = places.get(next) {
            for (_, mut work) in graph.first_steps(place) {
                for target in work
                    .targets()
                    .into_iter()
                    .map(|target| graph.resolve(*target))
                {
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
                let Node::Step(mut work) = *kind else {
                    return None;
                };
                work.targets()
                    .into_iter()
                    .for_each(|target| *target = to(*target));
                let starts =
                    |&at: &usize| graph.first_steps(places[at]).iter().any(|it| it.0 == node);
                let from = (0..places.len()).filter(starts).collect();
                Some(Step {
                    name: names[node].clone(),
                    from,
                    work,
                })
            });
        // A procedure that always returns a value has no use for the step that ends it without one.
        let is_unused =
            |step: &Step| matches!(step.work, Work::Leave(None)) && step.from.is_empty();
        Ok(Program {
            steps: steps.filter(|step| !is_unused(step)).collect(),
            done: value(DONE),
            places: places.iter().map(|&place| names[place].clone()).collect(),
        })
    }
}
