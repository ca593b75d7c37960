//! Strict reading, canonical writing (RFC 8785) and digests.
//!
//! Text is parsed once into a [`Value`] that borrows from it. Typed data is read out of that with
//! serde, and written back with serde, always in canonical form.

mod build;
mod decode;
mod digest;
mod free;
mod names;
mod parse;
mod read;
mod refusal;
mod repair;
mod stream;
mod string;
mod value;
mod write;

pub use digest::Digest;
pub use free::Json;
pub(crate) use free::{MAX_FREE_DEPTH, keep_null};
pub(crate) use names::named_enum;
pub(crate) use parse::{Dialect, MAX_NESTING, MAX_VALUES, parse, parse_bytes};
pub(crate) use read::read_parsed;
pub use refusal::Refusal;
pub(crate) use refusal::{Code, clip, quoted};
pub(crate) use stream::{MAX_DOCUMENT_BYTES, Stream};
pub(crate) use value::{MAX_EXACT_INTEGER, Value};
pub(crate) use write::{canonical, write_canonical, write_number};
