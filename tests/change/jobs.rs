//! Answers `step`'s jobs from an imaginary repository, and is awkward on purpose.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;
use std::sync::Arc;

use immune_forge::Digest;
use immune_forge::change::*;

use crate::project::{Project, Quirk, SCRIPT, Settings};
use crate::repository::Repository;

/// With this trait the code has been so reworked that no fix can be taken back.
pub const TANGLED: &str = "tangled";
/// A trait that starts so is the place from which the tests load the code.
pub const MODULE: &str = "module";

/// What goes wrong around the project.
#[derive(Clone, Copy, Default)]
pub struct Weather {
    /// Unless this is 0, only some of the needed and the likely jobs are answered at a time. It says which.
    pub order: u64,
    /// The run with this key does not finish.
    pub fault: Option<(Digest, TroubleKind)>,
    /// Something outside the project is down, so that one of the ordinary tests fails in every run.
    pub has_outage: bool,
}

pub struct Executor<'e> {
    repository: &'e mut Repository,
    policy: &'e ChangePolicy,
    /// These are the ones by which the change is judged.
    settings: Settings,
    trust: Trust,
    facts: Facts,
    versions: BTreeMap<Version, Rc<Project>>,
    made: BTreeMap<Digest, Arc<Results>>,
}

pub fn hash(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl<'e> Executor<'e> {
    pub fn new(
        repository: &'e mut Repository,
        policy: &'e ChangePolicy,
        settings: Settings,
        trust: Trust,
    ) -> Self {
        let (facts, versions, made) = Default::default();
        repository.runs.clear();
        Self { repository, policy, settings, trust, facts, versions, made }
    }

    /// Fails if a job is asked for after it was answered.
    pub fn answer(mut self, request: &Request<'_>) -> Result<Done, String> {
        let (mut answered, order) = (BTreeSet::new(), self.repository.weather.order);
        loop {
            match step(request, &self.facts) {
                Step::Need(Jobs { needed: mut jobs, likely }) => {
                    assert!(
                        !jobs.is_empty() && jobs.iter().all(|job| !answered.contains(job)),
                        "{jobs:?}"
                    );
                    let (mut dice, first) = (hash((order, answered.len())), jobs.len());
                    jobs.rotate_left(dice as usize % first * usize::from(order != 0));
                    jobs.extend(likely.into_iter().filter(|_| order != 0));
                    for (position, job) in jobs.into_iter().enumerate() {
                        dice = dice.rotate_right(1);
                        if order == 0 || position == 0 || dice & 1 == 1 {
                            answered.insert(job.clone());
                            self.carry_out(job);
                        }
                    }
                }
                Step::Done(done) => return Ok(*done),
                Step::Refused(cause) => return Err(cause),
            }
        }
    }

    fn version(&mut self, version: &Version) -> Rc<Project> {
        if let Some(known) = self.versions.get(version) {
            return known.clone();
        }
        let at = |executor: &Self, commit: &Commit| {
            let position = executor.repository.position_of(commit).unwrap();
            executor.repository.commits[position].0.clone()
        };
        let mut project = match version {
            Version::Empty => Project::default(),
            Version::Old => self.repository.base().clone(),
            Version::New => self.repository.project.clone(),
            Version::At(commit) | Version::Proposed { commit, .. } => at(self, commit),
            Version::Sealed { tests, settings } => {
                Project { settings: at(self, settings).settings, ..at(self, tests) }
            }
            Version::Undone { version, fix } => {
                let (mut today, fix) =
                    ((*self.version(version)).clone(), fix.map(|commit| at(self, commit).code));
                let is_undone = |name: &&String| !name.starts_with(MODULE);
                if !today.code.contains(TANGLED) {
                    fix.new
                        .difference(&fix.old)
                        .filter(is_undone)
                        .for_each(|name| _ = today.code.remove(name));
                    today.code.extend(fix.old.difference(&fix.new).filter(is_undone).cloned());
                }
                today
            }
            // This helps only where a file was moved, and nothing in it was renamed.
            Version::MovedBack { version, like } => {
                let mut today = (*self.version(version)).clone();
                let is_moved = today
                    .code
                    .iter()
                    .any(|name| name.starts_with(MODULE) && name.ends_with("moved"));
                today.code.extend(
                    at(self, like)
                        .code
                        .into_iter()
                        .filter(|name| is_moved && name.starts_with(MODULE)),
                );
                today
            }
            Version::Moved { commit, like } => {
                let mut moved = at(self, commit);
                moved.code.extend(
                    self.version(like).code.iter().filter(|name| name.starts_with(MODULE)).cloned(),
                );
                moved
            }
        };
        if !matches!(version, Version::Old | Version::Sealed { .. }) {
            project.settings = self.settings.clone();
        }
        self.versions.entry(version.clone()).or_insert(project.into()).clone()
    }

    fn carry_out(&mut self, job: Job) {
        let suites = &self.policy.suites;
        match job {
            Job::Run(run) => {
                let results = self.run(&run);
                self.facts.runs.insert(run, results);
            }
            Job::Edits(from, to) => {
                let (old, new) = (self.version(&from), self.version(&to));
                let mut files = &old.edited_files(&new) - &old.settings.unlisted;
                let [old, new] =
                    [&old, &new].map(|own| (own.settings.command, &own.settings.unlisted));
                files.extend((old != new).then(|| SETTINGS_FILE.to_owned()));
                self.facts.edits.insert((from, to), files);
            }
            Job::Layout(suite, tests) => {
                let (Suite { name, narrowing, .. }, project) =
                    (&suites[suite], self.version(&tests));
                let files = project.files.keys().filter(|file| {
                    file.starts_with(&**name)
                        && *narrowing != Narrowing::None
                        && !project.settings.unlisted.contains(*file)
                });
                let layout = Layout {
                    by_file: files.clone().map(|file| (file.clone(), vec![file.clone()])).collect(),
                    by_prefix: files.map(|file| (file.clone(), file.clone())).collect(),
                    ..Layout::default()
                };
                self.facts.layouts.insert((suite, tests), layout.into());
            }
            Job::LoneUnit(suite, tests, unit) => {
                self.facts.lone_units.insert((suite, tests, unit), true);
            }
            Job::Search(search) => {
                let is_known = suites[search.suite].narrowing != Narrowing::None;
                let file = |case: &str| {
                    Some((case.split_once("::")?.0.to_owned(), 1)).filter(|_| is_known)
                };
                let places =
                    search.cases.iter().map(|case| (case.clone(), Vec::from_iter(file(case))));
                let places = places.collect();
                self.facts.searches.insert(search, places);
            }
            Job::Mentions(search) => {
                let versions = [self.version(&Version::Old), self.version(&search.tests)];
                let mentions = search.cases.iter().filter_map(|case| {
                    let title = case.split_once("::")?.1.to_owned();
                    let [old, new] = versions
                        .each_ref()
                        .map(|own| own.tests().filter(|(_, test)| test.name == title).count());
                    (old > 0).then(|| {
                        (case.clone(), Mention { removed: old.saturating_sub(new), title })
                    })
                });
                let mentions = mentions.collect();
                self.facts.mentions.insert(search, mentions);
            }
            Job::Origins(mark, era) => {
                let Repository { commits, base, .. } = &*self.repository;
                let has_it = |(_, stored): &(Project, Stored)| {
                    [&stored.ledger, &stored.seals]
                        .iter()
                        .any(|file| str::from_utf8(file).unwrap().contains(mark.as_str()))
                };
                let first = commits
                    .iter()
                    .position(has_it)
                    .filter(|first| (first > base) == (era != Era::Base));
                self.facts.origins.insert(
                    (mark, era),
                    Vec::from_iter(first.map(|at| self.repository.commit_id(at))),
                );
            }
            Job::Parent(commit) => {
                let position = self
                    .repository
                    .position_of(&commit)
                    .filter(|at| (1..=self.repository.base).contains(at));
                self.facts
                    .parents
                    .insert(commit, position.map(|at| self.repository.commit_id(at - 1)));
            }
            Job::Editors(until, unit) => {
                let repository = &*self.repository;
                let file = |at: usize| repository.commits[at].0.files.get(&unit);
                let editors = (1..=repository.position_of(&until).unwrap())
                    .rev()
                    .filter(|at| unit == "." || file(*at) != file(at - 1));
                let editors = editors.map(|at| repository.commit_id(at)).collect();
                self.facts.editors.insert((until, unit), editors);
            }
            Job::Source(tests, attack) => {
                let source = AttackSource {
                    content: SCRIPT.into(),
                    form: Form::Script(Language::Python),
                    shows: None,
                    budget: Some(8),
                    how_to_run_a_variant: String::new(),
                };
                self.facts.sources.insert((tests, attack), source.into());
            }
            Job::OldText(file) => drop(self.facts.old_texts.insert(file, String::new())),
            Job::Patch(patch) => drop(self.facts.patches.insert(patch, String::new())),
        }
    }

    fn run(&mut self, run: &Run) -> Arc<Results> {
        let (with_code, base) = (self.version(&run.code), self.version(&Version::Old));
        if let Version::Undone { version, .. } = &run.code
            && self.version(version).code == with_code.code
        {
            return Arc::default();
        }
        let mut tests = (*self.version(&run.tests)).clone();
        for file in &tests.settings.unlisted {
            tests.files.remove(file);
            tests.files.extend(with_code.files.get(file).map(|own| (file.clone(), own.clone())));
        }
        let (code, command) = (&with_code.code, tests.settings.command);
        // A flaky test's luck is part of the imaginary machine.
        let is_lucky = run.code == Version::Old
            && tests.tests().any(|(_, test)| matches!(test.quirk, Quirk::FailsIn { .. }));
        let withheld = (&run.withheld.files, &run.withheld.tests);
        let inputs =
            hash((&tests.files, tests.helper, command, code, run.suite, withheld, is_lucky));
        let key = run.key(digest(&inputs.to_le_bytes()));
        let is_of_base = (&tests.files, tests.helper, command, code)
            == (&base.files, base.helper, base.settings.command, &base.code);

        let Repository { cache, weather, runs, .. } = &mut *self.repository;
        let cached =
            cache.get(&key).filter(|(_, is_of_base)| run.may_reuse(self.trust, *is_of_base));
        if let Some(known) =
            self.made.get(&key).cloned().or(cached.map(|(results, _)| results.clone().into()))
        {
            return known;
        }
        let mut results = match weather.fault {
            Some((unlucky, kind)) if unlucky == key => Results::troubled(kind, "a fault"),
            _ => tests.run(code, &self.policy.suites[run.suite], run),
        };
        if weather.has_outage && run.suite == 0 {
            results.add(Observed::new(
                "tests/0::outage",
                Fingerprint::of(&"outage"),
                Outcome::Failed,
            ));
        }
        if self.policy.may_cache(run, &results) && (is_of_base || self.trust == Trust::All) {
            cache.insert(key, (results.clone(), is_of_base));
        }
        runs.push((key, run.clone()));
        self.made.entry(key).or_insert(results.into()).clone()
    }
}
