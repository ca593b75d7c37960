//! What verifying the input has shown, and what it has not.

use super::page::Block;
use super::summary::LedgerSummary;
use crate::cif::Grade;

pub(super) fn describe(summary: &LedgerSummary, is_anchored: bool) -> [Block; 4] {
    let has = |grade| summary.grades.contains(&grade);
    let list = |items: &[(bool, &str)]| {
        Block::List(items.iter().filter(|item| item.0).map(|item| item.1.to_owned()).collect())
    };
    let shown = list(&[
        (
            summary.grades.iter().any(Option::is_some),
            "Each evidence root was computed again, and each verdict follows from the sealed observations.",
        ),
        (
            summary.first_index.is_some(),
            "Each lineage entry's hash was computed again, links to any entry before it here, and matches any evidence that came with it.",
        ),
        (
            has(Some(Grade::Measured)),
            "In measured decisions, the observations follow from the sealed counts and contract.",
        ),
        (has(Some(Grade::Proven)), "In proven decisions, every guard was decided again."),
    ]);
    let not_shown = list(&[
        (
            !is_anchored,
            "That nothing was rewritten or cut from the end. Anyone can compute hashes: compare the head with a copy kept elsewhere.",
        ),
        (
            summary.first_index.is_some_and(|first| first > 0),
            "Anything about the entries before the first one here.",
        ),
        (has(None), "Anything about the evidence behind entries that came without it."),
        (
            has(Some(Grade::Reported)),
            "That reported observations are true. They are the caller's claims.",
        ),
        (
            has(Some(Grade::Measured)),
            "That the test reports are genuine, or came from the code and the tests that they name.",
        ),
        (
            has(Some(Grade::Proven)),
            "Anything outside a proof's box, or that the real code matches the guard as transcribed.",
        ),
        (true, "That a fix is safe to try, or who proposed it. Both are claimed."),
        (
            true,
            "When a decision was made, or that a defense stops attacks other than those it faced.",
        ),
    ]);
    [
        Block::Heading("What was verified".into()),
        shown,
        Block::Heading("What that does not prove".into()),
        not_shown,
    ]
}
