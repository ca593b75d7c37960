//! Finds out, by trying, which of the user's variables and ignored files the tests need.

use anyhow::Result;
use immune_forge::change::{Account, inert};

use super::Setting;
use crate::git::Repository;
use crate::system::output::note;

/// Each is tried in a run of its own, so only so many are.
const MAX_TRIED_ALONE: usize = 6;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The shell sets these, and many files have such a word.
const NOT_WITHHELD: [&str; 4] = ["HOME", "PWD", "TMPDIR", "CI"];

/// A key of the settings, and one item for its list.
type Grant = (&'static str, String);

/// Gives the settings with these lists at their top, joined with any that they have.
fn with_grants(settings: &str, grants: &[Grant]) -> Result<String> {
    let mut table: toml::Table = settings.parse()?;
    for (key, item) in grants {
        let list = table.entry(*key).or_insert_with(|| toml::Value::Array(Vec::new()));
        list.as_array_mut().into_iter().for_each(|list| list.push(item.as_str().into()));
    }
    Ok(table.to_string())
}

impl Setting<'_> {
    /// Gives what to tell the user. It leaves other settings in immune.toml than it was given.
    pub(super) fn find_what_is_withheld(&self, settings: &str, first: &Account) -> Result<String> {
        let machine = self.with_executor(&[], |executor| Ok(executor.machine().clone()))?;
        // Elsewhere a test could send what it is given over the network.
        if !machine.has_namespaces {
            return Ok(String::new());
        }
        let variables = machine
            .withheld_variables
            .into_iter()
            .filter(|name| name.len() > 2 && !NOT_WITHHELD.contains(&&**name));
        let mut unnamed = Vec::from_iter(
            variables
                .map(|name| ("env", name))
                .chain(machine.ignored_paths.into_iter().map(|path| ("link", path))),
        );
        let mut named = Vec::new();
        for path in Repository::working_files(self.root)?
            .iter()
            .filter(|file| !file.ends_with("ignore"))
            .map(|file| self.root.join(file))
        {
            let is_small =
                path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_FILE_BYTES);
            let text =
                if is_small { std::fs::read_to_string(path).unwrap_or_default() } else { continue };
            named.extend(unnamed.extract_if(.., |(_, name)| {
                text.contains(name.rsplit('/').next().unwrap_or(name))
            }));
        }
        let passed_with = |grants: &[Grant]| -> Result<usize> {
            self.write(&with_grants(settings, grants)?)?;
            Ok(self.trial().map_or(0, |account| account.passed_tests()))
        };
        let all = [&*named, &unnamed].concat();
        if all.is_empty() {
            return Ok(String::new());
        }
        note("trying whether more tests pass with your variables and ignored files");
        let most = passed_with(&all)?;
        if most <= first.passed_tests() {
            return Ok(String::new());
        }
        // What the project's files name is the likeliest.
        let mut needed = Vec::new();
        for grant in all.iter().take(MAX_TRIED_ALONE) {
            let passed = passed_with(std::slice::from_ref(grant))?;
            needed.extend((passed > first.passed_tests()).then(|| grant.clone()));
            if passed >= most {
                break;
            }
        }
        let lines = with_grants("", if needed.is_empty() { &named } else { &needed })?;
        let lines = String::from_iter(lines.lines().map(|line| format!("  {}\n", inert(line))));
        let gain = most - first.passed_tests();
        Ok(format!(
            "note: with your variables and ignored files, {gain} more passed. To give the tests what they need, add this at the top of immune.toml:\n{lines}"
        ))
    }
}
