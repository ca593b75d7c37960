//! Mends what test tools write beyond strict JSON: lone surrogates (JavaScript and Python), raw
//! control bytes in strings, and Python's `NaN` and `Infinity`. Never used on what is sealed.

/// `text`, which starts outside a string, with those faults mended. A fault that the end of the
/// text cuts short is left for a later call.
pub(super) fn repair(text: &str) -> String {
    let mut mended = String::with_capacity(text.len());
    let mut in_string = false;
    let mut rest = text;
    while let Some(character) = rest.chars().next() {
        let (length, replacement) = match character {
            '\\' if in_string => mend_escape(rest),
            '\n' | '\r' => (1, None),
            '\0'..='\u{1f}' if in_string => (1, Some(format!("\\u{:04x}", u32::from(character)))),
            'N' | 'I' | '-' if !in_string => {
                let word = ["NaN", "Infinity", "-Infinity"]
                    .into_iter()
                    .find(|word| rest.starts_with(word));
                word.map_or((1, None), |word| (word.len(), Some("null".to_owned())))
            }
            _ => (character.len_utf8(), None),
        };
        in_string ^= character == '"';
        let (original, after) = rest.split_at(length);
        mended.push_str(replacement.as_deref().unwrap_or(original));
        rest = after;
    }
    mended
}

/// The length of the escape that `text` starts with, and what to write instead, if anything.
fn mend_escape(text: &str) -> (usize, Option<String>) {
    const LENGTH: usize = r"\uD800".len();
    let unit_at = |offset| {
        let digits = text.get(offset..offset + LENGTH)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    match (unit_at(0), unit_at(LENGTH)) {
        (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (2 * LENGTH, None),
        (Some(0xD800..0xDC00), _) if text.len() < 2 * LENGTH && !text.contains('"') => {
            (LENGTH, None)
        }
        // Spelt out, so that two attacks that differ only here stay two attacks.
        (Some(unit @ 0xD800..0xE000), _) => (LENGTH, Some(format!("\u{fffd}{unit:04x}"))),
        _ => (text.chars().take(2).map(char::len_utf8).sum(), None),
    }
}
