//! One edit of an attack's file, and what it is for.

use crate::change::facts::Splice;

/// The word that is put in the place of another. No script is likely to give it a meaning.
pub(super) const PLAIN: &str = "plain";

#[derive(Clone)]
pub(crate) struct Variant {
    /// The input as the variant writes it.
    pub input: String,
    /// What the attack writes there. For an input file this is empty.
    pub original: String,
    pub splices: Vec<Splice>,
    /// Variants of one family differ from the attack in a like way.
    pub family: &'static str,
    pub effect: Effect,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// It edits the input alone.
    Input,
    /// It puts a plain word in the place of one of the input's.
    WordSwapped,
    /// It renames a word all through the script, or replaces a literal that is not the input. Either
    /// may change what the script means.
    WordRenamed,
}

/// How much of an input a control replaces.
#[derive(Clone, Copy)]
pub(crate) enum Control {
    Whole,
    Word,
}

pub(crate) trait Input {
    /// Each makes the input harmless. If the attack then ends otherwise, it does depend on this input.
    fn controls(&self, control: Control) -> Vec<Variant>;

    /// Beside another input, such a number is mostly an offset or a count that the script needs.
    fn is_small_number(&self) -> bool {
        false
    }

    /// Gives a list for each family. The likeliest bypasses come first in each.
    fn variants(&self) -> Vec<Vec<Variant>>;
}
