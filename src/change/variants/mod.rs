//! Small edits of an attack's input. Nothing here knows how an attack is run, or what counts.

mod bytes;
mod copies;
mod edits;
mod literals;
mod plumbing;
mod script;
mod spellings;
mod trusted;
mod variant;

use super::facts::{AttackSource, Form};
pub(super) use literals::is_word;
pub(super) use variant::{Control, Effect, Input, Variant, interleave};

/// Gives the parts of an attack that may be its input: a script's literals, or an input file whole.
pub(super) fn inputs(source: &AttackSource) -> Vec<Box<dyn Input + '_>> {
    match (source.form, str::from_utf8(&source.content)) {
        (Form::Script(language), Ok(text)) => {
            script::inputs(text, language, source.shows.as_deref())
        }
        (Form::Input, _) => vec![Box::new(bytes::File(&source.content))],
        _ => Vec::new(),
    }
}

/// Makes a script call each function in these files that is a copy of one that it calls.
pub(super) fn with_copied_functions(source: &AttackSource, files: &[&str]) -> Vec<Variant> {
    match (source.form, str::from_utf8(&source.content)) {
        (Form::Script(language), Ok(text)) => copies::variants(text, language, files),
        _ => Vec::new(),
    }
}
