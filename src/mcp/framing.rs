//! Lines in and lines out, in bounded memory.

use std::io::{self, BufRead, BufReader, Read, Write};

use super::id::Id;
use super::scan::Finder;
use crate::explain::inert_json;

pub(super) const MAX_REQUEST_BYTES: usize = 1 << 20;
/// A call that carries runs, or what the server emitted, may be this large.
pub(super) const MAX_LARGE_REQUEST_BYTES: usize = 16 << 20;

const BUFFER_BYTES: usize = 256 << 10;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) enum Line {
    /// The line has no line ending or byte order mark, and is never blank.
    Whole(Vec<u8>),
    /// Nothing of it was kept but its id.
    Oversized(Option<Id>),
}

pub(super) struct Lines<R> {
    input: BufReader<R>,
    /// The next line gets this much room at once, because growing a long one copies it.
    last_length: usize,
}

impl<R: Read> Lines<R> {
    pub fn new(input: R) -> Self {
        Self { input: BufReader::with_capacity(BUFFER_BYTES, input), last_length: 0 }
    }

    /// Gives `None` at the end of the input. `before_waiting` runs before each read that may block.
    pub fn next(
        &mut self,
        mut before_waiting: impl FnMut() -> io::Result<()>,
    ) -> io::Result<Option<Line>> {
        let (mut line, mut overflow) = (Vec::with_capacity(self.last_length), None::<Finder>);
        loop {
            if self.input.buffer().is_empty() {
                before_waiting()?;
            }
            let available = match self.input.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                available => available?,
            };
            let (newline, is_end) = (memchr::memchr(b'\n', available), available.is_empty());
            let piece = available.split_at(newline.unwrap_or(available.len())).0;
            // The exact limit is checked once the line's ends are trimmed.
            if line.len() + piece.len() > MAX_LARGE_REQUEST_BYTES + BUFFER_BYTES {
                overflow.get_or_insert(Finder::new("id")).feed(&std::mem::take(&mut line));
            }
            match &mut overflow {
                Some(finder) => finder.feed(piece),
                None => line.extend_from_slice(piece),
            }
            let used = piece.len() + usize::from(newline.is_some());
            self.input.consume(used);
            if newline.is_none() && !is_end {
                continue;
            }
            if let Some(finder) = overflow {
                return Ok(Some(Line::Oversized(finder.text().and_then(Id::from_text))));
            }
            self.last_length = line.len().min(MAX_REQUEST_BYTES);
            trim(&mut line);
            if !line.is_empty() || is_end {
                return Ok((!line.is_empty()).then_some(Line::Whole(line)));
            }
        }
    }
}

fn trim(line: &mut Vec<u8>) {
    if line.starts_with(BYTE_ORDER_MARK) {
        line.drain(..BYTE_ORDER_MARK.len());
    }
    line.pop_if(|last| *last == b'\r');
    if line.trim_ascii().is_empty() {
        line.clear();
    }
}

pub(super) struct Replies<W> {
    output: W,
    pending: Vec<u8>,
}

impl<W: Write> Replies<W> {
    pub fn new(output: W) -> Self {
        Self { output, pending: Vec::new() }
    }

    /// Sends what `write` appends, now or at the next flush.
    pub fn send(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        let start = self.pending.len();
        write(&mut self.pending);
        if let Some(inert) = inert_json(self.pending.split_at(start).1) {
            self.pending.truncate(start);
            self.pending.extend_from_slice(inert.as_bytes());
        }
        if self.pending.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.output.write_all(&self.pending)?;
        self.pending.clear();
        self.output.flush()
    }
}
