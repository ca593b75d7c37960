//! How each language declares its dependencies, and how they are fetched without running any of them.

use std::collections::BTreeSet;

use immune_forge::change::shell_word;
use serde_json::Value;

use super::Tree;
use super::recipe::split;

pub const ALL: [&Installer; 5] = [&NODE, &PYTHON, &CARGO, &GO, &MAVEN];

pub struct Installer {
    /// A suite uses it if a word of its command starts with one of these, or has it in a path.
    programs: &'static [&'static str],
    /// The globs of the files that declare or lock the dependencies.
    pub files: &'static [&'static str],
    /// The globs of the installer's own settings. Only the base's are obeyed.
    pub settings: &'static [&'static str],
    /// A line with one of these makes the fetch run code, or ask another registry.
    pub steering: &'static [&'static str],
    pub target: Target,
    /// A run that prints one of these lacks its dependencies.
    pub lacks: &'static [&'static str],
    pub commands: fn(&dyn Tree) -> Commands,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// Each `node_modules` of the project.
    Packages,
    /// A virtual environment. Its path is in `$IMMUNE_FOLDER`.
    Environment,
    /// These folders of the user's, which hold every version side by side.
    Stores(&'static [&'static str]),
}

#[derive(Clone, Default)]
pub struct Commands {
    pub fetch: String,
    /// This runs the packages' install scripts.
    pub finish: String,
}

impl Installer {
    pub fn is_used_by<'w>(&self, mut words: impl Iterator<Item = &'w str>) -> bool {
        let is_program = |part: &str| {
            self.programs
                .contains(&part.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.'))
        };
        words.any(|word| {
            is_program(split(word).1)
                || (self.target == Target::Packages && word.contains("node_modules"))
        })
    }
}

const NODE: Installer = Installer {
    programs: &["node", "npm", "npx", "pnpm", "yarn"],
    files: &[
        "**/{package.json,package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,yarn.lock}",
        "**/patches/*.patch",
    ],
    settings: &[
        "**/{.npmrc,.yarnrc,.yarnrc.yml,.pnpmfile.cjs,pnpm-workspace.yaml,.corepack.env}",
        "**/.yarn/{releases,plugins}/**",
    ],
    steering: &["git+", "git:", "github:", "exec:", "\"packageManager\""],
    target: Target::Packages,
    lacks: &[],
    commands: |tree| {
        // A member of a workspace is installed from the top.
        let above = |lock: &str| {
            ["", "../", "../../", "../../../"]
                .into_iter()
                .find(|up| tree.has(&format!("{up}{lock}")))
        };
        let (top, fetch, finish) = match (above("pnpm-lock.yaml"), above("yarn.lock")) {
            (Some(top), _) => (
                top,
                "pnpm install --ignore-scripts --ignore-pnpmfile --no-frozen-lockfile --package-import-method=copy",
                "pnpm rebuild --recursive",
            ),
            (_, Some(top)) if tree.read(&format!("{top}yarn.lock")).contains("__metadata:") => (
                top,
                "YARN_NODE_LINKER=node-modules yarn install --mode=skip-build --no-immutable",
                "npm rebuild",
            ),
            (_, Some(top)) => {
                (top, "yarn install --ignore-scripts --non-interactive", "npm rebuild")
            }
            _ => (
                above("package-lock.json").unwrap_or_default(),
                // With no network, the usual waits between tries add up to many minutes.
                "npm install --ignore-scripts --include=dev --no-audit --no-fund --fetch-retry-mintimeout=500 --fetch-retry-maxtimeout=2000",
                "npm rebuild",
            ),
        };
        Commands {
            fetch: format!("cd ./{top} && {fetch}"),
            finish: format!("cd ./{top} && {finish}"),
        }
    },
};

/// Extras and groups of these names hold what the tests need.
const FOR_TESTS: [&str; 4] = ["dev", "test", "testing", "tests"];

const PYTHON: Installer = Installer {
    programs: &["python", "pytest"],
    files: &[
        "**/{pyproject.toml,uv.lock,poetry.lock,*requirements*.txt,constraints*.txt}",
        "**/requirements/*.txt",
    ],
    settings: &["**/{uv.toml,poetry.toml,.python-version}"],
    steering: &["://", "-index", "-i ", "--no-binary", ".tar.gz", ".zip", "/"],
    target: Target::Environment,
    lacks: &["No module named pytest"],
    commands: |tree| {
        let project = declared("pyproject.toml", &tree.read("pyproject.toml"));
        let extras = FOR_TESTS.iter().filter(|name| {
            project.pointer(&format!("/~1project~1optional-dependencies/{name}")).is_some()
        });
        let fetch = if ["uv.lock", "../uv.lock", "../../uv.lock"].iter().any(|lock| tree.has(lock))
        {
            let options = "--frozen --inexact --no-build --no-install-workspace --link-mode=copy";
            format!("UV_PROJECT_ENVIRONMENT=\"$IMMUNE_FOLDER\" uv sync {options}")
                + &String::from_iter(extras.map(|name| format!(" --extra={name}")))
        } else if tree.has("poetry.lock") {
            "VIRTUAL_ENV=\"$IMMUNE_FOLDER\" POETRY_INSTALLER_ONLY_BINARY=:all: poetry --no-plugins install --no-root --no-directory".to_owned()
        } else {
            let lines = requirements(tree, &project)
                .into_iter()
                .map(|line| format!(" {}", shell_word(&line)));
            let install = "\"$IMMUNE_FOLDER/bin/python\" -I -m pip install --only-binary=:all: -r .requirements";
            format!("printf '%s\\n' pytest{} > .requirements\n{install}", String::from_iter(lines))
        };
        let create = format!(
            "python3 -I -c {} \"$IMMUNE_FOLDER\"",
            shell_word(include_str!("environment.py"))
        );
        Commands { fetch: format!("{create}\n{fetch}"), finish: String::new() }
    },
};

/// The project itself and other folders are left out, since installing one runs its code.
fn requirements(tree: &dyn Tree, project: &Value) -> Vec<String> {
    let is_for_tests = |file: &&str| {
        let words: BTreeSet<_> =
            file.strip_suffix(".txt").unwrap_or_default().split(['/', '-', '_']).collect();
        let is_known =
            |word: &&str| FOR_TESTS.contains(word) || ["base", "requirements"].contains(word);
        words.contains("requirements") && words.iter().all(is_known)
    };
    let mut pending: Vec<_> =
        tree.names().into_iter().filter(is_for_tests).map(str::to_owned).collect();
    let (mut seen, mut lines) = (BTreeSet::new(), Vec::new());
    while let Some(file) = pending.pop() {
        let text = if seen.insert(file.clone()) {
            tree.read(&file).replace("\r\n", "\n").replace("\\\n", " ")
        } else {
            continue;
        };
        for line in text.lines().map(|line| line.trim_matches([' ', '\u{feff}'])) {
            let is_folder = line.starts_with("-e")
                || line.starts_with("--editable")
                || (line.starts_with('.') && !line.contains(".whl"));
            match line.strip_prefix("-r ").or(line.strip_prefix("--requirement ")) {
                Some(other) => pending.extend(super::recipe::resolve(&file, other.trim())),
                // Hashes must be given for every line or none, and the files are joined.
                None => lines
                    .extend(line.split(" --hash").next().filter(|_| !is_folder).map(str::to_owned)),
            }
        }
    }
    let lists = FOR_TESTS.iter().flat_map(|name| {
        [
            format!("/~1project~1optional-dependencies/{name}"),
            format!("/~1dependency-groups/{name}"),
        ]
    });
    let listed = lists
        .chain(["/~1project~1dependencies".into()])
        .filter_map(|list| project.pointer(&list)?.as_array());
    lines.extend(listed.flatten().filter_map(Value::as_str).map(str::to_owned));
    lines
}

const CARGO: Installer = Installer {
    programs: &["cargo"],
    files: &["**/Cargo.{toml,lock}"],
    settings: &["**/.cargo/config{,.toml}", "**/rust-toolchain{,.toml}"],
    steering: &[],
    target: Target::Stores(&["$CARGO_HOME/git", "$CARGO_HOME/registry"]),
    lacks: &["--offline", "offline mode", "failed to download", "failed to unpack"],
    commands: |_| Commands { fetch: "cargo fetch".into(), ..Commands::default() },
};

const GO: Installer = Installer {
    programs: &["go"],
    files: &["**/go.{mod,sum,work}"],
    settings: &[],
    steering: &[],
    target: Target::Stores(&["$GOMODCACHE", "$GOPATH/pkg/sumdb"]),
    lacks: &["GOPROXY=off", "go: downloading"],
    commands: |_| Commands { fetch: "go mod download".into(), ..Commands::default() },
};

const MAVEN: Installer = Installer {
    programs: &["mvn", "mvnw"],
    files: &["**/pom.xml"],
    settings: &["**/.mvn/**", "**/mvnw"],
    steering: &["<extension", "<url>"],
    target: Target::Stores(&["~/.m2/repository"]),
    lacks: &["Could not transfer artifact", "could not be resolved"],
    commands: |_| Commands { fetch: include_str!("maven-fetch.sh").into(), ..Commands::default() },
};

/// Gives the part of a file that says what is installed, so that a new version number is no change.
pub fn declared(file: &str, text: &str) -> Value {
    let pick = |whole: &Value, pointers: &[&str]| -> Value {
        pointers
            .iter()
            .filter_map(|pointer| Some((*pointer, whole.pointer(pointer)?.clone())))
            .collect()
    };
    let parsed = if file.ends_with(".json") {
        serde_json::from_str(text).ok()
    } else {
        toml::from_str::<Value>(text).ok()
    };
    match (split(file).1, parsed) {
        ("package.json", Some(whole)) => pick(
            &whole,
            &[
                "/dependencies",
                "/devDependencies",
                "/optionalDependencies",
                "/peerDependencies",
                "/overrides",
                "/resolutions",
                "/workspaces",
                "/pnpm",
            ],
        ),
        ("pyproject.toml", Some(whole)) => pick(
            &whole,
            &[
                "/project/dependencies",
                "/project/optional-dependencies",
                "/dependency-groups",
                "/tool/poetry/dependencies",
                "/tool/poetry/dev-dependencies",
                "/tool/poetry/group",
                "/tool/uv",
            ],
        ),
        ("package-lock.json" | "npm-shrinkwrap.json", Some(whole)) => {
            let packages = whole
                .get("packages")
                .or(whole.get("dependencies"))
                .and_then(Value::as_object)
                .into_iter()
                .flatten();
            let is_fetched = |(path, _): &(&String, &Value)| {
                path.contains("node_modules/") || whole.get("packages").is_none()
            };
            packages
                .filter(is_fetched)
                .map(|(path, package)| (path.clone(), package.clone()))
                .collect()
        }
        ("uv.lock", Some(whole)) => {
            let packages = whole.get("package").and_then(Value::as_array).into_iter().flatten();
            packages
                .filter(|package| {
                    ["/source/editable", "/source/virtual"]
                        .iter()
                        .all(|own| package.pointer(own).is_none())
                })
                .cloned()
                .collect()
        }
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_version_number_is_no_new_dependency() {
        for (file, text) in [
            ("package.json", r#"{"version": "OWN", "dependencies": {"a": "OTHER"}}"#),
            (
                "package-lock.json",
                r#"{"version": "OWN", "packages": {"": {"version": "OWN"}, "node_modules/a": {"version": "OTHER"}}}"#,
            ),
            ("pyproject.toml", "[project]\nversion = 'OWN'\ndependencies = ['a==OTHER']"),
            (
                "uv.lock",
                "[[package]]\nversion = 'OWN'\nsource = {editable = '.'}\n[[package]]\nversion = 'OTHER'",
            ),
        ] {
            assert_eq!(declared(file, text), declared(file, &text.replace("OWN", "2")), "{file}");
            assert_ne!(declared(file, text), declared(file, &text.replace("OTHER", "2")), "{file}");
        }
    }
}
