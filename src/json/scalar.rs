//! Numbers and strings in their canonical form (RFC 8785, section 3.2.2).

use wide::u8x16;

/// A double holds every integer up to this size, 2^53.
pub(crate) const MAX_EXACT_INTEGER: u64 = 1 << 53;

const BLOCK: usize = 16;

/// Takes what the canonical writers wrote. They write bytes, as most of it is only hashed or sent.
#[expect(clippy::expect_used, reason = "they write only ASCII and whole strings")]
pub(crate) fn into_text(written: Vec<u8>) -> String {
    String::from_utf8(written).expect("UTF-8")
}

pub(super) fn exact_integer(number: f64) -> Option<i64> {
    let whole = number as i64;
    (whole as f64 == number && whole.unsigned_abs() <= MAX_EXACT_INTEGER).then_some(whole)
}

/// Lends `take` the text of a finite number, as ECMAScript writes it.
pub(crate) fn spell_number<T>(number: f64, take: impl FnOnce(&str) -> T) -> T {
    take(ryu_js::Buffer::new().format_finite(number))
}

pub(super) fn write_bool(out: &mut Vec<u8>, flag: bool) {
    if flag { out.extend_from_slice(b"true") } else { out.extend_from_slice(b"false") }
}

pub(super) fn write_number(out: &mut Vec<u8>, number: f64) {
    spell_number(number, |text| out.extend_from_slice(text.as_bytes()));
}

pub(super) fn write_string(out: &mut Vec<u8>, text: &str) {
    let text = text.as_bytes();
    // Most strings are hashes and names, which need no escape. Their last block may overlap.
    let is_plain_block = |block: &[u8; BLOCK]| needing_escapes(*block) == 0;
    let is_plain = match text.last_chunk() {
        Some(end) => text.as_chunks().0.iter().all(is_plain_block) && is_plain_block(end),
        None => !text.iter().any(needs_escape),
    };
    out.reserve(text.len() + 2);
    out.push(b'"');
    if is_plain {
        out.extend_from_slice(text)
    } else {
        write_escaped(out, text)
    }
    out.push(b'"');
}

/// Every tool result passes through here whole, with a quote every few bytes. Without the blocks, the
/// server's benchmark loses more than a tenth.
fn write_escaped(out: &mut Vec<u8>, mut text: &[u8]) {
    while let Some(window) = text.first_chunk::<{ 2 * BLOCK }>() {
        // A copy of a fixed size is one instruction, so this copies a block and takes the excess back.
        let copy = |out: &mut Vec<u8>, start: usize, end: usize| {
            let length = out.len() + end - start;
            out.extend_from_slice(window.split_at(start).1.split_at(BLOCK).0);
            out.truncate(length);
        };
        let (mut marks, mut start) = (window.first_chunk().map_or(0, |block| needing_escapes(*block)), 0);
        // With no mark left there are 32 zeros, which is past the end of the window.
        while let Some(byte) = window.get(marks.trailing_zeros() as usize) {
            let end = marks.trailing_zeros() as usize;
            copy(out, start, end);
            write_escape(out, *byte);
            (marks, start) = (marks & (marks - 1), end + 1);
        }
        copy(out, start, BLOCK);
        text = text.split_at(BLOCK).1;
    }
    for byte in text {
        if needs_escape(byte) { write_escape(out, *byte) } else { out.push(*byte) }
    }
}

fn needs_escape(byte: &u8) -> bool {
    matches!(byte, ..b' ' | b'"' | b'\\')
}

/// One bit for each byte that needs an escape.
fn needing_escapes(block: [u8; BLOCK]) -> u32 {
    let bytes = u8x16::new(block);
    let is_control = bytes.min(u8x16::splat(0x1F)).simd_eq(bytes);
    let is = |byte| bytes.simd_eq(u8x16::splat(byte));
    (is_control | is(b'"') | is(b'\\')).to_bitmask()
}

fn write_escape(out: &mut Vec<u8>, byte: u8) {
    if byte < b' ' { write_control(out, byte) } else { out.extend_from_slice(&[b'\\', byte]) }
}

fn write_control(out: &mut Vec<u8>, byte: u8) {
    match byte {
        0x08 => out.extend(b"\\b"),
        b'\t' => out.extend(b"\\t"),
        b'\n' => out.extend(b"\\n"),
        0x0C => out.extend(b"\\f"),
        b'\r' => out.extend(b"\\r"),
        _ => out.extend(b"\\u00".iter().chain(hex::encode([byte]).as_bytes())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_of_characters_at_every_offset_matches_serde_json() {
        let alphabet = || ('\0'..='\u{80}').chain(['¢', 'Ü', '€', '😀']);
        for (first, second) in alphabet().flat_map(|first| alphabet().map(move |next| (first, next))) {
            for (before, after) in [(0, 0), (7, 7), (0, 40), (14, 40), (15, 16), (15, 40), (16, 0)]
            {
                let text = format!("{:before$}{first}{second}{:after$}", "", "");
                let mut out = Vec::new();
                write_string(&mut out, &text);
                assert_eq!(out, serde_json::to_vec(&text).unwrap());
            }
        }
    }
}
