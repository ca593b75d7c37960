//! Text to [`Value`]. `serde_json` reads the tokens; this refuses what two parsers could read
//! differently, because a seal must mean one thing to everyone.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::value::{MAX_EXACT_INTEGER, Member, key_order};
use super::{Code, Refusal, Value, write_number};

/// Arrays and objects inside one another, in a whole document. Below `serde_json`'s own 128.
pub(crate) const MAX_NESTING: usize = 100;
/// Values in one document. Bytes alone do not bound memory: `0,` grows sixteen-fold when parsed.
pub(crate) const MAX_VALUES: usize = 2_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// Input that may be sealed.
    Strict,
    /// Another tool's report, which is never sealed: large integers are rounded, and the stream
    /// mends what JavaScript and Python write beyond RFC 8259.
    Report,
}

/// A parse that failed, with the position still counted from the start of the text it was given.
pub(super) struct Failure {
    pub refusal: Refusal,
    pub offset: usize,
    /// More text could make it succeed.
    pub ran_out: bool,
}

/// Parses exactly one value.
pub(crate) fn parse(text: &str) -> Result<Value<'_>, Refusal> {
    let failure = match parse_prefix(text, Dialect::Strict) {
        Ok((value, end)) => {
            let rest = text.split_at(end).1.trim_start_matches(is_space);
            if rest.is_empty() {
                return Ok(value);
            }
            let refusal = Refusal::new(Code::InvalidJson, "more text follows the value");
            Failure { refusal, offset: text.len() - rest.len(), ran_out: false }
        }
        Err(failure) => failure,
    };
    Err(failure.refusal.adding(Position::START.after(text, failure.offset)))
}

pub(crate) fn parse_bytes(bytes: &[u8]) -> Result<Value<'_>, Refusal> {
    match str::from_utf8(bytes) {
        Ok(text) => parse(text),
        Err(error) => {
            let message = format!("expected UTF-8, but byte {} is not", error.valid_up_to() + 1);
            let refusal = Refusal::new(Code::InvalidUnicode, message);
            // The text before the fault ends in the middle of the value that holds it.
            let cut_short = parse_bytes(bytes.split_at(error.valid_up_to()).0).err();
            Err(refusal.at(cut_short.as_ref().map_or("", Refusal::path)))
        }
    }
}

pub(super) fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\r' | '\n')
}

/// Parses the value that `text` starts with, and says where it ends.
pub(super) fn parse_prefix(text: &str, dialect: Dialect) -> Result<(Value<'_>, usize), Failure> {
    let mut tokens = serde_json::Deserializer::from_str(text);
    let mut builder = Builder::new(dialect);
    match (&mut builder).deserialize(&mut tokens) {
        Ok(value) => Ok((value, tokens.into_iter::<IgnoredAny>().byte_offset())),
        Err(error) => {
            let mut failure = Failure::of(&error, text);
            let cause = builder.refusal.unwrap_or(failure.refusal);
            failure.refusal = builder.trail.iter().fold(cause, Refusal::at);
            Err(failure)
        }
    }
}

/// Checks the syntax of the value that `text` starts with, and says where it ends.
pub(super) fn skip_prefix(text: &str) -> Result<usize, Failure> {
    let mut tokens = serde_json::Deserializer::from_str(text);
    match de::Deserialize::deserialize(&mut tokens) {
        Ok(IgnoredAny) => Ok(tokens.into_iter::<IgnoredAny>().byte_offset()),
        Err(error) => Err(Failure::of(&error, text)),
    }
}

impl Failure {
    fn of(error: &serde_json::Error, text: &str) -> Self {
        let earlier_lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let next = earlier_lines.map(str::len).sum::<usize>() + error.column();
        let offset = next.saturating_sub(1);
        let described = error.to_string();
        let cause = described.split(" at line ").next().unwrap_or_default();
        let (code, message) = match (cause, text.as_bytes().get(offset)) {
            _ if error.is_eof() => (Code::InvalidJson, "the text ends in the middle of a value"),
            ("number out of range", _) => (Code::InexactNumber, "expected a finite number"),
            ("lone leading surrogate in hex escape" | "unexpected end of hex escape", _) => {
                (Code::InvalidUnicode, "a string holds a lone surrogate")
            }
            (_, Some(b'/' | b'#')) => (Code::InvalidJson, "JSON allows no comments"),
            ("trailing comma", _) => (Code::InvalidJson, "JSON allows no trailing comma"),
            (_, Some(b'\n' | b'\r')) => {
                (Code::InvalidJson, "the line ends in the middle of a value")
            }
            _ => (Code::InvalidJson, cause),
        };
        // A number that is cut short, such as `1e`, is reported as invalid rather than as unfinished.
        let ran_out = error.is_eof() || next >= text.len();
        Self { refusal: Refusal::new(code, message), offset, ran_out }
    }
}

/// A place in a text, as an editor counts it.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub line: u64,
    column: u64,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };

    /// The place `offset` bytes into a `text` that starts here.
    pub fn after(self, text: &str, offset: usize) -> Self {
        let passed = text.as_bytes().get(..offset).unwrap_or(text.as_bytes());
        let characters =
            |bytes: &[u8]| bytes.iter().filter(|byte| **byte & 0xC0 != 0x80).count() as u64;
        match memchr::memrchr(b'\n', passed) {
            None => Self { line: self.line, column: self.column + characters(passed) },
            Some(last) => Self {
                line: self.line + memchr::memchr_iter(b'\n', passed).count() as u64,
                column: characters(passed.split_at(last).1),
            },
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "(line {}, column {})", self.line, self.column)
    }
}

/// Sorts `members` into canonical order, and refuses a key that occurs twice.
pub(super) fn sort_members(members: &mut [Member<'_>]) -> Result<(), Refusal> {
    members.sort_unstable_by(|(left, _), (right, _)| key_order(left, right));
    match members.iter().zip(members.iter().skip(1)).find(|(left, right)| left.0 == right.0) {
        Some(((key, _), _)) => {
            Err(Refusal::new(Code::DuplicateKey, "expected each key once").at(key))
        }
        None => Ok(()),
    }
}

pub(super) struct Builder<'a> {
    dialect: Dialect,
    nesting: usize,
    values: usize,
    /// Members of all open objects, so that each finished object is allocated once, at its size.
    members: Vec<Member<'a>>,
    /// serde's error type cannot carry a [`Refusal`], so it waits here.
    refusal: Option<Refusal>,
    /// The path to an error, innermost step first.
    trail: Vec<String>,
}

impl Builder<'_> {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            nesting: 0,
            values: 0,
            members: Vec::new(),
            refusal: None,
            trail: Vec::new(),
        }
    }

    #[cold]
    fn refuse<E: de::Error>(&mut self, refusal: Refusal) -> E {
        E::custom(self.refusal.insert(refusal))
    }

    fn descend<E: de::Error>(&mut self) -> Result<(), E> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            let message = format!("expected at most {MAX_NESTING} levels of nesting");
            return Err(self.refuse(Refusal::new(Code::TooDeep, message)));
        }
        Ok(())
    }

    fn integer<'a, E: de::Error>(&mut self, integer: i128) -> Result<Value<'a>, E> {
        if integer.unsigned_abs() <= MAX_EXACT_INTEGER.into() {
            return Ok(Value::Number(integer as i64 as f64));
        }
        let double = integer as f64;
        let mut sealed = String::new();
        write_number(&mut sealed, double);
        if self.dialect == Dialect::Report
            || double as i128 == integer
            || sealed == integer.to_string()
        {
            return Ok(Value::Number(double));
        }
        let message = format!("{integer} would be sealed as {sealed}; quote it as a string");
        Err(self.refuse(Refusal::new(Code::InexactNumber, message)))
    }
}

impl<'a> DeserializeSeed<'a> for &mut Builder<'a> {
    type Value = Value<'a>;

    fn deserialize<D: de::Deserializer<'a>>(self, tokens: D) -> Result<Value<'a>, D::Error> {
        self.values += 1;
        if self.values > MAX_VALUES {
            let message = format!("expected at most {MAX_VALUES} values in one document");
            return Err(self.refuse(Refusal::new(Code::TooLarge, message)));
        }
        tokens.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for &mut Builder<'a> {
    type Value = Value<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value<'a>, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value<'a>, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E: de::Error>(self, integer: i64) -> Result<Value<'a>, E> {
        self.integer(integer.into())
    }

    fn visit_u64<E: de::Error>(self, integer: u64) -> Result<Value<'a>, E> {
        self.integer(integer.into())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Value<'a>, E> {
        if !number.is_finite() {
            return Err(self.refuse(Refusal::new(Code::InexactNumber, "expected a finite number")));
        }
        Ok(Value::Number(number))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Value<'a>, E> {
        Ok(Value::String(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value<'a>, E> {
        Ok(Value::String(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut sequence: A) -> Result<Value<'a>, A::Error> {
        self.descend()?;
        let mut items = Vec::new();
        while let Some(item) = sequence
            .next_element_seed(&mut *self)
            .inspect_err(|_| self.trail.push(format!("[{}]", items.len())))?
        {
            if items.is_empty() {
                // Not the usual four: `[[[[0]]]]` would otherwise take four times the memory.
                items.reserve_exact(1);
            }
            items.push(item);
        }
        self.nesting -= 1;
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Value<'a>, A::Error> {
        self.descend()?;
        let first = self.members.len();
        while let Some(Key(key)) = map.next_key()? {
            let value = map
                .next_value_seed(&mut *self)
                .inspect_err(|_| self.trail.push(key.to_string()))?;
            self.members.push((key, value));
        }
        let mut members = self.members.split_off(first);
        sort_members(&mut members).map_err(|refusal| self.refuse(refusal))?;
        self.nesting -= 1;
        Ok(Value::Object(members))
    }
}

#[derive(serde::Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);
