//! The stack traces in a report, which the Forge's own readers pass over.

use std::collections::BTreeMap;

use immune_forge::change::fitted;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use serde::Deserialize;

use super::failure::Trace;

type Traces = BTreeMap<String, Trace>;

/// Gives them by the cases' names, or `None` if the format has none.
pub fn of_report(report: &[u8]) -> Option<Traces> {
    match report.trim_ascii_start().first() {
        Some(b'<') => of_junit(report),
        _ => of_jest(report),
    }
}

fn case_name(case: &BytesStart<'_>) -> Option<String> {
    let attribute = |name| {
        Some(
            quick_xml::escape::unescape(&case.try_get_attribute(name).ok()??.value)
                .ok()?
                .into_owned(),
        )
    };
    let class = attribute("classname").filter(|class| !class.is_empty()).map(|class| class + "::");
    Some(fitted(&(class.unwrap_or_default() + &attribute("name")?)).to_string())
}

fn of_junit(report: &[u8]) -> Option<Traces> {
    let mut reader = quick_xml::Reader::from_reader(report);
    let (mut traces, mut case, mut text) = (Traces::new(), None, None::<String>);
    loop {
        match (reader.read_event().ok()?, &mut text) {
            (Event::Start(element), _) if element.name().as_ref() == "testcase" => {
                case = case_name(&element)
            }
            (Event::Start(element), _)
                if ["failure", "error"].contains(&element.name().as_ref()) =>
            {
                text = Some(String::new())
            }
            (Event::Text(part), Some(text)) => text.push_str(&part),
            (Event::CData(part), Some(text)) => text.push_str(&part),
            (Event::GeneralRef(name), Some(text)) => {
                text.push_str(resolve_predefined_entity(&name).unwrap_or(" "))
            }
            (Event::End(_), text) => traces.extend(case.clone().zip(text.take().map(Trace))),
            (Event::Eof, _) => return Some(traces),
            _ => {}
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestReport {
    test_results: Vec<JestFile>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestFile {
    name: String,
    assertion_results: Vec<JestTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestTest {
    full_name: String,
    failure_messages: Option<Vec<String>>,
}

fn of_jest(report: &[u8]) -> Option<Traces> {
    let mut traces = Traces::new();
    for file in serde_json::from_slice::<JestReport>(report).ok()?.test_results {
        for test in file.assertion_results {
            let name = fitted(&format!("{}::{}", file.name, test.full_name)).to_string();
            traces.extend(
                test.failure_messages
                    .into_iter()
                    .flatten()
                    .next()
                    .map(|trace| (name, Trace(trace))),
            );
        }
    }
    Some(traces)
}
