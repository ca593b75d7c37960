//! A project with its history. It answers `step`'s jobs, and fails if one is asked for twice.

use std::collections::{BTreeMap, BTreeSet};

use immune_forge::change::*;

use crate::project::{HELPER, Project};

#[derive(Clone)]
pub struct Repository {
    /// The working tree.
    pub project: Project,
    pub stored: Stored,
    pub policy: ChangePolicy,
    commits: Vec<(Project, Stored)>,
    /// The commits after this one are the branch's own.
    base: usize,
    /// What the policy allowed to be kept, by all that a run depends on.
    pub kept: BTreeMap<String, Results>,
    /// Something outside the project is down, so that a test fails in every run.
    pub has_outage: bool,
    pub is_confined: bool,
    /// The runs that the last command made.
    pub runs: Vec<Run>,
}

pub fn suite(name: &str, kind: SuiteKind) -> Suite {
    let (attacks, narrowing) = (Vec::new(), Narrowing::Cases);
    Suite {
        name: fitted(name),
        kind,
        attacks,
        narrowing,
        repeat: 1,
        max_failing: None,
        makes_variants: false,
        label: None,
    }
}

pub fn commit_id(position: usize) -> Commit {
    Commit::new(&format!("{position:040}")).unwrap()
}

fn reasons(names: &BTreeSet<String>) -> BTreeMap<immune_forge::Text, immune_forge::Text> {
    names.iter().map(|name| (fitted(name), fitted("a reason"))).collect()
}

fn edits(from: &Project, to: &Project) -> BTreeSet<String> {
    let files = from.files.keys().chain(to.files.keys());
    let edited = files.filter(|file| from.files.get(*file) != to.files.get(*file)).cloned();
    edited.chain((from.helper != to.helper).then(|| HELPER.into())).collect()
}

impl Repository {
    pub fn new(project: Project) -> Self {
        let policy = ChangePolicy {
            defense: fitted("defense"),
            suites: vec![suite("tests", SuiteKind::Ordinary)],
            retired: BTreeMap::new(),
            known_failing: BTreeMap::new(),
            max_lines_changed: None,
            max_p_value: None,
            digest: digest(b""),
        };
        let (commits, (stored, kept, runs)) =
            (vec![(project.clone(), Stored::default()); 2], Default::default());
        Self {
            project,
            stored,
            policy,
            commits,
            base: 1,
            kept,
            has_outage: false,
            is_confined: true,
            runs,
        }
    }

    pub fn base(&self) -> &Project {
        &self.commits[self.base].0
    }

    pub fn commit(&mut self) -> &mut Self {
        self.commits.push((self.project.clone(), self.stored.clone()));
        self
    }

    /// Commits the working tree, makes that the base, and gives its position.
    pub fn merge(&mut self) -> usize {
        self.base = self.commit().commits.len() - 1;
        self.base
    }

    pub fn reset(&mut self) {
        self.commits.truncate(self.base + 1);
        (self.project, self.stored) = self.commits[self.base].clone();
    }

    pub fn judge(&mut self, attacks: &[&str], waivers: &[&str]) -> Result<Account, String> {
        self.answer(&Command::Judge(&claim(attacks, waivers)))
    }

    pub fn adopt(&mut self, position: usize, attacks: &[&str]) -> Account {
        let fix = PastFix { commit: commit_id(position), parent: commit_id(position - 1) };
        self.answer(&Command::Adopt(&claim(attacks, &[]), &fix)).unwrap()
    }

    pub fn attack(&mut self, file: &str) -> Account {
        self.answer(&Command::Attack(&fitted(file))).unwrap()
    }

    /// Each candidate is the base after one edit.
    pub fn choose(&mut self, edits: &[&dyn Fn(&mut Self) -> &mut Self]) -> Account {
        let candidates = Vec::from_iter(edits.iter().zip(1..).map(|(edit, number)| {
            self.project = self.base().clone();
            let (label, commit) = (number.to_string(), commit_id(self.commits.len()));
            edit(self).commit();
            let name = fitted(&label);
            let change =
                Change { version: Version::Proposed { label, commit }, ..self.change(self.base()) };
            let paths = Vec::from_iter(change.edited_files.iter().cloned());
            Candidate { name, how_to_take: String::new(), paths, change: Ok(change) }
        }));
        self.project = self.base().clone();
        let account = self.answer(&Command::Choose(&claim(&[], &[]), &candidates)).unwrap();
        self.commits.truncate(self.base + 1);
        account
    }

    pub fn check(&mut self, occasion: Occasion, is_approved: bool) -> Account {
        self.answer(&Command::Check { occasion, is_approved }).unwrap()
    }

    pub fn sync(&mut self) -> Account {
        let own = self.commits[self.base + 1..].iter();
        let earlier: Vec<_> = own.flat_map(|(_, stored)| stored.ledger.clone()).collect();
        self.answer(&Command::Sync { earlier: &earlier }).unwrap()
    }

    fn answer(&mut self, command: &Command<'_>) -> Result<Account, String> {
        let (old, stored_in_base) = self.commits[self.base].clone();
        let policy = ChangePolicy {
            retired: reasons(&old.retired),
            known_failing: reasons(&old.known_failing),
            ..self.policy.clone()
        };
        let (change, stored, mut facts) =
            (self.change(&old), self.stored.clone(), Facts::default());
        let request =
            Request::new(command, &policy, &change, OldNew { old: &stored_in_base, new: &stored });
        let mut asked = BTreeSet::new();
        self.runs.clear();
        loop {
            match step(&request, &facts) {
                Step::Need(jobs) => {
                    assert!(
                        !jobs.is_empty() && jobs.iter().all(|job| asked.insert(job.clone())),
                        "{jobs:?}"
                    );
                    jobs.into_iter().for_each(|job| self.carry_out(job, &policy, &mut facts));
                }
                Step::Done(done) => {
                    self.stored = done.stored;
                    return Ok(done.account);
                }
                Step::Refused(cause) => return Err(cause),
            }
        }
    }

    fn change(&self, old: &Project) -> Change {
        let (new, digest_of) = (&self.project, |text: String| digest(text.as_bytes()));
        let changed_code_files: Vec<_> =
            old.code.symmetric_difference(&new.code).cloned().collect();
        let proposed =
            Proposed { retired: reasons(&new.retired), known_failing: reasons(&new.known_failing) };
        let is_same = (&old.retired, &old.known_failing) == (&new.retired, &new.known_failing);
        Change {
            base: commit_id(self.base),
            version: Version::New,
            code: OldNew { old, new }.map(|project| digest_of(format!("{:?}", project.code))),
            tests: OldNew { old, new }.map(|project| digest_of(format!("{:?}", project.files))),
            edited_files: edits(old, new)
                .into_iter()
                .chain((old.code != new.code).then(|| "code".into()))
                .collect(),
            added_test_files: new
                .files
                .keys()
                .filter(|file| file.starts_with("tests") && !old.files.contains_key(*file))
                .cloned()
                .collect(),
            lines_changed: changed_code_files.len() as u64,
            added_lines: self.added_lines(&changed_code_files),
            changed_code_files,
            settings: if is_same { SettingsEdit::None } else { SettingsEdit::Changed(proposed) },
            stored_attacks: OldNew { old, new }.map(|project| {
                let stored = project.files.keys().filter(|file| file.starts_with(ATTACKS_FOLDER));
                stored.map(|file| (fitted(file), fitted("it holds"))).collect()
            }),
            machine: Machine {
                is_confined: self.is_confined,
                has_namespaces: true,
                ..Machine::default()
            },
        }
    }

    /// A trait is a line of code, and each need a literal in its test.
    fn added_lines(&self, traits: &[String]) -> Vec<AddedLine> {
        let line = |file: &str, text: String, is_test| AddedLine {
            file: file.into(),
            number: 1,
            text,
            is_test,
        };
        let needs =
            self.project.tests().map(|(file, test)| line(file, format!("{:?}", test.needs), true));
        needs.chain(traits.iter().map(|name| line("code", name.clone(), false))).collect()
    }

    fn version(&self, version: &Version) -> &Project {
        match version {
            Version::Old => self.base(),
            Version::New => &self.project,
            Version::At(commit) | Version::Proposed { commit, .. } => {
                &self.commits[commit.id().parse::<usize>().unwrap()].0
            }
        }
    }

    fn carry_out(&mut self, job: Job, policy: &ChangePolicy, facts: &mut Facts) {
        match job {
            Job::Run(run) => {
                let results = self.run(&run, policy);
                facts.runs.insert(run, results.into());
            }
            Job::Edits(from, to) => {
                let files = edits(self.version(&from), self.version(&to));
                facts.edits.insert((from, to), files);
            }
            Job::Layout(suite, tests) => {
                let Suite { name, narrowing, .. } = &policy.suites[suite];
                let files = self
                    .version(&tests)
                    .files
                    .keys()
                    .filter(|file| file.starts_with(&**name) && *narrowing != Narrowing::None);
                let by_file =
                    files.clone().map(|file| (file.clone(), vec![file.clone()])).collect();
                let layout = Layout {
                    by_file,
                    by_prefix: files.map(|file| (file.clone(), file.clone())).collect(),
                };
                facts.layouts.insert((suite, tests), layout.into());
            }
            Job::Search(search) => {
                let is_known = policy.suites[search.suite].narrowing != Narrowing::None;
                let file = |case: &str| {
                    Some((case.split_once("::")?.0.to_owned(), 1)).filter(|_| is_known)
                };
                let places = search
                    .cases
                    .iter()
                    .map(|case| (case.clone(), Vec::from_iter(file(case))))
                    .collect();
                facts.searches.insert(search, places);
            }
            Job::Origins(mark, era) => {
                let has_it = |(_, stored): &(Project, Stored)| {
                    String::from_utf8_lossy(&[&stored.ledger[..], &stored.seals].concat())
                        .contains(mark.as_str())
                };
                let first = self
                    .commits
                    .iter()
                    .position(has_it)
                    .filter(|first| (*first > self.base) == (era == Era::Branch));
                facts.origins.insert((mark, era), Vec::from_iter(first.map(commit_id)));
            }
            Job::Parent(commit) => {
                let position =
                    commit.id().parse().ok().filter(|position| (1..=self.base).contains(position));
                facts.parents.insert(commit, position.map(|position| commit_id(position - 1)));
            }
            Job::Patch(patch) => drop(facts.patches.insert(patch, String::new())),
        }
    }

    fn run(&mut self, run: &Run, policy: &ChangePolicy) -> Results {
        let is_installed = self.project.code.get("installed").cloned();
        let code = run
            .code
            .as_ref()
            .map_or(BTreeSet::from_iter(is_installed), |code| self.version(code).code.clone());
        let tests = self.version(&run.tests);
        let is_old = run.code == Some(Version::Old);
        let key = format!(
            "{:?}",
            (&tests.files, tests.helper, &code, is_old, run.suite, &run.selection, &run.withheld)
        );
        if let Some(kept) = self.kept.get(&key).filter(|_| run.attempt == 0) {
            return kept.clone();
        }
        let mut results = tests.run(&code, &policy.suites[run.suite], run);
        if self.has_outage {
            results.add(Observed::new(
                "tests/0::outage",
                Fingerprint::of(&"outage"),
                Outcome::Failed,
            ));
        }
        if run.attempt == 0 && policy.may_keep(run.suite, &results) {
            self.kept.insert(key, results.clone());
        }
        self.runs.push(run.clone());
        results
    }
}

fn claim(attacks: &[&str], waivers: &[&str]) -> Claim {
    let [attacks, waivers] =
        [attacks, waivers].map(|list| list.iter().map(ToString::to_string).collect());
    Claim { message: Some(fitted("it holds")), attacks, waivers, proposer: None }
}
