//! What only a real process shows: the sandbox, faults in its streams, and the shell around it.

#![cfg(target_os = "linux")]
#![allow(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod docs;
mod faults;
mod gate;
#[cfg(feature = "harness")]
mod harness;
#[cfg(feature = "harness")]
mod packaging;
#[cfg(feature = "harness")]
mod recipes;
mod sandboxed;
mod support;
