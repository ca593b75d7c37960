//! Calls the library's `step`, and carries out the jobs that it needs until it has an answer.

mod attack;
mod attempt;
mod builds;
mod cache;
mod clock;
mod environment;
mod install;
mod links;
mod order;
mod own;
mod paths;
mod prebuilt;
mod progress;
mod queue;
mod run;
mod runs;
mod samples;
mod scan;
mod secrets;
mod seed;
mod site;
mod table;
mod toolchains;
mod workplace;
mod world;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::{fs, thread};

use anyhow::{Result, bail, ensure};
use immune_forge::change::{
    Account, Change, Command, Done, Era, Facts, Job, Jobs, Machine, OldNew, Request, SettingsEdit,
    Step, Stored, Version, step,
};

use crate::git::{Origins, Repository, Store};
use crate::project::{Project, Units, Versions};
use crate::runners::{OUTPUT_FOLDERS, Tree};
use crate::system::interrupt;
use crate::system::output::note;
use queue::Queue;
use runs::Runs;
pub use site::Options;
use site::Site;
pub use table::Table;
pub use toolchains::is_of_the_system;

/// One project's change, with all that has been learnt about it.
pub struct Executor<'e> {
    project: &'e Project<'e>,
    units: Units<'e>,
    site: Arc<Site<'e>>,
    runs: Runs,
    change: Change,
    facts: Facts,
    history: BTreeMap<Era, Origins>,
}

fn machine(site: &Site<'_>) -> Result<Machine> {
    let project = site.project;
    let ignored = Repository::ignored_files(&project.root())?
        .into_iter()
        .map(|path| path.trim_end_matches('/').to_owned());
    let is_given = |path: &String| {
        project
            .settings
            .link
            .iter()
            .chain(&project.settings.build)
            .any(|given| given.starts_with(path))
    };
    Ok(Machine {
        is_confined: site.sandbox.is_confined,
        has_namespaces: site.sandbox.has_namespaces,
        withheld_variables: site.sandbox.environment.withheld_names(),
        // What is built would be of one version only.
        ignored_paths: ignored
            .filter(|path| {
                !is_given(path) && !path.split('/').any(|part| OUTPUT_FOLDERS.contains(&part))
            })
            .collect(),
        new_paths_out: site.new_paths_out.clone(),
    })
}

impl<'e> Executor<'e> {
    pub fn new(project: &'e Project<'e>, options: &Options) -> Result<Self> {
        Self::of_version(project, Version::New, options)
    }

    pub fn of_version(
        project: &'e Project<'e>,
        version: Version,
        options: &Options,
    ) -> Result<Self> {
        project.check_ready()?;
        let (units, site) = (Units::new(Versions::new(project)), Site::new(project, options)?);
        let (change, runs) = (units.change(version, machine(&site)?)?, Runs::new(&site));
        let (facts, history) = Default::default();
        Ok(Self { project, units, site: site.into(), runs, change, facts, history })
    }

    pub fn machine(&self) -> &Machine {
        &self.change.machine
    }

    pub fn change_of(&self, version: Version) -> Result<Change> {
        self.units.change(version, self.change.machine.clone())
    }

    /// Every test file is held to give a case, as if it were new.
    pub fn trial(mut self) -> Result<Account> {
        let files = self.units.versions.of(&Version::New)?;
        let none = files.with_files(BTreeMap::new());
        self.change.added_test_files = self.units.added_test_files(&none, &files)?;
        self.change.settings = SettingsEdit::Added;
        Ok(self.answer_only(&Command::Try)?.account)
    }

    /// Gets the answer, and stores nothing.
    pub fn answer_only(&mut self, command: &Command<'_>) -> Result<Done> {
        let (old, new) = (self.project.stored_in_base()?, self.project.stored()?);
        self.step_until_done(command, OldNew { old: &old, new: &new })
            .inspect(|_| self.site.print_summary())
    }

    /// Gets the answer, and stores what it says that `.immune/` should hold.
    pub fn answer(&mut self, command: &Command<'_>) -> Result<Done> {
        Ok(self.answer_after(command, |_| Ok(()))?.0)
    }

    /// Nothing is stored unless `prepare` succeeds.
    pub fn answer_after<T>(
        &mut self,
        command: &Command<'_>,
        prepare: impl Fn(&Done) -> Result<T>,
    ) -> Result<(Done, T)> {
        let in_base = self.project.stored_in_base()?;
        loop {
            let stored = self.project.stored()?;
            let done = self.step_until_done(command, OldNew { old: &in_base, new: &stored })?;
            self.refuse_if_disturbed(&stored)?;
            let prepared = prepare(&done)?;
            // Another job may have added a decision meanwhile. This one must then follow that.
            if done.stored == stored || self.project.replace_stored(&stored, &done.stored)? {
                self.site.print_summary();
                return Ok((done, prepared));
            }
        }
    }

    fn step_until_done(&mut self, command: &Command<'_>, stored: OldNew<&Stored>) -> Result<Done> {
        let change = self.change.clone();
        let request = Request::new(command, &self.project.settings.policy, &change, stored);
        let site = Arc::clone(&self.site);
        thread::scope(|scope| {
            let mut queue = Queue::new(scope, &site);
            loop {
                interrupt::stop_if_due()?;
                match step(&request, &self.facts) {
                    Step::Need(jobs) => self.carry_out(&mut queue, jobs)?,
                    Step::Done(done) => return self.save_variants(&done).map(|()| *done),
                    Step::Refused(cause) => bail!(cause),
                }
            }
        })
    }

    /// A verdict prints the command that runs each of these. It stands even if they cannot be written.
    fn save_variants(&self, done: &Done) -> Result<()> {
        let files = self.units.versions.of(&Version::New)?;
        for (attack, content) in done.account.findings.iter().flat_map(|finding| &finding.variant) {
            let path = files.variant_path(attack);
            let saved = path
                .parent()
                .map(fs::create_dir_all)
                .transpose()
                .and_then(|_| fs::write(&path, content));
            saved.unwrap_or_else(|error| {
                note(format_args!("could not save {}: {error}", path.display()))
            });
        }
        Ok(())
    }

    /// Returns once there is a new fact. Runs that have not ended by then go on.
    fn carry_out(&mut self, queue: &mut Queue<'_, '_, 'e>, jobs: Jobs) -> Result<()> {
        let runs = |jobs: &[Job]| {
            let runs = jobs.iter().filter_map(|job| match job {
                Job::Run(run) => Some(run.clone()),
                _ => None,
            });
            Vec::from_iter(runs)
        };
        let (needed, likely) = (runs(&jobs.needed), runs(&jobs.likely));
        let has_only_runs = needed.len() + likely.len() == jobs.needed.len() + jobs.likely.len();
        let ended = self.runs.advance(&self.units, queue, [needed, likely], has_only_runs)?;
        self.facts.runs.extend(ended);
        // The other jobs are quick, and are done while the runs go on.
        jobs.needed.into_iter().chain(jobs.likely).try_for_each(|job| self.look_up(job))
    }

    fn look_up(&mut self, job: Job) -> Result<()> {
        let comparison = self.project.comparison;
        match job {
            Job::Run(_) => {}
            Job::LoneUnit(suite, tests, unit) => {
                let is_lone = self.units.is_lone(suite, &tests, &unit)?;
                self.facts.lone_units.insert((suite, tests, unit), is_lone);
            }
            Job::Edits(from, to) => {
                let edits = self.units.versions.edits(&from, &to)?;
                self.facts.edits.insert((from, to), edits);
            }
            Job::Layout(suite, tests) => {
                let layout = self.units.layout(suite, &tests)?;
                self.facts.layouts.insert((suite, tests), layout);
            }
            Job::Search(search) => {
                let places = self.units.search(&search)?;
                self.facts.searches.insert(search, places);
            }
            Job::Mentions(search) => {
                let mentions = self.units.mentions(&search)?;
                self.facts.mentions.insert(search, mentions);
            }
            Job::Editors(until, unit) => {
                let commits =
                    comparison.repository().editors(&until, &self.project.folder.join(&unit))?;
                self.facts.editors.insert((until, unit), commits);
            }
            Job::Source(tests, attack) => {
                let source =
                    self.units.versions.of(&tests)?.source_of(&attack, &self.project.root())?;
                self.facts.sources.insert((tests, attack), source.into());
            }
            Job::OldText(file) => {
                let text = self.units.versions.of(&Version::Old)?.read(&file);
                self.facts.old_texts.insert(file, text);
            }
            Job::Origins(mark, era) => {
                let commits = self.history(era)?.of(mark)?;
                self.facts.origins.insert((mark, era), commits);
            }
            Job::Parent(commit) => {
                let parent = comparison.repository().parent_before(&commit, &comparison.base);
                self.facts.parents.insert(commit, parent);
            }
            Job::Patch(patch) => {
                let text = self.units.versions.patch(&patch)?;
                self.facts.patches.insert(patch, text);
            }
        }
        Ok(())
    }

    /// A run that was not confined may have changed the working tree.
    fn refuse_if_disturbed(&self, stored: &Stored) -> Result<()> {
        if !self.change.machine.is_confined {
            let comparison = self.project.comparison;
            let repository = Repository::discover(&comparison.repository().root)?;
            let files = Store::new(repository, comparison.home.lease_temporary()?)?.snapshot()?;
            ensure!(
                files == comparison.files.new && self.project.stored()? == *stored,
                "the working tree or the ledger changed while the tests ran, which a test may have done; nothing was decided"
            );
        }
        Ok(())
    }

    pub fn history(&mut self, era: Era) -> Result<&Origins> {
        Ok(match self.history.entry(era) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(self.project.history(era)?),
        })
    }
}
