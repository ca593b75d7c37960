//! How a reporter's script is run in a project, by the script's ending.

use immune_forge::change::shell_word;

use super::recipe::split;
use super::{AttackScript, Launch, node, python};

impl AttackScript<'_> {
    /// Gives the steps of the suites' commands that have this text, and that come before the tests.
    pub(super) fn step_with(&self, text: &str) -> Option<String> {
        let mut steps = self.commands.iter().filter_map(|command| command.rsplit_once(" && "));
        steps.find(|(before, _)| before.contains(text)).map(|(before, _)| before.to_owned())
    }

    pub fn launch(&self) -> Option<Launch> {
        let (stem, ending) = self.name.rsplit_once('.').unwrap_or_default();
        Some(match ending.to_lowercase().as_str() {
            "py" => python::launch(self),
            "js" | "mjs" | "cjs" | "ts" | "mts" | "cts" => node::launch(self),
            "rb" => Launch { build: self.step_with("extconf.rb"), ..Launch::by("ruby -Ilib") },
            // Beside the package's own files, its `package main` would not compile.
            "go" => Launch {
                build: Some("go build -o \"$TMPDIR/attack\" {file}".into()),
                run: "\"$TMPDIR/attack\"".into(),
                place: self.place.is_none().then(|| format!("immune-attack/{stem}.go")),
            },
            "rs" => {
                let own = self.place.filter(|place| split(place).0.ends_with("examples/"));
                let name = if own.is_some() { shell_word(stem) } else { "immune_attack".into() };
                Launch {
                    build: Some(format!("cargo build --example {name}")),
                    run: format!("cargo run --quiet --example {name}"),
                    place: own.is_none().then(|| format!("examples/{name}.rs")),
                }
            }
            _ if self.text.starts_with("#!") => {
                Launch { run: "{file}".into(), ..Launch::default() }
            }
            "sh" => Launch::by("sh"),
            "bash" => Launch::by("bash"),
            _ => return None,
        })
    }
}
