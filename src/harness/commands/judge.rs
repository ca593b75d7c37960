//! `judge`: asks for the working tree to be promoted as a fix.

use anyhow::Result;
use immune_forge::Text;
use immune_forge::change::{Claim, Command, Done, ledger_report};

use super::candidates;
use super::opening::open_nearest;
use super::usage::{Judge, Judging};
use crate::execute::{Executor, Options};
use crate::project::{Comparison, Project, Terms};
use crate::system::output::{print, print_to_stderr};

pub fn judge(options @ Judge { message, judging, .. }: &Judge) -> Result<u8> {
    let comparison = Comparison::here(judging.running.base.as_deref())?;
    let project = open_nearest(
        &comparison,
        &judging.held_out,
        options.try_settings.then_some(Terms::OnTrial),
    )?;
    let claim = judging.claim(message.clone(), &project);
    let mut executor = Executor::new(
        &project,
        &Options { is_approved: options.approved, ..judging.running.options() },
    )?;
    if options.try_settings {
        let mut done = executor.answer_only(&Command::Judge(&claim))?;
        done.account.mark_as_unrecorded();
        return judging.print(&done);
    }
    judging.print(&match options.candidate.is_empty() {
        true => executor.answer(&Command::Judge(&claim))?,
        false => candidates::choose(options, &project, &mut executor)?,
    })
}

impl Judging {
    pub fn claim(&self, message: Option<Text>, project: &Project<'_>) -> Claim {
        let proposer =
            self.by.clone().or_else(|| project.comparison.repository().user_name()?.parse().ok());
        Claim { message, attacks: self.attack.clone(), waivers: self.waive.clone(), proposer }
    }

    /// Gives the exit code.
    pub fn print(&self, Done { account, stored, .. }: &Done) -> Result<u8> {
        let document = match self.format.as_deref() {
            None if self.json => account.to_json(),
            None => account.to_string(),
            Some("markdown") => account.to_markdown(),
            Some(format) => ledger_report(&stored.ledger, format)?,
        };
        self.format.iter().for_each(|_| print_to_stderr(&account.to_string()));
        print(&document).map(|()| account.exit_code())
    }
}
