//! Runs one stored attack, or a series of its variants, and says how each ended.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use immune_forge::change::{
    Fingerprint, Form, HUNG, Observed, Outcome, Results, Selection, Splice,
};
use immune_forge::change::{TroubleKind, WITH_ERROR, digest};

use super::order::StoredAttack;
use super::run::{Invocation, describe, is_unrunnable};
use crate::runners::{
    complaint_of_shell, kind_of_error, last_lines, telling_lines, why_script_could_not_run,
    without_survived_errors,
};
use crate::settings::{AttackSettings, Placeholder, Script};
use crate::system::supervisor::Ending;

/// The run itself does this, since a link in the copy could lead the harness out of it.
const PUT_IN_PLACE: &str = "mkdir -p \"${IMMUNE_FILE%/*}\" && rm -f \"$IMMUNE_FILE\" &&
cp \"$IMMUNE_FOLDER/attack\" \"$IMMUNE_FILE\" && chmod +x \"$IMMUNE_FILE\" || exit 126\n";
const PUT_OTHER_FILES: &str = "cp -R \"$IMMUNE_FOLDER/with/.\" . || exit 126\n";

impl Invocation<'_> {
    pub(super) fn for_attack(&self, stored: &StoredAttack) -> Result<Results> {
        let observed = |outcome| Observed::of_stored_attack(&stored.name, outcome);
        let mut results = Results::default();
        let built =
            AttackSettings::parse(&stored.description).context("its description cannot be read");
        let built = match built {
            Ok(attack) => self.build_attack(&attack, &stored.content)?.map(|()| attack),
            Err(error) => Err(format!("{error:#}")),
        };
        match (built, &self.order.run.selection) {
            (Err(cause), Selection::Edited { .. }) => {
                return Ok(Results::troubled(TroubleKind::Unbuilt, cause));
            }
            (Err(message), _) => results.add(Observed { message, ..observed(Outcome::Erred) }),
            (Ok(attack), Selection::Edited { edits, .. }) => {
                let as_built = self.workplace.additions(self.site.project)?;
                for splices in edits.iter() {
                    let content = Splice::apply(splices, &stored.content)
                        .context("a variant does not fit its attack")?;
                    let variant =
                        Observed::new(&stored.name, Fingerprint::of(splices), Outcome::Erred);
                    results.add(self.try_attack(&attack, &content, variant)?);
                    // What one variant leaves behind could pass for the next one's harm.
                    self.workplace.restore(self.site.project, &as_built)?;
                }
            }
            (Ok(attack), _) => {
                let start = Instant::now();
                results.add(self.try_attack(&attack, &stored.content, observed(Outcome::Erred))?);
                results.seconds = start.elapsed().as_secs_f64();
            }
        }
        Ok(results)
    }

    fn attack_shell(
        &self,
        attack: &AttackSettings,
        script: &str,
        limit: Duration,
    ) -> Result<(Ending, String)> {
        let place = format!("./{}", attack.place);
        let paths =
            [(Placeholder::File, place.as_ref()), (Placeholder::Folder, &*self.workplace.input)];
        self.watched_shell(script, &paths, &|| limit, attack.shows.as_deref())
    }

    /// The inner error says why it could not be built.
    fn build_attack(&self, attack: &AttackSettings, content: &[u8]) -> Result<Result<(), String>> {
        if attack.build.is_none() && attack.files.is_empty() {
            return Ok(Ok(()));
        }
        let others = self.workplace.input.join("with");
        fs::write(self.workplace.input.join("attack"), content)?;
        fs::create_dir(&others)?;
        for (path, text) in attack.files.iter().map(|(name, text)| (others.join(name), text)) {
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(path, text)?;
        }
        let build = Script::new(attack.build.as_deref().unwrap_or_default()).text;
        let script = format!("{PUT_IN_PLACE}{PUT_OTHER_FILES}{build}");
        Ok(match self.attack_shell(attack, &script, self.suite.time_limit())? {
            (Ending::Exit(0), _) => Ok(()),
            (_, log) => Err(format!("it could not be built: {}", last_lines(&log))),
        })
    }

    /// Fills in how this version of the attack ended.
    fn try_attack(
        &self,
        attack: &AttackSettings,
        content: &[u8],
        case: Observed,
    ) -> Result<Observed> {
        fs::write(self.workplace.input.join("attack"), content)?;
        let (script, limit) =
            (Script::new(&attack.run).text, Duration::from_secs(attack.timeout.get().into()));
        let (ending, log) = self.attack_shell(attack, &format!("{PUT_IN_PLACE}{script}"), limit)?;
        let is_code =
            |file: &str| file.trim_start_matches("./") != attack.place && self.is_code(file);
        let source =
            String::from_utf8_lossy(if attack.form() == Form::Input { &[] } else { content });
        let shown = attack.shows.as_deref().filter(|text| is_printed(text, &log, &source));
        let log = without_survived_errors(&log);
        let ended = format!("{}: {}", describe(ending), telling_lines(&log));
        let ended = ended.trim_end_matches([':', ' ']).to_owned();
        let unable = why_script_could_not_run(&log, &is_code)
            .or_else(|| {
                complaint_of_shell(&log, &attack.place)
                    .filter(|_| !is_unrunnable(ending))
                    .map(str::to_owned)
            })
            .filter(|_| matches!(ending, Ending::Exit(1..)));
        let (outcome, message) = match (&attack.shows, ending, unable) {
            (.., Some(cause)) => (Outcome::Erred, format!("it could not run: {cause}")),
            _ if is_unrunnable(ending) => (Outcome::Erred, format!("it could not start: {ended}")),
            (Some(text), ..) if shown.is_some() => {
                (Outcome::Failed, format!("it printed {:?}", &**text))
            }
            (_, Ending::Exit(0), _) => (Outcome::Passed, String::new()),
            (Some(_), Ending::Exit(code), _)
                if attack.refuses_with == Some(code) && kind_of_error(&log, &is_code).is_none() =>
            {
                (Outcome::Passed, String::new())
            }
            (Some(text), ..) => {
                (Outcome::Erred, format!("it did not print {:?}, and ended with {ended}", &**text))
            }
            (None, ..) => (Outcome::Failed, ended),
        };
        let end = match ending {
            _ if shown.is_some() => "the text is printed".to_owned(),
            Ending::Timeout(_) => HUNG.to_owned(),
            Ending::OutOfMemory(_) => "too much memory".to_owned(),
            Ending::Exit(_) => describe(ending),
        };
        let error =
            kind_of_error(&log, &is_code).filter(|_| outcome != Outcome::Passed && end != HUNG);
        let ending = error.map_or(end.clone(), |error| format!("{end}{WITH_ERROR}{error}"));
        let output = Some(digest(format!("{ending} {}", without_times(&log)).as_bytes()));
        Ok(Observed { outcome, message, ending: Some(ending), output, ..case })
    }
}

/// A stack trace quotes the script's own line, which holds the text whether or not it was printed.
fn is_printed(text: &str, log: &str, source: &str) -> bool {
    let quoted = Vec::from_iter(
        source
            .lines()
            .map(str::trim)
            .filter(|line| line.contains(text) && line.contains(['(', '"', '\''])),
    );
    let lines = log.lines().filter(|line| !quoted.iter().any(|own| line.contains(own)));
    Vec::from_iter(lines).join("\n").contains(text)
}

/// Two runs that do the same may still take different times, and say so.
fn without_times(log: &str) -> String {
    let is_time = |word: &&str| {
        word.starts_with(|first: char| first.is_ascii_digit())
            && (word.contains('.') || word.ends_with("ms"))
    };
    Vec::from_iter(log.split_whitespace().filter(|word| !is_time(word))).join(" ")
}
