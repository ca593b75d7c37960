//! `H(v)`: the SHA-256 of a value's canonical JSON.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest as _, Sha256};

use super::read::read_parsed;
use super::write::write_canonical;
use crate::refusal::{Code, Refusal, quoted};

/// A SHA-256 hash, written as 64 lower-case hex digits.
// It is kept as those digits, because CIF hashes the hex text and never the raw bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
// It is aligned, because copies at odd offsets stall the processor.
#[repr(align(16))]
pub struct Digest([u8; 64]);

impl Digest {
    pub(crate) fn of<T: Serialize + ?Sized>(value: &T) -> Self {
        let mut text = Vec::with_capacity(512);
        write_canonical(&mut text, value);
        Self::of_bytes(&text)
    }

    pub(crate) fn of_bytes(bytes: &[u8]) -> Self {
        Self::from_raw(Sha256::digest(bytes).into())
    }

    pub(crate) fn from_raw(raw: [u8; 32]) -> Self {
        let mut digits = [0; 64];
        write_hex(&raw, &mut digits);
        Self(digits)
    }

    /// The 64 hex digits.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }

    pub(crate) fn digits(&self) -> &[u8; 64] {
        &self.0
    }

    /// The first 128 bits, for keys of which there are too many to keep whole.
    pub(crate) fn first_half(&self) -> u128 {
        let nibble = |digit: u8| (digit & 0xF) + 9 * (digit >> 6);
        let mut raw = [0; 16];
        for (byte, [high, low]) in raw.iter_mut().zip(self.0.as_chunks().0) {
            *byte = nibble(*high) << 4 | nibble(*low);
        }
        u128::from_be_bytes(raw)
    }
}

/// This becomes vector instructions, where `hex`'s table cost half as much as the hashing.
#[inline(always)]
fn write_hex(raw: &[u8], digits: &mut [u8]) {
    let digit = |nibble: u8| nibble.wrapping_add(if nibble < 10 { b'0' } else { b'a' - 10 });
    for (pair, byte) in digits.as_chunks_mut().0.iter_mut().zip(raw) {
        *pair = [digit(byte >> 4), digit(byte & 0xF)];
    }
}

impl FromStr for Digest {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let is_hex = |digit: &u8| digit.is_ascii_digit() | (b'a'..=b'f').contains(digit);
        match <[u8; 64]>::try_from(text.as_bytes()) {
            Ok(digits) if digits.iter().fold(true, |all, digit| all & is_hex(digit)) => {
                Ok(Self(digits))
            }
            _ => Err(Refusal::new(
                Code::InvalidValue,
                format!("expected a hash of 64 lower-case hex digits, found {}", quoted(text)),
            )),
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_parsed(deserializer)
    }
}

impl JsonSchema for Digest {
    fn schema_name() -> Cow<'static, str> {
        "Digest".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "pattern": "^[0-9a-f]{64}$" })
    }
}
