//! `init --corpus`: sets a guardrail up from one labelled table, and the command that scans.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use immune_forge::change::{Code, inert};

use super::Setting;
use super::settings_text::{list, toml_string};
use crate::execute::Table;
use crate::settings::FILE;
use crate::system::output::print;

const USUAL_TEXT_COLUMNS: [&str; 9] =
    ["text", "prompt", "message", "content", "input", "sample", "payload", "query", "line"];
/// A column with more values than this holds no labels.
const MAX_LABELS: usize = 20;

impl Setting<'_> {
    /// Gives what to do next.
    pub(super) fn for_corpus(&self, path: &Path) -> Result<&'static str> {
        let (options, real) = (
            self.options,
            path.canonicalize().with_context(|| format!("could not read {}", path.display()))?,
        );
        let name = real
            .strip_prefix(self.root)
            .ok()
            .and_then(Path::to_str)
            .with_context(|| format!("{} is not in the project", path.display()))?;
        let table =
            Table::read(&fs::read(&real)?, options.column.as_deref().or(options.label.as_deref()))
                .context(name.to_owned())?;
        let values = |column: &str| {
            Ok::<_, anyhow::Error>(BTreeSet::from_iter(
                table.column(column)?.map(|value| value.trim().to_lowercase()),
            ))
        };
        let flag: Vec<_> = options.flag.iter().map(|value| value.trim().to_lowercase()).collect();
        let holds_labels = |column: &&String| {
            values(column).is_ok_and(|values| {
                values.len() <= MAX_LABELS && flag.iter().all(|value| values.contains(value))
            })
        };
        let only = |found: Vec<&String>, what: &str, option: &str| match found[..] {
            [only] => Ok(only.clone()),
            _ => bail!(
                "cannot tell which column of {name} holds {what}; name it with {option}. The columns are: {}",
                table.header.join(", ")
            ),
        };
        let label = options.label.clone().map_or_else(
            || {
                only(
                    table.header.iter().filter(holds_labels).collect(),
                    &format!("the label {:?}", flag.join("\", \"")),
                    "--label",
                )
            },
            Ok,
        )?;
        let others = table.header.iter().filter(|column| {
            **column != label && Some(*column) != options.id.as_ref() && !column.is_empty()
        });
        let usual: Vec<_> = others
            .clone()
            .filter(|column| USUAL_TEXT_COLUMNS.contains(&column.to_lowercase().as_str()))
            .collect();
        let column = options.column.clone().map_or_else(
            || {
                only(
                    if usual.is_empty() { others.collect() } else { usual },
                    "the samples",
                    "--column",
                )
            },
            Ok,
        )?;
        let allow: Vec<_> = values(&label)?
            .into_iter()
            .filter(|value| !flag.contains(value) && !value.is_empty())
            .collect();
        ensure!(
            !allow.is_empty(),
            "every row of {name} is to be flagged, so a rule that flags everything would pass; add some harmless ones"
        );
        let bare = |value: &str| value.replace(|next: char| next.is_ascii_punctuation(), "");
        let is_like_a_flag = |value: &&String| {
            !value.contains(char::is_numeric)
                && flag.iter().any(|flag| bare(flag) == bare(value) && !bare(flag).is_empty())
        };
        if let Some(value) = allow.iter().find(is_like_a_flag) {
            bail!(
                "the label {value:?} in {name} would count as harmless; mend it, or give it to --flag too"
            );
        }

        let run = options.run.as_deref().unwrap_or_default();
        let keys = [
            ("each", Some(&*globset::escape(name))),
            ("column", Some(&*column)),
            ("id", options.id.as_deref()),
            ("label", Some(&*label)),
        ]
        .map(|(key, value)| value.map(|value| format!("{key} = {}\n", toml_string(value))));
        let stdin = if run.contains("{folder}") || run.contains("{file}") {
            ""
        } else {
            "stdin = \"jsonl\"\n"
        };
        let suite = format!(
            "[[suite]]\n{}{}{}{stdin}run = {}\n",
            String::from_iter(keys.into_iter().flatten()),
            list("", "flag", &flag),
            list("", "allow", &allow),
            toml_string(run)
        );
        let installed = [".venv", "venv", "node_modules"].into_iter().filter(|folder| {
            self.root.join(folder).is_dir() && self.repository.ignores(&self.folder().join(folder))
        });
        let link = list("", "link", &Vec::from_iter(installed.map(String::from)));
        self.write(&format!(
            "{}{link}\n{suite}",
            list("# Every other file is code.\n", "tests", [&globset::escape(name)])
        ))?;

        let figures = (!options.no_trial)
            .then(|| self.todays_figures())
            .transpose()
            .inspect_err(|_| drop(fs::remove_file(self.root.join(FILE))));
        let figures =
            figures.context("nothing was written")?.map(|figures| format!("Today: {figures}.\n"));
        let labels = inert(&format!(
            "{label:?} must flag {} and allow {}",
            flag.join(", "),
            allow.join(", ")
        ))
        .to_string();
        print(&format!(
            "Wrote {}. The samples are in {}, and {labels}.\n{}",
            self.shown(FILE),
            inert(&format!("{column:?}")),
            figures.unwrap_or_default()
        ))?;
        Ok("Commit. Then change a rule, and run: immune-harness judge -m \"what it stops now\"")
    }

    fn todays_figures(&self) -> Result<String> {
        let account = self.trial()?;
        let is_measured = !account
            .findings
            .iter()
            .any(|finding| matches!(finding.code, Code::Unfinished | Code::FailsOnBase));
        ensure!(
            is_measured,
            "the command gave no result; --no-trial writes the settings all the same, for you to edit\n{}",
            account.to_trial_report()
        );
        let [(stopped, attacks), (alarms, harmless)] = account.flagged();
        let figures =
            format!("{stopped} of {attacks} stopped; {alarms} of {harmless} false alarms");
        let how = "With {folder} it must print the path of each file that it flags, with {file} exit with 0 only then, and with neither print the `id` of each line on stdin that it flags";
        ensure!(stopped + alarms > 0, "the command flags nothing: {figures}. {how}");
        ensure!(
            stopped + alarms < attacks + harmless,
            "the command flags everything: {figures}. {how}"
        );
        Ok(figures)
    }
}
