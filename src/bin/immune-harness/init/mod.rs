//! Writes immune.toml for a project that it recognises, and an outline for any other.

mod compiled;
mod node;
mod python;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use immune_forge::change::inert;

use crate::git::Repository;
use crate::output::print;
use crate::settings;

const OUTLINE: &str = r#"# The files of the defense. Every other file is the exam.
# code = ["src/**", "!src/**/tests/**"]

# Ignored folders that the tests need.
# link = ["node_modules"]

# A command that writes a report: JUnit XML, TAP, promptfoo and others.
# [[suite]]
# run = "make test JUNIT={report}"
# attacks = ["*traversal*"]

# One case, by exit code.
# [[suite]]
# run = "make lint"

# One case for each file, by exit code.
# [[suite]]
# each = "samples/bad/*"
# run = "./detect {file}"
# pass = [0]
# fail = [1]
# attacks = ["*"]
"#;

/// What is known about a project before its kind is.
struct Survey<'s> {
    root: &'s Path,
    files: Vec<String>,
}

/// Settings that fit one kind of project.
#[derive(Default)]
struct Recipe {
    tool: &'static str,
    code: Vec<String>,
    link: Vec<String>,
    run: String,
    canary: Option<Canary>,
    /// What the user should know. It is printed, and written as a comment.
    remarks: Vec<&'static str>,
}

struct Canary {
    path: String,
    source: String,
    run: String,
}

pub fn init() -> Result<()> {
    let repository = Repository::discover(".".as_ref())?;
    let survey = Survey { root: &repository.root, files: repository.working_files()? };
    ensure!(
        !survey.root.join(settings::FILE).exists(),
        "immune.toml exists already, and was left as it is"
    );
    let name = survey.root.file_name().map_or("defense".into(), |name| name.to_string_lossy());
    let heading = format!(
        "# The name under which the ledger remembers attacks. Keep it the same.\ndefense = {}\n\n",
        toml_string(&name)
    );

    let recognisers = [compiled::cargo, compiled::go, python::pytest, node::recognise];
    let Some(mut recipe) = recognisers.iter().find_map(|recognise| recognise(&survey)) else {
        survey.create(settings::FILE, &(heading + OUTLINE))?;
        return print(
            "Wrote an outline to immune.toml, as no pytest, node:test, tape, jest, vitest, Go or Cargo tests were found.\nnext: Fill in `code` and one [[suite]].\n",
        );
    };
    recipe.canary.take_if(|canary| survey.root.join(&canary.path).exists());
    let mut said = format!(
        "Wrote immune.toml for {}.\n  code: {}\n  run: {}\n",
        recipe.tool,
        inert(&recipe.code.join(" ")),
        inert(&recipe.run)
    );
    if let Some(canary) = &recipe.canary {
        survey.create(&canary.path, &canary.source)?;
        said += &format!(
            "Wrote {}, whose tests must fail. They show that the code has not silenced the test runner.\n",
            inert(&canary.path)
        );
    }
    survey.create(settings::FILE, &(heading + &recipe.to_toml()))?;
    said.extend(recipe.remarks.iter().map(|remark| format!("note: {remark}\n")));
    print(
        &(said
            + "next: Check `code`, and commit. Then write a failing test and its fix, and run: immune-harness judge -m \"what holds now\"\n"),
    )
}

fn toml_string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

impl Recipe {
    fn to_toml(&self) -> String {
        let list = |items: &[String]| {
            items.iter().map(|it| toml_string(it)).collect::<Vec<_>>().join(", ")
        };
        let mut text = format!(
            "# The files of the defense. Every other file is the exam.\ncode = [{}]\n",
            list(&self.code)
        );
        if !self.link.is_empty() {
            text += &format!(
                "\n# Ignored folders that the tests need.\nlink = [{}]\n",
                list(&self.link)
            );
        }
        text.push('\n');
        text.extend(self.remarks.iter().map(|remark| format!("# {remark}\n")));
        text += &format!(
            "[[suite]]\nrun = {}\n# attacks = [\"*traversal*\"]\n",
            toml_string(&self.run)
        );
        text.extend(
            self.canary
                .iter()
                .map(|it| format!("\n[[suite]]\ncanary = true\nrun = {}\n", toml_string(&it.run))),
        );
        text
    }
}

impl Survey<'_> {
    fn has(&self, path: &str) -> bool {
        self.files.iter().any(|file| file == path)
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_default()
    }

    fn create(&self, path: &str, text: &str) -> Result<()> {
        let path = self.root.join(path);
        path.parent().map(fs::create_dir_all).transpose()?;
        let written = File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.with_context(|| format!("could not write {}", path.display()))
    }

    /// Gives a pattern for each top folder that has a source file, and is not beside the product.
    fn source_folders(&self, is_source: impl Fn(&str) -> bool) -> BTreeSet<String> {
        const BESIDE: [&str; 13] = [
            "bench",
            "benches",
            "benchmark",
            "benchmarks",
            "ci",
            "doc",
            "docs",
            "example",
            "examples",
            "fuzz",
            "node_modules",
            "scripts",
            "tools",
        ];
        let tops = self
            .files
            .iter()
            .filter(|file| is_source(file))
            .filter_map(|file| file.split_once('/'));
        let tops = tops
            .map(|it| it.0)
            .filter(|top| !top.starts_with('.') && !BESIDE.contains(top) && !is_test_folder(top));
        tops.map(|top| format!("{}/**", globset::escape(top))).collect()
    }
}

fn is_test_folder(name: &str) -> bool {
    matches!(name, "test" | "tests" | "testing" | "spec" | "specs" | "__tests__")
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Excludes each test folder that lies inside another folder, with its helpers and data.
fn inner_test_folders(tests: &[&String]) -> BTreeSet<String> {
    let folders = tests.iter().filter_map(|test| {
        let parts: Vec<_> = test.split('/').collect();
        let depth =
            parts.iter().position(|part| is_test_folder(part)).filter(|depth| *depth > 0)?;
        Some(format!("!{}/**", globset::escape(&parts.get(..=depth)?.join("/"))))
    });
    folders.collect()
}
