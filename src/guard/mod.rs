//! Linear guards over bounded integers, for which the Forge counts the bad states itself.

mod certify;
mod input;
mod proof;
mod space;
mod sweep;

pub(crate) use certify::{Certificate, Extent, certify};
pub(crate) use input::{MAX_ATOMS, MAX_VARIABLES};
pub(crate) use proof::{CandidateProof, LINEAR_GUARD, Proof, Prover};
pub(crate) use space::WORK_BUDGET;
