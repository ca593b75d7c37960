//! [`Value`] to typed data, with errors that give the path and what was expected.

use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de::value::{BorrowedStrDeserializer, StrDeserializer, StringDeserializer};
use serde::de::{self, DeserializeSeed, Expected, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};

use super::handover::OUR_READABILITY;
use super::limits::{MAX_FREE_DEPTH, free_json_too_deep};
use super::value::{Member, Value};
use crate::refusal::{Code, Refusal, quoted};

impl Value<'_> {
    /// Reads a caller's input, where `null` for an optional member means that it is absent.
    pub(crate) fn read<'v, T: Deserialize<'v>>(&'v self) -> Result<T, Refusal> {
        T::deserialize(Reader { value: self, null_is_absent: true })
    }

    /// Reads sealed data, where `null` is a value like any other: what is read is what was received.
    pub(crate) fn read_exactly<'v, T: Deserialize<'v>>(&'v self) -> Result<T, Refusal> {
        T::deserialize(Reader { value: self, null_is_absent: false })
    }

    pub(crate) fn refuse_unknown_members(&self, known: &[&str]) -> Result<(), Refusal> {
        match self.members().iter().find(|(name, _)| !known.contains(&&**name)) {
            Some((name, _)) => Err(unknown_member(name, known)),
            None => Ok(()),
        }
    }

    pub(crate) fn unexpected(&self, expected: &str) -> Refusal {
        Refusal::new(Code::InvalidValue, format!("expected {expected}, found {}", self.kind()))
    }
}

#[derive(Clone, Copy)]
struct Reader<'v> {
    value: &'v Value<'v>,
    null_is_absent: bool,
}

impl<'v> de::Deserializer<'v> for Reader<'v> {
    type Error = Refusal;

    fn deserialize_any<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) | Value::Literal(number, _) => match self.value.as_integer() {
                Some(whole) => visitor.visit_i64(whole),
                None => visitor.visit_f64(*number),
            },
            Value::String(text) => visitor.visit_borrowed_str(text),
            Value::Array(items) => {
                visitor.visit_seq(Items { parent: self, rest: items.iter().enumerate() })
            }
            Value::Object(members) => visitor.visit_map(Members { parent: self, rest: members }),
        }
    }

    fn deserialize_option<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Refusal> {
        if self.null_is_absent && self.value.is_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_f64<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_f64(self.value.as_f64().ok_or_else(|| self.value.unexpected("a number"))?)
    }

    fn deserialize_u64<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Refusal> {
        let count = self.value.as_count();
        visitor
            .visit_u64(count.ok_or_else(|| self.value.unexpected("a whole number from 0 to 2^53"))?)
    }

    /// Gives the whole value as canonical text; see [`handover`](super::handover).
    fn deserialize_bytes<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Refusal> {
        if self.value.depth() > MAX_FREE_DEPTH {
            return Err(free_json_too_deep());
        }
        visitor.visit_newtype_struct(StringDeserializer::new(self.value.to_canonical()))
    }

    fn deserialize_seq<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.value {
            Value::Array(_) => self.deserialize_any(visitor),
            other => Err(other.unexpected("an array")),
        }
    }

    fn deserialize_map<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.value {
            Value::Object(members) => visitor.visit_map(Members { parent: self, rest: members }),
            other => Err(other.unexpected("an object")),
        }
    }

    // Derived code would also take an array for a struct, and an object for an enum.
    fn deserialize_struct<V: Visitor<'v>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'v>>(
        self,
        _name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        match self.value {
            Value::String(name) => visitor.visit_enum(StrDeserializer::new(name)),
            other => Err(other.unexpected(&variants.join(" or "))),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'v>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'v>>(self, visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_unit()
    }

    fn is_human_readable(&self) -> bool {
        OUR_READABILITY
    }

    forward_to_deserialize_any! {
        <W: Visitor<'v>>
        bool i8 i16 i32 i64 u8 u16 u32 f32 char str string byte_buf unit unit_struct tuple
        tuple_struct identifier
    }
}

struct Items<'v> {
    parent: Reader<'v>,
    rest: std::iter::Enumerate<std::slice::Iter<'v, Value<'v>>>,
}

impl<'v> SeqAccess<'v> for Items<'v> {
    type Error = Refusal;

    fn next_element_seed<S: DeserializeSeed<'v>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Refusal> {
        let Some((index, value)) = self.rest.next() else { return Ok(None) };
        let item = seed.deserialize(Reader { value, ..self.parent });
        item.map(Some).map_err(|refusal| refusal.at_index(index))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

struct Members<'v> {
    parent: Reader<'v>,
    rest: &'v [Member<'v>],
}

impl<'v> MapAccess<'v> for Members<'v> {
    type Error = Refusal;

    fn next_key_seed<S: DeserializeSeed<'v>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Refusal> {
        let Some((key, _)) = self.rest.first() else { return Ok(None) };
        seed.deserialize(BorrowedStrDeserializer::new(key)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'v>>(&mut self, seed: S) -> Result<S::Value, Refusal> {
        let Some((key, value)) = self.rest.split_off_first() else {
            return Err(de::Error::custom("expected another member"));
        };
        seed.deserialize(Reader { value, ..self.parent }).map_err(|refusal| refusal.at(key))
    }
}

impl de::Error for Refusal {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(Code::InvalidValue, message.to_string())
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Unit => "null",
            Unexpected::Bool(_) => "a boolean",
            Unexpected::Str(_) => "a string",
            Unexpected::Seq => "an array",
            Unexpected::Map => "an object",
            _ => "a number",
        };
        Self::custom(format_args!("expected {expected}, found {found}"))
    }

    fn unknown_variant(found: &str, expected: &'static [&'static str]) -> Self {
        Self::custom(format_args!("expected {}, found {}", expected.join(" or "), quoted(found)))
    }

    fn unknown_field(found: &str, expected: &'static [&'static str]) -> Self {
        unknown_member(found, expected)
    }

    fn missing_field(name: &'static str) -> Self {
        Self::new(Code::MissingMember, "expected this member, but it is absent").at(name)
    }
}

fn unknown_member(name: &str, known: &[&str]) -> Refusal {
    let message = format!("expected only {}", known.join(", "));
    Refusal::new(Code::UnknownMember, message).at(name)
}

/// Reads a string into a type that checks it, without copying it first.
pub(crate) fn read_parsed<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: de::Deserializer<'de>,
    T: FromStr<Err = Refusal>,
{
    struct Parsed<T>(PhantomData<T>);

    impl<T: FromStr<Err = Refusal>> Visitor<'_> for Parsed<T> {
        type Value = T;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a string")
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(|refusal: Refusal| E::custom(refusal.message()))
        }
    }

    deserializer.deserialize_str(Parsed(PhantomData))
}
