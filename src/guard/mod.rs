//! Linear guards over integers, which the Forge decides exactly.
//!
//! Where the box allows it the bad states are counted. Elsewhere a search finds a counterexample or
//! a proof, and the search is not trusted: `checker` has the last word.

mod answer;
mod atom;
mod certify;
mod certkit;
mod checker;
mod input;
mod lattice;
mod notation;
mod proof;
mod prover;
mod scope;
mod search;
mod setting;
mod simplex;
mod space;
mod state;
mod sweep;

pub(crate) use answer::AnswerVerdict;
pub(crate) use certify::{Extent, certify};
pub(crate) use certkit::{certify_spec, check_certificate, is_spec};
pub(crate) use proof::{CandidateProof, Counts, LINEAR_GUARD, Proof};
pub(crate) use prover::Prover;
pub(crate) use scope::{MAX_ATOMS, MAX_DIGITS, MAX_VARIABLES, MAX_WRAPS, SEARCH_BUDGET};
pub(crate) use space::WORK_BUDGET;
