//! Lossy channels with no capacity.
//!
//! An expression can read only the first few messages of one, which are its *window*. An action
//! does not write to it, but lists what it takes and what it sends.

use super::builder::Draft;
use super::expr::Expr;
use super::model::{Queue, Slot, Traffic};
use super::place::Place;
use super::shape::Shape;
use super::term::Term;

impl Draft {
    /// Lists the channels without a capacity in a new variable.
    pub(super) fn add_queues(&mut self, name: &str, base: usize, shape: &Shape) {
        shape.elements(name, base, &mut |name, base, shape| {
            if let Shape::Channel { message, capacity: 0, .. } = shape {
                let values = if self.error.is_none() { message.values() } else { Vec::new() };
                let mut messages: Vec<Vec<i64>> =
                    values.iter().map(|it| self.scalars(message, it)).collect();
                messages.sort_unstable();
                let (message, window) = (Shape::clone(message), Vec::new());
                self.model.queues.push(Queue { name, base, message, messages, window });
            }
        });
    }

    /// Whether a queue has a message at this position, then the scalars of that message.
    fn window(&mut self, queue: usize, position: usize) -> Vec<Expr> {
        let model = &mut self.model;
        let domains = [Shape::BOOL.domains(), model.queues[queue].message.domains()].concat();
        while model.queues[queue].window.len() <= position {
            model.queues[queue].window.push(model.slots.len());
            let slot = |&domain| Slot { domain, initial: Some(domain.default()) };
            model.slots.extend(domains.iter().map(slot));
        }
        let first = model.queues[queue].window[position];
        (first..first + domains.len()).map(|slot| model.slot_expr(slot)).collect()
    }

    /// As `window`, for the message that the body would receive next.
    fn head_of(&mut self, queue: usize) -> Vec<Expr> {
        let Traffic { taken, sent } =
            self.body.traffic.get(&queue).cloned().unwrap_or(Traffic::NONE);
        let deepest = self.model.exprs.bounds(taken).1 as usize;
        let window: Vec<Vec<Expr>> = (0..=deepest).map(|at| self.window(queue, at)).collect();
        let exprs = &mut self.model.exprs;
        let mut head: Vec<Expr> = (0..window[0].len())
            .map(|field| exprs.select(taken, window.iter().map(|it| it[field]).collect()))
            .collect();
        // Once the older messages have run out, the body receives what it has sent itself.
        let mut position = exprs.sum(window.iter().map(|it| it[0]), 0);
        for (is_sent, scalars) in sent {
            let (is_next, none_yet) = (exprs.eq(position, taken), exprs.not(head[0]));
            let here = exprs.and([none_yet, is_sent, is_next]);
            for (old, new) in head.iter_mut().zip([Expr::TRUE].into_iter().chain(scalars)) {
                *old = exprs.ite(here, new, *old);
            }
            position = exprs.sum([position, is_sent], 0);
        }
        head
    }

    /// Whether the channel has a message, and the first one.
    pub(super) fn peek(&mut self, place: &Place, message: &Shape) -> (Expr, Term) {
        if self.body.is_after_step {
            let site = self.model.site;
            let name = place.name;
            self.refuse(site, format_args!("`{name}` has no capacity, so `next` cannot read it"));
        }
        let heads: Vec<Vec<Expr>> =
            place.bases.iter().map(|&base| self.head_of(self.model.queue_at(base))).collect();
        let exprs = &mut self.model.exprs;
        let head: Vec<Expr> = (0..=message.slots())
            .map(|field| exprs.select(place.which, heads.iter().map(|it| it[field]).collect()))
            .collect();
        (head[0], exprs.decode(message, &head[1..]))
    }

    /// Sends a message, or with `None` takes the first.
    pub(super) fn transfer(&mut self, place: &Place, message: Option<&[Expr]>) {
        for (position, &base) in place.bases.iter().enumerate() {
            let selected = self.model.exprs.equals(place.which, position as i64);
            let happens = self.here(selected);
            let queue = self.model.queue_at(base);
            let traffic = self.body.traffic.entry(queue).or_insert(Traffic::NONE);
            match message {
                Some(scalars) => traffic.sent.push((happens, scalars.to_vec())),
                None => traffic.taken = self.model.exprs.sum([traffic.taken, happens], 0),
            }
        }
    }
}
