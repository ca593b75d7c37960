//! What the owner's settings ask of every change, and what is known of one before anything runs.

use std::collections::{BTreeMap, BTreeSet};

use super::versions::{Commit, OldNew, Version};
use crate::cif::{Score, Text};
use crate::json::Digest;
use crate::measure::{Bound, SIGNIFICANCE, SuiteKind};

/// Where the stored attacks lie, from the project's folder.
pub const ATTACKS_FOLDER: &str = ".immune/attacks/";

/// The settings' file. It counts as an edited test file where it changes how the tests are run.
pub const SETTINGS_FILE: &str = "immune.toml";

#[derive(Clone)]
pub struct ChangePolicy {
    pub defense: Text,
    pub suites: Vec<Suite>,
    /// The reason for each attack that may be dropped, by its name.
    pub retired: BTreeMap<Text, Text>,
    /// The reason for each test that may fail, by a pattern over its name.
    pub known_failing: BTreeMap<Text, Text>,
    /// The reason for each step of the project's own test command that is not run.
    pub left_out: BTreeMap<Text, Text>,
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
    /// Its runner gives each unit a process, or a set of modules, of its own.
    pub runs_units_apart: bool,
    pub repeat: u32,
    pub max_failing: Option<Bound>,
    pub makes_variants: bool,
    /// With this, it is half of a labelled table with no bound: what the old code gets wrong may stay so.
    pub label: Option<Label>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Label {
    Attacks,
    Harmless,
}

impl Suite {
    pub fn runs_cases_alone(&self) -> bool {
        matches!(self.narrowing, Narrowing::Cases | Narrowing::Names)
    }

    pub(crate) fn holds_attacks(&self) -> bool {
        !self.attacks.is_empty() || self.label == Some(Label::Attacks)
    }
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
    /// One stored attack. The settings do not list this suite, and a policy has at most one.
    Attacks,
}

#[derive(Clone)]
pub struct Change {
    pub base: Commit,
    /// The version that is asked about.
    pub version: Version,
    pub code: OldNew<Digest>,
    pub tests: OldNew<Digest>,
    /// Every file that differs.
    pub edited_files: BTreeSet<String>,
    /// The files that are new at their paths, and that seem to define tests.
    pub added_test_files: BTreeSet<String>,
    /// The code files that differ. One whose inner tests alone differ is not among them.
    pub changed_code_files: Vec<String>,
    pub lines_changed: u64,
    pub added_lines: Vec<DiffLine>,
    /// These are of the code only.
    pub removed_lines: Vec<DiffLine>,
    /// The message of each stored attack, by its name.
    pub stored_attacks: OldNew<BTreeMap<Text, Text>>,
    pub settings: SettingsEdit,
    pub machine: Machine,
}

/// What the runs are kept from.
#[derive(Clone, Default)]
pub struct Machine {
    /// Whether the system keeps each run to its own files.
    pub is_confined: bool,
    /// Whether it gives each run a network of its own.
    pub has_namespaces: bool,
    /// The names of the user's variables that no run gets.
    pub withheld_variables: Vec<String>,
    /// The files and folders that git ignores, and that no run gets.
    pub ignored_paths: Vec<String>,
    /// The paths out of the repository that the change adds.
    pub new_paths_out: Vec<String>,
}

#[derive(Clone)]
pub struct DiffLine {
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
    Changed(Proposed),
}

/// The lists in a change's own settings. Each line that the base's lack needs approval.
#[derive(Clone, Default)]
pub struct Proposed {
    /// The change's tests run by its own settings.
    pub are_in_force: bool,
    pub retired: BTreeMap<Text, Text>,
    pub known_failing: BTreeMap<Text, Text>,
}

impl ChangePolicy {
    pub(crate) fn suites_of(&self, kind: SuiteKind) -> impl Iterator<Item = (usize, &Suite)> {
        let listed = self
            .suites
            .iter()
            .enumerate()
            .filter(|(_, suite)| suite.narrowing != Narrowing::Attacks);
        listed.filter(move |(_, suite)| suite.kind == kind)
    }

    pub(crate) fn stored_suite(&self) -> Option<(usize, &Suite)> {
        self.suites.iter().enumerate().find(|(_, suite)| suite.narrowing == Narrowing::Attacks)
    }

    pub(crate) fn significance(&self) -> f64 {
        self.max_p_value.map_or(SIGNIFICANCE, Score::get)
    }
}

impl Change {
    pub(crate) fn proposed(&self) -> Option<&Proposed> {
        match &self.settings {
            SettingsEdit::Changed(proposed) => Some(proposed),
            _ => None,
        }
    }
}
