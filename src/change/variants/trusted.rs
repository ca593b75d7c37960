//! What a fix trusts is often named in the script: the folder that is served, or the site's own host.
//! A check that a path starts with `/srv/www` lets `/srv/wwwx` pass, and it is the same with a host.

use super::literals::{is_word, strings};
use super::spellings::hosts;
use super::variant::{PLAIN, interleave};
use crate::change::facts::Language;

pub(super) const UP: &str = "../";

/// A variable of the script that holds a temporary folder, or a path in one.
pub(super) struct Folder<'s> {
    pub variable: &'s str,
    /// The strings of its line, joined by slashes.
    pub path: String,
}

/// A line that is misread gives a variant that cannot run, and so does not count.
pub(super) fn folders(source: &str, language: Language) -> Vec<Folder<'_>> {
    let mut folders = Vec::<Folder<'_>>::new();
    for line in source.lines().map(str::trim_end) {
        let names = |text| str::split(text, |next| !is_word(next)).filter(|name| !name.is_empty());
        let (target, value) = match line.split_once('=') {
            Some(sides) => sides,
            // Python's `with ... as name:` and Ruby's `do |name|` end with the name.
            None if line.ends_with('|') || line.contains(" as ") => (line, line),
            None => continue,
        };
        let is_temporary = |name: &str| {
            ["tmp", "temp"].iter().any(|sign| name.to_lowercase().contains(sign))
                || folders.iter().any(|known| known.variable == name)
        };
        let variable = names(target).next_back().filter(|_| {
            names(value).any(is_temporary) && !value.starts_with('>') && !line.contains("import ")
        });
        let path = Vec::from_iter(strings(line, language)).join("/");
        folders.extend(variable.map(|variable| Folder { variable, path }));
    }
    folders
}

/// Gives inputs that lie beside a folder or a host that another string of the script names.
pub(super) fn neighbours(input: &str, source: &str, language: Language) -> Vec<String> {
    let mut texts = Vec::new();
    for other in strings(source, language).rev() {
        let folder = other.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let is_name = folder.len() > 1 && folder.chars().all(char::is_alphanumeric);
        if let Some((start, _)) = input.split_once(UP).filter(|_| is_name) {
            let file = input.rsplit('/').next().unwrap_or_default();
            texts.push(["x/", "x"].map(|more| [start, UP, folder, more, file].concat()).into());
        }
        let host = input.split_once("//").and_then(|(_, rest)| hosts(rest).next());
        let trusted = hosts(&other).find(|trusted| !input.contains(trusted));
        if let Some((host, trusted)) = host.zip(trusted).filter(|_| !other.contains(' ')) {
            let others = beside_host(host, trusted).into_iter();
            texts.push(others.map(|other| input.replacen(host, &other, 1)).collect());
        }
    }
    interleave(texts)
}

fn beside_host(host: &str, trusted: &str) -> Vec<String> {
    let before = ["\\@", ".", "@", ":1@"].map(|sign| format!("{trusted}{sign}{host}"));
    let after = ["\\@", "/", "#@", "?", "\\."].map(|sign| format!("{host}{sign}{trusted}"));
    let alike = vec![format!("{trusted}:8080"), format!("{PLAIN}{trusted}")];
    interleave(vec![before.into(), after.into(), alike])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variables_that_hold_temporary_folders_are_found() {
        for (language, source) in [
            (
                Language::JavaScript,
                "const n = 1;\nconst top = fs.mkdtempSync(x);\nconst www = join(top, 'a', 'b');",
            ),
            (Language::Python, "with TemporaryDirectory() as top:\n  www = Path(top, 'a/b')"),
            (Language::Ruby, "Dir.mktmpdir do |top|\n  www = File.join(top, 'a/b')"),
        ] {
            let found = folders(source, language);
            let found = Vec::from_iter(found.iter().map(|own| (own.variable, &*own.path)));
            assert_eq!(found, [("top", ""), ("www", "a/b")]);
        }
    }
}
