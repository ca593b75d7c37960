//! Runs a suite's command on the samples of a corpus: on each in turn, or once on all of them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use immune_forge::change::{
    Fingerprint, Observed, Outcome, Proposed, Results, Selection, SettingsEdit, Trouble,
    TroubleKind, Version,
};

use super::run::{Invocation, describe, is_unrunnable};
use super::samples::{self, Content, Sample, Samples};
use crate::runners::{last_lines, telling_lines};
use crate::settings::{Corpus, ExitCodes, Must, Placeholder, Scan};
use crate::system::supervisor::{Ending, SIGNALLED};
use crate::system::workers::side_by_side;

/// A sample's file is called this, and then its fingerprint.
const NEUTRAL_NAME: &str = "sample-";
const FINGERPRINT_DIGITS: usize = 32;

/// grep exits with 1 when it finds nothing, and so do most programs when they crash. Only a crash
/// writes to stderr. This applies unless the settings list the exit codes.
fn is_hidden_crash(ending: Ending, stderr: &str) -> bool {
    ending == Ending::Exit(1) && !stderr.trim().is_empty()
}

fn describe_hidden_crash(way_out: &str) -> String {
    format!("exit code 1 and output on stderr, which is an error unless the suite has {way_out}")
}

impl Invocation<'_> {
    pub(super) fn scan(&self, corpus: &Corpus) -> Result<Results> {
        let project = self.site.project;
        let top = project.held_out.as_ref().filter(|_| corpus.is_held_out).unwrap_or(&self.folder);
        let linked = project
            .links
            .iter()
            .filter_map(|link| project.comparison.repository().root.join(link).canonicalize().ok());
        let readable: Vec<_> = if corpus.is_held_out {
            vec!["/".into()]
        } else {
            linked.chain([self.workplace.copy.clone()]).collect()
        };
        // A table may not fit the settings that a change is about to replace, or may be long mended.
        let is_proposed = self.order.run.tests == Version::New
            && !matches!(
                project.settings_edit,
                SettingsEdit::Changed(Proposed { are_in_force: false, .. })
            );
        let all = match samples::gather(corpus, top, &readable) {
            Err(error) if !is_proposed && !corpus.is_held_out => {
                return Ok(Results::troubled(TroubleKind::Unrunnable, format!("{error:#}")));
            }
            gathered => gathered?,
        };
        if all.is_empty() {
            return Ok(Results::troubled(
                TroubleKind::Unrunnable,
                format!("`each` matches no sample: {}", corpus.pattern),
            ));
        }
        let samples = select(all, &self.order.run.selection, corpus.id.is_some())?;

        let folder = self.workplace.input.join("samples");
        fs::create_dir(&folder)?;
        let path_of = |(fingerprint, sample): (&Fingerprint, &Sample)| match &sample.content {
            // A name that starts with a dash must not pass for an option.
            Content::File(path) if corpus.must.is_none() => Ok(path
                .strip_prefix(&self.folder)
                .map_or(path.clone(), |name| Path::new(".").join(name))),
            _ => sample.write_as(&format!("{NEUTRAL_NAME}{fingerprint}"), &folder),
        };
        let paths = || samples.iter().map(path_of).collect::<Result<Vec<_>>>();
        match &corpus.scan {
            _ if samples.is_empty() => Ok(Results::default()),
            Scan::OneByOne(meaning) => {
                self.one_by_one(&samples, &paths()?, meaning, corpus.id.is_some())
            }
            Scan::AllAtOnce { finished, reads_lines } => {
                let input = match reads_lines {
                    true => write_lines(&samples, &folder.join("lines"))
                        .map(|()| "exec < \"$IMMUNE_FOLDER/lines\"\n")?,
                    false => paths().map(|_| "")?,
                };
                self.repeated(|| {
                    self.all_at_once(&samples, (&folder, input), finished.as_deref(), corpus)
                })
            }
        }
    }

    fn one_by_one(
        &self,
        samples: &Samples,
        paths: &[PathBuf],
        meaning: &ExitCodes,
        is_private: bool,
    ) -> Result<Results> {
        let attempts: Vec<_> =
            (0..self.suite.repeat).flat_map(|_| samples.iter().zip(paths)).collect();
        self.running.bar.set_length(attempts.len() as u64);
        let workers = if self.suite.is_parallel == Some(true) { self.site.jobs } else { 1 };
        // The log then holds only stderr.
        let preamble = if meaning.may_hide_a_crash { "exec > /dev/null\n" } else { "" };
        let attempts = side_by_side(&attempts, workers, |((fingerprint, sample), path)| {
            let (ending, log) = self.command(preamble, &[(Placeholder::File, path)])?;
            self.running.bar.inc(1);
            let is_crash = meaning.may_hide_a_crash && is_hidden_crash(ending, &log);
            let outcome = match ending {
                Ending::Exit(code) if !is_crash => meaning.outcome(code),
                _ => Outcome::Erred,
            };
            let printed = if outcome == Outcome::Erred && !is_private {
                telling_lines(&log)
            } else {
                String::new()
            };
            let ended = if is_crash {
                describe_hidden_crash("`pass` and `fail`")
            } else {
                describe(ending)
            };
            let message = format!("{ended}: {printed}").trim_end_matches([':', ' ']).to_owned();
            let crashed =
                outcome == Outcome::Erred && !matches!(ending, Ending::Exit(..=SIGNALLED));
            Ok((
                Observed { crashed, ..sample.observed(**fingerprint, outcome, message) },
                is_unrunnable(ending).then_some(printed),
            ))
        })?;
        // A sample that is itself a script may lack a program, so only all together show a fault of the suite.
        let is_measured = attempts.iter().any(|(observed, _)| observed.outcome != Outcome::Erred);
        let cause = attempts.iter().find_map(|(_, cause)| cause.clone()).filter(|_| !is_measured);
        let (mut attempts, mut repeats) = (attempts.into_iter(), Vec::new());
        for _ in 0..self.suite.repeat {
            let mut results = Results::default();
            attempts.by_ref().take(samples.len()).for_each(|(observed, _)| results.add(observed));
            results.trouble =
                cause.clone().map(|text| Trouble { kind: TroubleKind::Unrunnable, text });
            repeats.push(results);
        }
        Ok(Results::of_repeats(repeats))
    }

    fn all_at_once(
        &self,
        samples: &Samples,
        (folder, input): (&Path, &str),
        finished: Option<&[i32]>,
        corpus: &Corpus,
    ) -> Result<Results> {
        let printed = self.workplace.output.join("report");
        let (ending, log) = self.command(
            &format!("{input}exec > \"$IMMUNE_REPORT\"\n"),
            &[(Placeholder::Folder, folder), (Placeholder::Report, &printed)],
        )?;
        let (printed, mut results) = (self.take_report()?, Results::default());
        let is_crash = finished.is_none() && is_hidden_crash(ending, &log);
        let is_finished = !is_crash
            && matches!(ending, Ending::Exit(code) if finished.unwrap_or(&[0, 1]).contains(&code));
        if !is_finished {
            let kind =
                if is_unrunnable(ending) { TroubleKind::Unrunnable } else { TroubleKind::CutShort };
            let text = format!(
                "the scan ended with {}, so no sample is measured\n{}",
                if is_crash {
                    describe_hidden_crash("`finished = [0, 1]`")
                } else {
                    describe(ending)
                },
                if corpus.id.is_none() {
                    last_lines(&log)
                } else {
                    "its log has what it printed".into()
                }
            );
            results.trouble = Some(Trouble { kind, text });
        }
        let names = memchr::memmem::find_iter(&printed, NEUTRAL_NAME)
            .map(|start| start + NEUTRAL_NAME.len());
        let flagged: BTreeSet<Fingerprint> = names
            .filter_map(|start| {
                str::from_utf8(printed.get(start..start + FINGERPRINT_DIGITS)?).ok()?.parse().ok()
            })
            .collect();
        for (fingerprint, sample) in samples {
            let (outcome, message) = match (flagged.contains(fingerprint), corpus.must) {
                _ if !is_finished => (Outcome::Erred, "the scan did not finish"),
                (true, Some(Must::Allow)) => (Outcome::Failed, "it is flagged"),
                (false, Some(Must::Flag)) => (Outcome::Failed, "it is not flagged"),
                _ => (Outcome::Passed, ""),
            };
            results.add(sample.observed(*fingerprint, outcome, message.to_owned()));
        }
        Ok(results)
    }
}

fn write_lines(samples: &Samples, path: &Path) -> Result<()> {
    let mut lines = BufWriter::new(File::create(path)?);
    for (fingerprint, sample) in samples {
        let text = serde_json::Value::from(String::from_utf8_lossy(&sample.bytes()?));
        writeln!(lines, r#"{{"id":"{NEUTRAL_NAME}{fingerprint}","text":{text}}}"#)?;
    }
    Ok(lines.flush()?)
}

fn select(mut samples: Samples, selection: &Selection, is_private: bool) -> Result<Samples> {
    if let Selection::Samples(wanted) | Selection::Variants { of: wanted, .. } = selection {
        samples.retain(|fingerprint, _| wanted.contains(fingerprint));
    }
    let Selection::Variants { seed, .. } = selection else { return Ok(samples) };
    let variants = samples
        .iter()
        .map(|(fingerprint, sample)| sample.variants(*fingerprint, *seed, is_private));
    Ok(variants.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}
