//! Installs one set of dependencies in a copy of its own, to which runs then link.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use immune_forge::change::{Trust, digest, without_colours};

use super::environment::Reach;
use super::links::Links;
use super::run::describe;
use super::secrets::in_settings_of_registries;
use super::site::{InstallOutcome, Installed, Site};
use super::toolchains::expand;
use super::workplace::Workplace;
use super::world::Needs;
use crate::project::Dependencies;
use crate::runners::{Installer, Target, first_error_and_end};
use crate::settings::Placeholder;
use crate::system::home::remove;
use crate::system::supervisor::{self, Ending, Limits};

const TIME_LIMIT: Duration = Duration::from_secs(1800);
const INSTALLED: &str = "installed";
/// Cargo keeps its mirrors and its tokens in its store, so a new store gets links to the user's.
const CARGO_SETTINGS: [&str; 2] = ["config", "config.toml"];
const CARGO_TOKENS: [&str; 2] = ["credentials", "credentials.toml"];
const NO_SECRETS: &str =
    "It ran with no credentials. If it needs a private registry, the owner can give --approved.";
const OTHER_WAYS: &str = "To install in another way, put install = \"COMMAND\" at the top of immune.toml. With install = \"\", the working tree's are used.";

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
        // Any file of the version may run, so only the base and an approved change are given secrets.
        let is_trusted = *are_the_bases || self.is_approved;
        // What a change's code has had a hand in is never taken for the base's.
        let key = digest(&serde_json::to_vec(&(
            root.to_string_lossy(),
            dependencies.digest,
            are_the_bases,
            self.tools(suite),
        ))?);
        let is_cached = self.trust == Trust::All || (self.trust == Trust::Base && *are_the_bases);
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
            remove(&workplace.stores)?;
            fs::create_dir(&workplace.stores)?;
            let linked = CARGO_SETTINGS.iter().chain(CARGO_TOKENS.iter().filter(|_| is_trusted));
            for (name, theirs) in
                linked.filter_map(|name| Some((name, expand(&format!("$CARGO_HOME/{name}"))?)))
            {
                theirs
                    .exists()
                    .then(|| symlink(theirs, workplace.stores.join(name)))
                    .transpose()?;
            }
            let fetch =
                self.sandbox.needs(if is_trusted { Reach::Registries } else { Reach::Mirrors });
            let fetched = self.install_step(&workplace, (installer, &commands.fetch), fetch, suite);
            fetched.map_err(|error| {
                anyhow!(
                    "{error:#}\n{}",
                    if is_trusted {
                        OTHER_WAYS.to_owned()
                    } else {
                        format!("{NO_SECRETS} {OTHER_WAYS}")
                    }
                )
            })?;
            CARGO_TOKENS.iter().try_for_each(|name| remove(&workplace.stores.join(name)))?;
            let has_network =
                project.settings.suites.get(suite).is_some_and(|suite| suite.has_network);
            let finish =
                self.sandbox.needs(if has_network { Reach::Mirrors } else { Reach::Nothing });
            let finish =
                Needs { variables: self.sandbox.environment.given(Reach::Mirrors), ..finish };
            self.install_step(&workplace, (installer, &commands.finish), finish, suite)
                .map_err(|error| anyhow!("{error:#}\n{OTHER_WAYS}"))?;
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
            installer,
            workplace,
        })
    }

    fn install_step(
        &self,
        workplace: &Workplace,
        (installer, script): (&Installer, &str),
        mut needs: Needs,
        suite: usize,
    ) -> Result<()> {
        if script.is_empty() {
            return Ok(());
        }
        needs.programs.extend(self.programs(suite).map(PathBuf::from));
        // A new environment is made by the Python of the one that the user has.
        let theirs =
            self.project.comparison.repository().root.join(self.project.environment_folder());
        needs.programs.extend(theirs.exists().then(|| theirs.join("bin")));
        // What the settings give to the tests, such as a linked `.env`, may be a secret.
        match needs.reach {
            Reach::Registries => needs.readable.extend(self.readable()),
            _ => needs
                .readable
                .extend(self.paths_out.iter().map(|out| out.place.clone()).chain([theirs])),
        }
        needs.writable.push(workplace.stores.clone());
        let (mut world, folder) = (
            self.sandbox.world(self.project, workplace, needs)?,
            workplace.folder_of(self.project),
        );
        world.variables.insert(
            Placeholder::Folder.variable().into(),
            workplace.copy.join(self.project.environment_folder()).into(),
        );
        world.use_stores(installer, &workplace.stores);
        let mut shell = supervisor::shell()?;
        shell.args(["-ec", script]).current_dir(&folder).env_clear().envs(&world.variables);
        let limits = Limits { time: &|| TIME_LIMIT, memory: u64::MAX };
        let (ending, log) =
            supervisor::run(shell, world.access.as_ref(), &limits, Default::default())?;
        let log = in_settings_of_registries()
            .masked(self.tidy(without_colours(&log.text()).as_bytes(), workplace));
        let log = String::from_utf8_lossy(&log).into_owned();
        let name = format!(
            "install-{:.8}",
            digest(format!("{}{script}", folder.display()).as_bytes()).as_str()
        );
        match ending {
            Ending::Exit(0) => self.write_log(&name, &log)?,
            _ => self.keep_log(&name, &log),
        }
        let is_telling = |line: &&str| {
            !line.contains("A complete log of this run")
                && !["at ", "Node.js v"].iter().any(|start| line.trim_start().starts_with(start))
        };
        anyhow::ensure!(
            ending == Ending::Exit(0),
            "{}: {}",
            describe(ending),
            first_error_and_end(&Vec::from_iter(log.lines().filter(is_telling)).join("\n"))
        );
        Ok(())
    }
}
