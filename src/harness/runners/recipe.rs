//! What `init` knows of a project, and what a runner proposes for it or for a script.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// A folder with one of these names holds tests, or what they need, wherever it is.
const TEST_FOLDERS: [&str; 2] = ["tests", "__tests__"];
const DATA_FOLDERS: [&str; 6] =
    ["__fixtures__", "__mocks__", "__snapshots__", "test-data", "test_data", "testdata"];
/// These may be part of the product, as in `django/test`, so they count only where they hold tests.
const LIKELY_TEST_FOLDERS: [&str; 6] = ["test", "testing", "spec", "specs", "e2e", "test_utils"];
/// At the top, these count unless the code uses them.
const LIKELY_DATA_FOLDERS: [&str; 3] = ["fixtures", "mocks", "snapshots"];

/// Where git ignores one of these, the project builds it.
pub const OUTPUT_FOLDERS: [&str; 5] = ["dist", "build", "lib", "out", "target"];
pub const C_TESTS: &str =
    "**/{test,tests,test_*,test-*,*_test,*_tests,*_unittest}.{c,cc,cpp,cxx,h,hpp}";
pub const MANIFESTS: [&str; 10] = [
    "CMakeLists.txt",
    "Cargo.toml",
    "Gemfile",
    "go.mod",
    "go.work",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
];

/// Some version of the project's files, by their paths from its folder.
pub trait Tree {
    fn has(&self, file: &str) -> bool;

    fn names(&self) -> Vec<&str>;

    /// A file that is missing is empty.
    fn read(&self, file: &str) -> String;
}

pub struct Survey<'s> {
    pub root: &'s Path,
    /// How far the project's folder lies below the top of the repository.
    pub depth: usize,
    /// The files that git tracks or would, in order.
    pub files: Vec<String>,
    pub ignored: Vec<String>,
    /// Whether git would ignore a file at this path, if there were one.
    pub would_ignore: &'s dyn Fn(&str) -> bool,
    /// With this, only that command of the test script is looked at.
    pub call: Option<usize>,
}

#[derive(Default)]
pub struct Recipe {
    /// The member of a workspace that it is for.
    pub folder: Option<String>,
    pub tests: Vec<String>,
    pub link: Vec<String>,
    pub build: Vec<String>,
    pub run: String,
    /// It is empty if the runner's usual globs fit.
    pub files: Vec<String>,
    pub all: Option<String>,
    pub canary: Option<Canary>,
    /// What the user should know. It is printed, and written as a comment.
    pub remarks: Vec<String>,
}

pub struct Canary {
    pub path: String,
    pub source: String,
    pub run: String,
}

/// What is known of a script that is about to be stored.
pub struct AttackScript<'s> {
    pub name: &'s str,
    pub text: &'s str,
    /// Where it lies in the project, unless it came from outside.
    pub place: Option<&'s str>,
    pub tree: &'s dyn Tree,
    /// The commands of the project's suites.
    pub commands: &'s [&'s str],
}

#[derive(Default)]
pub struct Launch {
    pub run: String,
    /// It comes first, and shows no flaw if it fails.
    pub build: Option<String>,
    /// Where it must lie, if not any place will do.
    pub place: Option<String>,
}

impl Launch {
    pub fn by(program: impl std::fmt::Display) -> Self {
        Self { run: format!("{program} {{file}}"), ..Self::default() }
    }
}

impl Tree for Survey<'_> {
    fn has(&self, file: &str) -> bool {
        self.files.binary_search_by(|known| known.as_str().cmp(file)).is_ok()
    }

    fn names(&self) -> Vec<&str> {
        self.files.iter().map(String::as_str).collect()
    }

    fn read(&self, file: &str) -> String {
        encoding_rs::UTF_8.decode(&fs::read(self.root.join(file)).unwrap_or_default()).0.into()
    }
}

impl Survey<'_> {
    /// Whether the project has another language's manifest, and none of `own_manifests`.
    pub fn is_of_another_language(&self, own_manifests: &[&str]) -> bool {
        let has_any = |files: &[&str]| files.iter().any(|file| self.has(file));
        // A package.json with no script may only install some tool.
        let has_scripts = self.read("package.json").contains("\"scripts\"");
        (has_scripts || has_any(&["pom.xml", "CMakeLists.txt", "Makefile.am"]))
            && !has_any(own_manifests)
    }

    /// Whether there is such a file or folder in the repository, and it is no part of any change.
    pub fn is_ignored(&self, path: &str) -> bool {
        let is_in_repository = path.matches("../").count() <= self.depth;
        is_in_repository
            && self.root.join(path).exists()
            && !self.files.iter().any(|file| file.starts_with(&format!("{path}/")))
    }

    /// Gives the folder of each file with this name, with its slash. The top is empty.
    pub fn folders_with(&self, name: &str) -> impl Iterator<Item = &str> {
        self.files
            .iter()
            .map(|file| split(file))
            .filter(move |(_, own)| *own == name)
            .map(|(folder, _)| folder)
    }

    /// Whether a source file outside the tests and this folder seems to load something from it.
    fn is_used_by_code(&self, folder: &str, is_test: impl Fn(&str) -> bool) -> bool {
        let is_source = |file: &str| {
            ["c", "cjs", "go", "js", "mjs", "py", "rb", "rs", "ts"]
                .contains(&file.rsplit('.').next().unwrap_or_default())
        };
        let code = self.files.iter().filter(|file| {
            is_source(file) && !is_test(file) && !is_in_test_folder(file) && !file.contains("conf")
        });
        let mentions = [
            format!("/{folder}/"),
            format!("\"{folder}"),
            format!("'{folder}"),
            format!("from {folder}"),
            format!("import {folder}"),
        ];
        code.map(|file| self.read(file))
            .any(|text| mentions.iter().any(|mention| text.contains(mention)))
    }

    /// Gives globs for the folders of tests and their data. A folder that is made only later must
    /// not be taken for code, or an attack's expected value would not be sealed with it.
    pub fn test_folders(&self, is_test: impl Fn(&str) -> bool) -> Vec<String> {
        let anywhere =
            format!("**/{{{}}}/**", [&TEST_FOLDERS[..], &DATA_FOLDERS].concat().join(","));
        let mut globs = BTreeSet::from([anywhere, "test/**".to_owned()]);
        let tests: Vec<_> = self.files.iter().filter(|file| is_test(file)).collect();
        for file in &tests {
            let folders: Vec<_> = split(file).0.split_terminator('/').collect();
            let depth = folders.iter().position(|name| is_in_test_folder(&format!("{name}/")));
            let own = depth
                .map(|depth| folders.split_at(depth + 1).0)
                .filter(|own| own.last().is_some_and(|name| LIKELY_TEST_FOLDERS.contains(name)));
            globs.extend(own.map(|own| globset::escape(&own.join("/")) + "/**"));
        }
        // Such a folder may have capitals, as `testData` has.
        let tops = self.files.iter().filter_map(|file| Some(file.split_once('/')?.0));
        let data =
            tops.filter(|top| !holds_data(top) && DATA_FOLDERS.contains(&&*top.to_lowercase()));
        globs.extend(data.map(|top| format!("{top}/**")));
        for name in LIKELY_DATA_FOLDERS.into_iter().chain(["testing", "test_utils"]) {
            let folder = format!("{name}/");
            let is_for_tests = match self.files.iter().any(|file| file.starts_with(&folder)) {
                true => !self.is_used_by_code(name, &is_test),
                false => LIKELY_DATA_FOLDERS.contains(&name),
            };
            globs.extend(is_for_tests.then(|| folder + "**"));
        }
        globs.into_iter().collect()
    }
}

/// Whether a folder of this name holds what tests read, and no tests of the project's own.
pub fn holds_data(folder: &str) -> bool {
    DATA_FOLDERS.contains(&folder) || LIKELY_DATA_FOLDERS.contains(&folder)
}

/// Gives a path's folder, with its slash, and its last part.
pub fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// Gives each folder that a file lies in, innermost first and with its slash. The last is empty.
pub fn folders_above(file: &str) -> impl Iterator<Item = &str> {
    file.rmatch_indices('/').map(|(slash, _)| file.split_at(slash + 1).0).chain([""])
}

pub fn is_in_test_folder(file: &str) -> bool {
    split(file).0.split('/').any(|name| {
        TEST_FOLDERS.contains(&name) || LIKELY_TEST_FOLDERS.contains(&name) || holds_data(name)
    })
}

pub fn is_named_as_test(path: &str) -> bool {
    split(path).1.split(['.', '-', '_']).any(|word| matches!(word, "test" | "tests" | "spec"))
}

pub fn looks_like_test(path: &str) -> bool {
    is_named_as_test(path) || is_in_test_folder(path)
}

/// Gives the path that a relative specifier in `importer` stands for.
pub fn resolve(importer: &str, specifier: &str) -> Option<String> {
    let mut parts: Vec<_> = split(importer).0.split_terminator('/').collect();
    for part in specifier.split('/') {
        match part {
            ".." => drop(parts.pop()?),
            "." | "" => {}
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

pub fn strings<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(String::from).into()
}
