//! An edit of an attack's file, as it is ordered and sealed.

use serde::{Deserialize, Serialize};

/// Puts other bytes in the place of some.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Splice {
    at: u32,
    length: u32,
    /// The new bytes, in hex.
    with: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RememberedVariant {
    /// The input as the variant writes it.
    pub input: String,
    /// The literal at the first splice. It is empty for an input file.
    pub original: String,
    pub splices: Vec<Splice>,
}

impl Splice {
    /// No attack is so large that its offsets do not fit.
    pub(crate) fn new(at: usize, length: usize, with: &[u8]) -> Self {
        Self { at: at as u32, length: length as u32, with: hex::encode(with) }
    }

    /// Gives `None` unless the splices are in order, and lie inside the content.
    pub fn apply(splices: &[Self], content: &[u8]) -> Option<Vec<u8>> {
        let (mut edited, mut done) = (Vec::with_capacity(content.len()), 0);
        for Self { at, length, with } in splices {
            edited.extend(content.get(done..*at as usize)?);
            edited.extend(hex::decode(with).ok()?);
            done = *at as usize + *length as usize;
        }
        edited.extend(content.get(done..)?);
        Some(edited)
    }

    /// Gives both edits as one, unless they overlap.
    pub(crate) fn joined(first: &[Self], second: &[Self], content: &[u8]) -> Option<Vec<Self>> {
        let mut splices = [first, second].concat();
        splices.sort();
        Self::apply(&splices, content).map(|_| splices)
    }

    pub(crate) fn size(&self) -> usize {
        self.with.len() / 2
    }
}

impl RememberedVariant {
    /// The script may have been edited since, so the splices move to the nearest place of their literal.
    pub fn fitted_to(&self, content: &[u8]) -> Option<Vec<Splice>> {
        let first = self.splices.first()?.at;
        let places = memchr::memmem::find_iter(content, &self.original).map(|at| at as u32);
        let nearest = places.min_by_key(|at| at.abs_diff(first))?;
        let moved = |own: &Splice| {
            Some(Splice { at: own.at.checked_add(nearest)?.checked_sub(first)?, ..own.clone() })
        };
        let splices = self.splices.iter().map(moved).collect::<Option<Vec<_>>>()?;
        Splice::apply(&splices, content).map(|_| splices)
    }
}
