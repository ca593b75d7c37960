//! The base's ledger and the working tree's, of which the second must continue the first.

use crate::cif::{Text, Verdict};
use crate::forge::Forge;
use crate::judge::VerifiedEvidence;
use crate::ledger::{Anchors, Audit, Documents};
use crate::refusal::{Code, Refusal, quoted};

/// A ledger that does not exist is empty.
#[derive(Clone, Copy)]
pub struct Ledgers<'l> {
    pub base: &'l [u8],
    pub current: &'l [u8],
    /// The command that brings back the base's ledger, for messages.
    pub cure: &'l str,
}

pub(super) struct Opened {
    pub base: Forge,
    pub current: Forge,
    /// The promotions that the working tree's ledger adds, each with its index.
    pub added: Vec<(u64, VerifiedEvidence)>,
}

impl Ledgers<'_> {
    /// Refuses ledgers that no decision could be added to, so that no test is run for nothing.
    pub fn check(self) -> Result<(), Refusal> {
        self.open().map(drop)
    }

    pub(super) fn open(self) -> Result<Opened, Refusal> {
        let resume = |ledger, whose: &str| {
            let forge = Forge::resume(ledger, Anchors::default()).map_err(|it| it.at(whose))?;
            match forge.history().first_bare_entry {
                Some(index) => {
                    Err(Refusal::new(Code::HistoryGap, format!("entry {index} has no evidence"))
                        .at(whose))
                }
                None => Ok(forge),
            }
        };
        let with_cure = |refusal: Refusal| {
            refusal.adding(format_args!(
                "To start again from the base's ledger, run `{}`, and judge the fix again.",
                self.cure
            ))
        };
        let base = resume(self.base, "the base's ledger")?;
        let current = resume(self.current, "the ledger").map_err(with_cure)?;
        let first_added = base.entries_held() as u64;

        let (mut continues, mut added) = (first_added == 0, Vec::new());
        if current.entries_held() > 0 {
            let audit = Audit::run(
                Documents::Stream(&mut { self.current }),
                Anchors::default(),
                false,
                |step| {
                    let Some((entry, evidence)) = step.entry.zip(step.evidence) else { return };
                    continues |= entry.entry_hash == base.head();
                    if entry.index >= first_added && entry.verdict == Verdict::Promoted {
                        added.push((entry.index, evidence.clone()));
                    }
                },
            )?;
            if let Some(problem) = audit.problems.as_slice().first() {
                return Err(with_cure(Refusal::new(Code::BrokenHistory, format!("{problem}."))));
            }
        }
        if !continues {
            let message = "the ledger does not continue the base's: it was cut or rewritten, or the base has gained decisions, as after a rebase.";
            return Err(with_cure(Refusal::new(Code::BrokenHistory, message)));
        }
        Ok(Opened { base, current, added })
    }
}

impl Opened {
    /// Says so if the ledger remembers attacks, but none under this id.
    pub fn note_on_unknown(&self, defense: &Text) -> Option<String> {
        let history = self.current.history();
        (!history.knows(defense) && !history.memory.is_empty()).then(|| {
            format!("The ledger remembers attacks only for other defenses than {}, and those were not run.", quoted(defense))
        })
    }
}
