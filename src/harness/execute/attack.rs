//! Runs one stored attack, and says how it ended.

use std::fs;
use std::time::Duration;

use anyhow::Result;
use immune_forge::change::{Observed, Outcome, Results};

use super::order::StoredAttack;
use super::run::{Invocation, describe, is_unrunnable};
use crate::runners::{last_lines, telling_lines, why_it_could_not_run};
use crate::settings::{AttackSettings, Placeholder, Script};
use crate::system::supervisor::Ending;

/// The run itself does this, since a link in the copy could lead the harness out of it.
const PUT_IN_PLACE: &str = "mkdir -p \"${IMMUNE_FILE%/*}\" && rm -f \"$IMMUNE_FILE\" &&
cp \"$IMMUNE_FOLDER/attack\" \"$IMMUNE_FILE\" && chmod +x \"$IMMUNE_FILE\" || exit 126\n";

impl Invocation<'_> {
    pub(super) fn for_attack(&self, stored: &StoredAttack) -> Result<Results> {
        fs::write(self.workplace.input.join("attack"), &stored.content)?;
        let (outcome, message) = match AttackSettings::parse(&stored.description) {
            Ok(attack) => self.try_attack(&attack)?,
            Err(error) => (Outcome::Erred, format!("its description cannot be read: {error}")),
        };
        let mut results = Results::default();
        results.add(Observed { message, ..Observed::of_stored_attack(&stored.name, outcome) });
        Ok(results)
    }

    fn try_attack(&self, attack: &AttackSettings) -> Result<(Outcome, String)> {
        let place = format!("./{}", attack.place);
        let paths =
            [(Placeholder::File, place.as_ref()), (Placeholder::Folder, &*self.workplace.input)];
        let build = Script::new(attack.build.as_deref().unwrap_or_default()).text;
        let (ending, log) =
            self.shell(&format!("{PUT_IN_PLACE}{build}"), &paths, &|| self.suite.time_limit())?;
        if ending != Ending::Exit(0) {
            return Ok((Outcome::Erred, format!("it could not be built: {}", last_lines(&log))));
        }

        let limit = || Duration::from_secs(attack.timeout.get().into());
        let (ending, log) = self.shell(&Script::new(&attack.run).text, &paths, &limit)?;
        let ended = format!("{}: {}", describe(ending), telling_lines(&log))
            .trim_end_matches([':', ' '])
            .to_owned();
        let unable = why_it_could_not_run(&log, &|file| {
            file.trim_start_matches("./") != attack.place && self.is_code(file)
        });
        Ok(match (&attack.shows, ending, unable) {
            (_, Ending::Exit(1..), Some(cause)) => {
                (Outcome::Erred, format!("it could not run: {cause}"))
            }
            _ if is_unrunnable(ending) => (Outcome::Erred, format!("it could not start: {ended}")),
            (Some(text), ..) if log.contains(&**text) => {
                (Outcome::Failed, format!("it printed {:?}", &**text))
            }
            (_, Ending::Exit(0), _) => (Outcome::Passed, String::new()),
            (Some(text), ..) => {
                (Outcome::Erred, format!("it did not print {:?}, and ended with {ended}", &**text))
            }
            (None, ..) => (Outcome::Failed, ended),
        })
    }
}
