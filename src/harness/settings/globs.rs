//! Lists of patterns over paths. One that starts with `!` excludes, and the last that matches decides.

use anyhow::Result;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

#[derive(Default)]
pub struct Globs {
    set: GlobSet,
    /// Whether each pattern of the set includes.
    includes: Vec<bool>,
}

impl Globs {
    pub fn of_files(patterns: &[impl AsRef<str>]) -> Result<Self> {
        Self::of_files_in("", patterns)
    }

    /// The `folder` is empty, or ends with a slash.
    pub fn of_files_in(folder: &str, patterns: &[impl AsRef<str>]) -> Result<Self> {
        Self::new(&globset::escape(folder), patterns, &[""])
    }

    /// Naming a folder names all that is in it.
    pub fn of_files_and_folders(patterns: &[String]) -> Result<Self> {
        Self::new("", patterns, &["", "/**"])
    }

    fn new(start: &str, patterns: &[impl AsRef<str>], endings: &[&str]) -> Result<Self> {
        let (mut set, mut includes) = (GlobSetBuilder::new(), Vec::new());
        for written in patterns.iter().map(AsRef::as_ref) {
            let pattern = written
                .strip_prefix('!')
                .unwrap_or(written)
                .trim_start_matches("./")
                .trim_matches('/');
            for ending in endings {
                set.add(
                    GlobBuilder::new(&format!("{start}{pattern}{ending}"))
                        .literal_separator(true)
                        .build()?,
                );
                includes.push(!written.starts_with('!'));
            }
        }
        Ok(Self { set: set.build()?, includes })
    }

    pub fn matches(&self, path: &str) -> bool {
        self.set.matches(path).last().and_then(|last| self.includes.get(*last)) == Some(&true)
    }
}
