//! Keeps users' text from acting in a terminal or a CI log.

/// `text` on one line, with nothing left in it that a terminal or a CI runner would act on, or that
/// could hide or reorder what a reader sees.
pub(crate) fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let is_invisible = matches!(
            character,
            '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e007f}'
        );
        // GitHub Actions and Azure Pipelines obey these anywhere in a line.
        let opens_command = character == '[' && (shown.ends_with("##") || shown.ends_with("##vso"));
        if character.is_control() || is_invisible || opens_command {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    shown
}
