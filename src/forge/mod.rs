//! The public face. The server, the commands and the library all decide and verify through here,
//! so none can skip a check that another makes.

mod decision;
mod evidence_check;
mod referee;
mod session;
mod standing;
mod verification;

pub use decision::Decision;
pub(crate) use decision::{MAX_DECISION_BYTES, Sealed};
pub(crate) use evidence_check::{EvidenceCheck, verify_evidence};
pub(crate) use referee::adjudicate;
pub use session::Forge;
pub(crate) use standing::{check_standing, status};
pub(crate) use verification::report;
pub use verification::{Expectations, Verification, verify};
