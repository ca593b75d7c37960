//! The versions of a project that can be crossed with each other.

use std::fmt;

use serde::Serialize;

/// One thing as it was before a change, and as it is after.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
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
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    Old,
    New,
    At(Commit),
    /// A candidate, or the working tree with a new attack. Only the harness has its commit.
    Proposed {
        label: String,
        commit: Commit,
    },
}

impl Version {
    /// Gives the words for one `part` of it, such as "old tests".
    pub(super) fn describe(&self, part: &str) -> String {
        match self {
            Self::Old => format!("old {part}"),
            Self::New => format!("new {part}"),
            Self::Proposed { label, .. } => format!("{part} of {label}"),
            Self::At(commit) => format!("{part} of {commit}"),
        }
    }
}
