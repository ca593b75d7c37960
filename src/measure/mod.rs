//! Measured evidence: runs of real test suites, compared case by case with the baseline's.

mod compare;
mod contract;
mod findings;
mod fisher;
mod memory;
mod pattern;
mod run;
mod sides;

pub(crate) use compare::Comparison;
pub(crate) use contract::{Contract, MAX_LIST_LENGTH, MAX_WILDCARD_TARGETS, Metrics};
pub(crate) use findings::{BaselineFindings, CandidateFindings, MAX_NAMES, Measurement};
pub(crate) use memory::{MAX_REMEMBERED, MAX_REMEMBERED_BYTES, Memory, RememberedAttacks};
pub(crate) use run::{Attempts, Case, Fingerprint, RunFormat, Source};
pub(crate) use run::{MAX_ATTEMPTS, MAX_CASES, MAX_EPISODE_CASES, MAX_RUNS, Role, Run, Runs};
