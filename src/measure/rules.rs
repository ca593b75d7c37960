//! Every rule of the comparison in which the revisions differ.
//!
//! New decisions follow the latest. The others are kept only so that `verify` can derive a stored
//! decision again from its episode.

use super::attempts::Attempts;
use super::fisher::p_value;
use super::names::Names;
use crate::cif::{Revision, Text};
use crate::refusal::clip;

/// A flaky case has got worse when chance explains its decline less often than this.
pub(crate) const SIGNIFICANT_DECLINE: f64 = 0.01;
/// An improvement could be luck when chance explains it more often than this.
pub(crate) const SIGNIFICANCE: f64 = 0.05;
const FIRST_REVISION_NAME_CHARS: usize = 200;

#[derive(Clone, Copy)]
pub(crate) struct Rules(pub Revision);

impl Rules {
    /// Only later rules compare exams, pair flaky cases by name, and seal remarks.
    pub fn is_first(self) -> bool {
        self.0 == Revision::First
    }

    /// Whether a new blind spot, one run read twice, or what could be luck fails a gate.
    /// Before the third revision each was a warning.
    pub fn fails_on_doubt(self) -> bool {
        self.0 >= Revision::Third
    }

    /// Whether an attack case is a target when the contract names none.
    pub fn is_default_target(self, attempts: Attempts) -> bool {
        self.is_first() || !attempts.all_skipped()
    }

    pub fn protects(self, on_baseline: Attempts) -> bool {
        if self.is_first() { on_baseline.all_passed() } else { on_baseline.passed > 0 }
    }

    /// Whether a protected case does as well as it did.
    pub fn holds_up(self, before: Attempts, after: Attempts) -> bool {
        if before.all_passed() || after.all_passed() {
            return after.all_passed();
        }
        let with_misses_failed = |attempts: Attempts| Attempts {
            failed: attempts.total() - attempts.passed,
            ..attempts
        };
        after.passed > 0
            && (before.ended_badly() || !after.ended_badly())
            && (before.errors() > 0 || after.errors() == 0)
            && p_value(with_misses_failed(after), with_misses_failed(before)) >= SIGNIFICANT_DECLINE
    }

    /// Whether a regression case that the baseline did not protect stops the fix.
    pub fn newly_fails(self, before: Attempts, after: Attempts) -> bool {
        let newly_errs = after.errors() > 0 && !before.ended_badly();
        (after.failed > 0 && before.failed == 0) || (newly_errs && !self.is_first())
    }

    pub fn shorten(self, list: &mut Names) {
        for name in list.names.iter_mut().filter(|_| self.is_first()) {
            *name = Text::fitted(&clip(name, FIRST_REVISION_NAME_CHARS));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skipping_cannot_hide_a_decline() {
        let attempts =
            |passed, failed, skipped| Attempts { passed, failed, skipped, unmeasured: skipped };
        let rules = Rules(Revision::Second);
        assert!(!rules.holds_up(attempts(4, 0, 0), attempts(3, 0, 1)));
        assert!(!rules.holds_up(attempts(20, 1, 0), attempts(1, 0, 20)));
        assert!(rules.holds_up(attempts(20, 1, 0), attempts(20, 0, 1)));
    }
}
