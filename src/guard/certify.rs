//! Whether one guard lets any unsafe state through.

use std::ops::ControlFlow;

use super::answer::{Answer, Detail};
use super::atom::Atom;
use super::input::{read_atoms, refuse_other_members, required};
use super::scope::{Budget, OutOfScope};
use super::search::find;
use super::setting::{Setting, confirm, first_broken};
use super::space::{Space, WORK_BUDGET};
use super::state::Exact;
use super::sweep::{Tally, sweep};
use crate::json::Value;
use crate::refusal::{Code, Refusal};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    CountAll,
    StopAtFirst,
}

pub(crate) fn certify(question: &Value<'_>, extent: Extent) -> Result<Answer, Refusal> {
    refuse_other_members(question, &["box", "domain", "guard", "safety"])?;
    let read =
        || Ok::<_, Refusal>((Setting::read(question)?, required(question, "guard", read_atoms)?));
    let (setting, guard) = match read() {
        // A number with too many digits is no mistake, only more than can be decided.
        Err(refusal) if refusal.is(Code::TooLarge) => {
            return Ok(
                OutOfScope::because(format!("{}: {}", refusal.path(), refusal.message())).into()
            );
        }
        read => read?,
    };
    let answer =
        setting.check().and_then(|()| setting.check_list("guard", &guard)).and_then(|()| {
            count(&setting, &guard, extent)
                .unwrap_or_else(|| search(&setting, &guard, &mut Budget::default()))
        });
    Ok(answer.unwrap_or_else(|declined| {
        let widest = setting
            .bounds
            .iter()
            .max_by_key(|(_, range)| range.as_ref().map(|range| range.end() - range.start()));
        let narrow = widest.filter(|_| declined.is_too_large).map(|(name, _)| name.clone());
        let answer = Answer::from(declined);
        Answer { detail: Detail { narrow, ..answer.detail }, ..answer }
    }))
}

/// Gives `None` where counting is out of reach.
fn count(setting: &Setting, guard: &[Atom], extent: Extent) -> Option<Result<Answer, OutOfScope>> {
    let space = Space::new(&setting.bounds)?;
    let lists =
        [space.compile(&setting.domain)?, space.compile(guard)?, space.compile(&setting.safety)?];
    let lists = lists.each_ref().map(Vec::as_slice);
    if space.work(&lists) > WORK_BUDGET.into() {
        return None;
    }
    let (mut any_in_domain, mut any_admitted, mut escapes) = (false, false, Tally::default());
    sweep(&space, lists, |line, [domain, guard, safety]| {
        let admitted = domain.and(guard);
        any_in_domain = any_in_domain || domain.len() > 0;
        any_admitted = any_admitted || admitted.len() > 0;
        escapes.add(line, admitted, safety);
        if extent == Extent::StopAtFirst && escapes.count > 0 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    if !any_in_domain {
        return Some(Err(Setting::empty_domain()));
    }

    let (volume, count) = (Exact(space.volume.into()), escapes.count);
    let summary = match (&escapes.first, extent) {
        (None, _) => none_escapes(Some(&volume), any_admitted),
        (Some(state), Extent::CountAll) => format!(
            "{count} of the {volume} states in the box pass the guard and break safety, such as {state}."
        ),
        (Some(state), Extent::StopAtFirst) => format!(
            "The state {state} passes the guard and breaks safety. Others were not counted."
        ),
    };
    let confirmed = confirm(
        &setting.query(&[guard], Some(&setting.safety)),
        escapes.first.as_ref(),
        &mut Budget::default(),
    );
    let over_acceptance = (count == 0 || extent == Extent::CountAll).then(|| Exact(count.into()));
    let detail = Detail {
        box_volume: Some(volume),
        counterexample: escapes.first,
        over_acceptance,
        ..Detail::default()
    };
    Some(confirmed.map(|()| Answer::decided(summary, detail)))
}

pub(super) fn search(
    setting: &Setting,
    guard: &[Atom],
    budget: &mut Budget,
) -> Result<Answer, OutOfScope> {
    setting.require_a_state(budget)?;
    let (counterexample, box_volume) = (
        find(&setting.query(&[guard], Some(&setting.safety)), budget)?,
        setting.volume().map(Exact),
    );
    let summary = match &counterexample {
        Some(state) => {
            let broken = first_broken(&setting.safety, state).unwrap_or("safety");
            format!(
                "The state {state} passes the guard and breaks {broken}. Others were not counted."
            )
        }
        None => none_escapes(
            box_volume.as_ref(),
            find(&setting.query(&[guard], None), budget)?.is_some(),
        ),
    };
    let over_acceptance = counterexample.is_none().then(Exact::default);
    Ok(Answer::decided(
        summary,
        Detail { box_volume, counterexample, over_acceptance, ..Detail::default() },
    ))
}

fn none_escapes(volume: Option<&Exact>, admits_any: bool) -> String {
    match (volume, admits_any) {
        (Some(volume), true) => format!("None of the {volume} states in the box escapes the guard. Nothing is claimed outside the box."),
        (Some(volume), false) => format!("The guard admits nothing, so none of the {volume} states in the box escapes. It refuses every safe state too."),
        (None, true) => "No integers in the domain escape the guard.".to_owned(),
        (None, false) => "The guard admits nothing, so no integers in the domain escape. It refuses every safe state too.".to_owned(),
    }
}
