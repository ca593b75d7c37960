//! The versions of a project that can be crossed with each other.

use std::fmt;

use serde::Serialize;

/// One thing as it was before a change, and as it is after.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct OldNew<T> {
    pub old: T,
    pub new: T,
}

impl<T> OldNew<T> {
    pub fn map<U>(&self, mut convert: impl FnMut(&T) -> U) -> OldNew<U> {
        OldNew { old: convert(&self.old), new: convert(&self.new) }
    }

    pub fn differ(&self) -> bool
    where
        T: PartialEq,
    {
        self.old != self.new
    }
}

/// A git commit, by its whole id. A ledger may name one, so the text is checked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Commit(String);

impl Commit {
    pub fn new(id: &str) -> Option<Self> {
        let is_id = matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then(|| Self(id.to_owned()))
    }

    pub fn id(&self) -> &str {
        &self.0
    }
}

/// Shows as much of the id as people use.
impl fmt::Display for Commit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.10}", self.0)
    }
}

/// A run takes its tests from one of these, and its code from another.
///
/// The settings go with the tests. `Old` has the base's, and `Sealed` has its own. Every other
/// version has the settings by which the change is judged.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    Old,
    New,
    /// It has no code but its manifests.
    Empty,
    At(Commit),
    /// A candidate, or the working tree with a new attack. Only the harness has its commit.
    Proposed {
        label: String,
        commit: Commit,
    },
    /// The tests that are sealed for an attack, with the settings that they were sealed under.
    Sealed {
        tests: Commit,
        settings: Commit,
    },
    /// A version with a fix taken back. If the fix has been edited since, a run of this has no results.
    Undone {
        version: Box<Version>,
        fix: OldNew<Commit>,
    },
    /// A version whose files also lie where an earlier commit had them.
    MovedBack {
        version: Box<Version>,
        like: Commit,
    },
    /// A commit whose files also lie where a later version has them.
    Moved {
        commit: Commit,
        like: Box<Version>,
    },
}

impl Version {
    /// Gives the words for one `part` of it, such as "old tests".
    pub(super) fn describe(&self, part: &str) -> String {
        match self {
            Self::Old => format!("old {part}"),
            Self::Empty => format!("no {part}"),
            Self::New => format!("new {part}"),
            Self::Proposed { label, .. } => format!("{part} of {label}"),
            Self::At(commit) | Self::Moved { commit, .. } => format!("{part} of {commit}"),
            Self::Sealed { tests, .. } => format!("sealed {part} of {tests}"),
            Self::MovedBack { version, .. } => {
                format!("{} under its old paths", version.describe(part))
            }
            Self::Undone { version, fix } => {
                format!("{} without the fix {}", version.describe(part), fix.new)
            }
        }
    }
}
