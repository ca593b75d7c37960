//! Runs cases that seem to have broken again, so that no failure rests on chance.

use std::collections::BTreeSet;

use super::{Inquiry, Numbered};
use crate::change::finding::Stakes;
use crate::change::job::{Fault, Job, Selection};
use crate::change::policy::Narrowing;
use crate::change::rows::CaseId;
use crate::change::versions::{CodeVersion, OldNew, TestVersion};
use crate::measure::{Attempts, Role, SIGNIFICANT_DECLINE, p_value};

/// More tests than this do not start to fail every attempt at once by chance.
const MAX_SUSPECTS: usize = 5;
/// A case that varies gets this many attempts on each side.
const ATTEMPTS_IF_UNSTEADY: u64 = 20;

/// A case that did worse on the new code.
pub(in crate::change) struct Suspect {
    pub id: CaseId,
    pub role: Role,
    pub attempts: OldNew<Attempts>,
}

fn misses(attempts: Attempts) -> Attempts {
    Attempts { failed: attempts.total() - attempts.passed, ..attempts }
}

/// Among many cases one will seem to decline by chance, so the bar rises with their number.
pub(in crate::change) fn is_significant_decline(attempts: OldNew<Attempts>, among: usize) -> bool {
    p_value(misses(attempts.new), misses(attempts.old)) < SIGNIFICANT_DECLINE / among.max(1) as f64
}

impl Suspect {
    fn is_steady(&self) -> bool {
        self.attempts.new.passed == 0
            && (self.attempts.old.all_passed() || self.attempts.old.passed == 0)
    }

    fn is_chance(&self, among: usize) -> bool {
        let OldNew { old, new } = self.attempts;
        match old.all_passed() {
            // An attack that gets through the new code even once, and never the old, is reopened.
            true => self.role == Role::Regression && new.passed + 1 == new.total(),
            false => {
                old.passed > 0 && new.passed > 0 && !is_significant_decline(self.attempts, among)
            }
        }
    }
}

impl Inquiry<'_> {
    /// Gives the suspects that are flaky, and no worse than they were.
    pub(in crate::change) fn excuse_chance(
        &mut self,
        numbered @ (position, suite): Numbered<'_>,
        tests: &TestVersion,
        mut suspects: Vec<Suspect>,
    ) -> Result<BTreeSet<CaseId>, Fault> {
        let never_passed =
            suspects.iter().filter(|suspect| suspect.attempts.new.passed == 0).count();
        if suspects.is_empty()
            || (never_passed > MAX_SUSPECTS && suite.narrowing != Narrowing::Samples)
        {
            return Ok(BTreeSet::new());
        }
        // A wrong failure of `check` holds up someone else's work, so it takes one attempt more.
        let attempts_if_steady = if self.stakes == Stakes::Fix { 3 } else { 4 };
        let selection = self.select(numbered, tests, suspects.iter().map(|suspect| &suspect.id))?;
        let job = Job::new(position, tests.clone(), CodeVersion::New, selection).again();
        for _ in 0..ATTEMPTS_IF_UNSTEADY {
            let enough = if suspects.iter().all(Suspect::is_steady) {
                attempts_if_steady
            } else {
                ATTEMPTS_IF_UNSTEADY
            };
            if suspects.iter().all(|suspect| suspect.attempts.new.total() >= enough) {
                break;
            }
            let again = OldNew {
                old: self.executor.run(&job.on(CodeVersion::Old))?,
                new: self.executor.run(&job)?,
            };
            if again.old.trouble.is_some() || again.new.trouble.is_some() {
                return Ok(BTreeSet::new());
            }
            for Suspect { id, role, attempts } in &mut suspects {
                let more = again.map(|results| {
                    Some(id.attempts_in(results, *role)).filter(|found| found.total() > 0)
                });
                attempts.old += more.old.unwrap_or_default();
                attempts.new += more.new.unwrap_or(Attempts::UNMEASURED);
            }
        }
        let among = suspects.len();
        suspects.retain(|suspect| suspect.is_chance(among));

        // A case that fails only in the whole run, and only on the new code, is broken all the same.
        let needs_company = |suspect: &Suspect| suspect.attempts.old.all_passed();
        if matches!(job.selection, Selection::Units(_) | Selection::Cases { .. })
            && suspects.iter().any(needs_company)
        {
            let whole = self.executor.run(&job.selecting(Selection::All))?;
            suspects.retain(|suspect| {
                !needs_company(suspect) || suspect.id.attempts_in(&whole, suspect.role).all_passed()
            });
        }
        if !suspects.is_empty() {
            self.executor.forget(position);
        }
        Ok(suspects.into_iter().map(|suspect| suspect.id).collect())
    }
}
