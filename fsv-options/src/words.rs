//! The enums that users spell as words.

/// Declares an enum whose variants print as words, and parse from them in any letter case.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$doc])* $variant,)*
        }

        impl $name {
            /// The word for each variant.
            pub const WORDS: &[&str] = &[$($word),*];

            /// The word used in options, reports and JSON.
            pub const fn as_str(self) -> &'static str {
                Self::WORDS[self as usize]
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                crate::value::word(text, Self::WORDS).map(|index| [$(Self::$variant),*][index])
            }
        }
    };
}
pub(crate) use words;

words! {
    /// What a check established.
    Verdict {
        /// Every execution passed. No other verdict is a proof.
        Verified = "verified",
        /// Every execution within a bound passed.
        Bounded = "bounded",
        /// A random sample of executions passed.
        Sampled = "sampled",
        /// One shard or one replay passed, or a budget ran out.
        Incomplete = "incomplete",
        /// A failure was found.
        Failed = "failed",
    }
}

words! {
    /// What sort of failure was found.
    #[non_exhaustive]
    Kind {
        /// A thread panicked, and nothing caught it.
        Panic = "panic",
        /// Two accesses conflict, one is not atomic, and neither happens before the other.
        DataRace = "data_race",
        /// Every unfinished thread waits for ever.
        Deadlock = "deadlock",
        /// A thread spins on a condition that can no longer change.
        Livelock = "livelock",
        /// A tracked object outlived the execution.
        Leak = "leak",
        /// A tracked object was used after its memory was freed.
        UseAfterFree = "use_after_free",
        /// A `sometimes!` never held, or no execution survived `assume`.
        Unreached = "unreached",
        /// No sequential order explains the results of some calls.
        NotLinearizable = "not_linearizable",
        /// The model behaved differently when given the same values.
        Nondeterminism = "nondeterminism",
        /// One execution outgrew a limit.
        Limit = "limit",
        /// A design reaches a state that breaks an invariant.
        Invariant = "invariant",
        /// A design breaks an LTL or CTL property.
        Temporal = "temporal",
        /// The model did something that fsv cannot follow.
        Unmodelled = "unmodelled",
    }
}

words! {
    /// The memory model.
    Memory {
        /// Rust's own, load buffering included.
        Weak = "weak",
        /// RC11 with C++20's release sequences, which is `Weak` without load buffering.
        Rc11 = "rc11",
        /// Every ordering is read as `SeqCst`.
        Sc = "sc",
    }
}

words! {
    /// What becomes of the failed turns of a retry loop.
    Retries {
        /// They are explored like any other code.
        Kept = "kept",
        /// They are dropped. The model promises that such a turn leaves no trace in its locals.
        Pure = "pure",
    }
}

words! {
    /// When a sleep or a timeout may end.
    Timeouts {
        /// At any moment.
        Any = "any",
        /// Computing takes no time, so the clock moves only when no thread can.
        InOrder = "in_order",
    }
}
