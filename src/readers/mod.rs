//! Test tools' reports to runs. Each tool has one reader, and this recognises which is needed.

mod agentdojo;
mod ai4h;
mod cargo;
mod choice;
mod garak;
mod go;
mod jest;
mod json_repair;
mod json_report;
mod json_walker;
mod junit;
mod line_report;
mod lines;
mod options;
mod promptfoo;
mod refusals;
mod source;
mod tally;
mod tap;
mod xml;

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::RangeInclusive;

pub use lines::without_colours;
pub(crate) use options::ObserveOptions;
pub use options::ReportOptions;
use source::{Hashing, Syntax};
use tally::Tally;
pub(crate) use tally::summary_of_failure;
pub(crate) use xml::MAX_XML_DEPTH;

use crate::cif::Text;
use crate::json::Digest;
use crate::measure::{Run, Source};
use crate::refusal::Refusal;

/// A shell gives these for a timeout, a command that could not run, or death by a signal.
const CUT_SHORT: RangeInclusive<i64> = 124..=159;

pub(crate) struct Observation {
    pub run: Run,
    /// What the first failing cases said, by name. It may quote a secret, so no run holds it.
    pub failures: BTreeMap<Text, String>,
}

impl Observation {
    /// Whether the report would give other cases or counts in the other role.
    pub fn depends_on_role(&self) -> bool {
        let tool = self.run.source.as_ref().and_then(|source| source.tool.as_deref());
        matches!(tool, Some(agentdojo::TOOL | ai4h::TOOL | promptfoo::TOOL))
    }
}

pub(crate) fn observe(report: impl Read, options: &ObserveOptions) -> Result<Observation, Refusal> {
    let mut report = Hashing::new(report);
    let mut tally = Tally::new(options);
    let tool = match source::decode(&mut report)? {
        (Syntax::Xml, text) => junit::read(text, &mut tally)?,
        (Syntax::Json, text) => json_report::read(text, &mut tally)?,
        (Syntax::Lines, text) => line_report::read(text, &mut tally)?,
    };
    tally.check_selection(tool, tool == promptfoo::TOOL)?;

    let exit_code = options.exit_code.unwrap_or(0);
    let unexplained_exit =
        exit_code != 0 && (!tally.shows_failure || exit_code < 0 || CUT_SHORT.contains(&exit_code));
    let finished = !tally.interrupted && !unexplained_exit;
    let mut run = Run::new(options.role, options.of.clone(), finished, tally.take_cases()?);
    run.exam = options.exam.clone();
    run.blind_spots = Some(tally.blind_spots).filter(|spots| !spots.is_empty());
    // One promptfoo run may well test both defenses, as two providers or two prompts.
    let (sha256, ReportOptions { provider, prompt, .. }) = (report.digest(), &options.report);
    run.source = Some(Source {
        one_run: tally.bears_time.then(|| Digest::of(&(sha256, provider, prompt))),
        exit_code: options.exit_code,
        sha256: Some(sha256),
        suites: Some(tally.suites).filter(|suites| !suites.is_empty()),
        tool: Some(Text::fitted(tool)),
        version: tally.version,
    });
    Ok(Observation { run, failures: tally.failures })
}
