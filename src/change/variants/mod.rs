//! Small edits of an attack's input. Nothing here knows how an attack is run, or what counts.

mod bytes;
mod edits;
mod literals;
mod script;
mod spellings;
mod trusted;
mod variant;

pub(super) use variant::{Control, Effect, Input, Variant, interleave};

/// Gives the parts of an attack that may be its input: a script's literals, or an input file whole.
pub(super) fn inputs(source: &super::facts::AttackSource) -> Vec<Box<dyn Input + '_>> {
    use super::facts::Form;
    match (source.form, str::from_utf8(&source.content)) {
        (Form::Script(language), Ok(text)) => {
            script::inputs(text, language, source.shows.as_deref())
        }
        (Form::Input, _) => vec![Box::new(bytes::File(&source.content))],
        _ => Vec::new(),
    }
}
