//! `sync`: brings `.immune/` up to date with the branch.

use anyhow::{Error, Result, ensure};
use immune_forge::change::{self, Era, OldNew, inert};

use super::open_nearest;
use super::usage::Sync;
use crate::execute::Runs;
use crate::project::Comparison;
use crate::system::output::print;

pub fn sync(options: &Sync) -> Result<u8> {
    let comparison = Comparison::here(options.running.base.as_deref())?;
    let project = open_nearest(&comparison, &options.held_out)?;
    let mut runs = Runs::new(&project, &options.running.options())?;
    let (before, earlier) = (project.stored()?, runs.history(Era::Branch)?.lines.clone());
    let stored = OldNew { old: &project.stored_in_base()?, new: &before };
    let synced =
        change::sync(&project.settings.policy, &runs.change()?, stored, &earlier, &mut runs)
            .map_err(Error::from_boxed)?;
    runs.finish()?;

    let steps: String = synced.steps.iter().map(|step| format!("  {}\n", inert(step))).collect();
    match synced.outcome {
        Ok(after) if after == before => print(&format!("SYNCED: .immune is up to date already.\n{steps}")).map(|()| 0),
        Ok(after) => {
            project.edit_stored(|stored| {
                ensure!(*stored == before, "the ledger changed while the tests ran; run sync again");
                *stored = after;
                Ok(())
            })?;
            print(&format!("SYNCED: .immune is up to date.\n{steps}next: Run `git add .immune`, and commit it with the change.\n")).map(|()| 0)
        }
        Err(account) => print(&format!("{account}NOT SYNCED: .immune is as it was. Mend the above, and run `immune-harness sync` again.\n")).map(|()| account.exit_code()),
    }
}
