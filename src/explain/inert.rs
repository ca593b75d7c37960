//! Keeps users' text from acting in a terminal, a shell or a CI log.

/// GitHub Actions, Azure Pipelines and TeamCity obey these, followed by `[`, anywhere in a line.
const COMMAND_PREFIXES: [&str; 3] = ["##", "##vso", "##teamcity"];

/// Whether a terminal or a CI runner would act on `character`, or it could hide or reorder text.
fn is_active(character: char, before: &str) -> bool {
    match character {
        '[' => COMMAND_PREFIXES.iter().any(|prefix| before.ends_with(prefix)),
        '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{feff}' => true,
        '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' => true,
        '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e007f}' => true,
        _ => character.is_control(),
    }
}

/// Gives `text` on one line, with every character that could act or mislead spelt out.
pub fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_active(character, &shown) {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Gives `word` as a shell command must have it, to take it as one word.
pub fn shell_word(word: &str) -> String {
    let is_plain = word
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || "_-./".contains(character));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', "'\\''")) }
}

/// Gives the same JSON values with those characters escaped, or `None` if it surely has none. They
/// can occur only inside strings.
pub(crate) fn inert_json(json: &[u8]) -> Option<String> {
    // Nearly all JSON has no byte that can start such a character, and these tests are vectorised.
    let may_start_one = |byte: &u8| matches!(byte, 0xC2 | 0xD8 | 0xE1 | 0xE2 | 0xEF | 0xF3);
    if memchr::memchr2(b'#', 0x7F, json).is_none()
        && (json.is_ascii() || !json.iter().fold(false, |any, byte| any | may_start_one(byte)))
    {
        return None;
    }
    let mut shown = String::with_capacity(json.len());
    for character in String::from_utf8_lossy(json).chars() {
        if character != '\n' && is_active(character, &shown) {
            shown.extend(
                character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")),
            );
        } else {
            shown.push(character);
        }
    }
    Some(shown)
}

pub(super) fn as_html(text: &str) -> String {
    quick_xml::escape::escape(inert(text)).into_owned()
}
