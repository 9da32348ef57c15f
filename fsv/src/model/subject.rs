//! What a session checks: one closure, or a family of them.

use crate::search::{self, Finding, Progress, Settings};

pub type OnProgress<'a> = &'a (dyn Fn(Progress) + Sync);

pub struct Found {
    pub finding: Finding,
    /// Which member of the family failed. It becomes part of the token.
    pub case: Option<String>,
    /// What the executions were of, such as "189 scenarios".
    pub scope: Option<String>,
    /// A description of the member that failed.
    pub detail: Option<String>,
}

pub trait Subject {
    /// `case` says which member the token in `settings` is for.
    fn search(
        &self,
        settings: &Settings,
        case: Option<&str>,
        progress: OnProgress<'_>,
    ) -> Result<Found, String>;
}

impl Subject for &(dyn Fn() + Sync) {
    fn search(
        &self,
        settings: &Settings,
        case: Option<&str>,
        progress: OnProgress<'_>,
    ) -> Result<Found, String> {
        if case.is_some() && settings.replay.is_some() {
            return Err("the replay token is for a linearizability check, not this model".into());
        }
        Ok(Found {
            finding: search::check(*self, settings, progress)?,
            case: None,
            scope: None,
            detail: None,
        })
    }
}
