//! Puts paths into a command so that each stays one word, whatever it holds.
//!
//! A path never becomes part of the command's text. The text names a variable, and the shell does
//! not read a variable's value as code.

#[derive(Clone, Copy)]
pub enum Placeholder {
    Report,
    File,
    HeldOut,
}

impl Placeholder {
    const ALL: [Self; 3] = [Self::Report, Self::File, Self::HeldOut];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Report => "{report}",
            Self::File => "{file}",
            Self::HeldOut => "{held-out}",
        }
    }

    pub fn variable(self) -> &'static str {
        match self {
            Self::Report => "IMMUNE_REPORT",
            Self::File => "IMMUNE_FILE",
            Self::HeldOut => "IMMUNE_HELD_OUT",
        }
    }
}

/// Replaces each placeholder by its variable, quoted to suit the quotes that it stands in.
pub fn with_variables(command: &str) -> String {
    // The open quotes and brackets, innermost last. Quoting starts afresh inside `$(…)`.
    let (mut script, mut open, mut characters) = (String::new(), Vec::new(), command.chars());
    loop {
        let (rest, inside) = (characters.as_str(), open.last().copied());
        let found = Placeholder::ALL
            .iter()
            .find_map(|it| Some((it.variable(), rest.strip_prefix(it.as_str())?)));
        if let Some((variable, after)) = found {
            script += &match inside {
                Some('"') => format!("${{{variable}}}"),
                Some('\'') => format!("'\"${variable}\"'"),
                _ => format!("\"${variable}\""),
            };
            characters = after.chars();
            continue;
        }
        let Some(character) = characters.next() else { return script };
        let opens_substitution = character == '(' && script.ends_with('$');
        script.push(character);
        match (inside, character) {
            (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') => drop(open.pop()),
            (Some('\''), _) => {}
            (_, '\\') => script.extend(characters.next()),
            (Some('"'), _) if !opens_substitution => {}
            (_, '\'' | '"' | '(') => open.push(character),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use immune_forge::change::shell_word;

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
            &shell_word(path),
        ] {
            let script = with_variables(&format!(": \\\" \"'\"; printf '[%s]' {argument}"));
            let done = std::process::Command::new("sh")
                .args(["-c", &script])
                .env("IMMUNE_FILE", path)
                .output();
            assert_eq!(done.unwrap().stdout, format!("[{path}]").as_bytes(), "{script}");
        }
    }
}
