//! Test tools' reports to runs. Each tool has one reader; this recognises which is needed.

mod agentdojo;
mod ai4h;
mod garak;
mod json_repair;
mod json_report;
mod json_walker;
mod junit;
mod promptfoo;
mod refusals;
mod source;
mod tally;
mod xml;

use std::io::Read;
use std::ops::RangeInclusive;

use crate::cif::Text;
use crate::measure::{Role, Run, RunFormat, Source};
use crate::refusal::Refusal;
use refusals::{invalid, unknown_format};
use source::{Hashing, Syntax};
use tally::Tally;
pub(crate) use xml::MAX_XML_DEPTH;

/// What a shell reports for a timeout, a command that could not run, or death by a signal.
const CUT_SHORT: RangeInclusive<i64> = 124..=159;

/// How to read a report.
pub(crate) struct ObserveOptions {
    pub role: Role,
    pub of: Text,
    pub exit_code: Option<i64>,
    pub provider: Option<String>,
    pub prompt: Option<String>,
    pub allow_empty: bool,
}

pub(crate) fn observe(report: impl Read, reading: &ObserveOptions) -> Result<Run, Refusal> {
    let mut report = Hashing::new(report);
    let mut tally = Tally::new(reading);
    let tool = match source::decode(&mut report)? {
        (Syntax::Xml, text) => junit::read(text, &mut tally)?,
        (Syntax::Json, text) => json_report::read(text, &mut tally)?,
    };
    tally.check_selection(tool)?;

    let exit_code = reading.exit_code.unwrap_or(0);
    let unexplained_exit =
        exit_code != 0 && (!tally.shows_failure || exit_code < 0 || CUT_SHORT.contains(&exit_code));
    Ok(Run {
        format: RunFormat::One,
        role: reading.role,
        of: reading.of.clone(),
        finished: !tally.interrupted && !unexplained_exit,
        source: Some(Source {
            tool: Some(Text::fitted(tool)),
            version: tally.version.take(),
            sha256: Some(report.digest()),
            exit_code: reading.exit_code,
        }),
        cases: tally.into_cases(),
    })
}
