//! Lines up each case's results from a suite's four runs.

use std::collections::{BTreeMap, BTreeSet};

use super::results::{CaseResult, Results};
use super::table::{Four, Outcome};
use super::versions::OldNew;
use crate::cif::Text;
use crate::measure::{Attempts, Fingerprint, Role};

/// What a case is known by within its suite.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CaseId {
    pub fingerprint: Fingerprint,
    pub name: Text,
}

pub(super) struct Row<'r> {
    pub id: CaseId,
    pub cases: Four<Option<&'r CaseResult>>,
}

impl CaseId {
    /// Stands for all the cases of one test function, where their own names are never the same twice.
    fn of_family(family: &str) -> Self {
        Self { fingerprint: Fingerprint::of(&("family", family)), name: Text::fitted(family) }
    }

    /// Gives its result, under this fingerprint or one that it is also known by.
    pub fn find(&self, results: &Results) -> Option<CaseResult> {
        if let Some(case) = results.cases.get(&self.fingerprint) {
            return Some(case.clone());
        }
        let is_family = *self == Self::of_family(&self.name);
        let mut members = results.cases.values().filter(|case| {
            case.aliases.contains(&self.fingerprint)
                || (is_family && family(&case.name) == *self.name)
        });
        let mut sum = members.next()?.clone();
        members.for_each(|member| sum.absorb(member));
        // The members are different tests, and not attempts at one.
        sum.replace(Outcome::of(sum.attempts(Role::Attack)).attempts());
        Some(sum)
    }

    pub fn attempts_in(&self, results: &Results, role: Role) -> Attempts {
        self.find(results).map(|case| case.attempts(role)).unwrap_or_default()
    }
}

impl Row<'_> {
    pub fn attempts(&self, role: Role) -> Four<Attempts> {
        self.cases.map(|case| case.map(|case| case.attempts(role)).unwrap_or_default())
    }

    pub fn each(&self) -> impl DoubleEndedIterator<Item = &CaseResult> {
        self.cases.each().into_iter().flatten().copied()
    }
}

pub(super) fn rows(results: &Four<Results>) -> Vec<Row<'_>> {
    let mut names = BTreeMap::new();
    for run in results.each() {
        names.extend(run.cases.iter().map(|(fingerprint, case)| (*fingerprint, &case.name)));
    }
    let rows = names.into_iter().map(|(fingerprint, name)| {
        let [base, old_tests_after, new_tests_before, after] =
            results.each().map(|run| run.cases.get(&fingerprint));
        let old_tests = OldNew { old: base, new: old_tests_after };
        let cases = Four { old_tests, new_tests: OldNew { old: new_tests_before, new: after } };
        Row { id: CaseId { fingerprint, name: name.clone() }, cases }
    });
    rows.collect()
}

/// Gives a name without its parameters: what stands in brackets, or else each word with a digit.
fn family(name: &str) -> String {
    let (place, title) =
        name.rsplit_once("::").filter(|(place, _)| !place.contains('[')).unwrap_or(("", name));
    let title = match title.split_once('[') {
        Some((function, _)) => format!("{function}[*]"),
        None => {
            let words = title.split_inclusive([' ', '/']).map(|word| {
                let bare = word.trim_end_matches([' ', '/']);
                let has_digit = bare.contains(|character: char| character.is_ascii_digit());
                if has_digit { word.replacen(bare, "*", 1) } else { word.to_owned() }
            });
            words.collect()
        }
    };
    if place.is_empty() { title } else { format!("{place}::{title}") }
}

/// Where the same tests name their cases differently in two runs, makes one case of each test
/// function's. It is unmeasured if the new code has fewer of them.
pub(super) fn join_unstable_cases(results: &mut Four<Results>) {
    let only_in = |run: &Results, other: &Results| -> BTreeSet<String> {
        let cases =
            run.cases.iter().filter(|(fingerprint, _)| !other.cases.contains_key(fingerprint));
        cases.map(|(_, case)| family(&case.name)).filter(|family| family.contains('*')).collect()
    };
    let mut unstable = BTreeSet::new();
    for OldNew { old, new } in [&results.old_tests, &results.new_tests] {
        unstable.extend(only_in(old, new).intersection(&only_in(new, old)).cloned());
    }
    if unstable.is_empty() {
        return;
    }
    for OldNew { old, new } in [&mut results.old_tests, &mut results.new_tests] {
        let stable: BTreeSet<_> = old
            .cases
            .keys()
            .filter(|fingerprint| new.cases.contains_key(fingerprint))
            .copied()
            .collect();
        let before = join_families(old, &unstable, &stable);
        for (id, count) in join_families(new, &unstable, &stable) {
            let expected = before.get(&id).copied().unwrap_or(0);
            if let Some(case) = new.cases.get_mut(&id.fingerprint).filter(|_| count < expected) {
                case.replace(Attempts::UNMEASURED);
                case.failure = Some(format!("only {count} of its {expected} cases ran"));
            }
        }
    }
}

/// Gives the number of cases that each family had.
fn join_families(
    run: &mut Results,
    families: &BTreeSet<String>,
    stable: &BTreeSet<Fingerprint>,
) -> BTreeMap<CaseId, usize> {
    let mut members = BTreeMap::<_, Vec<_>>::new();
    run.cases.retain(|fingerprint, case| {
        let family = family(&case.name);
        let is_member = families.contains(&family) && !stable.contains(fingerprint);
        if is_member {
            members.entry(CaseId::of_family(&family)).or_default().push(case.clone());
        }
        !is_member
    });
    let counts = members.iter().map(|(id, cases)| (id.clone(), cases.len())).collect();
    for (id, cases) in members {
        let sum = cases.into_iter().reduce(|mut sum, case| {
            sum.absorb(&case);
            sum
        });
        run.cases.extend(sum.map(|mut sum| {
            sum.replace(sum.outcome().attempts());
            (sum.name, sum.aliases) = (id.name, Vec::new());
            (id.fingerprint, sum)
        }));
    }
    counts
}
