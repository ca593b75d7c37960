//! A parsed JSON value that borrows its strings from the input.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde::{Serialize, Serializer};

use super::handover::exchanges_text;
use super::scalar::{exact_integer, into_text, write_bool, write_number, write_string};

pub(crate) type Member<'a> = (Cow<'a, str>, Value<'a>);

#[derive(Clone, Debug, Default, PartialEq)]
// The tag takes a whole word, because copies at odd offsets stall the processor.
#[repr(u64)]
pub(crate) enum Value<'a> {
    #[default]
    Null,
    Bool(bool),
    /// The number is always finite.
    Number(f64),
    /// A number with its spelling, because the double may say otherwise. It is sealed as the double.
    Literal(f64, Box<str>),
    String(Cow<'a, str>),
    Array(Vec<Value<'a>>),
    /// Keys are distinct and in canonical order.
    Object(Vec<Member<'a>>),
}

/// Orders keys by UTF-16 code unit (RFC 8785, section 3.2.3) without converting them.
#[inline(always)]
pub(super) fn key_order(left: &str, right: &str) -> Ordering {
    // UTF-8 and UTF-16 agree, except that U+E000..=U+FFFF (lead byte EE or EF) follows the surrogates.
    let rank = |byte: u8| (matches!(byte, 0xEE | 0xEF), byte);
    match left.bytes().zip(right.bytes()).find(|(left, right)| left != right) {
        Some((left, right)) => rank(left).cmp(&rank(right)),
        None => left.len().cmp(&right.len()),
    }
}

impl<'a> Value<'a> {
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members().iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The member called `key`, or null: for walking other tools' loosely shaped output.
    pub fn at(&self, key: &str) -> &Self {
        self.get(key).unwrap_or(&Value::Null)
    }

    /// Removes the member called `key`.
    pub fn take(&mut self, key: &str) -> Option<Self> {
        let Self::Object(members) = self else { return None };
        let position = members.iter().position(|(name, _)| name == key)?;
        Some(members.remove(position).1)
    }

    /// Anything but an object has no members.
    pub fn members(&self) -> &[Member<'a>] {
        if let Self::Object(members) = self { members } else { &[] }
    }

    /// Anything but an array has no items.
    pub fn items(&self) -> &[Self] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) | Self::Literal(number, _) = self {
            Some(*number)
        } else {
            None
        }
    }

    /// The number, if it is whole and small enough that no rounding can have made it so.
    pub fn as_integer(&self) -> Option<i64> {
        exact_integer(self.as_f64()?)
    }

    pub fn as_count(&self) -> Option<u64> {
        self.as_integer()?.try_into().ok()
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) | Self::Literal(..) => "a number",
            Self::String(_) => "a string",
            Self::Array(_) => "an array",
            Self::Object(_) => "an object",
        }
    }

    fn children(&self) -> impl Iterator<Item = &Self> {
        self.items().iter().chain(self.members().iter().map(|(_, value)| value))
    }

    /// A value that holds no other has depth 0.
    pub fn depth(&self) -> usize {
        self.children().map(|child| child.depth() + 1).max().unwrap_or(0)
    }

    /// Finds a number that would be sealed as an integer, though it is not that integer.
    pub fn first_rounded(&self) -> Option<&str> {
        if let Self::Literal(_, spelling) = self {
            Some(spelling)
        } else {
            self.children().find_map(Self::first_rounded)
        }
    }

    /// Counts this value and all that it holds.
    pub fn count(&self) -> usize {
        1 + self.children().map(Self::count).sum::<usize>()
    }

    pub fn to_canonical(&self) -> String {
        let mut out = Vec::with_capacity(128);
        self.write_canonical(&mut out);
        into_text(out)
    }

    fn write_canonical(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.extend_from_slice(b"null"),
            Self::Bool(flag) => write_bool(out, *flag),
            Self::Number(number) | Self::Literal(number, _) => write_number(out, *number),
            Self::String(text) => write_string(out, text),
            Self::Array(items) => {
                out.push(b'[');
                for (position, item) in items.iter().enumerate() {
                    if position > 0 {
                        out.push(b',');
                    }
                    item.write_canonical(out);
                }
                out.push(b']');
            }
            Self::Object(members) => {
                out.push(b'{');
                for (position, (key, member)) in members.iter().enumerate() {
                    if position > 0 {
                        out.push(b',');
                    }
                    write_string(out, key);
                    out.push(b':');
                    member.write_canonical(out);
                }
                out.push(b'}');
            }
        }
    }

    pub fn into_owned(self) -> Value<'static> {
        let own = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => Value::Bool(flag),
            Self::Number(number) => Value::Number(number),
            Self::Literal(number, spelling) => Value::Literal(number, spelling),
            Self::String(text) => Value::String(own(text)),
            Self::Array(items) => Value::Array(items.into_iter().map(Self::into_owned).collect()),
            Self::Object(members) => Value::Object(
                members.into_iter().map(|(key, value)| (own(key), value.into_owned())).collect(),
            ),
        }
    }
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if exchanges_text(serializer.is_human_readable()) {
            return serializer.serialize_bytes(self.to_canonical().as_bytes());
        }
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Number(number) | Self::Literal(number, _) => match self.as_integer() {
                Some(whole) => serializer.serialize_i64(whole),
                None => serializer.serialize_f64(*number),
            },
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => items.serialize(serializer),
            Self::Object(members) => {
                serializer.collect_map(members.iter().map(|(key, value)| (key, value)))
            }
        }
    }
}
