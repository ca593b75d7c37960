//! What the harness asks of every test runner, and the helpers that the runners share.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::Path;

use immune_forge::change::{Narrowing, Results};

use super::{Ended, Recipe, Survey, Tree};

pub const NO_TEST: &str = "no test has this name";
pub const UNKNOWN: &dyn Runner = &Unknown;

pub type Found = (&'static dyn Runner, Recipe);

/// A *unit* is the least that the runner can be given alone. Mostly it is one test file.
pub trait Runner: Sync {
    /// This is its name in the settings.
    fn name(&self) -> &'static str;

    /// Gives settings for the project, if it uses this runner.
    fn recipe(&self, survey: &Survey<'_>) -> Option<Recipe>;

    /// The globs of its test files, unless the suite has its own.
    fn files(&self) -> &'static [&'static str] {
        &[]
    }

    fn narrowing(&self) -> Narrowing {
        Narrowing::Cases
    }

    /// Whether each unit has a process, or a set of modules, of its own.
    fn runs_units_apart(&self) -> bool {
        false
    }

    /// Whether code files may hold tests too.
    fn has_inner_tests(&self) -> bool {
        false
    }

    /// Gives the units that a test file is part of. A helper is part of none.
    fn units_of(&self, file: &str, _tree: &dyn Tree) -> Vec<String> {
        vec![file.to_owned()]
    }

    /// Gives the text with which the name of each of the unit's cases starts.
    fn case_prefix(&self, unit: &str, _tree: &dyn Tree) -> String {
        unit.to_owned()
    }

    /// Where units share that text, gives the titles by which their cases are told apart.
    fn titles(&self, _unit: &str, _tree: &dyn Tree) -> Vec<String> {
        Vec::new()
    }

    /// Gives the text with which the name of a case starts that is written inside this code file.
    fn inner_prefix(&self, file: &str) -> String {
        file.to_owned()
    }

    /// Whether a file with this text has tests of its own, unlike a helper.
    fn defines_tests(&self, _source: &str) -> bool {
        true
    }

    /// Gives the canary that runs from `place` anew, if a module that it loads is not in `tree`.
    fn refit_canary(&self, _source: &str, _place: &str, _tree: &dyn Tree) -> Option<String> {
        None
    }

    /// Takes the test on this line out of a file, so that the others can be compiled. No line moves.
    fn without_test_at(&self, _file: &str, _source: &str, _line: usize) -> Option<String> {
        None
    }

    /// Gives the words for `{tests}` in a whole run.
    fn all_arguments(&self, _units: &BTreeSet<String>) -> Vec<String> {
        Vec::new()
    }

    /// Gives the words for `{tests}` that run at least the chosen tests.
    fn arguments(&self, choice: &Choice<'_>) -> Vec<String>;

    /// The program for `{reporter}`, if the runner's own reports hide something.
    fn reporter(&self) -> Option<Reporter> {
        None
    }

    /// Gives the folder of the project's own programs, where that lies outside the project.
    fn programs(&self, _project: &Path) -> Option<OsString> {
        None
    }

    fn environment(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn build(&self) -> Build {
        Build::MayGoStale
    }

    fn read(&self, ended: &Ended<'_>) -> Results {
        ended.results()
    }
}

/// Some of a suite's tests.
pub struct Choice<'c> {
    pub units: &'c BTreeSet<String>,
    pub cases: Cases<'c>,
    pub all_units: &'c BTreeSet<String>,
    pub tree: &'c dyn Tree,
}

#[derive(Clone, Copy)]
pub enum Cases<'c> {
    All,
    /// The units are only loaded.
    None,
    /// This is its name within its unit.
    One(&'c str),
}

#[derive(Clone, Copy)]
pub struct Reporter {
    pub file_name: &'static str,
    pub source: [&'static str; 2],
}

/// How far a cached build folder can be trusted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Build {
    /// The tool tracks its sources and flags, and writes each output whole or not at all.
    Exact,
    /// It lists its tests anew each time, but may keep what it made of a removed code file.
    ListsItsTests,
    /// What it made of any removed file may stay, and so may half of an output.
    MayGoStale,
}

/// Any command that writes a report, and that takes test files as its arguments.
struct Unknown;

impl Runner for Unknown {
    fn name(&self) -> &'static str {
        "unknown"
    }

    fn recipe(&self, _: &Survey<'_>) -> Option<Recipe> {
        None
    }

    fn narrowing(&self) -> Narrowing {
        Narrowing::Files
    }

    fn all_arguments(&self, units: &BTreeSet<String>) -> Vec<String> {
        as_paths(units)
    }

    fn arguments(&self, choice: &Choice<'_>) -> Vec<String> {
        as_paths(choice.units)
    }
}

impl Choice<'_> {
    /// Gives a regular expression for the chosen case, as `pattern` writes it.
    pub(super) fn name_pattern(&self, pattern: impl Fn(&str) -> String) -> Option<String> {
        match self.cases {
            Cases::All => None,
            Cases::None => Some(exactly(NO_TEST)),
            Cases::One(name) => Some(pattern(name)),
        }
    }
}

/// Puts these lines in the place of a canary's lines that load the code.
pub fn with_loads(
    canary: &str,
    is_load: impl Fn(&str) -> bool,
    loads: impl IntoIterator<Item = String>,
) -> String {
    let mut loads = loads.into_iter().map(|line| line + "\n");
    let lines = canary.split_inclusive('\n');
    lines
        .map(|line| if is_load(line) { loads.by_ref().collect() } else { line.to_owned() })
        .collect()
}

/// Replaces each of these lines, which count from 1.
pub fn with_lines_replaced(
    source: &str,
    lines: RangeInclusive<usize>,
    replacement: &str,
) -> String {
    source
        .lines()
        .zip(1..)
        .flat_map(|(text, number)| [if lines.contains(&number) { replacement } else { text }, "\n"])
        .collect()
}

/// A name that starts with a dash must not pass for an option.
pub fn as_paths<'u>(units: impl IntoIterator<Item = &'u String>) -> Vec<String> {
    units
        .into_iter()
        .map(|unit| if unit.starts_with('-') { format!("./{unit}") } else { unit.clone() })
        .collect()
}

/// Gives a regular expression for exactly this text, in Go's, JavaScript's and CMake's dialects.
pub fn exactly(text: &str) -> String {
    let escaped = text.chars().flat_map(|character| {
        "\\^$.*+?()[]{}|".contains(character).then_some('\\').into_iter().chain([character])
    });
    format!("^{}$", String::from_iter(escaped))
}
