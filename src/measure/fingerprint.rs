//! What makes a case the same case from one run to the next.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::cif::Text;
use crate::json::{Digest, read_parsed};
use crate::refusal::Refusal;

/// A case's identity: 128 bits, written as 32 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
// Aligned to 16 bytes, it would pad every case that holds it.
#[repr(C, packed(8))]
pub struct Fingerprint(u128);

impl Fingerprint {
    /// Gives the fingerprint of whatever makes a case the case that it is.
    pub fn of<T: Serialize>(identity: &T) -> Self {
        Self(Digest::of(identity).first_half())
    }

    /// Gives what [`Self::of`] would for the value whose canonical text this is.
    pub fn of_canonical(identity: &[u8]) -> Self {
        Self(Digest::of_bytes(identity).first_half())
    }
}

/// A user's own harness may write any text, which is hashed unless it has our form already.
impl FromStr for Fingerprint {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let has_our_form =
            text.len() == 32 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        match u128::from_str_radix(text, 16) {
            Ok(bits) if has_our_form => Ok(Self(bits)),
            _ => Ok(Self::of(&("fingerprint", text.parse::<Text>()?))),
        }
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:032x}", { self.0 })
    }
}

impl Serialize for Fingerprint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Fingerprint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_parsed(deserializer)
    }
}

impl JsonSchema for Fingerprint {
    fn schema_name() -> Cow<'static, str> {
        "Fingerprint".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "minLength": 1 })
    }
}
