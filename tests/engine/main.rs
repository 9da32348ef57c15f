//! The engine against recorded answers, and against a naive enumerator.

mod generate;
mod limits;
mod litmus;
mod naive;
mod program;
mod realistic;
mod searches;
