//! Carries out the library's jobs, each in a confined copy of the project or from the cache.

mod access;
mod builds;
mod clock;
mod kept;
mod links;
mod order;
mod paths;
mod progress;
mod run;
mod samples;
mod scan;
mod site;
mod table;
mod workplace;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::thread;

use anyhow::{Result, anyhow, ensure};
use immune_forge::Digest;
use immune_forge::change::{
    Change, Commit, Differences, Era, Executor, Fault, Job, Purpose, Results, Stored, SuiteKind,
    TestVersion, digest,
};

use crate::git::{Origins, Repository, Store};
use crate::project::{Project, Units, Versions};
use crate::system::interrupt;
use crate::system::output::note;
use clock::Clock;
use kept::{Kept, Timed};
use run::Order;
use site::Site;

pub struct Options {
    /// Whether results and builds of earlier uses of the harness are taken, and this one's kept.
    pub uses_cache: bool,
    pub keeps_logs: bool,
    /// How many commands of a parallel suite may run at once.
    pub jobs: usize,
}

pub struct Runs<'r> {
    site: Site<'r>,
    units: Units<'r>,
    kept: Option<Kept>,
    /// What `.immune/` held before anything ran.
    stored: Stored,
    /// The results so far, by their orders' keys.
    known: BTreeMap<Digest, Timed>,
    /// Results that were made ahead of their turn, side by side.
    early: Vec<(Job, Timed)>,
    /// Each suite's keys in the cache that have been read or written.
    used: BTreeMap<usize, BTreeSet<Digest>>,
    clock: Clock,
    // The rest are answers that would be slow to get twice.
    commits: BTreeMap<String, String>,
    origins: BTreeMap<Era, Origins>,
    programs: BTreeMap<usize, Option<PathBuf>>,
    tools: BTreeMap<usize, Digest>,
}

impl<'r> Runs<'r> {
    pub fn new(project: &'r Project<'r>, options: &Options) -> Result<Self> {
        project.check_ready()?;
        Ok(Self {
            site: Site::new(project, options)?,
            units: Units::new(Versions::new(project)),
            kept: options.uses_cache.then(|| Kept { folder: project.comparison.home.results() }),
            stored: project.stored()?,
            known: BTreeMap::new(),
            early: Vec::new(),
            used: BTreeMap::new(),
            clock: Clock::default(),
            commits: BTreeMap::new(),
            origins: BTreeMap::new(),
            programs: BTreeMap::new(),
            tools: BTreeMap::new(),
        })
    }

    pub fn change(&self) -> Result<Change> {
        self.units.versions.change(self.site.is_confined)
    }

    /// Says what the runs cost. It fails if one that was not confined has changed the working tree.
    pub fn finish(self) -> Result<()> {
        interrupt::stop_if_due()?;
        let project = self.site.project;
        let logs = self
            .site
            .logs
            .as_ref()
            .map(|folder| folder.strip_prefix(project.root()).unwrap_or(folder));
        note(
            self.site.progress.summary()
                + &logs
                    .map(|folder| format!("; the logs are in {}", folder.display()))
                    .unwrap_or_default(),
        );
        if !self.site.is_confined {
            let comparison = project.comparison;
            let mut store = Store::new(
                Repository::discover(&comparison.repository().root)?,
                comparison.home.lease_temporary()?,
            )?;
            let is_same =
                store.snapshot()? == comparison.files.new && project.stored()? == self.stored;
            ensure!(
                is_same,
                "the working tree or the ledger changed while the tests ran, which a test may have done; nothing was decided"
            );
        }
        Ok(())
    }

    pub fn history(&mut self, era: Era) -> Result<&Origins> {
        let project = self.site.project;
        Ok(match self.origins.entry(era) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let (repository, base) =
                    (project.comparison.repository(), project.comparison.base.id());
                let revisions = match era {
                    Era::Base => vec![base.to_owned()],
                    Era::Branch => vec![format!("^{base}"), "HEAD".to_owned()],
                };
                place.insert(repository.origins(&revisions, &project.record_paths())?)
            }
        })
    }

    /// Whatever can change an order's result is in its key.
    fn key(&mut self, position: usize, order: &Order<'_>) -> Result<Digest> {
        let stamp = || kept::tools_stamp(order.suite, order.programs.as_deref());
        let tools = self.kept.as_ref().map(|_| *self.tools.entry(position).or_insert_with(stamp));
        let project = self.site.project;
        let inputs = (
            &order.commit,
            &order.selection,
            &order.arguments,
            order.suite.digest,
            project.settings.policy.digest,
        );
        Ok(digest(&serde_json::to_vec(&(
            inputs,
            project.folder.to_string_lossy(),
            self.site.links.stamp,
            tools,
            self.site.is_confined,
        ))?))
    }

    fn cache_for(&self, order: &Order<'_>) -> Option<&Kept> {
        self.kept.as_ref().filter(|_| order.suite.kind != SuiteKind::HeldOut)
    }

    fn look_up(&mut self, job: &Job, order: &Order<'_>) -> Result<Option<Timed>> {
        let key = self.key(job.suite, order)?;
        if job.is_fresh || self.known.contains_key(&key) {
            return Ok(self.known.get(&key).filter(|_| !job.is_fresh).cloned());
        }
        let Some(timed) = self.cache_for(order).and_then(|kept| kept.get(key)) else {
            return Ok(None);
        };
        self.site.progress.reuse();
        self.used.entry(job.suite).or_default().insert(key);
        self.known.insert(key, timed.clone());
        Ok(Some(timed))
    }

    fn results(&mut self, job: &Job) -> Result<Results> {
        let Some(order) = self.order(job)? else { return Ok(Results::default()) };
        let early = self
            .early
            .iter()
            .position(|(made, _)| made == job)
            .map(|position| self.early.remove(position).1);
        let timed = match if early.is_none() { self.look_up(job, &order)? } else { None } {
            Some(known) => known,
            None => {
                let (timed, key) = (
                    early.map_or_else(|| self.site.carry_out(&order), Ok)?,
                    self.key(job.suite, &order)?,
                );
                if let Some(kept) = self.cache_for(&order).filter(|_| timed.results.is_clean()) {
                    kept.put(key, &timed);
                    self.used.entry(job.suite).or_default().insert(key);
                }
                // The old code is given less time to show a flaw than it has in any other run.
                if timed.results.trouble.is_none() || job.purpose != Purpose::ShowFlaw {
                    self.known.insert(key, timed.clone());
                }
                timed
            }
        };
        self.clock.add(job, &timed);
        Ok(timed.results)
    }

    fn run_side_by_side(&mut self, jobs: &[Job]) -> Result<()> {
        let mut orders = Vec::<(Job, Order<'_>)>::new();
        for job in jobs {
            let Some(order) = self
                .order(job)?
                .filter(|order| order.suite.is_parallel && !order.suite.runs_each_sample())
            else {
                continue;
            };
            let is_twice = orders.iter().any(|(_, other)| {
                (&other.tree, &other.selection) == (&order.tree, &order.selection)
            });
            if !is_twice && self.look_up(job, &order)?.is_none() {
                orders.push((job.clone(), order));
            }
        }
        for batch in orders.chunks(self.site.jobs).filter(|batch| batch.len() > 1) {
            let site = &self.site;
            let made: Vec<_> = thread::scope(|scope| {
                let workers: Vec<_> = batch
                    .iter()
                    .map(|(_, order)| scope.spawn(move || site.carry_out(order)))
                    .collect();
                workers.into_iter().map(|worker| worker.join()).collect()
            });
            for ((job, _), timed) in batch.iter().zip(made) {
                self.early.push((job.clone(), timed.map_err(|_| anyhow!("a worker has failed"))??));
            }
        }
        Ok(())
    }
}

impl Executor for Runs<'_> {
    fn run(&mut self, job: &Job) -> Result<Results, Fault> {
        Ok(self.results(job)?)
    }

    fn expect(&mut self, jobs: &[Job]) -> Result<(), Fault> {
        Ok(self.run_side_by_side(jobs)?)
    }

    fn kept(&mut self, job: &Job) -> Result<Option<Results>, Fault> {
        let Some(order) = self.order(job)? else { return Ok(None) };
        Ok(self.look_up(job, &order)?.map(|timed| timed.results))
    }

    fn forget(&mut self, suite: usize) {
        for key in self.used.remove(&suite).unwrap_or_default() {
            self.kept.iter().for_each(|kept| kept.forget(key));
        }
    }

    fn differences(
        &mut self,
        suite: usize,
        from: &TestVersion,
        to: &TestVersion,
    ) -> Result<Differences, Fault> {
        Ok(self.units.differences(suite, from, to)?)
    }

    fn units(&mut self, suite: usize, tests: &TestVersion) -> Result<BTreeSet<String>, Fault> {
        Ok(self.units.layout(suite, tests)?.units.clone())
    }

    fn unit_of(
        &mut self,
        suite: usize,
        tests: &TestVersion,
        case: &str,
    ) -> Result<Option<String>, Fault> {
        Ok(self.units.layout(suite, tests)?.place(case).map(|(unit, _)| unit.to_owned()))
    }

    fn locate(&mut self, suite: usize, case: &str) -> Result<Option<(String, u64)>, Fault> {
        Ok(self.units.locate(suite, case)?)
    }

    fn origins(&mut self, mark: Digest, era: Era) -> Result<Vec<Commit>, Fault> {
        Ok(self.history(era)?.of(mark)?)
    }

    fn parent(&mut self, commit: &Commit) -> Result<Option<Commit>, Fault> {
        let comparison = self.site.project.comparison;
        let repository = comparison.repository();
        Ok(repository
            .is_ancestor(commit, &comparison.base)
            .then(|| repository.commit(&format!("{}^", commit.id())))
            .flatten())
    }

    fn patch(&mut self, from: &TestVersion, files: &BTreeSet<String>) -> Result<String, Fault> {
        Ok(self.units.versions.patch(from, files)?)
    }
}
