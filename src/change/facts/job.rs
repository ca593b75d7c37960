//! What a verdict may need from whoever has the repository.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use super::versions::{Commit, Version};
use crate::cif::Text;
use crate::json::Digest;
use crate::measure::{Fingerprint, Splice};

/// Each is answered in the member of [`Facts`](super::Facts) that has its name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Job {
    Run(Run),
    /// Which test files differ between these two versions?
    Edits(Version, Version),
    /// Which parts of this suite can be run alone, in this version of the tests?
    Layout(usize, Version),
    /// Does this unit use nothing of any other unit of its suite?
    LoneUnit(usize, Version, String),
    Search(Search),
    /// How has this version of the tests changed the places that spell these cases of the base's?
    Mentions(Search),
    /// Which commits first had the stored line with this mark?
    Origins(Digest, Era),
    /// What is this commit's first parent, if it is in the base's history and has one?
    Parent(Commit),
    /// Which commits last edited this unit's files, up to this one? The latest comes first.
    Editors(Commit, String),
    Patch(Patch),
    /// What does this stored attack hold, in this version of the tests?
    Source(Version, Text),
    /// What does this file of the old code hold? One that the old code lacks is empty.
    OldText(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Run {
    /// Its position among the policy's suites.
    pub suite: usize,
    pub tests: Version,
    pub code: Version,
    pub selection: Selection,
    pub withheld: Withheld,
    /// Each number is a run of its own. Only for number 0 may a cached result stand.
    pub attempt: u32,
    pub reason: Reason,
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
/// file, but for Cargo a target and for CTest a test.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selection {
    All,
    Units(BTreeSet<String>),
    /// One case, to find whether it is the one that crashes or hangs. With no name the unit is
    /// loaded, and nothing is run. With no unit, all are meant.
    Alone {
        unit: Option<String>,
        name: Option<Text>,
    },
    Samples(BTreeSet<Fingerprint>),
    /// A stored attack, once with each list of splices. Each result goes by its list's fingerprint.
    Edited {
        attack: String,
        edits: Arc<[Vec<Splice>]>,
    },
    /// The project's own test command in the suite's place, without these of its steps.
    Own {
        without: BTreeSet<String>,
        /// It is run even if it only calls the suite's runner.
        is_forced: bool,
    },
    /// Each kind of variant of these samples.
    Variants {
        of: BTreeSet<Fingerprint>,
        seed: Digest,
    },
}

/// Why a run is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Base,
    OldTests,
    Change,
    /// An attack may hang the old code, so this run gets little more time than the new code took.
    ShowFlaw,
    Load,
    Names,
    Luck,
    Flaky,
    /// This run needs a copy in which nothing has run before.
    ClearFlaky,
    Sealed,
    Rewritten,
    PastFix,
    Canary,
    HeldOut,
    Variants,
    NewAttack,
    Own,
}

/// In which files do these cases stand? There may be several, or none that is known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Search {
    pub suite: usize,
    pub tests: Version,
    pub cases: BTreeSet<Text>,
}

/// How do these test files differ between two versions, line by line?
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Patch {
    pub from: Version,
    pub to: Version,
    pub files: BTreeSet<String>,
}

/// A stretch of history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Era {
    /// The base and all before it.
    Base,
    /// The change's own commits.
    Branch,
    /// The commits of every branch that the base lacks.
    Unmerged,
}

impl Run {
    pub fn whole(suite: usize, tests: &Version, code: &Version, reason: Reason) -> Self {
        let (tests, code, withheld) = (tests.clone(), code.clone(), Withheld::default());
        Self { suite, tests, code, selection: Selection::All, withheld, attempt: 0, reason }
    }

    pub(crate) fn on(&self, code: &Version) -> Self {
        Self { code: code.clone(), ..self.clone() }
    }

    pub(crate) fn only(&self, selection: Selection) -> Self {
        Self { selection, ..self.clone() }
    }

    /// Runs a stored attack once with each of these edits.
    pub(crate) fn edited(
        &self,
        attack: &str,
        edits: impl IntoIterator<Item = Vec<Splice>>,
    ) -> Self {
        self.only(Selection::Edited { attack: attack.into(), edits: edits.into_iter().collect() })
    }

    pub(crate) fn again(&self, attempt: u32, reason: Reason) -> Self {
        Self { attempt, reason, ..self.clone() }
    }
}

impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.tests {
            Version::Proposed { label, .. } if self.code == self.tests => {
                formatter.write_str(label)
            }
            tests => {
                write!(formatter, "{} on {}", tests.describe("tests"), self.code.describe("code"))
            }
        }?;
        match &self.selection {
            Selection::All => Ok(()),
            Selection::Units(units) => match units.first().filter(|_| units.len() == 1) {
                Some(only) => write!(formatter, ", only {only}"),
                None => write!(formatter, ", only {} parts", units.len()),
            },
            Selection::Alone { name: Some(name), .. } => write!(formatter, ", only {name}"),
            Selection::Alone { .. } => formatter.write_str(", only loading them"),
            Selection::Own { .. } => formatter.write_str(", by the project's own command"),
            Selection::Samples(_) => formatter.write_str(", only some samples"),
            Selection::Edited { attack, .. } => {
                write!(formatter, ", variants of {attack}")
            }
            Selection::Variants { .. } => formatter.write_str(", as variants"),
        }?;
        let first = u32::from(self.reason == Reason::NewAttack);
        formatter.write_str(if self.attempt > first { ", again" } else { "" })
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Base => "to see which tests pass on the base",
            Self::OldTests => "to see whether the base's tests still pass",
            Self::Change => "to see whether the change's own tests pass",
            Self::ShowFlaw => "to see which tests fail without the fix",
            Self::Load => "to see whether a file loads and ends well when no test of it runs",
            Self::Names => "to see whether a test that is missing only has another name each time",
            Self::Luck => "to see whether the attacks give the same results again",
            Self::Flaky => "to see how often a test fails",
            Self::ClearFlaky => "to see whether a test that failed passes in a fresh copy",
            Self::Sealed => "to see whether the remembered attacks are still stopped",
            Self::Rewritten => "to see whether an attack's new test tells the fix from its absence",
            Self::PastFix => "to see whether a past fix's tests pass with it, and today",
            Self::Canary => "to see that tests can still fail",
            Self::HeldOut => "to try cases that the proposer has not seen",
            Self::Variants => "to see whether small changes to an attack get through",
            Self::Own => "to see whether every step of that command passes",
            Self::NewAttack => "to see whether the attack shows its flaw each time",
        })
    }
}
