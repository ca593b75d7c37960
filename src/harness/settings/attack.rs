//! How a stored attack is run. It is written beside the attack's own file.

use std::num::NonZeroU32;
use std::path::{Component, Path};

use anyhow::{Result, anyhow, ensure};
use immune_forge::Text;
use serde::{Deserialize, Serialize};

/// The description of `poc.py` is `poc.py.attack.toml`.
pub const ENDING: &str = ".attack.toml";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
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
}

impl AttackSettings {
    pub fn parse(text: &str) -> Result<Self> {
        let attack: Self = toml::from_str(text).map_err(|error| anyhow!("{}", error.message()))?;
        let is_inside =
            Path::new(&attack.place).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(is_inside && !attack.place.is_empty(), "its `place` is not inside the project");
        Ok(attack)
    }
}
