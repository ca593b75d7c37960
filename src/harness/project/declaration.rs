//! What one manifest, lock or file of settings says.

use immune_forge::Digest;
use immune_forge::change::digest;

use crate::runners::declared;

pub(super) struct Declaration {
    pub digest: Digest,
    /// Its words that may be the paths of other files.
    pub mentions: Vec<String>,
}

/// A manifest names many files of these kinds, and each run has its own version of them.
const NEVER_INSTALLED: [&str; 9] = ["js", "mjs", "cjs", "ts", "py", "rs", "go", "md", "rst"];

impl Declaration {
    pub fn read(name: &str, text: &str) -> Self {
        let text = declared(name, text);
        // An install script may write files from what it reads, and no run would see them.
        let has_script = name.ends_with("package.json") && text.contains("install\":");
        let words =
            text.split(|next: char| next.is_whitespace() || "\"'`,:=#[](){}\\".contains(next));
        let is_path = |word: &&str| {
            word.rsplit_once('.')
                .is_some_and(|(_, ending)| has_script || !NEVER_INSTALLED.contains(&ending))
        };
        // A lock repeats the paths of its manifest, among very many other words.
        let paths = words
            .filter(|_| !name.contains("lock"))
            .map(|word| word.trim_start_matches("-r"))
            .filter(is_path);
        Self { mentions: paths.map(str::to_owned).collect(), digest: digest(text.as_bytes()) }
    }
}
