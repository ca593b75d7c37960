//! The Merkle tree over evidence (SPEC.md, "Evidence").
//!
//! Each hash is taken over a JSON string, so the quotes below are part of what is hashed.

use serde::Serialize;

use crate::json::{Digest, write_canonical};

/// A node's text is the longest that is put together here.
const NODE_BYTES: usize = r#""cif:node::""#.len() + 2 * size_of::<Digest>();

/// Canonical items with their leaves, which spare hashing the same item for every decision.
pub(super) struct KnownLeaves(Vec<(Vec<u8>, Digest)>);

impl FromIterator<String> for KnownLeaves {
    fn from_iter<I: IntoIterator<Item = String>>(items: I) -> Self {
        Self(items.into_iter().map(|item| (item.clone().into(), leaf(item.as_bytes()))).collect())
    }
}

pub(super) struct Tree<'k> {
    known: &'k KnownLeaves,
    leaves: Vec<Digest>,
    scratch: Vec<u8>,
}

impl<'k> Tree<'k> {
    pub fn new(known: &'k KnownLeaves, leaves: usize) -> Self {
        Self { known, leaves: Vec::with_capacity(leaves), scratch: Vec::with_capacity(1024) }
    }

    pub fn push<T: Serialize + ?Sized>(&mut self, item: &T) {
        self.scratch.clear();
        write_canonical(&mut self.scratch, item);
        let known = self.known.0.iter().find(|(item, _)| *item == self.scratch);
        self.leaves.push(known.map_or_else(|| leaf(&self.scratch), |(_, leaf)| *leaf));
    }

    /// A tree with no leaves has no root.
    pub fn root(self) -> Option<Digest> {
        let mut level = self.leaves;
        while level.len() > 1 {
            let parents = level.len().div_ceil(2);
            for position in 0..parents {
                *level.get_mut(position)? = parent(level.get(2 * position..)?)?;
            }
            level.truncate(parents);
        }
        level.pop()
    }
}

fn leaf(canonical_item: &[u8]) -> Digest {
    let item = Digest::of_bytes(canonical_item);
    hash_joined(&[b"\"cif:leaf:", item.digits(), b"\""])
}

/// Gives the parent of the first two, or of the only one.
fn parent(children: &[Digest]) -> Option<Digest> {
    match children {
        [left, right, ..] => {
            Some(hash_joined(&[b"\"cif:node:", left.digits(), b":", right.digits(), b"\""]))
        }
        [last] => Some(hash_joined(&[b"\"cif:odd:", last.digits(), b"\""])),
        [] => None,
    }
}

/// Giving the hasher one piece is faster than giving it several.
#[inline(always)]
fn hash_joined(pieces: &[&[u8]]) -> Digest {
    let (mut text, mut length) = ([0; NODE_BYTES], 0);
    for piece in pieces {
        text.split_at_mut(length).1.split_at_mut(piece.len()).0.copy_from_slice(piece);
        length += piece.len();
    }
    Digest::of_bytes(text.split_at(length).0)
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
            let known = ["3".to_owned()].into_iter().collect();
            let mut tree = Tree::new(&known, 0);
            (0..size).for_each(|item| tree.push(&item));
            let leaves =
                (0..size).map(|item| Digest::of(&format!("cif:leaf:{}", Digest::of(&item))));
            assert_eq!(tree.root(), Some(obvious_root(leaves.collect())), "{size} leaves");
        }
    }
}
