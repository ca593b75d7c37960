//! How large and how deep a JSON document may be.

use crate::refusal::{Code, Refusal};

/// The largest value that is held whole, counted as UTF-8.
pub(crate) const MAX_DOCUMENT_BYTES: usize = 64 << 20;
/// Bytes alone do not bound memory, because `0,` grows sixteen-fold when it is parsed.
pub(crate) const MAX_VALUES: usize = 2_000_000;
/// This is below `serde_json`'s own 128, so that the refusal is always ours.
pub(crate) const MAX_NESTING: usize = 100;
/// A member of free JSON is at depth 0, and what it directly holds is at depth 1.
pub(crate) const MAX_FREE_DEPTH: usize = 32;

pub(crate) fn too_nested() -> Refusal {
    Refusal::new(Code::TooDeep, format!("expected at most {MAX_NESTING} levels of nesting"))
}

pub(super) fn free_json_too_deep() -> Refusal {
    Refusal::new(Code::TooDeep, format!("expected free JSON nested at most {MAX_FREE_DEPTH} deep"))
}
