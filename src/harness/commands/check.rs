//! `check`: says whether a change may be merged. It records nothing, and reuses only what the base gave.

use anyhow::Result;
use immune_forge::change::{Account, Command, Occasion, Trust, annotations};

use super::opening::announce;
use super::usage::Check;
use crate::execute::{Executor, Options};
use crate::project::{Comparison, Project, Terms};
use crate::system::output::{print, print_to_stderr};

pub fn check(check: &Check) -> Result<u8> {
    let comparison = match Comparison::here(check.running.base.as_deref())? {
        by_default if check.running.base.is_none() => by_default.or_last_commit()?,
        given => given,
    };
    let options = Options {
        trust: if check.running.no_cache { Trust::Nothing } else { Trust::Base },
        is_approved: check.approved,
        keeps_logs: false,
        ..check.running.options()
    };
    let account = review(&comparison, Some(check), &options)?;
    match check.format.as_deref() {
        None if check.json => print(&account.to_json())?,
        None | Some("text") => print(&account.to_string())?,
        Some(format) => {
            print_to_stderr(&account.to_string());
            print_to_stderr(&if format == "github" {
                annotations(&account)
            } else {
                String::new()
            });
            print(&account.to_markdown())?;
        }
    }
    Ok(account.exit_code())
}

/// Reviews every project of the repository. With no `gate`, this is the hook's reminder.
pub fn review(comparison: &Comparison, gate: Option<&Check>, options: &Options) -> Result<Account> {
    let (is_approved, occasion) =
        gate.map_or((false, Occasion::Reminder), |gate| (gate.approved, Occasion::Gate));
    let (mut projects, mut accounts) = (Vec::new(), Vec::new());
    for folder in comparison.projects()? {
        if comparison.removes(folder) {
            accounts.push((folder.display().to_string(), Account::of_removal(is_approved)));
            continue;
        }
        let project = Project::open(comparison, folder)?;
        // A change's own settings could lift the confinement, so they run only once they are approved.
        projects.push(if is_approved {
            project.under_its_own_settings(Terms::Approved)?
        } else {
            project
        });
    }
    if let Some(Check { held_out, .. }) = gate.filter(|_| !projects.is_empty()) {
        projects.iter_mut().try_for_each(|project| project.take_held_out(held_out.given()))?;
        held_out.refuse_if_idle(projects.iter())?;
    }
    for project in &projects {
        announce(project);
        let done =
            Executor::new(project, options)?.answer(&Command::Check { occasion, is_approved })?;
        accounts.push((project.folder.display().to_string(), done.account));
    }
    Ok(Account::of_projects(accounts))
}
