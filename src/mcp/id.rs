//! A request's id, which its reply must carry even when the request cannot be parsed.

use super::scan::Finder;
use crate::json::Value;

/// A request's id, as JSON text.
#[derive(Clone)]
pub(super) struct Id(pub String);

pub(super) fn is_id(value: &Value<'_>) -> bool {
    matches!(value, Value::String(_) | Value::Number(_))
}

impl Id {
    pub fn of(id: &Value<'_>) -> Option<Self> {
        is_id(id).then(|| Self(id.to_canonical()))
    }

    /// Keeps the spelling, which may be of a number that a double cannot hold.
    pub fn from_text(text: &str) -> Option<Self> {
        let id: serde_json::Value = serde_json::from_str(text).ok()?;
        (id.is_string() || id.is_number()).then(|| Self(text.to_owned()))
    }

    pub fn recover(message: &[u8]) -> Option<Self> {
        Finder::of("id", message).text().and_then(Self::from_text)
    }
}
