//! Gathers a report's cases into tests, because one test may be written several times.

use std::collections::hash_map::Entry;

use crate::cif::Text;
use crate::measure::{Attempts, Fingerprint};
use crate::readers::tally::{Identity, Tally, Unordered, check_room};
use crate::refusal::Refusal;

#[derive(Default)]
pub(super) struct TestsSeen {
    /// They stay in the report's order, which is often nearly sorted by name.
    tests: Vec<Test>,
    positions: Unordered<Fingerprint, usize>,
    bytes: usize,
}

struct Test {
    name: Text,
    fingerprint: Fingerprint,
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
        let position = match self.positions.entry(fingerprint) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let name = Text::fitted(name);
                self.bytes += name.len();
                check_room(self.tests.len() + 1, self.bytes)?;
                let (attempts, latest) = (Attempts::default(), (0, false));
                self.tests.push(Test {
                    name,
                    fingerprint,
                    formerly,
                    attempts,
                    namesakes: [0; 2],
                    latest,
                });
                *new.insert(self.tests.len() - 1)
            }
        };
        let Some(test) = self.tests.get_mut(position) else { return Ok(None) };
        test.attempts += attempts;
        test.namesakes = test.namesakes.map(|count| count + u64::from(!suite.is_called_pytest));
        let (earlier_suite, follows_a_pass) =
            std::mem::replace(&mut test.latest, (suite.serial, attempts == Attempts::PASSED));
        Ok((earlier_suite == suite.serial).then_some(Repeat { position, follows_a_pass }))
    }

    /// Takes repeats for reruns. pytest writes a try that failed and was rerun as a plain pass.
    pub fn count_as_reruns(&mut self, repeats: &[Repeat]) {
        for repeat in repeats {
            let Some(Test { attempts, namesakes: [namesakes, _], .. }) =
                self.tests.get_mut(repeat.position)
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
        self.tests.into_iter().try_for_each(
            |Test { name, fingerprint, formerly, attempts, namesakes: [now, then], .. }| {
                tally.add_named(
                    name,
                    Identity::new(counted(fingerprint, now), counted(formerly, then)),
                    attempts,
                )
            },
        )
    }
}

#[derive(Default)]
pub(super) struct SuiteKey {
    /// No other suite of the report has this number, and it is never 0.
    pub serial: u64,
    pub is_called_pytest: bool,
}
