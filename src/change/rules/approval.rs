//! A change that edits the settings or the records needs the owner's approval.

use super::context::Context;
use crate::change::facts::{Code, Finding, Reseal, SettingsEdit, Weight};
use crate::cif::Text;
use crate::refusal::quoted;

/// A test that has a finding in `so_far` is not reported a second time.
pub(crate) fn findings(
    context: &Context<'_>,
    reseals: &[Reseal],
    so_far: &[Finding],
) -> Vec<Finding> {
    let is_said = |name: &Text| {
        so_far.iter().any(|finding| {
            finding.weight >= Weight::NeedsApproval && finding.case.as_ref() == Some(name)
        })
    };
    let remembered = |name: &Text| context.remembered.iter().find(|attack| attack.id.name == *name);
    let about = |code, name: &Text| {
        context
            .finding(code)
            .about(name)
            .of_fix(remembered(name).and_then(|attack| attack.message()))
    };

    let has_new_settings = !matches!(context.change.settings, SettingsEdit::None);
    let mut findings =
        Vec::from_iter(has_new_settings.then(|| context.finding(Code::SettingsChanged)));
    let (waived, retired) =
        (&context.waivers.by_name, context.change.proposed().map(|proposed| &proposed.retired));
    for (name, reason) in waived.iter().chain(retired.into_iter().flatten()) {
        if !context.policy.retired.contains_key(name) && !is_said(name) {
            let is_attack = !waived.contains_key(name) || remembered(name).is_some();
            let finding =
                about(if is_attack { Code::Retired } else { Code::Changed }, name).waived(reason);
            let is_unknown = is_attack && remembered(name).is_none();
            findings.push(
                finding.quoting(is_unknown.then_some("no remembered attack has exactly this name")),
            );
        }
    }
    for reseal in reseals {
        let inherited = context
            .remembered
            .iter()
            .find(|attack| attack.id.fingerprint == reseal.attack && !attack.seals.is_empty());
        if let Some(attack) = inherited.filter(|attack| !is_said(&attack.id.name)) {
            findings.push(
                about(Code::Resealed, &attack.id.name)
                    .because(format!("its test is now {}", quoted(&reseal.name))),
            );
        }
    }
    findings
}

pub(super) fn paths_out(context: &Context<'_>) -> impl Iterator<Item = Finding> {
    let paths = context.change.machine.new_paths_out.iter();
    paths.map(|path| context.finding(Code::PathOut).because(path))
}
