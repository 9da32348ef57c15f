//! IC3 (Bradley, 2011), in the form of Eén, Mishchenko and Brayton (2011).
//!
//! Frame `k` holds in every state within `k` sweeps of an initial one. It is the lemmas of level
//! `k` and above; frame 0 is the initial states.

use super::super::circuit::Wire;
use super::super::encode::Encoding;
use super::solver::{Budget, Lit, Spent};
use super::step::Step;
use super::sweep::Sweep;
use crate::lang::expr::Expr;
use crate::lang::path::Path;

/// A solver is rebuilt after this many one-off clauses, which leave dead variables behind.
const REBUILD_AFTER: usize = 300;
/// The states that may be excluded on the side, in one attempt to shorten a lemma.
const OBSTACLES: usize = 3;

/// A sorted conjunction of latches, each true or negated. A lemma is kept as the cube that it excludes.
type Cube = Vec<Wire>;

pub enum Verdict {
    Proved,
    Refuted(Path),
}

pub struct Ic3<'a> {
    encoding: &'a Encoding<'a>,
    sweep: &'a Sweep,
    bad: Wire,
    /// For each latch's node, how many lemmas have had it. The rarest are dropped from a new one first.
    uses: Vec<u32>,
    /// The latches whose initial value is fixed, with that value, sorted.
    fixed: Cube,
    /// Whether the initial states are restricted in some other way too.
    constrained: bool,
    main: Step<'a>,
    lifter: Step<'a>,
    /// For each level, its lemmas, and the literal that turns them on.
    lemmas: Vec<Vec<Cube>>,
    switches: Vec<Lit>,
}

impl<'a> Ic3<'a> {
    pub fn new(encoding: &'a Encoding, sweep: &'a Sweep, bad: Wire, budget: &Budget) -> Self {
        let model = encoding.model;
        let start: Vec<i64> =
            model.slots.iter().map(|slot| slot.initial.unwrap_or(slot.domain.low)).collect();
        let is_fixed = model.slots.iter().flat_map(|slot| {
            std::iter::repeat_n(slot.initial.is_some(), slot.domain.bits() as usize)
        });
        let fixed = encoding
            .literals(&start)
            .into_iter()
            .zip(is_fixed)
            .filter(|pair| pair.1)
            .map(|pair| pair.0)
            .collect();
        let (main, lifter) =
            (Step::new(encoding, sweep, budget), Step::new(encoding, sweep, budget));
        let constrained = model.initially != Expr::TRUE;
        let mut ic3 = Ic3 {
            encoding,
            sweep,
            bad,
            uses: vec![0; sweep.latches.len() + 1],
            fixed,
            constrained,
            main,
            lifter,
            lemmas: vec![Vec::new()],
            switches: Vec::new(),
        };
        ic3.rebuild();
        ic3
    }

    fn rebuild(&mut self) {
        self.main = Step::new(self.encoding, self.sweep, &self.main.solver.budget);
        self.switches = vec![self.main.now(self.encoding.initial)];
        for lemmas in &self.lemmas[1..] {
            let switch = self.main.solver.fresh();
            self.switches.push(switch);
            for cube in lemmas {
                let lits = self.main.all_now(cube);
                self.main.exclude(switch, &lits);
            }
        }
    }

    fn frame(&self, level: usize) -> Vec<Lit> {
        if level == 0 { vec![self.switches[0]] } else { self.switches[level..].to_vec() }
    }

    fn meets_initial(&mut self, cube: &[Wire]) -> Result<bool, Spent> {
        if cube.iter().any(|&wire| self.fixed.binary_search(&!wire).is_ok()) {
            return Ok(false);
        }
        let assumptions = [self.frame(0), self.main.all_now(cube)].concat();
        if self.constrained { self.main.solver.solve(&assumptions) } else { Ok(true) }
    }

    /// If no state of the frame outside `cube` steps into it, a part of `cube` for which that is so too.
    fn unreachable_from(&mut self, level: usize, cube: &[Wire]) -> Result<Option<Cube>, Spent> {
        if self.main.one_offs > REBUILD_AFTER {
            self.rebuild();
        }
        let (now, next) = (self.main.all_now(cube), self.main.all_next(cube));
        if self.main.solve_without(&now, &[&self.frame(level)[..], &next].concat())? {
            return Ok(None);
        }
        let mut core: Cube = cube
            .iter()
            .zip(next)
            .filter(|pair| self.main.solver.used(pair.1))
            .map(|pair| *pair.0)
            .collect();
        if self.meets_initial(&core)? {
            match cube.iter().find(|&&wire| self.fixed.binary_search(&!wire).is_ok()) {
                Some(&wire) => core.insert(core.partition_point(|&other| other < wire), wire),
                None => core = cube.to_vec(),
            }
        }
        Ok(Some(core))
    }

    /// The part of `state` that is enough, with these inputs, to be bad or to step into `successor`.
    fn lift(
        &mut self,
        state: &[Wire],
        inputs: &[Wire],
        successor: Option<&[Wire]>,
    ) -> Result<Cube, Spent> {
        if self.lifter.one_offs > REBUILD_AFTER {
            self.lifter = Step::new(self.encoding, self.sweep, &self.main.solver.budget);
        }
        let lifter = &mut self.lifter;
        let target = match successor {
            Some(cube) => lifter.all_next(cube),
            None => vec![lifter.now(self.bad)],
        };
        let (inputs, lits) = (lifter.all_now(inputs), lifter.all_now(state));
        let escapes = lifter.solve_without(&target, &[&inputs[..], &lits].concat())?;
        Ok(state
            .iter()
            .zip(lits)
            .filter(|pair| escapes || lifter.solver.used(pair.1))
            .map(|pair| *pair.0)
            .collect())
    }

    fn learn(&mut self, level: usize, cube: Cube) {
        for lemmas in &mut self.lemmas[1..=level] {
            lemmas.retain(|old| !cube.iter().all(|wire| old.binary_search(wire).is_ok()));
        }
        let lits = self.main.all_now(&cube);
        self.main.exclude(self.switches[level], &lits);
        self.lemmas[level].push(cube);
    }

    /// As `unreachable_from`, but a state in the way is itself excluded first, if it easily can be
    /// (Hassan, Bradley and Somenzi, 2013). That finds lemmas that hold only together.
    fn unreachable_with_help(
        &mut self,
        level: usize,
        cube: &[Wire],
        mut tries: usize,
    ) -> Result<Option<Cube>, Spent> {
        loop {
            let core = self.unreachable_from(level, cube)?;
            if core.is_some() || tries == 0 || level == 0 {
                return Ok(core);
            }
            let (state, inputs) = self.model();
            let obstacle = self.lift(&state, &inputs, Some(cube))?;
            let Some(core) = (if self.meets_initial(&obstacle)? {
                None
            } else {
                self.unreachable_from(level - 1, &obstacle)?
            }) else {
                return Ok(None);
            };
            self.generalise(level, core, 0)?;
            tries -= 1;
        }
    }

    /// The latches and the other inputs in the last model. Only the actions taken stay selected,
    /// or lifting would have to keep the reasons why the others were not.
    fn model(&self) -> (Cube, Cube) {
        let mut inputs = self.main.values(self.sweep.choices.iter().copied());
        inputs.extend(
            self.sweep.selectors().map(|(selector, fires)| {
                selector.is(self.main.solver.value(&self.main.now, fires))
            }),
        );
        (self.main.values(self.sweep.latches.iter().map(|latch| latch.0)), inputs)
    }

    /// Learns a lemma from a cube that the frame before `level` cannot enter: as short, and for
    /// as late a frame, as it can be made.
    fn generalise(&mut self, mut level: usize, mut cube: Cube, tries: usize) -> Result<(), Spent> {
        let mut candidates = cube.clone();
        candidates.sort_by_key(|wire| self.uses[wire.node()]);
        for wire in candidates {
            let smaller: Cube = cube.iter().copied().filter(|&other| other != wire).collect();
            if smaller.len() < cube.len()
                && !self.meets_initial(&smaller)?
                && let Some(core) = self.unreachable_with_help(level - 1, &smaller, tries)?
            {
                cube = core;
            }
        }
        while level + 1 < self.lemmas.len()
            && let Some(core) = self.unreachable_from(level, &cube)?
        {
            (level, cube) = (level + 1, core);
        }
        cube.iter().for_each(|wire| self.uses[wire.node()] += 1);
        self.learn(level, cube);
        Ok(())
    }

    /// Clears the last frame of bad states, or finds a path to one.
    fn block(&mut self) -> Result<Option<Path>, Spent> {
        let last = self.lemmas.len() - 1;
        // Cubes that lead to a bad state, each a step before the one below it, with the inputs of that step.
        let mut chain: Vec<(Cube, Cube)> = Vec::new();
        loop {
            let level = last - chain.len();
            let found = match chain.last() {
                None => {
                    let bad = self.main.now(self.bad);
                    if !self.main.solver.solve(&[self.frame(last), vec![bad]].concat())? {
                        return Ok(None);
                    }
                    None
                }
                Some((cube, _)) => self.unreachable_from(level, cube)?,
            };
            if let Some(core) = found {
                self.generalise(level + 1, core, OBSTACLES)?;
                chain.pop();
                continue;
            }
            let (state, inputs) = self.model();
            if level == 0 {
                // The inputs that go with the bad state lead nowhere.
                let inputs = std::iter::once(inputs)
                    .chain(chain.into_iter().rev().map(|link| link.1))
                    .take(last);
                return Ok(Some(self.sweep.path(self.encoding, state, inputs)));
            }
            chain.push((self.lift(&state, &inputs, chain.last().map(|link| &link.0[..]))?, inputs));
        }
    }

    /// No path of fewer steps than this is bad.
    pub fn cleared(&self) -> usize {
        self.lemmas.len() - 1
    }

    /// Adds one frame.
    pub fn deepen(&mut self) -> Result<Option<Verdict>, Spent> {
        if let Some(path) = self.block()? {
            return Ok(Some(Verdict::Refuted(path)));
        }
        self.lemmas.push(Vec::new());
        self.switches.push(self.main.solver.fresh());
        for level in 1..self.lemmas.len() - 1 {
            for cube in self.lemmas[level].clone() {
                if self.lemmas[level].contains(&cube)
                    && let Some(core) = self.unreachable_from(level, &cube)?
                {
                    self.learn(level + 1, core);
                }
            }
            if self.lemmas[level].is_empty() {
                assert!(
                    self.is_inductive(&self.lemmas[level..].concat())?,
                    "fsv bug: IC3's invariant fails its check"
                );
                return Ok(Some(Verdict::Proved));
            }
        }
        Ok(None)
    }

    /// Checks in a fresh solver that validity and the lemmas hold at first, are kept by each step,
    /// and exclude the bad states.
    fn is_inductive(&self, lemmas: &[Cube]) -> Result<bool, Spent> {
        let budget =
            Budget { left: std::rc::Rc::new(u64::MAX.into()), ..self.main.solver.budget.clone() };
        let mut step = Step::new(self.encoding, self.sweep, &budget);
        let (initial, holds) = (step.now(self.encoding.initial), step.solver.fresh());
        for cube in lemmas {
            let lits = step.all_now(cube);
            if step.solver.solve(&[&[initial], &lits[..]].concat())? {
                return Ok(false);
            }
            step.exclude(holds, &lits);
        }
        let mut escapes: Vec<Vec<Lit>> = lemmas.iter().map(|cube| step.all_next(cube)).collect();
        escapes.extend([vec![step.now(self.bad)], vec![step.next(!self.encoding.valid)]]);
        for escape in escapes {
            if step.solver.solve(&[&[holds], &escape[..]].concat())? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
