//! The library's `step`, on imaginary projects in memory. No file, process or git is involved.

#![allow(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod attacks;
mod edits;
mod jobs;
mod laws;
mod memory;
mod oracle;
mod project;
mod repository;
mod safeguards;
mod stored;
mod story;
mod tests;
