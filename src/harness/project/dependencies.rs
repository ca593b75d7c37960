//! What one version of the code needs to have installed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use immune_forge::Digest;
use immune_forge::change::{Version, Withheld, digest};

use super::files::{File, ProjectFiles};
use super::versions::Versions;
use crate::runners::{Commands, Installer, Target, Tree, declared, installers, is_in_test_folder};
use crate::settings::{Globs, SuiteSettings};

pub struct Dependencies {
    pub installer: &'static Installer,
    pub commands: Commands,
    /// Stands for all that is declared and locked, and for how it is installed.
    pub digest: Digest,
    pub are_the_bases: bool,
    /// Whether what the user has installed will do.
    pub are_at_hand: bool,
    /// Whether the fetch may have the user's credentials and write to the user's stores.
    pub is_trusted: bool,
    /// The commit to install in. For the base's dependencies it is the base's.
    pub commit: String,
    /// Each of the installer's settings files that is not as the base has it, with the base's content.
    pub settings: Vec<(PathBuf, Option<Vec<u8>>)>,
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

    pub fn dependencies(
        &self,
        suite: &SuiteSettings,
        code: &Version,
    ) -> Result<Option<Dependencies>> {
        let Some(installer) = self.installer(suite) else { return Ok(None) };
        let (globs, settings_globs) =
            (Globs::of_files(installer.files)?, Globs::of_files(installer.settings)?);
        let (base, own, working) =
            (self.of(&Version::Old)?, self.of(code)?, self.of(&Version::New)?);
        let declarations = |files: &ProjectFiles<'_>| -> BTreeMap<String, Digest> {
            let is_fixture = |name: &str| is_in_test_folder(name) && !name.contains("requirements");
            let found = matching(files, &globs).filter(|(name, _)| !is_fixture(name)).filter_map(
                |(name, file)| {
                    let mut known = self.declared.borrow_mut();
                    let read = || {
                        Some(declared(name, &files.read(name)))
                            .filter(|said| *said != serde_json::json!({}))
                            .map(|said| digest(said.to_string().as_bytes()))
                    };
                    Some((
                        name.clone(),
                        (*known.entry(file.entry.id.clone()).or_insert_with(read))?,
                    ))
                },
            );
            found.collect()
        };
        let wanted = declarations(&own);
        let are_the_bases = wanted == declarations(&base);
        let is_steered = |(name, _): (&String, &File)| {
            let known = base.read(name);
            own.read(name).lines().any(|line| {
                installer.steering.iter().any(|sign| line.contains(sign))
                    && !name.ends_with(".lock")
                    && !known.contains(line)
            })
        };
        let (version, files) = if are_the_bases { (&Version::Old, &base) } else { (code, &own) };
        let commands = match &self.project.settings.install {
            Some(fetch) => Commands { fetch: fetch.clone(), finish: String::new() },
            None => (installer.commands)(&**files),
        };
        let differing = base
            .differing(files)
            .filter(|(name, _)| settings_globs.matches(name.trim_start_matches("../")));
        let settings = differing.map(|(name, file)| {
            Ok((
                file.path.clone(),
                base.by_name.get(name).map(|file| base.store.read(&file.entry)).transpose()?,
            ))
        });
        let base_settings: Vec<_> =
            matching(&base, &settings_globs).map(|(name, file)| (name, &file.entry.id)).collect();

        let is_missing =
            |link: &PathBuf| !self.project.comparison.repository().root.join(link).exists();
        let is_installed = !self
            .project
            .links
            .iter()
            .any(|link| is_missing(link) && self.project.is_for_dependencies(link));
        Ok(Some(Dependencies {
            digest: digest(&serde_json::to_vec(&(&wanted, base_settings, &commands.fetch))?),
            // Once the dependencies are changed, nothing shows whose the installed ones are.
            are_at_hand: matches!(installer.target, Target::Stores(_))
                || (is_installed && are_the_bases && wanted == declarations(&working)),
            is_trusted: are_the_bases || !matching(&own, &globs).any(is_steered),
            commit: self.cross(version, version, &Withheld::default())?.commit.clone(),
            settings: settings.collect::<Result<_>>()?,
            installer,
            commands,
            are_the_bases,
        }))
    }
}
