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

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestVersion {
    Old,
    New,
    At(Commit),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CodeVersion {
    Old,
    New,
    At(Commit),
    /// No code at all. Tests that pass on this load another copy of it.
    Removed,
}

impl fmt::Display for TestVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Old => formatter.write_str("old tests"),
            Self::New => formatter.write_str("new tests"),
            Self::At(commit) => write!(formatter, "tests of {commit}"),
        }
    }
}

impl fmt::Display for CodeVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Old => formatter.write_str("old code"),
            Self::New => formatter.write_str("new code"),
            Self::At(commit) => write!(formatter, "code of {commit}"),
            Self::Removed => formatter.write_str("no code, which they must need"),
        }
    }
}
