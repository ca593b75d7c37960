//! Numbers and strings in their canonical form (RFC 8785, section 3.2.2).

/// A double holds every integer up to this size, 2^53.
pub(crate) const MAX_EXACT_INTEGER: u64 = 1 << 53;

/// Takes what the canonical writers wrote. They write bytes, as most of it is only hashed or sent.
#[expect(clippy::expect_used, reason = "they write only ASCII and whole strings")]
pub(crate) fn into_text(written: Vec<u8>) -> String {
    String::from_utf8(written).expect("UTF-8")
}

pub(super) fn exact_integer(number: f64) -> Option<i64> {
    let whole = number as i64;
    (whole as f64 == number && whole.unsigned_abs() <= MAX_EXACT_INTEGER).then_some(whole)
}

/// Gives `take` the text of a finite number, as ECMAScript writes it.
pub(crate) fn spell_number<T>(number: f64, take: impl FnOnce(&str) -> T) -> T {
    take(ryu_js::Buffer::new().format_finite(number))
}

pub(super) fn write_bool(out: &mut Vec<u8>, flag: bool) {
    if flag { out.extend_from_slice(b"true") } else { out.extend_from_slice(b"false") }
}

pub(super) fn write_number(out: &mut Vec<u8>, number: f64) {
    spell_number(number, |text| out.extend_from_slice(text.as_bytes()));
}

/// serde_json writes the fewest escapes, spelt as RFC 8785 asks.
#[expect(clippy::expect_used, reason = "writing to memory cannot fail")]
pub(super) fn write_string(out: &mut Vec<u8>, text: &str) {
    // Most strings are hashes and names, which need no escape.
    if text.bytes().fold(false, |needs, byte| needs | matches!(byte, ..b' ' | b'"' | b'\\')) {
        return serde_json::to_writer(out, text).expect("a string written to memory");
    }
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}
