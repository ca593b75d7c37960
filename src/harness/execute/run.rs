//! One run of one suite, in a workplace that holds the right versions.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use immune_forge::change::{
    Fingerprint, Observed, Outcome, ReportOptions, Results, Selection, SuiteKind, Trouble,
    TroubleKind, without_colours,
};

use super::environment::Reach;
use super::links::Company;
use super::order::Order;
use super::prebuilt;
use super::progress::Running;
use super::site::{Installed, Site};
use super::workplace::Workplace;
use super::world::World;
use crate::runners::{Ended, build_script_in, last_lines, telling_lines, why_it_could_not_run};
use crate::settings::{ExitCodes, Placeholder, Script, Source, SuiteSettings};
use crate::system::home::remove;
use crate::system::log::Log;
use crate::system::memory::half_the_machines;
use crate::system::supervisor::{self, Ending, Limits};

const MAX_REPORT_BYTES: u64 = 1 << 30;

pub struct Invocation<'r> {
    pub(super) site: &'r Site<'r>,
    pub(super) order: &'r Order,
    pub(super) suite: &'r SuiteSettings,
    pub(super) workplace: &'r Workplace,
    pub(super) running: &'r Running,
    /// The project's folder in the copy.
    pub(super) folder: PathBuf,
    world: World,
    /// The step of the suite's command whose output is in the copy already.
    prebuilt: Option<&'r str>,
    log: Mutex<Log>,
    was_cut_short: AtomicBool,
}

pub fn describe(ending: Ending) -> String {
    match ending {
        Ending::Exit(code) => format!("exit code {code}"),
        Ending::Timeout(limit) => format!("a timeout after {} s", limit.as_secs()),
        Ending::OutOfMemory(limit) => format!("more than its `memory` of {} MiB", limit >> 20),
    }
}

/// Gives the exit code, or else why the harness stopped the run.
fn exit_code(ending: Ending) -> Result<i32, Trouble> {
    let (kind, text) = match ending {
        Ending::Exit(code) => return Ok(code),
        Ending::Timeout(limit) => (
            TroubleKind::TimedOut,
            format!("it was stopped at its timeout of {} s", limit.as_secs()),
        ),
        Ending::OutOfMemory(_) => {
            (TroubleKind::CutShort, format!("it was stopped for using {}", describe(ending)))
        }
    };
    Err(Trouble { kind, text })
}

/// A shell gives these for a program that cannot be started, and for one that it cannot find.
pub fn is_unrunnable(ending: Ending) -> bool {
    matches!(ending, Ending::Exit(126 | 127))
}

impl<'r> Invocation<'r> {
    pub fn carry_out(
        site: &'r Site<'r>,
        order: &'r Order,
        workplace: &'r Workplace,
        installed: Option<&'r Installed>,
        running: &'r Running,
    ) -> Result<(Results, Log)> {
        let (project, suite) = (site.project, &*order.suite);
        let mut needs =
            site.sandbox.needs(if suite.has_network { Reach::Network } else { Reach::Nothing });
        // A scanner is given copies of the held-out samples, and learns nothing else of them.
        let gets_originals = suite.corpus().is_some_and(|corpus| {
            corpus.is_held_out && corpus.must.is_none() && corpus.column.is_none()
        });
        needs.reads_held_out = gets_originals || suite.script.uses(Placeholder::HeldOut);
        needs.variables.extend(
            suite.runner.environment().iter().map(|(name, value)| (name.into(), value.into())),
        );
        needs.programs.extend(
            installed
                .and_then(|own| own.programs.as_ref())
                .map(|folder| workplace.as_seen(&workplace.copy.join(folder))),
        );
        // Its user types that command with the project's environment switched on.
        let environment = project.environment_folder();
        let is_activated = order.own_command.is_some() && project.links.contains(&environment);
        let programs = || workplace.as_seen(&workplace.copy.join(environment).join("bin"));
        needs.programs.extend(is_activated.then(programs));
        needs.programs.extend(site.programs(order.run.suite).map(Path::to_owned));
        // A variant may do what the attack's author did not mean.
        let is_variant = matches!(order.run.selection, Selection::Edited { .. });
        if is_variant {
            // It has no network. With this, Node reads every certificate at each start, which is slow.
            needs.variables.remove(OsStr::new("NODE_EXTRA_CA_CERTS"));
        }
        needs.writable.extend(
            project
                .granted(&project.settings.writable)
                .filter(|_| !is_variant)
                .inspect(|path| drop(fs::create_dir_all(path))),
        );
        needs
            .readable
            .extend(site.readable().chain(installed.iter().flat_map(|own| own.links.readable())));

        needs.readable.extend(installed.map(|own| own.workplace.stores.clone()));

        let all_links =
            Vec::from_iter(installed.map(|own| &own.links).into_iter().chain([&site.links]));
        // The harness itself reads a corpus, and would not see what is mounted.
        let mut mounts =
            (site.sandbox.has_namespaces && suite.corpus().is_none()).then_some(&mut needs.mounts);
        let company = match installed {
            None => Company::Alone,
            // Tests of one version on the code of another may need a package that the code does not.
            Some(_) if order.run.code != order.run.tests => Company::FillsGaps,
            Some(_) => Company::FirstCounts,
        };
        for links in &all_links {
            links.link_into(workplace, mounts.as_deref_mut(), company)?;
        }
        let mut world = site.sandbox.world(project, workplace, needs)?;
        installed.inspect(|own| world.use_stores(own.installer, &own.workplace.stores));
        let mut run = Self {
            folder: workplace.folder_of(project),
            world,
            prebuilt: None,
            log: Mutex::default(),
            was_cut_short: AtomicBool::new(false),
            site,
            order,
            suite,
            workplace,
            running,
        };
        if let Some(script) = build_script_in(&suite.script.text)
            .filter(|_| project.build_folders.is_empty() && order.own_command.is_none())
        {
            let build = || Ok(run.shell(script, &[], &|| suite.time_limit())?.0 == Ending::Exit(0));
            let read = || prebuilt::output(project, workplace, &all_links);
            run.prebuilt =
                site.prebuilt.provide(script, order, workplace, build, read)?.then_some(script);
        }
        workplace.set_busy()?;
        let mut results = match (&order.own_command, &suite.source) {
            (Some(command), _) => run
                .for_own_command(command)
                .and_then(|own| run.remove_what_tests_wrote().map(|()| own))?,
            (_, Source::Report(options)) => run.repeated(|| run.for_report(options))?,
            (_, Source::ExitCode { names, meaning }) => {
                run.repeated(|| run.for_exit_code(names, meaning))?
            }
            (_, Source::Samples(corpus)) => run.scan(corpus)?,
            (_, Source::Attacks) => {
                run.for_attack(order.attack.as_ref().context("no attack was ordered")?)?
            }
        };
        if !run.was_cut_short.load(Ordering::Relaxed) {
            workplace.set_idle()?;
        }
        // Names reach the ledger, which is published.
        if let Some(home) = env::home_dir().filter(|home| home.parent().is_some()) {
            results.replace_in_names(&format!("{}/", home.display()), "~/");
        }
        Ok((results, run.log.into_inner().unwrap_or_default()))
    }

    pub(super) fn repeated(&self, once: impl Fn() -> Result<Results>) -> Result<Results> {
        let mut repeats = Vec::<Results>::new();
        if self.suite.repeat > 1 {
            self.running.bar.set_length(self.suite.repeat.into());
        }
        // Repeating a run that did not finish cannot make it pass.
        while repeats.len() < self.suite.repeat as usize
            && repeats.last().is_none_or(|last| last.trouble.is_none())
        {
            self.workplace.empty_temporary()?;
            repeats.push(once()?);
            self.remove_what_tests_wrote()?;
            self.running.bar.inc(1);
        }
        Ok(Results::of_repeats(repeats))
    }

    fn remove_what_tests_wrote(&self) -> Result<()> {
        let is_inside = |folder: &PathBuf| self.workplace.is_inside(folder);
        let builds = self.site.builds.as_ref();
        let builds = builds.filter(|_| self.site.project.build_folders.iter().all(is_inside));
        builds.map_or(Ok(()), |builds| builds.remove_what_tests_wrote(&self.workplace.copy))
    }

    fn for_exit_code(&self, names: &[String], meaning: &ExitCodes) -> Result<Results> {
        let (ending, log) = self.command("", &[])?;
        let outcome = match exit_code(ending) {
            Ok(code) => meaning.outcome(code),
            Err(Trouble { kind, text }) => return Ok(Results::troubled(kind, text)),
        };
        if outcome == Outcome::Erred && is_unrunnable(ending) {
            return Ok(Results::troubled(
                TroubleKind::Unrunnable,
                format!("{} {}", describe(ending), last_lines(&log)).trim_end(),
            ));
        }
        let mut fingerprints =
            names.iter().map(|name| Fingerprint::of(&("exit code", name, None::<()>)));
        let mut results = Results::default();
        if let Some((name, fingerprint)) = names.first().zip(fingerprints.next()) {
            let (outcome, message) = match why_it_could_not_run(&log, &|file| self.is_code(file)) {
                _ if outcome == Outcome::Passed => (outcome, String::new()),
                Some(cause) if ending != Ending::Exit(0) => (Outcome::Erred, cause),
                _ => (outcome, format!("{} {}", describe(ending), telling_lines(&log))),
            };
            results.add(Observed {
                aliases: fingerprints.collect(),
                message,
                ..Observed::new(name, fingerprint, outcome)
            });
        }
        Ok(results)
    }

    fn for_report(&self, options: &ReportOptions) -> Result<Results> {
        // promptfoo chooses its format by the file's ending.
        let report = self.workplace.output.join(if self.suite.script.text.contains("promptfoo") {
            "report.json"
        } else {
            "report"
        });
        let reporter = self.suite.runner.reporter();
        let reporter_path = self
            .workplace
            .input
            .join(reporter.as_ref().map_or("none", |reporter| reporter.file_name));
        reporter_path.parent().map(fs::create_dir_all).transpose()?;
        reporter.map(|reporter| fs::write(&reporter_path, reporter.source.concat())).transpose()?;
        let (ending, log) = self.command(
            "",
            &[(Placeholder::Report, &report), (Placeholder::Reporter, &reporter_path)],
        )?;

        let report = self.take_report()?;
        let mut results = self.suite.runner.read(&Ended {
            report: &report,
            log: &log,
            exit_code: exit_code(ending).unwrap_or(-1),
            options,
            is_code: &|file| self.is_code(file),
        });
        match (exit_code(ending), &mut results.trouble) {
            (Err(stopped), trouble) => *trouble = Some(stopped),
            (_, Some(trouble)) if is_unrunnable(ending) => {
                *trouble = Trouble {
                    kind: TroubleKind::Unrunnable,
                    text: last_lines(&(String::from_utf8_lossy(&report) + log.as_str())),
                };
            }
            (_, Some(Trouble { kind: TroubleKind::CutShort, text })) => {
                *text = format!("{text}\n{}", telling_lines(&log)).trim_end().to_owned()
            }
            _ => {}
        }
        let folder = &self.suite.folder;
        Ok(if folder.is_empty() { results } else { results.in_folder(folder) })
    }

    /// Whether a file that a stack trace names is one of the code's.
    pub(super) fn is_code(&self, file: &str) -> bool {
        let (file, files) = (file.trim_start_matches("./"), &self.order.code_files);
        // Java names a file without its folder.
        files.contains(file)
            || (file.ends_with(".java")
                && files.iter().any(|known| known.rsplit('/').next() == Some(file)))
    }

    /// Gives what the command wrote to `{report}`, with any ending. If that is nothing, it is empty.
    pub(super) fn take_report(&self) -> Result<Vec<u8>> {
        let entries = fs::read_dir(&self.workplace.output).into_iter().flatten().flatten();
        // A link is not followed, since the harness can read what the run cannot.
        let files = entries.filter(|entry| {
            entry.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_REPORT_BYTES)
        });
        let first = files
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"report"))
            .map(|entry| entry.path())
            .min();
        let report = first.as_ref().map(fs::read).transpose()?.unwrap_or_default();
        let report = self.site.tidy(&report, self.workplace);
        first.as_deref().map(remove).transpose()?;
        self.add_to_log(&[b"\n== its report\n", &report]);
        Ok(report)
    }

    fn add_to_log(&self, pieces: &[&[u8]]) {
        let _ = self.log.lock().map(|mut log| pieces.iter().for_each(|piece| log.add(piece)));
    }

    /// Runs the suite's command once, after the `preamble`, and gives what it printed.
    pub(super) fn command(
        &self,
        preamble: &str,
        placeholders: &[(Placeholder, &Path)],
    ) -> Result<(Ending, String)> {
        let script: &Script = self
            .suite
            .whole_script
            .as_ref()
            .filter(|_| self.order.arguments.is_none())
            .unwrap_or(&self.suite.script);
        let caches_builds = !self.site.project.build_folders.is_empty();
        let limit = || self.site.clock.limit(&self.order.run, self.suite, caches_builds);
        let text =
            self.prebuilt.map_or(script.text.clone(), |step| script.text.replacen(step, "true", 1));
        self.shell(&format!("{preamble}{text}"), placeholders, &limit)
    }

    pub(super) fn shell(
        &self,
        script: &str,
        placeholders: &[(Placeholder, &Path)],
        limit: &dyn Fn() -> Duration,
    ) -> Result<(Ending, String)> {
        self.watched_shell(script, placeholders, limit, None)
    }

    /// The `watched` text is in the log if it was printed, however much of the output is left out.
    pub(super) fn watched_shell(
        &self,
        script: &str,
        placeholders: &[(Placeholder, &Path)],
        limit: &dyn Fn() -> Duration,
        watched: Option<&str>,
    ) -> Result<(Ending, String)> {
        let (project, mut shell) = (self.site.project, supervisor::shell()?);
        // Where builds are cached, going on after a failed one would test an earlier version.
        let mode = if project.build_folders.is_empty() { "-c" } else { "-ec" };
        shell.args([mode, script, "sh"]).args(self.order.arguments.iter().flatten());
        shell.current_dir(&self.folder).env_clear().envs(&self.world.variables);
        let held_out =
            project.held_out.as_deref().filter(|_| self.suite.kind == SuiteKind::HeldOut);
        let placeholders = placeholders
            .iter()
            .copied()
            .chain(held_out.map(|folder| (Placeholder::HeldOut, folder)));
        shell.envs(placeholders.map(|(placeholder, path)| (placeholder.variable(), path)));

        let is_decided = || self.site.is_decided.load(Ordering::Relaxed);
        let time = || {
            self.site.progress.wait(self.running, limit());
            if is_decided() { Duration::ZERO } else { limit() }
        };
        let limits =
            Limits { time: &time, memory: self.suite.memory.unwrap_or_else(half_the_machines) };
        let (ending, log) =
            supervisor::run(shell, self.world.access.as_ref(), &limits, Log::watching(watched))?;
        ensure!(!is_decided(), "the run is not needed");
        if !matches!(ending, Ending::Exit(..supervisor::SIGNALLED)) {
            self.was_cut_short.store(true, Ordering::Relaxed);
        }
        let log = self.site.tidy(without_colours(&log.text()).as_bytes(), self.workplace);
        let log = String::from_utf8_lossy(&log).into_owned();
        self.add_to_log(&[log.as_bytes()]);
        Ok((ending, log))
    }
}
