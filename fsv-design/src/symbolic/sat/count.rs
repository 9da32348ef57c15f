//! Counts the instances of a design of relations, by ruling out each one as it is found.

use super::super::encode::Encoding;
use super::solver::{Budget, Frame, Solver, Spent};
use crate::board::{Board, Size};
use crate::options::Engine;

pub fn instances(board: &Board, encoding: &Encoding, budget: &Budget) {
    let (mut solver, mut frame, circuit) =
        (Solver::new(budget), Frame::default(), &encoding.circuit);
    solver.assert(circuit, &mut frame, encoding.initial);
    let bits: Vec<_> = (encoding.slots.iter().flatten())
        .map(|&bit| (bit, solver.lit(circuit, &mut frame, bit)))
        .collect();
    budget.left.set(u64::MAX);
    let mut found = 0u64;
    let exact = loop {
        match solver.solve(&[]) {
            Ok(true) => found += 1,
            Ok(false) => break true,
            Err(Spent) => break false,
        }
        board.advance(Engine::Sat, 1);
        let other =
            bits.iter().map(|&(bit, lit)| if solver.value(&frame, bit) { !lit } else { lit });
        solver.add(other.collect::<Vec<_>>());
        budget.room.update(|room| room - (size_of::<u32>() * bits.len()) as isize);
    };
    board.measured(Size {
        states: found.to_string(),
        edges: None,
        depth: None,
        exact,
        orbits: false,
    });
}
