//! A stream of JSON documents, each known by its shape.

use std::io::Read;

use super::checked::CheckedItem;
use super::export::{EXPORT_MEMBERS, check_summary};
use crate::json::{Stream, Value, parse};
use crate::judge::Proofs;
use crate::judge::Submission;
use crate::measure::Runs;
use crate::refusal::{Code, Refusal, clip};

const MAX_QUOTED_ERROR_CHARS: usize = 300;

/// The episode of a stream, and its runs.
#[derive(Default)]
pub(crate) struct PendingEpisode {
    pub episode: Option<Submission>,
    pub runs: Runs,
}

/// Where documents come from.
pub(crate) enum Documents<'d> {
    Stream(&'d mut dyn Read),
    Parsed(&'d [Value<'d>]),
}

impl Documents<'_> {
    /// Hands each sealed item to `take`, with the line on which its document starts.
    pub fn read(
        self,
        proofs: Proofs,
        mut take: impl FnMut(CheckedItem, u64) -> Result<(), Refusal>,
    ) -> Result<PendingEpisode, Refusal> {
        let mut pending = PendingEpisode::default();
        match self {
            Self::Parsed(documents) => {
                for (position, document) in documents.iter().enumerate() {
                    pending
                        .read(document, proofs, &mut |it| take(it, 0))
                        .map_err(|it| it.at_index(position))?;
                }
            }
            Self::Stream(input) => {
                let mut stream = Stream::new(input);
                while stream.has_document()? {
                    let line = stream.line();
                    let read = |document: &Value<'_>| {
                        pending.read(document, proofs, &mut |it| take(it, line))
                    };
                    stream.with_value(|document| unwrapped(&document, read))?.map_err(
                        |refusal| {
                            refusal.adding(format_args!(
                                "(in the document that starts on line {line})"
                            ))
                        },
                    )?;
                }
            }
        }
        Ok(pending)
    }
}

impl PendingEpisode {
    pub fn read(
        &mut self,
        document: &Value<'_>,
        proofs: Proofs,
        take: &mut dyn FnMut(CheckedItem) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let has_any = |names: &[&str]| names.iter().any(|name| document.has(name));
        if document.has("evidenceRoot") {
            take(CheckedItem::evidence(document, proofs)?)
        } else if document.has("entryHash") {
            take(CheckedItem::entry(document)?)
        } else if has_any(&["evidence", "lineageEntry"]) {
            take(CheckedItem::decision(document, proofs)?)
        } else if document.has("_type") {
            take(CheckedItem::statement(document, proofs)?)
        } else if document.has("entries") {
            read_export(document, take)
        } else if has_any(&["scenario", "baseline"]) {
            let mut episode = Submission::read(document)?;
            episode.pool_runs(&mut self.runs)?;
            match self.episode.replace(episode) {
                None => Ok(()),
                Some(_) => Err(wrong_documents("expected one episode, found a second")),
            }
        } else if has_any(&["format", "cases"]) {
            self.runs.add(document.read()?)
        } else {
            Err(unknown(document))
        }
    }

    pub fn refuse_stray_runs(&self) -> Result<(), Refusal> {
        if self.episode.is_none() && !self.runs.is_empty() {
            return Err(wrong_documents("expected the episode that these runs belong to"));
        }
        Ok(())
    }
}

pub(crate) fn wrong_documents(message: &str) -> Refusal {
    Refusal::new(Code::WrongDocuments, message)
}

fn unknown(document: &Value<'_>) -> Refusal {
    let hint = match document {
        Value::Array(_) => "; write its items one after another, as `jq -c '.[]'` does",
        _ if document.has("results") => "; a test report goes through `observe` first",
        _ if document.has("box") => "; a single guard goes to `certify`",
        _ => "",
    };
    let message = format!(
        "expected an episode, a run, a decision, evidence, a lineage entry or export, a saved reply or a statement, found {} that is none of them{hint}",
        document.kind()
    );
    Refusal::new(Code::UnknownDocument, message)
}

fn read_export(
    export: &Value<'_>,
    take: &mut dyn FnMut(CheckedItem) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let Value::Array(entries) = export.at("entries") else {
        return Err(export.at("entries").unexpected("an array").at("entries"));
    };
    for (position, entry) in entries.iter().enumerate() {
        let place = format!("entries[{position}]");
        take(CheckedItem::entry(entry).map_err(|refusal| refusal.at(&place))?.at(place))?;
    }
    let mut summary = CheckedItem::default();
    check_summary(export, &mut summary.problems);
    summary.problems.note_unknown_members(export, &EXPORT_MEMBERS);
    if summary.problems.is_empty() { Ok(()) } else { take(summary) }
}

/// Lends `read` what a saved JSON-RPC reply holds, or any other document as it is.
fn unwrapped(
    document: &Value<'_>,
    read: impl FnOnce(&Value<'_>) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    if !document.has("jsonrpc") {
        return read(document);
    }
    // Nothing may ride along unverified, where another reader would take it for the result.
    document.refuse_unknown_members(&["error", "id", "jsonrpc", "result"])?;
    let result = document.at("result");
    if result.at("content").items().len() > 1 {
        return Err(Refusal::new(Code::InvalidValue, "expected one block").at("result.content"));
    }
    let text = result.at("content").items().first().and_then(|block| block.at("text").as_str());
    if document.has("error") || result.at("isError").as_bool() == Some(true) {
        let error = document.at("error").at("message").as_str().or(text).unwrap_or_default();
        let error = clip(error, MAX_QUOTED_ERROR_CHARS);
        let message = format!("expected a reply with a result, found an error: {error}");
        return Err(Refusal::new(Code::UnknownDocument, message));
    }
    let text = text.map(parse).transpose().map_err(|it| it.at("result.content[0].text"))?;
    match (text.as_ref(), result.get("structuredContent")) {
        // Some readers show one and some the other, so neither may differ from what is verified.
        (Some(text), Some(structured)) if text != structured => {
            let message = "expected the same JSON as in result.content[0].text";
            Err(Refusal::new(Code::InvalidValue, message).at("result.structuredContent"))
        }
        (Some(held), _) | (_, Some(held)) => read(held),
        (None, None) => Err(Refusal::new(
            Code::UnknownDocument,
            "expected the reply to a tool call, found another JSON-RPC message",
        )),
    }
}
