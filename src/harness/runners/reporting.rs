//! A runner whose unit is a file, and which needs no more than these few facts.

use std::collections::BTreeSet;

use immune_forge::change::{Narrowing, Results};

use super::{Cases, Choice, Ended, Recipe, Reporter, Runner, Survey, Tree, as_paths, events};

pub struct Reporting {
    pub name: &'static str,
    pub recipe: fn(&Survey<'_>) -> Option<Recipe>,
    pub files: &'static [&'static str],
    pub reporter: Option<Reporter>,
    pub defines_tests: fn(&str) -> bool,
    /// Gives the words that choose one case, or none at all, in the chosen files.
    pub choose: Option<fn(&Choice<'_>) -> Vec<String>>,
    /// It does not look for its test files by itself.
    pub needs_every_file: bool,
    pub runs_files_apart: bool,
    pub refit_canary: fn(&str, &str, &dyn Tree) -> Option<String>,
    pub read: fn(&Ended<'_>) -> Results,
}

/// A runner starts from this. Its reporter writes events, and takes `--only=NAME` and then files.
pub const USUAL: Reporting = Reporting {
    name: "",
    recipe: |_| None,
    files: &[],
    reporter: None,
    defines_tests: |_| true,
    choose: Some(|choice| match choice.cases {
        Cases::All => Vec::new(),
        Cases::None => vec!["--only=".to_owned()],
        Cases::One(name) => vec![format!("--only={name}")],
    }),
    needs_every_file: true,
    runs_files_apart: false,
    refit_canary: |_, _, _| None,
    read: |ended| events::read(ended, |_, _| None),
};

impl Runner for Reporting {
    fn name(&self) -> &'static str {
        self.name
    }

    fn recipe(&self, survey: &Survey<'_>) -> Option<Recipe> {
        (self.recipe)(survey)
    }

    fn files(&self) -> &'static [&'static str] {
        self.files
    }

    fn narrowing(&self) -> Narrowing {
        if self.choose.is_some() { Narrowing::Cases } else { Narrowing::Files }
    }

    fn runs_units_apart(&self) -> bool {
        self.runs_files_apart
    }

    fn units_of(&self, file: &str, tree: &dyn Tree) -> Vec<String> {
        Vec::from_iter(self.defines_tests(&tree.read(file)).then(|| file.to_owned()))
    }

    fn defines_tests(&self, source: &str) -> bool {
        (self.defines_tests)(source)
    }

    fn refit_canary(&self, source: &str, place: &str, tree: &dyn Tree) -> Option<String> {
        (self.refit_canary)(source, place, tree)
    }

    fn all_arguments(&self, units: &BTreeSet<String>) -> Vec<String> {
        as_paths(units.iter().filter(|_| self.needs_every_file))
    }

    fn arguments(&self, choice: &Choice<'_>) -> Vec<String> {
        [self.choose.map(|choose| choose(choice)).unwrap_or_default(), as_paths(choice.units)]
            .concat()
    }

    fn reporter(&self) -> Option<Reporter> {
        self.reporter
    }

    fn read(&self, ended: &Ended<'_>) -> Results {
        (self.read)(ended)
    }
}
