//! How the attempts at one case, or at many, went.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// Each count is at most 2^53, so sums of a few cannot overflow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Attempts {
    pub failed: u64,
    pub passed: u64,
    /// This many of the unmeasured attempts were left out on purpose. It is not sealed.
    #[serde(skip)]
    pub skipped: u64,
    pub unmeasured: u64,
}

impl Attempts {
    const NONE: Self = Self { failed: 0, passed: 0, skipped: 0, unmeasured: 0 };
    pub const FAILED: Self = Self { failed: 1, ..Self::NONE };
    pub const PASSED: Self = Self { passed: 1, ..Self::NONE };
    pub const SKIPPED: Self = Self { skipped: 1, ..Self::UNMEASURED };
    pub const UNMEASURED: Self = Self { unmeasured: 1, ..Self::NONE };

    pub fn measured(self) -> u64 {
        self.passed + self.failed
    }

    pub fn total(self) -> u64 {
        self.measured() + self.unmeasured
    }

    /// The attempts that should have shown something, and did not.
    pub fn errors(self) -> u64 {
        self.unmeasured - self.skipped
    }

    pub fn all_passed(self) -> bool {
        self.passed > 0 && self.passed == self.total()
    }

    pub fn all_skipped(self) -> bool {
        self.skipped > 0 && self.skipped == self.total()
    }

    pub fn ended_badly(self) -> bool {
        self.failed + self.errors() > 0
    }

    /// Takes the larger of each count, so that no failure or error is lost.
    pub fn most(self, other: Self) -> Self {
        let unmeasured = self.unmeasured.max(other.unmeasured);
        Self {
            failed: self.failed.max(other.failed),
            passed: self.passed.max(other.passed),
            skipped: unmeasured - self.errors().max(other.errors()),
            unmeasured,
        }
    }
}

impl AddAssign for Attempts {
    fn add_assign(&mut self, other: Self) {
        self.failed += other.failed;
        self.passed += other.passed;
        self.skipped += other.skipped;
        self.unmeasured += other.unmeasured;
    }
}
