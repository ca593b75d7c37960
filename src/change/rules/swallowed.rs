//! A script that takes any error for a refusal goes on passing when what it calls is renamed. So a
//! script that passes is also run with its errors let out, and must still be able to run.

use super::context::Context;
use super::survey::unconfined;
use crate::change::facts::{
    Answer, AttackSource, CaseId, Cell, Form, Language, Narrowing, Outcome,
};
use crate::change::facts::{Run, Selection, Splice, Suite, Version};
use crate::change::variants::{self, Control};
use crate::measure::{Fingerprint, Role};

/// Gives the error that the script hides in this `run`, or else the result that was `seen`.
pub(super) fn uncover<'f>(
    context: &Context<'f>,
    (suite, run): (&Suite, &Run),
    attack: &CaseId,
    seen: Cell<'f>,
) -> Answer<Cell<'f>> {
    let is_script = suite.narrowing == Narrowing::Attacks;
    if !(is_script && seen.passed()) || unconfined(context, &attack.name).is_some() {
        return Ok(seen);
    }
    let source = context.facts.source(&run.tests, &attack.name)?;
    let bare = rethrows(source);
    let errors = |run: &Run, edits: &[Vec<Splice>]| {
        let selection = Selection::Edited { attack: attack.name.to_string(), edits: edits.into() };
        let results = context.facts.run(run.only(selection))?;
        let cells = edits.iter().map(|own| results.cell(Fingerprint::of(own), Role::Attack));
        Answer::Ok(Vec::from_iter(cells.filter(|cell| cell.outcome() == Some(Outcome::Erred))))
    };
    let itself = [bare.clone()];
    let error = if bare.is_empty() { None } else { errors(run, &itself)?.pop() };
    let Some(error) = error else { return Ok(seen) };

    // A fix may give the script nothing to go on with. The script then still runs with a harmless input.
    let inputs = variants::inputs(source);
    let controls = inputs.iter().flat_map(|input| input.controls(Control::Whole));
    let controls =
        controls.filter_map(|control| Splice::joined(&bare, &control.splices, &source.content));
    let controls = Vec::from_iter(controls);
    let is_dead = errors(&run.on(&Version::Old), &itself)?.is_empty()
        && errors(run, &controls)?.len() == controls.len();
    Ok(if is_dead { error } else { seen })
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
