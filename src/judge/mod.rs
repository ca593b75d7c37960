//! From an episode to verified evidence.

mod gaps;
mod lowering;
mod submission;
mod verified;

pub(crate) use gaps::{Gaps, ReplayGap};
pub(crate) use lowering::{Past, judge};
pub(crate) use submission::Submission;
pub(crate) use verified::{Grounds, Proofs, VerifiedEvidence};
