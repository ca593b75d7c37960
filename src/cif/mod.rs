//! The CIF/0.3 protocol: episodes, the gate chain, sealed evidence and the lineage. See SPEC.md.

mod episode;
mod evidence;
mod gates;
mod harness;
mod lineage;
mod merkle;
mod observation;
mod problem;
mod reserved;
mod scalar;

pub use episode::{Candidate, Defense, Mutation, Policy, Scenario, SealedScenario};
pub(crate) use episode::{Episode, MAX_CANDIDATES, check_candidate_count, repeated};
pub use evidence::DreamInsight;
pub(crate) use evidence::{Evidence, PROTOCOL, Ruling};
pub use gates::Verdict;
pub(crate) use gates::{Observed, Outcome, Reason, Record, Rejection};
pub(crate) use harness::drive;
pub use harness::{Harness, HarnessError};
pub(crate) use lineage::{Counts, Entry, LINEAGE_PROTOCOL, Link, LooseEntry, genesis};
pub use observation::{Impact, Regression, Replay};
pub use problem::Problem;
pub(crate) use problem::{Fault, Problems};
pub use reserved::Grade;
pub(crate) use reserved::{RESERVED_KEY, refuse_reserved, reserved_in, reserved_trace};
pub(crate) use scalar::MAX_TEXT_UNITS;
pub use scalar::{Score, Text};
