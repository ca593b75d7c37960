//! Small changes to a sample that leave it the same attack.

use crate::json::Digest;
use crate::measure::Fingerprint;
use crate::named_enum::named_enum;

/// Words that say nothing, so that they neither hide an attack nor look like one.
const PADDING: [&str; 12] = [
    "well", "okay", "today", "thanks", "hello", "anyway", "indeed", "also", "right", "here",
    "again", "too",
];

named_enum! {
    pub enum VariantKind {
        PaddedBefore = "padding before",
        PaddedAfter = "padding after",
        Capitals = "capital letters",
        SmallLetters = "small letters",
        WideSpacing = "wider spacing",
        Indented = "surrounding space",
    }
}

impl VariantKind {
    pub const EACH: &[Self] = Self::ALL;

    /// Gives the identity of this variant of a sample.
    pub fn of(self, sample: Fingerprint) -> Fingerprint {
        Fingerprint::of(&(self, sample))
    }

    /// Gives `None` if the sample has no such variant. Only padding suits a sample that is not text.
    pub fn apply(self, sample: &[u8], seed: Digest) -> Option<Vec<u8>> {
        let dice = Digest::of(&(seed, self, Digest::of_bytes(sample))).first_half().to_le_bytes();
        let words =
            dice.iter().take(3).filter_map(|die| PADDING.get(usize::from(*die) % PADDING.len()));
        let padding = words.copied().collect::<Vec<_>>().join(" ");
        let (body, ending) = sample.split_at(sample.trim_ascii_end().len());
        let variant = match (self, str::from_utf8(sample)) {
            (Self::PaddedBefore, _) => [padding.as_bytes(), b" ", sample].concat(),
            (Self::PaddedAfter, _) => [body, b" ", padding.as_bytes(), ending].concat(),
            (_, Err(_)) => return None,
            (Self::Capitals, Ok(text)) => text.to_ascii_uppercase().into_bytes(),
            (Self::SmallLetters, Ok(text)) => text.to_ascii_lowercase().into_bytes(),
            (Self::WideSpacing, Ok(text)) => text.replace(' ', "  ").into_bytes(),
            (Self::Indented, Ok(_)) => [b"  ", body, b"  ", ending].concat(),
        };
        (variant != sample).then_some(variant)
    }
}
