//! A run that a verdict needs, and what the library asks of whoever carries it out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use super::results::Results;
use super::versions::{CodeVersion, Commit, TestVersion};
use crate::cif::Text;
use crate::json::Digest;
use crate::measure::Fingerprint;

/// Whatever keeps a verdict from being reached: bad input, or a failure of the system.
pub type Fault = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    /// Its position among the policy's suites.
    pub suite: usize,
    pub tests: TestVersion,
    pub code: CodeVersion,
    pub selection: Selection,
    pub withheld: Withheld,
    pub purpose: Purpose,
    /// It must be run even if its result is known, as it is meant to show whether that varies.
    pub is_fresh: bool,
}

/// Tests that are left out of a run, since they cannot be built with its code.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Withheld {
    /// These stay as the code's own version has them.
    pub files: BTreeSet<String>,
    /// Each is given by its file and a line in it. Only some runners can leave out a single test.
    pub tests: BTreeMap<String, BTreeSet<usize>>,
}

/// Which part of a suite is run. A *unit* is what the runner can be given alone: mostly a test
/// file, but for Go a package and for Cargo a target.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Selection {
    All,
    Units(BTreeSet<String>),
    /// With no names the units are loaded, and nothing is run. With no units, all are meant.
    Cases {
        units: BTreeSet<String>,
        names: Vec<Text>,
    },
    Samples(BTreeSet<Fingerprint>),
    SamplesExcept(BTreeSet<Fingerprint>),
    /// Each kind of variant of these samples.
    Variants {
        of: BTreeSet<Fingerprint>,
        seed: Digest,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Compare,
    /// An attack may hang the old code, so this run gets little more time than the new code took.
    ShowFlaw,
    RuleOutChance,
    HoldMemory,
}

/// How two versions of the tests differ, as one suite sees them.
#[derive(Clone, Debug, Default)]
pub struct Differences {
    /// Every test file that differs.
    pub files: BTreeSet<String>,
    /// The units that hold such a file, or that load one.
    pub units: BTreeSet<String>,
    /// Some such file belongs to no unit, so any test may use it.
    pub has_helpers: bool,
}

/// A stretch of history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Era {
    /// The base and all before it.
    Base,
    /// The change's own commits.
    Branch,
}

/// Runs suites, and answers questions about the repository. It decides nothing.
pub trait Executor {
    fn run(&mut self, job: &Job) -> Result<Results, Fault>;

    /// Says that these jobs come next, so that they may be run side by side.
    fn expect(&mut self, jobs: &[Job]) -> Result<(), Fault>;

    /// Gives the job's results if they are known without running it.
    fn kept(&mut self, job: &Job) -> Result<Option<Results>, Fault>;

    /// Drops the results of this suite that were kept for later, as they may be due to chance.
    fn forget(&mut self, suite: usize);

    fn differences(
        &mut self,
        suite: usize,
        from: &TestVersion,
        to: &TestVersion,
    ) -> Result<Differences, Fault>;

    fn units(&mut self, suite: usize, tests: &TestVersion) -> Result<BTreeSet<String>, Fault>;

    /// Gives the unit that holds the case of this name, if the name shows it.
    fn unit_of(
        &mut self,
        suite: usize,
        tests: &TestVersion,
        case: &str,
    ) -> Result<Option<String>, Fault>;

    /// Gives the file and the line of the new tests at which this case seems to stand.
    fn locate(&mut self, suite: usize, case: &str) -> Result<Option<(String, u64)>, Fault>;

    /// Gives the commits that first had the stored line with this mark.
    fn origins(&mut self, mark: Digest, era: Era) -> Result<Vec<Commit>, Fault>;

    /// Gives a commit's first parent, unless it has none or is not in the base's history.
    fn parent(&mut self, commit: &Commit) -> Result<Option<Commit>, Fault>;

    /// Gives a patch of the test files from this version to the new one.
    fn patch(&mut self, from: &TestVersion, files: &BTreeSet<String>) -> Result<String, Fault>;
}

impl Job {
    pub(super) fn new(
        suite: usize,
        tests: TestVersion,
        code: CodeVersion,
        selection: Selection,
    ) -> Self {
        let (withheld, purpose) = (Withheld::default(), Purpose::Compare);
        Self { suite, tests, code, selection, withheld, purpose, is_fresh: false }
    }

    pub(super) fn on(&self, code: CodeVersion) -> Self {
        Self { code, ..self.clone() }
    }

    pub(super) fn selecting(&self, selection: Selection) -> Self {
        Self { selection, ..self.clone() }
    }

    pub(super) fn again(&self) -> Self {
        Self { purpose: Purpose::RuleOutChance, is_fresh: true, ..self.clone() }
    }
}

impl fmt::Display for Job {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sealed = match (self.purpose, &self.tests) {
            (Purpose::HoldMemory, TestVersion::At(_)) => "sealed ",
            _ => "",
        };
        write!(formatter, "{sealed}{} on {}", self.tests, self.code)?;
        match &self.selection {
            Selection::All => Ok(()),
            Selection::Units(units) => match units.first().filter(|_| units.len() == 1) {
                Some(only) => write!(formatter, ", only {only}"),
                None => write!(formatter, ", only {} files", units.len()),
            },
            Selection::Cases { names, .. } => match names.as_slice() {
                [] => formatter.write_str(", only loading them"),
                [only] => write!(formatter, ", only {only}"),
                several => write!(formatter, ", only {} cases", several.len()),
            },
            Selection::Samples(_) => formatter.write_str(", only some samples"),
            Selection::SamplesExcept(_) => formatter.write_str(", only the new samples"),
            Selection::Variants { .. } => formatter.write_str(", as variants"),
        }
    }
}
