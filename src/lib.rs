//! A referee for fixes to security defenses.
//!
//! A fix is promoted only when the old defense is shown to fail a sealed attack, and the fix is
//! safe, stops that same attack, breaks nothing protected and scores better. Every decision is
//! sealed as CIF/0.3 evidence, in a hash-linked lineage. Nothing here does I/O of its own or needs
//! an async runtime.
//!
//! ```
//! use immune_forge::{Expectations, Forge, Verdict, verify};
//!
//! let mut forge = Forge::new();
//! let decision = forge.adjudicate(include_str!("../examples/measured.json"))?;
//! assert_eq!(decision.verdict(), Verdict::Promoted);
//!
//! let ledger = format!("{decision}\n");
//! let mut expected = Expectations::default();
//! expected.anchors.head = Some(forge.head());
//! expected.promoted = true;
//! assert!(verify(ledger.as_bytes(), expected)?.is_intact());
//! # Ok::<(), immune_forge::Refusal>(())
//! ```
//!
//! [`Forge::adjudicate`] judges an episode that is given as JSON, [`Forge::run`] drives your own
//! [`Harness`], and [`Forge::resume`] continues a ledger. SPEC.md defines the formats.

#![deny(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

// Imports run down this list, and never up.
/// This serves the package's binary and fuzz targets. It is not part of the library's interface.
#[doc(hidden)]
pub mod cli;

// This serves `immune-harness`. It is not part of the library's interface.
#[doc(hidden)]
pub mod change;

mod mcp;

mod forge;

mod explain;

mod ledger;

mod judge;

mod readers;

mod guard;
mod measure;

mod cif;

mod json;

mod refusal;

mod named_enum;

pub use cif::{Candidate, Defense, DreamInsight, Grade, Harness, HarnessError, Impact, Mutation};
pub use cif::{Policy, Problem, Regression, Replay, Scenario, Score, SealedScenario};
pub use cif::{Text, Verdict};
pub use explain::Warning;
pub use forge::{Decision, Expectations, Forge, Verification, verify};
pub use json::{Digest, Json};
pub use ledger::Anchors;
pub use refusal::Refusal;
