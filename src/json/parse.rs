//! Text to [`Value`], with errors that give the cause and the place. `serde_json` reads the tokens.

use std::fmt;

use serde::de::IgnoredAny;

use super::build::{Builder, LargeIntegers};
use super::value::Value;
use crate::refusal::{Code, Refusal};

const CONFLICT_MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];
const CONFLICT: &str = "found the marker of a git merge conflict; two ledgers cannot be merged, so keep the target branch's and judge the other side's fix again";
const LFS_POINTER: &str =
    "found a Git LFS pointer in place of the file; fetch the file with `git lfs pull`";

/// A parse that failed, with the position still counted from the start of the text it was given.
pub(crate) struct Failure {
    pub refusal: Refusal,
    pub offset: usize,
    /// More text could make it succeed.
    pub ran_out: bool,
}

/// Parses exactly one value.
pub(crate) fn parse(text: &str) -> Result<Value<'_>, Refusal> {
    let failure = match parse_prefix(text, LargeIntegers::Refuse) {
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
pub(super) fn parse_prefix(
    text: &str,
    large_integers: LargeIntegers,
) -> Result<(Value<'_>, usize), Failure> {
    let mut tokens = serde_json::Deserializer::from_str(text);
    let mut builder = Builder::new(large_integers, text);
    match builder.build(&mut tokens) {
        Ok(value) => Ok((value, tokens.into_iter::<IgnoredAny>().byte_offset())),
        Err(error) => {
            let failure = Failure::of(&error, text);
            Err(Failure { refusal: builder.explain(failure.refusal), ..failure })
        }
    }
}

impl Failure {
    pub fn of(error: &serde_json::Error, text: &str) -> Self {
        let earlier_lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let next = earlier_lines.map(str::len).sum::<usize>() + error.column();
        let offset = next.saturating_sub(1);
        let described = error.to_string();
        let cause = described.split(" at line ").next().unwrap_or_default();
        let line =
            text.split_inclusive('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
        let (code, message) = match (cause, text.as_bytes().get(offset)) {
            _ if CONFLICT_MARKERS.iter().any(|marker| line.starts_with(marker)) => {
                (Code::InvalidJson, CONFLICT)
            }
            _ if line.starts_with("version https://git-lfs") => (Code::InvalidJson, LFS_POINTER),
            _ if error.is_eof() => (Code::InvalidJson, "the text ends in the middle of a value"),
            ("number out of range", _) => (Code::InexactNumber, "expected a finite number"),
            ("lone leading surrogate in hex escape" | "unexpected end of hex escape", _) => {
                (Code::InvalidUnicode, "a string holds a lone surrogate")
            }
            (_, Some(b'/' | b'#')) => (Code::InvalidJson, "JSON allows no comments"),
            ("expected value" | "invalid number", Some(b'N' | b'I')) => {
                (Code::InvalidJson, "expected a value; JSON has no NaN or Infinity")
            }
            (_, Some(b'`')) => (Code::InvalidJson, "expected JSON with no Markdown fence"),
            (_, Some(b'\'')) => (Code::InvalidJson, "JSON strings take double quotes"),
            ("expected value", Some(b'<')) => (Code::InvalidJson, "expected JSON, found markup"),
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
