//! All that the runs of one project share. Several may use it at once.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use anyhow::{Context, Result};
use immune_forge::Digest;
use immune_forge::change::{Narrowing, Selection, SuiteKind, Trust, Version, digest};

use super::builds::Builds;
use super::cache::{self, Timed};
use super::clock::Clock;
use super::links::Links;
use super::order::Order;
use super::paths;
use super::prebuilt::Prebuilt;
use super::progress::Progress;
use super::seed::Seed;
use super::toolchains::is_of_the_system;
use super::workplace::Workplace;
use super::world::Sandbox;
use crate::git::Ask;
use crate::project::{PathOut, Project};
use crate::runners::{Build, Installer};
use crate::settings::SuiteSettings;
use crate::system::output::note;

const KEPT_LOG_FOLDERS: usize = 20;

#[derive(Clone, Copy)]
pub struct Options {
    pub trust: Trust,
    pub keeps_logs: bool,
    pub is_verbose: bool,
    /// The owner has approved the change, so its install gets credentials, and its paths out are readable.
    pub is_approved: bool,
    /// How many commands may run at once.
    pub jobs: usize,
}

pub struct Installed {
    pub links: Links,
    /// The folder of its programs, from the top of a copy.
    pub programs: Option<PathBuf>,
    pub installer: &'static Installer,
    pub workplace: Workplace,
}

/// The error is the cause of a failure, in the installer's words.
pub type InstallOutcome = Result<Arc<Installed>, String>;

pub struct Site<'s> {
    pub project: &'s Project<'s>,
    pub sandbox: Sandbox,
    pub links: Links,
    pub paths_out: BTreeSet<PathOut>,
    /// These are the ones that the change adds.
    pub new_paths_out: Vec<String>,
    pub trust: Trust,
    pub is_approved: bool,
    /// The repository's tags, as `packed-refs` lists them.
    pub tags: String,
    pub clock: Clock,
    pub progress: Progress,
    pub jobs: usize,
    /// The verdict is known, so a run that is still under way is stopped.
    pub(super) is_decided: AtomicBool,
    pub(super) installs: Mutex<BTreeMap<Digest, Arc<OnceLock<InstallOutcome>>>>,
    pub(super) prebuilt: Prebuilt,
    pub(super) builds: Option<Builds<'s>>,
    pub(super) seed: Option<Seed>,
    /// The folder of each suite's own programs, if its runner knows of one.
    programs: Vec<Option<PathBuf>>,
    /// What stands for each suite's programs and variables.
    tools: Vec<OnceLock<Digest>>,
    logs: Option<PathBuf>,
    /// Each has the version of the code that last ran in it.
    pub(super) idle: Mutex<Vec<(Version, Workplace)>>,
}

impl<'s> Site<'s> {
    pub fn new(project: &'s Project<'s>, options: &Options) -> Result<Self> {
        let (comparison, suites) = (project.comparison, &project.settings.suites);
        let root = &comparison.repository().root;
        let (mut paths_out, added) = (
            comparison.paths_out(&comparison.files.old),
            comparison.paths_out(&comparison.files.new),
        );
        let is_new = |out: &PathOut| {
            !paths_out.iter().any(|known| out.place.starts_with(&known.place))
                && !is_of_the_system(&out.place)
        };
        let (new, known): (Vec<_>, Vec<_>) = added.into_iter().partition(is_new);
        let new_paths_out =
            new.iter().map(|out| paths::from(root, &out.place).display().to_string()).collect();
        paths_out.extend(known.into_iter().chain(new.into_iter().filter(|_| options.is_approved)));

        // Asking a tool for its environment is not confined, and these could make it run anything.
        let is_steered = ["poetry.toml", ".python-version"]
            .map(|name| project.folder.join(name))
            .iter()
            .any(|path| comparison.files.old.get(path) != comparison.files.new.get(path));
        let programs_of = |suite: &SuiteSettings| {
            (!is_steered)
                .then(|| suite.runner.programs(&project.root()))
                .flatten()
                .map(PathBuf::from)
        };
        let programs: Vec<_> = suites.iter().map(|suite| programs_of(suite)).collect();
        let linked = project.links.iter().map(|link| root.join(link).join("bin"));
        let sandbox = Sandbox::new(project, programs.iter().flatten().cloned().chain(linked))?;
        // A run that is not confined can write whatever it likes to the cache.
        let trust = if options.trust == Trust::Base && !sandbox.is_confined {
            Trust::Nothing
        } else {
            options.trust
        };
        let outside: Vec<_> = paths_out
            .iter()
            .map(|out| out.place.clone())
            .chain(project.granted(&project.settings.readable))
            .collect();
        let logs = options
            .keeps_logs
            .then(|| {
                log_folder(project)
                    .inspect_err(|error| note(format_args!("no log is kept: {error:#}")))
                    .ok()
            })
            .flatten();
        let mut site = Self {
            links: Links::survey(
                root,
                &project.links,
                (trust != Trust::Nothing).then_some(&outside),
            )?,
            tags: comparison
                .repository()
                .git(&["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"])
                .text()?,
            clock: Clock::default(),
            progress: Progress::new(options.is_verbose),
            is_decided: AtomicBool::new(false),
            jobs: options.jobs,
            is_approved: options.is_approved,
            installs: Mutex::default(),
            prebuilt: Prebuilt::default(),
            builds: None,
            seed: None,
            tools: suites.iter().map(|_| OnceLock::new()).collect(),
            idle: Mutex::default(),
            project,
            sandbox,
            paths_out,
            new_paths_out,
            trust,
            programs,
            logs,
        };
        site.builds = Builds::of(project, |suite| site.tools(suite));
        // Most builds hold their folder's path, which only with namespaces is the same in every copy.
        let has_movable_builds = match &site.builds {
            Some(builds) => builds.trust == Build::Exact || site.sandbox.has_namespaces,
            None => suites.iter().any(|suite| suite.runner.build() == Build::Exact),
        };
        if has_movable_builds {
            let home = &comparison.home;
            let is_cached = trust != Trust::Nothing && site.sandbox.is_confined;
            site.seed = Some(Seed::new(if is_cached {
                home.lease(&site.name("seed"))?
            } else {
                home.lease_temporary()?
            }));
        }
        Ok(site)
    }

    pub fn name(&self, kind: &str) -> String {
        format!(
            "{kind}-{:.10}",
            digest(self.project.root().as_os_str().as_encoded_bytes()).as_str()
        )
    }

    /// A stored attack runs with what the first suite runs with.
    pub fn host_suite(&self, suite: usize) -> Option<(usize, &'s SuiteSettings)> {
        let suites = || self.project.settings.suites.iter().map(Arc::as_ref).enumerate();
        suites()
            .nth(suite)
            .filter(|(_, own)| own.narrowing() != Narrowing::Attacks)
            .or(suites().next())
    }

    pub fn programs(&self, suite: usize) -> Option<&Path> {
        self.programs.get(self.host_suite(suite)?.0)?.as_deref()
    }

    pub fn tools(&self, suite: usize) -> Option<Digest> {
        let (position, suite) = self.host_suite(suite)?;
        let stamp =
            || cache::tools_stamp(suite, self.programs(position), &self.sandbox.environment);
        Some(*self.tools.get(position)?.get_or_init(stamp))
    }

    /// What any command may read besides the toolchains.
    pub fn readable(&self) -> impl Iterator<Item = PathBuf> {
        let outside = self.paths_out.iter().map(|out| out.place.clone());
        self.links
            .readable()
            .chain(outside)
            .chain(self.project.granted(&self.project.settings.readable))
    }

    /// Runs that have a loopback and folders of their own cannot meet.
    pub fn may_share(&self, order @ Order { suite, run, .. }: &Order) -> bool {
        // A variant gets no `writable` folder.
        let is_variant = matches!(run.selection, Selection::Edited { .. });
        let are_apart = self.sandbox.has_namespaces
            && !suite.has_network
            && (self.project.settings.writable.is_empty() || is_variant);
        let is_parallel = suite.is_parallel.map(|is_so| is_so && !suite.runs_each_sample());
        is_parallel.unwrap_or(are_apart) && !self.builds_for_others(order)
    }

    /// Gives the seed, if this is a run from which one may be taken.
    pub(super) fn seed_for(&self, order: &Order) -> Option<&Seed> {
        let builds = order.suite.kind == SuiteKind::Ordinary
            && matches!(order.run.selection, Selection::All | Selection::Own { .. })
            && (self.builds.is_some() || order.suite.runner.build() == Build::Exact);
        self.seed.as_ref().filter(|_| order.is_of_base && builds)
    }

    /// Stands for the dependencies and the tools that a build is made with.
    pub fn seed_stamp(&self, order: &Order) -> Digest {
        let declared = order.dependencies.as_ref().map(|dependencies| dependencies.digest);
        digest(format!("{:?}", (declared, self.tools(order.run.suite))).as_bytes())
    }

    /// Whether the others should wait for this one, so that the dependencies are built only once.
    pub fn builds_for_others(&self, order: &Order) -> bool {
        order.suite.runner.build() == Build::Exact
            && !self.project.build_folders.is_empty()
            && self.seed_for(order).is_some_and(|seed| !seed.is_of(&[self.seed_stamp(order)]))
    }

    pub fn reuse(&self, order: &Order, timed: &Timed) {
        self.progress.reuse(&order.title);
        self.clock.add(&order.run, timed.time);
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

    /// No secret, and no path that differs from run to run, may reach a case's name or a log.
    pub fn tidy(&self, text: &[u8], workplace: &Workplace) -> Vec<u8> {
        let (own, seen) = (&workplace.copy, &workplace.as_seen(&workplace.copy));
        let places =
            [(&workplace.temporary, "$TMPDIR"), (&workplace.home, "~"), (own, ".."), (seen, "..")];
        let folder = workplace.folder_of(self.project);
        let text = paths::relative(&paths::relative(text, &workplace.as_seen(&folder)), &folder);
        self.sandbox.environment.secrets.masked(
            places
                .into_iter()
                .fold(text, |text, (place, name)| paths::moved(&text, place, name.as_ref())),
        )
    }

    /// Writes it even for a command that keeps no logs, and says where.
    pub fn keep_log(&self, name: &str, text: &str) {
        let folder = self.logs.clone().map_or_else(|| log_folder(self.project), Ok);
        let file = folder.map(|folder| folder.join(format!("{name}.log")));
        if let Some(file) = file.ok().filter(|file| fs::write(file, text).is_ok()) {
            note(format_args!(
                "its log is {}",
                file.strip_prefix(self.project.root()).unwrap_or(&file).display()
            ));
        }
    }

    pub fn write_log(&self, name: &str, text: &str) -> Result<()> {
        Ok(self
            .logs
            .iter()
            .try_for_each(|folder| fs::write(folder.join(format!("{name}.log")), text))?)
    }
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        // Removing a large copy takes a while, so all are removed at once.
        std::thread::scope(|scope| {
            for idle in self.idle.get_mut().map(std::mem::take).unwrap_or_default() {
                scope.spawn(|| drop(idle));
            }
        });
        if self.trust != Trust::Nothing {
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
    fs::create_dir_all(&folder)
        .with_context(|| format!("could not create {}", folder.display()))?;
    let mut all: Vec<_> = fs::read_dir(parent)?.flatten().map(|entry| entry.path()).collect();
    all.sort();
    for old in all.iter().rev().skip(KEPT_LOG_FOLDERS) {
        let _ = fs::remove_dir_all(old);
    }
    Ok(folder)
}
