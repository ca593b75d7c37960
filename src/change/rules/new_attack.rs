//! An attack is stored only if it shows a flaw of the project's code, each time.

use std::collections::BTreeSet;

use super::context::Context;
use super::survey::{BUDGET_IF_SLOWEST, survey};
use crate::change::facts::{
    Answer, AttackTraits, CaseId, Code, Finding, Form, Reason, Run, Selection,
};
use crate::change::facts::{Version, all, both};
use crate::cif::Text;
use crate::measure::Role;

const TRIALS: u32 = 3;
/// An attack that takes longer than so many seconds gets so many variants.
const BUDGETS: [(f64, u32); 3] = [(10.0, BUDGET_IF_SLOWEST), (2.5, 16), (0.6, 48)];
const NEEDS_NO_CODE: &str = "it fails in the same words without the project's code";

pub(crate) fn trial(context: &Context<'_>, name: &Text) -> Answer<(Vec<Finding>, AttackTraits)> {
    let position = context.policy.stored_suite().map_or(0, |(position, _)| position);
    let (id, version) = (CaseId::of_stored_attack(name), context.new_version());
    let run = Run::whole(position, version, version, Reason::NewAttack)
        .only(Selection::Units([name.to_string()].into()));
    let (runs, without_code) = both(
        all((1..=TRIALS).map(|attempt| context.facts.run(run.again(attempt, run.reason)))),
        context.facts.run(run.on(&Version::Empty)),
    )?;
    let cells: Vec<_> = runs.iter().map(|run| run.cell(id.fingerprint, Role::Attack)).collect();
    let shown = cells.iter().filter(|cell| cell.failed()).count();
    let said = cells.iter().find_map(|cell| cell.failure());
    let alone = without_code.cell(id.fingerprint, Role::Attack);
    let cause = match shown {
        0 => Some(said.unwrap_or("it ended with exit code 0").to_owned()),
        _ if shown < cells.len() => {
            Some(format!("it showed the flaw in only {shown} of {TRIALS} runs"))
        }
        _ => said
            .filter(|_| alone.failed() && alone.failure() == said)
            .map(|said| format!("{NEEDS_NO_CODE}: {said}")),
    };
    if let Some(cause) = cause {
        return Ok((
            vec![context.finding(Code::AttackNotShown).about(name).because(cause)],
            AttackTraits::default(),
        ));
    }

    let seconds = runs.iter().map(|run| run.seconds).fold(f64::INFINITY, f64::min);
    let budget = BUDGETS.into_iter().find(|(least, _)| seconds > *least).map(|(_, budget)| budget);
    let source = context.facts.source(version, name)?;
    let (note, refuses_with) = match survey(context, name, run.again(0, Reason::Variants))? {
        Err(note) => (note, None),
        Ok(survey) => {
            let code = if survey.inputs.is_empty() { Code::WantsRefusal } else { Code::SeesHarm };
            let inputs = Some(
                Vec::from_iter(BTreeSet::from_iter(
                    survey.inputs.iter().map(|control| &*control.original),
                ))
                .join(" or "),
            )
            .filter(|inputs| !inputs.is_empty());
            let mut codes = survey
                .controls
                .iter()
                .filter_map(|ending| ending.strip_prefix("exit code ")?.parse().ok());
            let is_read = source.form == Form::Input && source.shows.is_some();
            let note = context.finding(code).about(name).quoting(
                inputs
                    .map(|inputs| {
                        format!("it passes with something harmless in the place of {inputs}")
                    })
                    .as_deref(),
            );
            (note, codes.find(|code| is_read && (1..124).contains(code)))
        }
    };
    let open = context.finding(Code::AttackOpen).about(name).quoting(said);
    Ok((vec![open, note], AttackTraits { budget, refuses_with }))
}
