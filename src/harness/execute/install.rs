//! Installs one set of dependencies in a copy of its own, to which runs then link.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use immune_forge::change::{Trust, digest};

use super::environment::Reach;
use super::links::Links;
use super::run::describe;
use super::site::{InstallOutcome, Installed, Site};
use super::toolchains::expand;
use super::workplace::Workplace;
use super::world::Needs;
use crate::project::Dependencies;
use crate::runners::{Target, last_lines};
use crate::settings::Placeholder;
use crate::system::supervisor::{self, Ending, Limits};

const TIME_LIMIT: Duration = Duration::from_secs(1800);
const INSTALLED: &str = "installed";
/// npm checks each entry against its hash, so a fetch may share this with the user.
const DOWNLOADS: &str = "~/.npm/_cacache";

impl Site<'_> {
    /// The first run to ask does the work, and the others wait for it.
    pub(super) fn install(
        &self,
        dependencies: &Dependencies,
        suite: usize,
    ) -> Result<InstallOutcome> {
        let slot = self
            .installs
            .lock()
            .map_err(|_| anyhow!("an install has failed"))?
            .entry(dependencies.digest)
            .or_default()
            .clone();
        let install = || {
            self.install_once(dependencies, suite)
                .map(Arc::new)
                .map_err(|error| format!("{error:#}"))
        };
        let outcome = slot.get_or_init(install).clone();
        crate::system::interrupt::stop_if_due().map(|()| outcome)
    }

    fn install_once(&self, dependencies: &Dependencies, suite: usize) -> Result<Installed> {
        let (project, Dependencies { installer, commands, are_the_bases, .. }) =
            (self.project, dependencies);
        let (home, root) = (&project.comparison.home, &project.comparison.repository().root);
        // What a change's code has had a hand in is never taken for the base's.
        let key = digest(&serde_json::to_vec(&(
            root.to_string_lossy(),
            dependencies.digest,
            are_the_bases,
            self.tools(suite),
        ))?);
        let is_cached = !matches!(installer.target, Target::Stores(_))
            && (self.trust == Trust::All || (self.trust == Trust::Base && *are_the_bases));
        let lease = if is_cached {
            home.lease(&format!("install-{:.16}", key.as_str()))?
        } else {
            home.lease_temporary()?
        };
        let (mark, workplace) =
            (lease.folder.join(INSTALLED), Workplace::new(lease, project, &self.paths_out)?);
        let environment = project.environment_folder();

        if !mark.exists() {
            let whose = if *are_the_bases { "the base's" } else { "a change's" };
            let running = self.progress.begin_aside(&format!("installing {whose} dependencies"));
            workplace.check_out(project, &dependencies.commit, None, &self.tags)?;
            for (path, content) in &dependencies.settings {
                workplace.put(path, content.as_deref().map(|content| (content, 0o755)))?;
            }
            let mut fetch = self.sandbox.needs(if dependencies.is_trusted {
                Reach::Registries
            } else {
                Reach::Network
            });
            if dependencies.is_trusted {
                let stores = if let Target::Stores(stores) = installer.target {
                    stores
                } else {
                    &[DOWNLOADS]
                };
                fetch.writable.extend(
                    stores
                        .iter()
                        .filter_map(|store| expand(store))
                        .filter(|store| fs::create_dir_all(store).is_ok()),
                );
            } else {
                fetch.variables = self.sandbox.environment.for_install_scripts();
            }
            // A new environment is made by the Python of the one that the user has.
            fetch.programs.extend(
                [root.join(&environment).join("bin")].into_iter().filter(|folder| folder.exists()),
            );
            self.install_step(&workplace, &commands.fetch, fetch, suite)?;
            let has_network =
                project.settings.suites.get(suite).is_some_and(|suite| suite.has_network);
            let needs =
                self.sandbox.needs(if has_network { Reach::Network } else { Reach::Nothing });
            let finish =
                Needs { variables: self.sandbox.environment.for_install_scripts(), ..needs };
            self.install_step(&workplace, &commands.finish, finish, suite)?;
            fs::write(&mark, "")?;
            drop(running);
        }

        let is_environment = installer.target == Target::Environment;
        let usual =
            if is_environment { environment.clone() } else { project.folder.join("node_modules") };
        let mut made: Vec<_> = project
            .links
            .iter()
            .cloned()
            .chain([usual])
            .filter(|link| workplace.copy.join(link).exists())
            .collect();
        made.sort();
        made.dedup();
        let links = Links::survey(&workplace.copy, &made, None)?;
        Ok(Installed {
            links,
            programs: is_environment.then(|| environment.join("bin")),
            _workplace: workplace,
        })
    }

    fn install_step(
        &self,
        workplace: &Workplace,
        script: &str,
        mut needs: Needs,
        suite: usize,
    ) -> Result<()> {
        if script.is_empty() {
            return Ok(());
        }
        needs.programs.extend(self.programs(suite).map(PathBuf::from));
        needs.readable.extend(self.readable());
        let (mut world, folder) = (
            self.sandbox.world(self.project, workplace, needs)?,
            workplace.folder_of(self.project),
        );
        world.variables.insert(
            Placeholder::Folder.variable().into(),
            workplace.copy.join(self.project.environment_folder()).into(),
        );
        let mut shell = supervisor::shell()?;
        shell.args(["-ec", script]).current_dir(&folder).env_clear().envs(&world.variables);
        let limits = Limits { time: &|| TIME_LIMIT, memory: u64::MAX };
        let (ending, log) =
            supervisor::run(shell, world.access.as_ref(), &limits, Default::default())?;
        let log =
            String::from_utf8_lossy(&self.tidy(log.text().as_bytes(), workplace)).into_owned();
        self.write_log("install", &log)?;
        let is_telling = |line: &&str| !line.contains("A complete log of this run");
        anyhow::ensure!(
            ending == Ending::Exit(0),
            "{}\n{}",
            describe(ending),
            last_lines(&Vec::from_iter(log.lines().filter(is_telling)).join("\n"))
        );
        Ok(())
    }
}
