//! Measured evidence: runs of real test suites, compared case by case with the baseline's.

mod attempts;
mod change_record;
mod compare;
mod contract;
mod faults;
mod findings;
mod fingerprint;
mod fisher;
mod measurement;
mod memory;
mod names;
mod pattern;
mod protection;
mod rate;
mod roster;
mod rules;
mod run;
mod sides;
mod splice;
mod standing;

pub(crate) use attempts::Attempts;
pub use change_record::SuiteKind;
pub(crate) use change_record::{Adoption, AttackRecord, ChangeRecord, SuiteRecord, VariantRecord};
pub(crate) use compare::Comparison;
pub(crate) use contract::{Contract, MAX_LIST_LENGTH, MAX_WILDCARD_TARGETS, Metrics, Waiver};
pub(crate) use faults::Faults;
pub(crate) use findings::{BaselineFindings, CandidateFindings, Cases, Lister};
pub(crate) use findings::{Remarks, RunRecord, Scoring};
pub use fingerprint::Fingerprint;
pub(crate) use fisher::p_value;
pub(crate) use measurement::Measurement;
#[cfg(test)]
pub(crate) use memory::Remembered;
pub(crate) use memory::{Attack, MemoryUpdate};
pub(crate) use memory::{MAX_REMEMBERED, MAX_REMEMBERED_BYTES, Memory, RememberedAttacks};
pub(crate) use names::{MAX_NAMES, Names};
pub(crate) use pattern::{Patterns, select_names};
pub use rate::Bound;
pub(crate) use rate::{Failing, Rate};
pub(crate) use rules::{SIGNIFICANCE, SIGNIFICANT_DECLINE};
pub(crate) use run::{BlindSpot, Case, Role, Run, Runs, Source};
pub(crate) use run::{MAX_ATTEMPTS, MAX_CASES, MAX_EPISODE_CASES, MAX_RUNS};
pub(crate) use splice::RememberedVariant;
pub use splice::Splice;
pub(crate) use standing::{Lapse, find_lapses};
