//! `go test`. It builds a whole package, and runs a file's tests by their names.

use std::collections::BTreeSet;

use immune_forge::change::{Results, Trouble, TroubleKind};
use serde::Deserialize;

use super::failure::{from_first, last_lines};
use super::recipe::{folders_above, split, strings};
use super::{Build, Choice, Ended, Recipe, Runner, Survey, Tree, exactly, with_lines_replaced};

pub struct Go;

const FILES: [&str; 3] = ["**/*_test.go", "!**/testdata/**", "!vendor/**"];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    output: String,
}

impl Runner for Go {
    fn name(&self) -> &'static str {
        "go"
    }

    fn recipe(&self, survey: &Survey<'_>) -> Option<Recipe> {
        let is_workspace = survey.has("go.work");
        if !is_workspace && !survey.has("go.mod") {
            return None;
        }
        // Any folder may be a package of the product, so only those with no Go code are taken.
        let has_code = |glob: &String| {
            let folder = format!("/{}", glob.trim_start_matches("**/").trim_end_matches("**"));
            survey.files.iter().any(|file| {
                file.ends_with(".go")
                    && !file.ends_with("_test.go")
                    && format!("/{file}").contains(&folder)
                    && !folder.starts_with("/test/")
                    && !folder.starts_with("/tests/")
            })
        };
        let mut tests = BTreeSet::from_iter(
            survey
                .test_folders(|file| file.ends_with("_test.go"))
                .into_iter()
                .filter(|glob| !has_code(glob)),
        );
        tests.extend(strings(["**/*_test.go", "**/testdata/**"]));
        let mut recipe = Recipe {
            tests: tests.into_iter().collect(),
            run: "go test -json -count=1 {tests} > {report}".into(),
            // `./...` leaves out a workspace's other modules.
            all: is_workspace.then(|| "work".into()),
            ..Recipe::default()
        };
        let workspace = survey.read("go.work");
        let is_apart = |module: &&str| {
            !module.is_empty()
                && !module.contains("testdata/")
                && !workspace.contains(module.trim_end_matches('/'))
        };
        let apart: Vec<_> = survey.folders_with("go.mod").filter(is_apart).collect();
        if !apart.is_empty() {
            recipe.files = FILES
                .into_iter()
                .map(String::from)
                .chain(apart.iter().map(|module| format!("!{}**", globset::escape(module))))
                .collect();
            recipe.remarks.push(format!(
                "These are modules of their own, whose tests this does not run: {}",
                apart.join(" ")
            ));
        }
        Some(recipe)
    }

    fn files(&self) -> &'static [&'static str] {
        &FILES
    }

    fn runs_units_apart(&self) -> bool {
        true
    }

    fn units_of(&self, file: &str, tree: &dyn Tree) -> Vec<String> {
        Vec::from_iter((!self.titles(file, tree).is_empty()).then(|| file.to_owned()))
    }

    /// gofmt starts each function at the left margin.
    fn titles(&self, unit: &str, tree: &dyn Tree) -> Vec<String> {
        let source = tree.read(unit);
        let names = source.lines().filter_map(|line| line.strip_prefix("func ")?.split('(').next());
        let is_run = |name: &&str| {
            *name != "TestMain"
                && ["Test", "Example", "Fuzz"].iter().any(|kind| name.starts_with(kind))
        };
        names.filter(is_run).map(String::from).collect()
    }

    /// This is the package's import path.
    fn case_prefix(&self, unit: &str, tree: &dyn Tree) -> String {
        let folder = split(unit).0;
        let module = folders_above(folder)
            .find(|above| tree.has(&format!("{above}go.mod")))
            .unwrap_or_default();
        let manifest = tree.read(&format!("{module}go.mod"));
        let path = manifest
            .lines()
            .find_map(|line| line.strip_prefix("module")?.split_whitespace().next());
        let inside = folder.strip_prefix(module).unwrap_or_default();
        format!("{}/{inside}", path.unwrap_or_default().trim_matches('"'))
            .trim_end_matches('/')
            .to_owned()
    }

    fn defines_tests(&self, source: &str) -> bool {
        source
            .lines()
            .any(|line| line.starts_with("func Test") && !line.starts_with("func TestMain("))
    }

    /// gofmt starts and ends each function at the left margin.
    fn without_test_at(&self, file: &str, source: &str, line: usize) -> Option<String> {
        let lines: Vec<_> =
            source.lines().zip(1..).filter(|_| file.ends_with("_test.go")).collect();
        let (before, after) = lines.split_at_checked(line)?;
        let (heading, start) = *before.iter().rfind(|(text, _)| {
            ["func ", "import ", "const ", "type ", "var "]
                .iter()
                .any(|word| text.starts_with(word))
        })?;
        let (own, _) = *before.last()?;
        if heading.starts_with("import ") {
            // Only a test that is now gone used this import.
            let keyword = if start == line { "import " } else { "" };
            return Some(with_lines_replaced(
                source,
                line..=line,
                &format!("{keyword}_ \"{}\"", own.split('"').nth(1)?),
            ));
        }
        let is_test = ["Test", "Benchmark", "Example", "Fuzz"]
            .iter()
            .any(|kind| heading.starts_with(&format!("func {kind}")))
            && !heading.starts_with("func TestMain(");
        let end = if heading.ends_with('}') {
            start
        } else {
            after.iter().find(|(text, _)| *text == "}")?.1
        };
        is_test.then(|| with_lines_replaced(source, start..=end, ""))
    }

    fn all_arguments(&self, _: &BTreeSet<String>) -> Vec<String> {
        strings(["./..."])
    }

    fn arguments(&self, choice: &Choice<'_>) -> Vec<String> {
        let of_files = || {
            let titles = choice.units.iter().flat_map(|unit| self.titles(unit, choice.tree));
            format!("^({})$", Vec::from_iter(titles).join("|"))
        };
        let pattern =
            choice.name_pattern(|name| name.split('/').map(exactly).collect::<Vec<_>>().join("/"));
        let packages = choice.units.iter().map(|unit| format!("./{}", split(unit).0));
        let run = format!("-run={}", pattern.unwrap_or_else(of_files));
        [run].into_iter().chain(BTreeSet::from_iter(packages)).collect()
    }

    fn build(&self) -> Build {
        Build::Exact
    }

    fn read(&self, ended: &Ended<'_>) -> Results {
        let mut results = ended.results_of(ended.report, ended.exit_code);
        if results.trouble.is_some() {
            // Since Go 1.24 the compiler's words are events. Before, they went to stderr.
            let events = ended
                .report
                .split(|byte| *byte == b'\n')
                .filter_map(|line| serde_json::from_slice::<Event>(line).ok());
            let (said, printed): (Vec<_>, Vec<_>) =
                events.partition(|event| event.action == "build-output");
            let said = String::from_iter(said.into_iter().map(|event| event.output));
            let panic = printed.iter().find(|event| event.output.starts_with("panic: "));
            if let Some(text) = from_first(&(said + ended.log), |line| line.contains(".go:")) {
                results.trouble = Some(Trouble { kind: TroubleKind::Unbuilt, text });
            } else if let Some((trouble, panic)) = results.trouble.as_mut().zip(panic) {
                trouble.text = format!("it ended with {}", last_lines(&panic.output));
            }
        }
        results
    }
}
