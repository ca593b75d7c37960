//! Keeps users' text from acting in a terminal or a CI log.

use std::borrow::Cow;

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

/// Gives the same JSON values with those characters escaped. They can occur only inside strings.
pub(crate) fn inert_json(json: &str) -> Cow<'_, str> {
    // Nearly all JSON has no byte that can start such a character, and this test is vectorised.
    let may_start_one =
        |byte: &u8| matches!(byte, b'#' | 0x7F | 0xC2 | 0xD8 | 0xE1 | 0xE2 | 0xEF | 0xF3);
    if !json.as_bytes().iter().fold(false, |any, byte| any | may_start_one(byte)) {
        return json.into();
    }
    let mut shown = String::with_capacity(json.len());
    for character in json.chars() {
        if character != '\n' && is_active(character, &shown) {
            shown.extend(
                character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")),
            );
        } else {
            shown.push(character);
        }
    }
    shown.into()
}
