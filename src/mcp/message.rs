//! JSON-RPC envelopes: reading a request, and writing its reply.

use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ErrorCode, ServerResult};

use super::framing::{MAX_LARGE_REQUEST_BYTES, MAX_REQUEST_BYTES};
use super::id::{Id, is_id};
use super::scan::Finder;
use crate::json::{Value, parse_bytes, write_canonical};
use crate::refusal::{Code, Refusal};

/// Protocol version 2026-07-28, whose results have a `resultType`, wants this in each of them.
const SERVER_META: &str = concat!(
    r#"{"io.modelcontextprotocol/serverInfo":{"name":""#,
    env!("CARGO_PKG_NAME"),
    r#"","version":""#,
    env!("CARGO_PKG_VERSION"),
    r#""}}"#
);

self_cell::self_cell! {
    /// A line together with the value that borrows from it, which can be handed to rmcp as one.
    struct Parsed {
        owner: Vec<u8>,
        #[covariant]
        dependent: Value,
    }
}

/// A well-formed request or notification.
pub(super) struct Message {
    parsed: Parsed,
    /// A notification has no id.
    pub id: Option<Id>,
    pub bytes: usize,
    /// Why the arguments of a tool call could not be parsed.
    flaw: Option<Refusal>,
}

pub(super) struct Failure {
    pub id: Option<Id>,
    pub error: ErrorData,
}

impl Message {
    pub fn read(line: Vec<u8>) -> Result<Self, Box<Failure>> {
        let bytes = line.len();
        if bytes > MAX_LARGE_REQUEST_BYTES {
            return Err(Failure { id: Id::recover(&line), error: too_large() }.into());
        }
        let (parsed, flaw) = match Parsed::try_new_or_recover(line, |line| parse_bytes(line)) {
            Ok(parsed) => (parsed, None),
            Err((line, refusal)) => match without_arguments(&line) {
                Some(parsed) if !refusal.is(Code::InvalidJson) => {
                    (parsed, Some(refusal.inside("params.arguments").unwrap_or(refusal)))
                }
                _ => {
                    let error =
                        if bytes > MAX_REQUEST_BYTES { too_large() } else { unparsed(&refusal) };
                    return Err(Failure { id: Id::recover(&line), error }.into());
                }
            },
        };
        let envelope = parsed.borrow_dependent();
        let id = Id::of(envelope.at("id"));
        match check_envelope(envelope) {
            Ok(()) => Ok(Self { parsed, id, bytes, flaw }),
            Err(refusal) => {
                Err(Failure { id, error: rejected(ErrorCode::INVALID_REQUEST, &refusal) }.into())
            }
        }
    }

    pub fn method(&self) -> &str {
        self.parsed.borrow_dependent().at("method").as_str().unwrap_or_default()
    }

    pub fn params(&self) -> &Value<'_> {
        self.parsed.borrow_dependent().at("params")
    }

    pub fn arguments(&self) -> Result<&Value<'_>, Refusal> {
        self.flaw.clone().map_or_else(|| Ok(self.params().at("arguments")), Err)
    }
}

/// A tool call with its arguments taken out, if all the rest of it parses.
fn without_arguments(line: &[u8]) -> Option<Parsed> {
    let params = Finder::of("params", line).span()?;
    let arguments = Finder::of("arguments", line.get(params.clone())?).span()?;
    let before = line.get(..params.start + arguments.start)?;
    let rest = [before, b"null", line.get(params.start + arguments.end..)?].concat();
    let parsed = Parsed::try_new(rest, |rest| parse_bytes(rest)).ok()?;
    (parsed.borrow_dependent().at("method").as_str() == Some("tools/call")).then_some(parsed)
}

fn check_envelope(envelope: &Value<'_>) -> Result<(), Refusal> {
    if !envelope.is_object() {
        return Err(envelope.unexpected("a JSON-RPC request"));
    }
    let params = envelope.at("params");
    let rules = [
        ("jsonrpc", "\"2.0\"", envelope.at("jsonrpc").as_str() == Some("2.0")),
        ("method", "a string", envelope.at("method").as_str().is_some()),
        ("id", "a string or a number", envelope.get("id").is_none_or(is_id)),
        ("params", "an object", params.is_null() || params.is_object()),
    ];
    let Some((name, expected, _)) = rules.iter().find(|(.., holds)| !holds) else { return Ok(()) };
    Err(Refusal::new(Code::InvalidValue, format!("expected {expected}")).at(name))
}

pub(super) fn refusal_text(refusal: &Refusal) -> String {
    format!("Rejected: {refusal}")
}

pub(super) fn rejected(code: ErrorCode, refusal: &Refusal) -> ErrorData {
    ErrorData::new(code, refusal_text(refusal), None)
}

pub(super) fn unparsed(refusal: &Refusal) -> ErrorData {
    let is_syntax = refusal.is(Code::InvalidJson) || refusal.is(Code::InvalidUnicode);
    rejected(if is_syntax { ErrorCode::PARSE_ERROR } else { ErrorCode::INVALID_REQUEST }, refusal)
}

pub(super) fn too_large() -> ErrorData {
    let message = format!(
        "expected a line of at most {MAX_REQUEST_BYTES} bytes, or {MAX_LARGE_REQUEST_BYTES} for a valid call that verifies, resumes or carries runs"
    );
    rejected(ErrorCode::INVALID_REQUEST, &Refusal::new(Code::TooLarge, message))
}

pub(super) fn write_reply(
    out: &mut Vec<u8>,
    id: Option<&Id>,
    reply: Result<ServerResult, ErrorData>,
) {
    append(out, [r#"{"jsonrpc":"2.0","#]);
    // An id that is not known is left out, as the 1.x TypeScript client rejects a null one.
    if let Some(Id(id)) = id {
        append(out, [r#""id":"#, id, ","]);
    }
    append(out, [if reply.is_ok() { r#""result":"# } else { r#""error":"# }]);
    match reply {
        Ok(ServerResult::CallToolResult(result)) => write_tool_result(out, &result),
        Ok(result) => {
            let mut result = serde_json::json!(result);
            if let Some(members) =
                result.as_object_mut().filter(|members| members.contains_key("resultType"))
            {
                members
                    .entry("_meta")
                    .or_insert_with(|| serde_json::from_str(SERVER_META).unwrap_or_default());
            }
            append(out, [&result.to_string()]);
        }
        Err(error) => append(out, [&serde_json::json!(error).to_string()]),
    }
    out.push(b'}');
}

/// The handler gives a result as text alone. Copying that text in as `structuredContent` makes the
/// two the same JSON by construction, and spares building a tree to be written again.
fn write_tool_result(out: &mut Vec<u8>, result: &CallToolResult) {
    let text =
        result.content.first().and_then(|block| block.as_text()).map_or("", |block| &block.text);
    append(out, [r#"{"content":[{"type":"text","text":"#]);
    write_canonical(out, text);
    append(out, ["}]"]);
    if result.is_error == Some(true) {
        append(out, [r#","isError":true"#]);
    } else {
        append(out, [r#","structuredContent":"#, text]);
    }
    if let Some(result_type) = &result.result_type {
        append(out, [r#","resultType":"#]);
        write_canonical(out, result_type);
        append(out, [r#","_meta":"#, SERVER_META]);
    }
    out.push(b'}');
}

fn append<const N: usize>(out: &mut Vec<u8>, pieces: [&str; N]) {
    for piece in pieces {
        out.extend_from_slice(piece.as_bytes());
    }
}
