//! From an episode to verified evidence.

mod gaps;
mod given_run;
mod lowering;
mod submission;
mod two_reports;
mod verified;

pub(crate) use gaps::{Gaps, ReplayGap};
pub(crate) use given_run::read_run;
pub(crate) use lowering::{Past, judge};
pub(crate) use submission::Submission;
pub(crate) use two_reports::TwoReports;
pub(crate) use verified::{Grounds, Proofs, VerifiedEvidence};
