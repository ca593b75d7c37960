//! What is stored in `.immune/`, and how findings become a line of it.

mod account;
mod choice;
mod episode;
mod judgement;
mod ledgers;
mod ranking;
mod review;
mod seals;
mod status;
mod sync;

pub use account::{Account, Conclusion};
pub(super) use account::{CandidateResult, Evidence, Placing};
pub use choice::Candidate;
pub(super) use choice::choose;
pub use judgement::Claim;
pub(super) use judgement::{Concluded, Judgement, NO_MESSAGE};
pub use ledgers::{Records, Stored};
pub(super) use ranking::Loss;
pub(super) use review::review;
pub use seals::mark_of_line;
pub(super) use status::Fix;
pub use status::{Dated, Status};
pub(super) use sync::sync;
