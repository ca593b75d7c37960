//! What the server offers besides its tools: instructions, a prompt, and the session's ledger.

use rmcp::ErrorData;
use rmcp::model::{
    GetPromptResult, Prompt, PromptMessage, ReadResourceResult, Resource, ResourceContents, Role,
};

use super::tools::Session;
use crate::explain::report::Format;
use crate::forge::report;
use crate::ledger::Anchors;
use crate::refusal::quoted;

pub(super) const INSTRUCTIONS: &str = "A referee for security fixes. Run the same tests on the old and the \
    fixed code, and give adjudicate_defensive_mutation {message, before, after}, with the two reports' \
    text. Only PROMOTED is an approval. Report what you observed, never what you expect. The ledger \
    is lost when this process ends, so export it with its evidence, and give that to reset_state to \
    go on. In a git repository where you can run commands, use the immune-harness program instead: \
    it runs the tests itself, and keeps the ledger in the repository.";

const PROMPT: &str = "judge_a_fix";
const STEPS: &str = "Judge my fix with immune-forge.
1. If there is an earlier export of the ledger, give it whole to reset_state.
2. Write a test that fails while the flaw is there, unless there is one.
3. Run all the tests, with that one, on the code without the fix. Keep the report: JUnit XML, TAP, \
`go test -json`, jest's JSON or the output of `cargo test`.
4. Run the same tests on the fixed code, and keep that report.
5. Call adjudicate_defensive_mutation with `message` (what holds now), `before` and `after` (each \
report's text, unedited), and `attacks` (the names of the tests that show the flaw).
6. Only PROMOTED is an approval. Otherwise do what `explanation` says, and weaken no test.
7. Call export_immune_lineage_report with evidence: true, and save what it gives.";

const LEDGER: &str = "immune-forge://ledger";
const REPORT: &str = "immune-forge://report";

pub(super) fn prompts() -> Vec<Prompt> {
    vec![Prompt::new(
        PROMPT,
        Some("The steps of judging a fix, from the tests to the saved ledger"),
        None,
    )]
}

pub(super) fn prompt(name: &str) -> Result<GetPromptResult, ErrorData> {
    match name {
        PROMPT => Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, STEPS)])),
        _ => Err(ErrorData::invalid_params(
            format!("expected {PROMPT}, found {}", quoted(name)),
            None,
        )),
    }
}

pub(super) fn resources() -> Vec<Resource> {
    let each = [
        (LEDGER, "ledger", "This session's decisions, one on each line", "application/jsonl"),
        (REPORT, "report", "A readable report of this session's decisions", "text/markdown"),
    ];
    each.map(|(uri, name, about, kind)| {
        Resource::new(uri, name).with_description(about).with_mime_type(kind)
    })
    .into()
}

pub(super) fn resource(uri: &str, session: &Session) -> Result<ReadResourceResult, ErrorData> {
    let (kind, text) = match (uri, session.ledger_lines()) {
        (LEDGER, (lines, _)) => ("application/jsonl", lines),
        (REPORT, (lines, _)) if lines.is_empty() => {
            ("text/markdown", "This session has made no decision yet.\n".to_owned())
        }
        (REPORT, (lines, previous_head)) => {
            let rendered = report(
                lines.as_bytes(),
                Anchors { previous_head, ..Anchors::default() },
                Some(Format::Markdown),
            );
            (
                "text/markdown",
                rendered.map_err(|refusal| ErrorData::internal_error(refusal.to_string(), None))?.1,
            )
        }
        _ => {
            return Err(ErrorData::resource_not_found(
                format!("there is no resource {}", quoted(uri)),
                None,
            ));
        }
    };
    Ok(ReadResourceResult::new(vec![ResourceContents::text(text, uri).with_mime_type(kind)]))
}
