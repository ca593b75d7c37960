//! The answers to the jobs so far. Asking for one that is not there yet gives the job instead.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use super::attack::AttackSource;
use super::job::{Era, Job, Patch, Run, Search};
use super::layout::Layout;
use super::results::Results;
use super::versions::{Commit, Version};
use crate::cif::Text;
use crate::json::Digest;
use crate::refusal::Refusal;

/// A file, and a line in it.
pub type Place = (String, u64);

/// The part of a case's name that the base's tests spell out.
#[derive(Clone)]
pub struct Mention {
    pub title: String,
    /// The change takes the title out of this many places.
    pub removed: usize,
}

#[derive(Default)]
pub struct Facts {
    pub runs: BTreeMap<Run, Arc<Results>>,
    pub edits: BTreeMap<(Version, Version), BTreeSet<String>>,
    pub layouts: BTreeMap<(usize, Version), Rc<Layout>>,
    pub lone_units: BTreeMap<(usize, Version, String), bool>,
    pub searches: BTreeMap<Search, BTreeMap<Text, Vec<Place>>>,
    /// A case has no entry if the change may have taken out whatever makes its title.
    pub mentions: BTreeMap<Search, BTreeMap<Text, Mention>>,
    pub editors: BTreeMap<(Commit, String), Vec<Commit>>,
    pub sources: BTreeMap<(Version, Text), Rc<AttackSource>>,
    pub old_texts: BTreeMap<String, String>,
    pub origins: BTreeMap<(Digest, Era), Vec<Commit>>,
    pub parents: BTreeMap<Commit, Option<Commit>>,
    pub patches: BTreeMap<Patch, String>,
}

/// These may be carried out in any order, or side by side. The first are the most urgent.
#[derive(Default)]
pub struct Jobs {
    pub needed: Vec<Job>,
    /// These will probably be needed next. They may be started early, or left undone.
    pub likely: Vec<Job>,
}

/// Why a rule has no answer.
pub(crate) enum Pending {
    Need(Jobs),
    /// The input is bad, and no job can mend that.
    Refused(String),
}

pub(crate) type Answer<T> = Result<T, Pending>;

impl Pending {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Need(mut jobs), Self::Need(more)) => {
                jobs.needed.extend(more.needed);
                jobs.likely.extend(more.likely);
                Self::Need(jobs)
            }
            (refused @ Self::Refused(_), _) | (_, refused) => refused,
        }
    }
}

impl From<Refusal> for Pending {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.to_string())
    }
}

/// Asks for the jobs of both at once, so that they can run side by side.
pub(crate) fn both<A, B>(first: Answer<A>, second: Answer<B>) -> Answer<(A, B)> {
    match (first, second) {
        (Err(first), Err(second)) => Err(first.and(second)),
        (first, second) => Ok((first?, second?)),
    }
}

/// While the `first` waits for its jobs, those of the `next` are likely.
pub(crate) fn ahead_of<A, B>(first: Answer<A>, next: impl FnOnce() -> Answer<B>) -> Answer<A> {
    let Err(Pending::Need(mut jobs)) = first else { return first };
    if let Err(Pending::Need(later)) = next() {
        jobs.likely.extend(later.needed);
    }
    Err(Pending::Need(jobs))
}

/// Asks for the jobs of all at once.
pub(crate) fn all<T>(answers: impl IntoIterator<Item = Answer<T>>) -> Answer<Vec<T>> {
    let mut sum = Ok(Vec::new());
    for answer in answers {
        sum = both(sum, answer).map(|(mut list, item)| {
            list.push(item);
            list
        });
    }
    sum
}

fn known<K: Ord, V>(answers: &BTreeMap<K, V>, key: K, job: impl FnOnce(K) -> Job) -> Answer<&V> {
    answers
        .get(&key)
        .ok_or_else(|| Pending::Need(Jobs { needed: vec![job(key)], likely: Vec::new() }))
}

impl Facts {
    pub(crate) fn run(&self, run: Run) -> Answer<&Results> {
        known(&self.runs, run, Job::Run).map(Arc::as_ref)
    }

    /// Makes a run once more if it crashed or hung, so that one mishap hides no result.
    pub(crate) fn settled_run(&self, run: Run) -> Answer<&Results> {
        match self.run(run.clone())? {
            first if first.has_ended_early() => self.run(run.again(run.attempt + 1, run.reason)),
            first => Ok(first),
        }
    }

    pub(crate) fn edits(&self, from: &Version, to: &Version) -> Answer<&BTreeSet<String>> {
        known(&self.edits, (from.clone(), to.clone()), |(from, to)| Job::Edits(from, to))
    }

    pub(crate) fn layout(&self, suite: usize, tests: &Version) -> Answer<&Layout> {
        known(&self.layouts, (suite, tests.clone()), |(suite, tests)| Job::Layout(suite, tests))
            .map(Rc::as_ref)
    }

    pub(crate) fn is_lone(&self, suite: usize, tests: &Version, unit: &str) -> Answer<bool> {
        let job = |(suite, tests, unit)| Job::LoneUnit(suite, tests, unit);
        known(&self.lone_units, (suite, tests.clone(), unit.into()), job).copied()
    }

    pub(crate) fn search(&self, search: Search) -> Answer<&BTreeMap<Text, Vec<Place>>> {
        static NOTHING: BTreeMap<Text, Vec<Place>> = BTreeMap::new();
        if search.cases.is_empty() {
            Ok(&NOTHING)
        } else {
            known(&self.searches, search, Job::Search)
        }
    }

    pub(crate) fn mentions(&self, search: Search) -> Answer<&BTreeMap<Text, Mention>> {
        known(&self.mentions, search, Job::Mentions)
    }

    pub(crate) fn editors(&self, until: &Commit, unit: &str) -> Answer<&Vec<Commit>> {
        known(&self.editors, (until.clone(), unit.into()), |(until, unit)| {
            Job::Editors(until, unit)
        })
    }

    pub(crate) fn source(&self, tests: &Version, attack: &Text) -> Answer<&AttackSource> {
        known(&self.sources, (tests.clone(), attack.clone()), |(tests, attack)| {
            Job::Source(tests, attack)
        })
        .map(Rc::as_ref)
    }

    pub(crate) fn old_text(&self, file: &str) -> Answer<&str> {
        known(&self.old_texts, file.into(), Job::OldText).map(String::as_str)
    }

    pub(crate) fn origins(&self, mark: Digest, era: Era) -> Answer<&Vec<Commit>> {
        known(&self.origins, (mark, era), |(mark, era)| Job::Origins(mark, era))
    }

    pub(crate) fn parent(&self, commit: &Commit) -> Answer<Option<Commit>> {
        known(&self.parents, commit.clone(), Job::Parent).cloned()
    }

    pub(crate) fn patch(&self, patch: Patch) -> Answer<String> {
        known(&self.patches, patch, Job::Patch).cloned()
    }
}
