//! A script that only looks for harm also passes when it can no longer see any. For example, it may
//! now be given a promise in the place of a path. The sign is that the fix's error no longer comes.

use super::context::Context;
use super::memory::Standing;
use super::survey::unconfined;
use super::swallowed::{cells, rethrows};
use crate::change::facts::{Answer, Cell, Code, Finding, Reason, Run, Splice, Version, all};

pub(super) fn findings(context: &Context<'_>, standings: &[Standing<'_>]) -> Answer<Vec<Finding>> {
    let Some((position, suite)) = context.policy.stored_suite() else { return Ok(Vec::new()) };
    let scripts = standings.iter().filter(|Standing { attack, code, retirement, .. }| {
        context.change.stored_attacks.old.contains_key(&attack.case.name)
            && !attack.seals.is_empty()
            && code.is_none()
            && retirement.is_none()
            && unconfined(context, &attack.case.name).is_none()
    });
    let findings = scripts.map(|Standing { attack, tests, .. }| {
        let (case, new) = (&attack.case, context.new_version());
        let bare = rethrows(context.facts.source(tests, &case.name)?);
        let cell = |code, edits: &[Splice]| {
            let run = Run::whole(position, tests, code, Reason::Sealed);
            Answer::Ok(cells(context, &run, case, &[edits.into()])?.pop().unwrap_or(Cell::NotRun))
        };
        if bare.is_empty() || cell(new, &bare)?.is_bad() {
            return Ok(None);
        }
        let before = cell(&Version::Old, &bare)?;
        let is_gone = !before.passed() && !cell(&Version::Old, &[])?.is_bad();
        let finding = context.finding_about(Code::RefusalGone, suite, &attack.id.name);
        Ok(is_gone.then(|| finding.of_fix(attack.message()).quoting(before.failure())))
    });
    Ok(all(findings)?.into_iter().flatten().collect())
}
