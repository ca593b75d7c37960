//! `judge`: asks for the working tree to be promoted as a fix.

use anyhow::{Error, Result};
use immune_forge::Text;
use immune_forge::change::{Account, Claim, Judgement, OldNew, Records, ledger_report};

use super::open_nearest;
use super::usage::{Judge, Judging};
use crate::execute::Runs;
use crate::project::{Comparison, Project};
use crate::system::output::{print, print_to_stderr};

pub fn judge(Judge { message, judging }: Judge) -> Result<u8> {
    let comparison = Comparison::here(judging.running.base.as_deref())?;
    let project = open_nearest(&comparison, &judging.held_out)?;
    let (records, mut runs) =
        (records(&project)?, Runs::new(&project, &judging.running.options())?);
    let (change, claim) = (runs.change()?, judging.claim(message, &project));
    let judgement =
        Judgement::gather(&project.settings.policy, &change, &claim, &records, &mut runs)
            .map_err(Error::from_boxed)?;
    runs.finish()?;
    let account = conclude(&judgement, &project)?;
    judging.print(&account, &project)?;
    Ok(account.exit_code())
}

pub fn records(project: &Project<'_>) -> Result<Records> {
    Ok(Records::open(OldNew { old: &project.stored_in_base()?, new: &project.stored()? })?)
}

/// Has the Forge decide, and adds the decision to the ledger as it is by now.
pub fn conclude(judgement: &Judgement<'_>, project: &Project<'_>) -> Result<Account> {
    project.edit_stored(|stored| {
        let records = Records::open(OldNew { old: &project.stored_in_base()?, new: stored })?;
        let (decision, account) = judgement.conclude(&records).map_err(Error::from_boxed)?;
        stored.append(&decision.to_string());
        Ok(account)
    })
}

impl Judging {
    pub fn claim(&self, message: Text, project: &Project<'_>) -> Claim {
        let proposer =
            self.by.clone().or_else(|| project.comparison.repository().user_name()?.parse().ok());
        Claim { message, attacks: self.attack.clone(), waivers: self.waive.clone(), proposer }
    }

    pub fn print(&self, account: &Account, project: &Project<'_>) -> Result<()> {
        let document = match self.format.as_deref() {
            None if self.json => return print(&account.to_json()),
            None => return print(&account.to_string()),
            Some("markdown") => account.to_markdown(),
            Some(format) => ledger_report(&project.stored()?.ledger, format)?,
        };
        print_to_stderr(&account.to_string());
        print(&document)
    }
}
