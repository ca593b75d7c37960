//! A project with its history, and the commands that can be given in it.

use std::collections::{BTreeMap, BTreeSet};

use immune_forge::Digest;
use immune_forge::change::*;

use crate::jobs::{Executor, Weather};
use crate::project::{Project, Settings};

/// A change that adds this trait names a path outside the repository.
pub const PATH_OUT: &str = "path out";

#[derive(Clone)]
pub struct Repository {
    /// The working tree.
    pub project: Project,
    pub stored: Stored,
    pub policy: ChangePolicy,
    pub commits: Vec<(Project, Stored)>,
    /// The commits after this one are the branch's own.
    pub base: usize,
    /// It is part of every commit's id, so raising it rebases the whole history.
    pub rebases: usize,
    /// Each result that the policy let be cached, with whether it is of the base alone.
    pub cache: BTreeMap<Digest, (Results, bool)>,
    pub weather: Weather,
    pub is_confined: bool,
    /// The runs that the last command made.
    pub runs: Vec<(Digest, Run)>,
}

pub type Edit<'e> = &'e dyn Fn(&mut Repository) -> &mut Repository;

pub fn suite(name: &str, kind: SuiteKind) -> Suite {
    let (attacks, narrowing) = (Vec::new(), Narrowing::Cases);
    Suite {
        name: fitted(name),
        kind,
        attacks,
        narrowing,
        runs_units_apart: false,
        repeat: 1,
        max_failing: None,
        makes_variants: false,
        label: None,
    }
}

fn reasons(names: &BTreeSet<String>) -> BTreeMap<immune_forge::Text, immune_forge::Text> {
    names.iter().map(|name| (fitted(name), fitted("a reason"))).collect()
}

impl Repository {
    pub fn new(project: Project) -> Self {
        let policy = ChangePolicy {
            defense: fitted("defense"),
            suites: vec![suite("tests", SuiteKind::Ordinary)],
            retired: BTreeMap::new(),
            known_failing: BTreeMap::new(),
            left_out: BTreeMap::new(),
            max_lines_changed: None,
            max_p_value: None,
            digest: digest(b""),
        };
        let (commits, (stored, cache, weather, runs)) =
            (vec![(project.clone(), Stored::default()); 2], Default::default());
        let (base, rebases, is_confined) = (1, 0, true);
        Self { project, stored, policy, commits, base, rebases, cache, weather, is_confined, runs }
    }

    pub fn commit_id(&self, position: usize) -> Commit {
        Commit::new(&format!("{:010}{position:030}", self.rebases)).unwrap()
    }

    /// Gives `None` for a commit that was rebased away.
    pub fn position_of(&self, commit: &Commit) -> Option<usize> {
        let position = commit.id().split_at(10).1.parse().unwrap();
        (*commit == self.commit_id(position)).then_some(position)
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
        let fix =
            PastFix { commit: self.commit_id(position), parent: self.commit_id(position - 1) };
        self.answer(&Command::Adopt(&claim(attacks, &[]), &fix)).unwrap()
    }

    pub fn attack(&mut self, file: &str) -> Account {
        self.answer(&Command::Attack(&fitted(file))).unwrap()
    }

    /// Each candidate is the base after one edit.
    pub fn choose(&mut self, edits: &[Edit<'_>]) -> Result<Account, String> {
        let candidates = Vec::from_iter(edits.iter().zip(1..).map(|(edit, number)| {
            self.project = self.base().clone();
            let (label, commit) = (number.to_string(), self.commit_id(self.commits.len()));
            edit(self).commit();
            let name = fitted(&label);
            let change =
                Change { version: Version::Proposed { label, commit }, ..self.change(false) };
            let paths = Vec::from_iter(change.edited_files.iter().cloned());
            Candidate { name, how_to_take: String::new(), paths, change: Ok(change) }
        }));
        self.project = self.base().clone();
        let account = self.answer(&Command::Choose(&claim(&[], &[]), &candidates));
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
        let (has_own_settings, trust) = match command {
            Command::Check { is_approved, occasion: Occasion::Gate } => (*is_approved, Trust::Base),
            other => (matches!(other, Command::Sync { .. }), Trust::All),
        };
        let (old, new) = (&self.base().settings, &self.project.settings);
        let settings = if has_own_settings { new } else { old }.clone();
        // What the change adds to these two lists is always pointed out.
        let policy = ChangePolicy {
            defense: fitted(&format!("{}{}", self.policy.defense, settings.defense)),
            digest: digest(format!("{settings:?}").as_bytes()),
            retired: reasons(&(&old.retired & &settings.retired)),
            known_failing: reasons(&(&old.known_failing & &settings.known_failing)),
            ..self.policy.clone()
        };
        let (change, stored) = (self.change(has_own_settings), self.stored.clone());
        let in_base = self.commits[self.base].1.clone();
        let request =
            Request::new(command, &policy, &change, OldNew { old: &in_base, new: &stored });
        let done = Executor::new(self, &policy, settings, trust).answer(&request)?;
        self.stored = done.stored;
        Ok(done.account)
    }

    fn change(&self, are_in_force: bool) -> Change {
        let (old, new) = (self.base(), &self.project);
        let digest_of = |text: String| digest(text.as_bytes());
        let changed_code_files: Vec<_> =
            old.code.symmetric_difference(&new.code).cloned().collect();
        let Settings { retired, known_failing, .. } = &new.settings;
        let proposed = Proposed {
            are_in_force,
            retired: reasons(retired),
            known_failing: reasons(known_failing),
        };
        let is_added = |file: &&String| file.starts_with("tests") && !old.files.contains_key(*file);
        Change {
            base: self.commit_id(self.base),
            version: Version::New,
            code: OldNew { old, new }.map(|project| digest_of(format!("{:?}", project.code))),
            tests: OldNew { old, new }.map(|project| digest_of(format!("{:?}", project.files))),
            edited_files: (old.edited_files(new).into_iter())
                .chain((old.code != new.code).then(|| "code".into()))
                .collect(),
            added_test_files: new.files.keys().filter(is_added).cloned().collect(),
            lines_changed: changed_code_files.len() as u64,
            added_lines: self.added_lines(&changed_code_files),
            removed_lines: Vec::new(),
            settings: match old.settings == new.settings {
                true => SettingsEdit::None,
                false => SettingsEdit::Changed(proposed),
            },
            stored_attacks: OldNew { old, new }.map(|project| {
                let stored = project.files.keys().filter(|file| file.starts_with(ATTACKS_FOLDER));
                stored.map(|file| (fitted(file), fitted(file))).collect()
            }),
            machine: Machine {
                is_confined: self.is_confined,
                has_namespaces: true,
                new_paths_out: Vec::from_iter(
                    changed_code_files.iter().filter(|name| *name == PATH_OUT).cloned(),
                ),
                ..Machine::default()
            },
            changed_code_files,
        }
    }

    /// A trait is a line of code, and each need a literal in its test.
    fn added_lines(&self, traits: &[String]) -> Vec<DiffLine> {
        let line = |file: &str, text: String, is_test| DiffLine {
            file: file.into(),
            number: 1,
            text,
            is_test,
        };
        let needs =
            self.project.tests().map(|(file, test)| line(file, format!("{:?}", test.needs), true));
        needs.chain(traits.iter().map(|name| line("code", name.clone(), false))).collect()
    }
}

fn claim(attacks: &[&str], waivers: &[&str]) -> Claim {
    let [attacks, waivers] =
        [attacks, waivers].map(|list| list.iter().map(ToString::to_string).collect());
    Claim { message: Some(fitted("it holds")), attacks, waivers, proposer: None }
}
