//! The rules, a file for each. A rule is a pure function of the facts. It gives its findings, which
//! nothing else edits, or the jobs that it still needs.

pub(super) mod approval;
mod attack;
mod bound;
mod canary;
mod context;
mod corpus;
mod findings;
mod flaky;
mod flaw;
mod held_out;
mod likely;
mod luck;
mod memory;
mod names;
pub(super) mod new_attack;
mod own;
mod past_fix;
pub(super) mod promotion;
mod protected;
mod refusal_gone;
mod remembered_variants;
mod replacement;
pub(super) mod rivals;
mod row;
mod ruling;
mod sanitizer;
mod sealed;
mod sealed_runs;
mod stored;
mod survey;
mod swallowed;
mod table;
pub(super) mod trial;
mod variants;

pub(super) use bound::CategoryRate;
pub use context::Occasion;
pub(super) use context::{Attacks, Context, Waivers};
pub(super) use findings::Findings;
pub(super) use memory::NOT_REPLACED;
pub use own::TEST_STEP;
pub use past_fix::PastFix;
pub use row::WITH_ERROR;
pub(super) use row::{CaseRole, Row, Table};
pub use survey::HUNG;
pub(super) use variants::name_for_variants;
