//! The public face. The server, the commands and the library all decide and verify through here,
//! so none can skip a check that another makes.

mod decision;
mod referee;
mod session;

pub use crate::ledger::{Expectations, Verification, verify};
pub use decision::Decision;
pub(crate) use decision::{MAX_DECISION_BYTES, Sealed};
pub(crate) use referee::adjudicate;
pub use session::Forge;
