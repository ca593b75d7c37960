//! A report's bytes: hashed as they are, and read as UTF-8 whatever they were saved in.

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use sha2::{Digest as _, Sha256};

use super::go;
use super::refusals::invalid;
use crate::json::Digest;
use crate::refusal::{Refusal, quoted};

/// This is enough for any XML declaration, and for the blank lines that a log may start with.
const HEAD_BYTES: u64 = 4096;
const BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Hashing<R> {
    source: R,
    hasher: Sha256,
}

impl<R> Hashing<R> {
    pub fn new(source: R) -> Self {
        Self { source, hasher: Sha256::new() }
    }

    pub fn digest(self) -> Digest {
        Digest::from_raw(self.hasher.finalize().into())
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        self.hasher.update(buffer.split_at(length).0);
        Ok(length)
    }
}

pub(super) enum Syntax {
    Xml,
    Json,
    Lines,
}

/// Bytes that the encoding does not allow become U+FFFD: tests print all sorts of things.
pub(super) fn decode(mut source: impl Read) -> Result<(Syntax, impl Read), Refusal> {
    let mut head = Vec::new();
    (&mut source)
        .take(HEAD_BYTES)
        .read_to_end(&mut head)
        .map_err(|error| Refusal::unreadable(&error))?;
    let encoding = match Encoding::for_bom(&head) {
        Some((marked, _)) => marked,
        None => declared_encoding(&String::from_utf8_lossy(&head))?,
    };
    let start = encoding.decode(&head).0;
    let first_line = start.trim_start().lines().next().unwrap_or_default();
    let syntax = match first_line.chars().next() {
        Some('<') => Syntax::Xml,
        Some('{') if !go::is_event(first_line) => Syntax::Json,
        Some(_) => Syntax::Lines,
        None => return Err(invalid("expected a report, but the input is empty or blank")),
    };
    let text = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding))
        .build_with_buffer(io::Cursor::new(head).chain(source), vec![0; BUFFER_BYTES]);
    Ok((syntax, text.map_err(|error| Refusal::unreadable(&error))?))
}

fn declared_encoding(head: &str) -> Result<&'static Encoding, Refusal> {
    let declaration =
        head.trim_start().strip_prefix("<?xml").and_then(|rest| rest.split("?>").next());
    let label = declaration
        .and_then(|declaration| declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1));
    let Some(label) = label else { return Ok(UTF_8) };
    // Python writes `latin-1` and `utf_8`, which are not among the standard labels.
    let spellings = [label.to_owned(), label.replace(['-', '_'], "")];
    let encoding =
        spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    // The declaration was legible as ASCII, so a claim to be UTF-16 is false: .NET writes such files.
    encoding
        .map(Encoding::output_encoding)
        .ok_or_else(|| invalid(format!("expected a known encoding, found {}", quoted(label))))
}
