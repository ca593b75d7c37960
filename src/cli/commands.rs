//! What each command prints. No decision is made here.

use std::io::Read;

use serde_json::json;

use super::usage::{Adjudicate, Observe, Report, ReportFormat, SchemaFormat, Verify};
use super::{Output, Status};
use crate::cif::{Grade, Verdict};
use crate::explain::report::{self, LedgerSummary};
use crate::forge::{self, Expectations, Sealed, Verification};
use crate::guard::{self, Certificate, Extent};
use crate::json::{Digest, MAX_DOCUMENT_BYTES, Stream, Value, canonical};
use crate::ledger::{self, Statement};
use crate::mcp::Tool;
use crate::readers::{self, ObserveOptions};
use crate::refusal::{Code, Refusal};

type Outcome = Result<Output, Refusal>;

pub(super) fn adjudicate(stdin: impl Read, options: &Adjudicate) -> Outcome {
    let decision = forge::adjudicate(stdin, options.anchors.get())?;
    let status = match decision.verdict() {
        Verdict::Promoted => Status::Approved,
        Verdict::Rejected => Status::Denied,
        Verdict::Inconclusive => Status::Undecided,
    };
    let stderr = decision.explanation().to_string();
    let output = Output { stderr, ..Output::line(decision.to_string(), status) };
    let is_denied = options.deny_warnings && !decision.warnings().is_empty();
    Ok(match status {
        Status::Approved if is_denied => Output { status: Status::Denied, ..output }
            .noting("the promotion is sealed, but --deny-warnings makes it exit 1"),
        _ => output,
    })
}

pub(super) fn verify(stdin: impl Read, options: &Verify) -> Outcome {
    let expectations = Expectations {
        anchors: options.anchors.get(),
        root: options.expect_root,
        promoted: options.require_promoted,
        defense: options.expect_defense,
        grade: options.require_grade,
    };
    let verification = forge::verify(stdin, expectations)?;
    Ok(verified(format!("{verification}\n"), &verification))
}

fn verified(stdout: String, verification: &Verification) -> Output {
    if verification.is_intact() {
        return Output::exactly(stdout, Status::Approved);
    }
    let output = Output::exactly(stdout, Status::Denied).noting("NOT INTACT");
    let output = verification.problems().iter().fold(output, Output::noting);
    let last_good = verification.last_good_line().map(|it| format!("the last good line is {it}"));
    last_good.iter().fold(output, Output::noting)
}

pub(super) fn report(stdin: impl Read, options: &Report) -> Outcome {
    let (anchors, mut summary) = (options.anchors.get(), LedgerSummary::default());
    let expectations = Expectations { anchors, ..Expectations::default() };
    let verification =
        ledger::verify_each(stdin, expectations, |evidence, entry| summary.add(evidence, entry))?;
    let page = || match verification.problems() {
        [] => summary.page(anchors.head.is_some()),
        problems => report::broken(problems),
    };
    let stdout = match options.format {
        ReportFormat::Text => report::text(&page()),
        ReportFormat::Markdown => report::markdown(&page()),
        ReportFormat::Html => report::html(&page()),
        // Whatever is printed here may get signed.
        ReportFormat::InToto if !verification.is_intact() => String::new(),
        ReportFormat::InToto => {
            let (decision, entry) = summary.latest().ok_or_else(|| {
                let message = "expected the last item to be a decision, with evidence and entry";
                Refusal::new(Code::WrongDocuments, message)
            })?;
            let evidence = decision.evidence();
            canonical(&Statement::new(evidence, Sealed::new(evidence, entry))) + "\n"
        }
    };
    Ok(verified(stdout, &verification))
}

pub(super) fn observe(stdin: impl Read, options: Observe) -> Outcome {
    let Observe { role, of, exit_code, provider, prompt, allow_empty } = options;
    let exit_code = exit_code.map(i64::from);
    let run = readers::observe(
        stdin,
        &ObserveOptions { role, of, exit_code, provider, prompt, allow_empty },
    )?;
    let output = Output::line(canonical(&run), Status::Approved);
    if output.stdout.len() > MAX_DOCUMENT_BYTES {
        let message =
            format!("expected a run of at most {MAX_DOCUMENT_BYTES} bytes; split the suite");
        return Err(Refusal::new(Code::TooLarge, message));
    }
    let cautions = [
        (!run.finished, "the report shows that this run did not finish, so it can pass no gate"),
        (run.case_count() == 0, "the report holds no case for this role"),
    ];
    Ok(cautions.iter().filter(|it| it.0).fold(output, |output, it| output.noting(it.1)))
}

pub(super) fn certify(stdin: impl Read, stops_at_first: bool) -> Outcome {
    let extent = if stops_at_first { Extent::StopAtFirst } else { Extent::CountAll };
    let certificate = guard::certify(&only_value(stdin)?, extent)?;
    let status = match certificate {
        Certificate::Certified { .. } => Status::Approved,
        Certificate::ProvenUnsound { .. } => Status::Denied,
        Certificate::OutOfScope { .. } => Status::Undecided,
    };
    Ok(Output::line(canonical(&certificate), status))
}

pub(super) fn seal(stdin: impl Read, prints_bytes: bool) -> Outcome {
    let text = only_value(stdin)?.to_canonical();
    Ok(if prints_bytes {
        Output::exactly(text, Status::Approved)
    } else {
        Output::line(Digest::of_bytes(text.as_bytes()).to_string(), Status::Approved)
    })
}

fn only_value(stdin: impl Read) -> Result<Value<'static>, Refusal> {
    let expected_one = |found| {
        Err(Refusal::new(Code::WrongDocuments, format!("expected one JSON value, found {found}")))
    };
    let mut stream = Stream::new(stdin);
    if !stream.has_document()? {
        return expected_one("none".to_owned());
    }
    let value = stream.value()?;
    if stream.has_document()? {
        return expected_one(format!("more on line {}", stream.line()));
    }
    Ok(value)
}

pub(super) fn example(grade: Grade) -> Output {
    let episode = match grade {
        Grade::Reported => include_str!("../../examples/reported.json"),
        Grade::Measured => include_str!("../../examples/measured.json"),
        Grade::Proven => include_str!("../../examples/proven.json"),
    };
    Output::exactly(episode.to_owned(), Status::Approved)
}

pub(super) fn schema(format: SchemaFormat) -> Output {
    let tools = Tool::ALL.iter().map(|tool| tool.definition()).map(|tool| {
        let (name, description, input) = (&tool.name, &tool.description, &tool.input_schema);
        match format {
            SchemaFormat::Mcp => json!(tool),
            SchemaFormat::Openai => json!({
                "type": "function",
                "function": { "name": name, "description": description, "parameters": input },
            }),
            SchemaFormat::Anthropic => {
                json!({ "name": name, "description": description, "input_schema": input })
            }
        }
    });
    Output::line(format!("{:#}", tools.collect::<serde_json::Value>()), Status::Approved)
}
