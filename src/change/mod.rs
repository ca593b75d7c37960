//! What follows from running a project's old and new tests on its old and new code.
//!
//! `immune-harness` runs the commands and reads the files. Which runs are needed, which cases are
//! attacks, and every verdict are decided here, without git or any process.

mod episode;
mod judgement;
mod ledgers;
mod results;
mod review;
mod trial;
mod wording;

pub use judgement::{Claim, Judgement};
pub use ledgers::Ledgers;
pub use results::{ExitCodes, Results};
pub use review::{Review, ReviewTerms};
pub use trial::{Change, Code, Exam, Examiner, Sitting, Suite, SuiteKind, Terms};

pub use crate::explain::{inert, shell_word};
pub use crate::readers::ReportOptions;

/// Gives the SHA-256 of `bytes`.
pub fn digest(bytes: &[u8]) -> crate::Digest {
    crate::Digest::of_bytes(bytes)
}
