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
    /// The same edit with a plain word. If that gets through too, the edit has broken the script.
    pub twin: Option<Vec<Splice>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// It edits the input alone.
    Input,
    /// It puts a plain word in the place of one of the input's.
    WordSwapped,
    /// It renames a word all through the script, which may change what the script means.
    WordRenamed,
    /// It replaces a literal that is not the input, which may do so too.
    OtherLiteral,
    /// It calls a copy of the script's function, which may be meant for another job.
    OtherFunction,
}

impl Effect {
    /// Whether the script still means what it did, so that the variant can reject a fix.
    pub fn keeps_meaning(self) -> bool {
        matches!(self, Self::Input | Self::WordSwapped)
    }
}

/// What a control puts in an input's place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Control {
    /// A plain word takes the place of all of it.
    Whole,
    /// A plain word takes the place of one of its words.
    Word,
    /// It is what the script gives the same function elsewhere. Where only a few hosts are allowed,
    /// say, a plain word does harm too.
    ScriptsOwn,
}

pub(crate) trait Input {
    /// Each makes the input harmless. If the attack then ends otherwise, it does depend on this input.
    fn controls(&self, control: Control) -> Vec<Variant>;

    /// Beside another input, such a number is mostly an offset or a count that the script needs.
    fn is_small_number(&self) -> bool {
        false
    }

    /// The script may need such a name to see the harm, as it needs the `"data"` of an event.
    fn is_bare_name(&self) -> bool {
        false
    }

    /// Gives a list for each family. The likeliest bypasses come first in each.
    fn variants(&self) -> Vec<Vec<Variant>>;

    /// Gives variants that seldom do harm on the old code, or would only hang it. They are for a fix alone.
    fn long_shots(&self) -> Vec<Variant> {
        Vec::new()
    }

    fn text(&self) -> Option<&str> {
        None
    }

    /// Gives the strings in these lines of a fix that are the input, or a part of it. The longest come first.
    fn quotes_in(&self, _lines: &[&str]) -> Vec<String> {
        Vec::new()
    }

    /// Gives the input, if a string on this line of a fix holds all of it.
    fn held_by(&self, _line: &str) -> Option<&str> {
        None
    }

    /// Edits the parts of the input that these lines of a fix quote.
    fn aimed_at(&self, _lines: &[&str]) -> Vec<Variant> {
        Vec::new()
    }
}

/// Each list gets an equal share of a budget. This gives likely bypasses a share for every few of them.
pub(super) fn favoured<T: Clone>(list: &[T]) -> impl Iterator<Item = Vec<T>> {
    list.chunks(3).map(<[T]>::to_vec)
}

/// Takes the first of each list, then the second of each, and so on.
pub(crate) fn interleave<T>(lists: Vec<Vec<T>>) -> Vec<T> {
    let numbered = lists.into_iter().flat_map(|list| list.into_iter().enumerate());
    let mut numbered = Vec::from_iter(numbered);
    numbered.sort_by_key(|(position, _)| *position);
    numbered.into_iter().map(|(_, item)| item).collect()
}
