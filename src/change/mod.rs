//! What follows from running a project's old and new tests on its old and new code.
//!
//! [`step()`] is the one way in. It is a pure function of a [`Request`] and the [`Facts`] so far, and
//! gives either the [`Job`]s that it still needs or the answer. Only `immune-harness` carries jobs
//! out. CONTRIBUTING.md explains the whole.

// Imports run down this list, and never up.
mod step;

mod view;

mod records;

mod rules;

mod variants;

mod facts;

pub use facts::{
    ATTACKS_FOLDER, Change, ChangePolicy, DiffLine, Label, Machine, Narrowing, Proposed,
    SettingsEdit, Suite,
};
pub use facts::{AttackSource, AttackTraits, Form, Language, Splice};
pub use facts::{Code, Finding, NOT_INSTALLED, Observed, Outcome, Results, Trouble, TroubleKind};
pub use facts::{Commit, Mention, OldNew, SETTINGS_FILE, Trust, VariantKind, Version};
pub use facts::{
    Era, Facts, Job, Jobs, Layout, Patch, Place, Reason, Run, Search, Selection, Withheld,
};
pub use records::{
    Account, Candidate, Claim, Conclusion, Dated, Records, Status, Stored, mark_of_line,
};
pub use rules::{HUNG, Occasion, PastFix, TEST_STEP, WITH_ERROR};
pub use step::{Command, Done, Request, Step, step};
pub use view::{annotations, is_prose, ledger_report};

/// One decision has room for this many candidates.
pub const MAX_CANDIDATES: usize = crate::cif::MAX_CANDIDATES;

pub use crate::explain::{inert, shell_word};
pub use crate::measure::{Bound, Fingerprint, SuiteKind};
pub use crate::readers::{ReportOptions, without_colours};

/// Gives the SHA-256 of `bytes`.
pub fn digest(bytes: &[u8]) -> crate::Digest {
    crate::Digest::of_bytes(bytes)
}

/// Gives `text` as a name, cut short if it is too long for one.
pub fn fitted(text: &str) -> crate::Text {
    crate::Text::fitted(text)
}
