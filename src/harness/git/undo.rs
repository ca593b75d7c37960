//! Carries an old commit's files, or the reverse of its edits, over to a later version.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;
use immune_forge::change::{Commit, OldNew, is_prose};

use super::repository::{Ask, records};
use super::store::{Entry, Files, Store};

/// Each file's path now, by the path that it had.
pub type Moves = BTreeMap<PathBuf, PathBuf>;

/// Gives a line without the sentences in its quotes.
fn without_messages(line: &str) -> Vec<&str> {
    let parts = line.split(['"', '\'', '`']).enumerate();
    parts
        .map(|(position, part)| if position % 2 == 1 && part.contains(' ') { "" } else { part })
        .collect()
}

/// A line of the fix whose message has been reworded is still the fix, and is put back as the fix
/// wrote it. No other line is touched, so whatever has been added since stays.
fn with_fixs_messages(today: Vec<u8>, fixed: &[u8], old: &[u8]) -> Vec<u8> {
    let [Ok(now), Ok(fixed), Ok(old)] = [&today[..], fixed, old].map(str::from_utf8) else {
        return today;
    };
    let [now, fixed, old] = [now, fixed, old].map(|text| text.split_inclusive('\n'));
    let [present, earlier] = [now.clone(), old].map(BTreeSet::from_iter);
    let missing = fixed.clone().filter(|line| !earlier.contains(line) && !present.contains(line));
    let missing = BTreeMap::from_iter(missing.map(|line| (without_messages(line), line)));
    let known = BTreeSet::from_iter(fixed);
    let lines = now.map(|line| {
        missing
            .get(&without_messages(line))
            .filter(|_| !known.contains(line))
            .map_or(line, |own| own)
    });
    String::from_iter(lines).into_bytes()
}

/// Puts back what each hunk of a fix's `diff` has replaced, if the hunk's lines stand once in the
/// text. git's merge refuses that wherever the next line has been edited, as by a rename.
fn without_hunks(today: &str, diff: &str) -> Option<String> {
    let mut text = format!("\n{today}");
    for hunk in diff.split("\n@@ ").skip(1) {
        let [added, removed] = ['+', '-'].map(|sign| {
            let lines = hunk.split('\n').skip(1).filter_map(|line| line.strip_prefix(sign));
            lines.fold("\n".to_owned(), |block, line| block + line + "\n")
        });
        if added == "\n" || text.matches(&added).count() != 1 {
            return None;
        }
        text = text.replacen(&added, &removed, 1);
    }
    Some(text.split_off(1))
}

impl Store {
    /// Follows each rename by itself, since a file that is also edited over the years stops looking
    /// like the one that it was.
    pub fn moves_between(&self, from: &Commit, to: &Commit) -> Result<Moves> {
        let mut log = self.git(&["log", "--reverse", "--topo-order", "--no-merges", "--format="]);
        log.args(["-z", "--name-status", "--find-renames=30%", "--diff-filter=R"]);
        let listing = log.arg(format!("{}..{}", from.id(), to.id())).answer()?;
        let paths =
            Vec::from_iter(records(&listing).map(|path| PathBuf::from(OsStr::from_bytes(path))));
        let mut moves = Moves::new();
        for [_status, old, new] in paths.as_chunks().0 {
            moves.values_mut().filter(|now| *now == old).for_each(|now| now.clone_from(new));
            moves.entry(old.clone()).or_insert_with(|| new.clone());
        }
        Ok(moves)
    }

    /// Gives `today` with a fix taken back, or `None` unless the whole fix is still there.
    ///
    /// Half a fix is never taken back. Its other half could then throw, and any test would fail.
    pub fn undo(&self, fix: &OldNew<Files>, today: &Files, moves: &Moves) -> Result<Option<Files>> {
        let mut undone = today.clone();
        let paths =
            fix.new.keys().chain(fix.old.keys().filter(|path| !fix.new.contains_key(*path)));
        for path in paths.filter(|path| !is_prose(&path.to_string_lossy())) {
            let place = moves.get(path).filter(|_| !today.contains_key(path)).unwrap_or(path);
            let entry = match [fix.old.get(path), fix.new.get(path), today.get(place)] {
                [old, fixed, _] if old == fixed => continue,
                [old, fixed, now] if fixed == now => old.cloned(),
                [Some(old), Some(fixed), Some(now)] => match self.merge_file([now, fixed, old])? {
                    None => return Ok(None),
                    merged => merged,
                },
                // A file that the fix added may stay. It is then no longer used.
                [None, _, Some(_)] => continue,
                _ => return Ok(None),
            };
            undone.remove(place);
            undone.extend(entry.map(|entry| (place.clone(), entry)));
        }
        Ok(Some(undone))
    }

    /// Takes the fix, which made the second file of the third, out of the first.
    fn merge_file(&self, entries @ [own, after, before]: [&Entry; 3]) -> Result<Option<Entry>> {
        let [today, fixed, old] = entries.map(|entry| self.read(entry));
        let (fixed, old) = (fixed?, old?);
        let today = with_fixs_messages(today?, &fixed, &old);
        let paths @ [now, with, without] =
            &["today", "fixed", "old"].map(|name| self.scratch.folder.join(name));
        paths
            .iter()
            .zip([&today, &fixed, &old])
            .try_for_each(|(path, content)| fs::write(path, content))?;
        let merge =
            |from, to| self.git(&["merge-file", "--stdout"]).args([now, from, to]).answer().ok();
        // If making the fix again changes the file, then part of it is undone already.
        let undone = match merge(with, without) {
            Some(undone) => (merge(without, with) == Some(today)).then_some(undone),
            None => {
                let options = ["diff", "--unified=0", "--no-color", "--no-ext-diff"];
                let diff = self.git(&options).args([&before.id, &after.id]).answer()?;
                let texts = str::from_utf8(&today).ok().zip(str::from_utf8(&diff).ok());
                let texts = texts.filter(|(_, diff)| diff.contains("\n@@ "));
                texts.and_then(|(today, diff)| without_hunks(today, diff)).map(String::into_bytes)
            }
        };
        undone.map(|content| self.rewrite(own, content)).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::{with_fixs_messages, without_hunks};

    #[test]
    fn a_fix_is_taken_back_only_where_all_its_lines_stand_once() {
        let diff = "+++ b/f\n@@ -1,0 +2 @@ f()\n+check\n@@ -3 +4 @@\n-open\n+safe\n";
        for (today, expected) in [
            ("g()\ncheck\nb\nsafe\n", Some("g()\nb\nopen\n")),
            ("g()\nchecks\nb\nsafe\n", None),
            ("safe\ncheck\nb\nsafe\n", None),
        ] {
            assert_eq!(without_hunks(today, diff).as_deref(), expected);
        }
        assert_eq!(without_hunks("a\n", "+++ b/f\n@@ -1 +0,0 @@\n-open\n"), None);
    }

    #[test]
    fn only_a_reworded_message_of_the_fix_is_put_back() {
        let (old, fixed) = ("say('a b')\n", "say('a b')\nif has('..'): fail('not inside')\n");
        for (today, expected) in [
            ("say('a b')\nif has('..'): fail('it is outside')\n", Some(fixed)),
            ("say('a c')\nif has('..'): fail('not inside')\n", None),
            ("say('a b')\nif has('...'): fail('it is outside')\n", None),
            ("say('a b')\nif starts('..'): fail('not inside')\n", None),
        ] {
            let restored = with_fixs_messages(today.into(), fixed.as_bytes(), old.as_bytes());
            assert_eq!(restored, expected.unwrap_or(today).as_bytes());
        }
    }
}
