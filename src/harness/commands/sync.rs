//! `sync`: brings `.immune/` up to date with the branch.

use anyhow::Result;
use immune_forge::change::{Command, Done, Era, inert};

use super::opening::open_nearest;
use super::usage::Sync;
use crate::execute::Executor;
use crate::project::{Comparison, Terms};
use crate::system::output::print;

pub fn sync(options: &Sync) -> Result<u8> {
    let comparison = Comparison::here(options.running.base.as_deref())?;
    let project = open_nearest(&comparison, &options.held_out, Some(Terms::Suites))?;
    let mut executor = Executor::new(&project, &options.running.options())?;
    let (before, earlier) = (project.stored()?, executor.history(Era::Branch)?.lines.clone());
    let Done { account, stored, steps, .. } =
        executor.answer(&Command::Sync { earlier: &earlier })?;

    let steps: String = steps.iter().map(|step| format!("  {}\n", inert(step))).collect();
    print(&match account.exit_code() {
        0 if stored == before => format!("SYNCED: .immune is up to date already.\n{steps}"),
        0 => format!(
            "SYNCED: .immune is up to date.\n{steps}next: Run `git add .immune`, and commit it with the change.\n"
        ),
        _ => format!(
            "{account}NOT SYNCED: .immune is as it was. Mend the above, and run `immune-harness sync` again.\n"
        ),
    })?;
    Ok(account.exit_code())
}
