//! The commands. Each reads stdin and writes stdout and stderr; the shell does the files.

mod commands;
mod output;
mod usage;

use std::ffi::OsString;
use std::io;

pub use output::Process;
use output::{Output, Status};
use usage::Command;
pub use usage::describe_usage_error;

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
