//! The attacks that one version stores.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use immune_forge::Text;
use immune_forge::change::{ATTACKS_FOLDER, AttackSource, Form, fitted, shell_word};

use super::files::ProjectFiles;
use crate::runners::{Tree, split};
use crate::settings::{ATTACK_ENDING, AttackSettings};

impl ProjectFiles<'_> {
    /// Gives the name of the attack that this file holds or describes, if both its files are there.
    pub fn attack_of<'n>(&self, file: &'n str) -> Option<&'n str> {
        let name = file.strip_suffix(ATTACK_ENDING).unwrap_or(file);
        let is_whole = || self.has(name) && self.has(&format!("{name}{ATTACK_ENDING}"));
        (name.starts_with(ATTACKS_FOLDER) && is_whole()).then_some(name)
    }

    pub fn description_of(&self, attack: &str) -> String {
        self.read(&format!("{attack}{ATTACK_ENDING}"))
    }

    /// Gives the file in which a variant of this attack is saved for the user.
    pub fn variant_path(&self, attack: &str) -> PathBuf {
        self.store.repository.git_dir.join("immune/variants").join(split(attack).1)
    }

    /// `root` is the project's folder in the working tree.
    pub fn source_of(&self, name: &str, root: &Path) -> Result<AttackSource> {
        let file = self.by_name.get(name).context("no such attack")?;
        let attack = AttackSettings::parse(&self.description_of(name))?;
        let saved = self.variant_path(name);
        let saved = shell_word(&saved.strip_prefix(root).unwrap_or(&saved).to_string_lossy());
        // A script finds the code from its own place, and the user's copy may lie there.
        let (folder, own) = split(&attack.place);
        let beside = shell_word(&format!("./{folder}variant-{own}"));
        let (copy, path) = match attack.form() {
            Form::Input => (None, saved),
            _ => (Some(format!("install {saved} {beside}")), beside),
        };
        let clean_up = copy.as_ref().map(|_| format!("; rm {path}")).unwrap_or_default();
        let steps = Vec::from_iter(
            copy.into_iter()
                .chain(attack.build.clone())
                .chain([attack.run.replace("{file}", &path)]),
        );
        Ok(AttackSource {
            content: self.store.read(&file.entry)?,
            form: attack.form(),
            shows: attack.shows,
            budget: attack.variants,
            how_to_run_a_variant: steps.join(" && ") + &clean_up,
        })
    }

    /// Whether a file of the working tree is the original of a stored attack, or of a file stored with one.
    pub fn is_stored(&self, name: &str) -> bool {
        let entry = |name: &str| self.by_name.get(name).map(|file| &file.entry.id);
        self.by_name.keys().filter_map(|file| self.attack_of(file)).any(|attack| {
            entry(attack) == entry(name)
                || AttackSettings::parse(&self.description_of(attack))
                    .is_ok_and(|own| own.files.contains_key(name))
        })
    }

    /// Gives each attack's message, by its name.
    pub fn attacks(&self) -> BTreeMap<Text, Text> {
        let names = self.by_name.keys().filter_map(|file| self.attack_of(file));
        let message = |name| {
            let described = AttackSettings::parse(&self.description_of(name));
            described.map_or_else(
                |error| fitted(&format!("its description cannot be read: {error}")),
                |attack| attack.message,
            )
        };
        names.map(|name| (fitted(name), message(name))).collect()
    }
}
