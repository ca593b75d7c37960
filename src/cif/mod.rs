//! The CIF/0.3 protocol: episodes, the gate chain, sealed evidence and the lineage. See SPEC.md.

mod driver;
mod episode;
mod evidence;
mod gates;
mod lineage;
mod merkle;
mod observation;
mod problem;
mod reserved;
mod ruling;
mod scalar;

pub(crate) use driver::drive;
pub use driver::{Harness, HarnessError};
pub use episode::{Candidate, Defense, Mutation, Policy, Scenario, SealedScenario};
pub(crate) use episode::{MAX_CANDIDATES, check_candidate_count, repeated};
pub use evidence::DreamInsight;
pub(crate) use evidence::{Evidence, PROTOCOL};
pub use gates::Verdict;
pub(crate) use gates::{Observed, Outcome, Reason, Record, Rejection};
pub(crate) use lineage::{Counts, Entry, LINEAGE_PROTOCOL, Link, LooseEntry, genesis};
pub use observation::{Impact, Regression, Replay};
pub use problem::Problem;
pub(crate) use problem::{ProblemCode, Problems};
pub use reserved::Grade;
pub(crate) use reserved::{Revision, Story, refuse_reserved, reserved_in};
pub(crate) use ruling::{Episode, Opening, Ruling};
pub(crate) use scalar::MAX_TEXT_UNITS;
pub use scalar::{Score, Text};
