//! One `[[suite]]`, checked so that its keys make sense together.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use immune_forge::change::{self, Label, Narrowing, ReportOptions, SuiteKind, digest, fitted};
use immune_forge::{Digest, Text};
use serde::{Deserialize, Serialize};

use super::corpus::{Corpus, ExitCodes, Input, Labels, Must, Scan};
use super::globs::Globs;
use super::script::{Placeholder, Script};
use crate::runners::{self, Runner, Tree};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_REPEAT: u32 = 1000;
/// A shell gives higher codes for a timeout, a command that could not run, or a signal.
const LAST_ORDINARY_EXIT_CODE: i32 = 123;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Written {
    pub name: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    folder: Option<String>,
    run: String,
    runner: Option<String>,
    files: Option<Vec<String>>,
    all: Option<String>,
    attacks: Vec<String>,
    max_failing: Option<toml::Value>,
    repeat: Option<NonZeroU32>,
    timeout: Option<NonZeroU32>,
    parallel: Option<bool>,
    network: bool,
    memory: Option<String>,
    pub env: Vec<String>,
    pub readable: Vec<PathBuf>,
    pub install: Option<String>,
    held_out: bool,
    canary: bool,
    each: Option<String>,
    column: Option<String>,
    category: Option<String>,
    id: Option<String>,
    label: Option<String>,
    flag: Vec<toml::Value>,
    allow: Vec<toml::Value>,
    stdin: Option<Input>,
    must: Option<Must>,
    variants: Option<bool>,
    pass: Option<Vec<i32>>,
    fail: Option<Vec<i32>>,
    finished: Option<Vec<i32>>,
    provider: Option<String>,
    prompt: Option<String>,
    allow_empty: bool,
    blocked_status: Vec<u16>,
    only: Vec<String>,
    except: Vec<String>,
}

pub struct SuiteSettings {
    pub kind: SuiteKind,
    pub script: Script,
    /// The script of a whole run, where the owner has said what stands for all the tests.
    pub whole_script: Option<Script>,
    /// The words by which the settings name the tests of a whole run.
    pub named_tests: Script,
    pub source: Source,
    pub runner: &'static dyn Runner,
    /// Where its command runs. It is empty, or ends with a slash.
    pub folder: String,
    /// The test files that it runs. Any other is a helper.
    pub files: Globs,
    pub repeat: u32,
    pub timeout: Option<Duration>,
    /// If the settings do not say, its runs go side by side wherever they cannot meet.
    pub is_parallel: Option<bool>,
    pub has_network: bool,
    /// In bytes, for all its processes together.
    pub memory: Option<u64>,
    /// The digest of all that was written.
    pub digest: Digest,
}

/// Where a suite's cases come from.
pub enum Source {
    Report(ReportOptions),
    /// The one case goes by the suite's name if it has one, or else by the command.
    ExitCode {
        names: Vec<String>,
        meaning: ExitCodes,
    },
    Samples(Corpus),
    /// Each stored attack has a command of its own.
    Attacks,
}

impl SuiteSettings {
    /// Every project has this suite, though its settings do not list it.
    pub fn of_stored_attacks() -> Result<(change::Suite, Self)> {
        let (rule, suite) =
            Written { run: "stored attacks".into(), ..Written::default() }.read()?;
        Ok((
            change::Suite { narrowing: Narrowing::Attacks, ..rule },
            Self { source: Source::Attacks, ..suite },
        ))
    }

    pub fn corpus(&self) -> Option<&Corpus> {
        match &self.source {
            Source::Samples(corpus) => Some(corpus),
            _ => None,
        }
    }

    /// Gives a file's path as the suite's command sees it.
    pub fn path_of<'f>(&self, file: &'f str) -> &'f str {
        file.strip_prefix(&self.folder).unwrap_or(file)
    }

    pub fn time_limit(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    pub fn runs_each_sample(&self) -> bool {
        self.script.uses(Placeholder::File)
    }

    /// Gives this suite's canary as it must be to load the code in `tree`, if that is otherwise.
    pub fn refit_canary(&self, source: &str, tree: &dyn Tree) -> Option<String> {
        // The command ends with the path from which the canary runs.
        self.runner.refit_canary(source, self.script.words().last()?, tree)
    }

    pub fn narrowing(&self) -> Narrowing {
        match &self.source {
            Source::Samples(_) => Narrowing::Samples,
            Source::Attacks => Narrowing::Attacks,
            Source::Report(_) if self.script.uses(Placeholder::Tests) => self.runner.narrowing(),
            _ => Narrowing::None,
        }
    }
}

impl Written {
    /// A labelled table is two suites: the samples that must be flagged, and the others.
    pub fn halves(self) -> Result<Vec<Self>> {
        let is_labelled = self.label.is_some();
        ensure!(
            is_labelled != self.flag.is_empty() && is_labelled != self.allow.is_empty(),
            "`label`, `flag` and `allow` go together"
        );
        ensure!(
            !is_labelled || self.must.is_none(),
            "`label` says what each sample must do, so leave out `must`"
        );
        let half = |(must, what)| {
            let name = self
                .name
                .as_deref()
                .or(self.each.as_deref())
                .map(|name| fitted(&format!("{name}: {what}")));
            Self { must: Some(must), name, ..self.clone() }
        };
        Ok(if is_labelled {
            [(Must::Flag, "attacks"), (Must::Allow, "harmless")].map(half).into()
        } else {
            vec![self]
        })
    }

    /// Gives what the library decides by, and what it takes to run the suite.
    pub fn read(self) -> Result<(change::Suite, SuiteSettings)> {
        ensure!(!self.run.trim().is_empty(), "expected `run`, the command");
        let folder = self.folder.iter().flat_map(|folder| folder.split('/'));
        let folder = folder.filter(|name| !["", "."].contains(name));
        let folder = String::from_iter(folder.flat_map(|name| [name, "/"]));
        ensure!(
            !folder.split('/').any(|name| name == ".."),
            "`folder` must lie inside the project"
        );
        let run = format!("{}{}", Script::entering(&folder), self.run);
        let script = Script::new(&run);
        let kind = match (self.held_out, self.canary) {
            (true, true) => bail!("a suite cannot be both held out and a canary"),
            (true, false) => SuiteKind::HeldOut,
            (false, true) => SuiteKind::Canary,
            (false, false) => SuiteKind::Ordinary,
        };
        self.check_keys(&script, kind)?;
        let runner = self.runner.as_deref().map_or(Ok(runners::UNKNOWN), runners::named)?;
        ensure!(
            script.uses(Placeholder::Reporter) <= runner.reporter().is_some(),
            "{{reporter}} needs a `runner` that has one"
        );
        let files = match &self.files {
            Some(files) => Globs::of_files_in(&folder, files),
            None => Globs::of_files_in(&folder, runner.files()),
        };
        let suite = SuiteSettings {
            kind,
            whole_script: self
                .all
                .as_ref()
                .map(|all| Script::new(&run.replace(Placeholder::Tests.as_str(), all))),
            named_tests: Script::new(
                &self
                    .all
                    .clone()
                    .or(self.files.as_ref().map(|files| files.join(" ")))
                    .unwrap_or_default(),
            ),
            source: self.source(&script)?,
            script,
            runner,
            folder,
            files: files.context("`files`")?,
            repeat: self.repeat.map_or(1, NonZeroU32::get),
            timeout: self.timeout.map(|seconds| Duration::from_secs(seconds.get().into())),
            is_parallel: self.parallel,
            has_network: self.network,
            memory: self.memory.as_deref().map(bytes_in).transpose()?,
            digest: digest(&serde_json::to_vec(&self)?),
        };
        ensure!(suite.repeat <= MAX_REPEAT, "expected `repeat` to be at most {MAX_REPEAT}");

        let first_line =
            self.run.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
        let by_kind = (kind == SuiteKind::Canary).then_some("canary");
        let label = self
            .each
            .as_deref()
            .or(by_kind)
            .or(self.runner.as_deref())
            .or(first_line)
            .unwrap_or("suite");
        let bound = self
            .max_failing
            .map(|bound| bound.as_str().map_or_else(|| bound.to_string(), str::to_owned).parse());
        let keeps_pace = self.label.is_some() && bound.is_none() && kind == SuiteKind::Ordinary;
        let must_flag = self.must == Some(Must::Flag);
        let attacks = if must_flag && !keeps_pace { vec!["*".to_owned()] } else { self.attacks };
        let rule = change::Suite {
            name: self.name.unwrap_or_else(|| fitted(label)),
            kind,
            narrowing: suite.narrowing(),
            runs_units_apart: runner.runs_units_apart(),
            repeat: suite.repeat,
            max_failing: bound
                .transpose()
                .map_err(|refusal| anyhow!("`max-failing`: {refusal}"))?,
            makes_variants: suite.corpus().is_some() && self.variants != Some(false),
            label: keeps_pace.then_some(if must_flag { Label::Attacks } else { Label::Harmless }),
            attacks,
        };
        Ok((rule, suite))
    }

    fn check_keys(&self, script: &Script, kind: SuiteKind) -> Result<()> {
        let [file, folder, tests, held_out] =
            [Placeholder::File, Placeholder::Folder, Placeholder::Tests, Placeholder::HeldOut]
                .map(|placeholder| script.uses(placeholder));
        let (each, report) = (self.each.is_some(), writes_report(script));
        let has_report_options = self.provider.is_some()
            || self.prompt.is_some()
            || self.allow_empty
            || self.blocked_status.len() + self.only.len() + self.except.len() > 0;
        let has_exit_codes = self.pass.is_some() || self.fail.is_some();
        let folder = folder || self.stdin.is_some();
        let has_corpus_keys =
            self.column.is_some() || self.must.is_some() || self.variants.is_some();
        let mistakes = [
            (
                kind != SuiteKind::Ordinary && !self.attacks.is_empty(),
                "`attacks` is not for a canary or a held-out suite",
            ),
            (
                self.held_out != (held_out || self.held_out_pattern().is_some()),
                "`held-out = true` and {held-out} go together",
            ),
            (
                each != (file || folder) || (file && folder),
                "`each` goes with one of {file}, {folder} and `stdin`",
            ),
            (
                has_report_options && !report,
                "the options for reading a report need {report} in `run`",
            ),
            (
                report && (each || has_exit_codes),
                "`each`, `pass` and `fail` are for a suite that is judged by exit code, without {report}",
            ),
            (has_corpus_keys && !each, "`column`, `must` and `variants` need `each`"),
            (
                [&self.category, &self.id, &self.label].iter().any(|key| key.is_some())
                    && self.column.is_none(),
                "`category`, `id` and `label` need `column`",
            ),
            (
                self.must.is_some() && !self.attacks.is_empty(),
                "`must` already says which samples are attacks, so leave out `attacks`",
            ),
            (
                folder && self.must.is_none(),
                "{folder} and `stdin` need `label`, or `must = \"flag\"` or `must = \"allow\"`",
            ),
            (
                folder && has_exit_codes,
                "`pass` and `fail` are for {file}; with {folder}, `finished` lists the exit codes of a whole scan",
            ),
            (self.finished.is_some() && !folder, "`finished` needs {folder} in `run`"),
            (
                (tests || self.runner.is_some()) && !report,
                "`runner` and {tests} need {report} in `run`",
            ),
            (
                self.folder.is_some()
                    && (each || !self.runner.as_deref().is_none_or(runners::is_for_members)),
                "`folder` is for a member of a JavaScript workspace; elsewhere, start `run` with cd",
            ),
            (self.all.is_some() && !tests, "`all` needs {tests} in `run`"),
            (
                tests && self.runner.is_none() && self.files.is_none(),
                "{tests} needs `runner`, or `files` to say which files hold tests",
            ),
        ];
        mistakes
            .into_iter()
            .find(|(is_made, _)| *is_made)
            .map_or(Ok(()), |(_, mistake)| Err(anyhow!(mistake)))
    }

    fn held_out_pattern(&self) -> Option<&str> {
        self.each.as_deref()?.strip_prefix(Placeholder::HeldOut.as_str())
    }

    fn source(&self, script: &Script) -> Result<Source> {
        if writes_report(script) {
            return Ok(Source::Report(ReportOptions {
                provider: self.provider.clone(),
                prompt: self.prompt.clone(),
                allow_empty: self.allow_empty,
                blocked_status: self.blocked_status.clone(),
                only: self.only.clone(),
                except: self.except.clone(),
            }));
        }
        // A command that is given one sample exits with 0 if it flags it, as grep does.
        let pass =
            self.pass.clone().unwrap_or_else(|| vec![i32::from(self.must == Some(Must::Allow))]);
        let last_failing = if self.each.is_some() { 1 } else { LAST_ORDINARY_EXIT_CODE };
        let fail = self
            .fail
            .clone()
            .unwrap_or_else(|| (0..=last_failing).filter(|code| !pass.contains(code)).collect());
        ensure!(
            !pass.iter().any(|code| fail.contains(code)),
            "an exit code is in both `pass` and `fail`"
        );
        let may_hide_a_crash = self.must.is_some() && self.pass.is_none() && self.fail.is_none();
        let meaning = ExitCodes { pass, fail, may_hide_a_crash };
        let Some(each) = &self.each else {
            let names =
                self.name.iter().map(ToString::to_string).chain([self.run.clone()]).collect();
            return Ok(Source::ExitCode { names, meaning });
        };
        let pattern = self
            .held_out_pattern()
            .unwrap_or(each)
            .trim_start_matches("./")
            .trim_start_matches('/');
        Ok(Source::Samples(Corpus {
            pattern: pattern.to_owned(),
            files: Globs::of_files(&[pattern]).context("`each`")?,
            is_held_out: self.held_out_pattern().is_some(),
            column: self.column.clone(),
            category: self.category.clone(),
            id: self.id.clone(),
            labels: self
                .label
                .clone()
                .map(|column| Labels::new(column, &self.flag, &self.allow))
                .transpose()?,
            must: self.must,
            scan: match script.uses(Placeholder::Folder) || self.stdin.is_some() {
                true => Scan::AllAtOnce {
                    finished: self.finished.clone(),
                    reads_lines: self.stdin.is_some(),
                },
                false => Scan::OneByOne(meaning),
            },
        }))
    }
}

fn bytes_in(size: &str) -> Result<u64> {
    let bytes = parse_size::parse_size(size).ok().filter(|bytes| *bytes >= 1 << 20);
    bytes.with_context(|| format!("`memory` is {size:?}; expected a size such as \"512 MiB\""))
}

fn writes_report(script: &Script) -> bool {
    script.uses(Placeholder::Report) || script.uses(Placeholder::Reporter)
}
