//! Words what was decided, for people and for agents. Nothing here is sealed or changes a verdict.

mod advice;
mod explanation;
mod inert;
mod precedents;
pub(crate) mod report;
mod warnings;

pub(crate) use explanation::{Explanation, MAX_EXPLAINED};
pub(crate) use inert::inert_json;
pub use inert::{inert, shell_word};
pub(crate) use precedents::Precedents;
pub use warnings::Warning;
pub(crate) use warnings::describe_blind_spot;
