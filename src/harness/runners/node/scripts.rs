//! What the scripts in package.json run.

use serde_json::Value;

use super::source;
use crate::runners::recipe::{is_in_test_folder, split};

const SCRIPT_RUNNERS: [&str; 7] =
    ["concurrently", "npm", "npm-run-all", "pnpm", "run-p", "run-s", "yarn"];
/// The word after one of these is its value, even if it is the path of a test file.
const TAKE_A_PATH: [&str; 10] = [
    "-r",
    "--require",
    "--import",
    "--loader",
    "--experimental-loader",
    "--config",
    "--file",
    "--ignore",
    "--exclude",
    "--env-file",
];
/// These choose another report, or end the run early. The next list's take a value.
const DROPPED: [&str; 8] =
    ["--test", "--bail", "-b", "--watch", "-w", "--parallel", "-p", "--experimental-test-coverage"];
pub const REPORT_OPTIONS: [&str; 7] = [
    "-R",
    "--reporter",
    "-O",
    "--reporter-option",
    "--reporter-options",
    "--test-reporter",
    "--test-reporter-destination",
];

type Words<'m> = Vec<&'m str>;

pub struct Scripts<'m> {
    /// The commands of the `test` script, and of each script that it leads to.
    pub of_test: Vec<Words<'m>>,
    others: Vec<Words<'m>>,
}

impl<'m> Scripts<'m> {
    /// With a `call`, it has only that command of the test script.
    pub fn of(manifest: &'m Value, call: Option<usize>) -> Self {
        let scripts = manifest.get("scripts").and_then(Value::as_object).into_iter().flatten();
        let mut left: Vec<_> = scripts
            .filter(|(name, _)| !name.contains("watch") && !name.contains("browser"))
            .filter_map(|(name, script)| Some((name.as_str(), script.as_str()?)))
            .collect();
        let of_test = take_commands("test", &mut left);
        if let Some(call) = call {
            return Self {
                of_test: Vec::from_iter(of_test.get(call).cloned()),
                others: Vec::new(),
            };
        }
        Self {
            of_test,
            others: left.into_iter().flat_map(|(_, script)| commands(script)).collect(),
        }
    }

    pub fn test_runs(&self, word: &str) -> bool {
        self.of_test.iter().any(|words| position_of(words, word).is_some())
    }

    /// Gives the first command that has this word, under the test script or else in another.
    pub fn command_with(&self, word: &str) -> Option<Words<'m>> {
        let mut all = self.of_test.iter().chain(&self.others);
        all.find(|words| position_of(words, word).is_some()).cloned()
    }

    /// Gives the words from `node` to the program's path, if the script has them.
    pub fn through_node(&self, program: &str) -> Option<String> {
        let words = self.command_with(program)?;
        Some(words.get(position_of(&words, "node")?..=position_of(&words, program)?)?.join(" "))
            .filter(|start| !start.is_empty())
    }

    /// Gives the options that the project runs a program with, and the tests that it names.
    pub fn options_and_tests(&self, word: &str) -> Option<(String, Option<String>)> {
        let (options, named) = arguments(&self.command_with(word)?, word);
        Some((options, (!named.is_empty()).then(|| named.join(" "))))
    }
}

fn commands(script: &str) -> impl Iterator<Item = Words<'_>> {
    script.split(['&', '|', ';', '>']).map(|command| command.split_whitespace().collect())
}

/// Takes the scripts that a name such as `test:*` stands for out of `left`, and those that they run.
fn take_commands<'m>(wanted: &str, left: &mut Vec<(&'m str, &'m str)>) -> Vec<Words<'m>> {
    let is_meant = |name: &str| match wanted.split_once('*') {
        Some((start, _)) => name.starts_with(start),
        None => name == wanted,
    };
    let taken: Vec<_> = left.extract_if(.., |(name, _)| is_meant(name)).collect();
    let mut found = Vec::new();
    for words in taken.into_iter().flat_map(|(_, script)| commands(script)) {
        match words.iter().position(|word| SCRIPT_RUNNERS.contains(word)) {
            None => found.push(words),
            Some(runner) => {
                let names = words.iter().skip(runner + 1);
                let names =
                    names.map(|name| name.trim_matches(['"', '\'']).trim_start_matches("npm:"));
                let inner: Vec<_> = names.flat_map(|name| take_commands(name, left)).collect();
                // `yarn jest` names a program, and no script.
                found.extend(if inner.is_empty() { vec![words] } else { inner });
            }
        }
    }
    found
}

/// Gives a command's options for the program, and the tests that it names.
fn arguments<'m>(words: &[&'m str], word: &str) -> (String, Vec<&'m str>) {
    let program = position_of(words, if word == "--test" { "node" } else { word });
    let mut rest = words.iter().skip(program.map_or(1, |program| program + 1)).copied();
    // tsx is Node with a loader.
    let is_tsx = words.contains(&"tsx") && program.is_none();
    let (mut options, mut named) =
        (String::from(if is_tsx { "--import tsx " } else { "" }), Vec::new());
    while let Some(word) = rest.next() {
        let flag = word.split('=').next().unwrap_or(word);
        let is_path = word.contains(['/', '*'])
            || source::is_test(word)
            || is_in_test_folder(&format!("{word}/"));
        if REPORT_OPTIONS.contains(&flag) {
            rest.by_ref().take(usize::from(flag == word)).for_each(drop);
        } else if TAKE_A_PATH.contains(&word) {
            options += &format!("{word} {} ", rest.next().unwrap_or_default());
        } else if is_path && !word.starts_with('-') {
            named.push(word);
        } else if !DROPPED.contains(&word) {
            options += &format!("{word} ");
        }
    }
    (options, named)
}

/// Finds a program by its name or its path, or a flag.
fn position_of(words: &[&str], wanted: &str) -> Option<usize> {
    words
        .iter()
        .position(|word| split(word).1.trim_start_matches('_').trim_end_matches(".js") == wanted)
}
