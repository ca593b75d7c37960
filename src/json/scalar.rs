//! Numbers and strings in their canonical form (RFC 8785, section 3.2.2).

use wide::u8x16;

/// A double holds every integer up to this size, 2^53.
pub(crate) const MAX_EXACT_INTEGER: u64 = 1 << 53;

const BLOCK: usize = 16;

pub(super) fn exact_integer(number: f64) -> Option<i64> {
    let whole = number as i64;
    (whole as f64 == number && whole.unsigned_abs() <= MAX_EXACT_INTEGER).then_some(whole)
}

/// Writes a finite number as ECMAScript does.
pub(crate) fn write_number(out: &mut String, number: f64) {
    match exact_integer(number) {
        Some(whole) => out.push_str(itoa::Buffer::new().format(whole)),
        // In this range zmij writes what ECMAScript does, and the benchmark shows that it is faster.
        None if (1e-4..1e15).contains(&number.abs()) => {
            out.push_str(zmij::Buffer::new().format_finite(number))
        }
        None => out.push_str(ryu_js::Buffer::new().format_finite(number)),
    }
}

/// Every tool result passes through here whole, so the text is examined a block at a time.
pub(super) fn write_string(out: &mut String, text: &str) {
    let (blocks, rest) = text.as_bytes().as_chunks::<BLOCK>();
    // Most strings are hashes and names, which need no escape. Their last block may overlap.
    if let Some(end) = text.as_bytes().last_chunk()
        && blocks.iter().chain([end]).all(|block| needing_escapes(*block) == 0)
    {
        out.reserve(text.len() + 2);
        out.push('"');
        out.push_str(text);
        return out.push('"');
    }
    let mut last = [b' '; BLOCK];
    last.split_at_mut(rest.len()).0.copy_from_slice(rest);

    out.push('"');
    let mut written = 0;
    for position in 0..=blocks.len() {
        let block = blocks.get(position).unwrap_or(&last);
        let mut marks = needing_escapes(*block);
        while marks != 0 {
            let offset = marks.trailing_zeros() as usize;
            let at = position * BLOCK + offset;
            out.push_str(text.get(written..at).unwrap_or_default());
            written = at;
            match block.get(offset) {
                Some(control @ ..b' ') => {
                    write_control(out, *control);
                    written += 1;
                }
                _ => out.push('\\'),
            }
            marks &= marks - 1;
        }
    }
    out.push_str(text.split_at(written).1);
    out.push('"');
}

/// One bit for each byte that needs an escape.
fn needing_escapes(block: [u8; BLOCK]) -> u32 {
    let bytes = u8x16::new(block);
    let is_control = bytes.min(u8x16::splat(0x1F)).simd_eq(bytes);
    let is = |byte| bytes.simd_eq(u8x16::splat(byte));
    (is_control | is(b'"') | is(b'\\')).to_bitmask()
}

#[cold]
fn write_control(out: &mut String, byte: u8) {
    match byte {
        0x08 => out.push_str("\\b"),
        b'\t' => out.push_str("\\t"),
        b'\n' => out.push_str("\\n"),
        0x0C => out.push_str("\\f"),
        b'\r' => out.push_str("\\r"),
        _ => out.extend(["\\u00", &hex::encode([byte])]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_of_characters_at_every_offset_matches_serde_json() {
        let alphabet = || ('\0'..='\u{80}').chain(['¢', 'Ü', '€', '😀']);
        for (first, second) in alphabet().flat_map(|it| alphabet().map(move |next| (it, next))) {
            for offset in [0, 7, BLOCK - 2, BLOCK - 1, BLOCK] {
                let (text, mut out) = (format!("{:offset$}{first}{second}", ""), String::new());
                write_string(&mut out, &text);
                assert_eq!(out, serde_json::to_string(&text).unwrap());
            }
        }
    }
}
