//! Runs suites in the throwaway folder, and hands what they leave to the library.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result};
use globset::GlobMatcher;
use immune_forge::change::{
    Examiner, ExitCodes, ReportOptions, Results, Sitting, SuiteKind, digest,
};
use walkdir::WalkDir;

use crate::git::{LOCATING_VARIABLES, Repository};
use crate::output::note;
use crate::process;
use crate::project::Project;
use crate::settings::{Source, Suite};
use crate::shell::{Placeholder, with_variables};

const KEPT_LOG_FOLDERS: usize = 20;
const SHOWN_LOG_LINES: usize = 8;
const MAX_REPORT_BYTES: u64 = 1 << 30;

pub struct Logs {
    pub folder: PathBuf,
}

impl Logs {
    /// Makes a new folder that stays, and removes the oldest of the earlier ones.
    pub fn kept(repository: &Repository) -> Result<Self> {
        let parent = repository.own_folder()?.join("logs");
        let folder = parent.join(format!(
            "{}-{}",
            SystemTime::UNIX_EPOCH.elapsed()?.as_secs(),
            std::process::id()
        ));
        fs::create_dir_all(&folder).context("could not make a folder for the logs")?;
        let mut all: Vec<_> = fs::read_dir(parent)?.flatten().map(|entry| entry.path()).collect();
        all.sort();
        for old in all.iter().rev().skip(KEPT_LOG_FOLDERS) {
            let _ = fs::remove_dir_all(old);
        }
        Ok(Self { folder })
    }

    pub fn temporary(scratch: &Path) -> Self {
        Self { folder: scratch.to_owned() }
    }
}

pub struct Runner<'r> {
    project: &'r Project<'r>,
    held_out: Option<PathBuf>,
    logs: &'r Logs,
}

impl<'r> Runner<'r> {
    pub fn new(project: &'r Project<'r>, held_out: Option<PathBuf>, logs: &'r Logs) -> Self {
        Self { project, held_out, logs }
    }
}

impl Examiner for Runner<'_> {
    type Error = anyhow::Error;

    fn sit(&mut self, sitting: Sitting, suites: &[usize]) -> Result<Vec<Results>> {
        process::stop_if_interrupted()?;
        note(format_args!("running the {sitting}"));
        self.project.prepare(sitting)?;
        let suites =
            self.project.settings.suites.iter().enumerate().filter(|it| suites.contains(&it.0));
        let results = suites.map(|(position, suite)| {
            let name = format!("{sitting} suite {}", position + 1).replace(' ', "-");
            // A held-out suite's output would give its cases away.
            let log = (suite.kind != SuiteKind::HeldOut)
                .then(|| self.logs.folder.join(name).with_extension("log"));
            let mut run =
                SuiteRun { runner: self, suite, log, results: Results::default(), trouble: None };
            let start = Instant::now();
            run.run_all()?;
            let kind = match suite.kind {
                SuiteKind::Ordinary => "",
                SuiteKind::HeldOut => " (held out)",
                SuiteKind::Canary => " (canary, must fail)",
            };
            note(format_args!(
                "  suite {}{kind}: {}, in {:.1} s",
                position + 1,
                run.results,
                start.elapsed().as_secs_f64()
            ));
            run.show_trouble();
            Ok(run.results)
        });
        results.collect()
    }
}

struct SuiteRun<'s> {
    runner: &'s Runner<'s>,
    suite: &'s Suite,
    log: Option<PathBuf>,
    results: Results,
    trouble: Option<String>,
}

impl SuiteRun<'_> {
    fn run_all(&mut self) -> Result<()> {
        for _ in 0..self.suite.repeat {
            // Repeating a run that did not finish cannot make it pass.
            if !self.results.is_finished() {
                break;
            }
            match &self.suite.source {
                Source::Report(options) => self.run_for_report(options)?,
                Source::ExitCode(meaning) => {
                    let code = self.execute(None)?.and_then(|status| status.code());
                    self.results.add_exit(&self.suite.command, None, code, meaning);
                }
                Source::EachFile { pattern, is_held_out, meaning } => {
                    self.run_on_each_file(pattern, *is_held_out, meaning)?
                }
            }
        }
        Ok(())
    }

    fn run_for_report(&mut self, options: &ReportOptions) -> Result<()> {
        let (trees, command) = (&self.runner.project.trees, &self.suite.command);
        let folder = tempfile::tempdir_in(trees.scratch())?;
        // promptfoo chooses its format by the file's ending.
        let path = folder.path().join(if command.contains("promptfoo") {
            "report.json"
        } else {
            "report"
        });
        let Some(status) = self.execute(Some((Placeholder::Report, &path)))? else { return Ok(()) };
        // The command may have added an ending of its own, as in `{report}.xml`.
        let written = fs::read_dir(folder.path())?.flatten().filter(|it| {
            it.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_REPORT_BYTES)
        });
        let mut written: Vec<_> = written
            .map(|entry| entry.path())
            .filter(|it| {
                it.as_os_str().as_encoded_bytes().starts_with(path.as_os_str().as_encoded_bytes())
            })
            .collect();
        written.sort();
        let Some(report) = written.first().map(fs::read).transpose()? else {
            self.results.add_unfinished();
            self.trouble = Some(format!(
                "its command wrote no report of at most 1 GiB to {{report}}, and ended with {status}"
            ));
            return Ok(());
        };
        let report = without_folder(&report, &trees.folder);
        if let Some(log) = &self.log {
            fs::write(log.with_extension("report"), &report)?;
        }
        if let Err(refusal) = self.results.add_report(&report, options, status.code().unwrap_or(-1))
        {
            let cause = if self.log.is_some() { refusal.message() } else { refusal.code() };
            self.trouble = Some(format!("its report could not be read: {cause}"));
        } else if !self.results.is_finished() {
            self.trouble = Some(format!(
                "its report shows an interruption, or no case in it explains its {status}"
            ));
        }
        Ok(())
    }

    fn run_on_each_file(
        &mut self,
        pattern: &GlobMatcher,
        is_held_out: bool,
        meaning: &ExitCodes,
    ) -> Result<()> {
        let root = self
            .runner
            .held_out
            .as_ref()
            .filter(|_| is_held_out)
            .unwrap_or(&self.runner.project.trees.folder);
        let mut samples = Vec::new();
        // They are all read first, because the command may change or remove them.
        for entry in WalkDir::new(root).sort_by_file_name() {
            let path = entry?.into_path();
            let name = path.strip_prefix(root)?.to_owned();
            if pattern.is_match(&name) && path.is_file() {
                samples.push((name, digest(&fs::read(&path)?), path));
            }
        }
        if samples.is_empty() {
            self.trouble = Some("`each` matches no file".to_owned());
        }
        for (name, content, path) in samples {
            // A name that starts with a dash must not pass for an option.
            let argument = if is_held_out { path } else { Path::new(".").join(&name) };
            let code = self
                .execute(Some((Placeholder::File, &argument)))?
                .and_then(|status| status.code());
            self.results.add_exit(&name.to_string_lossy(), Some(content), code, meaning);
        }
        Ok(())
    }

    /// Gives `None` if the time ran out.
    fn execute(&mut self, path: Option<(Placeholder, &Path)>) -> Result<Option<ExitStatus>> {
        let folder = &self.runner.project.trees.folder;
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", &with_variables(&self.suite.command)])
            .current_dir(folder)
            .env("PWD", folder)
            .stdin(Stdio::null());
        for variable in LOCATING_VARIABLES {
            command.env_remove(variable);
        }
        // Python could otherwise keep bytecode outside the folder, and reuse it for other code.
        command.env_remove("PYTHONPYCACHEPREFIX");
        let held_out =
            self.runner.held_out.as_deref().filter(|_| self.suite.kind == SuiteKind::HeldOut);
        command.envs(
            path.into_iter()
                .chain(held_out.map(|it| (Placeholder::HeldOut, it)))
                .map(|it| (it.0.variable(), it.1)),
        );
        match &self.log {
            Some(log) => {
                let mut log = File::options().create(true).append(true).open(log)?;
                if let Some((Placeholder::File, sample)) = path {
                    writeln!(log, "== {}", sample.display())?;
                }
                command.stdout(log.try_clone()?).stderr(log)
            }
            None => command.stdout(Stdio::null()).stderr(Stdio::null()),
        };
        let status = process::run(&mut command, self.suite.timeout)?;
        if status.is_none() {
            self.trouble = Some(format!(
                "it was stopped at its timeout of {} s",
                self.suite.timeout.as_secs()
            ));
            // A sample that hangs is one unmeasured case, and the others still count.
            if !matches!(self.suite.source, Source::EachFile { .. }) {
                self.results.add_unfinished();
            }
        }
        Ok(status)
    }

    fn show_trouble(&self) {
        let Some(trouble) = &self.trouble else { return };
        note(format_args!("    {trouble}"));
        let read = |ending| {
            self.log
                .as_ref()
                .and_then(|log| fs::read(log.with_extension(ending)).ok())
                .filter(|it| !it.is_empty())
        };
        let log = read("log").or_else(|| read("report")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let last_lines: Vec<_> =
            log.lines().rev().filter(|it| !it.trim().is_empty()).take(SHOWN_LOG_LINES).collect();
        last_lines.iter().rev().for_each(|line| note(format_args!("    | {line:.200}")));
    }
}

/// Makes the paths in a report relative, so that no throwaway folder reaches a case's name.
fn without_folder(report: &[u8], folder: &Path) -> Vec<u8> {
    let folder = folder.as_os_str().as_encoded_bytes();
    let (mut relative, mut rest) = (Vec::with_capacity(report.len()), report);
    while let Some(start) = memchr::memmem::find(rest, folder) {
        let (before, from) = rest.split_at(start);
        let after = from.split_at(folder.len()).1;
        relative.extend_from_slice(before);
        rest = after.strip_prefix(b"/").unwrap_or_else(|| {
            relative.push(b'.');
            after
        });
    }
    relative.extend_from_slice(rest);
    relative
}
