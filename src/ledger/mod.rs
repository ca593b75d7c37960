//! Checks what was stored: documents, the chain of entries, the history, exports and statements.

mod audit;
mod chain;
mod checked;
mod documents;
mod export;
mod history;
mod snapshots;
mod statement;

pub(crate) use audit::verify_each;
pub use audit::{Expectations, Verification, verify};
pub use chain::Anchors;
pub(crate) use checked::{CheckedItem, EvidenceCheck, verify_evidence};
pub(crate) use documents::{Documents, PendingEpisode, wrong_documents};
pub(crate) use export::{Export, ListCheck, verify_list};
pub(crate) use history::History;
pub(crate) use statement::Statement;
