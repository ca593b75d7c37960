//! Typed data to canonical JSON (RFC 8785).
//!
//! A struct whose fields are declared in canonical order is written straight through. If any is
//! not, the value is written again with its fields sorted, so order affects speed and never bytes.

use serde::ser::{self, Impossible, Serialize};

use super::handover::OUR_READABILITY;
use super::scalar::{into_text, write_bool, write_number, write_string};
use super::value::key_order;

pub(crate) fn canonical<T: Serialize + ?Sized>(value: &T) -> String {
    into_text(Written::of(value).0)
}

#[expect(
    clippy::expect_used,
    reason = "only this crate's types are written, and each has a JSON form"
)]
pub(crate) fn write_canonical<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T) {
    let start = out.len();
    if value.serialize(Writer { out, sorts_fields: false }).is_err() {
        out.truncate(start);
        value.serialize(Writer { out, sorts_fields: true }).expect("a value with a JSON form");
    }
}

/// A value that is written once, and then copied wherever it is needed.
#[derive(Clone, Debug)]
pub(crate) struct Written(Vec<u8>);

impl Written {
    pub fn of<T: Serialize + ?Sized>(value: &T) -> Self {
        let mut out = Vec::with_capacity(1000);
        write_canonical(&mut out, value);
        Self(out)
    }

    /// Gives back the spare room, for text that is kept for long.
    pub fn compacted(self) -> Self {
        Self(self.0.as_slice().into())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl Serialize for Written {
    fn serialize<S: ser::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

struct Writer<'o> {
    out: &'o mut Vec<u8>,
    sorts_fields: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("the value has no canonical JSON form, or a struct's fields are out of order")]
struct Unwritable;

impl ser::Error for Unwritable {
    fn custom<T: std::fmt::Display>(_: T) -> Self {
        Self
    }
}

macro_rules! numbers_as_doubles {
    ($($method:ident: $type:ty),+) => {
        $(fn $method(self, number: $type) -> Result<(), Unwritable> {
            self.serialize_f64(number as f64)
        })+
    };
}

impl<'o> ser::Serializer for Writer<'o> {
    type Ok = ();
    type Error = Unwritable;
    type SerializeSeq = Container<'o>;
    type SerializeTuple = Container<'o>;
    type SerializeMap = Object<'o>;
    type SerializeStruct = Object<'o>;
    type SerializeTupleStruct = Impossible<(), Unwritable>;
    type SerializeTupleVariant = Impossible<(), Unwritable>;
    type SerializeStructVariant = Impossible<(), Unwritable>;

    numbers_as_doubles!(
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64,
        serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64,
        serialize_f32: f32
    );

    fn serialize_f64(self, number: f64) -> Result<(), Unwritable> {
        if !number.is_finite() {
            return Err(Unwritable);
        }
        write_number(self.out, number);
        Ok(())
    }

    fn serialize_bool(self, flag: bool) -> Result<(), Unwritable> {
        write_bool(self.out, flag);
        Ok(())
    }

    fn serialize_char(self, character: char) -> Result<(), Unwritable> {
        self.serialize_str(character.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, text: &str) -> Result<(), Unwritable> {
        write_string(self.out, text);
        Ok(())
    }

    /// The bytes are canonical JSON already; see [`handover`](super::handover).
    fn serialize_bytes(self, canonical: &[u8]) -> Result<(), Unwritable> {
        self.out.extend_from_slice(canonical);
        Ok(())
    }

    fn serialize_unit(self) -> Result<(), Unwritable> {
        self.out.extend_from_slice(b"null");
        Ok(())
    }

    fn serialize_none(self) -> Result<(), Unwritable> {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Unwritable> {
        value.serialize(self)
    }

    fn serialize_unit_variant(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
    ) -> Result<(), Unwritable> {
        self.serialize_str(name)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Result<(), Unwritable> {
        value.serialize(self)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Container<'o>, Unwritable> {
        Ok(Container::open(self, b'['))
    }

    fn serialize_tuple(self, _: usize) -> Result<Container<'o>, Unwritable> {
        Ok(Container::open(self, b'['))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Object<'o>, Unwritable> {
        Ok(Object { container: Container::open(self, b'{'), held: Vec::new() })
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Object<'o>, Unwritable> {
        Ok(Object { container: Container::open(self, b'{'), held: Vec::new() })
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<(), Unwritable> {
        Err(Unwritable)
    }

    fn serialize_newtype_variant<T: ?Sized>(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: &T,
    ) -> Result<(), Unwritable> {
        Err(Unwritable)
    }

    fn serialize_tuple_struct(
        self,
        _: &str,
        _: usize,
    ) -> Result<Impossible<(), Unwritable>, Unwritable> {
        Err(Unwritable)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Impossible<(), Unwritable>, Unwritable> {
        Err(Unwritable)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Impossible<(), Unwritable>, Unwritable> {
        Err(Unwritable)
    }

    fn is_human_readable(&self) -> bool {
        OUR_READABILITY
    }
}

struct Container<'o> {
    out: &'o mut Vec<u8>,
    sorts_fields: bool,
    is_empty: bool,
    last_field: &'static str,
}

impl<'o> Container<'o> {
    fn open(Writer { out, sorts_fields }: Writer<'o>, bracket: u8) -> Self {
        out.push(bracket);
        Self { out, sorts_fields, is_empty: true, last_field: "" }
    }

    fn separate(&mut self) {
        if !std::mem::take(&mut self.is_empty) {
            self.out.push(b',');
        }
    }

    /// Field names are ours, and none needs escaping.
    fn open_field(&mut self, name: &str) {
        self.separate();
        self.out.push(b'"');
        self.out.extend_from_slice(name.as_bytes());
        self.out.extend_from_slice(b"\":");
    }

    fn writer(&mut self) -> Writer<'_> {
        Writer { out: self.out, sorts_fields: self.sorts_fields }
    }
}

impl ser::SerializeSeq for Container<'_> {
    type Ok = ();
    type Error = Unwritable;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), Unwritable> {
        self.separate();
        item.serialize(self.writer())
    }

    fn end(self) -> Result<(), Unwritable> {
        self.out.push(b']');
        Ok(())
    }
}

impl ser::SerializeTuple for Container<'_> {
    type Ok = ();
    type Error = Unwritable;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), Unwritable> {
        ser::SerializeSeq::serialize_element(self, item)
    }

    fn end(self) -> Result<(), Unwritable> {
        ser::SerializeSeq::end(self)
    }
}

struct Object<'o> {
    container: Container<'o>,
    /// Members that wait to be sorted, each as its key and its written value.
    held: Vec<(String, Vec<u8>)>,
}

impl Object<'_> {
    fn close(mut self) -> Result<(), Unwritable> {
        if !self.held.is_empty() {
            self.write_held();
        }
        self.container.out.push(b'}');
        Ok(())
    }

    fn write_held(&mut self) {
        self.held.sort_by(|(left, _), (right, _)| key_order(left, right));
        for (key, value) in &self.held {
            self.container.separate();
            write_string(self.container.out, key);
            self.container.out.push(b':');
            self.container.out.extend_from_slice(value);
        }
    }
}

impl ser::SerializeStruct for Object<'_> {
    type Ok = ();
    type Error = Unwritable;

    // Once this is inlined the names are constants, so their order is checked at compile time.
    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: &'static str,
        value: &T,
    ) -> Result<(), Unwritable> {
        let container = &mut self.container;
        if container.sorts_fields {
            return ser::SerializeMap::serialize_entry(self, name, value);
        }
        if key_order(std::mem::replace(&mut container.last_field, name), name).is_ge() {
            return Err(Unwritable);
        }
        container.open_field(name);
        value.serialize(container.writer())
    }

    fn end(self) -> Result<(), Unwritable> {
        self.close()
    }
}

impl ser::SerializeMap for Object<'_> {
    type Ok = ();
    type Error = Unwritable;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Unwritable> {
        let Ok(serde_json::Value::String(key)) = serde_json::to_value(key) else {
            return Err(Unwritable);
        };
        self.held.push((key, Vec::new()));
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Unwritable> {
        let (_, out) = self.held.last_mut().ok_or(Unwritable)?;
        value.serialize(Writer { out, sorts_fields: self.container.sorts_fields })
    }

    fn end(self) -> Result<(), Unwritable> {
        self.close()
    }
}
