//! What is written to the two streams.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};
use immune_forge::change::inert;

pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
        .context("could not write to stdout")
}

/// A closed stderr must not stop a decision, so its errors are dropped.
pub fn print_to_stderr(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Writes one line to stderr. It may quote a user's text, which stays text.
pub fn note(line: impl Display) {
    print_to_stderr(&format!("immune-harness: {}\n", inert(&line.to_string())));
}
