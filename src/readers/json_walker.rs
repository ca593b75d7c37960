//! Walks a JSON report of any size, holding only the members that a reader asks for.

use std::io::Read;

use serde::de::{self, IgnoredAny};

use super::json_repair::repair;
use crate::json::{Failure, MAX_NESTING, Stream, Value, sort_members, too_nested};
use crate::refusal::{Code, Refusal};

pub(super) struct Walker<R>(pub Stream<R>);

impl<R: Read> Walker<R> {
    pub fn new(text: R) -> Self {
        Self(Stream::lenient(text, repair))
    }

    /// Walks the next object, and returns the members for which `read` gave a value. `read` must
    /// take or skip each member's value.
    pub fn object(
        &mut self,
        mut read: impl FnMut(&mut Self, &str) -> Result<Option<Value<'static>>, Refusal>,
    ) -> Result<Value<'static>, Refusal> {
        let mut members = Vec::new();
        self.each(('{', '}'), |walker| {
            walker.expect_next('"')?;
            let key = walker.0.with_value(|key| key.as_str().unwrap_or_default().to_owned())?;
            walker.expect(':')?;
            if let Some(value) = read(walker, &key).map_err(|refusal| refusal.at(&key))? {
                members.push((key.into(), value));
                // Sorted as it grows, so that a repeated key cannot pile up.
                sort_members(&mut members)?;
            }
            Ok(())
        })?;
        Ok(Value::Object(members))
    }

    /// Gives `read` the next object, with at least the `wanted` members. Most objects are small, and
    /// so need no copying. Any other is walked, which skips the rest however large it is.
    pub fn record<T>(
        &mut self,
        wanted: &[&str],
        mut read: impl FnMut(&Value<'_>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        self.0.try_object(&mut read).unwrap_or_else(|| {
            read(&self.object(|walker, key| walker.value_if(wanted.contains(&key)))?)
        })
    }

    /// Walks the next array. `read` must take or skip each item.
    pub fn array(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let mut index = 0;
        self.each(('[', ']'), |walker| {
            index += 1;
            read(walker).map_err(|refusal| refusal.at_index(index - 1))
        })
    }

    /// Takes the next value if it is `wanted`, and otherwise skips it.
    pub fn value_if(&mut self, wanted: bool) -> Result<Option<Value<'static>>, Refusal> {
        if wanted { self.0.value().map(Some) } else { self.skip(0).map(|()| None) }
    }

    fn skip(&mut self, nesting: usize) -> Result<(), Refusal> {
        if nesting > MAX_NESTING {
            return Err(self.0.located(too_nested(), 0));
        }
        let first = self.0.peek()?;
        loop {
            let failure = match (skip_prefix(self.0.unread()), first) {
                (Ok(length), _) if self.0.is_whole(length) => {
                    self.0.advance(length);
                    return Ok(());
                }
                (Ok(_), _) => None,
                // A container that runs past the text in hand is walked, never held whole.
                (Err(Failure { ran_out: true, .. }), Some('{')) => {
                    return self
                        .object(|walker, _| walker.skip(nesting + 1).map(|()| None))
                        .map(drop);
                }
                (Err(Failure { ran_out: true, .. }), Some('[')) => {
                    return self.array(|walker| walker.skip(nesting + 1));
                }
                (Err(failure), _) => Some(failure),
            };
            self.0.recover(failure)?;
        }
    }

    fn each(
        &mut self,
        (open, close): (char, char),
        mut read: impl FnMut(&mut Self) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        self.expect(open)?;
        if self.0.eat(close)? {
            return Ok(());
        }
        read(self)?;
        while self.0.eat(',')? {
            read(self)?;
        }
        self.expect(close)
    }

    fn expect(&mut self, character: char) -> Result<(), Refusal> {
        self.expect_next(character)?;
        self.0.advance(character.len_utf8());
        Ok(())
    }

    fn expect_next(&mut self, character: char) -> Result<(), Refusal> {
        let message = match self.0.peek()? {
            Some(next) if next == character => return Ok(()),
            Some(next) => format!("expected {character:?}, found {next:?}"),
            None => "the text ends in the middle of a value".to_owned(),
        };
        Err(self.0.located(Refusal::new(Code::InvalidJson, message), 0))
    }
}

/// Checks the syntax of the value that `text` starts with, and says where it ends.
fn skip_prefix(text: &str) -> Result<usize, Failure> {
    let mut tokens = serde_json::Deserializer::from_str(text);
    match de::Deserialize::deserialize(&mut tokens) {
        Ok(IgnoredAny) => Ok(tokens.into_iter::<IgnoredAny>().byte_offset()),
        Err(error) => Err(Failure::of(&error, text)),
    }
}
