//! What package.json and the test files say about how a project is tested.

use std::collections::BTreeSet;

use immune_forge::change::shell_word;
use serde_json::Value;

use super::scripts::Scripts;
use super::{siblings, source};
use crate::runners::recipe::{OUTPUT_FOLDERS, folders_above, is_in_test_folder, split};
use crate::runners::{Survey, Tree};

pub const RUNNERS: [&str; 7] = ["vitest", "jest", "mocha", "jasmine", "ava", "uvu", "--test"];
/// The later ones often do something else as well, such as lint.
const BUILD_SCRIPTS: [&str; 4] = ["build", "compile", "pretest", "prepare"];

pub struct Package<'p> {
    pub survey: &'p Survey<'p>,
    pub manifest: Value,
    /// Each of the project's files and folders, as an import may spell it.
    modules: BTreeSet<&'p str>,
    /// Each test file, with its text.
    pub tests: Vec<(&'p str, String)>,
}

impl<'p> Package<'p> {
    pub fn new(survey: &'p Survey<'p>) -> Self {
        let manifest = serde_json::from_str(&survey.read("package.json")).unwrap_or_default();
        let tests = survey
            .files
            .iter()
            .filter(|file| source::is_test(file))
            .map(|file| (file.as_str(), survey.read(file)))
            .collect();
        let folders = survey.files.iter().flat_map(|file| folders_above(file));
        let mut modules = BTreeSet::from_iter(folders.map(|folder| folder.trim_end_matches('/')));
        modules.extend(survey.files.iter().map(|file| as_imported(file)));
        Self { survey, manifest, modules, tests }
    }

    /// Gives the package if its tests are for this runner.
    pub fn using(survey: &'p Survey<'p>, runner: &str) -> Option<Self> {
        survey.files.iter().find(|file| source::is_test(file) || *file == "package.json")?;
        let package = Self::new(survey);
        // A project may depend on a second runner for some other purpose.
        let is_otherwise_run =
            RUNNERS.iter().any(|other| package.scripts().command_with(other).is_some());
        let is_present = package.depends_on(runner) || package.loads(runner);
        let is_run = package
            .scripts()
            .command_with(if runner == "node:test" { "--test" } else { runner })
            .is_some();
        (is_run || (is_present && !is_otherwise_run && survey.call.is_none())).then_some(package)
    }

    pub fn loads(&self, name: &str) -> bool {
        self.tests.iter().any(|(_, text)| source::loads(text, name))
    }

    pub fn depends_on(&self, name: &str) -> bool {
        ["devDependencies", "dependencies"]
            .iter()
            .any(|list| self.manifest.get(list).and_then(|list| list.get(name)).is_some())
    }

    /// Gives the nearest node_modules that holds this path. A workspace has one at its top.
    fn modules_with(&self, path: &str) -> String {
        let mut folders = (0..=self.survey.depth).map(|up| "../".repeat(up) + "node_modules");
        folders
            .find(|folder| self.survey.root.join(folder).join(path).exists())
            .unwrap_or("node_modules".into())
    }

    pub fn major_version(&self, name: &str) -> Option<u32> {
        let installed: Value = serde_json::from_str(
            &self.survey.read(&format!("{}/{name}/package.json", self.modules_with(name))),
        )
        .ok()?;
        installed.get("version")?.as_str()?.split('.').next()?.parse().ok()
    }

    /// jest 28 and 29 report a `test.failing` as a pass.
    pub fn hides_expected_failures(&self) -> bool {
        let mut settings = self
            .survey
            .files
            .iter()
            .filter(|file| file.starts_with("jest.config.") || *file == "package.json");
        matches!(self.major_version("jest"), Some(28 | 29))
            && !settings.any(|file| self.survey.read(file).contains("testRunner"))
    }

    pub fn scripts(&self) -> Scripts<'_> {
        Scripts::of(&self.manifest, self.survey.call)
    }

    /// Gives what must stand before the program: the build, and the variables that the script sets.
    pub fn preparation(&self, word: &str) -> String {
        let words = self.scripts().command_with(word).unwrap_or_default();
        let settings = words
            .iter()
            .filter(|word| **word != "cross-env")
            .take_while(|word| word.contains('=') && !word.starts_with('-'));
        let mut preparation =
            if self.has_aliases() { String::new() } else { siblings::build_steps(self.survey) };
        preparation.extend(self.build_steps(word));
        preparation.extend(settings.map(|setting| format!("{setting} ")));
        preparation
    }

    /// Gives the command for an installed program, with those of the script's flags that are `kept`.
    pub fn command(&self, program: &str, options: &str, kept: &[&str]) -> String {
        format!(
            "{}{}{}",
            self.preparation(program),
            self.program(program, options),
            self.flags(program, kept)
        )
    }

    /// Where the script starts the program through Node, to give Node a flag, so does this.
    pub fn program(&self, program: &str, options: &str) -> String {
        let path = format!(".bin/{program}");
        let mut start = self
            .scripts()
            .through_node(program)
            .unwrap_or_else(|| format!("{}/{path}", self.modules_with(&path)));
        // npm would put each of these in a variable.
        let config = self.manifest.get("config").and_then(Value::as_object);
        for (name, value) in config.into_iter().flatten().rev() {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            start = start.replace(&format!("$npm_package_config_{name}"), &shell_word(&value));
        }
        format!("{start} {options}")
    }

    pub fn flags(&self, program: &str, kept: &[&str]) -> String {
        let words = self.scripts().command_with(program).unwrap_or_default();
        let flags =
            words.iter().enumerate().filter_map(|(position, word)| match word.split_once('=') {
                Some((flag, _)) => kept.contains(&flag).then(|| format!(" {word}")),
                None => Some(format!(" {word} {}", words.get(position + 1)?))
                    .filter(|_| kept.contains(word)),
            });
        flags.collect()
    }

    /// The command leaves the coverage tool out, but still needs what that loads, such as Babel.
    pub fn preloaded_by_nyc(&self) -> String {
        let files = [".nycrc", ".nycrc.json"]
            .map(|file| serde_json::from_str(&self.survey.read(file)).ok());
        let settings = files
            .iter()
            .flatten()
            .chain(self.manifest.get("nyc"))
            .filter(|_| self.scripts().test_runs("nyc"));
        let modules = settings.filter_map(|settings| settings.get("require")?.as_array()).flatten();
        modules
            .filter_map(Value::as_str)
            .map(|module| format!("--require {} ", shell_word(module)))
            .collect()
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.manifest.get(name)?.as_str()
    }

    /// Whether only a build makes this. A fixture that a test writes is not the build's, nor is an
    /// import that has gone stale.
    pub fn is_built(&self, path: &str) -> bool {
        let path = path.trim_start_matches("./");
        let top = path.split('/').next().unwrap_or_default();
        let is_output = || {
            (OUTPUT_FOLDERS.contains(&top) && !self.modules.contains(top))
                || (self.survey.would_ignore)(&format!("{}.js", as_imported(path)))
        };
        let is_other = is_in_test_folder(path) || path.contains("node_modules/");
        !self.modules.contains(as_imported(path)) && !is_other && is_output()
    }

    /// Whether the runner's settings may lead the package's own name to its sources.
    fn has_aliases(&self) -> bool {
        let is_settings = |file: &&String| {
            ["jest.config.", "vite.config.", "vitest.config."]
                .iter()
                .any(|start| file.starts_with(start))
        };
        let texts = self.survey.files.iter().filter(is_settings).map(|file| self.survey.read(file));
        let text = String::from_iter(texts);
        text.contains("alias") || text.contains("moduleNameMapper")
    }

    /// Whether the tests load files that only a build makes.
    pub fn needs_build(&self) -> bool {
        let is_main_built = self.field("main").is_some_and(|main| self.is_built(main));
        let loads_built = |(file, text): &(&str, String)| {
            let mut paths = source::loaded(text)
                .filter(|specifier| specifier.starts_with('.'))
                .filter_map(|specifier| source::resolve(file, specifier));
            paths.any(|path| self.is_built(&path) || (path.is_empty() && is_main_built))
        };
        let loads_itself = self.field("name").is_some_and(|name| self.loads(name));
        let exports = self.manifest.get("exports").map(Value::to_string).unwrap_or_default();
        let is_script = |path: &&str| path.ends_with("js") && !path.contains('*');
        let is_entry_built =
            is_main_built || exports.split('"').filter(is_script).any(|path| self.is_built(path));
        self.tests.iter().any(loads_built)
            || (is_entry_built && loads_itself && !self.has_aliases())
    }

    /// Gives what the test script has before the runner's call, as it is written, or else the build script.
    fn build_steps(&self, runner: &str) -> Option<String> {
        let scripts = self.manifest.get("scripts").filter(|_| self.needs_build())?;
        let steps = Vec::from_iter(
            scripts.get("test").and_then(Value::as_str).unwrap_or_default().split(" && "),
        );
        let call = steps.iter().position(|step| {
            let inner = step.strip_prefix("npm run ").and_then(|name| scripts.get(name)?.as_str());
            inner.unwrap_or(step).split_whitespace().any(|word| split(word).1 == runner)
        });
        let pretest = scripts.get("pretest").map(|_| "npm run pretest");
        Some(match call.map(|call| steps.split_at(call).0).filter(|before| !before.is_empty()) {
            Some(before) => {
                let before = Vec::from_iter(pretest.iter().chain(before).copied()).join(" && ");
                format!("export PATH=\"$PWD/node_modules/.bin:$PATH\" && {before} && ")
            }
            None => format!(
                "npm run {} && ",
                BUILD_SCRIPTS.into_iter().find(|name| scripts.get(name).is_some())?
            ),
        })
    }

    /// Gives globs for the test files that have such a text, and for new ones beside them.
    pub fn globs_for(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let globs = self.tests.iter().filter(|(_, text)| is_wanted(text)).map(|(file, _)| {
            let (folder, name) = split(file);
            let from_word = [".test.", ".spec.", "-test.", "_test.", "Spec."]
                .iter()
                .find_map(|word| name.rfind(word));
            let ending = from_word
                .or(name.rfind('.').filter(|_| is_in_test_folder(file)))
                .map(|start| name.split_at(start).1);
            ending.map_or(shell_word(file), |ending| {
                format!("{}*{}", shell_word(folder), shell_word(ending))
            })
        });
        Vec::from_iter(BTreeSet::from_iter(globs))
    }
}

fn as_imported(path: &str) -> &str {
    source::module(path).trim_end_matches(".json")
}
