//! Why a verdict fell, for people and for agents. Nothing here is sealed or changes a verdict.

mod advice;
mod explanation;
mod grounds;
mod page;
mod render;
mod report;
mod statement;
mod warnings;

pub(crate) use advice::{Gaps, ReplayGap};
pub(crate) use explanation::{Explanation, MAX_EXPLAINED};
pub(crate) use grounds::{Grounded, Grounds, Rigor};
pub(crate) use render::{html, inert, markdown, text};
pub(crate) use report::{Chronicle, broken};
pub(crate) use statement::Statement;
pub(crate) use warnings::Precedents;
pub use warnings::Warning;
