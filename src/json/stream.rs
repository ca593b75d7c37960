//! JSON from a source of any length, a value at a time, in memory that follows the largest value.

use std::io::Read;

use super::build::sort_members;
use super::decode::Decoder;
use super::parse::{Failure, Position, is_space, parse_prefix, skip_prefix};
use super::repair::repair;
use super::{Code, Dialect, MAX_NESTING, Refusal, Value};

/// The largest value that is held whole, as UTF-8.
pub(crate) const MAX_DOCUMENT_BYTES: usize = 64 << 20;

const CHUNK_BYTES: usize = 128 << 10;
const BYTE_ORDER_MARK: char = '\u{feff}';

pub(crate) struct Stream<R> {
    decoder: Decoder<R>,
    dialect: Dialect,
    text: String,
    /// How much of `text` has been read.
    taken: usize,
    /// A known place in `text`, at or before `taken`.
    mark: (usize, Position),
    /// Whether the source may hold more. An error waits here until the text before it is used up.
    more: Result<bool, Refusal>,
}

impl<R: Read> Stream<R> {
    pub fn new(source: R, dialect: Dialect) -> Self {
        let (decoder, text) = (Decoder::new(source), String::new());
        Self { decoder, dialect, text, taken: 0, mark: (0, Position::START), more: Ok(true) }
    }

    /// The line that reading has reached.
    pub fn line(&mut self) -> u64 {
        self.position().line
    }

    /// Moves to the next document, past any byte order mark, and says whether there is one.
    pub fn has_document(&mut self) -> Result<bool, Refusal> {
        while self.eat(BYTE_ORDER_MARK)? {}
        Ok(self.peek()?.is_some())
    }

    /// The next character that is not white space.
    pub fn peek(&mut self) -> Result<Option<char>, Refusal> {
        loop {
            self.taken = self.text.len() - self.unread().trim_start_matches(is_space).len();
            let next = self.unread().chars().next();
            if next.is_some() || !self.refill()? {
                return Ok(next);
            }
        }
    }

    /// Lends the next value to `read`.
    pub fn with_value<T>(&mut self, read: impl FnOnce(Value<'_>) -> T) -> Result<T, Refusal> {
        self.peek()?;
        loop {
            let failure = match parse_prefix(self.unread(), self.dialect) {
                Ok((value, length)) if self.is_whole(length) => {
                    if length > MAX_DOCUMENT_BYTES {
                        return Err(self.too_large());
                    }
                    let result = read(value);
                    self.taken += length;
                    return Ok(result);
                }
                Ok(_) => None,
                Err(failure) => Some(failure),
            };
            self.recover(failure)?;
        }
    }

    pub fn value(&mut self) -> Result<Value<'static>, Refusal> {
        self.with_value(|value| value.into_owned())
    }

    /// Walks the next object, and returns the members for which `read` gave a value. `read` must
    /// take or skip each member's value.
    pub fn object(
        &mut self,
        mut read: impl FnMut(&mut Self, &str) -> Result<Option<Value<'static>>, Refusal>,
    ) -> Result<Value<'static>, Refusal> {
        let mut members = Vec::new();
        self.each(('{', '}'), |stream| {
            stream.expect_next('"')?;
            let key = stream.with_value(|key| key.as_str().unwrap_or_default().to_owned())?;
            stream.expect(':')?;
            if let Some(value) = read(stream, &key).map_err(|refusal| refusal.at(&key))? {
                members.push((key.into(), value));
                // Sorted as it grows, so that a repeated key cannot pile up.
                sort_members(&mut members)?;
            }
            Ok(())
        })?;
        Ok(Value::Object(members))
    }

    /// Walks the next array. `read` must take or skip each item.
    pub fn array(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let mut index = 0;
        self.each(('[', ']'), |stream| {
            index += 1;
            read(stream).map_err(|refusal| refusal.at_index(index - 1))
        })
    }

    /// Takes the next value if it is `wanted`, and otherwise skips it.
    pub fn value_if(&mut self, wanted: bool) -> Result<Option<Value<'static>>, Refusal> {
        if wanted { self.value().map(Some) } else { self.skip(0).map(|()| None) }
    }

    fn skip(&mut self, nesting: usize) -> Result<(), Refusal> {
        if nesting > MAX_NESTING {
            let message = format!("expected at most {MAX_NESTING} levels of nesting");
            return Err(self.located(Refusal::new(Code::TooDeep, message), 0));
        }
        let first = self.peek()?;
        loop {
            let failure = match (skip_prefix(self.unread()), first) {
                (Ok(length), _) if self.is_whole(length) => {
                    self.taken += length;
                    return Ok(());
                }
                (Ok(_), _) => None,
                // A container that runs past the text in hand is walked, never held whole.
                (Err(Failure { ran_out: true, .. }), Some('{')) => {
                    return self
                        .object(|stream, _| stream.skip(nesting + 1).map(|()| None))
                        .map(drop);
                }
                (Err(Failure { ran_out: true, .. }), Some('[')) => {
                    return self.array(|stream| stream.skip(nesting + 1));
                }
                (Err(failure), _) => Some(failure),
            };
            self.recover(failure)?;
        }
    }

    fn each(
        &mut self,
        (open, close): (char, char),
        mut read: impl FnMut(&mut Self) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        self.expect(open)?;
        if self.eat(close)? {
            return Ok(());
        }
        read(self)?;
        while self.eat(',')? {
            read(self)?;
        }
        self.expect(close)
    }

    fn eat(&mut self, character: char) -> Result<bool, Refusal> {
        let found = self.peek()? == Some(character);
        if found {
            self.taken += character.len_utf8();
        }
        Ok(found)
    }

    fn expect(&mut self, character: char) -> Result<(), Refusal> {
        self.expect_next(character)?;
        self.taken += character.len_utf8();
        Ok(())
    }

    fn expect_next(&mut self, character: char) -> Result<(), Refusal> {
        let message = match self.peek()? {
            Some(next) if next == character => return Ok(()),
            Some(next) => format!("expected {character:?}, found {next:?}"),
            None => "the text ends in the middle of a value".to_owned(),
        };
        Err(self.located(Refusal::new(Code::InvalidJson, message), 0))
    }

    fn unread(&self) -> &str {
        self.text.split_at(self.taken).1
    }

    /// A number that ends where the text in hand does may go on.
    fn is_whole(&self, length: usize) -> bool {
        length < self.unread().len() || self.more == Ok(false)
    }

    /// Makes another try at the next value worthwhile, or gives up on it.
    fn recover(&mut self, failure: Option<Failure>) -> Result<(), Refusal> {
        let Some(failure) = failure else { return self.refill().map(drop) };
        if failure.ran_out && self.refill()? {
            return Ok(());
        }
        if self.dialect == Dialect::Report {
            let mended = repair(self.unread());
            if mended != self.unread() {
                self.text.replace_range(self.taken.., &mended);
                return Ok(());
            }
        }
        Err(self.located(failure.refusal, failure.offset))
    }

    /// Doubles the unread text, which keeps the cost of parsing it again linear.
    fn refill(&mut self) -> Result<bool, Refusal> {
        let unread = self.unread().len();
        match self.more.clone() {
            Ok(true) if unread > MAX_DOCUMENT_BYTES => return Err(self.too_large()),
            Ok(true) => {}
            Ok(false) => return Ok(false),
            Err(refusal) => return Err(self.located(refusal, unread)),
        }
        self.mark = (0, self.position());
        self.text.drain(..self.taken);
        self.taken = 0;
        let wanted = unread.min(MAX_DOCUMENT_BYTES - unread).max(CHUNK_BYTES);
        self.text.reserve_exact(wanted);
        self.more = self.decoder.read_onto(&mut self.text, wanted);
        Ok(true)
    }

    fn position(&mut self) -> Position {
        let (offset, position) = self.mark;
        self.mark = (self.taken, position.after(self.text.split_at(offset).1, self.taken - offset));
        self.mark.1
    }

    /// Adds the place that lies `ahead` bytes into the unread text.
    fn located(&mut self, refusal: Refusal, ahead: usize) -> Refusal {
        refusal.adding(self.position().after(self.unread(), ahead))
    }

    fn too_large(&self) -> Refusal {
        Refusal::new(
            Code::TooLarge,
            format!("expected a document of at most {MAX_DOCUMENT_BYTES} bytes"),
        )
    }
}
