//! Finds which tool wrote a report of lines, past any banner, and hands that tool's reader the rest.

use std::io::Read;

use super::lines::for_each_line;
use super::refusals::{invalid, unknown_format};
use super::tally::Tally;
use super::{cargo, go, tap};
use crate::refusal::Refusal;

enum Reader {
    Cargo(cargo::Reader),
    Go(go::Reader),
    Tap(tap::Reader),
}

/// Reads the whole input, and names the tool that wrote it.
pub(super) fn read(text: impl Read, tally: &mut Tally<'_>) -> Result<&'static str, Refusal> {
    let (mut reader, mut hint) = (None, None);
    for_each_line(text, |line| {
        if reader.is_none() {
            reader = recognise(line);
            hint = hint.or_else(|| explain(line));
        }
        match &mut reader {
            Some(Reader::Cargo(reader)) => reader.read(line, tally),
            Some(Reader::Go(reader)) => reader.read(line, tally),
            Some(Reader::Tap(reader)) => reader.read(line, tally),
            None => Ok(()),
        }
    })?;
    match reader {
        Some(Reader::Cargo(reader)) => reader.finish(tally).map(|()| cargo::TOOL),
        Some(Reader::Go(reader)) => reader.finish(tally).map(|()| go::TOOL),
        Some(Reader::Tap(reader)) => reader.finish(tally).map(|()| tap::TOOL),
        None => Err(hint.map_or_else(unknown_format, invalid)),
    }
}

fn recognise(line: &str) -> Option<Reader> {
    if go::is_event(line) {
        Some(Reader::Go(go::Reader::default()))
    } else if cargo::announced_count(line).is_some() {
        Some(Reader::Cargo(cargo::Reader::default()))
    } else {
        tap::is_tap(line).then(|| Reader::Tap(tap::Reader::default()))
    }
}

fn explain(line: &str) -> Option<&'static str> {
    if line.starts_with("error: could not compile") {
        Some("expected test results, but cargo could not compile the tests")
    } else if ["ok  \t", "FAIL\t", "=== RUN", "--- FAIL"]
        .iter()
        .any(|start| line.starts_with(start))
    {
        Some("expected the output of `go test -json`, found that of plain `go test`")
    } else {
        None
    }
}
