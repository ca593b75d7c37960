//! Strings, with the fewest escapes (RFC 8785, section 3.2.2.2).
//!
//! Every tool result passes through here whole, so text is examined eight bytes at a time.

const WORD: usize = size_of::<u64>();
/// 1 in each byte.
const ONES: u64 = u64::MAX / 0xFF;

pub(super) fn write_string(out: &mut String, text: &str) {
    out.push('"');
    let (words, tail) = text.as_bytes().as_chunks::<WORD>();
    let tail = tail.iter().rfold(ONES * u64::from(b'_'), |word, byte| word << 8 | u64::from(*byte));
    let mut written = 0;
    let words = words.iter().map(|word| u64::from_le_bytes(*word)).chain([tail]);
    words.enumerate().for_each(|(position, word)| {
        let mut marks = needing_escapes(word);
        while marks != 0 {
            let byte = marks.trailing_zeros() / 8;
            let at = position * WORD + byte as usize;
            out.push_str(text.get(written..at).unwrap_or_default());
            write_escape(out, (word >> (8 * byte)) as u8);
            (written, marks) = (at + 1, marks & (marks - 1));
        }
    });
    out.push_str(text.split_at(written).1);
    out.push('"');
}

/// Sets the top bit of exactly those bytes that need an escape.
fn needing_escapes(word: u64) -> u64 {
    const TOPS: u64 = ONES << 7;
    // With the top bits cleared, no sum carries into the next byte.
    let at_least = |low: u64, bound: u8| low.wrapping_add(ONES * u64::from(0x80 - bound));
    let low = word & !TOPS;
    let differs = |byte: u8| at_least(low ^ (ONES * u64::from(byte)), 1);
    let is_plain = at_least(low, b' ') & differs(b'"') & differs(b'\\');
    !(word | is_plain) & TOPS
}

#[inline(always)]
fn write_escape(out: &mut String, byte: u8) {
    match byte {
        b'"' => out.push_str("\\\""),
        b'\\' => out.push_str("\\\\"),
        _ => write_control(out, byte),
    }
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
            for offset in 0..=WORD {
                let (text, mut out) = (format!("{:offset$}{first}{second}", ""), String::new());
                write_string(&mut out, &text);
                assert_eq!(out, serde_json::to_string(&text).unwrap());
            }
        }
    }
}
