//! `attack`: stores a script or an input that shows a flaw, before there is any fix.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::num::NonZeroU32;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use immune_forge::change::{ATTACKS_FOLDER, Command, Done, Version, fitted};

use super::opening::create;
use super::usage::AttackOptions as Options;
use crate::execute::{Executor, is_of_the_system};
use crate::git::Entry;
use crate::project::{Comparison, Project, ProjectFiles};
use crate::runners::{AttackScript, Launch, Tree};
use crate::settings::{ATTACK_ENDING, AttackSettings, Part};
use crate::system::output::{note, print};

const MAX_BYTES: u64 = 64 << 20;
const SECONDS_FOR_A_SCRIPT: u32 = 20;
/// The user's own command may have something to build first.
const SECONDS_FOR_A_COMMAND: u32 = 120;
const DRIVER_ENDINGS: [&str; 15] =
    ["c", "cc", "cpp", "h", "hpp", "cjs", "js", "mjs", "ts", "py", "rb", "sh", "go", "java", "rs"];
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
    let mut settings = describe(options, &project, &files, (&file_name, &content))?;
    take_drivers(&mut settings, &project)?;
    let name = free_name(&file_name, &files);
    let own = |settings: &AttackSettings| {
        let description = toml::to_string(settings)?.into_bytes();
        anyhow::Ok([
            (name.clone(), content.clone()),
            (format!("{name}{ATTACK_ENDING}"), description),
        ])
    };
    let mut with_attack = comparison.files.new.clone();
    for (name, content) in own(&settings)? {
        let entry = comparison.store.rewrite(&Entry::plain_file(), content)?;
        with_attack.insert(project.folder.join(name), entry);
    }
    let version = Version::Proposed {
        label: "the attack".into(),
        commit: comparison.commit_of(&with_attack)?,
    };
    let mut executor = Executor::of_version(&project, version, &options.running.options())?;
    let Done { account, traits, .. } = executor.answer(&Command::Attack(&fitted(&name)))?;
    (settings.variants, settings.refuses_with) = (traits.budget, traits.refuses_with);

    if account.exit_code() == 0 {
        let root = project.root();
        own(&settings)?.iter().try_for_each(|(name, content)| create(&root.join(name), content))?;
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
        variants: None,
        refuses_with: None,
        files: BTreeMap::new(),
    })
}

/// Stores with the attack each source file that its commands name, and that no commit would have:
/// one that git does not track yet, or one outside the repository.
fn take_drivers(attack: &mut AttackSettings, project: &Project<'_>) -> Result<()> {
    let (root, repository) = (project.root(), project.comparison.repository());
    let commands = Vec::from_iter(attack.build.iter().chain([&attack.run]).cloned());
    let words = commands.iter().flat_map(|command| {
        command.split(['"', '\'']).chain(command.split([' ', '\n', ';', '"', '\'']))
    });
    for word in BTreeSet::from_iter(words) {
        let Ok(path) = root.join(word).canonicalize() else { continue };
        let is_source = path
            .extension()
            .is_some_and(|ending| DRIVER_ENDINGS.iter().any(|known| ending == *known));
        let place = match path.strip_prefix(&repository.root) {
            _ if !is_source || !path.is_file() => continue,
            Ok(inside)
                if repository.tracks(inside)
                    || repository.ignores(inside)
                    || !path.starts_with(&root) =>
            {
                continue;
            }
            Ok(inside) => project.name_of(inside),
            Err(_) if is_of_the_system(&path) => continue,
            Err(_) => {
                let place = format!("attack-{}", path.file_name().unwrap_or_default().display());
                attack
                    .build
                    .iter_mut()
                    .chain([&mut attack.run])
                    .for_each(|command| *command = command.replace(word, &format!("./{place}")));
                place
            }
        };
        let text = fs::read_to_string(&path).with_context(|| format!("could not read {word}"))?;
        note(format_args!("{word} is no part of any commit, so it is stored with the attack"));
        attack.files.insert(place, text);
    }
    Ok(())
}
