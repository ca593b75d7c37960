//! A folder with an immune.toml.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use immune_forge::change::{Proposed, SettingsEdit, SuiteKind};

use super::comparison::Comparison;
use super::outside::resolved;
use crate::settings::{self, Settings};

pub const LEDGER: &str = ".immune/ledger.jsonl";

/// How much of a change's own settings is in force.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Terms {
    /// Its suites are, with only what the base's settings give a run.
    Suites,
    /// The owner has approved them all. The base's tests still run by the base's.
    Approved,
    /// They are being tried, on the base's tests too.
    OnTrial,
}

pub struct Project<'p> {
    pub comparison: &'p Comparison,
    /// Its path from the top of the repository. So are the next three.
    pub folder: &'p Path,
    pub folder_in_base: &'p Path,
    pub links: Vec<PathBuf>,
    pub build_folders: Vec<PathBuf>,
    /// These are the base's, if it has any: a change cannot set its own terms.
    pub settings: Arc<Settings>,
    /// The base's tests run by these.
    pub base_settings: Arc<Settings>,
    pub settings_edit: SettingsEdit,
    pub held_out: Option<PathBuf>,
}

impl<'p> Project<'p> {
    pub fn open(comparison: &'p Comparison, folder: &'p Path) -> Result<Self> {
        let folder_in_base =
            comparison.former_folder(folder, &comparison.files.old).unwrap_or(folder);
        let [old_path, path] = [folder_in_base, folder].map(|folder| folder.join(settings::FILE));
        let read = |entry, whose: &str| {
            Settings::parse(&comparison.store.read(entry)?)
                .with_context(|| format!("{whose}{}", path.display()))
        };
        let (settings, edit) =
            match (comparison.files.old.get(&old_path), comparison.files.new.get(&path)) {
                (Some(old), new) if new == Some(old) && old_path == path => {
                    (read(old, "")?, SettingsEdit::None)
                }
                (Some(old), new) => {
                    let own = new.map(|new| read(new, "")).transpose()?.map(|own| own.policy);
                    let proposed = own.map(|own| Proposed {
                        are_in_force: false,
                        retired: own.retired,
                        known_failing: own.known_failing,
                    });
                    (read(old, "the base's ")?, SettingsEdit::Changed(proposed.unwrap_or_default()))
                }
                (None, Some(new)) => (read(new, "")?, SettingsEdit::Added),
                (None, None) => bail!("found no {}", path.display()),
            };
        Self::new(comparison, [folder_in_base, folder], settings, edit)
    }

    /// Gives the project as the change's own settings have it, if they differ from the base's.
    pub fn under_its_own_settings(self, terms: Terms) -> Result<Self> {
        let own = self.comparison.files.new.get(&self.folder.join(settings::FILE));
        let (Some(own), SettingsEdit::Changed(proposed)) = (own, self.settings_edit.clone()) else {
            return Ok(self);
        };
        let (mut settings, base) =
            (Settings::parse(&self.comparison.store.read(own)?)?, &self.settings);
        if terms == Terms::Suites {
            settings.limit_network_to(base);
            (settings.env, settings.link) = (base.env.clone(), base.link.clone());
            (settings.readable, settings.writable) = (base.readable.clone(), base.writable.clone());
            (settings.install, settings.confine) = (base.install.clone(), base.confine);
        }
        // What the change adds to these lists is still pointed out.
        settings.policy.retired.retain(|name, _| self.settings.policy.retired.contains_key(name));
        settings
            .policy
            .known_failing
            .retain(|pattern, _| self.settings.policy.known_failing.contains_key(pattern));
        let edit = SettingsEdit::Changed(Proposed { are_in_force: true, ..proposed });
        let own = Self::new(self.comparison, [self.folder_in_base, self.folder], settings, edit)?;
        let base_settings =
            if terms == Terms::OnTrial { own.settings.clone() } else { self.settings };
        Ok(Self { base_settings, held_out: self.held_out, ..own })
    }

    fn new(
        comparison: &'p Comparison,
        [folder_in_base, folder]: [&'p Path; 2],
        settings: Settings,
        settings_edit: SettingsEdit,
    ) -> Result<Self> {
        let from_top = |paths: &[PathBuf]| {
            paths.iter().map(|path| from_the_top(folder, path)).collect::<Result<Vec<_>>>()
        };
        let (mut links, build_folders) = (from_top(&settings.link)?, from_top(&settings.build)?);
        links.sort();
        links.dedup_by(|inner, outer| inner.starts_with(outer));
        for (key, path) in links
            .iter()
            .map(|link| ("link", link))
            .chain(build_folders.iter().map(|build| ("build", build)))
        {
            let is_tracked = comparison.files.old.keys().any(|file| file.starts_with(path));
            ensure!(
                !is_tracked,
                "`{key}` names {}, which git tracks; it is for what git ignores",
                path.display()
            );
        }
        let settings = Arc::new(settings);
        Ok(Self {
            comparison,
            folder,
            folder_in_base,
            base_settings: settings.clone(),
            links,
            build_folders,
            settings,
            settings_edit,
            held_out: None,
        })
    }

    /// Says why no suite could be run or no verdict kept, if that is so.
    pub fn check_ready(&self) -> Result<()> {
        for link in &self.links {
            let exists = self.comparison.repository().root.join(link).exists();
            ensure!(
                exists
                    || (self.is_for_dependencies(link)
                        && self.settings.install.as_deref() != Some("")),
                "`link` names {}, which does not exist; make it first, or give the command that does as `install`",
                link.display()
            );
        }
        let ledger = self.folder.join(LEDGER);
        ensure!(
            !self.comparison.repository().ignores(&ledger),
            "git ignores {}, so no attack would be remembered; add `!.immune/` and `!.immune/*` to .gitignore",
            ledger.display()
        );
        Ok(())
    }

    /// The folder must be given if a suite needs it, so that none is skipped in silence.
    pub fn take_held_out(&mut self, given: Option<&Path>) -> Result<()> {
        let is_needed = self.settings.has(SuiteKind::HeldOut);
        ensure!(
            given.is_some() || !is_needed,
            "immune.toml has a held-out suite, so --held-out DIR is required"
        );
        let Some(given) = given else { return Ok(()) };
        let folder = given.canonicalize().ok().filter(|folder| folder.is_dir());
        let folder =
            folder.with_context(|| format!("--held-out {} is not a folder", given.display()))?;
        ensure!(
            !self.root().starts_with(&folder),
            "--held-out {} holds the project itself",
            given.display()
        );
        self.held_out = Some(folder);
        Ok(())
    }

    /// Gives the virtual environment that the suites run in, or else the place for one.
    pub fn environment_folder(&self) -> PathBuf {
        let is_environment = |link: &&PathBuf| {
            let (name, found) = (
                format!("{}/bin/", self.name_of(link)),
                self.comparison.repository().root.join(link),
            );
            found.join("pyvenv.cfg").exists()
                || link.ends_with(".venv")
                || self
                    .settings
                    .suites
                    .iter()
                    .any(|suite| suite.script.text.contains(&format!("{name}py")))
        };
        self.links.iter().find(is_environment).cloned().unwrap_or_else(|| self.folder.join(".venv"))
    }

    /// Whether an install makes this linked folder.
    pub fn is_for_dependencies(&self, link: &Path) -> bool {
        self.settings.install.is_some()
            || link.ends_with("node_modules")
            || link == self.environment_folder()
    }

    /// Gives the places of paths in the settings, which may start with `~`.
    pub fn granted(&self, paths: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
        paths.iter().map(|path| {
            let in_home =
                path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
            in_home.unwrap_or_else(|| resolved(&self.root(), path))
        })
    }

    /// Gives its folder in the working tree.
    pub fn root(&self) -> PathBuf {
        self.comparison.repository().root.join(self.folder).components().collect()
    }

    /// Gives a path from the top of the repository as the settings spell it.
    pub fn name_of(&self, path: &Path) -> String {
        let mut ways = self
            .folder
            .ancestors()
            .enumerate()
            .filter_map(|(up, shared)| Some((up, path.strip_prefix(shared).ok()?)));
        let (up, rest) = ways.next().unwrap_or((0, path));
        let rest = rest.to_str().map_or_else(
            || rest.as_os_str().as_encoded_bytes().escape_ascii().to_string(),
            str::to_owned,
        );
        "../".repeat(up) + &rest
    }
}

fn from_the_top(folder: &Path, path: &Path) -> Result<PathBuf> {
    let mut joined = folder.to_owned();
    for part in path.components() {
        match part {
            Component::ParentDir => {
                ensure!(joined.pop(), "{} is not inside the repository", path.display())
            }
            other => joined.push(other),
        }
    }
    Ok(joined)
}
