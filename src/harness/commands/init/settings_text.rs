//! Writes the suites that were found as the text of immune.toml.

use std::collections::BTreeSet;

use immune_forge::change::inert;

use crate::runners::{Canary, Found, Recipe, Runner, UNKNOWN};

pub fn toml_string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// An empty list is left out, with its comment.
pub fn list<'i>(comment: &str, key: &str, items: impl IntoIterator<Item = &'i String>) -> String {
    let mut seen = BTreeSet::new();
    let items: Vec<_> =
        items.into_iter().filter(|item| seen.insert(*item)).map(|item| toml_string(item)).collect();
    if items.is_empty() {
        String::new()
    } else {
        format!("{comment}{key} = [{}]\n", items.join(", "))
    }
}

fn command(runner: &dyn Runner, run: &str) -> String {
    let runner =
        (runner.name() != UNKNOWN.name()).then(|| format!("runner = \"{}\"\n", runner.name()));
    format!("{}run = {}\n", runner.unwrap_or_default(), toml_string(run))
}

pub fn of_suites(found: &[Found]) -> String {
    let all =
        |pick: fn(&Recipe) -> &Vec<String>| found.iter().flat_map(move |(_, recipe)| pick(recipe));
    let mut text = list(
        "# The tests, with their helpers and data. Every other file is code.\n",
        "tests",
        all(|recipe| &recipe.tests),
    );
    text += &list("\n# What git ignores and the tests need.\n", "link", all(|recipe| &recipe.link));
    text += &list(
        "\n# What the command builds, and may keep from one run to the next.\n",
        "build",
        all(|recipe| &recipe.build),
    );
    let mut names = BTreeSet::new();
    for (runner, recipe) in found {
        text.push('\n');
        text.extend(recipe.remarks.iter().map(|remark| format!("# {}\n", inert(remark))));
        text += "[[suite]]\n";
        for folder in recipe.folder.iter().map(|folder| toml_string(folder)) {
            text.extend(names.insert(folder.clone()).then(|| format!("name = {folder}\n")));
            text += &format!("folder = {folder}\n");
        }
        text += &command(*runner, &recipe.run);
        text.extend(recipe.all.iter().map(|all| {
            format!("# What {{tests}} stands for in a whole run.\nall = {}\n", toml_string(all))
        }));
        text += &list("# The files that can be run alone.\n", "files", &recipe.files);
    }
    text
}

pub fn of_canary(runner: &dyn Runner, canary: &Canary) -> String {
    format!("\n[[suite]]\ncanary = true\n{}", command(runner, &canary.run))
}
