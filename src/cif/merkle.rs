//! The Merkle tree over evidence (SPEC.md, "Evidence").
//!
//! Each hash is taken over a JSON string, so the quotes below are part of what is hashed.

use std::sync::LazyLock;

use serde::Serialize;

use super::evidence::SealedPolicy;
use super::{PROTOCOL, Reason, Score, Verdict};
use crate::json::{Digest, canonical, write_canonical};

/// About half the leaves of a small episode are among these.
static COMMON_LEAVES: LazyLock<Vec<(String, Digest)>> = LazyLock::new(|| {
    let policy = SealedPolicy::with_margin(Score::ZERO);
    let items = [canonical(PROTOCOL), canonical(&()), canonical(&policy)].into_iter();
    let items =
        items.chain(Verdict::ALL.iter().map(canonical)).chain(Reason::ALL.iter().map(canonical));
    items.map(|item| (item.clone(), leaf(&item))).collect()
});

pub(super) struct Tree {
    leaves: Vec<Digest>,
    scratch: String,
}

impl Tree {
    pub fn with_capacity(leaves: usize) -> Self {
        Self { leaves: Vec::with_capacity(leaves), scratch: String::with_capacity(1024) }
    }

    pub fn push<T: Serialize + ?Sized>(&mut self, item: &T) {
        self.scratch.clear();
        write_canonical(&mut self.scratch, item);
        let known = COMMON_LEAVES.iter().find(|(item, _)| *item == self.scratch);
        self.leaves.push(known.map_or_else(|| leaf(&self.scratch), |(_, leaf)| *leaf));
    }

    /// `None` for a tree with no leaves.
    pub fn root(self) -> Option<Digest> {
        let mut level = self.leaves;
        while level.len() > 1 {
            level = level.chunks(2).filter_map(parent).collect();
        }
        level.pop()
    }
}

fn leaf(canonical_item: &str) -> Digest {
    let item = Digest::of_bytes(canonical_item.as_bytes());
    Digest::of_pieces(&[b"\"cif:leaf:", item.digits(), b"\""])
}

fn parent(children: &[Digest]) -> Option<Digest> {
    match children {
        [left, right] => {
            Some(Digest::of_pieces(&[b"\"cif:node:", left.digits(), b":", right.digits(), b"\""]))
        }
        [last] => Some(Digest::of_pieces(&[b"\"cif:odd:", last.digits(), b"\""])),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The specification, word for word.
    fn obvious_root(level: Vec<Digest>) -> Digest {
        if let [root] = level[..] {
            return root;
        }
        let above = level.chunks(2).map(|pair| match pair {
            [left, right] => Digest::of(&format!("cif:node:{left}:{right}")),
            _ => Digest::of(&format!("cif:odd:{}", pair[0])),
        });
        obvious_root(above.collect())
    }

    #[test]
    fn every_small_tree_matches_the_specification() {
        for size in 1..=70_u32 {
            let mut tree = Tree::with_capacity(0);
            (0..size).for_each(|item| tree.push(&item));
            let leaves =
                (0..size).map(|item| Digest::of(&format!("cif:leaf:{}", Digest::of(&item))));
            assert_eq!(tree.root(), Some(obvious_root(leaves.collect())), "{size} leaves");
        }
    }
}
