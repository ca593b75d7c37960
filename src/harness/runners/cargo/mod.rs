//! `cargo test`, whose unit is a target. It goes by its first source file, as `src/lib.rs`.

mod syntax;

use std::collections::{BTreeMap, BTreeSet};

use immune_forge::change::{Fingerprint, Observed, Outcome, Results, Trouble, TroubleKind};
use serde::Deserialize;

use super::failure::{from_first, last_lines};
use super::recipe::{folders_above, split, strings};
use super::{
    Build, Cases, Choice, Ended, NO_TEST, Recipe, Runner, Survey, Tree, with_lines_replaced,
};
pub use syntax::RustFile;

pub struct Cargo;

/// With this, the Forge's reader knows that no target was left out after one failed.
const EVERY_TARGET_RAN: &str = "error: 1 target failed:\n";

/// What Cargo says of each program that it has built.
#[derive(Deserialize)]
struct Artifact {
    executable: String,
    target: Target,
}

#[derive(Deserialize)]
struct Target {
    src_path: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    lib: Declared,
    test: Vec<Declared>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Declared {
    name: String,
    path: Option<String>,
}

/// The crate that a file lies in.
struct Place<'p> {
    folder: &'p str,
    /// The file's path from there.
    inside: &'p str,
    manifest: Manifest,
}

impl<'p> Place<'p> {
    fn of(file: &'p str, tree: &dyn Tree) -> Self {
        let folder = folders_above(file)
            .find(|folder| tree.has(&format!("{folder}Cargo.toml")))
            .unwrap_or_default();
        let manifest =
            toml::from_str(&tree.read(&format!("{folder}Cargo.toml"))).unwrap_or_default();
        Self { folder, inside: file.split_at(folder.len()).1, manifest }
    }

    fn library(&self) -> &str {
        self.manifest.lib.path.as_deref().unwrap_or("src/lib.rs")
    }

    /// Gives the flag that selects this target, in every crate that has one of its name.
    fn flag(&self) -> String {
        let declared =
            self.manifest.test.iter().find(|test| test.path.as_deref() == Some(self.inside));
        let by_path = self
            .inside
            .strip_prefix("tests/")
            .map(|file| file.trim_end_matches("/main.rs").trim_end_matches(".rs"));
        match declared.map(|test| test.name.as_str()).or(by_path) {
            Some(name) => format!("--test={name}"),
            None if self.inside == self.library() => "--lib".into(),
            None => "--bins".into(),
        }
    }
}

impl Runner for Cargo {
    fn name(&self) -> &'static str {
        "cargo"
    }

    fn recipe(&self, survey: &Survey<'_>) -> Option<Recipe> {
        let mut tests = survey.test_folders(|_| false);
        tests.push("**/snapshots/*.snap".into());
        survey.has("Cargo.toml").then(|| Recipe {
            tests,
            run: "cargo test --workspace --no-fail-fast --message-format=json-render-diagnostics {tests} > {report} 2>&1".into(),
            build: strings(["target"]),
            ..Recipe::default()
        })
    }

    fn files(&self) -> &'static [&'static str] {
        &["**/*.rs"]
    }

    fn runs_units_apart(&self) -> bool {
        true
    }

    fn has_inner_tests(&self) -> bool {
        true
    }

    fn units_of(&self, file: &str, tree: &dyn Tree) -> Vec<String> {
        let place = Place::of(file, tree);
        let roots = match place.inside.split('/').collect::<Vec<_>>().as_slice() {
            ["tests", _] | ["src", "bin", _] => vec![place.inside.to_owned()],
            ["tests", name, ..] => vec![format!("tests/{name}/main.rs")],
            ["src", "bin", name, ..] => vec![format!("src/bin/{name}/main.rs")],
            ["benches" | "examples" | "build.rs", ..] => Vec::new(),
            _ => strings([place.library(), "src/main.rs"]),
        };
        roots
            .into_iter()
            .map(|root| format!("{}{root}", place.folder))
            .filter(|root| tree.has(root))
            .collect()
    }

    fn defines_tests(&self, source: &str) -> bool {
        source.lines().any(|line| line.trim_start().starts_with("#[") && line.contains("test]"))
    }

    fn without_test_at(&self, file: &str, source: &str, line: usize) -> Option<String> {
        let lines = file.ends_with(".rs").then(|| syntax::test_function_at(source, line))??;
        Some(with_lines_replaced(source, lines, ""))
    }

    fn arguments(&self, choice: &Choice<'_>) -> Vec<String> {
        // Leaving out crates with `-p` would change the features, and build everything again.
        let targets: BTreeSet<_> =
            choice.units.iter().map(|unit| Place::of(unit, choice.tree).flag()).collect();
        let name = match choice.cases {
            Cases::All => None,
            Cases::One(name) if !name.starts_with('-') => Some(name),
            _ => Some(NO_TEST),
        };
        let names = name.into_iter().flat_map(|name| ["--", "--exact", name]);
        targets.into_iter().chain(names.map(str::to_owned)).collect()
    }

    fn environment(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("CARGO_TERM_COLOR", "never"),
            ("CARGO_TERM_QUIET", "false"),
            ("CARGO_TERM_VERBOSE", "false"),
            ("RUST_BACKTRACE", "0"),
        ]
    }

    fn build(&self) -> Build {
        Build::Exact
    }

    fn read(&self, ended: &Ended<'_>) -> Results {
        let output = String::from_utf8_lossy(ended.report);
        let (before, sections) = sections(&output);
        if sections.is_empty() {
            return match from_first(&before, |line| line.starts_with("error")) {
                Some(error) => Results::troubled(TroubleKind::Unbuilt, error),
                None => Results::troubled(
                    TroubleKind::CutShort,
                    format!("Cargo ran no test:\n{}", last_lines(&before)),
                ),
            };
        }
        let mut results = Results::default();
        for (unit, section) in &sections {
            results.join(read_section(ended, unit.as_deref(), section));
        }
        if ended.exit_code != 0 && !results.has_failures() && results.trouble.is_none() {
            results.trouble =
                Some(Trouble { kind: TroubleKind::CutShort, text: last_lines(&output) });
        }
        results
    }
}

/// Gives the compiler's output, and then that of each target. Doctests are in no target.
fn sections(output: &str) -> (String, Vec<(Option<String>, String)>) {
    let (mut built, mut before, mut sections) =
        (BTreeMap::new(), String::new(), Vec::<(_, String)>::new());
    for line in output.split_inclusive('\n') {
        // What a test's child printed may stand before Cargo's own words.
        let program = line
            .split_once("  Running ")
            .and_then(|(_, rest)| rest.trim_end().rsplit('/').next()?.strip_suffix(')'));
        if let Some(unit) = program.and_then(|program| built.remove(program)) {
            sections.push((Some(unit), String::new()));
        } else if line.contains("   Doc-tests ") {
            sections.push((None, String::new()));
        } else if let Some((_, section)) = sections.last_mut() {
            section.push_str(line);
        } else if let Ok(Artifact { executable, target }) = serde_json::from_str(line) {
            built.insert(split(&executable).1.to_owned(), target.src_path);
        } else if !line.starts_with('{') {
            before.push_str(line);
        }
    }
    (before, sections)
}

fn read_section(ended: &Ended<'_>, unit: Option<&str>, section: &str) -> Results {
    let has_failed = section.lines().any(|line| {
        line.starts_with("error: test failed") || line.starts_with("error: doctest failed")
    });
    let start = section
        .match_indices("running ")
        .map(|(at, _)| section.split_at(at))
        .find(|(before, _)| before.is_empty() || before.ends_with('\n'));
    let Some((_, tests)) = start else {
        // A target with `harness = false` answers only by its exit code.
        let (name, mut results) = (unit.unwrap_or("doctests"), Results::default());
        let outcome = if has_failed { Outcome::Failed } else { Outcome::Passed };
        results.add(Observed {
            message: if has_failed { last_lines(section) } else { String::new() },
            ..Observed::new(name, Fingerprint::of(&name), outcome)
        });
        return results;
    };
    let mut results =
        ended.results_of([tests, EVERY_TARGET_RAN].concat().as_bytes(), i32::from(has_failed));
    if let Some(trouble) = &mut results.trouble {
        trouble.text =
            from_first(section, |line| line.contains("fatal") || line.contains("signal"))
                .unwrap_or_else(|| last_lines(section));
    }
    match unit {
        Some(unit) => results.within(unit),
        None => results,
    }
}
