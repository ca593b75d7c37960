//! The product as its users see it, run inside the test process. tests/process starts the binary.

#![allow(clippy::indexing_slicing, clippy::panic, clippy::string_slice, clippy::unwrap_used)]

mod certkit;
mod commands;
mod compatibility;
mod explanations;
mod guards;
mod harness;
mod imports;
mod json;
mod laws;
mod ledgers;
mod line_reports;
mod measured;
mod memory;
mod model;
mod mutated;
mod observe;
mod oracles;
mod protocol;
mod reports;
mod schemas;
mod standing;
mod support;
mod tools;
mod two_reports;
mod verdicts;
mod wide;
mod wire;
