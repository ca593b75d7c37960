//! Typed data to canonical JSON (RFC 8785).
//!
//! An object whose members arrive in canonical order is written straight through. Any other is
//! sorted afterwards, so the order of a struct's fields affects speed and never the bytes.

use serde::ser::{self, Impossible, Serialize};

use super::parse::{Dialect, parse_prefix};
use super::string::write_string;
use super::value::{exact_integer, key_order};
use super::{Refusal, Value};

pub(crate) fn canonical<T: Serialize + ?Sized>(value: &T) -> String {
    let mut out = String::with_capacity(1000);
    write_canonical(&mut out, value);
    out
}

#[expect(
    clippy::expect_used,
    reason = "only this crate's types are written, and each has a JSON form"
)]
pub(crate) fn write_canonical<T: Serialize + ?Sized>(out: &mut String, value: &T) {
    value.serialize(Writer(out)).expect("a value with a JSON form");
}

/// Writes a finite number as ECMAScript does.
pub(crate) fn write_number(out: &mut String, number: f64) {
    match exact_integer(number) {
        Some(whole) => out.push_str(itoa::Buffer::new().format(whole)),
        // Both write a plain decimal in this range, and zmij is the faster.
        None if (1e-4..1e15).contains(&number.abs()) => {
            out.push_str(zmij::Buffer::new().format_finite(number));
        }
        None => out.push_str(ryu_js::Buffer::new().format_finite(number)),
    }
}

struct Writer<'o>(&'o mut String);

fn unsupported<T>() -> Result<T, Refusal> {
    Err(ser::Error::custom("this kind of value has no canonical JSON form"))
}

macro_rules! numbers_as_doubles {
    ($($method:ident: $type:ty),+) => {
        $(fn $method(self, number: $type) -> Result<(), Refusal> {
            self.serialize_f64(number as f64)
        })+
    };
}

impl<'o> ser::Serializer for Writer<'o> {
    type Ok = ();
    type Error = Refusal;
    type SerializeSeq = Container<'o>;
    type SerializeTuple = Container<'o>;
    type SerializeMap = Container<'o>;
    type SerializeStruct = Container<'o>;
    type SerializeTupleStruct = Impossible<(), Refusal>;
    type SerializeTupleVariant = Impossible<(), Refusal>;
    type SerializeStructVariant = Impossible<(), Refusal>;

    numbers_as_doubles!(
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64,
        serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64,
        serialize_f32: f32
    );

    fn serialize_f64(self, number: f64) -> Result<(), Refusal> {
        if !number.is_finite() {
            return unsupported();
        }
        write_number(self.0, number);
        Ok(())
    }

    fn serialize_bool(self, flag: bool) -> Result<(), Refusal> {
        self.0.push_str(if flag { "true" } else { "false" });
        Ok(())
    }

    fn serialize_char(self, character: char) -> Result<(), Refusal> {
        self.serialize_str(character.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, text: &str) -> Result<(), Refusal> {
        write_string(self.0, text);
        Ok(())
    }

    /// How [`Json`](super::Json) hands over text that is canonical already.
    fn serialize_bytes(self, canonical: &[u8]) -> Result<(), Refusal> {
        self.0.push_str(str::from_utf8(canonical).or_else(|_| unsupported())?);
        Ok(())
    }

    fn serialize_unit(self) -> Result<(), Refusal> {
        self.0.push_str("null");
        Ok(())
    }

    fn serialize_none(self) -> Result<(), Refusal> {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Refusal> {
        value.serialize(self)
    }

    fn serialize_unit_variant(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
    ) -> Result<(), Refusal> {
        self.serialize_str(name)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Result<(), Refusal> {
        value.serialize(self)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Container<'o>, Refusal> {
        Ok(Container::open(self.0, '['))
    }

    fn serialize_tuple(self, _: usize) -> Result<Container<'o>, Refusal> {
        Ok(Container::open(self.0, '['))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Container<'o>, Refusal> {
        Ok(Container::open(self.0, '{'))
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Container<'o>, Refusal> {
        Ok(Container::open(self.0, '{'))
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<(), Refusal> {
        unsupported()
    }

    fn serialize_newtype_variant<T: ?Sized>(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: &T,
    ) -> Result<(), Refusal> {
        unsupported()
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Impossible<(), Refusal>, Refusal> {
        unsupported()
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Impossible<(), Refusal>, Refusal> {
        unsupported()
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Impossible<(), Refusal>, Refusal> {
        unsupported()
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

struct Container<'o> {
    out: &'o mut String,
    start: usize,
    last_field: &'static str,
    in_order: bool,
}

impl<'o> Container<'o> {
    fn open(out: &'o mut String, bracket: char) -> Self {
        let start = out.len();
        out.push(bracket);
        Self { out, start, last_field: "", in_order: true }
    }

    fn separate(&mut self) {
        if self.out.len() > self.start + 1 {
            self.out.push(',');
        }
    }

    fn close_object(self) -> Result<(), Refusal> {
        self.out.push('}');
        if self.in_order {
            return Ok(());
        }
        let unsorted = self.out.split_off(self.start);
        let (sorted, _) =
            parse_prefix(&unsorted, Dialect::Strict).map_err(|failure| failure.refusal)?;
        write_sorted(self.out, &sorted);
        Ok(())
    }
}

/// Writes a parsed value, whose keys are known to be in order.
pub(super) fn write_sorted(out: &mut String, value: &Value<'_>) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Value::Number(number) => write_number(out, *number),
        Value::String(text) => write_string(out, text),
        Value::Array(items) => {
            let mut array = Container::open(out, '[');
            for item in items {
                array.separate();
                write_sorted(array.out, item);
            }
            out.push(']');
        }
        Value::Object(members) => {
            let mut object = Container::open(out, '{');
            for (key, member) in members {
                object.separate();
                write_string(object.out, key);
                object.out.push(':');
                write_sorted(object.out, member);
            }
            out.push('}');
        }
    }
}

impl ser::SerializeSeq for Container<'_> {
    type Ok = ();
    type Error = Refusal;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), Refusal> {
        self.separate();
        item.serialize(Writer(self.out))
    }

    fn end(self) -> Result<(), Refusal> {
        self.out.push(']');
        Ok(())
    }
}

impl ser::SerializeTuple for Container<'_> {
    type Ok = ();
    type Error = Refusal;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), Refusal> {
        ser::SerializeSeq::serialize_element(self, item)
    }

    fn end(self) -> Result<(), Refusal> {
        ser::SerializeSeq::end(self)
    }
}

impl ser::SerializeStruct for Container<'_> {
    type Ok = ();
    type Error = Refusal;

    // Inlined, the names are constants, and so is their order.
    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: &'static str,
        value: &T,
    ) -> Result<(), Refusal> {
        self.in_order &= key_order(self.last_field, name).is_lt();
        self.last_field = name;
        self.separate();
        // Field names are ours, and none needs escaping.
        self.out.push('"');
        self.out.push_str(name);
        self.out.push_str("\":");
        value.serialize(Writer(self.out))
    }

    fn end(self) -> Result<(), Refusal> {
        self.close_object()
    }
}

impl ser::SerializeMap for Container<'_> {
    type Ok = ();
    type Error = Refusal;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Refusal> {
        // A key is only seen in its written form, whose order escapes can change.
        self.in_order = false;
        self.separate();
        key.serialize(Writer(self.out))
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Refusal> {
        self.out.push(':');
        value.serialize(Writer(self.out))
    }

    fn end(self) -> Result<(), Refusal> {
        self.close_object()
    }
}

impl ser::Error for Refusal {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        serde::de::Error::custom(message)
    }
}
