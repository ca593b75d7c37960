//! The JSON that `jest --json` writes. Unlike jest-junit's XML, it shows todos and broken files.

use std::io::Read;

use super::json_walker::Walker;
use super::refusals::required;
use super::tally::{Ordinals, Tally, file_name_if_absolute};
use crate::json::Value;
use crate::measure::{Attempts, Fingerprint};
use crate::refusal::Refusal;

pub(super) const TOOL: &str = "jest";
pub(super) const MEMBERS: &[&str] = &["numTotalTests", "wasInterrupted"];

/// Reads `testResults`, and counts the tests in it.
pub(super) fn read_files<R: Read>(
    walker: &mut Walker<R>,
    tally: &mut Tally<'_>,
) -> Result<u64, Refusal> {
    let mut tests = 0;
    walker.array(|walker| {
        walker.0.with_value(|file| {
            tests += file.at("assertionResults").items().len() as u64;
            read_file(&file, tally)
        })?
    })?;
    Ok(tests)
}

fn read_file(file: &Value<'_>, tally: &mut Tally<'_>) -> Result<(), Refusal> {
    let path = required(file, "name")?;
    let path = file_name_if_absolute(path).unwrap_or(path);
    let (mut ordinals, mut has_failure) = (Ordinals::default(), false);
    for test in file.at("assertionResults").items() {
        let name = [path, "::", &ordinals.number(required(test, "fullName")?)].concat();
        let mut attempts = match required(test, "status")? {
            // A `test.failing` passes when its body fails.
            "passed" if test.at("failing").as_bool() == Some(true) => Attempts::SKIPPED,
            "passed" => Attempts::PASSED,
            "failed" => Attempts::FAILED,
            "pending" | "skipped" | "todo" | "disabled" => Attempts::SKIPPED,
            _ => Attempts::UNMEASURED,
        };
        has_failure |= attempts.failed > 0;
        attempts.failed +=
            test.at("invocations").as_count().unwrap_or(1).clamp(1, u32::MAX.into()) - 1;
        let message = test.at("failureMessages").items().first().and_then(Value::as_str);
        tally.note_failure(
            &name,
            message.and_then(|message| message.split("\n    at ").next()).unwrap_or_default(),
        );
        tally.add(&name, Fingerprint::of(&(TOOL, &name)), attempts)?;
    }
    let is_failed = file.at("status").as_str() == Some("failed");
    tally.shows_failure |= is_failed;
    if is_failed && !has_failure {
        tally.note_failure(path, file.at("message").as_str().unwrap_or_default());
        tally.add(path, Fingerprint::of(&(TOOL, path)), Attempts::UNMEASURED)?;
    }
    Ok(())
}

pub(super) fn finish(report: &Value<'_>, tests: u64, tally: &mut Tally<'_>) -> &'static str {
    tally.interrupted |= report.at("wasInterrupted").as_bool() == Some(true)
        || report.at("numTotalTests").as_count().is_none_or(|total| total > tests);
    TOOL
}
