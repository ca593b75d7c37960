//! Each command gathers what the library asks for, and prints what it answers.

mod adopt;
mod check;
mod hook;
mod init;
mod judge;
mod status;
mod sync;
mod usage;

use std::path::Path;

use anyhow::{Result, ensure};
use clap::Parser;
use immune_forge::change::{SettingsEdit, SuiteKind};
use immune_forge::cli::describe_usage_error;

use crate::execute::Options;
use crate::project::{Comparison, Project};
use crate::system::output::{note, print, print_to_stderr};
use crate::system::{interrupt, supervisor};
use usage::{Command, HeldOut, Running};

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
        Command::Init => init::init().map(|()| 0),
        Command::Judge(options) => judge::judge(options),
        Command::Check(options) => check::check(&options),
        Command::Adopt(options) => adopt::adopt(&options),
        Command::Sync(options) => sync::sync(&options),
        Command::Status(options) => status::status(&options).map(|()| 0),
        Command::Hook(options) => hook::hook(Ok(options)),
    }
}

impl Running {
    fn options(&self) -> Options {
        let jobs =
            self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
        Options { uses_cache: !self.no_cache, keeps_logs: true, jobs }
    }
}

impl HeldOut {
    fn given(&self) -> Option<&Path> {
        self.held_out.as_deref()
    }

    fn refuse_if_idle<'p>(
        &self,
        mut projects: impl Iterator<Item = &'p Project<'p>>,
    ) -> Result<()> {
        let is_used = self.held_out.is_none()
            || projects.any(|project| project.settings.has(SuiteKind::HeldOut));
        ensure!(
            is_used,
            "--held-out was given, but immune.toml has no suite with `held-out = true`"
        );
        Ok(())
    }
}

/// Opens the project that the user is in, for a command that writes to its ledger.
fn open_nearest<'p>(comparison: &'p Comparison, held_out: &HeldOut) -> Result<Project<'p>> {
    let mut project = Project::open(comparison, comparison.nearest_project()?)?;
    project.take_held_out(held_out.given())?;
    held_out.refuse_if_idle([&project].into_iter())?;
    announce(&project);
    Ok(project)
}

fn announce(project: &Project<'_>) {
    let what = if project.folder.as_os_str().is_empty() {
        "the working tree".into()
    } else {
        project.folder.to_string_lossy()
    };
    note(format_args!("comparing {what} with {}", project.comparison.base));
    match project.settings_edit {
        SettingsEdit::None => {}
        SettingsEdit::Added => note("the base has no immune.toml, so the working tree's is used"),
        SettingsEdit::Changed(_) => note(
            "immune.toml has changed, and the base's is used: a change cannot set its own terms",
        ),
    }
}
