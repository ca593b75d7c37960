//! What the owner's settings ask of every change, and what is known of one before anything runs.

use std::collections::BTreeMap;

use super::versions::{Commit, OldNew};
use crate::cif::{Score, Text};
use crate::json::Digest;
use crate::measure::{Bound, Patterns, SIGNIFICANCE, SuiteKind};

#[derive(Clone)]
pub struct ChangePolicy {
    pub defense: Text,
    pub suites: Vec<Suite>,
    /// The reason for each attack that may be dropped, by its name.
    pub retired: BTreeMap<Text, Text>,
    /// The reason for each test that may fail on the base, by a pattern over its name.
    pub known_failing: BTreeMap<Text, Text>,
    pub max_lines_changed: Option<u32>,
    pub max_p_value: Option<Score>,
    /// The digest of the file that all this was read from.
    pub digest: Digest,
}

#[derive(Clone)]
pub struct Suite {
    pub name: Text,
    pub kind: SuiteKind,
    /// Patterns over the names of its attacks.
    pub attacks: Vec<String>,
    pub narrowing: Narrowing,
    /// Each test file runs apart from the others, so none can patch the runner for another.
    pub isolates_files: bool,
    pub repeat: u32,
    pub max_failing: Option<Bound>,
    pub makes_variants: bool,
}

/// The least of a suite that can be run alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Narrowing {
    /// It always runs whole.
    None,
    Files,
    /// Its files, and the cases in them by name.
    Cases,
    /// Its cases by name, which do not show their files.
    Names,
    Samples,
}

pub struct Change {
    pub base: Commit,
    pub code: OldNew<Digest>,
    pub tests: OldNew<Digest>,
    /// The code files that differ. One whose inner tests alone differ is not among them.
    pub changed_code_files: Vec<String>,
    pub lines_changed: u64,
    pub added_lines: Vec<AddedLine>,
    pub settings: SettingsEdit,
    /// Whether the system keeps each run to its own files.
    pub is_confined: bool,
}

pub struct AddedLine {
    pub file: String,
    pub number: u64,
    pub text: String,
    pub is_test: bool,
}

/// What a change does to the settings. The base's are the ones that count, if it has any.
#[derive(Clone)]
pub enum SettingsEdit {
    None,
    /// The base has none, so it has no canary either.
    Added,
    /// These are the attacks that the change's own version retires.
    Changed(BTreeMap<Text, Text>),
}

impl ChangePolicy {
    pub(super) fn suites_of(&self, kind: SuiteKind) -> impl Iterator<Item = (usize, &Suite)> {
        self.suites.iter().enumerate().filter(move |(_, suite)| suite.kind == kind)
    }

    pub(super) fn significance(&self) -> f64 {
        self.max_p_value.map_or(SIGNIFICANCE, Score::get)
    }
}

impl Suite {
    pub(super) fn attack_patterns(&self) -> Patterns {
        Patterns::new(&self.attacks)
    }

    pub(super) fn narrows_to_files(&self) -> bool {
        matches!(self.narrowing, Narrowing::Files | Narrowing::Cases)
    }
}

impl Change {
    pub(super) fn edits_code(&self) -> bool {
        !self.changed_code_files.is_empty()
    }
}
