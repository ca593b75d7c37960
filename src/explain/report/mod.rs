//! Reports on a decision or a ledger, as text, Markdown or HTML.

mod html;
mod markdown;
mod page;
mod summary;
mod text;

pub(crate) use html::html;
pub(crate) use markdown::markdown;
pub(crate) use summary::{LedgerSummary, broken};
pub(crate) use text::text;
