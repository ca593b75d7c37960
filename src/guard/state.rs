//! Exact integers, and a value for every variable, as they are sealed.

use std::collections::BTreeMap;
use std::fmt;

use num_bigint::BigInt;
use serde::{Deserialize, Serialize, Serializer};

use super::scope::MAX_DIGITS;
use crate::json::{Json, MAX_EXACT_INTEGER, Value, parse, whole_digits};
use crate::refusal::{Code, Refusal, quoted};

/// An integer that is written as a number up to 2^53, and as a decimal string beyond.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Json")]
pub(crate) struct Exact(pub(super) BigInt);

impl TryFrom<Json> for Exact {
    type Error = String;

    fn try_from(json: Json) -> Result<Self, String> {
        let integer = parse(json.as_str()).and_then(|value| read_integer(&value));
        integer.map(Self).map_err(|refusal| refusal.message().to_owned())
    }
}

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match i64::try_from(&self.0) {
            Ok(small) if small.unsigned_abs() <= MAX_EXACT_INTEGER => {
                serializer.serialize_i64(small)
            }
            _ => serializer.collect_str(&self.0),
        }
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Reads a number exactly, or refuses it.
pub(super) fn read_integer(value: &Value<'_>) -> Result<BigInt, Refusal> {
    let not_whole = |found: &dyn fmt::Display| {
        invalid(format!(
            "expected an integer, found {found}; write a fraction exactly, as [numerator, denominator]"
        ))
    };
    match (value, value.as_integer()) {
        (Value::Literal(_, spelling), _) => {
            read_digits(&whole_digits(spelling).ok_or_else(|| not_whole(&quoted(spelling)))?)
        }
        (_, Some(whole)) => Ok(whole.into()),
        (Value::Number(number), None) if number.fract() == 0.0 => {
            Err(invalid("expected an integer beyond 2^53 to be quoted as a decimal string"))
        }
        (Value::Number(number), None) => Err(not_whole(number)),
        (Value::String(text), None) => read_digits(text),
        (other, None) => Err(other.unexpected("an integer or [numerator, denominator]")),
    }
}

pub(super) fn read_digits(text: &str) -> Result<BigInt, Refusal> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    if digits.len() > MAX_DIGITS {
        return Err(Refusal::new(
            Code::TooLarge,
            format!("expected an integer of at most {MAX_DIGITS} digits"),
        ));
    }
    let integer = text.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()));
    integer.ok_or_else(|| invalid(format!("expected a decimal integer, found {}", quoted(text))))
}

pub(super) fn invalid(message: impl Into<String>) -> Refusal {
    Refusal::new(Code::InvalidValue, message)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct State(pub(super) BTreeMap<String, Exact>);

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> =
            self.0.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        formatter.write_str(&pairs.join(", "))
    }
}
