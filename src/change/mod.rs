//! What follows from running a project's old and new tests on its old and new code.
//!
//! A verdict takes three steps. `plan` says which [`Job`]s are needed, an [`Executor`] carries them
//! out, and `table` gives each case its [`Finding`]. Only the executor, which is `immune-harness`,
//! touches git, files or processes. docs/design.md explains the whole.

mod account;
mod adoption;
mod decide;
mod episode;
mod evidence;
mod examination;
mod finding;
mod job;
mod judgement;
mod ledgers;
mod missing_name;
mod plan;
mod policy;
mod quotes;
mod rates;
mod results;
mod review;
mod rows;
mod seals;
mod status;
mod sync;
mod table;
mod variant;
mod versions;
mod view;

pub use account::{Account, Conclusion};
pub use adoption::PastFix;
pub use finding::{Code, Finding};
pub use job::{Differences, Era, Executor, Fault, Job, Purpose, Selection, Withheld};
pub use judgement::{Claim, Judgement};
pub use ledgers::{Records, Stored};
pub use missing_name::Trace;
pub use policy::{AddedLine, Change, ChangePolicy, Narrowing, SettingsEdit, Suite};
pub use results::{Observed, Results, Trouble, TroubleKind};
pub use review::{Occasion, review, review_removal};
pub use seals::mark_of_line;
pub use status::{Dated, Status};
pub use sync::{Synced, sync};
pub use table::Outcome;
pub use variant::VariantKind;
pub use versions::{CodeVersion, Commit, OldNew, TestVersion};
pub use view::{annotations, ledger_report};

pub use crate::explain::{inert, shell_word};
pub use crate::measure::{Bound, Fingerprint, SuiteKind};
pub use crate::readers::ReportOptions;

/// Gives the SHA-256 of `bytes`.
pub fn digest(bytes: &[u8]) -> crate::Digest {
    crate::Digest::of_bytes(bytes)
}

/// Gives `text` as a name, cut short if it is too long for one.
pub fn fitted(text: &str) -> crate::Text {
    crate::Text::fitted(text)
}
