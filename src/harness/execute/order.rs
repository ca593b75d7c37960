//! Turns a run into an order: a commit to check out, and words for the suite's command.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use immune_forge::change::{
    Narrowing, Run, Selection, SuiteKind, Version, Withheld, digest, fitted,
};
use immune_forge::{Digest, Text};

use crate::project::own::{self, OwnCommand};
use crate::project::{Dependencies, Units};
use crate::runners::{Cases, Choice, Tree, looks_like_test};
use crate::settings::{AttackSettings, Part, Source, SuiteSettings};

const VARIANTS_IN_ONE_COPY: usize = 20;

/// A run, with all that only the repository could say about it worked out.
pub struct Order {
    /// Its selection is what will really be run.
    pub run: Run,
    pub suite: Arc<SuiteSettings>,
    pub title: String,
    pub commit: String,
    /// Stands for the commit's files, whatever its parent is.
    pub tree: Digest,
    /// The words for `{tests}`, or `None` if the settings give those of a whole run.
    pub arguments: Option<Vec<String>>,
    pub code_files: BTreeSet<String>,
    pub attack: Option<StoredAttack>,
    pub own_command: Option<OwnCommand>,
    pub dependencies: Option<Arc<Dependencies>>,
    /// Stands for the files that a build of the code may read.
    pub sources: Digest,
    /// Nothing of any other version runs in it.
    pub is_of_base: bool,
}

pub struct StoredAttack {
    pub name: Text,
    pub content: Vec<u8>,
    pub description: String,
}

/// Gives one for each stored attack, and none if the run selects only units that its tests lack.
/// Gives none either if the run is of code without a fix, and that fix cannot be taken back.
pub fn of(units: &Units<'_>, run: &Run) -> Result<Vec<Order>> {
    let tree = |code| anyhow::Ok(units.versions.cross(&run.tests, code, &run.withheld)?.tree);
    if let Version::Undone { version, .. } = &run.code
        && tree(&run.code)? == tree(version)?
    {
        return Ok(Vec::new());
    }
    if units.suite(run.suite, &run.tests)?.narrowing() != Narrowing::Attacks {
        return Ok(Vec::from_iter(of_one_command(units, run)?));
    }
    let (files, mut orders) = (units.versions.of(&run.tests)?, Vec::new());
    for (name, file) in files.by_name.iter().filter(|(name, _)| files.attack_of(name) == Some(name))
    {
        let (content, description) =
            (|| files.store.read(&file.entry), || files.description_of(name));
        let parts = match &run.selection {
            Selection::Edited { attack, edits } if attack == name => {
                // Each part has a copy of its own, and so would need a build of its own.
                let is_built =
                    AttackSettings::parse(&description()).is_ok_and(|own| own.build.is_some());
                // Parts of one size, and an even number of them, keep two cores busy to the end.
                let parts = if is_built {
                    1
                } else {
                    edits.len().div_ceil(VARIANTS_IN_ONE_COPY).max(1).next_multiple_of(2)
                };
                let parts = edits.chunks(edits.len().div_ceil(parts).max(1));
                parts
                    .map(|part| Selection::Edited { attack: name.clone(), edits: part.into() })
                    .collect()
            }
            Selection::Edited { .. } => Vec::new(),
            Selection::Units(wanted) if !wanted.contains(name) => Vec::new(),
            _ => vec![Selection::Units([name.clone()].into())],
        };
        for selection in parts {
            let attack = Some(StoredAttack {
                name: fitted(name),
                content: content()?,
                description: description(),
            });
            let alone = Run { selection, ..run.clone() };
            orders.extend(of_one_command(units, &alone)?.map(|order| Order {
                attack,
                is_of_base: order.is_of_base && run.tests == Version::Old,
                ..order
            }));
        }
    }
    Ok(orders)
}

fn of_one_command(units: &Units<'_>, run: &Run) -> Result<Option<Order>> {
    let (suite, layout) =
        (units.suite(run.suite, &run.tests)?, units.layout(run.suite, &run.tests)?);
    let crossed = units.versions.cross(&run.tests, &run.code, &run.withheld)?;
    // A file that is withheld, or a target of code that this version lacks, cannot be named.
    let present = layout.by_file.iter().filter(|(file, _)| crossed.files.has(file));
    let all_units: BTreeSet<_> = present.flat_map(|(_, units)| units).cloned().collect();
    let paths = |units: &BTreeSet<String>| {
        BTreeSet::from_iter(units.iter().map(|unit| suite.path_of(unit).to_owned()))
    };
    let choose = |units: &BTreeSet<String>, cases| {
        Some(suite.runner.arguments(&Choice {
            units: &paths(units),
            cases,
            all_units: &paths(&all_units),
            tree: &crossed.files,
        }))
    };
    let mut own_command = None;
    let (selection, arguments) = match (&run.selection, suite.narrowing()) {
        (selection @ Selection::Own { without, is_forced }, _) => {
            let all = units.versions.project.settings.suites.iter().map(Arc::as_ref);
            let suites = Vec::from_iter(all.filter(|own| {
                own.kind == SuiteKind::Ordinary
                    && matches!(own.source, Source::Report(_) | Source::ExitCode { .. })
            }));
            own_command = own::command(
                [&*units.versions.of(&Version::Old)?, &crossed.files],
                &suites,
                without,
                *is_forced,
            );
            if own_command.is_none() {
                return Ok(None);
            }
            (selection.clone(), None)
        }
        (selection, Narrowing::Samples | Narrowing::Attacks) => (selection.clone(), None),
        (
            Selection::Units(wanted),
            by @ (Narrowing::Files | Narrowing::Cases | Narrowing::Names),
        ) => {
            let chosen = if by == Narrowing::Names { wanted.clone() } else { wanted & &all_units };
            if chosen.is_empty() {
                return Ok(None);
            }
            (Selection::Units(chosen.clone()), choose(&chosen, Cases::All))
        }
        (alone @ Selection::Alone { unit, name }, Narrowing::Cases | Narrowing::Names) => {
            let inner =
                name.as_deref().map(|name| layout.place(name).map_or(name, |(_, inner)| inner));
            let chosen = unit.clone().map_or(all_units.clone(), |unit| [unit].into());
            (alone.clone(), choose(&chosen, inner.map_or(Cases::None, Cases::One)))
        }
        _ => (
            Selection::All,
            suite.whole_script.is_none().then(|| suite.runner.all_arguments(&paths(&all_units))),
        ),
    };

    let (run, policy) = (Run { selection, ..run.clone() }, &units.versions.project.settings.policy);
    let name = policy.suites.get(run.suite).map_or("", |rule| &rule.name);
    let has_several = policy
        .suites
        .iter()
        .filter(|rule| rule.kind == SuiteKind::Ordinary && rule.narrowing != Narrowing::Attacks)
        .count()
        > 1;
    let title = match suite.kind {
        SuiteKind::Canary => format!("the canary, which must fail: {run}"),
        SuiteKind::HeldOut => format!("held out, {name:.40}: {run}"),
        SuiteKind::Ordinary if has_several && own_command.is_none() => format!("{name:.40}: {run}"),
        SuiteKind::Ordinary => run.to_string(),
    };
    let code_files = crossed.files.names_of(Part::Code).cloned().collect();
    // A stored attack runs with what the first suite runs with.
    let host_suite = if suite.narrowing() == Narrowing::Attacks { 0 } else { run.suite };
    let base = units.versions.cross(&Version::Old, &Version::Old, &Withheld::default())?;
    let is_source = |name: &str, part| {
        part == Part::Code || !(looks_like_test(name) || name.starts_with(".immune/"))
    };
    Ok(Some(Order {
        dependencies: units.dependencies(
            host_suite,
            if run.code == Version::Empty { &run.tests } else { &run.code },
        )?,
        sources: digest(&crossed.files.listing(|name, file| is_source(name, file.part))),
        is_of_base: crossed.commit == base.commit
            && suite.digest == units.suite(run.suite, &Version::Old)?.digest,
        commit: crossed.commit.clone(),
        tree: crossed.tree,
        attack: None,
        own_command,
        run,
        suite,
        title,
        arguments,
        code_files,
    }))
}
