//! The symmetric values of a design in a packed state: where they are, and how two trade places.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::OnceLock;

use super::pack::{Field, Layout};
use crate::lang::model::Model;
use crate::lang::renaming::{Seat, Swap};
use crate::lang::shape::Notation;

/// Bits of one word that trade places with bits of another, or of the same.
struct Exchange {
    words: [usize; 2],
    /// The bits in the first word, and how far they turn left on their way to the second.
    mask: u64,
    turn: u32,
}

/// A symmetric type. The values of all of them are numbered together, and called atoms.
pub struct Sort {
    name: &'static str,
    pub atoms: Range<usize>,
    /// For each pair of its values, what trades places with them. Each is made at its first use.
    swaps: Vec<OnceLock<Vec<Exchange>>>,
    holders: Vec<Holder>,
}

/// A slot that holds a value of a symmetric type.
struct Holder {
    slot: usize,
    field: Field,
    conditions: Vec<(Field, RangeInclusive<u64>)>,
}

impl Holder {
    fn value(&self, state: &[u64]) -> Option<u64> {
        let in_use =
            self.conditions.iter().all(|(field, values)| values.contains(&field.get(state)));
        in_use.then(|| self.field.get(state))
    }
}

struct Slot {
    field: Field,
    /// The same for all slots that renamings take it to.
    orbit: u64,
    atoms: Vec<usize>,
}

pub struct Symmetry<'a> {
    model: &'a Model,
    pub sorts: Vec<Sort>,
    slots: Vec<Slot>,
    /// The slot of each bit of a state.
    owners: Vec<u32>,
    /// For each word, the bits of the slots that lie under an atom and do not hold one.
    telling: Vec<u64>,
}

#[inline(always)]
pub fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b ^ 0x9e37_79b9_7f4a_7c15);
    (product >> 64) as u64 ^ product as u64
}

impl<'a> Symmetry<'a> {
    /// The symmetry of these types. `None` if they have no two values to swap.
    pub fn new(model: &'a Model, types: &[(&'static str, usize)]) -> Option<Self> {
        let (layout, seats) = (Layout::new(model), Seat::all(model));
        let (mut sorts, mut orbits) = (Vec::<Sort>::new(), Vec::from_iter(0..seats.len()));
        for &(name, size) in types.iter().filter(|(_, size)| *size > 1) {
            let first = sorts.last().map_or(0, |sort| sort.atoms.end);
            let holds =
                |&slot: &usize| model.slots[slot].domain.notation == Notation::Symmetric(name);
            let holders = (0..seats.len()).filter(holds).map(|slot| Holder {
                slot,
                field: layout.fields[slot],
                conditions: (seats[slot].conditions.iter())
                    .map(|(slot, values)| (layout.fields[*slot], values.clone()))
                    .collect(),
            });
            let swaps = (0..size * size).map(|_| OnceLock::new()).collect();
            sorts.push(Sort {
                name,
                atoms: first..first + size,
                swaps,
                holders: holders.collect(),
            });
            for value in 1..size as i64 {
                for (from, to) in Swap(name, value - 1, value).slots(model).into_iter().enumerate()
                {
                    let [a, b] = [from, to].map(|slot| root(&mut orbits, slot));
                    orbits[a.max(b)] = a.min(b);
                }
            }
        }
        let number = |&(name, value): &(&str, i64)| {
            sorts.iter().find(|sort| sort.name == name).map(|it| it.atoms.start + value as usize)
        };
        let slots: Vec<Slot> = (seats.iter().enumerate())
            .map(|(slot, seat)| Slot {
                field: layout.fields[slot],
                orbit: mix(root(&mut orbits, slot) as u64, 0),
                atoms: seat.atoms.iter().filter_map(number).collect(),
            })
            .collect();
        let (mut owners, mut telling) = (vec![0; layout.words * 64], vec![0; layout.words]);
        for (index, Slot { field, atoms, .. }) in slots.iter().enumerate() {
            let first = (field.word * 64 + field.shift) as usize;
            owners[first..][..field.mask.count_ones() as usize].fill(index as u32);
            telling[field.word as usize] |=
                if atoms.is_empty() { 0 } else { field.mask << field.shift };
        }
        for Holder { field, .. } in sorts.iter().flat_map(|sort| &sort.holders) {
            telling[field.word as usize] &= !(field.mask << field.shift);
        }
        (!sorts.is_empty()).then_some(Symmetry { model, sorts, slots, owners, telling })
    }

    fn exchanges(&self, swap: Swap) -> Vec<Exchange> {
        let mut masks = BTreeMap::<([usize; 2], u32), u64>::new();
        for (from, to) in swap.slots(self.model).into_iter().enumerate().filter(|(a, b)| a < b) {
            let [a, b] = [from, to].map(|slot| self.slots[slot].field);
            let way = ([a.word as usize, b.word as usize], (b.shift + 64 - a.shift) % 64);
            *masks.entry(way).or_default() |= a.mask << a.shift;
        }
        masks.into_iter().map(|((words, turn), mask)| Exchange { words, mask, turn }).collect()
    }

    /// Makes two atoms of one sort trade places.
    pub fn swap(&self, sort: &Sort, state: &mut [u64], a: usize, b: usize) {
        let (a, b) = (a.min(b) - sort.atoms.start, a.max(b) - sort.atoms.start);
        let exchanges = sort.swaps[a * sort.atoms.len() + b]
            .get_or_init(|| self.exchanges(Swap(sort.name, a as i64, b as i64)));
        for &Exchange { words: [x, y], mask, turn } in exchanges {
            let differing = (state[x] ^ state[y].rotate_right(turn)) & mask;
            state[x] ^= differing;
            state[y] ^= differing.rotate_left(turn);
        }
        for holder in &sort.holders {
            match holder.value(state) {
                Some(value) if value == a as u64 => holder.field.set(state, b as u64),
                Some(value) if value == b as u64 => holder.field.set(state, a as u64),
                _ => {}
            }
        }
    }

    /// Gives each atom a new colour, from what the state says of it and from the old colours of
    /// the atoms that it meets. Renaming the state renames the colours in the same way.
    pub fn refine(&self, state: &[u64], old: &[u64], new: &mut [u64]) {
        new.copy_from_slice(old);
        let mut tell = |slot: &Slot, content: u64, held: Option<usize>| {
            let atoms = || slot.atoms.iter().copied().chain(held);
            let mut fact =
                atoms().fold(mix(slot.orbit, content), |fact, atom| mix(fact, old[atom]));
            for atom in atoms() {
                new[atom] = new[atom].wrapping_add(fact);
                fact = fact.rotate_left(23);
            }
        };
        for (word, (&bits, &telling)) in state.iter().zip(&self.telling).enumerate() {
            let mut bits = bits & telling;
            while bits != 0 {
                let slot =
                    &self.slots[self.owners[word * 64 + bits.trailing_zeros() as usize] as usize];
                tell(slot, bits >> slot.field.shift & slot.field.mask, None);
                bits &= !(slot.field.mask << slot.field.shift);
            }
        }
        for sort in &self.sorts {
            for holder in &sort.holders {
                if let Some(value) = holder.value(state) {
                    tell(&self.slots[holder.slot], 0, Some(sort.atoms.start + value as usize));
                }
            }
        }
    }
}

fn root(parents: &mut [usize], mut item: usize) -> usize {
    while parents[item] != item {
        parents[item] = parents[parents[item]];
        item = parents[item];
    }
    item
}
