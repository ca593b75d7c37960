//! Tokens to a [`Value`], refusing what two parsers could read differently: a seal must mean one
//! thing to everyone.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::limits::{MAX_NESTING, MAX_VALUES, too_nested};
use super::literal::{Spellings, whole_digits};
use super::scalar::{MAX_EXACT_INTEGER, exact_integer, spell_number};
use super::value::{Member, Value, key_order};
use crate::refusal::{Code, Refusal};

/// What becomes of an integer that a double cannot hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LargeIntegers {
    /// The input may be sealed, so it must not change.
    Refuse,
    /// The input is another tool's report, which is never sealed.
    Round,
    /// The input is never sealed and must not be rounded, so each such number keeps its spelling.
    Keep,
}

/// Sorts `members` into canonical order, and refuses a key that occurs twice.
pub(crate) fn sort_members(members: &mut [Member<'_>]) -> Result<(), Refusal> {
    members.sort_unstable_by(|(left, _), (right, _)| key_order(left, right));
    match members.iter().zip(members.iter().skip(1)).find(|(left, right)| left.0 == right.0) {
        Some(((key, _), _)) => {
            Err(Refusal::new(Code::DuplicateKey, "expected each key once").at(key))
        }
        None => Ok(()),
    }
}

pub(super) struct Builder<'a> {
    large_integers: LargeIntegers,
    nesting: usize,
    values: usize,
    numbers: usize,
    spellings: Spellings<'a>,
    /// Members of all open objects, so that each finished object is allocated once, at its size.
    /// The value being read is written into the last: returning it through serde costs more.
    members: Vec<Member<'a>>,
    /// serde's error type cannot carry a [`Refusal`], so it waits here.
    refusal: Option<Refusal>,
    /// The path to an error, innermost step first.
    trail: Vec<String>,
}

impl<'a> Builder<'a> {
    /// `text` is what the tokens come from, or is empty if they do not come from text.
    pub fn new(large_integers: LargeIntegers, text: &'a str) -> Self {
        Self {
            large_integers,
            nesting: 0,
            values: 0,
            numbers: 0,
            spellings: Spellings::new(text),
            members: Vec::with_capacity(16),
            refusal: None,
            trail: Vec::new(),
        }
    }

    pub fn build<D: de::Deserializer<'a>>(&mut self, tokens: D) -> Result<Value<'a>, D::Error> {
        self.members.push(Member::default());
        self.deserialize(tokens).map(|()| self.pop())
    }

    /// After a failure: its cause and path. `syntax` is the cause unless the builder refused.
    pub fn explain(self, syntax: Refusal) -> Refusal {
        self.trail.iter().fold(self.refusal.unwrap_or(syntax), Refusal::at)
    }

    /// Fills in the value that is being read.
    fn put<E>(&mut self, value: Value<'a>) -> Result<(), E> {
        if let Some((_, slot @ Value::Null)) = self.members.last_mut() {
            *slot = value;
        }
        Ok(())
    }

    fn pop(&mut self) -> Value<'a> {
        self.members.pop().unwrap_or_default().1
    }

    fn refuse<E: de::Error>(&mut self, refusal: Refusal) -> E {
        E::custom(self.refusal.insert(refusal))
    }

    fn descend<E: de::Error>(&mut self) -> Result<(), E> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(self.refuse(too_nested()));
        }
        Ok(())
    }

    fn integer<E: de::Error>(&mut self, integer: i128) -> Result<(), E> {
        self.numbers += 1;
        if integer.unsigned_abs() <= MAX_EXACT_INTEGER.into() {
            return self.put(Value::Number(integer as i64 as f64));
        }
        let double = integer as f64;
        if self.large_integers == LargeIntegers::Keep {
            return self.put(Value::Literal(double, integer.to_string().into()));
        }
        let sealed = spell_number(double, str::to_owned);
        if self.large_integers == LargeIntegers::Round
            || double as i128 == integer
            || sealed == integer.to_string()
        {
            return self.put(Value::Number(double));
        }
        let message = format!("{integer} would be sealed as {sealed}; quote it as a string");
        Err(self.refuse(Refusal::new(Code::InexactNumber, message)))
    }
}

impl<'a> DeserializeSeed<'a> for &mut Builder<'a> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'a>>(self, tokens: D) -> Result<(), D::Error> {
        self.values += 1;
        if self.values > MAX_VALUES {
            let message = format!("expected at most {MAX_VALUES} values in one document");
            return Err(self.refuse(Refusal::new(Code::TooLarge, message)));
        }
        tokens.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for &mut Builder<'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.put(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<(), E> {
        self.put(Value::Bool(flag))
    }

    fn visit_i64<E: de::Error>(self, integer: i64) -> Result<(), E> {
        self.integer(integer.into())
    }

    fn visit_u64<E: de::Error>(self, integer: u64) -> Result<(), E> {
        self.integer(integer.into())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
        if !number.is_finite() {
            return Err(self.refuse(Refusal::new(Code::InexactNumber, "expected a finite number")));
        }
        self.numbers += 1;
        let literal = match (self.large_integers, exact_integer(number)) {
            (LargeIntegers::Keep, _) => self.spellings.nth(self.numbers),
            (LargeIntegers::Refuse, Some(whole)) => self
                .spellings
                .nth(self.numbers)
                .filter(|digits| whole_digits(digits) != Some(whole.to_string())),
            _ => None,
        };
        self.put(
            literal.map_or(Value::Number(number), |digits| Value::Literal(number, digits.into())),
        )
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<(), E> {
        self.put(Value::String(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.put(Value::String(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut sequence: A) -> Result<(), A::Error> {
        self.descend()?;
        let mut items = Vec::new();
        loop {
            self.members.push(Member::default());
            let read = sequence.next_element_seed(&mut *self);
            let has_item = read.inspect_err(|_| self.trail.push(format!("[{}]", items.len())))?;
            let (Some(()), item) = (has_item, self.pop()) else { break };
            if items.is_empty() {
                // Not the usual four: `[[[[0]]]]` would otherwise take four times the memory.
                items.reserve_exact(1);
            }
            items.push(item);
        }
        self.nesting -= 1;
        self.put(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        self.descend()?;
        let first = self.members.len();
        while let Some(()) = map.next_key_seed(Key(&mut self.members))? {
            let open = self.members.len();
            map.next_value_seed(&mut *self).inspect_err(|_| {
                self.members.truncate(open);
                self.trail.extend(self.members.pop().map(|(key, _)| key.into_owned()));
            })?;
        }
        let mut members = self.members.split_off(first);
        sort_members(&mut members).map_err(|refusal| self.refuse(refusal))?;
        self.nesting -= 1;
        self.put(Value::Object(members))
    }
}

/// Opens a member.
struct Key<'m, 'a>(&'m mut Vec<Member<'a>>);

impl<'a> DeserializeSeed<'a> for Key<'_, 'a> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'a>>(self, tokens: D) -> Result<(), D::Error> {
        tokens.deserialize_str(self)
    }
}

impl<'a> Visitor<'a> for Key<'_, 'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_borrowed_str<E>(self, key: &'a str) -> Result<(), E> {
        self.0.push((key.into(), Value::Null));
        Ok(())
    }

    fn visit_str<E>(self, key: &str) -> Result<(), E> {
        self.0.push((key.to_owned().into(), Value::Null));
        Ok(())
    }
}
