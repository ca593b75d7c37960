//! Free JSON: the members of an episode whose shape is the user's own.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::build::{Builder, LargeIntegers};
use super::digest::Digest;
use super::handover::exchanges_text;
use super::limits::{MAX_FREE_DEPTH, free_json_too_deep};
use super::parse::parse;
use super::value::Value;
use super::write::canonical;
use crate::refusal::Refusal;

/// Any JSON value that can be sealed, held as its canonical text (RFC 8785).
///
/// ```
/// let json: immune_forge::Json = r#"{ "b": 1.0, "a": "\u00e9" }"#.parse()?;
/// assert_eq!(json.as_str(), r#"{"a":"é","b":1}"#);
/// # Ok::<(), immune_forge::Refusal>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Json(Arc<str>);

impl Json {
    /// The depth is not checked, because this crate's own types fix it.
    pub(crate) fn of<T: Serialize>(value: &T) -> Self {
        Self(canonical(value).into())
    }

    /// The caller has put `text` together from canonical pieces.
    pub(crate) fn from_canonical(text: String) -> Self {
        Self(text.into())
    }

    /// The canonical text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The SHA-256 of the canonical text.
    pub fn digest(&self) -> Digest {
        Digest::of_bytes(self.0.as_bytes())
    }

    fn from_value(value: &Value<'_>) -> Result<Self, Refusal> {
        if value.depth() > MAX_FREE_DEPTH {
            return Err(free_json_too_deep());
        }
        Ok(Self(value.to_canonical().into()))
    }
}

/// Reads an optional member of free JSON. A `null` that is present is sealed as such.
pub(crate) fn keep_null<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

impl FromStr for Json {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        Self::from_value(&parse(text)?)
    }
}

impl TryFrom<serde_json::Value> for Json {
    type Error = Refusal;

    fn try_from(value: serde_json::Value) -> Result<Self, Refusal> {
        value.to_string().parse()
    }
}

impl fmt::Display for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if exchanges_text(serializer.is_human_readable()) {
            return serializer.serialize_bytes(self.0.as_bytes());
        }
        parse(&self.0).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if exchanges_text(deserializer.is_human_readable()) {
            return deserializer.deserialize_bytes(CanonicalText);
        }
        let value = Builder::new(LargeIntegers::Refuse, "").build(deserializer)?;
        Self::from_value(&value).map_err(de::Error::custom)
    }
}

struct CanonicalText;

impl<'de> Visitor<'de> for CanonicalText {
    type Value = Json;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON text")
    }

    /// This crate's reader, which has checked the value. No data format answers a request for
    /// bytes with a newtype, so unchecked text cannot arrive this way.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, canonical: D) -> Result<Json, D::Error> {
        String::deserialize(canonical).map(|text| Json(text.into()))
    }

    /// A binary format giving back what [`Json::serialize`] gave it, which is checked again.
    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Json, E> {
        str::from_utf8(bytes).map_err(E::custom)?.parse().map_err(E::custom)
    }
}

impl JsonSchema for Json {
    fn schema_name() -> Cow<'static, str> {
        "Json".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "description": "Any JSON value." })
    }
}
