//! Boxes, atoms and exact numbers, as they are written.

use std::collections::BTreeMap;
use std::fmt;
use std::num::{IntErrorKind, ParseIntError};

use serde::{Deserialize, Serialize, Serializer};

use crate::json::{Json, MAX_EXACT_INTEGER, Value, parse};
use crate::refusal::quoted;

pub(crate) const MAX_VARIABLES: usize = 64;
/// In one list.
pub(crate) const MAX_ATOMS: usize = 1024;

/// `None` is an integer beyond 128 bits: well formed, but out of scope.
pub(super) type Integer = Option<i128>;

pub(super) type Bounds = BTreeMap<String, Range>;

/// `sum(coeff * variable) + const <= 0`, or `< 0` when strict.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Atom {
    pub coeff: BTreeMap<String, Ratio>,
    #[serde(rename = "const")]
    pub constant: Option<Ratio>,
    pub strict: Option<bool>,
}

/// The denominator is not zero.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Json")]
pub(super) struct Ratio {
    pub numerator: Integer,
    pub denominator: Integer,
}

impl TryFrom<Json> for Ratio {
    type Error = String;

    fn try_from(json: Json) -> Result<Self, String> {
        let value = reparse(&json)?;
        let (numerator, denominator) = match value.items() {
            [numerator, denominator] => (integer(numerator)?, integer(denominator)?),
            _ => (integer(&value)?, Some(1)),
        };
        if denominator == Some(0) {
            return Err("expected a denominator other than 0".into());
        }
        Ok(Self { numerator, denominator })
    }
}

/// Inclusive.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Json")]
pub(super) struct Range {
    pub low: Integer,
    pub high: Integer,
}

impl TryFrom<Json> for Range {
    type Error = String;

    fn try_from(json: Json) -> Result<Self, String> {
        let value = reparse(&json)?;
        let (low, high) =
            match (value.items(), value.members().len(), value.get("lo"), value.get("hi")) {
                ([low, high], ..) | (_, 2, Some(low), Some(high)) => (low, high),
                _ => return Err(r#"expected [low, high] or {"lo": low, "hi": high}"#.into()),
            };
        Ok(Self { low: integer(low)?, high: integer(high)? })
    }
}

fn reparse(json: &Json) -> Result<Value<'_>, String> {
    parse(json.as_str()).map_err(|refusal| refusal.message().to_owned())
}

fn integer(value: &Value<'_>) -> Result<Integer, String> {
    match (value, value.as_integer()) {
        (_, Some(whole)) => Ok(Some(whole.into())),
        (Value::Number(number), None) if number.fract() == 0.0 => {
            Err("expected an integer beyond 2^53 to be quoted as a decimal string".into())
        }
        (Value::Number(number), None) => Err(format!(
            "expected an integer, found {number}; write a fraction exactly, as [numerator, denominator]"
        )),
        (Value::String(text), None) => {
            let all_digits =
                text.strip_prefix('-').unwrap_or(text).bytes().all(|byte| byte.is_ascii_digit());
            match text.parse::<i128>().as_ref().map_err(ParseIntError::kind) {
                Ok(whole) if all_digits => Ok(Some(*whole)),
                Err(IntErrorKind::PosOverflow | IntErrorKind::NegOverflow) if all_digits => {
                    Ok(None)
                }
                _ => Err(format!("expected a decimal integer, found {}", quoted(text))),
            }
        }
        (other, None) => {
            Err(format!("expected an integer or [numerator, denominator], found {}", other.kind()))
        }
    }
}

/// An integer that is written as a number up to 2^53, and as a decimal string beyond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "Json")]
pub(crate) struct Exact(pub i128);

impl TryFrom<Json> for Exact {
    type Error = String;

    fn try_from(json: Json) -> Result<Self, String> {
        integer(&reparse(&json)?)?.map(Self).ok_or_else(|| "expected an integer of 128 bits".into())
    }
}

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match i64::try_from(self.0) {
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

/// A value for every variable.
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
