//! All that the runs of one project share. Several may use it at once.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result};
use immune_forge::Digest;
use immune_forge::change::{Narrowing, Reason, Results, Run, SuiteKind, TroubleKind, digest};

use super::builds::Builds;
use super::clock::Clock;
use super::install::Installs;
use super::kept::{self, Timed};
use super::links::Links;
use super::order::Order;
use super::paths;
use super::prebuilt::Prebuilt;
use super::progress::Progress;
use super::run::Invocation;
use super::seed::Seed;
use super::toolchains::is_of_the_system;
use super::workplace::Workplace;
use super::world::Machine;
use crate::git::Ask;
use crate::project::{PathOut, Project};
use crate::runners::Build;
use crate::settings::Suite;
use crate::system::output::note;

const KEPT_LOG_FOLDERS: usize = 20;

/// Which results, installs and builds of earlier uses of the harness are taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Nothing,
    /// Only what the base's code alone has made.
    Base,
    All,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub trust: Trust,
    pub keeps_logs: bool,
    pub is_verbose: bool,
    /// The owner has approved the change, so the paths out of the repository that it adds are readable.
    pub is_approved: bool,
    /// How many commands may run at once.
    pub jobs: usize,
}

pub struct Site<'s> {
    pub project: &'s Project<'s>,
    pub machine: Machine,
    pub links: Links,
    pub paths_out: BTreeSet<PathOut>,
    /// These are the ones that the change adds.
    pub new_paths_out: Vec<String>,
    pub trust: Trust,
    /// The repository's tags, as `packed-refs` lists them.
    pub tags: String,
    pub clock: Clock,
    pub progress: Progress,
    pub jobs: usize,
    pub(super) installs: Installs,
    pub(super) prebuilt: Prebuilt,
    builds: Option<Builds<'s>>,
    seed: Option<Seed>,
    /// The folder of each suite's own programs, if its runner knows of one.
    programs: Vec<Option<PathBuf>>,
    /// What stands for each suite's programs and variables.
    tools: Vec<OnceLock<Digest>>,
    logs: Option<PathBuf>,
    idle: Mutex<Vec<Workplace>>,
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
        let programs_of = |suite: &Suite| {
            (!is_steered)
                .then(|| suite.runner.programs(&project.root()))
                .flatten()
                .map(PathBuf::from)
        };
        let programs: Vec<_> = suites.iter().map(programs_of).collect();
        let linked = project.links.iter().map(|link| root.join(link).join("bin"));
        let machine = Machine::new(project, programs.iter().flatten().cloned().chain(linked))?;
        // A run that is not confined can write whatever it likes to the cache.
        let trust = if options.trust == Trust::Base && !machine.is_confined {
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
            progress: Progress::new(),
            jobs: options.jobs,
            installs: Installs::default(),
            prebuilt: Prebuilt::default(),
            builds: None,
            seed: None,
            tools: suites.iter().map(|_| OnceLock::new()).collect(),
            idle: Mutex::default(),
            project,
            machine,
            paths_out,
            new_paths_out,
            trust,
            programs,
            logs,
        };
        site.builds = Builds::in_doubt(project, |suite| site.tools(suite));
        if site.builds.is_none() && suites.iter().any(|suite| suite.runner.build() == Build::Exact)
        {
            let home = &comparison.home;
            let is_kept = trust != Trust::Nothing && site.machine.is_confined;
            site.seed = Some(Seed::new(if is_kept {
                home.lease(&site.name("seed"))?
            } else {
                home.lease_temporary()?
            }));
        }
        Ok(site)
    }

    fn name(&self, kind: &str) -> String {
        format!(
            "{kind}-{:.10}",
            digest(self.project.root().as_os_str().as_encoded_bytes()).as_str()
        )
    }

    /// A stored attack runs with what the first suite runs with.
    pub fn outfitter(&self, suite: usize) -> Option<(usize, &'s Suite)> {
        let suites = || self.project.settings.suites.iter().enumerate();
        suites()
            .nth(suite)
            .filter(|(_, own)| own.narrowing() != Narrowing::Attacks)
            .or(suites().next())
    }

    pub fn programs(&self, suite: usize) -> Option<&Path> {
        self.programs.get(self.outfitter(suite)?.0)?.as_deref()
    }

    pub fn tools(&self, suite: usize) -> Option<Digest> {
        let (position, suite) = self.outfitter(suite)?;
        let stamp = || kept::tools_stamp(suite, self.programs(position), &self.machine.environment);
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

    /// Runs that have a loopback and folders of their own cannot meet. A build that cannot be
    /// copied would be made again for each, which costs more than waiting does.
    pub fn may_share(&self, Order { suite, .. }: &Order<'_>) -> bool {
        let are_apart = self.machine.has_namespaces
            && !suite.has_network
            && self.project.settings.writable.is_empty();
        match suite.is_parallel {
            Some(is_parallel) => is_parallel && !suite.runs_each_sample(),
            None => are_apart && self.builds.is_none(),
        }
    }

    fn seed_stamp(&self, order: &Order<'_>) -> Digest {
        let declared = order.dependencies.as_ref().map(|dependencies| dependencies.digest);
        digest(format!("{:?}", (declared, self.tools(order.run.suite))).as_bytes())
    }

    /// Whether the others should wait for this one, so that the dependencies are built only once.
    pub fn builds_for_others(&self, order: &Order<'_>) -> bool {
        let lacks_seed = |seed: &Seed| !seed.is_of(self.seed_stamp(order));
        order.is_of_base
            && order.suite.runner.build() == Build::Exact
            && !self.project.build_folders.is_empty()
            && self.seed.as_ref().is_some_and(lacks_seed)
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

    /// No secret, and no path that differs from run to run, may reach a case's name or a log.
    pub fn tidy(&self, text: &[u8], workplace: &Workplace) -> Vec<u8> {
        let places =
            [(&workplace.temporary, "$TMPDIR"), (&workplace.home, "~"), (&workplace.copy, "..")];
        let text = paths::relative(text, &workplace.folder_of(self.project));
        self.machine.environment.masked(
            places
                .into_iter()
                .fold(text, |text, (place, name)| paths::moved(&text, place, name.as_ref())),
        )
    }

    pub fn write_log(&self, name: &str, text: &str) -> Result<()> {
        Ok(self
            .logs
            .iter()
            .try_for_each(|folder| fs::write(folder.join(format!("{name}.log")), text))?)
    }

    /// One that is `apart` is new, and is used only once.
    fn workplace(&self, is_apart: bool) -> Result<Workplace> {
        if let Some(idle) =
            self.idle.lock().ok().filter(|_| !is_apart).and_then(|mut idle| idle.pop())
        {
            return Ok(idle);
        }
        let home = &self.project.comparison.home;
        let lease = if self.trust == Trust::All && !is_apart {
            home.lease(&self.name("copy"))?
        } else {
            home.lease_temporary()?
        };
        let workplace = Workplace::new(lease, self.project, &self.paths_out)?;
        self.seed
            .iter()
            .filter(|_| workplace.is_new())
            .try_for_each(|seed| seed.plant(self.project, &workplace))?;
        Ok(workplace)
    }

    pub fn carry_out(&self, order: &Order<'_>) -> Result<Timed> {
        let dependencies = order.dependencies.as_deref();
        let (timed, lacks_dependencies) =
            self.attempt(order, dependencies.is_some_and(|own| !own.are_at_hand))?;
        if lacks_dependencies && dependencies.is_some_and(|own| own.are_at_hand) {
            return Ok(self.attempt(order, true)?.0);
        }
        Ok(timed)
    }

    /// Also says whether the run seems to have lacked its dependencies.
    fn attempt(&self, order: &Order<'_>, installs: bool) -> Result<(Timed, bool)> {
        let dependencies = order.dependencies.as_deref();
        let installed = match dependencies
            .filter(|_| installs)
            .map(|own| self.install(own, order.run.suite))
            .transpose()?
            .transpose()
        {
            Ok(installed) => installed,
            Err(cause) => {
                let cause = format!("its dependencies could not be installed: {cause}");
                return Ok((
                    Timed {
                        results: Results::troubled(TroubleKind::CutShort, cause),
                        ..Timed::default()
                    },
                    false,
                ));
            }
        };
        // What a held-out run leaves in a build folder or a log would give its cases away.
        let is_secret = order.suite.kind == SuiteKind::HeldOut;
        // No seed may be taken from a kept copy, in which other code has run.
        let sows = order.run.reason == Reason::Base
            && self.trust == Trust::All
            && self.builds_for_others(order);
        let is_apart = is_secret || sows || order.run.reason == Reason::ClearFlaky;
        let workplace = self.workplace(is_apart)?;
        let running = self.progress.begin(&order.title, self.clock.expected(&order.run));
        workplace.check_out(self.project, &order.commit, self.builds.as_ref(), &self.tags)?;
        let is_of_base_alone =
            workplace.admit(order.is_of_base && !is_secret && self.machine.is_confined)?;

        let start = Instant::now();
        let (mut results, log) =
            Invocation::carry_out(self, order, &workplace, installed.as_deref(), &running)?;
        let (time, log) = (start.elapsed(), log.text());
        let is_lacking = |signs: &[&str]| signs.iter().any(|sign| log.contains(sign));
        let lacks_dependencies = !results.is_clean()
            && !installs
            && dependencies.is_some_and(|own| is_lacking(own.installer.lacks));
        let outcome = if lacks_dependencies {
            "it lacks its dependencies".to_owned()
        } else {
            results.to_string()
        };
        self.progress
            .end(&running, &format!("{}: {outcome}, in {:.1} s", order.title, time.as_secs_f64()));
        if !is_secret {
            self.write_log(
                &format!("run-{}", running.number),
                &format!("== {}, in {} ms\n{log}", order.title, time.as_millis()),
            )?;
        }
        if results.trouble.is_none() {
            self.clock.add(&order.run, time);
            let may_sow = (is_of_base_alone || !self.machine.is_confined)
                && order.is_of_base
                && !is_secret
                && order.suite.runner.build() == Build::Exact;
            let stale =
                self.seed.iter().filter(|seed| may_sow && !seed.is_of(self.seed_stamp(order)));
            stale.into_iter().try_for_each(|seed| {
                seed.take_from(self.project, &workplace, self.seed_stamp(order))
            })?;
        }
        if !is_apart {
            let _ = self.idle.lock().map(|mut idle| idle.push(workplace));
        }
        results.seconds = time.as_secs_f64();
        Ok((Timed { results, time, is_of_base_alone }, lacks_dependencies))
    }
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        let _ = self.idle.get_mut().map(Vec::clear);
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
