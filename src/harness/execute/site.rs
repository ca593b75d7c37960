//! All that the runs of one project share. Several may use it at once.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result};
use immune_forge::change::{Narrowing, Reason, Run, SuiteKind, digest};

use super::builds::Builds;
use super::clock::Clock;
use super::kept::Timed;
use super::links::Links;
use super::order::Order;
use super::progress::Progress;
use super::run::Invocation;
use super::workplace::Workplace;
use crate::git::Ask;
use crate::project::Project;
use crate::system::confine;
use crate::system::output::note;

const KEPT_LOG_FOLDERS: usize = 20;

pub struct Options {
    /// Whether results and builds of earlier uses of the harness are taken, and this one's kept.
    pub uses_cache: bool,
    pub keeps_logs: bool,
    pub is_verbose: bool,
    /// How many commands of a parallel suite may run at once.
    pub jobs: usize,
}

pub struct Site<'s> {
    pub project: &'s Project<'s>,
    pub links: Links,
    builds: Option<Builds<'s>>,
    /// The repository's tags, as `packed-refs` lists them.
    pub tags: String,
    pub clock: Clock,
    /// The folder of each suite's own programs, if its runner knows of one.
    programs: Vec<OnceLock<Option<PathBuf>>>,
    progress: Progress,
    pub is_confined: bool,
    pub jobs: usize,
    logs: Option<PathBuf>,
    /// Whether a workplace that an earlier use of the harness left may be taken.
    trusts_cache: bool,
    idle: Mutex<Vec<Workplace>>,
}

impl<'s> Site<'s> {
    pub fn new(project: &'s Project<'s>, options: &Options) -> Result<Self> {
        Ok(Self {
            project,
            links: Links::survey(project, options.uses_cache)?,
            builds: Builds::in_doubt(project),
            tags: project
                .comparison
                .repository()
                .git(&["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"])
                .text()?,
            clock: Clock::default(),
            programs: project.settings.suites.iter().map(|_| OnceLock::new()).collect(),
            progress: Progress::new(),
            is_confined: project.settings.confine && confine::is_available(),
            jobs: options.jobs,
            logs: options
                .keeps_logs
                .then(|| log_folder(project))
                .transpose()
                .context("could not make a folder for the logs")?,
            trusts_cache: options.uses_cache,
            idle: Mutex::default(),
        })
    }

    pub fn programs(&self, suite: usize) -> Option<&Path> {
        let suites = &self.project.settings.suites;
        // A stored attack runs with the programs that the tests run with.
        let own = suites
            .get(suite)
            .filter(|suite| suite.narrowing() != Narrowing::Attacks)
            .or(suites.first());
        let find = || Some(own?.runner.programs(&self.project.root())?.into());
        self.programs.get(suite)?.get_or_init(find).as_deref()
    }

    /// Whether it may run beside others.
    pub fn may_share(&self, order: &Order<'_>) -> bool {
        order.suite.is_parallel && !order.suite.runs_each_sample()
    }

    pub fn reuse(&self, run: &Run, timed: &Timed) {
        self.progress.reuse();
        self.clock.add(run, timed.time);
    }

    pub fn print_summary(&self) {
        let root = self.project.root();
        let logs =
            self.logs.as_ref().map(|folder| folder.strip_prefix(&root).unwrap_or(folder).display());
        note(
            self.progress.summary()
                + &logs.map(|logs| format!("; the logs are in {logs}")).unwrap_or_default(),
        );
    }

    pub fn carry_out(&self, order: &Order<'_>) -> Result<Timed> {
        let (home, root) = (&self.project.comparison.home, self.project.root());
        // What a held-out run leaves in a build folder or a log would give its cases away.
        let is_secret = order.suite.kind == SuiteKind::HeldOut;
        let is_apart = is_secret || order.run.reason == Reason::ClearFlaky;
        let idle = self.idle.lock().ok().filter(|_| !is_apart).and_then(|mut idle| idle.pop());
        let workplace = match idle {
            Some(workplace) => workplace,
            None => {
                let name = format!("{:.10}", digest(root.as_os_str().as_encoded_bytes()).as_str());
                let lease = if self.trusts_cache && !is_apart {
                    home.lease(&name)?
                } else {
                    home.lease_temporary()?
                };
                Workplace::new(lease, &self.project.comparison.repository().root)
            }
        };

        let running = self.progress.begin(&order.title, self.clock.expected(&order.run));
        workplace.check_out(
            self.project,
            &order.commit,
            &self.links,
            self.builds.as_ref(),
            &self.tags,
        )?;
        let start = Instant::now();
        let (results, log) = Invocation::carry_out(self, order, &workplace, &running.bar)?;
        let time = start.elapsed();
        self.progress
            .end(&running, &format!("{}: {results}, in {:.1} s", order.title, time.as_secs_f64()));
        if !is_secret {
            let path =
                self.logs.as_ref().map(|folder| folder.join(format!("run-{}.log", running.number)));
            path.map(|path| {
                fs::write(
                    path,
                    format!("== {}, in {} ms\n{}", order.title, time.as_millis(), log.text()),
                )
            })
            .transpose()?;
        }
        if !is_apart {
            let _ = self.idle.lock().map(|mut idle| idle.push(workplace));
        }
        if results.trouble.is_none() {
            self.clock.add(&order.run, time);
        }
        Ok(Timed { results, time })
    }
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        let _ = self.idle.get_mut().map(Vec::clear);
        if self.trusts_cache {
            self.project.comparison.home.trim();
        }
    }
}

/// Makes a new folder that stays, and removes the oldest of the earlier ones.
fn log_folder(project: &Project<'_>) -> Result<PathBuf> {
    let parent = project.comparison.repository().own_folder()?.join("logs");
    let folder = parent.join(format!(
        "{}-{}",
        SystemTime::UNIX_EPOCH.elapsed()?.as_secs(),
        std::process::id()
    ));
    fs::create_dir_all(&folder)?;
    let mut all: Vec<_> = fs::read_dir(parent)?.flatten().map(|entry| entry.path()).collect();
    all.sort();
    for old in all.iter().rev().skip(KEPT_LOG_FOLDERS) {
        let _ = fs::remove_dir_all(old);
    }
    Ok(folder)
}
