//! The commands. Each reads stdin and writes stdout and stderr; the shell does the files.

mod commands;
mod usage;

use std::ffi::OsString;
use std::io::{self, Read, Write};

use usage::Command;
pub use usage::describe_usage_error;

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
enum Status {
    Approved = 0,
    Denied = 1,
    BadInput = 2,
    Undecided = 3,
}

/// What a command has to say. It is written only once the command has finished, so a failure
/// leaves stdout empty.
struct Output {
    stdout: String,
    stderr: String,
    status: Status,
}

impl Output {
    fn line(mut text: String, status: Status) -> Self {
        text.push('\n');
        Self::exactly(text, status)
    }

    /// Sealed bytes go through [`Self::line`] instead, as they must not change.
    fn json(text: String, status: Status) -> Self {
        Self::line(inert_json(text.as_bytes()).unwrap_or(text), status)
    }

    fn exactly(stdout: String, status: Status) -> Self {
        Self { stdout, stderr: String::new(), status }
    }

    fn error(stderr: String) -> Self {
        Self { stdout: String::new(), stderr, status: Status::BadInput }
    }

    /// Adds a line for people, which may quote the input.
    fn noting(mut self, note: impl std::fmt::Display) -> Self {
        self.stderr += &format!("immune-forge: {}\n", inert(&note.to_string()));
        self
    }

    fn write(&self, process: &mut Process<'_>) -> io::Result<Status> {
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

/// Runs the command that `arguments` name, without the program's own name, and gives its exit code.
pub fn run(arguments: Vec<OsString>, mut process: Process<'_>) -> u8 {
    let status = execute(arguments, &mut process).unwrap_or_else(|error| {
        // If stderr has failed too, the exit code is all that is left.
        let _ = writeln!(process.stderr, "immune-forge: input or output failed: {error}");
        Status::BadInput
    });
    status as u8
}

fn execute(arguments: Vec<OsString>, process: &mut Process<'_>) -> io::Result<Status> {
    let command = match usage::parse(arguments) {
        Ok(command) => command,
        Err(help_or_error) => return help_or_error.write(process),
    };
    if let Some(input) = command.input().filter(|_| process.stdin_is_terminal) {
        writeln!(process.stderr, "immune-forge: waiting for {input} on stdin; see --help")?;
    }
    let stdin = &mut *process.stdin;
    let output = match command {
        Command::Serve => {
            crate::mcp::serve(stdin, &mut *process.stdout, process.is_sandboxed)?;
            return Ok(Status::Approved);
        }
        Command::Adjudicate(options) => commands::adjudicate(stdin, &options),
        Command::Verify(options) => commands::verify(stdin, &options),
        Command::Report(options) => commands::report(stdin, &options),
        Command::Check { defense, anchors } => commands::check(stdin, anchors.get(), defense),
        Command::Status(anchors) => commands::status(stdin, anchors.get()),
        Command::Observe(options) => commands::observe(stdin, options),
        Command::Certify { first, certificate } => commands::certify(stdin, first, certificate),
        Command::Seal { canonical } => commands::seal(stdin, canonical),
        Command::Example { grade } => Ok(commands::example(grade)),
        Command::Schema { format } => Ok(commands::schema(format)),
    };
    output.unwrap_or_else(Output::from).write(process)
}
