//! What is known of a change: the settings, the jobs that can be asked for, and their results.

mod attack;
mod cache;
mod cell;
mod finding;
mod job;
mod known;
mod layout;
mod memory;
mod policy;
mod results;
mod variant;
mod versions;

pub use crate::measure::Splice;
pub use attack::{AttackSource, AttackTraits, Form, Language};
pub use cache::Trust;
pub(super) use cell::{CaseId, Cell};
pub use finding::{Code, Finding};
pub(super) use finding::{Gate, Purpose, Weight, lacks_a_module};
pub use job::{Era, Job, Patch, Reason, Run, Search, Selection, Withheld};
pub(super) use known::{Answer, Pending, ahead_of, all, both};
pub use known::{Facts, Jobs, Mention, Place};
pub use layout::Layout;
pub(super) use memory::{Promotion, Remembered, Reseal, Seal};
pub use policy::{
    ATTACKS_FOLDER, Change, ChangePolicy, DiffLine, Label, Machine, Narrowing, Proposed,
    SETTINGS_FILE, SettingsEdit, Suite,
};
pub(super) use results::CaseResult;
pub use results::{NOT_INSTALLED, Observed, Outcome, Results, Trouble, TroubleKind};
pub use variant::VariantKind;
pub use versions::{Commit, OldNew, Version};
