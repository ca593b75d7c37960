//! Words what was decided, for people and for agents. Nothing here is sealed or changes a verdict.

mod advice;
mod explanation;
mod inert;
pub(crate) mod report;
mod warnings;

pub(crate) use explanation::{Explanation, MAX_EXPLAINED};
pub(crate) use inert::inert;
pub(crate) use warnings::Precedents;
pub use warnings::Warning;
