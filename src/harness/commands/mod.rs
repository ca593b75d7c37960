//! Each command gathers what the library asks for, and prints what it answers.

mod adopt;
mod attack;
mod candidates;
mod check;
mod hook;
mod init;
mod judge;
mod opening;
mod status;
mod sync;
mod usage;

use anyhow::Result;
use clap::Parser;
use immune_forge::cli::describe_usage_error;

use crate::system::output::{note, print, print_to_stderr};
use crate::system::{interrupt, supervisor};
use usage::Command;

const BAD_INPUT: u8 = 2;
/// This is what a shell gives for Ctrl-C.
const INTERRUPTED: u8 = 130;
/// No suite takes this for a pass or a failure.
const NOT_SUPERVISED: u8 = 125;

/// Runs the command that the arguments name, and gives the exit code.
pub fn dispatch() -> u8 {
    let mut arguments = std::env::args_os().skip(1);
    let first = arguments.next().unwrap_or_default();
    if first == supervisor::ARGUMENT {
        return supervisor::supervise(arguments)
            .inspect_err(|error| note(format_args!("{error:#}")))
            .unwrap_or(NOT_SUPERVISED);
    }
    let outcome = match Command::try_parse() {
        Ok(command) => run(command),
        Err(help) if !help.use_stderr() => print(&help.to_string()).map(|()| 0),
        Err(error) if first == "hook" => hook::hook(Err(describe_usage_error(&error))),
        Err(error) => {
            print_to_stderr(&describe_usage_error(&error));
            Ok(BAD_INPUT)
        }
    };
    outcome.unwrap_or_else(|error| {
        if interrupt::is_due() {
            note("interrupted; nothing was decided");
            return INTERRUPTED;
        }
        format!("{error:#}").lines().for_each(note);
        BAD_INPUT
    })
}

fn run(command: Command) -> Result<u8> {
    match command {
        Command::Init(options) => init::init(&options).map(|()| 0),
        Command::Attack(options) => attack::attack(&options),
        Command::Judge(options) => judge::judge(&options),
        Command::Check(options) => check::check(&options),
        Command::Adopt(options) => adopt::adopt(&options),
        Command::Sync(options) => sync::sync(&options),
        Command::Status(options) => status::status(&options).map(|()| 0),
        Command::Hook(options) => hook::hook(Ok(options)),
    }
}
