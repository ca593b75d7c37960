//! A later change must stop the variants that a promotion has sealed.

use super::context::Context;
use super::memory::Standing;
use super::survey::{unconfined, unfinished};
use super::variants::{MAX_SHOWN, is_stopped, name_for_variants, with_examples};
use crate::change::facts::{Answer, Code, Finding, Reason, Run, Version, all};
use crate::measure::AttackRecord;

pub(super) fn findings(context: &Context<'_>, standings: &[Standing<'_>]) -> Answer<Vec<Finding>> {
    let Some((position, suite)) = context.policy.stored_suite() else { return Ok(Vec::new()) };
    let findings = standings.iter().map(|Standing { attack, retirement, tests, .. }| {
        let (name, id) = (&attack.case.name, name_for_variants(&attack.id.name));
        let sealed = attack
            .fixes
            .iter()
            .filter(|fix| fix.is_inherited)
            .filter_map(|fix| fix.sealed.as_ref()?.change.as_ref());
        let record = sealed
            .flat_map(|change| &change.attacks)
            .rfind(|record| record.attack == attack.id.name);
        let is_wanted = |record: &&AttackRecord| {
            !record.remembered.is_empty()
                && retirement.is_none()
                && context.retirement_of(&id).is_none()
        };
        let Some(record) = record.filter(is_wanted) else { return Ok(None) };
        if let Some(note) = unconfined(context, name) {
            return Ok(Some(note));
        }
        let source = context.facts.source(tests, name)?;
        let fitted = Vec::from_iter(
            record
                .remembered
                .iter()
                .filter_map(|own| Some((&*own.input, own.fitted_to(&source.content)?))),
        );
        let moved_back = match tests {
            Version::Sealed { tests: like, .. } => Version::MovedBack {
                version: context.new_version().clone().into(),
                like: like.clone(),
            },
            _ => context.new_version().clone(),
        };
        let run = Run::whole(position, tests, &moved_back, Reason::Sealed);
        let results =
            context.facts.run(run.edited(name, fitted.iter().map(|(_, own)| own.clone())))?;
        let finding = context.finding_about(Code::VariantOpen, suite, &id).of_fix(attack.message());
        if fitted.len() < record.remembered.len() {
            return Ok(Some(
                finding.because("the script no longer holds the input that they vary"),
            ));
        }
        let mut open = Vec::from_iter(
            fitted.into_iter().filter(|(_, own)| !is_stopped(results, own, &record.ending)),
        );
        let counts = (open.len(), record.remembered.len());
        open.truncate(MAX_SHOWN);
        Ok(unfinished(context, name, results)
            .or_else(|| with_examples(finding, (name, source), open, counts)))
    });
    Ok(all(findings)?.into_iter().flatten().collect())
}
