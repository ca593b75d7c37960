//! The protocol's two checked scalars: bounded text and a finite score.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::json::{Digest, read_parsed, spell_number};
use crate::refusal::{Code, Refusal, clip};

/// Counted in UTF-16 code units, as JavaScript counts a string's length.
pub(crate) const MAX_TEXT_UNITS: usize = 4096;

/// A string of 1 to 4,096 UTF-16 code units. Make one with [`str::parse`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(Arc<str>);

impl Text {
    /// The most characters that always fit, with room for an ellipsis.
    const SURE_FIT: usize = MAX_TEXT_UNITS / 2 - 1;

    /// Text that the Forge composes or takes from a report, made to fit.
    pub(crate) fn fitted(text: &str) -> Self {
        match text {
            "" => Self("(unnamed)".into()),
            _ => text.parse().unwrap_or_else(|_| Self(clip(text, Self::SURE_FIT).into())),
        }
    }
}

impl FromStr for Text {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let units = || text.encode_utf16().count();
        if text.is_empty() || (text.len() > MAX_TEXT_UNITS && units() > MAX_TEXT_UNITS) {
            let message =
                format!("expected text of 1 to {MAX_TEXT_UNITS} UTF-16 units, found {}", units());
            return Err(Refusal::new(Code::InvalidValue, message));
        }
        Ok(Self(text.into()))
    }
}

impl From<Digest> for Text {
    fn from(digest: Digest) -> Self {
        Self(digest.as_str().into())
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_parsed(deserializer)
    }
}

impl JsonSchema for Text {
    fn schema_name() -> Cow<'static, str> {
        "Text".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "minLength": 1, "maxLength": MAX_TEXT_UNITS })
    }
}

/// A finite number. Make one with `Score::try_from(0.9)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize)]
#[serde(transparent)]
pub struct Score(f64);

impl Score {
    pub(crate) const ZERO: Self = Self(0.0);

    /// `part / whole`, or zero when there is no whole.
    pub(crate) fn share(part: f64, whole: f64) -> Self {
        Self::try_from(part / whole).unwrap_or(Self::ZERO)
    }

    /// The number itself.
    pub fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Score {
    type Error = Refusal;

    fn try_from(number: f64) -> Result<Self, Refusal> {
        if number.is_finite() {
            Ok(Self(number))
        } else {
            Err(Refusal::new(
                Code::InvalidValue,
                format!("expected a finite number, found {number}"),
            ))
        }
    }
}

/// Shows the number as it is sealed.
impl fmt::Display for Score {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        spell_number(self.0, |text| formatter.write_str(text))
    }
}

impl<'de> Deserialize<'de> for Score {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::try_from(f64::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl JsonSchema for Score {
    fn schema_name() -> Cow<'static, str> {
        "Score".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "number" })
    }
}
