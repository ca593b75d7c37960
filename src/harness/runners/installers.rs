//! Which files say what a project depends on, and each installer's ordinary command.

use std::collections::BTreeSet;

use immune_forge::change::shell_word;
use serde_json::Value;

use super::Tree;
use super::recipe::split;

pub const ALL: [&Installer; 5] = [&NODE, &PYTHON, &CARGO, &GO, &MAVEN];

pub struct Installer {
    /// A suite uses it if a word of its command starts with one of these, or has it in a path.
    programs: &'static [&'static str],
    /// The globs of its manifests, locks and settings.
    pub files: &'static [&'static str],
    pub target: Target,
    /// Each variable that leads it to a store, with `{}` for the folder of one install's stores.
    pub stores: &'static [(&'static str, &'static str)],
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
    /// Its stores alone. The user's hold every version side by side, and so are tried first.
    Stores,
}

#[derive(Clone, Default)]
pub struct Commands {
    pub fetch: String,
    /// This runs the packages' install scripts, with no network.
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

pub const NODE: Installer = Installer {
    programs: &["node", "npm", "npx", "pnpm", "yarn"],
    files: &[
        "**/{package.json,package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,yarn.lock}",
        "**/{.npmrc,.yarnrc,.yarnrc.yml,.pnpmfile.cjs,pnpm-workspace.yaml,.corepack.env}",
        "**/.yarn/{releases,plugins}/**",
        "**/patches/*.patch",
    ],
    target: Target::Packages,
    // A script may call yarn, which must then look for the packages where they were put.
    stores: &[("COREPACK_HOME", "{}/corepack"), ("YARN_NODE_LINKER", "node-modules")],
    lacks: &[],
    commands: |tree| {
        // A member of a workspace is installed from the top.
        let above = |lock: &str| {
            ["", "../", "../../", "../../../"]
                .into_iter()
                .find(|up| tree.has(&format!("{up}{lock}")))
        };
        let rebuild = "npm rebuild && npm run prepare --if-present";
        let (top, fetch, finish) = match (
            above("pnpm-lock.yaml").or(above("pnpm-workspace.yaml")),
            above("yarn.lock"),
        ) {
            (Some(top), _) => (
                top,
                "pnpm install --ignore-scripts --no-frozen-lockfile --package-import-method=copy",
                "pnpm rebuild --recursive --pending",
            ),
            (_, Some(top)) if tree.read(&format!("{top}yarn.lock")).contains("__metadata:") => {
                (top, "yarn install --mode=skip-build --no-immutable", "npm rebuild")
            }
            (_, Some(top)) => (top, "yarn install --ignore-scripts --non-interactive", rebuild),
            _ => (
                above("package-lock.json").unwrap_or_default(),
                // With no network, the usual waits between tries add up to many minutes.
                "npm install --ignore-scripts --include=dev --no-audit --no-fund --fetch-retry-mintimeout=500 --fetch-retry-maxtimeout=2000",
                rebuild,
            ),
        };
        Commands {
            fetch: format!("cd ./{top} && {fetch}"),
            finish: format!("cd ./{top} && {finish}"),
        }
    },
};

/// Extras, groups and files of these names hold what the tests need.
const FOR_TESTS: [&str; 3] = ["test", "testing", "tests"];
/// One of this name holds much else, and is installed only where there is none of those.
const FOR_DEVELOPERS: &str = "dev";

const PYTHON: Installer = Installer {
    programs: &["python", "pytest"],
    files: &[
        "**/{pyproject.toml,setup.py,setup.cfg,uv.lock,poetry.lock,*requirements*.txt,constraints*.txt}",
        "**/requirements/*.txt",
        "**/{uv.toml,poetry.toml,.python-version}",
    ],
    target: Target::Environment,
    stores: &[],
    lacks: &["No module named pytest"],
    commands: |tree| Commands { fetch: for_python(tree).join("\n"), finish: String::new() },
};

fn for_python(tree: &dyn Tree) -> Vec<String> {
    let project: Value = toml::from_str(&tree.read("pyproject.toml")).unwrap_or_default();
    let has = |pointer: &str| project.pointer(pointer).is_some();
    let lists =
        tree.names().into_iter().filter_map(|file| Some((file, purpose_of_requirements(file)?)));
    let lists = Vec::from_iter(lists);
    let is_declared = |name: &&str| {
        ["/project/optional-dependencies", "/dependency-groups"]
            .iter()
            .any(|table| has(&format!("{table}/{name}")))
            || lists.iter().any(|(_, purpose)| purpose == name)
    };
    let wanted: &[&str] = if FOR_TESTS.iter().any(is_declared) {
        &FOR_TESTS
    } else {
        &["test", "testing", "tests", FOR_DEVELOPERS]
    };
    let options = |flag: &str, table: &str| {
        String::from_iter(
            wanted
                .iter()
                .filter(|name| has(&format!("{table}/{name}")))
                .map(|name| format!(" {flag} {name}")),
        )
    };
    let (extras, groups) = (
        options("--extra", "/project/optional-dependencies"),
        options("--group", "/dependency-groups"),
    );

    let create = |option: &str| format!("python3 -I -m venv {option} \"$IMMUNE_FOLDER\"");
    if ["uv.lock", "../uv.lock", "../../uv.lock"].iter().any(|lock| tree.has(lock)) {
        let sync = format!(
            "UV_PROJECT_ENVIRONMENT=\"$IMMUNE_FOLDER\" uv sync --link-mode=copy{extras}{groups}"
        );
        return vec![create("--without-pip"), sync];
    }
    if tree.has("poetry.lock") {
        let groups = options("--with", "/tool/poetry/group");
        return vec![
            create(""),
            format!(
                "VIRTUAL_ENV=\"$IMMUNE_FOLDER\" poetry install{}{groups}",
                extras.replace("--extra", "--extras")
            ),
        ];
    }
    let python = "\"$IMMUNE_FOLDER/bin/python\" -I";
    let is_package = tree.has("setup.py")
        || has("/build-system")
        || has("/project/dependencies")
        || !extras.is_empty();
    let mut arguments =
        Vec::from_iter(is_package.then(|| format!("--editable '.[{}]'", wanted.join(","))));
    // pip has known groups since version 25.1.
    arguments.extend(
        (!groups.is_empty()).then(|| ["'pip>=25.1'".to_owned(), groups]).into_iter().flatten(),
    );
    let files = lists
        .iter()
        .filter(|(_, purpose)| ["", "all"].contains(purpose) || wanted.contains(purpose));
    arguments.extend(files.map(|(file, _)| format!("--requirement {}", shell_word(file))));
    let installs = arguments.iter().map(|own| format!("{python} -m pip install {own}"));
    let runner =
        format!("{python} -c 'import pytest' 2> /dev/null || {python} -m pip install pytest");
    [create("")].into_iter().chain(installs).chain([runner]).collect()
}

/// Gives `test` for `requirements/test.txt`, and an empty text for `requirements.txt`.
fn purpose_of_requirements(file: &str) -> Option<&str> {
    let mut words = BTreeSet::from_iter(file.strip_suffix(".txt")?.split(['/', '-', '_']));
    words.take("requirements")?;
    words.remove("base");
    (words.len() <= 1).then(|| words.pop_first().unwrap_or_default())
}

const CARGO: Installer = Installer {
    programs: &["cargo"],
    files: &["**/Cargo.{toml,lock}", "**/.cargo/config{,.toml}", "**/rust-toolchain{,.toml}"],
    target: Target::Stores,
    stores: &[("CARGO_HOME", "{}")],
    lacks: &["--offline", "offline mode", "failed to download", "failed to unpack"],
    commands: |_| Commands { fetch: "cargo fetch".into(), ..Commands::default() },
};

const GO: Installer = Installer {
    programs: &["go"],
    files: &["**/go.{mod,sum,work}"],
    target: Target::Stores,
    stores: &[("GOPATH", "{}"), ("GOMODCACHE", "{}/pkg/mod")],
    lacks: &["GOPROXY=off", "go: downloading", "could not create module cache"],
    commands: |_| Commands { fetch: "go mod download -modcacherw".into(), ..Commands::default() },
};

const MAVEN: Installer = Installer {
    programs: &["mvn", "mvnw"],
    files: &["**/pom.xml", "**/.mvn/**", "**/mvnw"],
    target: Target::Stores,
    stores: &[("MAVEN_OPTS", "-Dmaven.repo.local={}"), ("IMMUNE_STORE", "{}")],
    lacks: &["Could not transfer artifact", "could not be resolved"],
    commands: |_| Commands { fetch: include_str!("maven-fetch.sh").into(), ..Commands::default() },
};

/// No installer reads these parts of a file. When in doubt, a part is left off this list.
const IDLE_PARTS: [(&str, &[&str]); 3] = [
    (
        "package.json",
        &[
            "/version",
            "/description",
            "/author",
            "/bugs",
            "/contributors",
            "/funding",
            "/homepage",
            "/keywords",
            "/license",
            "/repository",
            "/main",
            "/exports",
            "/files",
            "/types",
            "/jest",
            "/mocha",
            "/ava",
        ],
    ),
    ("package-lock.json", &["/version", "/packages//version"]),
    (
        "pyproject.toml",
        &[
            "/project/version",
            "/tool/poetry/version",
            "/tool/pytest",
            "/tool/coverage",
            "/tool/ruff",
            "/tool/mypy",
            "/tool/tox",
        ],
    ),
];

/// Gives a manifest without what cannot change an install, such as the project's own version number.
pub fn declared(file: &str, text: &str) -> String {
    if split(file).1 == "setup.cfg" {
        // A section such as `[tool:pytest]` holds the settings of another tool than the installer.
        let sections = text.split("\n[").filter(|section| !section.starts_with("tool:"));
        return Vec::from_iter(sections).join("\n[");
    }
    let idle = IDLE_PARTS.iter().find(|(name, _)| *name == split(file).1);
    let parse = || serde_json::from_str::<Value>(text).ok().or_else(|| toml::from_str(text).ok());
    let Some((pointers, mut whole)) = idle.and_then(|(_, pointers)| Some((pointers, parse()?)))
    else {
        return text.to_owned();
    };
    for (parent, key) in pointers.iter().filter_map(|pointer| pointer.rsplit_once('/')) {
        whole.pointer_mut(parent).and_then(Value::as_object_mut).map(|parent| parent.remove(key));
    }
    if let Some(scripts) = whole.get_mut("scripts").and_then(Value::as_object_mut) {
        scripts.retain(|name, _| name.ends_with("install") || name.ends_with("prepare"));
    }
    whole
        .as_object_mut()
        .into_iter()
        .for_each(|whole| whole.retain(|_, part| *part != serde_json::json!({})));
    whole.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_version_number_is_no_new_dependency() {
        for (file, text) in [
            (
                "package.json",
                r#"{"version": "OWN", "scripts": {"test": "OWN", "postinstall": "OTHER"}}"#,
            ),
            ("package.json", r#"{"version": "OWN", "a-key-of-the-future": "OTHER"}"#),
            (
                "package-lock.json",
                r#"{"version": "OWN", "packages": {"": {"version": "OWN"}, "node_modules/a": {"version": "OTHER"}}}"#,
            ),
            ("setup.cfg", "[a]\n[tool:pytest]\nb = OWN\n[options]\ninstall_requires = OTHER"),
            ("pyproject.toml", "[project]\nversion = 'OWN'\ndependencies = ['a==OTHER']"),
        ] {
            assert_eq!(declared(file, text), declared(file, &text.replace("OWN", "2")), "{file}");
            assert_ne!(declared(file, text), declared(file, &text.replace("OTHER", "2")), "{file}");
        }
    }
}
