//! immune.toml.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use globset::{GlobBuilder, GlobMatcher};
use immune_forge::Text;
use immune_forge::change::{self, ExitCodes, ReportOptions, SuiteKind, Terms};
use serde::Deserialize;

use crate::shell::Placeholder;

pub const FILE: &str = "immune.toml";

const DEFAULT_TIMEOUT_SECONDS: u32 = 600;
const MAX_REPEAT: u32 = 1000;
/// A shell gives higher codes for a timeout, a command that could not run, or a signal.
const LAST_ORDINARY_EXIT_CODE: i32 = 123;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct WrittenSettings {
    defense: Text,
    code: Vec<String>,
    #[serde(default)]
    link: Vec<PathBuf>,
    max_lines_changed: Option<u32>,
    suite: Vec<WrittenSuite>,
    #[serde(default)]
    retired: BTreeMap<Text, Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
struct WrittenSuite {
    run: String,
    attacks: Vec<String>,
    repeat: Option<NonZeroU32>,
    timeout: Option<NonZeroU32>,
    held_out: bool,
    canary: bool,
    each: Option<String>,
    pass: Option<Vec<i32>>,
    fail: Option<Vec<i32>>,
    provider: Option<String>,
    prompt: Option<String>,
    allow_empty: bool,
    blocked_status: Vec<u16>,
    only: Vec<String>,
    except: Vec<String>,
}

pub struct Settings {
    defense: Text,
    /// Each pattern, and whether it includes or excludes. The last that matches decides.
    code: Vec<(GlobMatcher, bool)>,
    pub link: Vec<PathBuf>,
    max_lines_changed: Option<u32>,
    pub suites: Vec<Suite>,
    pub retired: BTreeMap<Text, Text>,
}

pub struct Suite {
    pub command: String,
    pub kind: SuiteKind,
    pub source: Source,
    pub repeat: u32,
    pub timeout: Duration,
    attacks: Vec<String>,
}

/// Where a suite's cases come from.
pub enum Source {
    Report(ReportOptions),
    ExitCode(ExitCodes),
    EachFile { pattern: GlobMatcher, is_held_out: bool, meaning: ExitCodes },
}

impl Settings {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        let written: WrittenSettings = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            anyhow!("line {}: {}", before.split('\n').count(), error.message())
        })?;
        let code = written.code.iter().map(|pattern| {
            let (pattern, includes) =
                pattern.strip_prefix('!').map_or((&**pattern, true), |it| (it, false));
            // Naming a folder names all that is in it.
            let pattern = pattern.trim_start_matches('/').trim_end_matches('/');
            Ok([(glob(pattern)?, includes), (glob(&format!("{pattern}/**"))?, includes)])
        });
        let link = written.link.iter().map(|link| {
            let parts: PathBuf = link.components().filter(|it| *it != Component::CurDir).collect();
            let is_inside = parts.file_name().is_some()
                && parts.components().all(|it| matches!(it, Component::Normal(_)));
            is_inside.then_some(parts).with_context(|| {
                format!("`link` names {}, which is not inside the repository", link.display())
            })
        });
        let suites = written
            .suite
            .into_iter()
            .zip(1..)
            .map(|(it, number)| Suite::new(it).context(format!("suite {number}")));
        let settings = Self {
            defense: written.defense,
            code: code.collect::<Result<Vec<_>>>().context("`code`")?.concat(),
            link: link.collect::<Result<_>>()?,
            max_lines_changed: written.max_lines_changed,
            suites: suites.collect::<Result<_>>()?,
            retired: written.retired,
        };
        ensure!(
            settings.has(SuiteKind::Ordinary),
            "expected a [[suite]] that is neither held out nor a canary"
        );
        Ok(settings)
    }

    fn has(&self, kind: SuiteKind) -> bool {
        self.suites.iter().any(|suite| suite.kind == kind)
    }

    pub fn is_code(&self, path: &Path) -> bool {
        let path = globset::Candidate::new(path);
        self.code.iter().rfind(|it| it.0.is_match_candidate(&path)).is_some_and(|it| it.1)
    }

    pub fn terms(&self, are_new: bool) -> Terms {
        Terms {
            defense: self.defense.clone(),
            suites: self
                .suites
                .iter()
                .map(|it| change::Suite { kind: it.kind, attacks: it.attacks.clone() })
                .collect(),
            retired: self.retired.clone(),
            max_lines_changed: self.max_lines_changed,
            are_new,
        }
    }

    /// The folder must be given exactly when a suite needs it, so that none is skipped in silence.
    pub fn held_out_folder(&self, given: Option<&Path>) -> Result<Option<PathBuf>> {
        match (self.has(SuiteKind::HeldOut), given) {
            (true, None) => {
                bail!("immune.toml has a held-out suite, so --held-out DIR is required")
            }
            (false, Some(_)) => {
                bail!("--held-out was given, but immune.toml has no suite with `held-out = true`")
            }
            _ => given
                .map(|it| {
                    it.canonicalize()
                        .ok()
                        .filter(|it| it.is_dir())
                        .with_context(|| format!("--held-out {} is not a folder", it.display()))
                })
                .transpose(),
        }
    }
}

impl Suite {
    fn new(written: WrittenSuite) -> Result<Self> {
        let WrittenSuite {
            run,
            each,
            pass,
            fail,
            provider,
            prompt,
            allow_empty,
            blocked_status,
            only,
            except,
            ..
        } = written;
        let kind = match (written.held_out, written.canary) {
            (true, true) => bail!("a suite cannot be both held out and a canary"),
            (true, false) => SuiteKind::HeldOut,
            (false, true) => SuiteKind::Canary,
            (false, false) => SuiteKind::Ordinary,
        };
        let uses = |placeholder: Placeholder| run.contains(placeholder.as_str());
        let held_out_files =
            each.as_deref().and_then(|it| it.strip_prefix(Placeholder::HeldOut.as_str()));
        let has_report_options = provider.is_some()
            || prompt.is_some()
            || allow_empty
            || blocked_status.len() + only.len() + except.len() > 0;
        ensure!(!run.trim().is_empty(), "expected `run`, the command");
        ensure!(
            kind == SuiteKind::Ordinary || written.attacks.is_empty(),
            "`attacks` is not for a canary or a held-out suite"
        );
        ensure!(
            (kind == SuiteKind::HeldOut)
                == (uses(Placeholder::HeldOut) || held_out_files.is_some()),
            "`held-out = true` and {{held-out}} go together"
        );
        ensure!(each.is_some() == uses(Placeholder::File), "`each` and {{file}} go together");
        ensure!(
            uses(Placeholder::Report) || !has_report_options,
            "the options for reading a report need {{report}} in `run`"
        );
        ensure!(
            !uses(Placeholder::Report) || (each.is_none() && pass.is_none() && fail.is_none()),
            "`each`, `pass` and `fail` are for a suite that is judged by exit code, without {{report}}"
        );
        let repeat = written.repeat.map_or(1, NonZeroU32::get);
        ensure!(repeat <= MAX_REPEAT, "expected `repeat` to be at most {MAX_REPEAT}");

        let pass = pass.unwrap_or_else(|| vec![0]);
        let last_failing = if each.is_some() { 1 } else { LAST_ORDINARY_EXIT_CODE };
        let fail = fail
            .unwrap_or_else(|| (0..=last_failing).filter(|code| !pass.contains(code)).collect());
        ensure!(
            !pass.iter().any(|code| fail.contains(code)),
            "an exit code is in both `pass` and `fail`"
        );
        let meaning = ExitCodes { pass, fail };
        let source = match &each {
            Some(each) => {
                let pattern = glob(held_out_files.map_or(each, |it| it.trim_start_matches('/')))
                    .context("`each`")?;
                Source::EachFile { pattern, is_held_out: held_out_files.is_some(), meaning }
            }
            None if uses(Placeholder::Report) => Source::Report(ReportOptions {
                provider,
                prompt,
                allow_empty,
                blocked_status,
                only,
                except,
            }),
            None => Source::ExitCode(meaning),
        };
        let timeout = Duration::from_secs(
            written.timeout.map_or(DEFAULT_TIMEOUT_SECONDS, NonZeroU32::get).into(),
        );
        Ok(Self { command: run, kind, source, repeat, timeout, attacks: written.attacks })
    }
}

fn glob(pattern: &str) -> Result<GlobMatcher> {
    let pattern = pattern.strip_prefix("./").unwrap_or(pattern);
    Ok(GlobBuilder::new(pattern).literal_separator(true).build()?.compile_matcher())
}
