//! The engine against recorded answers, and against a naive enumerator.

mod bounded;
mod buffering;
mod differential;
mod interpret;
mod limits;
mod litmus;
mod loops;
mod realistic;
mod retries;
mod searches;
mod time;
mod tokens;
mod unmodelled;
