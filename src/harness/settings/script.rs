//! Puts paths into a command so that each stays one word, whatever it holds.
//!
//! A path never becomes part of the command's text. The text names a variable, and the shell does
//! not read a variable's value as code.

use immune_forge::change::shell_word;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placeholder {
    Report,
    Reporter,
    Tests,
    File,
    Folder,
    HeldOut,
}

impl Placeholder {
    const ALL: [Self; 6] =
        [Self::Report, Self::Reporter, Self::Tests, Self::File, Self::Folder, Self::HeldOut];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Report => "{report}",
            Self::Reporter => "{reporter}",
            Self::Tests => "{tests}",
            Self::File => "{file}",
            Self::Folder => "{folder}",
            Self::HeldOut => "{held-out}",
        }
    }

    pub fn variable(self) -> &'static str {
        match self {
            Self::Report => "IMMUNE_REPORT",
            Self::Reporter => "IMMUNE_REPORTER",
            // They are any number of words, so they are the script's arguments.
            Self::Tests => "@",
            Self::File => "IMMUNE_FILE",
            Self::Folder => "IMMUNE_FOLDER",
            Self::HeldOut => "IMMUNE_HELD_OUT",
        }
    }
}

pub struct Script {
    /// The command, with each placeholder replaced by its variable.
    pub text: String,
    used: Vec<Placeholder>,
}

impl Script {
    pub fn new(command: &str) -> Self {
        // The open quotes and brackets, innermost last. Quoting starts afresh inside `$(…)`.
        let mut open = Vec::new();
        let (mut text, mut used, mut characters) = (String::new(), Vec::new(), command.chars());
        loop {
            let (rest, inside) = (characters.as_str(), open.last().copied());
            let found = Placeholder::ALL
                .into_iter()
                .find_map(|known| Some((known, rest.strip_prefix(known.as_str())?)));
            // `${file}` is the shell's own.
            if let Some((placeholder, after)) = found.filter(|_| !text.ends_with('$')) {
                let variable = placeholder.variable();
                text += &match inside {
                    Some('"') => format!("${{{variable}}}"),
                    Some('\'') => format!("'\"${variable}\"'"),
                    _ => format!("\"${variable}\""),
                };
                used.push(placeholder);
                characters = after.chars();
                continue;
            }
            let Some(character) = characters.next() else { return Self { text, used } };
            let opens_substitution = character == '(' && text.ends_with('$');
            let starts_word = text.chars().next_back().is_none_or(|last| " \t\n;&|".contains(last));
            text.push(character);
            match (inside, character) {
                (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') => drop(open.pop()),
                (Some('\''), _) => {}
                (_, '\\') => text.extend(characters.next()),
                (Some('"'), _) if !opens_substitution => {}
                (_, '#') if starts_word => {
                    text.extend(characters.by_ref().take_while(|next| *next != '\n').chain(['\n']))
                }
                (_, '\'' | '"' | '(') => open.push(character),
                _ => {}
            }
        }
    }

    /// Gives the start of a command that runs in this folder. For the project's top, that is empty.
    pub fn entering(folder: &str) -> String {
        if folder.is_empty() {
            String::new()
        } else {
            format!("cd {} || exit; ", shell_word(&format!("./{folder}")))
        }
    }

    pub fn uses(&self, placeholder: Placeholder) -> bool {
        self.used.contains(&placeholder)
    }

    /// Gives what may be the names of programs and files in it.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let is_divider =
            |character: char| character.is_whitespace() || "\"'`;&|()<>=!".contains(character);
        self.text
            .split(is_divider)
            .map(|word| word.trim_start_matches("./"))
            .filter(|word| !word.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_one_word_in_any_quotes() {
        let path = "it's \"$(false)\" `x` *\\ ;";
        for argument in [
            "{file}",
            "'{file}'",
            "\"{file}\"",
            "\"$(printf %s {file})\"",
            "''{file}\"\"",
            "{tests}",
            "'{tests}'",
            &shell_word(path),
        ] {
            let script = Script::new(&format!(
                "# Don't {{report}}.\n: \\\" \"'\"; printf '[%s]' {argument}"
            ));
            let mut shell = std::process::Command::new("sh");
            let done =
                shell.args(["-c", &script.text, "sh", path]).env("IMMUNE_FILE", path).output();
            assert_eq!(done.unwrap().stdout, format!("[{path}]").as_bytes(), "{}", script.text);
            assert!(!script.uses(Placeholder::Report));
        }
    }
}
