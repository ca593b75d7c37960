//! A script that takes any error for a refusal goes on passing when what it calls is renamed. So a
//! script that passes is also run with its errors let out, and must still be able to run.

use std::collections::BTreeSet;

use super::context::Context;
use super::survey::unconfined;
use crate::change::facts::{
    Answer, AttackSource, CaseId, Cell, Form, Language, Narrowing, Outcome,
};
use crate::change::facts::{Results, Run, Splice, Suite, Version, lacks_a_module};
use crate::change::variants::{self, Control};
use crate::measure::{Fingerprint, Role};

/// Most scripts have their input among the first literals, so the rest are seldom tried.
const FIRST_CONTROLS: usize = 3;

/// Gives the error that the script hides in this `run`, or else the result that was `seen`.
///
/// A fix may refuse every input, as when it removes a feature. Once the attack `is_remembered`, a
/// script whose harmless inputs start to meet an error no longer calls the code as it should.
pub(super) fn uncover<'f>(
    context: &Context<'f>,
    (suite, run): (&Suite, &Run),
    (attack, is_remembered): (&CaseId, bool),
    seen: Cell<'f>,
) -> Answer<Cell<'f>> {
    let is_script = suite.narrowing == Narrowing::Attacks;
    if !(is_script && seen.passed()) || unconfined(context, &attack.name).is_some() {
        return Ok(seen);
    }
    let source = context.facts.source(&run.tests, &attack.name)?;
    let (bare, on_base) = (rethrows(source), &run.on(&Version::Old));
    let cells = |run: &Run, edits: &[Vec<Splice>]| cells(context, run, attack, edits);
    let itself = [bare.clone()];
    let own = if bare.is_empty() { None } else { cells(run, &itself)?.pop() };
    let Some(own) = own.filter(|own| !own.passed()) else { return Ok(seen) };
    if !own.is_bad() {
        return Ok(own);
    }
    let error = Cell::of(Outcome::Erred.attempts(), own.failure());
    if is_slip_of_the_change(context, source, own.failure().unwrap_or_default()) {
        return Ok(error);
    }
    let inputs = variants::inputs(source);
    let controls = inputs.iter().flat_map(|input| input.controls(Control::Whole));
    let controls =
        controls.filter_map(|control| Splice::joined(&bare, &control.splices, &source.content));
    let controls = Vec::from_iter(controls);
    let (first, rest) = controls.split_at(FIRST_CONTROLS.min(controls.len()));
    let each = |run: &Run, is_so: fn(&Cell<'_>) -> bool| {
        Answer::Ok(cells(run, first)?.iter().all(is_so) && cells(run, rest)?.iter().all(is_so))
    };
    let has_erred = |cell: &Cell<'_>| cell.outcome() == Some(Outcome::Erred);
    let is_dead = match has_erred(&own) {
        // A fix may give the script nothing to go on with. It then still runs with a harmless input.
        true => {
            !cells(on_base, &itself)?.iter().any(has_erred)
                && each(run, has_erred)?
                && (lacks_a_module(own.failure())
                    || !ends_as_if_harmless(context, run, attack, (&itself, &controls))?)
        }
        false => {
            let is_bad = |cell: &Cell<'_>| cell.is_bad();
            is_remembered && each(run, is_bad)? && !each(on_base, is_bad)?
        }
    };
    Ok(if is_dead { error } else { seen })
}

/// A fix may turn `../key` into `key`, a file that is missing. That is no fault of the script's, if
/// the old code meets the same error for a harmless name.
fn ends_as_if_harmless(
    context: &Context<'_>,
    run: &Run,
    attack: &CaseId,
    (itself, controls): (&[Vec<Splice>], &[Vec<Splice>]),
) -> Answer<bool> {
    let endings = |run: &Run, edits| {
        let erred = results(context, run, attack, edits)?.cases.values();
        let erred = erred.filter(|case| case.outcome() == Outcome::Erred);
        Answer::Ok(BTreeSet::from_iter(erred.map(|case| &case.ending)))
    };
    Ok(!endings(run, itself)?.is_disjoint(&endings(&run.on(&Version::Old), controls)?))
}

fn results<'f>(
    context: &Context<'f>,
    run: &Run,
    attack: &CaseId,
    edits: &[Vec<Splice>],
) -> Answer<&'f Results> {
    context.facts.settled_run(run.edited(&attack.name, edits.to_vec()))
}

/// Gives the script's result with each of these edits.
pub(super) fn cells<'f>(
    context: &Context<'f>,
    run: &Run,
    attack: &CaseId,
    edits: &[Vec<Splice>],
) -> Answer<Vec<Cell<'f>>> {
    let results = results(context, run, attack, edits)?;
    Ok(edits.iter().map(|own| results.cell(Fingerprint::of(own), Role::Attack)).collect())
}

/// Whether the error is for a name that the change uses and does not define. An evaluator rightly
/// refuses in the same words a name that only the script has.
fn is_slip_of_the_change(context: &Context<'_>, source: &AttackSource, error: &str) -> bool {
    let before =
        error.split_once(" is not defined").and_then(|(start, _)| start.rsplit(' ').next());
    let after =
        || error.split_once("uninitialized constant ")?.1.split(' ').next()?.rsplit(':').next();
    before.or_else(after).map(|name| name.trim_matches('\'')).is_some_and(|name| {
        !String::from_utf8_lossy(&source.content).contains(name)
            && context
                .change
                .added_lines
                .iter()
                .any(|line| !line.is_test && line.text.contains(name))
    })
}

/// Puts a handler that raises the error again before each of the script's own.
pub(super) fn rethrows(source: &AttackSource) -> Vec<Splice> {
    match (source.form, str::from_utf8(&source.content)) {
        (Form::Script(language), Ok(script)) => rethrows_in(script, language),
        _ => Vec::new(),
    }
}

fn rethrows_in(script: &str, language: Language) -> Vec<Splice> {
    let keyword = match language {
        Language::JavaScript => "catch",
        Language::Python => "except",
        Language::Ruby => "rescue",
        Language::Shell => return Vec::new(),
    };
    let handlers = script.match_indices(keyword).filter_map(|(at, _)| {
        let (before, rest) = script.split_at(at);
        let indent = before.rsplit('\n').next().filter(|start| start.trim().is_empty());
        rest.strip_prefix(keyword)?.strip_prefix([' ', '(', '{', ':', '\r', '\n'])?;
        let handler = match language {
            Language::JavaScript if before.ends_with('.') => "then".to_owned(),
            Language::JavaScript if before.trim_end().ends_with('}') => {
                "catch (error) { throw error; } try {} catch".to_owned()
            }
            Language::Python => format!("except: raise\n{0}try: pass\n{0}except", indent?),
            Language::Ruby => indent.map(|_| "rescue Exception; raise; rescue".to_owned())?,
            _ => return None,
        };
        Some(Splice::new(at, keyword.len(), handler.as_bytes()))
    });
    handlers.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_handler_is_disarmed() {
        for (language, script, expected) in [
            (
                Language::JavaScript,
                "try { f() } catch { g() } // a catch\nh().catch(g)",
                "try { f() } catch (error) { throw error; } try {} catch { g() } // a catch\nh().then(g)",
            ),
            (
                Language::Python,
                " try: f()\n except E: exception()",
                " try: f()\n except: raise\n try: pass\n except E: exception()",
            ),
            (
                Language::Ruby,
                "begin f\nrescue\nend",
                "begin f\nrescue Exception; raise; rescue\nend",
            ),
        ] {
            let edited = Splice::apply(&rethrows_in(script, language), script.as_bytes()).unwrap();
            assert_eq!(str::from_utf8(&edited).unwrap(), expected);
        }
    }
}
