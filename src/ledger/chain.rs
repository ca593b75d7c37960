//! The links between entries, followed an entry at a time.

use crate::cif::{Counts, Entry, Link, Problem, ProblemCode, Problems};
use crate::json::Digest;

/// Hashes that were kept somewhere else. Anyone can compute a consistent chain, so only these show
/// that it is the chain you mean.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Anchors {
    /// The hash of the last entry.
    pub head: Option<Digest>,
    /// The hash of the entry before the first, for a list that starts after index 0.
    pub previous_head: Option<Digest>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Chain {
    /// Where the first entry attaches, and where the next one would.
    ends: Option<(Link, Link)>,
    pub counts: Counts,
}

impl Chain {
    /// Takes the next entry, and notes a problem unless it links to the one before.
    pub fn follow(&mut self, entry: &Entry, problems: &mut Problems) {
        self.check_link(entry, problems);
        self.extend(entry);
    }

    pub fn check_link(&self, entry: &Entry, problems: &mut Problems) {
        if let Some((_, next)) = self.ends {
            entry.check_link(next, problems);
        }
    }

    pub fn extend(&mut self, entry: &Entry) {
        self.ends = Some((self.start().unwrap_or_else(|| entry.link()), entry.next_link()));
        self.counts.add(entry.verdict);
    }

    pub fn start(&self) -> Option<Link> {
        self.ends.map(|(start, _)| start)
    }

    pub fn next_link(&self) -> Link {
        self.ends.map(|(_, next)| next).unwrap_or_default()
    }

    pub fn head(&self) -> Option<Digest> {
        self.ends.map(|(_, next)| next.previous)
    }

    /// With no anchor, a list must start at index 0: otherwise its first entries could be dropped.
    pub fn check_start(&self, previous_head: Option<Digest>, problems: &mut Problems) {
        let start = self.start().unwrap_or_default();
        match previous_head {
            Some(anchor) if self.ends.is_none() && anchor != start.previous => {
                let expected = "an entry after the previous head, which gives the index";
                problems.push(Problem::new(ProblemCode::LinkBroken, "the start", expected, "none"));
            }
            Some(anchor) => {
                let place = "the first entry's previousEntryHash";
                problems.compare(ProblemCode::LinkBroken, place, &anchor, &start.previous);
            }
            None if start.index > 0 => problems.push(Problem::new(
                ProblemCode::LinkBroken,
                "the first entry's index",
                "0, or a previous head (--previous-head, previousHeadHash) to start from",
                start.index,
            )),
            None => {}
        }
    }

    /// `stands_alone` excuses a start after index 0, unless an anchor says where it should be.
    pub fn check_ends(&self, anchors: Anchors, stands_alone: bool, problems: &mut Problems) {
        if anchors.previous_head.is_some() || !stands_alone {
            self.check_start(anchors.previous_head, problems);
        }
        if let Some(expected) = anchors.head {
            let head = self.next_link().previous;
            problems.compare(ProblemCode::UnexpectedHead, "headHash", &expected, &head);
        }
    }
}
