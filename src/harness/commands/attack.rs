//! `attack`: stores a script or an input that shows a flaw, before there is any fix.

use std::fs;
use std::num::NonZeroU32;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use immune_forge::change::{ATTACKS_FOLDER, Command, Version, fitted};

use super::opening::create;
use super::usage::AttackOptions as Options;
use crate::execute::Executor;
use crate::git::Entry;
use crate::project::{Comparison, Project, ProjectFiles};
use crate::runners::{AttackScript, Launch, Tree};
use crate::settings::{ATTACK_ENDING, AttackSettings, Part};
use crate::system::output::{note, print};

const MAX_BYTES: u64 = 64 << 20;
const SECONDS_FOR_A_SCRIPT: u32 = 20;
/// The user's own command may have something to build first.
const SECONDS_FOR_A_COMMAND: u32 = 120;
/// A project often ignores fuzzers' files, and git must change no byte of an input.
const GIT_SETTINGS: [(&str, &str); 2] =
    [(".gitignore", "!*\n"), (".gitattributes", "* -text -filter -ident\n")];

pub fn attack(options: &Options) -> Result<u8> {
    let path = &options.file;
    let found = path.metadata().with_context(|| format!("could not read {}", path.display()))?;
    ensure!(
        found.is_file() && found.len() <= MAX_BYTES,
        "{} is not a file of at most 64 MiB",
        path.display()
    );
    let content = fs::read(path)?;
    let comparison = Comparison::here(options.running.base.as_deref())?;
    let project = Project::open(&comparison, comparison.nearest_project()?)?;
    let files = ProjectFiles::new(&project, &comparison.files.new);

    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let description =
        toml::to_string(&describe(options, &project, &files, (&file_name, &content))?)?;
    let name = free_name(&file_name, &files);
    let own = [
        (name.clone(), content.as_slice()),
        (format!("{name}{ATTACK_ENDING}"), description.as_bytes()),
    ];
    let mut with_attack = comparison.files.new.clone();
    for (name, content) in &own {
        let entry = comparison.store.rewrite(&Entry::plain_file(), content)?;
        with_attack.insert(project.folder.join(name), entry);
    }
    let version = Version::Proposed {
        label: "the attack".into(),
        commit: comparison.commit_of(&with_attack)?,
    };
    let mut executor = Executor::of_version(&project, version, &options.running.options())?;
    let account = executor.answer(&Command::Attack(&fitted(&name)))?.account;

    if account.exit_code() == 0 {
        let root = project.root();
        own.iter().try_for_each(|(name, content)| create(&root.join(name), content))?;
        for (name, text) in GIT_SETTINGS {
            fs::write(root.join(ATTACKS_FOLDER).join(name), text)?;
        }
        if path.canonicalize()?.starts_with(&root) {
            note(format_args!(
                "the stored copy is the one that runs, so you can remove {}",
                path.display()
            ));
        }
    }
    print(&if options.json { account.to_json() } else { account.to_string() })?;
    Ok(account.exit_code())
}

/// A name with `test` or `spec` in it gets an ending, or the project's runner could take it for a test.
fn free_name(file_name: &str, files: &ProjectFiles<'_>) -> String {
    let is_tempting =
        ["test", "spec", ATTACK_ENDING, ".git"].iter().any(|word| file_name.contains(word));
    let ending = if is_tempting { ".in" } else { "" };
    let numbers = (2..).map(|number| format!("{number}-"));
    let mut names = [String::new()]
        .into_iter()
        .chain(numbers)
        .map(|number| format!("{ATTACKS_FOLDER}{number}{file_name}{ending}"));
    names
        .find(|name| !files.has(name) && !files.has(&format!("{name}{ATTACK_ENDING}")))
        .unwrap_or_default()
}

fn describe(
    options: &Options,
    project: &Project<'_>,
    files: &ProjectFiles<'_>,
    (name, content): (&str, &[u8]),
) -> Result<AttackSettings> {
    let real = options.file.canonicalize()?;
    let inside = real.strip_prefix(project.root()).ok().and_then(Path::to_str);
    let is_lent =
        |place: &str| project.links.iter().any(|link| project.folder.join(place).starts_with(link));
    let place = inside.filter(|place| !place.starts_with(".git/") && !is_lent(place));
    let is_product = |place: &str| {
        project.settings.part_of(place) == Part::Code
            && project.comparison.files.old.contains_key(&project.folder.join(place))
    };
    let commands: Vec<_> =
        project.settings.suites.iter().map(|suite| suite.script.text.as_str()).collect();
    let script = AttackScript {
        name,
        text: &String::from_utf8_lossy(content),
        place,
        tree: files,
        commands: &commands,
    };
    let (launch, seconds) = match &options.run {
        Some(run) => {
            (Some(Launch { run: run.clone(), ..Launch::default() }), SECONDS_FOR_A_COMMAND)
        }
        None => (script.launch(), SECONDS_FOR_A_SCRIPT),
    };
    let launch = launch.with_context(|| format!("the ending of {name:?} does not show how to run it; say so with --run 'COMMAND {{file}}'"))?;
    ensure!(
        options.run.is_none() || launch.run.contains("{file}"),
        "expected {{file}} in --run, where the file's path goes"
    );
    if place.is_some_and(is_product) {
        note(format_args!(
            "{name} is part of the code, so a fix to that file itself will not be seen"
        ));
    }
    // A file from outside must not take the place of one of the project's.
    let at_the_top = if files.has(name) { format!("attack-{name}") } else { name.to_owned() };
    Ok(AttackSettings {
        message: options.message.clone(),
        place: launch.place.or(place.map(str::to_owned)).unwrap_or(at_the_top),
        build: options.build.clone().or(launch.build),
        run: launch.run,
        shows: options.shows.clone(),
        timeout: options.timeout.or(NonZeroU32::new(seconds)).unwrap_or(NonZeroU32::MAX),
    })
}
