//! What one run showed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::cif::Text;
use crate::json::Digest;
use crate::measure::{Attempts, BlindSpot, Fingerprint, Role};
use crate::readers::{ObserveOptions, ReportOptions, observe, summary_of_failure};
use crate::refusal::Refusal;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Results {
    pub(crate) cases: BTreeMap<Fingerprint, CaseResult>,
    pub(crate) blind_spots: BTreeSet<BlindSpot>,
    /// How long it took. No verdict rests on this.
    pub seconds: f64,
    /// Why the run did not go to its end, if it did not.
    #[serde(skip)]
    pub trouble: Option<Trouble>,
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

/// How the trouble of a run starts, if the run never began for want of its dependencies.
pub const NOT_INSTALLED: &str = "its dependencies could not be installed";

/// How a case did in one run, over all its attempts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Failed,
    /// It should have shown something, and did not.
    Erred,
    Skipped,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CaseResult {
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
    /// In a suite that is repeated, the number of repeats in which it passed outright.
    pub clean_repeats: u32,
    pub ending: Option<String>,
    pub output: Option<Digest>,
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
    /// For a stored attack: its exit code or the like, with the kind of its error. No input is quoted.
    pub ending: Option<String>,
    /// For a stored attack: stands for all that it printed.
    pub output: Option<Digest>,
}

impl Outcome {
    /// Any failure is a failure, since a report may not tell a retry from a namesake.
    pub(crate) fn of(attempts: Attempts) -> Self {
        match attempts {
            Attempts { failed: 1.., .. } => Self::Failed,
            _ if attempts.errors() > 0 => Self::Erred,
            _ if attempts.all_passed() => Self::Passed,
            _ => Self::Skipped,
        }
    }

    pub(crate) fn attempts(self) -> Attempts {
        match self {
            Self::Passed => Attempts::PASSED,
            Self::Failed => Attempts::FAILED,
            Self::Erred => Attempts::UNMEASURED,
            Self::Skipped => Attempts::SKIPPED,
        }
    }

    pub(crate) fn is_bad(self) -> bool {
        matches!(self, Self::Failed | Self::Erred)
    }
}

impl Observed {
    pub fn new(name: &str, fingerprint: Fingerprint, outcome: Outcome) -> Self {
        let (name, aliases, message) = (Text::fitted(name), Vec::new(), String::new());
        Self {
            name,
            fingerprint,
            aliases,
            outcome,
            message,
            category: None,
            crashed: false,
            ending: None,
            output: None,
        }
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
            clean_repeats: 0,
            ending: None,
            output: None,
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
        self.clean_repeats += other.clean_repeats;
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
        (case.ending, case.output) = (observed.ending, observed.output);
        self.add_case(observed.fingerprint, case);
    }

    fn add_case(&mut self, fingerprint: Fingerprint, case: CaseResult) {
        self.cases.entry(fingerprint).and_modify(|known| known.absorb(&case)).or_insert(case);
    }

    /// Adds the results of other tests of the same run.
    pub fn join(&mut self, other: Self) {
        other.cases.into_iter().for_each(|(fingerprint, case)| self.add_case(fingerprint, case));
        self.blind_spots.extend(other.blind_spots);
        self.trouble = self.trouble.take().or(other.trouble);
    }

    /// Adds up runs of the same tests. A case that one of them lacks has an unmeasured attempt.
    pub fn of_repeats(repeats: Vec<Self>) -> Self {
        let (mut sum, mut presences, total) = (Self::default(), BTreeMap::new(), repeats.len());
        for mut repeat in repeats {
            for (fingerprint, case) in &mut repeat.cases {
                *presences.entry(*fingerprint).or_insert(0) += 1;
                case.clean_repeats = u32::from(case.outcome() == Outcome::Passed);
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
    pub fn within(self, place: &str) -> Self {
        self.placed(place, |case, former| {
            case.name = Text::fitted(&format!("{place}::{}", case.name));
            case.aliases.push(former);
        })
    }

    /// Tells the cases of a workspace's member from another member's, whose files may have the same names.
    pub fn in_folder(self, folder: &str) -> Self {
        self.placed(folder, |case, _| {
            let name = case.name.strip_prefix(folder).unwrap_or(&case.name);
            case.name = Text::fitted(&format!("{folder}{name}"));
            case.aliases.clear();
        })
    }

    fn placed(mut self, place: &str, rename: impl Fn(&mut CaseResult, Fingerprint)) -> Self {
        let placed = std::mem::take(&mut self.cases).into_iter().map(|(fingerprint, mut case)| {
            rename(&mut case, fingerprint);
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

    /// Takes for erred each failure that shows no assertion to be false, by its name and message.
    pub fn mark_as_erred(&mut self, shows_nothing: impl Fn(&str, &str) -> bool) {
        let is_meant = |case: &&mut CaseResult| {
            case.outcome() == Outcome::Failed
                && shows_nothing(&case.name, case.failure.as_deref().unwrap_or_default())
        };
        self.cases
            .values_mut()
            .filter(is_meant)
            .for_each(|case| case.replace(Attempts::UNMEASURED));
    }

    pub fn mark_passes_as_skipped(&mut self, is_meant: impl Fn(&str) -> bool) {
        let passing = self.cases.values_mut().filter(|case| case.outcome() == Outcome::Passed);
        passing
            .filter(|case| is_meant(&case.name))
            .for_each(|case| case.replace(Outcome::Skipped.attempts()));
    }

    /// Puts a more telling message in the place of a failure's, by its name and message.
    pub fn reword_failures(&mut self, message_of: impl Fn(&str, &str) -> Option<String>) {
        for case in self.cases.values_mut().filter(|case| case.outcome().is_bad()) {
            case.failure = message_of(&case.name, case.failure.as_deref().unwrap_or_default())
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

    /// Whether it went to its end, and no case erred.
    pub fn is_clean(&self) -> bool {
        self.trouble.is_none() && self.cases.values().all(|case| case.outcome() != Outcome::Erred)
    }

    /// Whether it crashed or hung, and so may hide tests that would have had a result.
    pub fn has_ended_early(&self) -> bool {
        self.has_trouble(TroubleKind::CutShort) || self.has_trouble(TroubleKind::TimedOut)
    }

    pub fn has_trouble(&self, kind: TroubleKind) -> bool {
        self.trouble.as_ref().is_some_and(|trouble| trouble.kind == kind)
    }

    pub(crate) fn count(&self, outcome: Outcome) -> usize {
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
