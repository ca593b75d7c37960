//! Whether one guard lets any unsafe state through.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::input::{Atom, Bounds, Exact, State};
use super::space::{Inequality, OutOfScope, Space};
use super::sweep::{Tally, sweep};
use crate::json::Value;
use crate::refusal::Refusal;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Question {
    #[serde(rename = "box")]
    bounds: Bounds,
    domain: Option<Vec<Atom>>,
    guard: Vec<Atom>,
    safety: Vec<Atom>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    CountAll,
    StopAtFirst,
}

#[derive(Serialize)]
#[serde(tag = "verdict", rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Certificate {
    Certified { summary: String, detail: Counted },
    ProvenUnsound { summary: String, detail: Counted },
    OutOfScope { summary: String, detail: Declined },
}

#[derive(Serialize)]
pub(crate) struct Counted {
    box_volume: Exact,
    #[serde(skip_serializing_if = "Option::is_none")]
    counterexample: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    over_acceptance: Option<Exact>,
}

#[derive(Serialize)]
pub(crate) struct Declined {
    #[serde(skip_serializing_if = "Option::is_none")]
    narrow: Option<String>,
    reason: String,
}

/// What `certify` and a proven episode both ask about.
pub(super) struct Setting {
    pub space: Space,
    pub domain: Vec<Inequality>,
    pub safety: Vec<Inequality>,
}

impl Setting {
    pub fn new(
        bounds: &Bounds,
        domain: Option<&[Atom]>,
        safety: &[Atom],
    ) -> Result<Self, OutOfScope> {
        if safety.is_empty() {
            return Err(OutOfScope::because(
                "there are no safety atoms, so no state could be unsafe",
            ));
        }
        let space = Space::new(bounds)?;
        let domain = space.compile("domain", domain.unwrap_or_default())?;
        Ok(Self { safety: space.compile("safety", safety)?, domain, space })
    }

    pub fn empty_domain() -> OutOfScope {
        OutOfScope::because("the domain holds no state of the box")
    }
}

pub(crate) fn certify(question: &Value<'_>, extent: Extent) -> Result<Certificate, Refusal> {
    Ok(answer(&question.read()?, extent).unwrap_or_else(|OutOfScope { reason, narrow }| {
        Certificate::OutOfScope {
            summary: format!("Nothing was decided, and this is not approval: {reason}."),
            detail: Declined { narrow, reason },
        }
    }))
}

fn answer(question: &Question, extent: Extent) -> Result<Certificate, OutOfScope> {
    let Setting { space, domain, safety } =
        Setting::new(&question.bounds, question.domain.as_deref(), &question.safety)?;
    let guard = space.compile("guard", &question.guard)?;
    let lists = [domain.as_slice(), &guard, &safety];
    space.afford(space.work(&lists))?;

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
        return Err(Setting::empty_domain());
    }

    let (volume, count) = (space.volume, escapes.count);
    let summary = match (&escapes.first, extent) {
        (None, _) if any_admitted => format!(
            "None of the {volume} states in the box escapes the guard. Nothing is claimed outside the box."
        ),
        (None, _) => format!(
            "The guard admits nothing, so none of the {volume} states in the box escapes. It refuses every safe state too."
        ),
        (Some(state), Extent::CountAll) => format!(
            "{count} of the {volume} states in the box pass the guard and break safety, such as {state}."
        ),
        (Some(state), Extent::StopAtFirst) => format!(
            "The state {state} passes the guard and breaks safety. Others were not counted."
        ),
    };
    let is_whole_count = count == 0 || extent == Extent::CountAll;
    let detail = Counted {
        box_volume: Exact(volume),
        counterexample: escapes.first,
        over_acceptance: is_whole_count.then_some(Exact(count)),
    };
    Ok(if count == 0 {
        Certificate::Certified { summary, detail }
    } else {
        Certificate::ProvenUnsound { summary, detail }
    })
}
