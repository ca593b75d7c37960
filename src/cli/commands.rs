//! What each command prints. No decision is made here.

use std::io::Read;

use serde_json::json;

use super::usage::{Adjudicate, Observe, Report, ReportFormat, SchemaFormat, Verify};
use super::{Output, Status};
use crate::cif::{Grade, Text, Verdict};
use crate::explain::describe_blind_spot;
use crate::explain::report::Format;
use crate::forge::{self, Expectations, Verification};
use crate::guard::{self, AnswerVerdict, Extent};
use crate::json::{Digest, MAX_DOCUMENT_BYTES, Stream, Value, canonical};
use crate::ledger::{Anchors, last_good_line_advice};
use crate::mcp::Tool;
use crate::measure::MAX_NAMES;
use crate::readers::{self, ObserveOptions};
use crate::refusal::{Code, Refusal};

type Outcome = Result<Output, Refusal>;

pub(super) fn adjudicate(stdin: impl Read, options: &Adjudicate) -> Outcome {
    let decision = forge::adjudicate(stdin, options.anchors.get(), options.require_grade)?;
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
        current: options.expect_current,
        complete: options.complete,
        deny_warnings: options.deny_warnings,
    };
    let verification = forge::verify(stdin, expectations)?;
    Ok(verified(Output::json(verification.to_string(), Status::Approved), &verification))
}

fn verified(output: Output, verification: &Verification) -> Output {
    if verification.is_intact() {
        return output;
    }
    let heading = if verification.gate_failed {
        "GATE FAILED: the record is sound, but it is not what was required"
    } else {
        "NOT INTACT"
    };
    let output = Output { status: Status::Denied, ..output }.noting(heading);
    let output = verification.problems().iter().fold(output, Output::noting);
    verification.last_good_line.map(last_good_line_advice).iter().fold(output, Output::noting)
}

pub(super) fn report(stdin: impl Read, options: &Report) -> Outcome {
    let format = match options.format {
        ReportFormat::Text => Some(Format::Text),
        ReportFormat::Markdown => Some(Format::Markdown),
        ReportFormat::Html => Some(Format::Html),
        ReportFormat::InToto => None,
    };
    let (verification, stdout) = forge::report(stdin, options.anchors.get(), format)?;
    Ok(verified(Output::exactly(stdout, Status::Approved), &verification))
}

pub(super) fn check(stdin: impl Read, anchors: Anchors, defense: Text) -> Outcome {
    let standing = forge::check_standing(stdin, anchors, defense)?;
    let (status, word) =
        if standing.holds { (Status::Approved, "HOLDS") } else { (Status::Denied, "FAILED") };
    let (stopped, all) = (standing.remembered - standing.lapses.len(), standing.remembered);
    let output = Output::json(canonical(&standing), status).noting(format_args!(
        "{word}: {stopped} of {all} remembered attacks are present and stopped"
    ));
    Ok(standing.lapses.iter().take(MAX_NAMES).fold(output, Output::noting))
}

pub(super) fn status(stdin: impl Read, anchors: Anchors) -> Outcome {
    let status = forge::status(stdin, anchors)?;
    let output = Output::json(canonical(&status), Status::Approved);
    let gap =
        status.gap.map(|gap| format!("the history has a gap, so attacks may be forgotten: {gap}"));
    Ok(gap.iter().fold(output, Output::noting))
}

pub(super) fn observe(stdin: impl Read, options: Observe) -> Outcome {
    let Observe { role, of, exit_code, exam, report } = options;
    let options = ObserveOptions { role, of, exit_code: exit_code.map(i64::from), exam, report };
    let run = readers::observe(stdin, &options)?.run;
    let output = Output::json(canonical(&run), Status::Approved);
    if output.stdout.len() > MAX_DOCUMENT_BYTES {
        let message =
            format!("expected a run of at most {MAX_DOCUMENT_BYTES} bytes; split the suite");
        return Err(Refusal::new(Code::TooLarge, message));
    }
    let cautions = [
        (!run.finished, "the report shows that this run did not finish, so it can pass no gate"),
        (run.cases.is_empty(), "the report holds no case for this role"),
    ];
    let blind_spots = run.blind_spots.into_iter().flatten().map(describe_blind_spot);
    Ok(cautions
        .iter()
        .filter(|(is_given, _)| *is_given)
        .map(|(_, flag)| *flag)
        .chain(blind_spots)
        .fold(output, Output::noting))
}

pub(super) fn certify(stdin: impl Read, stops_at_first: bool, wants_certificate: bool) -> Outcome {
    let extent = if stops_at_first { Extent::StopAtFirst } else { Extent::CountAll };
    let mut stream = Stream::exact(stdin);
    let question = first_value(&mut stream)?;
    let is_spec = guard::is_spec(&question);
    let certificate = (is_spec && stream.has_document()?).then(|| stream.value()).transpose()?;
    refuse_more(&mut stream)?;
    let answer = match certificate {
        Some(certificate) => guard::check_certificate(&question, &certificate)?,
        None if is_spec => guard::certify_spec(&question, wants_certificate)?,
        None => guard::certify(&question, extent)?,
    };
    let status = match answer.verdict {
        AnswerVerdict::Certified => Status::Approved,
        AnswerVerdict::ProvenUnsound => Status::Denied,
        AnswerVerdict::OutOfScope => Status::Undecided,
    };
    let note = (wants_certificate && !is_spec).then_some("only a certkit spec gets a certificate");
    Ok(note.iter().fold(Output::json(canonical(&answer), status), Output::noting))
}

pub(super) fn seal(stdin: impl Read, prints_bytes: bool) -> Outcome {
    let mut stream = Stream::new(stdin);
    let text = first_value(&mut stream)?.to_canonical();
    refuse_more(&mut stream)?;
    Ok(if prints_bytes {
        Output::exactly(text, Status::Approved)
    } else {
        Output::line(Digest::of_bytes(text.as_bytes()).to_string(), Status::Approved)
    })
}

fn first_value(stream: &mut Stream<impl Read>) -> Result<Value<'static>, Refusal> {
    if !stream.has_document()? {
        return Err(Refusal::new(Code::WrongDocuments, "expected one JSON value, found none"));
    }
    stream.value()
}

fn refuse_more(stream: &mut Stream<impl Read>) -> Result<(), Refusal> {
    if stream.has_document()? {
        let message = format!("expected one JSON value, found more on line {}", stream.line());
        return Err(Refusal::new(Code::WrongDocuments, message));
    }
    Ok(())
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
