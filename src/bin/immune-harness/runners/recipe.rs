//! What `init` knows of a project, and the settings that a runner proposes for it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// A folder with one of these names holds tests wherever it is.
const TEST_FOLDERS: [&str; 8] = [
    "tests",
    "__tests__",
    "__mocks__",
    "__snapshots__",
    "__fixtures__",
    "testdata",
    "test_data",
    "test-data",
];
/// Further down, one of these may be part of the product, as in `django/test`.
const TOP_TEST_FOLDERS: [&str; 7] =
    ["test", "testing", "spec", "specs", "fixtures", "e2e", "test_utils"];

/// Some version of the project's files, by their paths from its folder.
pub trait Tree {
    fn has(&self, file: &str) -> bool;

    /// A file that is missing is empty.
    fn read(&self, file: &str) -> String;
}

pub struct Folder<'f>(pub &'f Path);

pub struct Survey<'s> {
    pub root: &'s Path,
    /// How far the project's folder lies below the top of the repository.
    pub depth: usize,
    /// The files that git tracks or would, in order.
    pub files: Vec<String>,
    pub ignored: Vec<String>,
    /// Whether git would ignore a file at this path, if there were one.
    pub would_ignore: &'s dyn Fn(&str) -> bool,
}

#[derive(Default)]
pub struct Recipe {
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

impl Tree for Folder<'_> {
    fn has(&self, file: &str) -> bool {
        self.0.join(file).exists()
    }

    fn read(&self, file: &str) -> String {
        encoding_rs::UTF_8.decode(&fs::read(self.0.join(file)).unwrap_or_default()).0.into()
    }
}

impl Tree for Survey<'_> {
    fn has(&self, file: &str) -> bool {
        self.files.binary_search_by(|known| known.as_str().cmp(file)).is_ok()
    }

    fn read(&self, file: &str) -> String {
        Folder(self.root).read(file)
    }
}

impl Survey<'_> {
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

    /// Gives a glob for each folder that holds tests, their helpers or their data.
    pub fn test_folders(&self, is_test: impl Fn(&str) -> bool) -> Vec<String> {
        let mut globs = BTreeSet::from(["**/tests/**".to_owned(), "test/**".to_owned()]);
        for file in &self.files {
            let folders: Vec<_> = split(file).0.split_terminator('/').collect();
            let is_for_tests = |(depth, name): &(usize, &&str)| {
                TEST_FOLDERS.contains(name)
                    || (TOP_TEST_FOLDERS.contains(name) && (*depth == 0 || is_test(file)))
            };
            globs.extend(folders.iter().enumerate().find(is_for_tests).map(|(depth, name)| {
                match TEST_FOLDERS.contains(name) {
                    true => format!("**/{name}/**"),
                    false => globset::escape(&folders.split_at(depth + 1).0.join("/")) + "/**",
                }
            }));
        }
        globs.into_iter().collect()
    }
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
    split(file)
        .0
        .split('/')
        .any(|name| TEST_FOLDERS.contains(&name) || TOP_TEST_FOLDERS.contains(&name))
}

pub fn strings<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(String::from).into()
}
