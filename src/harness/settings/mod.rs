//! immune.toml.

mod attack;
mod corpus;
mod globs;
mod script;
mod suite;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use immune_forge::change::{ChangePolicy, Suite, SuiteKind, digest, fitted};
use immune_forge::{Digest, Score, Text};
use serde::Deserialize;

pub use attack::{AttackSettings, ENDING as ATTACK_ENDING};
pub use corpus::{Corpus, ExitCodes, Must, Scan};
pub use globs::Globs;
pub use script::{Placeholder, Script};
pub use suite::{Source, SuiteSettings};

pub const FILE: &str = immune_forge::change::SETTINGS_FILE;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Written {
    defense: Text,
    code: Option<Vec<String>>,
    tests: Option<Vec<String>>,
    #[serde(default)]
    link: Vec<PathBuf>,
    #[serde(default)]
    readable: Vec<PathBuf>,
    #[serde(default)]
    writable: Vec<PathBuf>,
    #[serde(default)]
    env: Vec<String>,
    install: Option<String>,
    #[serde(default)]
    build: Vec<PathBuf>,
    confine: Option<bool>,
    max_lines_changed: Option<u32>,
    max_p_value: Option<f64>,
    #[serde(default)]
    suite: Vec<suite::Written>,
    #[serde(default)]
    known_failing: BTreeMap<Text, Text>,
    #[serde(default)]
    left_out: BTreeMap<Text, Text>,
    #[serde(default)]
    retired: BTreeMap<Text, Text>,
}

pub struct Settings {
    pub policy: ChangePolicy,
    /// These are in the order of the policy's.
    pub suites: Vec<Arc<SuiteSettings>>,
    pub link: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Patterns over the names of the variables that a run gets, besides the usual ones.
    pub env: Vec<String>,
    /// The command that fetches the dependencies. If it is empty, none are ever installed.
    pub install: Option<String>,
    pub build: Vec<PathBuf>,
    pub confine: bool,
    /// Stands for all that says which files are tests, and how they are run.
    pub test_terms: Digest,
    code: Option<Globs>,
    tests: Globs,
}

/// What a file is to the project.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Code,
    Tests,
}

impl Settings {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
        let mut written: Written = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            anyhow!("line {}: {}", before.split('\n').count(), error.message())
        })?;
        ensure!(
            written.code.is_some() || written.tests.is_some(),
            "expected `tests` or `code`, which tell the tests from the code"
        );
        ensure!(
            written.max_p_value.is_none_or(|most| most > 0.0 && most <= 1.0),
            "expected `max-p-value` to be above 0, and at most 1"
        );

        let (mut rules, mut suites) = (Vec::<Suite>::new(), Vec::new());
        let halves = written.suite.into_iter().zip(1..).map(|(suite, number)| {
            let halves = suite.halves().with_context(|| format!("suite {number}"))?;
            anyhow::Ok(halves.into_iter().map(move |half| (half, number)))
        });
        for (suite, number) in halves.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            // A line that is added at the end of the file lands in the last suite.
            written.env.extend_from_slice(&suite.env);
            written.readable.extend_from_slice(&suite.readable);
            written.install = written.install.or(suite.install.clone());
            let is_named = suite.name.is_some();
            let (mut rule, suite) = suite.read().with_context(|| format!("suite {number}"))?;
            if rules.iter().any(|other| other.name == rule.name) {
                ensure!(!is_named, "suite {number}: another suite is called {:?}", &*rule.name);
                rule.name = fitted(&format!("{} (suite {number})", rule.name));
            }
            rules.push(rule);
            suites.push(Arc::new(suite));
        }
        let policy = ChangePolicy {
            defense: written.defense,
            suites: rules,
            retired: written.retired,
            known_failing: written.known_failing,
            left_out: written.left_out,
            max_lines_changed: written.max_lines_changed,
            max_p_value: written.max_p_value.map(Score::try_from).transpose()?,
            digest: digest(text.as_bytes()),
        };
        let digests = Vec::from_iter(suites.iter().map(|suite| suite.digest));
        let mut settings = Self {
            test_terms: digest(&serde_json::to_vec(&(digests, &written.code, &written.tests))?),
            policy,
            suites,
            link: inside_the_project(&written.link).context("`link`")?,
            readable: written.readable,
            writable: written.writable,
            env: written.env,
            install: written.install,
            build: inside_the_project(&written.build).context("`build`")?,
            confine: written.confine.unwrap_or(true),
            code: written
                .code
                .as_deref()
                .map(Globs::of_files_and_folders)
                .transpose()
                .context("`code`")?,
            tests: Globs::of_files_and_folders(&written.tests.unwrap_or_default())
                .context("`tests`")?,
        };
        ensure!(
            settings.has(SuiteKind::Ordinary),
            "expected a [[suite]] that is neither held out nor a canary"
        );
        let (rule, suite) = SuiteSettings::of_stored_attacks()?;
        settings.policy.suites.push(rule);
        settings.suites.push(suite.into());
        Ok(settings)
    }

    /// Gives its suite that stands for one of the `other` settings': the one of the same name, or
    /// else the one in the same place among those of its kind that were renamed.
    pub fn counterpart(&self, other: &Self, position: usize) -> Option<&Arc<SuiteSettings>> {
        let (ours, theirs) = (&self.policy.suites, &other.policy.suites);
        let wanted = theirs.get(position)?;
        let find = |list: &[Suite], suite: &Suite| {
            list.iter().position(|own| own.name == suite.name && own.kind == suite.kind)
        };
        let renamed = |list: &[Suite], others: &[Suite]| {
            let is_renamed =
                |suite: &Suite| suite.kind == wanted.kind && find(others, suite).is_none();
            Vec::from_iter(
                list.iter().enumerate().filter(|(_, suite)| is_renamed(suite)).map(|(at, _)| at),
            )
        };
        let by_place = || {
            let mut pairs = renamed(theirs, ours).into_iter().zip(renamed(ours, theirs));
            pairs.find_map(|(other, own)| (other == position).then_some(own))
        };
        self.suites.get(find(ours, wanted).or_else(by_place)?)
    }

    /// Takes from each suite a network that the `owner`'s settings give to none.
    pub fn limit_network_to(&mut self, owner: &Self) {
        let is_granted = owner.suites.iter().any(|suite| suite.has_network);
        self.suites
            .iter_mut()
            .filter_map(Arc::get_mut)
            .for_each(|suite| suite.has_network &= is_granted);
    }

    pub fn has(&self, kind: SuiteKind) -> bool {
        self.suites.iter().any(|suite| suite.kind == kind)
    }

    /// Gives each word of a canary's command. One of them is its file.
    pub fn canary_words(&self) -> impl Iterator<Item = (&str, &SuiteSettings)> {
        let canaries = self.suites.iter().filter(|suite| suite.kind == SuiteKind::Canary);
        canaries.flat_map(|suite| suite.script.words().map(move |word| (word, &**suite)))
    }

    /// `name` is a path from the project's folder.
    pub fn part_of(&self, name: &str) -> Part {
        let is_sample = || {
            self.suites
                .iter()
                .filter_map(|suite| suite.corpus())
                .any(|corpus| corpus.must.is_some() && corpus.holds(name))
        };
        match &self.code {
            _ if name.rsplit('/').next() == Some(FILE) => Part::Code,
            _ if name.starts_with(".immune/") || self.tests.matches(name) || is_sample() => {
                Part::Tests
            }
            Some(code) if code.matches(name) => Part::Code,
            Some(_) if !name.starts_with("../") => Part::Tests,
            _ => Part::Code,
        }
    }
}

/// Tidies paths from the project's folder. They may start with `..`, where it lies in a larger one.
fn inside_the_project(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let tidy = |path: &PathBuf| {
        let parts: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
        let mut rest = parts.components().skip_while(|part| *part == Component::ParentDir);
        if parts.file_name().is_none()
            || !rest.all(|part| matches!(part, Component::Normal(name) if name != ".git"))
        {
            bail!("{} is not inside the repository", Path::display(path));
        }
        Ok(parts)
    };
    paths.iter().map(tidy).collect()
}
