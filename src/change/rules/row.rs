//! One case's results, from each version of the tests on each version of the code.

use crate::change::facts::{CaseId, Cell, Finding, Results, Suite};
use crate::measure::{Attempts, Fingerprint, Role};

/// In the words for how a script ended, this comes before the kind of its error.
pub const WITH_ERROR: &str = ", with ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CaseRole {
    Test,
    /// It is said to show a flaw.
    Attack,
    /// An attack that was stopped before: it is remembered, or its suite names it and the base stops it.
    Held,
    /// A stored attack that no fix has stopped, and that this change is not meant for.
    Unclaimed,
}

/// Why a case of the base's is missing from the change's own run, if it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Absence {
    Unexplained,
    Removed,
    /// It is a sample, and has the opposite label now.
    Relabelled,
}

#[derive(Clone)]
pub(crate) struct Row<'f> {
    pub id: CaseId,
    /// Fingerprints that other releases or recipes gave it.
    pub aliases: &'f [Fingerprint],
    pub role: CaseRole,
    /// The old tests on the old code.
    pub base: Cell<'f>,
    /// The old tests on the new code.
    pub old_tests: Cell<'f>,
    /// The new tests on the old code.
    pub old_code: Cell<'f>,
    /// The new tests on the new code.
    pub change: Cell<'f>,
    /// It lies in a group whose names differ from run to run, and which has a row of its own.
    pub is_in_group: bool,
    /// It is written in a code file that the change edits, so its old form cannot be run on the new code.
    pub is_beside_code: bool,
    /// It failed, and was then shown to do that only now and then.
    pub is_flaky: bool,
    /// It passed on the base at first, and failed there when the base was run again.
    pub fails_on_base_again: bool,
    pub absence: Absence,
}

/// The rows of one suite, and the whole runs that they come from.
pub(crate) struct Table<'f> {
    pub position: usize,
    pub suite: &'f Suite,
    pub rows: Vec<Row<'f>>,
    pub base: &'f Results,
    pub old_tests: &'f Results,
    pub change: &'f Results,
    /// This is run only for a fix, and mostly in part.
    pub old_code: Option<&'f Results>,
    /// These name the tests that could not be built with the other version of the code.
    pub notes: Vec<Finding>,
}

impl CaseRole {
    /// A report may mean something else by an attack than by an ordinary test.
    pub fn in_report(self) -> Role {
        if self == Self::Test { Role::Regression } else { Role::Attack }
    }
}

pub(crate) fn is_mixed(attempts: Attempts) -> bool {
    attempts.passed > 0 && attempts.ended_badly()
}

impl Row<'_> {
    pub fn new(id: CaseId, role: CaseRole) -> Self {
        let [base, old_tests, old_code, change] = [Cell::NotRun; 4];
        let [is_in_group, is_beside_code, is_flaky, fails_on_base_again] = [false; 4];
        Self {
            id,
            aliases: &[],
            role,
            base,
            old_tests,
            old_code,
            change,
            is_in_group,
            is_beside_code,
            is_flaky,
            fails_on_base_again,
            absence: Absence::Unexplained,
        }
    }

    /// Whether it is an attack that got through the old code.
    pub fn beats_old_code(&self) -> bool {
        self.role == CaseRole::Attack && (self.old_code.failed() || self.base.failed())
    }

    /// If the base has a version of the attack that got through, the fix must stop that version too.
    pub fn is_stopped(&self) -> bool {
        self.role == CaseRole::Attack
            && self.old_code.failed()
            && self.change.passed()
            && (!self.base.failed() || self.old_tests.passed())
    }

    /// Whether it is an attack that still gets through, but in fewer of its attempts.
    pub fn is_rarer(&self) -> bool {
        let (old, new) = (self.old_code.attempts(), self.change.attempts());
        self.role == CaseRole::Attack
            && self.change.failed()
            && new.failed * old.total() < old.failed * new.total()
    }

    /// Whether it is an ordinary test that works on the old code. An attack may have been added to
    /// a test that was there, and then that test's old form is protected.
    pub fn is_protected(&self) -> bool {
        let passed_before = match self.role {
            CaseRole::Test => self.base.passes() + self.old_code.passes() > 0,
            CaseRole::Attack => self.base.passed() && !self.old_code.is_absent(),
            CaseRole::Held | CaseRole::Unclaimed => false,
        };
        passed_before && !self.is_in_group && !self.is_beside_code
    }
}

impl<'f> Table<'f> {
    /// It has no rows yet.
    pub fn new(
        (position, suite): (usize, &'f Suite),
        [base, old_tests, change]: [&'f Results; 3],
    ) -> Self {
        let (rows, old_code, notes) = Default::default();
        Self { position, suite, rows, base, old_tests, change, old_code, notes }
    }

    pub fn numbered(&self) -> (usize, &'f Suite) {
        (self.position, self.suite)
    }

    pub fn is_bounded(&self) -> bool {
        self.suite.max_failing.is_some()
    }

    /// Whether this failure has no finding of its own: it counts against the suite's `max-failing`,
    /// or it is of a labelled sample that the old code gets wrong too.
    pub fn tolerates(&self, row: &Row<'_>, cell: Cell<'_>) -> bool {
        let was_wrong = self.suite.label.is_some()
            && row.role == CaseRole::Test
            && (row.base.failed() || row.old_code.failed());
        cell.failed() && (was_wrong || (self.is_bounded() && row.role != CaseRole::Held))
    }

    /// Whether a script ends with an error that it did not meet on the old code, as after a typing
    /// mistake in the fix. It then says nothing of the flaw.
    pub fn meets_new_error(&self, row: &Row<'_>) -> bool {
        let error = |run: &'f Results| {
            Some(run.cases.get(&row.id.fingerprint)?.ending.as_ref()?.split_once(WITH_ERROR)?.1)
        };
        error(self.change).is_some_and(|own| Some(own) != self.old_code.and_then(error))
    }

    pub fn shows_flaw(&self, row: &Row<'_>) -> bool {
        row.is_stopped() || (self.is_bounded() && row.is_rarer())
    }
}
