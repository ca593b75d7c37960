//! How free JSON passes through serde as canonical text, without being taken apart.
//!
//! serde has no type for "JSON that is already written". So this crate's reader and writer claim
//! not to be human readable, which no other JSON library does, and exchange that text as bytes.

/// What this crate's reader and writer answer to serde's `is_human_readable`.
pub(super) const OUR_READABILITY: bool = false;

/// Whether a reader or writer that gave this answer exchanges free JSON as bytes.
pub(super) fn exchanges_text(is_human_readable: bool) -> bool {
    is_human_readable == OUR_READABILITY
}
