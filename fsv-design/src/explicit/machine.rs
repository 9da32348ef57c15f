//! Runs a compiled model: the steps out of a packed state, and the goals that it meets.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::canon::Canon;
use super::compile::{Compiler, Edge, Effect, Rule, Rules};
use super::local::members;
use super::memo::Memo;
use super::pack::{Layout, Packed, Steps, with_width};
use super::store::NONE;
use crate::lang::eval::Evaluator;
use crate::lang::expr::{Expr, Exprs, Node};
use crate::lang::model::{Action, Model};
use crate::lang::path::Path;
use crate::lang::semantics::Semantics;

/// The most combinations of choices for which an action is compiled case by case.
const MAX_CASES: i64 = 256;

/// Something to look for in each state.
#[derive(Clone, Copy)]
pub struct Goal {
    pub query: usize,
    pub predicate: Expr,
    /// It can hold only in a state with no steps but the environment's, so no other is tested.
    pub when_dead: bool,
}

pub struct Program<'a> {
    pub model: &'a Model,
    pub layout: Layout,
    pub goals: Vec<Goal>,
    exprs: Exprs,
    steps: Rules,
    tests: Rules,
    /// The actions with too many choices to compile.
    wide: Vec<usize>,
    /// For each action, whether it is the environment's.
    environment: Vec<bool>,
    /// Whether some action can lead to one state in two ways.
    chooses: bool,
    stop: &'a AtomicBool,
    /// Set once the steps of some state have been cut short. No search can be complete after it.
    overflowed: AtomicBool,
}

/// The action's rule for each combination of its choices.
fn cases(exprs: &mut Exprs, tag: u32, action: &Action) -> Vec<Rule> {
    let mut cases: Vec<Vec<Expr>> = vec![action.roots().collect()];
    for leaf in exprs.cone(action.roots()) {
        let Node::Choice { values, .. } = exprs[leaf] else {
            continue;
        };
        for roots in std::mem::take(&mut cases) {
            let cone = exprs.cone(roots.iter().copied());
            cases.extend((0..values).map(|value| exprs.substitute(&cone, &roots, leaf, value)));
        }
        cases.sort_unstable();
        cases.dedup();
    }
    cases
        .iter()
        .map(|roots| Rule {
            tag,
            guard: roots[0],
            updates: action.writes().zip(roots[1..].iter().copied()).collect(),
        })
        .collect()
}

impl<'a> Program<'a> {
    pub fn new(model: &'a Model, goals: Vec<Goal>, stop: &'a AtomicBool) -> Self {
        let layout = Layout::new(model);
        let mut compiler = Compiler::new(model, &layout);
        let (mut rules, mut wide) = (Vec::new(), Vec::new());
        for (index, action) in model.actions.iter().enumerate() {
            match action.choices.iter().map(|choice| choice.values).fold(1, i64::saturating_mul) {
                ..=MAX_CASES => rules.extend(cases(&mut compiler.exprs, index as u32, action)),
                _ => wide.push(index),
            }
        }
        let steps = compiler.compile(&rules);
        let tested = goals.iter().filter(|goal| !goal.when_dead);
        let tests = tested.flat_map(|goal| {
            model.exprs.disjuncts(goal.predicate).into_iter().map(|guard| Rule {
                tag: goal.query as u32,
                guard,
                updates: Vec::new(),
            })
        });
        let tests = compiler.compile(&tests.collect::<Vec<_>>());
        let (exprs, chooses) =
            (compiler.exprs, model.actions.iter().any(|action| !action.choices.is_empty()));
        Program {
            model,
            layout,
            goals,
            exprs,
            steps,
            tests,
            wide,
            environment: model.actions.iter().map(|action| model.is_environment(action)).collect(),
            chooses,
            stop,
            overflowed: AtomicBool::new(false),
        }
    }

    pub fn has_overflowed(&self) -> bool {
        self.overflowed.load(Relaxed)
    }

    /// Visits the packed initial states until `visit` breaks. `None` marks work without a result.
    pub fn initial_states(
        &self,
        mut visit: impl FnMut(Option<&[u64]>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        Semantics::new(self.model).initial_states(|values| {
            visit(values.map(|values| self.layout.pack(values)).as_deref())
        })
    }
}

impl Rules {
    /// The effect at the end of a decision graph if the guard holds, and otherwise [`NONE`].
    #[inline(always)]
    fn decide(&self, mut edge: Edge, state: &Packed, eval: &mut Evaluator) -> u32 {
        while let Edge::Split(field, first) = edge {
            edge = self.edges[first as usize + field.get(state.1) as usize];
        }
        let Edge::Effect(effect) = edge else { return NONE };
        match &self.effects[effect as usize].rest {
            Some((guard, _)) if eval.visit(*guard, state) == 0 => NONE,
            _ => effect,
        }
    }

    /// Calls `fire` for each rule in `live` whose guard holds.
    #[inline(always)]
    fn run(
        &self,
        (live, memo): (&[u64], &mut Memo),
        packed: &Packed,
        eval: &mut Evaluator,
        mut fire: impl FnMut(u32, &Effect, &mut Evaluator),
    ) {
        let state = packed.1;
        eval.forget();
        for (lane, (&live, tables)) in live.iter().zip(&self.tables).enumerate() {
            if live == 0 {
                continue;
            }
            let candidates = tables
                .iter()
                .fold(live, |set, (field, table)| set & table[field.get(state) as usize]);
            for bit in members(candidates) {
                let rule = lane * 64 + bit;
                let (tag, edge) = self.entries[rule];
                let known = memo.is_kept(rule).then(|| memo.find(rule, &self.masks[rule], state));
                let effect = match known {
                    Some(Ok(effect)) => effect,
                    _ => self.decide(edge, packed, eval),
                };
                if let Some(Err(entry)) = known {
                    memo.fill(entry, effect);
                }
                if effect != NONE {
                    fire(tag, &self.effects[effect as usize], eval);
                }
            }
        }
    }

    fn all(&self) -> Vec<u64> {
        (0..self.lanes)
            .map(|lane| !0 >> (64 * (lane + 1)).saturating_sub(self.entries.len()))
            .collect()
    }
}

/// One thread's use of a program.
pub struct Machine<'a> {
    pub program: &'a Program<'a>,
    eval: Evaluator<'a>,
    semantics: Semantics<'a>,
    all_steps: Vec<u64>,
    live_tests: Vec<u64>,
    /// For the steps, and for the tests.
    memos: [Memo; 2],
    live_dead_tests: Vec<Goal>,
    canon: Option<Canon<'a>>,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        Machine {
            program,
            eval: Evaluator::new(&program.exprs),
            semantics: Semantics::new(program.model),
            all_steps: program.steps.all(),
            live_tests: program.tests.all(),
            live_dead_tests: program.goals.iter().copied().filter(|goal| goal.when_dead).collect(),
            memos: [&program.steps, &program.tests].map(|rules| Memo::new(&rules.masks)),
            canon: None,
        }
    }

    /// Makes every step lead to the state that stands for its orbit.
    pub(super) fn reduced_by(self, canon: Option<Canon<'a>>) -> Self {
        Machine { canon, ..self }
    }

    pub fn canonical(&mut self, state: &[u64]) -> Vec<u64> {
        let mut state = state.to_vec();
        self.canon.iter_mut().for_each(|canon| canon.apply(&mut state));
        state
    }

    pub fn value(&mut self, expr: Expr, state: &[u64]) -> i64 {
        self.eval.value(expr, &Packed(&self.program.layout, state))
    }

    pub fn holds(&mut self, expr: Expr, state: &[u64]) -> bool {
        self.value(expr, state) != 0
    }

    /// Replaces `steps` with the distinct steps out of `state`, grouped by action.
    pub fn expand(&mut self, state: &[u64], steps: &mut Steps) {
        self.expand_unreduced(state, steps);
        if let Some(canon) = &mut self.canon {
            let changed = steps.states.chunks_exact_mut(state.len()).filter(|next| *next != state);
            changed.for_each(|next| canon.apply(next));
        }
    }

    fn expand_unreduced(&mut self, state: &[u64], steps: &mut Steps) {
        let (program, eval) = (self.program, &mut self.eval);
        let layout = &program.layout;
        steps.clear();
        with_width!(layout.words, |words| {
            let state = &state[..words];
            program.steps.run(
                (&self.all_steps, &mut self.memos[0]),
                &Packed(layout, state),
                eval,
                #[inline(always)]
                |action, effect, eval| {
                    let at = steps.states.len();
                    steps.states.extend_from_slice(state);
                    steps.actions.push(action);
                    let next = &mut steps.states[at..];
                    for &(word, keep, set) in &effect.constants {
                        next[word] = (next[word] & keep) | set;
                    }
                    for &(from, to, added) in &effect.copies {
                        to.set(next, from.get(state).wrapping_add(added));
                    }
                    if let Some((_, updates)) = &effect.rest {
                        updates.iter().for_each(|&(slot, value)| {
                            layout.set(next, slot, eval.visit(value, &Packed(layout, state)))
                        });
                    }
                },
            )
        });
        if program.chooses {
            self.add_wide_steps(state, steps);
        }
    }

    /// Adds the steps of the actions that are not compiled, and drops repeated steps.
    fn add_wide_steps(&mut self, state: &[u64], steps: &mut Steps) {
        /// Past this many words, the steps of one state alone would strain memory.
        const MAX_WORDS: usize = 1 << 25;
        let layout = &self.program.layout;
        for &action in &self.program.wide {
            let overflow = self.semantics.outcomes(action, &layout.unpack(state), |next| {
                steps.actions.push(action as u32);
                steps.states.extend(layout.pack(next));
                if steps.states.len() > MAX_WORDS
                    || self.program.has_overflowed()
                    || self.program.stop.load(Relaxed)
                {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
            if overflow.is_some() {
                self.program.overflowed.store(true, Relaxed);
                steps.states.truncate(layout.words);
                return steps.actions.truncate(1);
            }
        }
        if steps.actions.windows(2).any(|pair| pair[0] == pair[1]) {
            let mut seen = rustc_hash::FxHashSet::default();
            let first: Vec<bool> = steps.iter(layout.words).map(|step| seen.insert(step)).collect();
            let mut first = first.into_iter();
            steps.retain(layout.words, |_| first.next() == Some(true));
        }
    }

    /// Lists the goals that `state` meets. Each is reported once, and then no longer tested.
    #[inline]
    pub fn test(&mut self, state: &[u64], steps: &Steps) -> Vec<usize> {
        let (program, eval, mut met) = (self.program, &mut self.eval, Vec::new());
        let packed = Packed(&program.layout, state);
        with_width!(state.len(), |words| {
            let (live, packed) =
                ((&self.live_tests[..], &mut self.memos[1]), Packed(packed.0, &state[..words]));
            program.tests.run(live, &packed, eval, |query, _, _| {
                met.extend((!met.contains(&(query as usize))).then_some(query as usize));
            })
        });
        if steps.actions.iter().all(|&action| program.environment[action as usize]) {
            met.extend(
                self.live_dead_tests
                    .iter()
                    .filter(|goal| eval.holds(goal.predicate, &packed))
                    .map(|goal| goal.query),
            );
        }
        met.iter().for_each(|&query| self.drop_goal(query));
        met
    }

    pub fn drop_goal(&mut self, query: usize) {
        self.live_dead_tests.retain(|goal| goal.query != query);
        for (rule, entry) in self.program.tests.entries.iter().enumerate() {
            self.live_tests[rule / 64] &= !(u64::from(entry.0 as usize == query) << (rule % 64));
        }
    }

    /// A run from the first of these states through the orbits of the others, or through those
    /// states themselves if the machine is not reduced.
    pub fn path(&mut self, states: &[Vec<u64>]) -> Path {
        let (layout, mut steps) = (&self.program.layout, Steps::default());
        let (mut path, mut at) = (Path::at(layout.unpack(&states[0])), states[0].clone());
        for wanted in &states[1..] {
            self.expand_unreduced(&at, &mut steps);
            let step = steps.iter(layout.words).find(|step| self.canonical(step.1) == *wanted);
            at = step.map_or(&wanted[..], |step| step.1).to_vec();
            path.push(step.map(|step| step.0 as usize), layout.unpack(&at));
        }
        path
    }
}
