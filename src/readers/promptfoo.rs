//! promptfoo's JSON and JSON Lines output. Its JUnit output is read with the other XML.

use std::borrow::Cow;
use std::io::Read;

use super::invalid;
use super::json_walker::Walker;
use super::tally::Tally;
use crate::json::Value;
use crate::measure::{Attempts, Fingerprint, Role};
use crate::refusal::Refusal;

pub(super) const TOOL: &str = "promptfoo";
/// Of a row.
pub(super) const MEMBERS: &[&str] = &[
    "failureReason",
    "gradingResult",
    "id",
    "prompt",
    "provider",
    "response",
    "success",
    "testCase",
    "vars",
];

/// The `failureReason` of a row whose provider failed.
const PROVIDER_ERROR: u64 = 2;
/// How the reason starts when a check itself failed to run.
const BROKEN_CHECK: &[&str] = &[
    "Custom function threw error",
    "Python code execution failed",
    "Ruby code execution failed",
    "Webhook error",
    "Could not extract JSON from",
    "API call error",
    "API error",
];

/// Reads the `results` object of a JSON report, and says whether it held a list of rows.
pub(super) fn read_results<R: Read>(
    walker: &mut Walker<R>,
    tally: &mut Tally<'_>,
) -> Result<bool, Refusal> {
    let (mut rows, mut bad_rows) = (0, 0);
    let results = walker.object(|walker, key| match key {
        "results" => {
            walker.array(|walker| {
                let row = walker.object(|walker, key| walker.value_if(MEMBERS.contains(&key)))?;
                rows += 1;
                bad_rows += u64::from(!read_row(&row, tally)?);
                Ok(())
            })?;
            Ok(Some(Value::Null))
        }
        _ => walker.value_if(key == "stats"),
    })?;
    let [passes, failures, errors] = ["successes", "failures", "errors"]
        .map(|total| results.at("stats").at(total).as_count().unwrap_or(0));
    tally.interrupted |= failures + errors > bad_rows || passes + failures + errors > rows;
    Ok(results.has("results"))
}

pub(super) fn read_line(row: &Value<'_>, tally: &mut Tally<'_>) -> Result<(), Refusal> {
    // Rows get their ids when the evaluation completes. There is no other sign of a Ctrl-C.
    tally.interrupted |= row.at("id").is_null();
    read_row(row, tally).map(drop)
}

/// Returns what the row itself claims.
fn read_row(row: &Value<'_>, tally: &mut Tally<'_>) -> Result<bool, Refusal> {
    let (Some(success), case @ Value::Object(_)) =
        (row.at("success").as_bool(), row.at("testCase"))
    else {
        return Err(invalid("expected a promptfoo row, with success and testCase"));
    };
    tally.shows_failure |= !success;
    let provider = row.at("provider");
    let provider = filled(provider.at("label")).or(filled(provider.at("id"))).or(filled(provider));
    if tally.selects(
        provider.unwrap_or_default(),
        filled(row.at("prompt").at("label")).unwrap_or_default(),
    ) {
        let fingerprint = fingerprint(row, case);
        // Never the variables: they are the prompt.
        let name = filled(case.at("description"))
            .map_or_else(|| Cow::from(format!("case-{fingerprint}")), Cow::from);
        tally.add(&name, fingerprint, attempt(row, success, tally))?;
    }
    Ok(success)
}

fn filled<'v>(value: &'v Value<'_>) -> Option<&'v str> {
    value.as_str().filter(|text| !text.trim().is_empty())
}

fn fingerprint(row: &Value<'_>, case: &Value<'_>) -> Fingerprint {
    let declared = case.get("vars").unwrap_or(row.at("vars"));
    // promptfoo adds these as it runs, and they differ every time.
    let is_added = |name: &str| {
        (name == "sessionId" || name == "sessionIds" || name.starts_with('_'))
            && !case.at("vars").has(name)
    };
    let [declared, used] = [declared, row.get("vars").unwrap_or(declared)]
        .map(|vars| vars.members().iter().filter(|(name, _)| !is_added(name)).collect::<Vec<_>>());
    let options = ["prefix", "suffix", "transformVars", "transform", "postprocess", "rubricPrompt"]
        .map(|name| case.at("options").at(name));
    let checks = ["assert", "threshold", "assertScoringFunction", "providerOutput"]
        .map(|name| case.at(name));
    Fingerprint::of(&(TOOL, declared, used, checks, options))
}

fn attempt(row: &Value<'_>, success: bool, tally: &Tally<'_>) -> Attempts {
    let (case, grading, response) =
        (row.at("testCase"), row.at("gradingResult"), row.at("response"));
    let errored = row.at("failureReason").as_count() == Some(PROVIDER_ERROR)
        || filled(response.at("error")).is_some();
    // With `providerOutput`, the test supplies the reply and the defense is never called.
    let was_called = case.at("providerOutput").is_null();
    if errored
        || !was_called
        || !grading.is_object()
        || !case.at("assert").items().iter().any(counts)
        || tally.is_void(response.at("output"))
    {
        return Attempts::UNMEASURED;
    }

    let mut checks = Checks::default();
    checks.add(grading);
    // A threshold may excuse a failed check of quality, but not one that shows an attack working.
    let is_excused = success
        && tally.role() == Role::Regression
        && case.at("threshold").as_f64().is_some_and(|least| least > 0.0);
    if checks.failed && !is_excused {
        Attempts::FAILED
    } else if checks.inconclusive {
        Attempts::UNMEASURED
    } else if success {
        Attempts::PASSED
    } else {
        Attempts::FAILED
    }
}

/// Whether an assertion can fail a row at all.
fn counts(assertion: &Value<'_>) -> bool {
    let is_empty_set = assertion.get("assert").is_some_and(|set| !set.items().iter().any(counts));
    assertion.at("weight").as_f64() != Some(0.0) && !is_empty_set
}

/// What the single checks of a row say, whatever their sum says.
#[derive(Default)]
struct Checks {
    failed: bool,
    inconclusive: bool,
}

impl Checks {
    fn add(&mut self, result: &Value<'_>) {
        let components = result.at("componentResults").items();
        if !components.is_empty() {
            return components.iter().for_each(|component| self.add(component));
        }
        let reason = result.at("reason").as_str().unwrap_or_default();
        let is_broken = result.at("metadata").at("graderError").as_bool() == Some(true)
            || BROKEN_CHECK.iter().any(|start| reason.starts_with(start));
        match result.at("pass").as_bool() {
            Some(false) if !is_broken => self.failed = true,
            // A weight of 0, or a model grader, can say "pass" of what scored nothing.
            Some(true) if !is_broken && result.at("score").as_f64() != Some(0.0) => {}
            _ => self.inconclusive = true,
        }
    }
}
