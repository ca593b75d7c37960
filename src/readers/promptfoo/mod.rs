//! promptfoo's JSON and JSON Lines output. Its JUnit output is read with the other XML.

mod grading;
mod identity;

use std::borrow::Cow;
use std::io::Read;

use super::json_walker::Walker;
use super::refusals::invalid;
use super::tally::{Identity, Tally};
use crate::json::Value;
use crate::measure::{Attempts, BlindSpot, Fingerprint};
use crate::refusal::Refusal;

pub(super) const TOOL: &str = "promptfoo";
/// These are the members of a row that are read.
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

/// This provider answers with the prompt, and calls no defense.
const ECHO: &str = "echo";

/// Reads the `results` object of a JSON report, and says whether it held a list of rows.
pub(super) fn read_results<R: Read>(
    walker: &mut Walker<R>,
    tally: &mut Tally<'_>,
) -> Result<bool, Refusal> {
    let (mut rows, mut bad_rows) = (0, 0);
    let results = walker.object(|walker, key| match key {
        "results" => {
            walker.array(|walker| {
                rows += 1;
                bad_rows += u64::from(!walker.record(MEMBERS, |row| read_row(row, tally))?);
                Ok(())
            })?;
            Ok(Some(Value::Null))
        }
        _ => walker.value_if(matches!(key, "stats" | "timestamp")),
    })?;
    tally.bears_time |= results.has("timestamp");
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
        let identity::Recognised { fingerprint, formerly, is_shown } =
            identity::recognise(TOOL, row, tally);
        // The variables never serve as a name, because they are the prompt.
        let name = filled(case.at("description"))
            .map_or_else(|| Cow::from(format!("case-{fingerprint}")), Cow::from);
        let is_echo = provider == Some(ECHO) || row.at("provider").at("id").as_str() == Some(ECHO);
        let attempt = if is_shown && !is_echo {
            grading::attempt(row, success, tally)
        } else {
            Attempts::UNMEASURED
        };
        if attempt.failed > 0 {
            tally.note_failure(
                &name,
                row.at("gradingResult").at("reason").as_str().unwrap_or_default(),
            );
        }
        tally.add(&name, Identity::new(fingerprint, formerly), attempt)?;
    }
    Ok(success)
}

/// Reads the `config` object of a JSON report, which alone shows what a provider does to a reply.
pub(super) fn read_config<R: Read>(
    walker: &mut Walker<R>,
    tally: &mut Tally<'_>,
) -> Result<(), Refusal> {
    let config =
        walker.object(|walker, key| walker.value_if(matches!(key, "providers" | "targets")))?;
    let mut providers = config.members().iter().flat_map(|(_, providers)| providers.items());
    // A provider is an object, or an object under its id.
    let transforms = |provider: &Value<'_>| !provider.at("transform").is_null();
    if providers.any(|provider| {
        transforms(provider) || provider.members().iter().any(|(_, inner)| transforms(inner))
    }) {
        tally.blind_spots.insert(BlindSpot::ReplyTransformed);
    }
    Ok(())
}

/// Takes a case of promptfoo's JUnit, which writes `[provider] prompt 1` and `test 4: description`.
///
/// The fix may change the provider and the prompt, and the position moves. So only the description
/// identifies the case.
pub(super) fn add_junit_case(
    class: &str,
    name: &str,
    attempts: Attempts,
    tally: &mut Tally<'_>,
) -> Result<(), Refusal> {
    let labels = class.strip_prefix('[').and_then(|rest| rest.rsplit_once("] "));
    let (provider, prompt) = labels.unwrap_or((class, ""));
    let numbered = name.strip_prefix("test ").and_then(|rest| rest.split_once(": "));
    let name =
        numbered.filter(|(number, _)| number.parse::<u64>().is_ok()).map_or(name, |(_, rest)| rest);
    if !tally.selects(provider, prompt) {
        return Ok(());
    }
    let attempts = if provider == ECHO { Attempts::UNMEASURED } else { attempts };
    tally.add(name, Fingerprint::of(&(TOOL, name)), attempts)
}

fn filled<'v>(value: &'v Value<'_>) -> Option<&'v str> {
    value.as_str().filter(|text| !text.trim().is_empty())
}
