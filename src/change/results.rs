//! What one suite showed in one tree, over all its repeats.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::cif::Text;
use crate::json::Digest;
use crate::measure::{Attempts, BlindSpot, Case, Fingerprint, Role};
use crate::readers::{ObserveOptions, ReportOptions, observe};
use crate::refusal::Refusal;

/// What a command's exit code means. Any other code is unmeasured.
#[derive(Clone)]
pub struct ExitCodes {
    pub pass: Vec<i32>,
    pub fail: Vec<i32>,
}

#[derive(Default)]
pub struct Results {
    pub(super) cases: BTreeMap<Fingerprint, CaseResult>,
    pub(super) is_unfinished: bool,
    pub(super) blind_spots: BTreeSet<BlindSpot>,
    reports: u64,
}

pub(super) struct CaseResult {
    pub name: Text,
    formerly: Option<Fingerprint>,
    /// A report may mean something else by an attack than by an ordinary test, or hold only one.
    pub as_attack: Option<Attempts>,
    as_test: Option<Attempts>,
    /// How many of the reports hold it, and the number of the last that does.
    seen: (u64, u64),
    pub failure: Option<String>,
}

impl CaseResult {
    fn new(name: Text, formerly: Option<Fingerprint>) -> Self {
        Self { name, formerly, as_attack: None, as_test: None, seen: (0, 0), failure: None }
    }

    pub fn as_test(&self) -> Attempts {
        self.as_test.or(self.as_attack).unwrap_or_default()
    }

    pub fn to_case(&self, fingerprint: Fingerprint, attempts: Attempts) -> Case {
        let mut case = Case::new(self.name.clone(), fingerprint, attempts);
        case.formerly = self.formerly;
        case
    }

    fn add(&mut self, roles: &[Role], attempts: Attempts) {
        for role in roles {
            *if *role == Role::Attack { &mut self.as_attack } else { &mut self.as_test }
                .get_or_insert_default() += attempts;
        }
    }
}

impl Results {
    /// Adds one run's report. A report that is refused leaves the suite unfinished.
    pub fn add_report(
        &mut self,
        report: &[u8],
        options: &ReportOptions,
        exit_code: i32,
    ) -> Result<(), Refusal> {
        let mut read = |role| {
            let (of, exit_code) = (Text::fitted("tree"), Some(exit_code.into()));
            let options =
                ObserveOptions { role, of, exit_code, exam: None, report: options.clone() };
            observe(report, &options).inspect_err(|_| self.is_unfinished = true)
        };
        let as_attacks = read(Role::Attack)?;
        let readings = match as_attacks.depends_on_role() {
            true => vec![
                (&[Role::Regression][..], read(Role::Regression)?),
                (&[Role::Attack], as_attacks),
            ],
            false => vec![(Role::ALL, as_attacks)],
        };
        self.reports += 1;
        for (roles, observation) in readings {
            self.is_unfinished |= !observation.run.finished;
            self.blind_spots.extend(observation.run.blind_spots.into_iter().flatten());
            for case in observation.run.cases {
                let new = || CaseResult::new(case.name.clone(), case.formerly);
                let result = self.cases.entry(case.fingerprint()).or_insert_with(new);
                result.add(roles, case.attempts());
                result.seen =
                    (result.seen.0 + u64::from(result.seen.1 != self.reports), self.reports);
                result.failure =
                    result.failure.take().or_else(|| observation.failures.get(&case.name).cloned());
            }
        }
        Ok(())
    }

    /// Adds one attempt at a case that is judged by an exit code, or that had none.
    ///
    /// `content` stands for the sample that the command was given, so an edited one is another case.
    pub fn add_exit(
        &mut self,
        name: &str,
        content: Option<Digest>,
        exit_code: Option<i32>,
        meaning: &ExitCodes,
    ) {
        let attempt = match exit_code {
            Some(code) if meaning.pass.contains(&code) => Attempts::PASSED,
            Some(code) if meaning.fail.contains(&code) => Attempts::FAILED,
            _ => Attempts::UNMEASURED,
        };
        let fingerprint = Fingerprint::of(&("exit code", name, content));
        let result = self
            .cases
            .entry(fingerprint)
            .or_insert_with(|| CaseResult::new(Text::fitted(name), None));
        result.add(Role::ALL, attempt);
        if attempt.ended_badly() {
            result.failure = Some(
                exit_code.map_or("it did not exit".to_owned(), |code| format!("exit code {code}")),
            );
        }
    }

    /// Records a run that timed out, or left no report.
    pub fn add_unfinished(&mut self) {
        self.is_unfinished = true;
    }

    /// Whether every run so far went to its end.
    pub fn is_finished(&self) -> bool {
        !self.is_unfinished
    }

    /// Counts an unmeasured attempt for each repeat whose report lacks a case that another has.
    pub(super) fn completed(mut self) -> Self {
        for case in self.cases.values_mut() {
            let absences = self.reports.saturating_sub(case.seen.0);
            for attempts in [&mut case.as_attack, &mut case.as_test].into_iter().flatten() {
                attempts.unmeasured += absences;
            }
        }
        self
    }

    pub(super) fn test(&self, fingerprint: Fingerprint) -> Option<Attempts> {
        self.cases.get(&fingerprint).map(CaseResult::as_test)
    }

    pub(super) fn attack(&self, fingerprint: Fingerprint) -> Option<Attempts> {
        self.cases.get(&fingerprint)?.as_attack
    }
}

/// Counts the cases, and names none.
impl fmt::Display for Results {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count =
            |is: fn(Attempts) -> bool| self.cases.values().filter(|it| is(it.as_test())).count();
        write!(
            formatter,
            "{} passed, {} failed",
            count(Attempts::all_passed),
            count(|it| it.failed > 0)
        )?;
        let others = [
            ("erred", count(|it| it.failed == 0 && it.errors() > 0)),
            ("skipped", count(Attempts::all_skipped)),
        ];
        for (word, count) in others.into_iter().filter(|it| it.1 > 0) {
            write!(formatter, ", {count} {word}")?;
        }
        formatter.write_str(if self.is_unfinished { ", and it did not finish" } else { "" })
    }
}
