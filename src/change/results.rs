//! What one job showed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::table::Outcome;
use crate::cif::Text;
use crate::measure::{Attempts, BlindSpot, Fingerprint, Role};
use crate::readers::{ObserveOptions, ReportOptions, observe, summary_of_failure};
use crate::refusal::Refusal;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Results {
    pub(super) cases: BTreeMap<Fingerprint, CaseResult>,
    pub(super) blind_spots: BTreeSet<BlindSpot>,
    /// Samples that the suite has, and that the job did not select.
    pub left_out: BTreeSet<Fingerprint>,
    /// Why the run did not go to its end, if it did not.
    #[serde(skip)]
    pub trouble: Option<Trouble>,
    /// It comes from an earlier use of the harness.
    #[serde(skip)]
    pub was_kept: bool,
}

#[derive(Clone, Debug)]
pub struct Trouble {
    pub kind: TroubleKind,
    /// The cause, or for [`TroubleKind::Unbuilt`] the compiler's or loader's first error.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TroubleKind {
    /// The suite cannot be run as it is set up: its program is missing, or it has no sample.
    Unrunnable,
    /// The tests could not be compiled or loaded.
    Unbuilt,
    /// It crashed, or left no whole report.
    CutShort,
    TimedOut,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct CaseResult {
    pub name: Text,
    /// Fingerprints that other releases or recipes gave it, which a ledger may remember.
    pub aliases: Vec<Fingerprint>,
    /// A report may mean something else by an attack than by an ordinary test, or hold only one.
    #[serde(with = "counts")]
    as_attack: Attempts,
    #[serde(with = "counts")]
    as_test: Attempts,
    pub failure: Option<String>,
    pub category: Option<Text>,
    /// It is a sample that crashed or hung the command, which ran on nothing else.
    pub crashed: bool,
    /// It is part of the code, as a doctest is, so no other version of it can be run.
    pub is_in_code: bool,
}

/// One attempt at a case, as an executor saw it.
pub struct Observed {
    pub name: Text,
    pub fingerprint: Fingerprint,
    pub aliases: Vec<Fingerprint>,
    pub outcome: Outcome,
    pub message: String,
    pub category: Option<Text>,
    pub crashed: bool,
}

impl Observed {
    pub fn new(name: &str, fingerprint: Fingerprint, outcome: Outcome) -> Self {
        let (name, aliases, message) = (Text::fitted(name), Vec::new(), String::new());
        Self { name, fingerprint, aliases, outcome, message, category: None, crashed: false }
    }
}

impl CaseResult {
    fn new(name: Text, aliases: Vec<Fingerprint>) -> Self {
        Self {
            name,
            aliases,
            as_attack: Attempts::default(),
            as_test: Attempts::default(),
            failure: None,
            category: None,
            crashed: false,
            is_in_code: false,
        }
    }

    /// A case that the report has only in the other role counts as it stands there.
    pub fn attempts(&self, role: Role) -> Attempts {
        let (own, other) = match role {
            Role::Attack => (self.as_attack, self.as_test),
            Role::Regression => (self.as_test, self.as_attack),
        };
        if own.total() > 0 { own } else { other }
    }

    pub fn can_be_attack(&self) -> bool {
        self.as_attack.total() > 0
    }

    pub fn outcome(&self) -> Outcome {
        Outcome::of(self.attempts(Role::Regression))
    }

    pub fn replace(&mut self, attempts: Attempts) {
        (self.as_attack, self.as_test) = (attempts, attempts);
    }

    pub fn absorb(&mut self, other: &Self) {
        self.as_attack += other.as_attack;
        self.as_test += other.as_test;
        self.failure = self.failure.take().or_else(|| other.failure.clone());
        self.crashed |= other.crashed;
    }
}

impl Results {
    pub fn troubled(kind: TroubleKind, text: impl Into<String>) -> Self {
        Self { trouble: Some(Trouble { kind, text: text.into() }), ..Self::default() }
    }

    /// Reads one run's report, in any format that the Forge knows.
    pub fn of_report(
        report: &[u8],
        options: &ReportOptions,
        exit_code: i32,
    ) -> Result<Self, Refusal> {
        let read = |role| {
            let (of, exit_code) = (Text::fitted("tree"), Some(exit_code.into()));
            observe(
                report,
                &ObserveOptions { role, of, exit_code, exam: None, report: options.clone() },
            )
        };
        let as_attacks = read(Role::Attack)?;
        let as_tests = as_attacks.depends_on_role().then(|| read(Role::Regression)).transpose()?;
        let mut results = Self::default();
        for role in Role::ALL {
            let reading = as_tests.as_ref().filter(|_| *role == Role::Regression);
            let reading = reading.unwrap_or(&as_attacks);
            if !reading.run.finished {
                let cause = format!(
                    "its report shows an interruption, or no case in it explains exit code {exit_code}"
                );
                results.trouble = Some(Trouble { kind: TroubleKind::CutShort, text: cause });
            }
            results.blind_spots.extend(reading.run.blind_spots.iter().flatten());
            for case in &reading.run.cases {
                let new =
                    || CaseResult::new(case.name.clone(), case.formerly.into_iter().collect());
                let result = results.cases.entry(case.fingerprint()).or_insert_with(new);
                match role {
                    Role::Attack => result.as_attack += case.attempts(),
                    Role::Regression => result.as_test += case.attempts(),
                }
                result.failure =
                    result.failure.take().or_else(|| reading.failures.get(&case.name).cloned());
            }
        }
        Ok(results)
    }

    pub fn add(&mut self, observed: Observed) {
        let mut case = CaseResult::new(observed.name, observed.aliases);
        case.replace(observed.outcome.attempts());
        case.failure = summary_of_failure(&observed.message);
        (case.category, case.crashed) = (observed.category, observed.crashed);
        self.add_case(observed.fingerprint, case);
    }

    fn add_case(&mut self, fingerprint: Fingerprint, case: CaseResult) {
        self.cases.entry(fingerprint).and_modify(|known| known.absorb(&case)).or_insert(case);
    }

    /// Adds the results of other tests of the same run.
    pub fn join(&mut self, other: Self) {
        other.cases.into_iter().for_each(|(fingerprint, case)| self.add_case(fingerprint, case));
        self.blind_spots.extend(other.blind_spots);
        self.left_out.extend(other.left_out);
        self.trouble = self.trouble.take().or(other.trouble);
        self.was_kept |= other.was_kept;
    }

    /// Adds up runs of the same tests. A case that one of them lacks has an unmeasured attempt.
    pub fn of_repeats(repeats: Vec<Self>) -> Self {
        let (mut sum, mut presences, total) = (Self::default(), BTreeMap::new(), repeats.len());
        for repeat in repeats {
            for fingerprint in repeat.cases.keys() {
                *presences.entry(*fingerprint).or_insert(0) += 1;
            }
            sum.join(repeat);
        }
        for (case, present) in sum.cases.values_mut().zip(presences.into_values()) {
            for attempts in [&mut case.as_attack, &mut case.as_test] {
                attempts.unmeasured += (total - present) as u64 * u64::from(attempts.total() > 0);
            }
        }
        sum
    }

    /// Makes the file or crate that the cases lie in part of their names and identities.
    pub fn within(mut self, place: &str) -> Self {
        let placed = std::mem::take(&mut self.cases).into_iter().map(|(fingerprint, mut case)| {
            case.name = Text::fitted(&format!("{place}::{}", case.name));
            case.aliases.push(fingerprint);
            (Fingerprint::of(&(place, fingerprint)), case)
        });
        Self { cases: placed.collect(), ..self }
    }

    /// Replaces text in the names. The cases stay the same cases.
    pub fn replace_in_names(&mut self, from: &str, to: &str) {
        for case in self.cases.values_mut().filter(|case| case.name.contains(from)) {
            case.name = Text::fitted(&case.name.replace(from, to));
        }
    }

    /// Marks the cases that are written inside the code and cannot be taken out, by name.
    pub fn mark_in_code(&mut self, is_in_code: impl Fn(&str) -> bool) {
        self.cases.values_mut().for_each(|case| case.is_in_code = is_in_code(&case.name));
    }

    /// Takes for skipped each case whose failure only says that it was expected to fail.
    pub fn skip_failures(&mut self, is_expected: impl Fn(&str) -> bool) {
        let is_meant = |case: &&mut CaseResult| case.failure.as_deref().is_some_and(&is_expected);
        self.cases.values_mut().filter(is_meant).for_each(|case| case.replace(Attempts::SKIPPED));
    }

    /// Takes for erred each case that only stands in for some trouble, by its name.
    pub fn void(&mut self, is_stand_in: impl Fn(&str) -> bool) {
        let is_meant =
            |case: &&mut CaseResult| case.outcome() == Outcome::Failed && is_stand_in(&case.name);
        self.cases
            .values_mut()
            .filter(is_meant)
            .for_each(|case| case.replace(Attempts::UNMEASURED));
    }

    /// Puts a more telling message in the place of a failure's, where its name gives one.
    pub fn reword_failures(&mut self, message_of: impl Fn(&str) -> Option<String>) {
        for case in self.cases.values_mut().filter(|case| case.outcome().is_bad()) {
            case.failure = message_of(&case.name)
                .as_deref()
                .and_then(summary_of_failure)
                .or(case.failure.take());
        }
    }

    pub fn has_failures(&self) -> bool {
        self.cases
            .values()
            .any(|case| case.outcome().is_bad() || case.attempts(Role::Attack).failed > 0)
    }

    pub fn has_measured(&self) -> bool {
        self.cases.values().any(|case| case.attempts(Role::Regression).measured() > 0)
    }

    /// Whether it went to its end, and no case erred.
    pub fn is_clean(&self) -> bool {
        self.trouble.is_none() && self.cases.values().all(|case| case.outcome() != Outcome::Erred)
    }

    pub(super) fn outcome(&self, fingerprint: Fingerprint) -> Outcome {
        self.cases.get(&fingerprint).map_or(Outcome::Absent, CaseResult::outcome)
    }

    pub(super) fn has_trouble(&self, kind: TroubleKind) -> bool {
        self.trouble.as_ref().is_some_and(|trouble| trouble.kind == kind)
    }

    pub(super) fn count(&self, outcome: Outcome) -> usize {
        self.cases.values().filter(|case| case.outcome() == outcome).count()
    }
}

/// Counts the cases, and names none.
impl fmt::Display for Results {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [passed, failed] = [Outcome::Passed, Outcome::Failed].map(|kind| self.count(kind));
        write!(formatter, "{passed} passed, {failed} failed")?;
        for (word, outcome) in [("erred", Outcome::Erred), ("skipped", Outcome::Skipped)] {
            match self.count(outcome) {
                0 => {}
                count => write!(formatter, ", {count} {word}")?,
            }
        }
        formatter.write_str(if self.trouble.is_some() { ", and it did not finish" } else { "" })
    }
}

/// Unlike the sealed form of attempts, this keeps the skipped ones.
mod counts {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::measure::Attempts;

    pub fn serialize<S: Serializer>(counts: &Attempts, serializer: S) -> Result<S::Ok, S::Error> {
        [counts.passed, counts.failed, counts.skipped, counts.errors()].serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Attempts, D::Error> {
        let [passed, failed, skipped, errors] =
            <[u32; 4]>::deserialize(deserializer)?.map(u64::from);
        Ok(Attempts { failed, passed, skipped, unmeasured: skipped + errors })
    }
}
