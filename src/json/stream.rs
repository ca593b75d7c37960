//! JSON from a source of any length, a value at a time, in memory that follows the largest value.

use std::io::Read;

use super::build::LargeIntegers;
use super::decode::Decoder;
use super::limits::MAX_DOCUMENT_BYTES;
use super::parse::{Failure, Position, is_space, parse_prefix};
use super::value::Value;
use crate::refusal::{Code, Refusal};

const CHUNK_BYTES: usize = 128 << 10;
const BYTE_ORDER_MARK: char = '\u{feff}';

pub(crate) struct Stream<R> {
    decoder: Decoder<R>,
    large_integers: LargeIntegers,
    /// Rewrites text that does not parse, so that it can be tried again.
    repair: Option<fn(&str) -> String>,
    text: String,
    /// How much of `text` has been read.
    taken: usize,
    /// A known place in `text`, at or before `taken`.
    mark: (usize, Position),
    /// Whether the source may hold more. An error waits here until the text before it is used up.
    more: Result<bool, Refusal>,
}

impl<R: Read> Stream<R> {
    pub fn new(source: R) -> Self {
        Self {
            decoder: Decoder::new(source),
            large_integers: LargeIntegers::Refuse,
            repair: None,
            text: String::new(),
            taken: 0,
            mark: (0, Position::START),
            more: Ok(true),
        }
    }

    /// Reads input whose numbers must be known exactly, whatever their size.
    pub fn exact(source: R) -> Self {
        Self { large_integers: LargeIntegers::Keep, ..Self::new(source) }
    }

    /// Reads input that is never sealed, and so may be rounded and repaired.
    pub fn lenient(source: R, repair: fn(&str) -> String) -> Self {
        Self { large_integers: LargeIntegers::Round, repair: Some(repair), ..Self::new(source) }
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
            self.taken +=
                self.unread().bytes().take_while(|byte| is_space(char::from(*byte))).count();
            let next = self.unread().chars().next();
            if next.is_some() || !self.refill()? {
                return Ok(next);
            }
        }
    }

    /// Passes the next value to `read`.
    pub fn with_value<T>(&mut self, read: impl FnOnce(Value<'_>) -> T) -> Result<T, Refusal> {
        self.peek()?;
        loop {
            let failure = match parse_prefix(self.unread(), self.large_integers) {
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

    /// Passes the next object to `read`, if all of it is in hand and parses as it is.
    pub fn try_object<T>(&mut self, read: impl FnOnce(&Value<'_>) -> T) -> Option<T> {
        let (value, length) = parse_prefix(self.unread(), self.large_integers).ok()?;
        let result = value.is_object().then(|| read(&value))?;
        self.taken += length;
        Some(result)
    }

    pub fn value(&mut self) -> Result<Value<'static>, Refusal> {
        self.with_value(|value| value.into_owned())
    }

    /// Takes the next character if it is this one.
    pub fn eat(&mut self, character: char) -> Result<bool, Refusal> {
        let found = self.peek()? == Some(character);
        if found {
            self.taken += character.len_utf8();
        }
        Ok(found)
    }

    /// Takes `length` bytes of the unread text.
    pub fn advance(&mut self, length: usize) {
        self.taken += length;
    }

    pub fn unread(&self) -> &str {
        self.text.split_at(self.taken).1
    }

    /// A number that ends where the text in hand does may go on.
    pub fn is_whole(&self, length: usize) -> bool {
        length < self.unread().len() || self.more == Ok(false)
    }

    /// Makes another try at the next value worthwhile, or gives up on it.
    pub fn recover(&mut self, failure: Option<Failure>) -> Result<(), Refusal> {
        let Some(failure) = failure else { return self.refill().map(drop) };
        if failure.ran_out && self.refill()? {
            return Ok(());
        }
        if let Some(repair) = self.repair {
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
    pub fn located(&mut self, refusal: Refusal, ahead: usize) -> Refusal {
        refusal.adding(self.position().after(self.unread(), ahead))
    }

    fn too_large(&self) -> Refusal {
        Refusal::new(
            Code::TooLarge,
            format!("expected a document of at most {MAX_DOCUMENT_BYTES} bytes"),
        )
    }
}
