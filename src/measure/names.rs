//! Lists of cases, which are sealed as a count and the first few names.

use serde::{Deserialize, Serialize};

use crate::cif::Text;
use crate::refusal::{and_more, quoted_for_sealing, quoted_whole};

/// A list holds this many names. Its count is never capped.
pub(crate) const MAX_NAMES: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Names {
    pub count: u64,
    pub names: Vec<Text>,
}

impl Names {
    pub fn add(&mut self, name: &Text) {
        self.count += 1;
        let position = self.names.partition_point(|listed| listed <= name);
        if position < MAX_NAMES {
            self.names.insert(position, name.clone());
            self.names.truncate(MAX_NAMES);
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.names.extend(other.names);
        self.names.sort();
        self.names.truncate(MAX_NAMES);
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Lists the first `most` names whole, since a waiver needs them so.
    pub fn listing(&self, most: usize) -> String {
        and_more(self.names.iter().take(most).map(|name| quoted_whole(name)), self.count)
    }

    pub(super) fn sealed_listing(&self) -> String {
        and_more(self.names.iter().take(MAX_NAMES).map(|name| quoted_for_sealing(name)), self.count)
    }
}

impl FromIterator<Text> for Names {
    fn from_iter<I: IntoIterator<Item = Text>>(names: I) -> Self {
        let mut list = Self::default();
        names.into_iter().for_each(|name| list.add(&name));
        list
    }
}

/// A name that the candidate's runs lack, and the one that has probably taken its place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Moved {
    pub now: Text,
    pub was: Text,
}

impl Moved {
    /// Finds the newcomer that shares the most with `was` at its two ends, if that is half or more.
    pub(super) fn find(was: &Text, newcomers: &[&Text]) -> Option<Self> {
        fn common(pairs: impl Iterator<Item = (u8, u8)>) -> usize {
            pairs.take_while(|(left, right)| left == right).count()
        }
        let likeness = |now: &Text| {
            let ends = common(was.bytes().zip(now.bytes()))
                + common(was.bytes().rev().zip(now.bytes().rev()));
            200 * ends.min(was.len()).min(now.len()) / (was.len() + now.len())
        };
        let best =
            newcomers.iter().map(|now| (likeness(now), *now)).max_by_key(|(likeness, _)| *likeness);
        let (_, now) = best.filter(|(percent, _)| *percent >= 50)?;
        Some(Self { now: now.clone(), was: was.clone() })
    }
}
