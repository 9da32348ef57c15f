//! What the channels can hold, from the initial states on.

use super::product::Product;
use super::rules::{Use, Uses, Word};
use super::system::System;
use crate::board::Board;
use crate::lang::path::Path;
use crate::unbounded::search::{At, Goals, Halt, Reached, Space};

/// How many of the latest loops through a control state are tried for acceleration.
const LOOPS: usize = 4;

pub struct Forward<'a, 'b> {
    pub system: &'b mut System<'a>,
    /// Whether a loop is taken any number of times at once. Without that, the search finds the
    /// shortest runs, but ends only if the channels cannot grow for ever.
    pub accelerates: bool,
}

fn used(products: &[Product], uses: &Uses) -> Option<Vec<Product>> {
    let own = uses.iter().map(|it| products[it.queue].used(it)).collect::<Option<Vec<_>>>()?;
    let mut products = products.to_vec();
    uses.iter().zip(own).for_each(|(it, product)| products[it.queue] = product);
    Some(products)
}

/// Whether a loop that can go on for ever makes a channel longer and longer.
fn outgrows(sent: &Word, taken: &Word) -> bool {
    (1..=sent.len()).any(|turns| {
        let mut supply = sent.iter().cycle().take(turns * sent.len());
        taken
            .iter()
            .cycle()
            .take((turns + 1) * taken.len())
            .all(|message| supply.any(|it| it == message))
    })
}

/// Adds what any number of turns of a loop leave in the channels, if it can be repeated for ever.
/// All that it adds can really be reached.
fn accelerate(products: &mut [Product], turn: &[&Uses]) {
    let next = turn.iter().try_fold(products.to_vec(), |products, uses| used(&products, uses));
    if !next.is_some_and(|next| next.iter().zip(&*products).all(|(new, old)| new.includes(old))) {
        return;
    }
    for (queue, product) in products.iter_mut().enumerate() {
        let own: Vec<&Use> =
            turn.iter().copied().flatten().filter(|it| it.queue == queue).collect();
        if own.iter().any(|it| it.is_whole || it.seen.len() != it.taken) {
            continue;
        }
        let taken: Word = own.iter().flat_map(|it| it.seen.clone()).collect();
        let sent: Word = own.iter().flat_map(|it| it.sent.clone()).collect();
        if product.supplies(&taken) {
            product.repeat(sent);
        } else if outgrows(&sent, &taken) {
            let mut limit = Product::default();
            limit.repeat(sent);
            if limit.includes(product) {
                *product = limit;
            }
        }
    }
}

impl Space for Forward<'_, '_> {
    type Set = Vec<Product>;
    /// The rule that leads to it.
    type Step = Option<usize>;

    fn start(&mut self, found: &mut Vec<At<Self>>) -> Result<(), Halt> {
        let controls = &self.system.graph.controls;
        let set = vec![Product::default(); controls.model.queues.len()];
        found.extend((0..controls.initial).map(|place| Reached {
            place,
            set: set.clone(),
            step: None,
            cost: 0,
        }));
        Ok(())
    }

    fn expand(&mut self, from: &At<Self>, found: &mut Vec<At<Self>>) -> Result<(), Halt> {
        for number in self.system.graph.leaving(from.place)? {
            let (rule, cost) = (&self.system.graph.rules[number], from.cost + 1);
            found.extend(used(&from.set, &rule.effect).map(|set| Reached {
                place: rule.to,
                set,
                step: Some(number),
                cost,
            }));
        }
        Ok(())
    }

    fn covers(larger: &Self::Set, smaller: &Self::Set) -> bool {
        larger.iter().zip(smaller).all(|(own, other)| own.includes(other))
    }

    fn widen(
        &mut self,
        new: &mut At<Self>,
        trail: impl Iterator<Item = Self::Step>,
    ) -> Result<(), Halt> {
        if !self.accelerates {
            return Ok(());
        }
        let (leaving, rules) = (self.system.graph.leaving(new.place)?, &self.system.graph.rules);
        let (mut turn, mut loops) = (Vec::new(), 0);
        for rule in [new.step].into_iter().chain(trail).flatten() {
            turn.push(&rules[rule].effect);
            if rules[rule].from == new.place {
                accelerate(&mut new.set, &turn.iter().rev().copied().collect::<Vec<_>>());
                loops += 1;
            }
            if loops == LOOPS {
                break;
            }
        }
        // Rules that only send, and stay where they are, can be taken in any order.
        let only_sends = |uses: &Uses| uses.iter().all(|it| it.seen.is_empty() && !it.is_whole);
        let free =
            rules[leaving].iter().filter(|rule| rule.to == new.place && only_sends(&rule.effect));
        for (queue, product) in new.set.iter_mut().enumerate() {
            let own = free.clone().flat_map(|rule| &rule.effect).filter(|it| it.queue == queue);
            product.repeat(own.flat_map(|it| it.sent.clone()).collect());
        }
        Ok(())
    }

    fn set_bytes(set: &Self::Set) -> usize {
        set.iter().map(Product::bytes).sum()
    }

    fn bytes(&self) -> usize {
        self.system.graph.bytes()
    }
}

impl Goals for Forward<'_, '_> {
    fn meets(&mut self, board: &Board, query: usize, at: &At<Self>) -> Result<bool, Halt> {
        Ok(self
            .system
            .goal(board, query, at.place)?
            .iter()
            .any(|uses| used(&at.set, uses).is_some()))
    }

    fn witness(
        &mut self,
        board: &Board,
        query: usize,
        trail: &[&At<Self>],
    ) -> Result<Option<Path>, Halt> {
        if self.accelerates {
            return Ok(None);
        }
        self.system.run(board, query, trail[0].place, trail.iter().filter_map(|at| at.step))
    }
}
