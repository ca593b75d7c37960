//! Walks a JSON or JSON Lines report, and hands each record to the reader of its tool.

use std::io::Read;

use super::json_walker::Walker;
use super::refusals::{invalid, unknown_format};
use super::tally::Tally;
use super::{agentdojo, ai4h, garak, jest, promptfoo};
use crate::json::Value;
use crate::refusal::Refusal;

/// The members in which promptfoo, jest, garak, AgentDojo and AI4H date a run.
const TIMES: &[&str] = &["evalId", "startTime", "start_time", "evaluation_timestamp", "startedAt"];

/// Reads the whole input, and names the tool that wrote it.
pub(super) fn read(text: impl Read, tally: &mut Tally<'_>) -> Result<&'static str, Refusal> {
    let mut walker = Walker::new(text);
    let mut garak = garak::Scan::default();
    let mut first_tool = None;
    while walker.0.has_document()? {
        let line = walker.0.line();
        let tool = read_document(&mut walker, &mut garak, tally).map_err(|refusal| {
            refusal.adding(format_args!("in the record that starts on line {line}"))
        })?;
        let first_tool = *first_tool.get_or_insert(tool);
        if tool != first_tool {
            return Err(invalid(format!(
                "expected one tool's report, but line {line} is {tool}'s, after {first_tool}'s"
            )));
        }
    }
    garak.finish(tally)?;
    first_tool.ok_or_else(unknown_format)
}

fn read_document<R: Read>(
    walker: &mut Walker<R>,
    garak: &mut garak::Scan,
    tally: &mut Tally<'_>,
) -> Result<&'static str, Refusal> {
    // The long lists are read as they pass. Of the rest, only what some reader uses is kept.
    let (mut rows, mut scenarios, mut jest_tests) = (false, None, None);
    let document = walker.object(|walker, key| match (key, walker.0.peek()?) {
        ("results", Some('{')) => {
            rows = promptfoo::read_results(walker, tally)?;
            Ok(Some(Value::Null))
        }
        ("testResults", Some('[')) => {
            jest_tests = Some(jest::read_files(walker, tally)?);
            Ok(Some(Value::Null))
        }
        ("config", Some('{')) => promptfoo::read_config(walker, tally).map(|()| None),
        ("scenarios", Some('[')) => {
            scenarios = Some(ai4h::read_scenarios(walker, tally)?);
            Ok(Some(Value::Null))
        }
        _ => {
            let used = [
                promptfoo::MEMBERS,
                garak::MEMBERS,
                agentdojo::MEMBERS,
                ai4h::MEMBERS,
                jest::MEMBERS,
                &["metadata"],
                TIMES,
            ];
            walker.value_if(used.iter().any(|members| members.contains(&key)))
        }
    })?;

    tally.bears_time |= TIMES.iter().any(|time| !document.at(time).is_null());
    if let Some(tests) = jest_tests {
        let is_alone = !rows && scenarios.is_none();
        return is_alone.then(|| jest::finish(&document, tests, tally)).ok_or_else(unknown_format);
    }
    match scenarios {
        None if rows => {
            tally.note_version(document.at("metadata").at("promptfooVersion"));
            Ok(promptfoo::TOOL)
        }
        Some(seen) if !rows => ai4h::finish(&document, seen, tally).map(|()| ai4h::TOOL),
        None if document.has("entry_type") => garak.read(&document, tally).map(|()| garak::TOOL),
        None if document.has("testCase") => {
            promptfoo::read_line(&document, tally).map(|()| promptfoo::TOOL)
        }
        None if document.has("suite_name") => {
            agentdojo::read(&document, tally).map(|()| agentdojo::TOOL)
        }
        _ => Err(unknown_format()),
    }
}
