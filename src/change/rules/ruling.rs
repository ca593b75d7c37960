//! Takes a case's results to its finding. No other code gives a finding about a single case's runs.

use super::context::{Context, Occasion, listed};
use super::row::{Absence, CaseRole, Row, Table};
use crate::change::facts::{Cell, Code, Finding, Label, Narrowing, Outcome, lacks_a_module};
use crate::cif::Text;

/// How a case did in one run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Passed,
    Failed,
    /// It failed, and the settings let it. See [`Table::tolerates`].
    Tolerated,
    Erred,
    /// It was skipped, or fewer of its namesakes passed than on the base.
    Skipped,
    Absent,
    NotRun,
}

/// What is asked of a case.
#[derive(Clone, Copy)]
pub(super) enum Question {
    /// Does this ordinary test work as it did?
    Test,
    /// Does the change stop this attack, which gets through the old code?
    Attack,
    /// This attack was added to an old test. Does that test's old form still pass?
    OldForm,
    /// Is this stored attack still open? The change is not meant for it.
    Unclaimed,
    /// Does this attack stay stopped?
    Held {
        /// The worst result of its sealed tests on the new code.
        sealed: State,
        /// Today's test was seen to tell the fix from its absence.
        is_replaced: bool,
        /// The base has its test, and the change does not run that test under the same name.
        has_moved: bool,
    },
}

impl State {
    pub fn of(cell: Cell<'_>) -> Self {
        match (cell, cell.outcome()) {
            (_, Some(Outcome::Passed)) => Self::Passed,
            (_, Some(Outcome::Failed)) => Self::Failed,
            (_, Some(Outcome::Erred)) => Self::Erred,
            (_, Some(Outcome::Skipped)) => Self::Skipped,
            (Cell::Absent, None) => Self::Absent,
            (_, None) => Self::NotRun,
        }
    }

    /// Ordinary tests of one name are compared with the base by their number.
    fn in_row(table: &Table<'_>, row: &Row<'_>, cell: Cell<'_>, question: Question) -> Self {
        let is_counted = matches!(question, Question::Test | Question::OldForm);
        match cell.passes() {
            _ if table.tolerates(row, cell) => Self::Tolerated,
            passes @ 1.. if is_counted && passes >= row.base.passes() => Self::Passed,
            1.. if is_counted => Self::Skipped,
            _ => Self::of(cell),
        }
    }
}

/// Gives the code of the finding, if there is one, and the result that explains it.
pub(super) fn rule<'f>(
    context: &Context<'_>,
    table: &Table<'_>,
    row: &Row<'f>,
    question: Question,
) -> Option<(Code, Cell<'f>)> {
    use Question::*;
    use State::*;
    let Row { base, old_tests, old_code, change, .. } = *row;
    let states = [base, old_tests, old_code, change];
    let states = states.map(|cell| State::in_row(table, row, cell, question));
    let (is_fix, is_reminder) = (context.is_fix(), context.occasion == Occasion::Reminder);
    let is_corpus = table.suite.narrowing == Narrowing::Samples;
    let is_listed = || listed(&context.policy.known_failing, &row.id.name).is_some();

    // The columns are: the base, the old tests on the new code, the new tests on the old code, and
    // the change. The first line that fits decides.
    Some(match (question, states) {
        (Held { .. }, [.., Failed]) if lacks_a_module(change.failure()) => {
            (Code::AttackLost, change)
        }
        (Held { .. }, [.., Failed | Tolerated]) => (Code::Reopened, change),
        (Held { sealed: Passed, .. }, [.., Erred]) => (Code::Broke, change),
        (Held { sealed: Passed, has_moved: true, .. }, _) => (Code::AttackMoved, change),
        (Held { sealed: Passed, .. }, _) => return None,
        (Held { sealed: Failed, is_replaced: true, .. }, _) => (Code::AttackRewritten, change),
        (Held { sealed: Failed, .. }, _) => (Code::Reopened, change),
        (Held { is_replaced: true, .. }, _) => (Code::SealUnfit, change),
        (Held { .. }, _) => (Code::AttackLost, change),

        (Unclaimed, [Failed, Failed | Erred | NotRun, ..]) => (Code::AttackOpen, base),
        (Unclaimed, [_, _, Failed, _]) => (Code::AttackOpen, old_code),
        (Unclaimed, [_, _, Erred, _]) => (Code::Unloaded, old_code),
        (Unclaimed, _) => return None,

        // The hook speaks only of what the change caused.
        (Attack | Test, [Failed | Erred, _, _, Failed | Erred]) if is_reminder => return None,
        // The members of a group have findings of their own.
        (Attack | Test, [.., Failed | Erred]) if row.id.is_group() => return None,

        (Attack, [.., Tolerated]) if row.is_rarer() => (Code::RateImproved, change),
        (Attack, [.., Tolerated]) => (Code::OpenWithinBound, Cell::NotRun),
        (Attack, [.., Failed]) if table.meets_new_error(row) => (Code::AttackUnmeasured, change),
        (Attack, [.., Failed]) => (Code::StillOpen, change),
        (Attack, [.., Erred]) => (Code::AttackUnmeasured, change),
        (Attack, _) if !is_fix => return None,
        (Attack, _) if row.is_stopped() => match table.suite.label {
            Some(Label::Harmless) => (Code::FalseAlarmMended, Cell::NotRun),
            _ => (Code::Stopped, old_code),
        },
        (Attack, [Tolerated, Tolerated, ..]) => return None,
        (Attack, [Failed, Failed, ..]) => (Code::StillOpen, old_tests),
        (Attack, [.., Skipped | Absent | NotRun]) => (Code::AttackUnmeasured, change),
        (Attack, [_, Passed, ..]) => (Code::AttackWeakened, old_code),
        (Attack, _) => (Code::AttackUnmeasured, old_tests),

        (OldForm, [Passed, Failed | Erred | Skipped | Absent | NotRun, _, Passed]) => {
            (Code::Reversed, old_tests)
        }
        (OldForm, _) => return None,

        // The suite has a finding for a run that did not finish.
        (Test, [.., NotRun]) => return None,
        (Test, [Passed, .., Tolerated] | [Absent | Erred | Skipped | NotRun, .., Tolerated])
            if table.is_bounded() =>
        {
            (Code::FailsWithinBound, Cell::NotRun)
        }
        (Test, [.., Tolerated]) => return None,
        (Test, [.., Failed | Erred]) if row.fails_on_base_again && (is_reminder || is_listed()) => {
            return None;
        }
        (Test, [.., Failed | Erred]) if row.fails_on_base_again => (Code::FailsOnBase, change),
        // Listing a test of the base's changes nothing once that test passes on the old code.
        (Test, [Passed, .., Failed | Erred] | [Failed | Erred, _, Passed, Failed | Erred]) => {
            (Code::Broke, change)
        }
        (Test, [.., Failed | Erred]) if row.role == CaseRole::Test && is_listed() => return None,
        (Test, [_, _, Passed, Failed | Erred]) => (Code::Broke, change),
        (Test, [Failed | Tolerated | Erred, .., Failed | Erred]) => (Code::FailsOnBase, change),
        (Test, [.., Failed | Erred]) => (Code::NewFailure, change),

        // From here on, the change's own run has the test as passed, skipped or absent.
        (Test, _) if row.is_in_group => return None,
        (Test, [.., Absent]) if row.absence == Absence::Relabelled => {
            (Code::Relabelled, Cell::NotRun)
        }
        (Test, [Passed, .., Skipped | Absent]) if row.absence == Absence::Unexplained => {
            (Code::TestLost, change)
        }
        (Test, [Passed, Failed | Erred | Skipped | Absent | NotRun, ..]) if is_fix => {
            (Code::Changed, old_tests)
        }
        (Test, [_, Failed | Tolerated, _, Absent]) if is_corpus => {
            (Code::SampleRemoved, Cell::NotRun)
        }
        (Test, _) if row.is_flaky => (Code::Flaky, Cell::NotRun),
        (Test, [Passed, Failed | Erred | Skipped | Absent, ..])
            if table.old_tests.trouble.is_none() =>
        {
            (Code::Changed, old_tests)
        }
        (Test, [Passed, .., Skipped | Absent]) => (Code::TestRemoved, Cell::NotRun),
        (Test, [_, _, Passed, Skipped | Absent]) => (Code::Broke, change),
        (Test, [Failed | Tolerated | Erred, .., Passed]) => (Code::Mended, Cell::NotRun),
        // A fix may not put a failing test out of sight.
        (Test, [Failed | Erred, Failed | Erred | Skipped | Absent | NotRun, ..])
            if is_fix && !is_listed() =>
        {
            (Code::FailsOnBase, base)
        }
        (Test, [Skipped | Absent, Skipped | Absent, Skipped | NotRun, Skipped]) if !is_reminder => {
            (Code::Skipped, Cell::NotRun)
        }
        (Test, _) if row.is_beside_code => (Code::BesideCode, Cell::NotRun),
        (Test, [.., Passed | Skipped | Absent]) => return None,
    })
}

/// Rules on each case of a table, except on the attacks that must stay stopped.
pub(super) fn findings(context: &Context<'_>, table: &Table<'_>) -> Vec<Finding> {
    let of_row = |row| {
        let questions = questions(table, row).iter();
        questions.filter_map(move |question| finding(context, table, row, *question))
    };
    table.rows.iter().flat_map(of_row).collect()
}

fn questions(table: &Table<'_>, row: &Row<'_>) -> &'static [Question] {
    match row.role {
        CaseRole::Held => &[],
        CaseRole::Unclaimed => &[Question::Unclaimed],
        CaseRole::Attack if row.beats_old_code() || table.tolerates(row, row.change) => {
            &[Question::Attack, Question::OldForm]
        }
        CaseRole::Attack | CaseRole::Test => &[Question::Test],
    }
}

fn finding(
    context: &Context<'_>,
    table: &Table<'_>,
    row: &Row<'_>,
    question: Question,
) -> Option<Finding> {
    let (code, cell) = rule(context, table, row, question)?;
    let finding = Finding {
        detail: detail(code, row, cell),
        is_in_base: (code == Code::Stopped).then_some(row.base.failed()),
        ..context.finding_about(code, table.suite, &row.id.name)
    };
    Some(match proposed_reason(context, row).filter(|_| finding.fails()) {
        Some(reason) => finding.waived(reason),
        None => finding,
    })
}

/// Gives the reason of a `[known-failing]` line that the change itself adds. A fix that breaks a
/// test needs a waiver instead, which the ledger seals.
pub(super) fn proposed_reason<'c>(context: &Context<'c>, row: &Row<'_>) -> Option<&'c Text> {
    let is_claimed = row.role == CaseRole::Held
        || (context.is_fix() && (row.base.passes() > 0 || row.beats_old_code()));
    let is_news = || listed(&context.policy.known_failing, &row.id.name).is_none();
    listed(&context.change.proposed()?.known_failing, &row.id.name)
        .filter(|_| row.change.is_bad() && !is_claimed && is_news())
}

fn detail(code: Code, row: &Row<'_>, cell: Cell<'_>) -> Option<String> {
    let (old, new) = (row.old_code.attempts(), cell.attempts());
    Some(match State::of(cell) {
        _ if code == Code::RateImproved => {
            format!("from {} in {} to {} in {}", old.failed, old.total(), new.failed, new.total())
        }
        _ if code == Code::FailsOnBase && row.fails_on_base_again => format!(
            "it passed there at first, so the machine's load or the time may decide; try again: {}",
            cell.failure().unwrap_or_default()
        ),
        State::Failed | State::Tolerated | State::Erred => cell.failure()?.to_owned(),
        _ if (1..row.base.passes()).contains(&new.passed) => {
            format!("only {} of its {} cases pass", new.passed, row.base.passes())
        }
        State::Skipped => "it is skipped".to_owned(),
        State::Absent => "it no longer runs".to_owned(),
        State::Passed | State::NotRun => return None,
    })
}
