//! `check`: says whether a change may be merged. It writes nothing, and trusts nothing kept.

use anyhow::{Error, Result};
use immune_forge::change::{self, Account, Occasion, OldNew, annotations};

use super::announce;
use super::usage::{Check, HeldOut};
use crate::execute::{Options, Runs};
use crate::project::{Comparison, Project};
use crate::system::output::{print, print_to_stderr};

pub fn check(check: &Check) -> Result<u8> {
    let comparison = Comparison::here(check.running.base.as_deref())?;
    let options = Options { uses_cache: false, keeps_logs: false, ..check.running.options() };
    let account = review(
        &comparison,
        Occasion::Gate { is_approved: check.approved },
        Some(&check.held_out),
        &options,
    )?;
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

/// Reviews each project that the change bears on. Only the gate has `held_out`.
pub fn review(
    comparison: &Comparison,
    occasion: Occasion,
    held_out: Option<&HeldOut>,
    options: &Options,
) -> Result<Account> {
    let (removed, present): (Vec<_>, Vec<_>) =
        comparison.affected_projects()?.into_iter().partition(|folder| comparison.removes(folder));
    let mut projects = present
        .into_iter()
        .map(|folder| Project::open(comparison, folder))
        .collect::<Result<Vec<_>>>()?;
    if let Some(held_out) = held_out {
        projects.iter_mut().try_for_each(|project| project.take_held_out(held_out.given()))?;
        held_out
            .refuse_if_idle(projects.iter())
            .or_else(|error| if projects.is_empty() { Ok(()) } else { Err(error) })?;
    }
    let mut accounts: Vec<_> = removed
        .iter()
        .map(|folder| (folder.display().to_string(), change::review_removal(occasion)))
        .collect();
    for project in &projects {
        announce(project);
        let mut runs = Runs::new(project, options)?;
        let stored = OldNew { old: &project.stored_in_base()?, new: &project.stored()? };
        let account =
            change::review(&project.settings.policy, &runs.change()?, stored, occasion, &mut runs)
                .map_err(Error::from_boxed)?;
        runs.finish()?;
        accounts.push((project.folder.display().to_string(), account));
    }
    Ok(Account::of_projects(accounts))
}
