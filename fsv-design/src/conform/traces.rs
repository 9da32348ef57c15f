//! The traces that an implementation is taken along.

use std::ops::ControlFlow;

use crate::check::{Design, Error};
use crate::generate;
use crate::trace::Trace;

/// Which traces to generate.
#[derive(Clone, Copy, Debug)]
pub enum Cover<'a> {
    /// The witness or counterexample of the property with this name.
    Goal(&'a str),
    /// Every action of every process that can fire, at least once.
    Actions,
    /// Every step from every reachable state, at least once.
    Transitions,
}

impl Design {
    pub(super) fn each_trace<B>(
        &self,
        cover: Cover,
        mut visit: impl FnMut(Trace) -> ControlFlow<B>,
    ) -> Result<ControlFlow<B>, Error> {
        let (model, megabytes) = (self.model()?, self.settings()?.megabytes());
        let title = model.title();
        let faulty = || Error(format!("{title} can fail by itself, as `check` will show"));
        if let Cover::Goal(name) = cover {
            let mut report = self.clone().property(name).run(false)?;
            let outcome = report
                .properties
                .pop()
                .filter(|_| report.failures().next().is_none())
                .ok_or_else(faulty)?;
            return Ok(visit(outcome.trace.ok_or_else(|| {
                Error(format!(
                    "`{name}` is {} in {title}, with no trace to show for it",
                    outcome.verdict
                ))
            })?));
        }
        self.finite_model()?;
        let visited = generate::with_graph(
            model,
            |_, bytes| bytes >> 20 >= megabytes,
            |system| match system.initial {
                0 => Err(Error(format!("{title} has no initial state"))),
                _ if generate::has_fault(system) => Err(faulty()),
                _ => Ok(generate::cover(system, matches!(cover, Cover::Actions), |path| {
                    visit(Trace::new(model, &path))
                })),
            },
        );
        visited.unwrap_or_else(|| {
            Err(Error(format!("the state graph of {title} does not fit in {megabytes} megabytes")))
        })
    }

    /// Traces from the initial states that together meet `cover`.
    pub fn traces(&self, cover: Cover) -> Result<Vec<Trace>, Error> {
        let mut traces = Vec::new();
        let _ = self.each_trace::<()>(cover, |trace| {
            traces.push(trace);
            ControlFlow::Continue(())
        })?;
        Ok(traces)
    }
}
