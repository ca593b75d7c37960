//! All that the runs of one project share. Several may use it at once.

use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result};
use immune_forge::change::{SuiteKind, digest};

use super::Options;
use super::builds::Builds;
use super::kept::Timed;
use super::links::Links;
use super::progress::Progress;
use super::run::{Order, Run};
use super::workplace::{History, Workplace};
use crate::project::Project;
use crate::system::confine;

const KEPT_LOG_FOLDERS: usize = 20;

pub struct Site<'s> {
    pub project: &'s Project<'s>,
    pub links: Links,
    builds: Option<Builds<'s>>,
    pub history: History,
    pub progress: Progress,
    pub is_confined: bool,
    pub jobs: usize,
    pub logs: Option<PathBuf>,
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
            history: History::of(&project.comparison.store)?,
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

    pub fn carry_out(&self, order: &Order<'_>) -> Result<Timed> {
        let (home, root) = (&self.project.comparison.home, self.project.root());
        // What a held-out run leaves in a build folder or a log would give its cases away.
        let is_secret = order.suite.kind == SuiteKind::HeldOut;
        let idle = self.idle.lock().ok().filter(|_| !is_secret).and_then(|mut idle| idle.pop());
        let workplace = match idle {
            Some(workplace) => workplace,
            None => {
                let name = format!("{:.10}", digest(root.as_os_str().as_encoded_bytes()).as_str());
                let lease = if self.trusts_cache && !is_secret {
                    home.lease(&name)?
                } else {
                    home.lease_temporary()?
                };
                Workplace::new(lease, &self.project.comparison.repository().root)
            }
        };

        let running = self.progress.begin(&order.title, order.expected_time);
        workplace.check_out(
            self.project,
            &order.commit,
            &self.links,
            self.builds.as_ref(),
            &self.history,
        )?;
        let start = Instant::now();
        let (results, log) = Run::carry_out(self, order, &workplace, &running.bar)?;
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
            let _ = self.idle.lock().map(|mut idle| idle.push(workplace));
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
