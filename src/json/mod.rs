//! Strict reading, canonical writing (RFC 8785) and digests.
//!
//! Text is parsed once into a [`Value`] that borrows from it. Typed data is read out of that with
//! serde, and written back with serde, always in canonical form.

mod build;
mod canonical_json;
mod decode;
mod digest;
mod handover;
mod limits;
mod literal;
mod parse;
mod read;
mod scalar;
mod stream;
mod value;
mod write;

pub(crate) use build::sort_members;
pub use canonical_json::Json;
pub(crate) use canonical_json::keep_null;
pub use digest::Digest;
pub(crate) use limits::{MAX_DOCUMENT_BYTES, MAX_FREE_DEPTH, MAX_NESTING, MAX_VALUES, too_nested};
pub(crate) use literal::whole_digits;
pub(crate) use parse::{Failure, parse, parse_bytes};
pub(crate) use read::read_parsed;
pub(crate) use scalar::{MAX_EXACT_INTEGER, into_text, spell_number};
pub(crate) use stream::Stream;
pub(crate) use value::Value;
pub(crate) use write::{Written, canonical, write_canonical};
