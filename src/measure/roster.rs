//! The cases that every candidate must face.
//!
//! Finding those that a candidate lacks costs time for the cases that it has, not for the roster's.
//! So many small candidates against a large baseline stay cheap.

use std::cell::OnceCell;

use super::fingerprint::Fingerprint;
use super::names::{MAX_NAMES, Names};
use super::sides::SuiteTotal;
use crate::cif::Text;

type Member<'e> = (Fingerprint, &'e Text);

#[derive(Default)]
pub(super) struct Roster<'e> {
    by_fingerprint: Vec<Member<'e>>,
    /// Most candidates lack nothing, so this is sorted only when one does.
    by_name: OnceCell<Vec<Member<'e>>>,
}

#[derive(Default)]
pub(super) struct Absent {
    /// Another case has the name.
    pub changed: Names,
    pub missing: Names,
}

impl<'e> Roster<'e> {
    /// Of members with one fingerprint, the first is kept.
    pub fn new(members: impl Iterator<Item = Member<'e>>) -> Self {
        let mut by_fingerprint: Vec<_> = members.collect();
        by_fingerprint.sort_by_key(|member| member.0);
        by_fingerprint.dedup_by_key(|member| member.0);
        Self { by_fingerprint, by_name: OnceCell::new() }
    }

    pub fn len(&self) -> usize {
        self.by_fingerprint.len()
    }

    pub fn name_of(&self, fingerprint: Fingerprint) -> Option<&'e Text> {
        let position = self.by_fingerprint.binary_search_by_key(&fingerprint, |member| member.0);
        self.by_fingerprint.get(position.ok()?).map(|member| member.1)
    }

    /// Lists the members that are not among `present`, which are those that `suite` accounts for.
    pub fn absent(&self, mut present: Vec<Fingerprint>, suite: &SuiteTotal<'_>) -> Absent {
        present.sort_unstable();
        present.dedup();
        let mut absent = Absent::default();
        if present.len() == self.len() {
            return absent;
        }
        let list = |members: &[Member<'_>], names: &mut Names| {
            let lacking = members
                .iter()
                .filter(|(fingerprint, _)| present.binary_search(fingerprint).is_err());
            let room = MAX_NAMES - names.names.len();
            names.names.extend(lacking.take(room).map(|member| member.1.clone()));
            names.count += members.len() as u64;
        };
        let mut rest = self
            .by_name
            .get_or_init(|| {
                let mut members = self.by_fingerprint.clone();
                members.sort_by_key(|member| member.1);
                members
            })
            .as_slice();
        for name in &suite.names {
            let (before, from) = rest.split_at(rest.partition_point(|(_, other)| other < name));
            let (namesakes, after) =
                from.split_at(from.partition_point(|(_, other)| other == name));
            list(before, &mut absent.missing);
            list(namesakes, &mut absent.changed);
            rest = after;
        }
        list(rest, &mut absent.missing);
        for name in present.iter().filter_map(|fingerprint| self.name_of(*fingerprint)) {
            if suite.has_name(name) { &mut absent.changed } else { &mut absent.missing }.count -= 1;
        }
        absent
    }
}
