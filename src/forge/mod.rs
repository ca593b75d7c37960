//! Adjudication, verification and history. The server, the commands and the library all decide and
//! verify through here, so none can skip a check that another makes.

mod chain;
mod decision;
mod document;
mod export;
mod history;
mod item;
mod referee;
mod rerun;
mod session;
mod submission;
mod verify;

pub use chain::Anchors;
pub use decision::Decision;
pub(crate) use decision::{MAX_DECISION_BYTES, Sealed};
pub(crate) use export::{Export, ListCheck, verify_list};
pub(crate) use item::{EvidenceCheck, verify_evidence};
pub(crate) use referee::adjudicate;
pub use session::Forge;
pub(crate) use submission::Submission;
pub(crate) use verify::verify_each;
pub use verify::{Expectations, Verification, verify};
