//! The attacks that one version stores.

use std::collections::BTreeMap;

use immune_forge::Text;
use immune_forge::change::{ATTACKS_FOLDER, fitted};

use super::files::ProjectFiles;
use crate::runners::Tree;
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
