//! Gathers a report's cases into tests, because one test may be written several times.

use indexmap::IndexMap;
use indexmap::map::Entry;

use crate::cif::Text;
use crate::measure::{Attempts, Fingerprint};
use crate::readers::tally::{Identity, Tally, check_room};
use crate::refusal::Refusal;

#[derive(Default)]
pub(super) struct TestsSeen {
    /// They stay in the report's order, which is often nearly sorted by name.
    tests: IndexMap<Fingerprint, Test>,
    bytes: usize,
}

struct Test {
    name: Text,
    formerly: Fingerprint,
    attempts: Attempts,
    /// How many elements stand for tests of their own, now and under the first revision.
    namesakes: [u64; 2],
    /// The suite of its latest element, and whether that was a plain pass.
    latest: (u64, bool),
}

/// An element that repeats an earlier one of its suite. In pytest it is a rerun.
pub(super) struct Repeat {
    position: usize,
    follows_a_pass: bool,
}

impl TestsSeen {
    pub fn add(
        &mut self,
        name: &str,
        [fingerprint, formerly]: [Fingerprint; 2],
        attempts: Attempts,
        suite: &SuiteKey,
    ) -> Result<Option<Repeat>, Refusal> {
        let entry = self.tests.entry(fingerprint);
        let position = entry.index();
        let test = match entry {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let name = Text::fitted(name);
                self.bytes += name.len();
                check_room(position + 1, self.bytes)?;
                let (attempts, latest) = (Attempts::default(), (0, false));
                new.insert(Test { name, formerly, attempts, namesakes: [0; 2], latest })
            }
        };
        test.attempts += attempts;
        test.namesakes = test.namesakes.map(|count| count + u64::from(!suite.is_called_pytest));
        let (earlier_suite, follows_a_pass) =
            std::mem::replace(&mut test.latest, (suite.serial, attempts == Attempts::PASSED));
        Ok((earlier_suite == suite.serial).then_some(Repeat { position, follows_a_pass }))
    }

    /// Takes repeats for reruns. pytest writes a try that failed and was rerun as a plain pass.
    pub fn count_as_reruns(&mut self, repeats: &[Repeat]) {
        for repeat in repeats {
            let Some((_, Test { attempts, namesakes: [namesakes, _], .. })) =
                self.tests.get_index_mut(repeat.position)
            else {
                continue;
            };
            *namesakes = namesakes.saturating_sub(1);
            attempts.passed -= u64::from(repeat.follows_a_pass);
            attempts.failed += u64::from(repeat.follows_a_pass);
        }
    }

    pub fn hand_over(self, tally: &mut Tally<'_>) -> Result<(), Refusal> {
        // Tests that share a name cannot be told apart, so their number is part of what they are.
        // Deleting the one that fails then makes another case, not a passing one.
        let counted = |fingerprint, count| {
            if count > 1 { Fingerprint::of(&(fingerprint, count)) } else { fingerprint }
        };
        tally.reserve(self.tests.len());
        for (fingerprint, test) in self.tests {
            let [now, then] = test.namesakes;
            let identity = Identity::new(counted(fingerprint, now), counted(test.formerly, then));
            tally.add_named(test.name, identity, test.attempts)?;
        }
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct SuiteKey {
    /// No other suite of the report has this number, and it is never 0.
    pub serial: u64,
    pub is_called_pytest: bool,
}
