//! Words an account for people. Every view is made of the same findings.

mod advice;
mod hints;
mod markdown;
mod offers;
mod quotes;
mod sandbox;
mod status;
mod text;
mod trial;
mod words;

pub(super) use hints::add_hints;
pub use markdown::annotations;
pub use quotes::is_prose;
pub(super) use sandbox::notes as sandbox_notes;

use crate::explain::report::Format;
use crate::forge::report;
use crate::ledger::Anchors;
use crate::refusal::Refusal;

/// Gives the Forge's report on a ledger in this format, or else the last decision as an in-toto statement.
pub fn ledger_report(ledger: &[u8], format: &str) -> Result<String, Refusal> {
    let format = Format::ALL.iter().copied().find(|known| known.as_str() == format);
    Ok(report(ledger, Anchors::default(), format)?.1)
}
