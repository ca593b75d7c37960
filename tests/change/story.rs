//! The words in which the examples are written.

use immune_forge::change::{Account, Occasion};
use serde_json::Value;

use crate::project::{Project, Test, test};
use crate::repository::Repository;

/// A project whose code has `core` and `feature`, with a test of the first and then these.
pub fn project(tests: &[(&str, Test)]) -> Repository {
    let mut project =
        Project { code: ["core", "feature"].map(String::from).into(), ..Project::default() };
    project.add("tests/a", test("plain", &["core"]));
    tests.iter().for_each(|(file, test)| project.add(file, test.clone()));
    Repository::new(project)
}

/// Gives the verdict, and each finding's code and title. `!` marks one that fails, and `?` one that needs approval.
pub fn summary(account: &Account) -> String {
    let json: Value = account.to_json().parse().unwrap();
    let findings = json["findings"].as_array().unwrap().iter().map(|finding| {
        let mark = [("fails", "!"), ("needs-approval", "?")]
            .into_iter()
            .find(|(weight, _)| finding["weight"] == *weight);
        let title = finding["case"].as_str().map(|case| {
            format!(" {}", case.rsplit("::").next().unwrap().rsplit('/').next().unwrap())
        });
        format!(
            ", {}{}{}",
            finding["code"].as_str().unwrap(),
            mark.unwrap_or_default().1,
            title.unwrap_or_default()
        )
    });
    json["verdict"].as_str().unwrap().to_owned() + &String::from_iter(findings)
}

impl Repository {
    /// Adds a trait to the code, or with `-` before it takes one away.
    pub fn code(&mut self, edits: &[&str]) -> &mut Self {
        for edit in edits {
            match edit.strip_prefix('-') {
                Some(gone) => self.project.code.remove(gone),
                None => self.project.code.insert(edit.to_string()),
            };
        }
        self
    }

    /// Adds a test, in the place of any of its name.
    pub fn put(&mut self, file: &str, test: Test) -> &mut Self {
        self.remove(&test.name).project.add(file, test);
        self
    }

    pub fn remove(&mut self, name: &str) -> &mut Self {
        self.project.files.values_mut().for_each(|tests| tests.retain(|test| test.name != name));
        self.project.files.retain(|_, tests| !tests.is_empty());
        self
    }

    pub fn edit(&mut self, edit: impl FnOnce(&mut Self)) -> &mut Self {
        edit(self);
        self
    }

    pub fn list(&mut self, pattern: &str) -> &mut Self {
        self.edit(|repository| _ = repository.project.settings.known_failing.insert(pattern.into()))
    }

    pub fn fix(&mut self) -> &mut Self {
        self.code(&["fix"]).put("tests/a", test("attack", &["fix"]))
    }

    pub fn merged(&mut self) -> &mut Self {
        self.edit(|repository| _ = repository.merge())
    }

    /// Promotes the fix, and merges it.
    #[track_caller]
    pub fn fixed(&mut self) -> &mut Self {
        self.fix().judged("PROMOTED, STOPPED attack").merged()
    }

    #[track_caller]
    pub fn judged(&mut self, expected: &str) -> &mut Self {
        self.judged_with(&[], &[], expected)
    }

    #[track_caller]
    pub fn judged_with(&mut self, attacks: &[&str], waivers: &[&str], expected: &str) -> &mut Self {
        assert_eq!(summary(&self.judge(attacks, waivers).unwrap()), expected);
        self
    }

    #[track_caller]
    pub fn checked(&mut self, expected: &str) -> &mut Self {
        assert_eq!(summary(&self.check(Occasion::Gate, false)), expected);
        self
    }

    #[track_caller]
    pub fn hooked(&mut self, expected: &str) -> &mut Self {
        assert_eq!(summary(&self.check(Occasion::Reminder, false)), expected);
        self
    }

    #[track_caller]
    pub fn synced(&mut self, expected: &str) -> &mut Self {
        assert_eq!(summary(&self.sync()), expected);
        self
    }
}
