//! What a command writes, and where.

use std::io::{self, Read, Write};

use crate::explain::{inert, inert_json};
use crate::refusal::Refusal;

/// All that a command can reach.
pub struct Process<'p> {
    /// The input.
    pub stdin: &'p mut dyn Read,
    /// The result, and nothing else.
    pub stdout: &'p mut dyn Write,
    /// Words for people.
    pub stderr: &'p mut dyn Write,
    /// Whether a person would have to type the input.
    pub stdin_is_terminal: bool,
    /// Whether the kernel denies the process everything else.
    pub is_sandboxed: bool,
}

/// The exit codes.
#[derive(Clone, Copy)]
pub(super) enum Status {
    Approved = 0,
    Denied = 1,
    BadInput = 2,
    Undecided = 3,
}

/// What a command has to say. It is written only once the command has finished, so a failure
/// leaves stdout empty.
pub(super) struct Output {
    pub stdout: String,
    pub stderr: String,
    pub status: Status,
}

impl Output {
    pub fn line(mut text: String, status: Status) -> Self {
        text.push('\n');
        Self::exactly(text, status)
    }

    /// Sealed bytes go through [`Self::line`] instead, as they must not change.
    pub fn json(text: String, status: Status) -> Self {
        Self::line(inert_json(text.as_bytes()).unwrap_or(text), status)
    }

    pub fn exactly(stdout: String, status: Status) -> Self {
        Self { stdout, stderr: String::new(), status }
    }

    pub fn error(stderr: String) -> Self {
        Self { stdout: String::new(), stderr, status: Status::BadInput }
    }

    /// Adds a line for people, which may quote the input.
    pub fn noting(mut self, note: impl std::fmt::Display) -> Self {
        self.stderr += &format!("immune-forge: {}\n", inert(&note.to_string()));
        self
    }

    pub fn write(&self, process: &mut Process<'_>) -> io::Result<Status> {
        process.stderr.write_all(self.stderr.as_bytes())?;
        process.stdout.write_all(self.stdout.as_bytes())?;
        process.stdout.flush().map(|()| self.status)
    }
}

impl From<Refusal> for Output {
    fn from(refusal: Refusal) -> Self {
        Self::error(String::new()).noting(format_args!("Rejected: {refusal}"))
    }
}
