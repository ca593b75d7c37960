//! Runs a suite's command on the samples of a corpus: on each in turn, or once on a folder of all.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use anyhow::{Result, anyhow};
use immune_forge::change::{Fingerprint, Outcome, Results, Selection, Trouble, TroubleKind};

use super::run::{Run, describe, is_unrunnable};
use super::samples::{self, Content, Sample, Samples};
use crate::runners::last_lines;
use crate::settings::{Corpus, ExitCodes, Must, Placeholder, Scan};
use crate::system::supervisor::{Ending, SIGNALLED};

/// A sample's file is called this, and then its fingerprint.
const NEUTRAL_NAME: &str = "sample-";
const FINGERPRINT_DIGITS: usize = 32;

impl Run<'_> {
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
        let all = samples::gather(corpus, top, &readable)?;
        if all.is_empty() {
            return Ok(Results::troubled(
                TroubleKind::Unrunnable,
                format!("`each` matches no sample: {}", corpus.pattern),
            ));
        }
        let (samples, left_out) = select(all, &self.order.selection)?;

        let folder = self.workplace.input.join("samples");
        fs::create_dir(&folder)?;
        let path_of = |(fingerprint, sample): (&Fingerprint, &Sample)| match &sample.content {
            // A name that starts with a dash must not pass for an option.
            Content::File(path) if corpus.must.is_none() => Ok(path
                .strip_prefix(&self.folder)
                .map_or(path.clone(), |name| Path::new(".").join(name))),
            _ => sample.write_as(&format!("{NEUTRAL_NAME}{fingerprint}"), &folder),
        };
        let paths = samples.iter().map(path_of).collect::<Result<Vec<_>>>()?;
        let mut results = match &corpus.scan {
            _ if samples.is_empty() => Results::default(),
            Scan::OneByOne(meaning) => self.one_by_one(&samples, &paths, meaning)?,
            Scan::Folder { finished } => {
                self.repeated(|| self.all_at_once(&samples, &folder, finished, corpus.must))?
            }
        };
        results.left_out = left_out;
        Ok(results)
    }

    fn one_by_one(
        &self,
        samples: &Samples,
        paths: &[PathBuf],
        meaning: &ExitCodes,
    ) -> Result<Results> {
        let samples: Vec<_> = samples.iter().zip(paths).collect();
        let (attempts, next) = (samples.len() * self.suite.repeat as usize, AtomicUsize::new(0));
        self.bar.set_length(attempts as u64);
        let work = || {
            let mut results = Results::default();
            while let Some(((fingerprint, sample), path)) =
                Some(next.fetch_add(1, Ordering::Relaxed))
                    .filter(|attempt| *attempt < attempts)
                    .and_then(|attempt| samples.get(attempt % samples.len()))
            {
                let (ending, log) = self.command("", &[(Placeholder::File, path)])?;
                let outcome = match ending {
                    Ending::Exit(code) => meaning.outcome(code),
                    Ending::Timeout(_) => Outcome::Erred,
                };
                // A sample that is itself a script may lack a program, so the others are still tried.
                let message = if outcome == Outcome::Erred {
                    format!("{}: {}", describe(ending), last_lines(&log))
                } else {
                    describe(ending)
                };
                let mut observed = sample.observed(
                    **fingerprint,
                    outcome,
                    message.trim_end_matches([':', ' ']).to_owned(),
                );
                observed.crashed =
                    outcome == Outcome::Erred && !matches!(ending, Ending::Exit(..=SIGNALLED));
                if outcome == Outcome::Erred && is_unrunnable(ending) {
                    results.trouble =
                        Some(Trouble { kind: TroubleKind::Unrunnable, text: last_lines(&log) });
                }
                results.add(observed);
                self.bar.inc(1);
            }
            anyhow::Ok(results)
        };
        let workers = if self.suite.is_parallel { self.site.jobs } else { 1 };
        let parts: Vec<_> = thread::scope(|scope| {
            Vec::from_iter((0..workers).map(|_| scope.spawn(work)))
                .into_iter()
                .map(|worker| worker.join())
                .collect()
        });
        let mut results = Results::default();
        for part in parts {
            results.join(part.map_err(|_| anyhow!("a worker has failed"))??);
        }
        if results.has_measured() {
            results.trouble = None;
        }
        Ok(results)
    }

    fn all_at_once(
        &self,
        samples: &Samples,
        folder: &Path,
        finished: &[i32],
        must: Option<Must>,
    ) -> Result<Results> {
        let printed = self.workplace.output.join("report");
        let (ending, log) = self.command(
            "exec > \"$IMMUNE_REPORT\"\n",
            &[(Placeholder::Folder, folder), (Placeholder::Report, &printed)],
        )?;
        let (printed, mut results) = (self.take_report()?, Results::default());
        let is_finished = matches!(ending, Ending::Exit(code) if finished.contains(&code));
        if !is_finished {
            let kind =
                if is_unrunnable(ending) { TroubleKind::Unrunnable } else { TroubleKind::CutShort };
            let text = format!(
                "the scan ended with {}, so no sample is measured\n{}",
                describe(ending),
                last_lines(&log)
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
            let (outcome, message) = match (flagged.contains(fingerprint), must) {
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

/// Gives the samples to run, and those that are left out.
fn select(all: Samples, selection: &Selection) -> Result<(Samples, BTreeSet<Fingerprint>)> {
    let (mut chosen, rest): (Samples, Samples) =
        all.into_iter().partition(|(fingerprint, _)| match selection {
            Selection::Samples(wanted) | Selection::Variants { of: wanted, .. } => {
                wanted.contains(fingerprint)
            }
            Selection::SamplesExcept(unwanted) => !unwanted.contains(fingerprint),
            _ => true,
        });
    if let Selection::Variants { seed, .. } = selection {
        let variants =
            chosen.iter().map(|(fingerprint, sample)| sample.variants(*fingerprint, *seed));
        chosen = variants.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    }
    Ok((chosen, rest.into_keys().collect()))
}
