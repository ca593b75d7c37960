//! Runs the command that the arguments name, and turns its errors into an exit code.

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use immune_forge::cli::describe_usage_error;

use crate::usage::Command;
use crate::{commands, hook, init, output, process};

const BAD_INPUT: u8 = 2;
/// This is what a shell gives for Ctrl-C.
const INTERRUPTED: u8 = 130;

pub fn dispatch() -> ExitCode {
    // An agent takes exit code 2 from its hook as an order to go on, so a hook's errors exit 0.
    let is_hook = std::env::args_os().nth(1).is_some_and(|word| word == "hook");
    let on_error = if is_hook { 0 } else { BAD_INPUT };
    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(help) if !help.use_stderr() => {
            return output::print(&help.to_string()).map_or(on_error, |()| 0).into();
        }
        Err(error) => {
            output::print_to_stderr(&describe_usage_error(&error));
            return on_error.into();
        }
    };
    match run(command) {
        Ok(status) => status,
        Err(_) if process::is_interrupted() => {
            output::note("interrupted; nothing was decided");
            INTERRUPTED
        }
        Err(error) => {
            output::note(format_args!("{error:#}"));
            on_error
        }
    }
    .into()
}

fn run(command: Command) -> Result<u8> {
    match command {
        Command::Init => init::init().map(|()| 0),
        Command::Judge(options) => commands::judge(options),
        Command::Check(options) => commands::check(&options),
        Command::Hook(base) => hook::hook(&base).map(|()| 0),
    }
}
