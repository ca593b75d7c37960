//! How a stored attack is run. It is written beside the attack's own file.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Component, Path};

use anyhow::{Result, anyhow, ensure};
use immune_forge::Text;
use immune_forge::change::{Form, Language};
use serde::{Deserialize, Serialize};

/// The description of `poc.py` is `poc.py.attack.toml`.
pub const ENDING: &str = ".attack.toml";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct AttackSettings {
    pub message: Text,
    /// Where the file is put for the run, from the project's folder.
    pub place: String,
    pub build: Option<String>,
    pub run: String,
    /// The flaw is this text in the output.
    pub shows: Option<Text>,
    /// After this many seconds it counts as hung.
    pub timeout: NonZeroU32,
    /// At most this many variants are tried.
    pub variants: Option<u32>,
    /// With `shows`: ending with this exit code, and without the text, is refusing the input.
    pub refuses_with: Option<i32>,
    /// The text of each other file that its commands need, by its place.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
}

impl AttackSettings {
    pub fn parse(text: &str) -> Result<Self> {
        let attack: Self = toml::from_str(text).map_err(|error| anyhow!("{}", error.message()))?;
        let is_inside = |place: &String| {
            !place.is_empty()
                && Path::new(place).components().all(|part| matches!(part, Component::Normal(_)))
        };
        ensure!(
            attack.files.keys().chain([&attack.place]).all(is_inside),
            "it names a place that is not inside the project"
        );
        Ok(attack)
    }

    pub fn form(&self) -> Form {
        match self.place.rsplit_once('.').unwrap_or_default().1.to_lowercase().as_str() {
            _ if self.build.as_ref().is_some_and(|build| build.contains("{file}")) => {
                Form::Compiled
            }
            "js" | "mjs" | "cjs" | "ts" | "mts" | "cts" => Form::Script(Language::JavaScript),
            "py" => Form::Script(Language::Python),
            "rb" => Form::Script(Language::Ruby),
            "sh" | "bash" => Form::Script(Language::Shell),
            "go" | "rs" => Form::Compiled,
            // It runs by its first line.
            _ if self.run == "{file}" => Form::Script(Language::Shell),
            _ => Form::Input,
        }
    }
}
