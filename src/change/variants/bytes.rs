//! Variants of an input file.

use super::edits::{self, BOUNDARY_BYTES};
use super::variant::{Control, Effect, Input, PLAIN, Variant};
use crate::change::facts::Splice;

/// Edits are spread over this many places of a file.
const PLACES: usize = 16;
const MAX_TEXT_BYTES: usize = 4096;
const SHOWN_BYTES: usize = 40;

pub(super) struct File<'f>(pub &'f [u8]);

impl File<'_> {
    fn spliced(&self, family: &'static str, at: usize, length: usize, with: &[u8]) -> Variant {
        let splice = Splice::new(at, length, with);
        let edited = Splice::apply(std::slice::from_ref(&splice), self.0).unwrap_or_default();
        let input = match edited.len() {
            ..=SHOWN_BYTES => format!("\"{}\"", edited.escape_ascii()),
            size if with.is_empty() => {
                format!("{size} bytes, without the {length} from byte {at} on")
            }
            size => {
                let start = with.get(..SHOWN_BYTES).unwrap_or(with).escape_ascii();
                format!("{size} bytes, with \"{start}\" in the place of {length} at byte {at}")
            }
        };
        Variant {
            input,
            original: String::new(),
            splices: vec![splice],
            family,
            effect: Effect::Input,
            twin: None,
        }
    }

    /// Splices in only the part of the text that differs.
    fn rewritten(&self, family: &'static str, text: &[u8]) -> Variant {
        let start = self.0.iter().zip(text).take_while(|(old, new)| old == new).count();
        let (old, new) = (self.0.split_at(start).1, text.split_at(start).1);
        let end =
            old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
        self.spliced(family, start, old.len() - end, new.split_at(new.len() - end).0)
    }
}

impl Input for File<'_> {
    fn controls(&self, control: Control) -> Vec<Variant> {
        let size = self.0.len();
        match control {
            Control::Whole => {
                ["", PLAIN].map(|text| self.spliced("control", 0, size, text.as_bytes())).into()
            }
            Control::ScriptsOwn => Vec::new(),
            Control::Word => {
                vec![self.spliced("control", 0, size, &vec![0; size.min(MAX_TEXT_BYTES)])]
            }
        }
    }

    fn variants(&self) -> Vec<Vec<Variant>> {
        let (bytes, size) = (self.0, self.0.len());
        // A header and the last bytes most often steer a reader.
        let ends = (0..PLACES / 4).flat_map(|at| [at, size.saturating_sub(at + 1)]);
        let places =
            Vec::from_iter(ends.chain((1..PLACES / 2).map(|step| size * step / (PLACES / 2))));
        let places = || places.iter().filter_map(|at| Some((*at, *bytes.get(*at)?)));
        let start = bytes.get(..MAX_TEXT_BYTES).unwrap_or(bytes);
        let last = bytes.last().map_or(Vec::new(), |last| vec![*last; 16]);
        let mut families = vec![
            places().map(|(at, _)| self.spliced("cut", at, size - at, &[])).collect(),
            places().map(|(at, _)| self.spliced("dropped", at, 1, &[])).collect(),
            [&[0][..], b"A", &[0xff; 4], &last, start]
                .map(|more| self.spliced("extended", size, 0, more))
                .into(),
            places().map(|(at, byte)| self.spliced("doubled", at, 0, &[byte])).collect(),
        ];
        let steps: [fn(u8) -> u8; 3] =
            [|byte| byte.wrapping_add(1), |byte| byte.wrapping_sub(1), |byte| byte ^ 0x80];
        families.extend(steps.map(|step| {
            places().map(|(at, byte)| self.spliced("flipped", at, 1, &[step(byte)])).collect()
        }));
        families.extend(BOUNDARY_BYTES.map(|byte| {
            places().map(|(at, _)| self.spliced("boundary", at, 1, &[byte])).collect()
        }));
        // A length is often checked against the size of the whole, and not against what is left.
        let lengths: [&dyn Fn(usize) -> usize; 3] =
            [&|at| size - at, &|_| size, &|at| size - at + 1];
        families.extend(lengths.map(|length| {
            places()
                .filter_map(|(at, _)| {
                    Some(self.spliced("boundary", at, 1, &[length(at).try_into().ok()?]))
                })
                .collect()
        }));
        let is_text = |text: &&str| {
            size <= MAX_TEXT_BYTES
                && !text.contains(|next: char| next.is_control() && !next.is_whitespace())
        };
        for (family, texts) in
            str::from_utf8(bytes).ok().filter(is_text).into_iter().flat_map(edits::of_text)
        {
            families
                .push(texts.iter().map(|text| self.rewritten(family, text.as_bytes())).collect());
        }
        families
    }
}
