//! The one table from which every case gets its finding (SPEC.md, "The verdict table").

use serde::Serialize;

use super::finding::Code;
use super::versions::OldNew;
use crate::measure::Attempts;

/// How a case did in one run, over all its attempts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Failed,
    /// It should have shown something, and did not.
    Erred,
    Skipped,
    #[default]
    Absent,
}

/// Something that is known of each version of the tests, on each version of the code.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Four<T> {
    pub old_tests: OldNew<T>,
    pub new_tests: OldNew<T>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CaseRole {
    Test,
    /// A test that the owner lists as failing.
    KnownFailing,
    /// It is said to show a flaw.
    Attack,
    /// An attack that was stopped before. If it is remembered, its old tests are the sealed ones,
    /// and the new tests' old code is that from before its fix.
    Held,
}

impl Outcome {
    pub(super) fn of(attempts: Attempts) -> Self {
        match attempts {
            Attempts { failed: 1.., .. } => Self::Failed,
            _ if attempts.errors() > 0 => Self::Erred,
            Attempts { skipped: 1.., .. } => Self::Skipped,
            Attempts { passed: 1.., .. } => Self::Passed,
            _ => Self::Absent,
        }
    }

    pub(super) fn attempts(self) -> Attempts {
        match self {
            Self::Passed => Attempts::PASSED,
            Self::Failed => Attempts::FAILED,
            Self::Erred => Attempts::UNMEASURED,
            Self::Skipped => Attempts::SKIPPED,
            Self::Absent => Attempts::default(),
        }
    }

    pub(super) fn is_bad(self) -> bool {
        matches!(self, Self::Failed | Self::Erred)
    }
}

impl<T> Four<T> {
    pub fn map<U>(&self, mut convert: impl FnMut(&T) -> U) -> Four<U> {
        Four { old_tests: self.old_tests.map(&mut convert), new_tests: self.new_tests.map(convert) }
    }

    /// The old tests on the old code and on the new, and then the new tests on each.
    pub fn each(&self) -> [&T; 4] {
        [&self.old_tests.old, &self.old_tests.new, &self.new_tests.old, &self.new_tests.new]
    }
}

/// Gives the finding, or `None` if the case bears on nothing. The first row that fits decides.
pub(super) fn rule(role: CaseRole, outcomes: Four<Outcome>) -> Option<Code> {
    use CaseRole::{Attack, Held, KnownFailing};
    use Outcome::{Absent, Erred, Failed, Passed, Skipped};

    let [base, old_tests_after, new_tests_before, after] = outcomes.each().map(|outcome| *outcome);
    Some(match (role, base, old_tests_after, new_tests_before, after) {
        (Held, _, _, _, Failed) => Code::Reopened,
        (Held, _, Failed, Failed, Passed) => Code::AttackRewritten,
        (Held, _, Failed, _, _) => Code::Reopened,
        (Held, Passed, Passed, _, Erred | Skipped | Absent) => Code::AttackMoved,
        (Held, _, Passed, _, _) => Code::StillStopped,
        (Held, _, _, _, Passed) => Code::SealUnfit,
        (Held, _, _, _, _) => Code::AttackLost,

        (Attack, Failed, Failed, _, _) => Code::StillOpen,
        (Attack, Failed, _, _, Failed) => Code::StillOpen,
        (Attack, Failed, Passed, Failed, Passed) => Code::Stopped,
        (Attack, Failed, Passed, Passed, Passed) => Code::AttackWeakened,
        (Attack, Failed, Passed, _, Passed) => Code::Mended,
        (Attack, Failed, Passed, Absent, Absent) => Code::Mended,
        (Attack, Failed, _, _, _) => Code::AttackUnmeasured,
        (Attack, Passed, Failed | Erred | Skipped | Absent, Failed, Passed) => Code::Reversed,
        (Attack, Passed, Failed | Erred | Skipped | Absent, Failed, _) => Code::Broke,
        (Attack, _, _, Failed, Passed) => Code::Stopped,
        (Attack, _, _, Failed, Failed) => Code::StillOpen,
        (Attack, _, _, Failed, _) => Code::AttackUnmeasured,

        (_, _, _, Passed, Failed | Erred | Skipped | Absent) => Code::Broke,
        (_, Passed, _, _, Failed | Erred) => Code::Broke,
        (_, Passed, Passed, _, _) => Code::Holds,
        (_, Passed, _, _, _) => Code::Changed,
        (_, Failed | Erred, _, _, Passed) => Code::Mended,
        (_, Failed | Erred, Passed, _, Skipped | Absent) => Code::Mended,
        (_, _, _, Passed, _) => Code::Holds,
        (KnownFailing, _, _, _, _) => return None,
        (_, Failed | Erred, _, _, _) => Code::FailsOnBase,
        (_, _, _, _, Failed | Erred) => Code::NewFailure,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::CaseRole::*;
    use super::Outcome::*;
    use super::*;
    use crate::change::finding::{Stakes, Weight};

    const OUTCOMES: [(char, Outcome); 5] =
        [('P', Passed), ('F', Failed), ('E', Erred), ('S', Skipped), ('A', Absent)];
    const ROLES: [(&str, CaseRole); 4] =
        [("test", Test), ("known", KnownFailing), ("attack", Attack), ("held", Held)];

    struct Case {
        role: CaseRole,
        base: Outcome,
        old_tests_after: Outcome,
        new_tests_before: Outcome,
        after: Outcome,
        code: Option<Code>,
    }

    impl Case {
        fn weighs(&self, stakes: Stakes) -> Weight {
            self.code.map_or(Weight::Silent, |code| code.weight(stakes))
        }
    }

    fn every_case() -> impl Iterator<Item = Case> {
        (0..4 * 625).map(|number| {
            let [base, old_tests_after, new_tests_before, after] =
                [1, 5, 25, 125].map(|place| OUTCOMES[number / place % 5].1);
            let role = ROLES[number / 625].1;
            let old_tests = OldNew { old: base, new: old_tests_after };
            let code = rule(
                role,
                Four { old_tests, new_tests: OldNew { old: new_tests_before, new: after } },
            );
            Case { role, base, old_tests_after, new_tests_before, after, code }
        })
    }

    /// Each law has the cases that it speaks of, and what must be true of them.
    type Law = (&'static str, fn(&Case) -> bool, fn(&Case) -> bool);

    const LAWS: [Law; 9] = [
        (
            "a test that passed on the old code and fails on the new is never promoted without a waiver",
            |case| {
                case.role != Held
                    && ((case.base == Passed && case.old_tests_after != Passed)
                        || (case.new_tests_before == Passed && case.after != Passed))
            },
            |case| case.weighs(Stakes::Fix) == Weight::Fails,
        ),
        (
            "a test that passed on the base and that the change leaves alone must pass in any check",
            |case| {
                case.base == Passed
                    && case.new_tests_before == Passed
                    && case.after == case.old_tests_after
                    && case.after != Passed
            },
            |case| case.weighs(Stakes::Change) == Weight::Fails,
        ),
        (
            "no failing test is passed over in a promotion, unless the owner lists it",
            |case| matches!(case.role, Test | Attack) && case.after.is_bad(),
            |case| case.weighs(Stakes::Fix) == Weight::Fails,
        ),
        (
            "a test that fails on the base cannot be got rid of by deleting it",
            |case| {
                matches!(case.role, Test | Attack)
                    && case.base.is_bad()
                    && case.old_tests_after.is_bad()
                    && case.new_tests_before == Absent
                    && case.after == Absent
            },
            |case| case.weighs(Stakes::Fix) == Weight::Fails,
        ),
        (
            "only a test that fails on the old code and passes on the new shows a flaw",
            |case| case.code.is_some_and(Code::shows_flaw),
            |case| case.role == Attack && case.new_tests_before == Failed && case.after == Passed,
        ),
        (
            "a held attack needs nobody's attention only if its old test passes",
            |case| case.role == Held && case.weighs(Stakes::Change) < Weight::NeedsApproval,
            |case| case.old_tests_after == Passed && case.after != Failed,
        ),
        (
            "approval excuses no held attack that no test shows to be stopped",
            |case| {
                case.role == Held
                    && (case.after == Failed
                        || ![case.old_tests_after, case.after].contains(&Passed))
            },
            |case| case.weighs(Stakes::Change) == Weight::Fails,
        ),
        (
            "listing a test changes nothing once it passes on the base",
            |case| case.role == KnownFailing && case.base == Passed,
            |case| matches!(case.code, Some(Code::Holds | Code::Broke | Code::Changed)),
        ),
        (
            "a promotion is held to all that a check is",
            |case| case.weighs(Stakes::Change) >= Weight::NeedsApproval,
            |case| case.weighs(Stakes::Fix) >= case.weighs(Stakes::Change),
        ),
    ];

    #[test]
    fn every_row_obeys_every_law() {
        for (law, applies, holds) in LAWS {
            assert!(every_case().any(|case| applies(&case)), "nothing falls under: {law}");
            for case in every_case().filter(applies) {
                let outcomes = [case.base, case.old_tests_after, case.new_tests_before, case.after];
                assert!(holds(&case), "{law}: {:?} {outcomes:?} is {:?}", case.role, case.code);
            }
        }
    }

    #[test]
    fn the_specification_has_the_same_table() {
        let section = include_str!("../../SPEC.md").split("### The verdict table").nth(1).unwrap();
        let lines = section.lines().skip_while(|line| !line.starts_with("|---")).skip(1);
        let rows: Vec<Vec<_>> = lines
            .take_while(|line| line.starts_with('|'))
            .map(|line| line.split('|').skip(1).map(|cell| cell.trim_matches([' ', '`'])).collect())
            .collect();
        for case in every_case() {
            let role = ROLES.iter().find(|(_, role)| *role == case.role).unwrap().0;
            let letters = [case.base, case.old_tests_after, case.new_tests_before, case.after]
                .map(|outcome| OUTCOMES.iter().find(|(_, known)| *known == outcome).unwrap().0);
            let fits = |row: &&Vec<&str>| {
                ["", role].contains(&row[0])
                    && letters
                        .iter()
                        .zip(&row[1..])
                        .all(|(letter, cell)| cell.is_empty() || cell.contains(*letter))
            };
            let expected = case.code.map_or("none", Code::as_str);
            assert_eq!(rows.iter().find(fits).unwrap()[5], expected, "{role} {letters:?}");
        }
    }
}
