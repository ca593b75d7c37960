//! What one version of the code needs to have installed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use immune_forge::Digest;
use immune_forge::change::{Version, Withheld, digest};

use super::declaration::Declaration;
use super::files::{File, ProjectFiles};
use super::versions::Versions;
use crate::runners::{Commands, Installer, Target, Tree, installers, is_in_test_folder, resolve};
use crate::settings::{Globs, SuiteSettings};

pub struct Dependencies {
    pub installer: &'static Installer,
    pub commands: Commands,
    /// Stands for all that is declared and locked, and for how it is installed.
    pub digest: Digest,
    pub are_the_bases: bool,
    /// Whether what the user has installed will do.
    pub are_at_hand: bool,
    /// The commit to install in. For the base's dependencies it is the base's.
    pub commit: String,
}

fn matching<'f>(
    files: &'f ProjectFiles<'_>,
    globs: &'f Globs,
) -> impl Iterator<Item = (&'f String, &'f File)> {
    files.by_name.iter().filter(|(name, _)| globs.matches(name.trim_start_matches("../")))
}

impl Versions<'_> {
    fn installer(&self, suite: &SuiteSettings) -> Option<&'static Installer> {
        let settings = &self.project.settings;
        let links = settings.link.iter().filter_map(|link| link.to_str());
        let by_command = installers::ALL
            .into_iter()
            .find(|installer| installer.is_used_by(suite.script.words()));
        let by_link =
            || installers::ALL.into_iter().find(|installer| installer.is_used_by(links.clone()));
        // The owner's own command needs some rule for when to run, and where it installs.
        let by_files = || {
            let files = self.of(&Version::Old).ok().filter(|_| settings.install.is_some())?;
            installers::ALL.into_iter().find(|installer| {
                Globs::of_files(installer.files)
                    .is_ok_and(|globs| matching(&files, &globs).next().is_some())
            })
        };
        by_command
            .or_else(by_link)
            .or_else(by_files)
            .filter(|_| settings.install.as_deref() != Some(""))
    }

    /// Gives a digest for each file that says what is installed, and for each file that those mention.
    fn declarations(&self, files: &ProjectFiles<'_>, globs: &Globs) -> BTreeMap<String, Digest> {
        let is_fixture = |name: &str| is_in_test_folder(name) && !name.contains("requirements");
        let mut pending =
            Vec::from_iter(matching(files, globs).filter(|(name, _)| !is_fixture(name)));
        let (mut found, mut known) = (BTreeMap::new(), self.declared.borrow_mut());
        while let Some((name, file)) = pending.pop() {
            let own = known
                .entry(file.entry.id.clone())
                .or_insert_with(|| Declaration::read(name, &files.read(name)));
            // The id is there for an archive, whose bytes its text may not show in full.
            let is_text = name.ends_with(".txt") || globs.matches(name.trim_start_matches("../"));
            let own_digest = if is_text {
                own.digest
            } else {
                digest(format!("{:?}", file.entry.id).as_bytes())
            };
            if found.insert(name.clone(), own_digest).is_none() && is_text {
                let paths = own.mentions.iter().filter_map(|word| resolve(name, word));
                pending.extend(paths.filter_map(|path| files.by_name.get_key_value(&path)));
            }
        }
        found
    }

    pub fn dependencies(
        &self,
        suite: &SuiteSettings,
        code: &Version,
    ) -> Result<Option<Dependencies>> {
        let Some(installer) = self.installer(suite) else { return Ok(None) };
        let globs = Globs::of_files(installer.files)?;
        let declarations = |version| anyhow::Ok(self.declarations(&*self.of(version)?, &globs));
        let wanted = declarations(code)?;
        let are_the_bases = wanted == declarations(&Version::Old)?;
        let version = if are_the_bases { &Version::Old } else { code };
        let commands = match &self.project.settings.install {
            Some(fetch) => Commands { fetch: fetch.clone(), finish: String::new() },
            None => (installer.commands)(&*self.of(version)?),
        };
        let is_missing =
            |link: &PathBuf| !self.project.comparison.repository().root.join(link).exists();
        let is_installed = !self
            .project
            .links
            .iter()
            .any(|link| is_missing(link) && self.project.is_for_dependencies(link));
        let commit = self.cross(version, version, &Withheld::default())?.commit.clone();
        // Any file of a version may run while it is installed, so no candidate gets another's install.
        let owner = (!matches!(version, Version::Old | Version::New)).then_some(&commit);
        Ok(Some(Dependencies {
            digest: digest(&serde_json::to_vec(&(&wanted, &commands.fetch, owner))?),
            // Once the dependencies are changed, nothing shows whose the installed ones are.
            are_at_hand: installer.target == Target::Stores
                || (is_installed && are_the_bases && wanted == declarations(&Version::New)?),
            commit,
            installer,
            commands,
            are_the_bases,
        }))
    }
}
