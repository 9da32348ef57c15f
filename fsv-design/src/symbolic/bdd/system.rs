//! The model as BDDs: its initial states, its steps and the states that they reach.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::super::circuit::Wire;
use super::super::encode::{Encoding, Step};
use super::super::tableau::Tableau;
use super::diagrams::{Bdd, Diagrams, Level, Outcome};
use super::relation::{self, Direction, Layers, Relation};
use crate::lang::expr::{Expr, Node};
use crate::lang::model::Fairness;

/// The steps of a fair set.
pub struct FairMoves {
    pub index: usize,
    pub fairness: Fairness,
    pub enabled: Bdd,
    pub steps: Vec<Relation>,
}

/// What only paths and temporal properties need.
pub struct Moves {
    /// All steps, with a step to itself from each state in which a run may rest.
    pub steps: Vec<Relation>,
    pub fair: Vec<FairMoves>,
}

pub struct System<'a> {
    pub d: &'a Diagrams<'a>,
    pub encoding: Encoding<'a>,
    /// The level of each input, by its node.
    pub levels: FxHashMap<usize, Level>,
    pub initial: Bdd,
    pub reachable: Bdd,
    pub layers: Layers,
    /// The tableaux of each LTL formula that will be asked about.
    pub tableaux: &'a FxHashMap<Expr, Vec<Tableau>>,
    /// The states that each input stands for that is a CTL* formula within an LTL one.
    pub labels: FxHashMap<usize, Bdd>,
    actions: Vec<Relation>,
    enabled: Vec<Wire>,
    /// Where a run may rest is where none of these holds.
    compelling: Vec<Wire>,
    moves: OnceCell<Moves>,
}

impl<'a> System<'a> {
    pub fn new(
        d: &'a Diagrams<'a>,
        mut encoding: Encoding<'a>,
        levels: FxHashMap<usize, Level>,
        tableaux: &'a FxHashMap<Expr, Vec<Tableau>>,
    ) -> Outcome<Self> {
        let (enabled, none) = (encoding.enabled(), || d.none.clone());
        let (model, exprs) = (encoding.model, &encoding.model.exprs);
        let compelling = match exprs[model.may_rest] {
            Node::Not(compelled) => {
                exprs.disjuncts(compelled).into_iter().map(|part| encoding.test(part)).collect()
            }
            _ => exprs
                .conjuncts(model.may_rest)
                .into_iter()
                .map(|part| !encoding.test(part))
                .collect(),
        };
        let mut system = System {
            d,
            encoding,
            levels,
            initial: none(),
            reachable: none(),
            layers: Layers::new(Vec::new()),
            tableaux,
            labels: FxHashMap::default(),
            actions: Vec::new(),
            enabled,
            compelling,
            moves: OnceCell::new(),
        };
        system.initial = system.function(system.encoding.initial)?;
        system.actions = system
            .encoding
            .steps
            .iter()
            .map(|step| system.relation(step))
            .collect::<Outcome<_>>()?;
        system.layers = Layers::new(system.actions.clone());
        system.reachable = system.layers.closure(d, &system.initial, &d.all, Direction::Forward)?;
        Ok(system)
    }

    pub fn level(&self, input: Wire) -> Level {
        self.levels[&input.node()]
    }

    pub fn function(&self, wire: Wire) -> Outcome {
        self.shifted_function(wire, |_| false)
    }

    /// As `function`, with the next values of the inputs that are `later`.
    pub fn shifted_function(&self, wire: Wire, later: impl Fn(usize) -> bool) -> Outcome {
        self.d.convert(&self.encoding.circuit, wire, |node| match self.labels.get(&node) {
            Some(set) => Ok(set.clone()),
            None => self.d.var(self.levels[&node] + Level::from(later(node))),
        })
    }

    fn relation(&self, step: &Step) -> Outcome<Relation> {
        let (d, mut updates) = (self.d, step.updates.clone());
        updates.sort_by_key(|update| std::cmp::Reverse(self.level(update.0)));
        let mut pairs = self.function(step.guard)?;
        for &(bit, new) in &updates {
            pairs = d.and(&pairs, &d.same(&d.var(self.level(bit) + 1)?, &self.function(new)?)?)?;
        }
        let choices = d.cube(step.choices.iter().map(|&choice| (self.level(choice), true)))?;
        Relation::new(
            d,
            d.and_exists(&pairs, &d.all, &choices)?,
            updates.iter().map(|update| self.level(update.0)).collect(),
        )
    }

    /// The reachable states that satisfy `predicate`. Its outer operands are taken one at a time,
    /// since over all states it may be far larger than over the reachable ones.
    pub fn satisfying(&mut self, predicate: Expr) -> Outcome {
        let (d, exprs, mut found) = (self.d, &self.encoding.model.exprs, self.d.none.clone());
        let mut function = |expr: Expr| {
            let wire = self.encoding.test(expr);
            self.function(wire)
        };
        let parts = match &exprs[predicate] {
            Node::And(items) => {
                items.iter().map(|&item| function(item)).collect::<Outcome<Vec<_>>>()?
            }
            _ => exprs.disjuncts(predicate).into_iter().map(function).collect::<Outcome<_>>()?,
        };
        if let Node::And(_) = exprs[predicate] {
            return parts.iter().try_fold(self.reachable.clone(), |set, part| d.and(&set, part));
        }
        for part in &parts {
            found = d.or(&found, &d.and(&self.reachable, part)?)?;
        }
        Ok(found)
    }

    /// Whether some reachable state satisfies `predicate`.
    pub fn reaches(&mut self, predicate: Expr) -> Outcome<bool> {
        for part in self.encoding.model.exprs.disjuncts(predicate) {
            if self.satisfying(part)? != self.d.none {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn moves(&self) -> Outcome<&Moves> {
        if let Some(moves) = self.moves.get() {
            return Ok(moves);
        }
        let (d, model) = (self.d, self.encoding.model);
        let resting = (self.compelling.iter())
            .try_fold(self.reachable.clone(), |set, &wire| d.minus(&set, &self.function(wire)?))?;
        let mut steps = relation::cluster(d, &self.actions)?;
        steps.extend(
            (resting != d.none).then(|| Relation::new(d, resting, Vec::new())).transpose()?,
        );
        let fair = model.fair_sets().map(|(index, set)| {
            let own: Vec<_> =
                set.actions.iter().map(|&action| self.actions[action].clone()).collect();
            Ok(FairMoves {
                index,
                fairness: set.fairness,
                enabled: self.function(self.enabled[index])?,
                steps: relation::cluster(d, &own)?,
            })
        });
        let moves = Moves { steps, fair: fair.collect::<Outcome<_>>()? };
        Ok(self.moves.get_or_init(|| moves))
    }

    /// The set of this one state.
    pub fn singleton(&self, state: &[i64]) -> Outcome {
        self.d.cube(
            self.encoding
                .literals(state)
                .into_iter()
                .map(|wire| (self.level(wire), !wire.is_negated())),
        )
    }
}
