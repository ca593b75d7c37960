//! A stream of JSON documents, each known by its shape.

use std::io::Read;

use super::checked::CheckedItem;
use super::claims::{Claims, EXPORT_MEMBERS, check_summary};
use crate::json::{Stream, Value, parse};
use crate::judge::Proofs;
use crate::judge::{Submission, TwoReports, read_run};
use crate::measure::Runs;
use crate::refusal::{Code, Refusal, clip};

const MAX_QUOTED_ERROR_CHARS: usize = 300;

/// The episode of a stream, and its runs.
#[derive(Default)]
pub(crate) struct PendingEpisode {
    pub episode: Option<Submission>,
    /// The short form stands in its place until the history is known.
    pub reports: Option<TwoReports>,
    pub runs: Runs,
    /// Every document up to the end of this line was whole and sound.
    pub last_good_line: Option<u64>,
}

/// Where documents come from.
pub(crate) enum Documents<'d> {
    Stream(&'d mut dyn Read),
    Parsed(&'d [Value<'d>]),
}

/// Takes a sealed item and the line on which its document starts, and says whether all is sound.
type Take<'t> = &'t mut dyn FnMut(CheckedItem, u64) -> Result<bool, Refusal>;

impl Documents<'_> {
    pub fn read(self, proofs: Proofs, take: Take<'_>) -> Result<PendingEpisode, Refusal> {
        let mut pending = PendingEpisode::default();
        match self {
            Self::Parsed(documents) => {
                for (position, document) in documents.iter().enumerate() {
                    let read = pending.read(document, proofs, &mut |item| take(item, 0).map(drop));
                    read.map_err(|refusal| refusal.at_index(position))?;
                }
            }
            Self::Stream(input) => pending.read_stream(input, proofs, take).map_err(|refusal| {
                match pending.last_good_line {
                    Some(line) => {
                        refusal.adding(format_args!("- {}.", last_good_line_advice(line)))
                    }
                    None => refusal,
                }
            })?,
        }
        Ok(pending)
    }
}

pub(crate) fn last_good_line_advice(line: u64) -> String {
    format!(
        "the last good line is {line}. Later lines may still hold decisions, so restore or mend the file, and do not just cut it"
    )
}

impl PendingEpisode {
    fn read_stream(
        &mut self,
        input: &mut dyn Read,
        proofs: Proofs,
        take: Take<'_>,
    ) -> Result<(), Refusal> {
        let (mut stream, mut is_sound, mut sound_until) = (Stream::new(input), true, None);
        loop {
            let (next, line) = (stream.has_document(), stream.line());
            // A line is good only if no other document starts on it.
            self.last_good_line = sound_until.filter(|end| *end < line).or(self.last_good_line);
            if !next? {
                return Ok(());
            }
            let mut is_sealed = false;
            let read = |document: &Value<'_>| {
                let mut take =
                    |item| take(item, line).map(|sound| (is_sealed, is_sound) = (true, sound));
                let read = self.read(document, proofs, &mut take);
                // A mistake in the episode says nothing about the ledger.
                if read.is_err() && (is_episode(document) || is_run(document)) {
                    self.last_good_line = None;
                }
                read
            };
            stream.with_value(|document| unwrapped(&document, read))?.map_err(|refusal| {
                refusal.adding(format_args!("(in the document that starts on line {line})"))
            })?;
            sound_until = (is_sound && is_sealed).then(|| stream.line());
        }
    }

    fn read(
        &mut self,
        document: &Value<'_>,
        proofs: Proofs,
        take: &mut dyn FnMut(CheckedItem) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        // A statement may have unknown members, but none that would pass for a decision's.
        let is_sealed_itself = ["evidenceRoot", "entryHash", "evidence", "lineageEntry"]
            .iter()
            .any(|key| document.has(key));
        if document.has("_type") && !is_sealed_itself {
            take(CheckedItem::statement(document, proofs)?)
        } else if document.has("evidenceRoot") {
            take(CheckedItem::evidence(document, proofs)?)
        } else if document.has("entryHash") {
            take(CheckedItem::entry(document)?)
        } else if document.has("evidence") || document.has("lineageEntry") {
            take(CheckedItem::decision(document, proofs)?)
        } else if document.has("entries") {
            read_export(document, take)
        } else if document.has("ledger") {
            read_page(document, proofs, take)
        } else if is_episode(document) && (self.episode.is_some() || self.reports.is_some()) {
            Err(wrong_documents("expected one episode, found a second"))
        } else if TwoReports::is_meant(document) {
            TwoReports::read(document).map(|reports| self.reports = Some(reports))
        } else if is_episode(document) {
            let mut episode = Submission::read(document)?;
            episode.pool_runs(&mut self.runs)?;
            self.episode = Some(episode);
            Ok(())
        } else if is_run(document) {
            self.runs.add(read_run(document)?)
        } else {
            Err(unknown(document))
        }
    }

    pub fn refuse_any(&self) -> Result<(), Refusal> {
        if self.episode.is_some() || self.reports.is_some() || !self.runs.is_empty() {
            return Err(wrong_documents(
                "expected decisions or entries, found an episode or a run",
            ));
        }
        Ok(())
    }

    pub fn refuse_stray_runs(&self) -> Result<(), Refusal> {
        if self.reports.is_some() {
            return Err(wrong_documents(
                "expected decisions, found two reports, which only `adjudicate` takes",
            ));
        }
        if self.episode.is_none() && !self.runs.is_empty() {
            return Err(wrong_documents("expected the episode that these runs belong to"));
        }
        Ok(())
    }
}

fn is_episode(document: &Value<'_>) -> bool {
    document.has("scenario") || document.has("baseline") || TwoReports::is_meant(document)
}

fn is_run(document: &Value<'_>) -> bool {
    ["format", "cases", "report"].iter().any(|name| document.has(name))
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
    check_summary(export, &Claims::of(export), &mut summary.problems);
    summary.problems.note_unknown_members(export, &EXPORT_MEMBERS);
    if summary.problems.is_empty() { Ok(()) } else { take(summary) }
}

/// Reads what the export tool gives with `evidence`.
fn read_page(
    page: &Value<'_>,
    proofs: Proofs,
    take: &mut dyn FnMut(CheckedItem) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    page.refuse_unknown_members(&[
        "dropped",
        "headHash",
        "ledger",
        "nextOffset",
        "previousHeadHash",
    ])?;
    let Value::Array(items) = page.at("ledger") else {
        return Err(page.at("ledger").unexpected("an array").at("ledger"));
    };
    let last = items.last().map(|last| last.get("lineageEntry").unwrap_or(last).at("entryHash"));
    if page.get("headHash").zip(last).is_some_and(|(said, own)| said != own) {
        return Err(
            Refusal::new(Code::InvalidValue, "expected the hash of the last entry").at("headHash")
        );
    }
    let first = items
        .first()
        .map(|first| first.get("lineageEntry").unwrap_or(first).at("previousEntryHash"));
    if page.get("previousHeadHash").zip(first).is_some_and(|(said, own)| said != own) {
        return Err(Refusal::new(Code::InvalidValue, "expected the hash before the first entry")
            .at("previousHeadHash"));
    }
    items.iter().enumerate().try_for_each(|(position, item)| {
        let place = format!("ledger[{position}]");
        let checked = if item.has("entryHash") {
            CheckedItem::entry(item)
        } else {
            CheckedItem::decision(item, proofs)
        };
        take(checked.map_err(|refusal| refusal.at(&place))?.at(place))
    })
}

/// Gives `read` what a saved JSON-RPC reply holds, or any other document as it is.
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
    let text =
        text.map(parse).transpose().map_err(|refusal| refusal.at("result.content[0].text"))?;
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
