//! A stored attack's file, as far as its variants need it.

use crate::cif::Text;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// TypeScript writes its literals in the same way.
    JavaScript,
    Python,
    Ruby,
    Shell,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Script(Language),
    /// A command reads it.
    Input,
    /// It is built before it runs, so each variant would need a build of its own.
    Compiled,
}

pub struct AttackSource {
    pub content: Vec<u8>,
    pub form: Form,
    pub shows: Option<Text>,
    /// The budget for its variants, if the attack is too slow for the usual one.
    pub budget: Option<u32>,
    /// The command with which the user runs a variant that the harness has saved.
    pub how_to_run_a_variant: String,
}

/// What the trial of a new attack has measured, to be stored with it.
#[derive(Clone, Copy, Default)]
pub struct AttackTraits {
    pub budget: Option<u32>,
    /// The code ends with this exit code for an input that it refuses.
    pub refuses_with: Option<i32>,
}
