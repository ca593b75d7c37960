//! The runs that a change needs, and their results.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::results::Results;
use crate::cif::Text;
use crate::json::Digest;
use crate::measure::Attempts;
use crate::refusal::Refusal;

/// Which version of the tests is sat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exam {
    Old,
    New,
}

/// Which version of the defense sits them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Code {
    Old,
    New,
    Removed,
}

/// One exam on one version of the code. They sort so that the new code runs last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sitting {
    pub code: Code,
    pub exam: Exam,
}

impl Sitting {
    /// This shows what is protected.
    pub(super) const BEFORE: Self = Self { exam: Exam::Old, code: Code::Old };
    /// This shows whether that still works.
    pub(super) const OLD_TESTS_AFTER: Self = Self { exam: Exam::Old, code: Code::New };
    /// A failure here shows the flaw.
    pub(super) const NEW_TESTS_BEFORE: Self = Self { exam: Exam::New, code: Code::Old };
    pub(super) const AFTER: Self = Self { exam: Exam::New, code: Code::New };
    pub(super) const WITHOUT_CODE: Self = Self { exam: Exam::New, code: Code::Removed };
    pub(super) const FOUR: [Self; 4] =
        [Self::BEFORE, Self::OLD_TESTS_AFTER, Self::NEW_TESTS_BEFORE, Self::AFTER];
}

impl fmt::Display for Sitting {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exam = if self.exam == Exam::Old { "old" } else { "new" };
        let code = match self.code {
            Code::Old => "old",
            Code::New => "new",
            Code::Removed => "no",
        };
        write!(formatter, "{exam} tests on {code} code")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SuiteKind {
    Ordinary,
    /// The proposer has not seen it, and each of its cases must pass on the new code.
    HeldOut,
    /// Each of its cases asserts something false, and must be seen to fail on the new code.
    Canary,
}

pub struct Suite {
    pub kind: SuiteKind,
    /// Patterns over the names of its attacks.
    pub attacks: Vec<String>,
}

/// What the owner's settings ask of every change.
pub struct Terms {
    pub defense: Text,
    pub suites: Vec<Suite>,
    /// The reason for each remembered attack that may be dropped, by name.
    pub retired: BTreeMap<Text, Text>,
    pub max_lines_changed: Option<u32>,
    /// The base has no settings, so these came with the change, and the old exam has no canary.
    pub are_new: bool,
}

/// Each pair is the old digest and then the new.
pub struct Change {
    pub code: [Digest; 2],
    pub exam: [Digest; 2],
    pub lines_changed: u64,
    pub changed_code_files: Vec<String>,
}

/// Runs suites. This is all that the harness does for a decision.
pub trait Examiner {
    type Error: From<Refusal>;

    /// Gives the results of these suites, run in order in one fresh tree.
    fn sit(&mut self, sitting: Sitting, suites: &[usize]) -> Result<Vec<Results>, Self::Error>;
}

pub(super) struct Trial<'t> {
    pub terms: &'t Terms,
    pub change: &'t Change,
    runs_held_out: bool,
    results: BTreeMap<(usize, Sitting), Results>,
    /// This stands in for any run that was not made, so that it passes nothing.
    not_run: Results,
}

impl<'t> Trial<'t> {
    pub fn new(terms: &'t Terms, change: &'t Change, runs_held_out: bool) -> Self {
        let mut not_run = Results::default();
        not_run.add_unfinished();
        Self { terms, change, runs_held_out, results: BTreeMap::new(), not_run }
    }

    pub fn code_changed(&self) -> bool {
        self.change.code[0] != self.change.code[1]
    }

    /// Maps a sitting to the first one that has the same tree, so that none is run twice.
    pub fn distinct(&self, Sitting { code, exam }: Sitting) -> Sitting {
        let code = if code == Code::New && !self.code_changed() { Code::Old } else { code };
        Sitting {
            code,
            exam: if self.change.exam[0] == self.change.exam[1] { Exam::Old } else { exam },
        }
    }

    pub fn suites(&self, kind: SuiteKind) -> impl Iterator<Item = usize> + Clone + use<'t> {
        let is_run = self.runs_held_out || kind != SuiteKind::HeldOut;
        self.terms
            .suites
            .iter()
            .enumerate()
            .filter(move |it| is_run && it.1.kind == kind)
            .map(|it| it.0)
    }

    pub fn results(&self, suite: usize, sitting: Sitting) -> &Results {
        self.results.get(&(suite, self.distinct(sitting))).unwrap_or(&self.not_run)
    }

    pub fn canary_sittings(&self) -> &'static [Sitting] {
        if self.terms.are_new {
            &[Sitting::AFTER]
        } else {
            &[Sitting::OLD_TESTS_AFTER, Sitting::AFTER]
        }
    }

    /// Makes every run that judging a fix needs.
    pub fn gather_all<E: Examiner>(&mut self, examiner: &mut E) -> Result<(), E::Error> {
        self.gather(
            examiner,
            &[(SuiteKind::Ordinary, &Sitting::FOUR), (SuiteKind::Canary, self.canary_sittings())],
        )?;
        // These come last and in a tree of their own, so no other run can pick up what they leave.
        self.gather(examiner, &[(SuiteKind::HeldOut, &[Sitting::OLD_TESTS_AFTER])])
    }

    pub fn gather<E: Examiner>(
        &mut self,
        examiner: &mut E,
        wanted: &[(SuiteKind, &[Sitting])],
    ) -> Result<(), E::Error> {
        let mut plan = BTreeMap::<Sitting, BTreeSet<usize>>::new();
        for (kind, sittings) in wanted {
            for sitting in sittings.iter().map(|it| self.distinct(*it)) {
                let unrun = self
                    .suites(*kind)
                    .filter(|suite| !self.results.contains_key(&(*suite, sitting)));
                plan.entry(sitting).or_default().extend(unrun);
            }
        }
        for (sitting, suites) in plan.into_iter().filter(|it| !it.1.is_empty()) {
            let suites = Vec::from_iter(suites);
            let results = suites.iter().zip(examiner.sit(sitting, &suites)?);
            self.results
                .extend(results.map(|(suite, results)| ((*suite, sitting), results.completed())));
        }
        Ok(())
    }

    /// Whether each case of the new exam does the same in these two sittings.
    pub fn agree(&self, left: Sitting, right: Sitting) -> bool {
        self.suites(SuiteKind::Ordinary).all(|suite| self.agree_in(suite, left, right))
    }

    pub fn agree_in(&self, suite: usize, left: Sitting, right: Sitting) -> bool {
        let outcomes =
            |sitting| self.results(suite, sitting).cases.iter().map(|it| (it.0, it.1.as_test()));
        outcomes(left).eq(outcomes(right))
    }

    /// Says, for each canary that was not seen to fail, what became of it.
    pub fn silent_canaries(&self) -> Vec<(Text, String)> {
        let mut silent = BTreeMap::new();
        for (suite, sitting) in self
            .suites(SuiteKind::Canary)
            .flat_map(|it| self.canary_sittings().iter().map(move |sitting| (it, *sitting)))
        {
            let results = self.results(suite, sitting);
            if results.is_unfinished || results.cases.is_empty() {
                let why = format!(
                    "it gave no whole result with the {sitting}, so nothing shows that tests can still fail"
                );
                silent.insert(Text::fitted(&format!("canary suite {}", suite + 1)), why);
            }
            for case in
                results.cases.values().filter(|it| it.as_test().failed < it.as_test().total())
            {
                let why = format!(
                    "it asserts something false, yet was not seen to fail with the {sitting}, so no pass can be trusted"
                );
                silent.insert(Text::fitted(&format!("canary: {}", case.name)), why);
            }
        }
        silent.into_iter().collect()
    }

    /// Names each held-out suite that falls short, and never one of its cases.
    ///
    /// With `all_must_pass` every case counts, and otherwise only those that the old code passed.
    pub fn failing_held_out_suites(&self, all_must_pass: bool) -> Vec<(Text, String)> {
        let failing = self.suites(SuiteKind::HeldOut).filter_map(|suite| {
            let after = self.results(suite, Sitting::OLD_TESTS_AFTER);
            let known = if all_must_pass { after } else { self.results(suite, Sitting::BEFORE) };
            let why = shortfall(known, after, all_must_pass)?;
            Some((Text::fitted(&format!("held-out suite {}", suite + 1)), why))
        });
        failing.collect()
    }
}

/// Says how `after` falls short on the `known` cases of a held-out suite, if it does.
fn shortfall(known: &Results, after: &Results, all_must_pass: bool) -> Option<String> {
    if after.is_unfinished || known.is_unfinished || after.cases.is_empty() {
        return Some(
            "it gave no whole result; its owner can run its command to see why".to_owned(),
        );
    }
    let required = known.cases.iter().filter(|it| all_must_pass || it.1.as_test().all_passed());
    let attempts = required.map(|(&case, _)| after.attack(case).or(after.test(case)));
    let count = attempts.filter(|it| !it.is_some_and(Attempts::all_passed)).count();
    let advice = "fix the flaw, and not only the examples that you have seen";
    (count > 0)
        .then(|| format!("{count} of its {} cases did not pass; {advice}", known.cases.len()))
}
