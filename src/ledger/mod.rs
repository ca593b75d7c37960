//! Checks what was stored: documents, the chain of entries, the history, exports and statements.

mod audit;
mod chain;
mod checked;
mod claims;
mod documents;
mod export;
mod history;
mod promotions;
mod snapshots;
mod statement;

pub(crate) use audit::{Audit, Latest, NotSealed, Step};
pub use chain::Anchors;
pub(crate) use checked::{CheckedItem, Mark, claimed_root};
pub(crate) use documents::{Documents, PendingEpisode, last_good_line_advice, wrong_documents};
pub(crate) use export::{Export, ListCheck, verify_list, verify_page};
pub(crate) use history::{DefenseStatus, History};
pub(crate) use statement::Statement;
