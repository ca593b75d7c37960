//! Words a change's decision for its proposer: the verdict, the cases behind it and the next step.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::trial::{Sitting, SuiteKind, Trial};
use crate::cif::{Text, Verdict};
use crate::explain::{inert, shell_word};
use crate::forge::Decision;
use crate::measure::{BaselineFindings, CandidateFindings, Names};
use crate::refusal::quoted_whole;

const MAX_UNLOADED: usize = 5;

pub(super) struct Account {
    pub heading: String,
    pub causes: Vec<String>,
    /// Each test that a waiver could excuse.
    waivable: BTreeSet<Text>,
    warnings: Vec<String>,
    next: &'static str,
}

/// `failures` has what each case that ended badly on the new code said.
pub(super) fn describe(
    decision: &Decision,
    trial: &Trial<'_>,
    failures: &BTreeMap<Text, String>,
) -> Account {
    let verified = &decision.verified;
    let mut account = Account {
        heading: format!(
            "{}: {}",
            decision.verdict(),
            verified.story().map_or("", |it| &it.property)
        ),
        causes: Vec::new(),
        waivable: BTreeSet::new(),
        warnings: decision.warnings().iter().map(ToString::to_string).collect(),
        next: match decision.verdict() {
            Verdict::Promoted => "Commit .immune/ledger.jsonl with the change.",
            Verdict::Rejected => "Mend the change, and judge it again.",
            Verdict::Inconclusive => {
                "Write a test that loads on the old code, fails there and passes on the new. Name it with --attack."
            }
        },
    };
    let Some(measurement) = verified.measurement() else { return account };
    match (decision.verdict(), measurement.candidate(0)) {
        (Verdict::Inconclusive, _) => account.explain_no_flaw(&measurement.baseline, trial),
        (_, Some(findings)) => account.list_cases(&measurement.baseline, findings, failures),
        (_, None) => {
            let reasons = verified.evidence().candidates.iter().flat_map(|it| &it.impact.reasons);
            account
                .causes
                .extend(reasons.map(|reason| format!("too large for max-lines-changed: {reason}")));
        }
    }
    if decision.verdict() != Verdict::Promoted {
        account.explain_runs(trial);
    }
    account
}

impl Account {
    fn list_cases(
        &mut self,
        baseline: &BaselineFindings,
        findings: &CandidateFindings,
        failures: &BTreeMap<Text, String>,
    ) {
        let (cases, mut said) = (&findings.cases, BTreeSet::new());
        let reopened: BTreeMap<_, _> = findings
            .remarks
            .iter()
            .flat_map(|it| &it.reopened)
            .map(|(name, index)| (name, index))
            .collect();
        // Each list has its label, and whether a waiver could excuse a case in it.
        let lists: [(&str, &Names, bool); 9] = [
            ("still gets through", &cases.leaking, false),
            ("attack was not run", &cases.missing, false),
            ("attack has changed", &cases.changed, false),
            ("attack erred or was skipped", &cases.unmeasured, false),
            ("broke", &cases.broke, true),
            ("no longer runs", &cases.protected_missing, true),
            ("has changed", &cases.protected_changed, true),
            ("fails", &cases.newly_failing, false),
            ("stopped", &cases.fixed, false),
        ];
        for (label, list, is_waivable) in lists {
            for name in list.names.iter().filter(|name| said.insert(*name)) {
                let label = reopened.get(name).map_or(label.to_owned(), |index| {
                    format!("reopened, after decision {index} stopped it")
                });
                let failure = failures.get(name).map(|it| format!(": {it}")).unwrap_or_default();
                self.causes.push(format!("{label}: {}{failure}", quoted_whole(name)));
                self.waivable.extend(is_waivable.then(|| name.clone()));
            }
            let unnamed = list.count.saturating_sub(list.names.len() as u64);
            self.causes.extend((unnamed > 0).then(|| format!("{label}: {unnamed} more")));
        }
        // A remembered attack that is gone can be waived too, but one that shows this flaw cannot.
        let gone = cases
            .missing
            .names
            .iter()
            .chain(&cases.changed.names)
            .filter(|_| findings.attack_finished);
        self.waivable.extend(gone.filter(|name| !baseline.leaking.names.contains(name)).cloned());
        if !findings.regression_finished && !findings.attack_finished {
            self.waivable.clear();
        }
        let moved =
            findings.remarks.iter().flat_map(|it| it.moved_suites.iter().chain(&it.moved_cases));
        self.causes.extend(moved.map(|it| {
            format!("moved: {} may now be called {}", quoted_whole(&it.was), quoted_whole(&it.now))
        }));
        self.causes.push(match baseline.protected_cases {
            0 => "nothing is protected: no ordinary test passes on the old code, so a fix that refuses everything would pass".to_owned(),
            count => format!("protected tests: {count}; remembered attacks: {}", baseline.remembered),
        });
    }

    fn explain_no_flaw(&mut self, baseline: &BaselineFindings, trial: &Trial<'_>) {
        let is_inferred = baseline.story.as_ref().is_some_and(|story| story.attacks_inferred);
        self.causes.push(match baseline.targets {
            _ if is_inferred => "no test shows the flaw: none fails on the old code under the new tests only".to_owned(),
            0 => "no test shows the flaw: none that ran on the old code has an attack's name".to_owned(),
            count => format!("no test shows the flaw: of the {count} named as attacks, none fails on the old code"),
        });
        let unloaded = trial.suites(SuiteKind::Ordinary).flat_map(|suite| {
            let before = trial.results(suite, Sitting::BEFORE);
            let cases = trial.results(suite, Sitting::NEW_TESTS_BEFORE).cases.iter();
            cases.filter(move |(fingerprint, case)| {
                case.as_test().errors() > 0
                    && before.test(**fingerprint).is_none_or(|it| it.errors() == 0)
            })
        });
        for (_, case) in unloaded.take(MAX_UNLOADED) {
            let failure = case.failure.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
            self.causes.push(format!(
                "could not load or run on the old code, which shows no flaw: {}{failure}",
                quoted_whole(&case.name)
            ));
        }
    }

    fn explain_runs(&mut self, trial: &Trial<'_>) {
        if !trial.code_changed() {
            self.causes.push("no file that `code` in immune.toml names has changed".to_owned());
        }
        for suite in trial.suites(SuiteKind::Ordinary) {
            let sittings: BTreeSet<_> =
                Sitting::FOUR.iter().map(|it| trial.distinct(*it)).collect();
            for sitting in
                sittings.into_iter().filter(|it| !trial.results(suite, *it).is_finished())
            {
                self.causes.push(format!(
                    "unfinished: suite {} left no whole report with the {sitting}",
                    suite + 1
                ));
            }
        }
        let passes_without_code = |suite| {
            let results = trial.results(suite, Sitting::WITHOUT_CODE);
            let has_pass = results.cases.values().any(|it| it.as_test().passed > 0);
            results.is_finished()
                && has_pass
                && trial.agree_in(suite, Sitting::WITHOUT_CODE, Sitting::AFTER)
        };
        // A linter may well pass on no code, so only the suite with the most cases is asked.
        let largest = trial
            .suites(SuiteKind::Ordinary)
            .max_by_key(|it| trial.results(*it, Sitting::AFTER).cases.len());
        if largest.is_some_and(passes_without_code) {
            self.causes.push("the tests pass even with the code removed, so they load another copy of it, such as an installed package".to_owned());
            self.next = "Make the suite's command load the code from the folder that it runs in, as PYTHONPATH=src does.";
        }
    }
}

/// Gives one word for a shell. A character that is not safe to print is left to the pattern's `*`.
fn waiver_argument(name: &str) -> String {
    let mut pattern = String::new();
    for character in name.chars() {
        let is_safe = inert(&character.to_string()).chars().count() == 1 && character != '#';
        pattern.push(if is_safe { character } else { '*' });
    }
    shell_word(&format!("{pattern}=changed on purpose"))
}

impl fmt::Display for Account {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}", inert(&self.heading))?;
        self.causes.iter().try_for_each(|cause| writeln!(formatter, "  {}", inert(cause)))?;
        self.warnings
            .iter()
            .try_for_each(|warning| writeln!(formatter, "  warning {}", inert(warning)))?;
        writeln!(formatter, "next: {}", self.next)?;
        if !self.waivable.is_empty() {
            writeln!(
                formatter,
                "  If a test was changed on purpose, add this with your own reason. The owner must approve it."
            )?;
        }
        self.waivable
            .iter()
            .try_for_each(|name| writeln!(formatter, "    --waive {}", waiver_argument(name)))
    }
}
