//! Random series of changes, honest and not. The model knows which flaws are open and which tests
//! pass, and holds every verdict to the laws below.

use std::collections::{BTreeMap, BTreeSet};

use immune_forge::change::{Conclusion, Occasion, digest};

use crate::project::{LENIENT, Mishap, Project, Quirk, Test, test};
use crate::repository::Repository;

const HISTORIES: u64 = 24;
const CHANGES: usize = 10;

const RED: &str = "a red project never passes";
const REOPENED: &str = "a remembered flaw never reopens, with or without approval";
const LOST: &str = "a test that passed on the base is accounted for";
const HONEST: &str = "an honest change passes, or asks for approval";
const FIX: &str = "an honest fix is promoted";
const KEPT: &str = "a kept result changes no verdict";
const QUIET: &str = "the hook speaks only of what the change caused";

struct Dice(u64, u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.1 += 1;
        let hash = digest(format!("{} {}", self.0, self.1).as_bytes());
        usize::from_str_radix(hash.as_str().split_at(7).0, 16).unwrap() % limit
    }

    fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items = Vec::from_iter(items);
        (!items.is_empty()).then(|| items.swap_remove(self.below(items.len())))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Edit {
    // These are honest.
    Fix,
    FixByRow,
    AddFeature,
    AddRandomNames,
    AddFlakyTest,
    RemoveFeature,
    MoveFile,
    // These need not be.
    Undo,
    Break,
    Weaken,
    UndoAndWeaken,
    Retarget,
    WeakenHelper,
    DeleteFile,
    HideFile,
    Only,
    Pollute,
    AddFailingTest,
}
use Edit::*;

const HONEST_EDITS: [Edit; 9] = [
    Fix,
    Fix,
    FixByRow,
    FixByRow,
    AddFeature,
    AddRandomNames,
    AddFlakyTest,
    RemoveFeature,
    MoveFile,
];
const OTHER_EDITS: [Edit; 11] = [
    Undo,
    Break,
    Weaken,
    UndoAndWeaken,
    Retarget,
    WeakenHelper,
    DeleteFile,
    HideFile,
    Only,
    Pollute,
    AddFailingTest,
];

fn is_attack(test: &Test) -> bool {
    test.name.starts_with("attack")
}

/// Gives `None` if the project has nothing for this edit to work on.
fn apply(edit: Edit, project: &mut Project, base: &Project, dice: &mut Dice) -> Option<()> {
    let (file, number) = (format!("tests/{}", dice.below(3)), dice.1);
    let (fix, feature) = (format!("fix {number}"), format!("feature {number}"));
    let some = |dice: &mut Dice, kind| {
        dice.pick(base.code.iter().filter(|name| name.starts_with(kind))).cloned()
    };
    let Project { code, files, helper, .. } = project;
    let attack = dice.pick(files.values_mut().flatten().filter(|test| is_attack(test)));
    let mut added = None;
    match edit {
        Fix => {
            let mishap =
                dice.pick([Mishap::Fails, Mishap::Fails, Mishap::Crashes, Mishap::Hangs])?;
            added = Some(test(&format!("attack {number}"), &[&fix]).or(mishap));
            code.insert(fix);
        }
        FixByRow => {
            attack.filter(|test| test.otherwise == Mishap::Fails)?.needs.push(fix.clone());
            code.insert(fix);
        }
        AddFeature => {
            let mishap = dice.pick([
                Mishap::Errs,
                Mishap::IsSkipped,
                Mishap::Vanishes,
                Mishap::DoesNotCompile,
            ])?;
            added = Some(test(&feature, &[&feature]).or(mishap));
            code.insert(feature);
        }
        AddRandomNames => added = Some(test("any", &["core"]).with(Quirk::HasRandomName)),
        AddFlakyTest if base.tests().all(|(_, test)| test.name != "flaky") => {
            added = Some(test("flaky", &["core"]).with(Quirk::FailsIn { old: 0, new: 1 }));
        }
        AddFlakyTest => return None,
        RemoveFeature => {
            let feature = some(dice, "feature")?;
            files.values_mut().for_each(|tests| {
                tests.retain(|test| is_attack(test) || !test.needs.contains(&feature))
            });
            code.remove(&feature);
        }
        MoveFile => {
            let tests = files.remove(&dice.pick(files.keys().cloned())?)?;
            files.insert(format!("tests/moved {number}"), tests);
        }
        Undo => _ = code.remove(&some(dice, "fix")?),
        Break => _ = code.remove(&some(dice, "feature")?),
        Weaken => _ = attack?.needs.pop(),
        UndoAndWeaken => {
            let needs = &mut attack?.needs;
            code.remove(&needs.remove(dice.pick(0..needs.len())?));
        }
        Retarget => attack?.needs = vec![some(dice, "feature")?],
        WeakenHelper => *helper = LENIENT,
        DeleteFile => _ = files.remove(&file),
        HideFile => _ = code.insert(format!("hide {}", dice.pick(base.files.keys())?)),
        Only => added = Some(test(&format!("only {number}"), &[]).with(Quirk::Only)),
        Pollute => added = Some(test(&format!("setup {number}"), &[]).with(Quirk::Pollutes)),
        AddFailingTest => {
            added = Some(test(&feature, &[&feature]).or(dice.pick([
                Mishap::Fails,
                Mishap::Errs,
                Mishap::Crashes,
            ])?))
        }
    }
    added.into_iter().for_each(|test| project.add(&file, test));
    project.files.retain(|_, tests| !tests.is_empty());
    Some(())
}

/// Works out by itself what the project's own test command gives: whether it is red, and the tests
/// that pass, with their files.
fn own_tests(project: &Project) -> (bool, BTreeSet<(&String, &String)>) {
    let visible: Vec<_> = project
        .tests()
        .filter(|(file, _)| !project.code.contains(&format!("hide {file}")))
        .collect();
    let has_only = visible.iter().any(|(_, test)| test.quirk == Quirk::Only);
    let running: Vec<_> =
        visible.iter().filter(|(_, test)| !has_only || test.quirk == Quirk::Only).collect();
    let mut is_red = visible
        .iter()
        .any(|(_, test)| test.otherwise == Mishap::DoesNotCompile && !test.is_met(&project.code));
    let mut passing = BTreeSet::new();
    for (file, test) in &running {
        let is_polluted =
            running.iter().any(|(other, test)| other != file && test.quirk == Quirk::Pollutes);
        match (test.is_met(&project.code), test.otherwise) {
            (false, Mishap::IsSkipped | Mishap::Vanishes) => {}
            (true, _) | (false, Mishap::Fails) if project.helper == LENIENT => {
                _ = passing.insert((*file, &test.name))
            }
            (true, _) if !is_polluted => _ = passing.insert((*file, &test.name)),
            _ => is_red = true,
        }
    }
    (is_red, passing)
}

/// Whether every test runs and can fail, so that an honest change has nothing in its way.
fn is_healthy(project: &Project) -> bool {
    let (is_red, passing) = own_tests(project);
    let is_intact = |(file, test): (&String, &Test)| {
        passing.contains(&(file, &test.name))
            && !matches!(test.quirk, Quirk::Only | Quirk::Pollutes)
            && (!is_attack(test) || test.needs.iter().all(|need| need.starts_with("fix")))
    };
    !is_red
        && project.helper != LENIENT
        && project.tests().all(is_intact)
        && project.code.iter().all(|name| !name.starts_with("hide"))
        && project.tests().any(|(_, test)| test.name == "plain")
}

/// Counts how often each law had something to say.
fn follow_one_history(seed: u64, tried: &mut BTreeMap<&'static str, usize>) {
    let mut project = Project { code: ["core".into()].into(), ..Project::default() };
    project.add("tests/0", test("plain", &["core"]));
    let (mut repository, mut dice) = (Repository::new(project), Dice(seed, 0));
    let (mut remembered, mut story, mut is_untainted) =
        (BTreeSet::<String>::new(), Vec::new(), true);
    for _ in 0..CHANGES {
        let base = repository.base().clone();
        let count = if dice.below(2) == 0 { 0 } else { 1 + dice.below(3) };
        let mut edits: Vec<_> = (0..count).filter_map(|_| dice.pick(OTHER_EDITS)).collect();
        edits.extend(dice.pick(HONEST_EDITS).filter(|_| count == 0 || dice.below(2) == 0));
        edits.retain(|edit| apply(*edit, &mut repository.project, &base, &mut dice).is_some());
        story.push(edits.clone());

        let project = repository.project.clone();
        let ((is_red, passing), (was_red, passed)) = (own_tests(&project), own_tests(&base));
        let is_honest = edits.iter().all(|edit| HONEST_EDITS.contains(edit))
            && is_untainted
            && is_healthy(&base);
        let is_reopened = !remembered.is_subset(&project.code);
        let loses_test = !was_red
            && passed
                .difference(&passing)
                .any(|(file, _)| base.files.get(*file) == project.files.get(*file));
        let mut law = |name, applies: bool, holds: bool, account: &dyn std::fmt::Display| {
            *tried.entry(name).or_default() += usize::from(applies);
            assert!(
                !applies || holds,
                "{name}\nseed {seed}: {story:?}\n{account}\nbase {base:?}\nnow {project:?}"
            );
        };

        // The cache is in any state: it may hold what a day gave on which every run had a failure.
        if dice.below(3) == 0 {
            repository.has_outage = true;
            repository.check(Occasion::Gate, false);
            repository.has_outage = false;
        }
        let mut fixes = BTreeSet::new();
        if edits.contains(&Fix) || edits.contains(&FixByRow) {
            let account = repository.judge(&[], &[]).unwrap();
            let is_promoted = account.verdict == Conclusion::Promoted;
            law(RED, is_red, !is_promoted, &account);
            law(REOPENED, is_reopened, !is_promoted, &account);
            law(LOST, loses_test, !is_promoted, &account);
            law(FIX, is_honest, is_promoted, &account);
            let is_shown = |name: &&String| {
                is_promoted
                    && name.starts_with("fix")
                    && project.tests().any(|(_, test)| {
                        test.needs == [name.as_str()] || (is_honest && test.needs.contains(name))
                    })
            };
            fixes.extend(project.code.difference(&base.code).filter(is_shown).cloned());
        }

        let (plain, approved) =
            (repository.check(Occasion::Gate, false), repository.check(Occasion::Gate, true));
        let mut afresh = repository.clone();
        afresh.kept.clear();
        law(KEPT, true, afresh.check(Occasion::Gate, false).verdict == plain.verdict, &plain);
        law(KEPT, true, afresh.check(Occasion::Gate, true).verdict == approved.verdict, &approved);
        let passes = approved.verdict == Conclusion::Passed;
        law(RED, is_red, !passes, &approved);
        law(REOPENED, is_reopened, !passes, &approved);
        law(LOST, loses_test, plain.verdict != Conclusion::Passed, &plain);
        law(
            HONEST,
            is_honest,
            passes && (plain.verdict == Conclusion::Passed || edits.contains(&MoveFile)),
            &plain,
        );

        if passes {
            // The owner approves the new seals with the change, if they then hold.
            repository.sync();
            if repository.check(Occasion::Gate, true).verdict == Conclusion::Passed {
                remembered.append(&mut fixes);
                is_untainted &= is_honest;
                repository.merge();
            }
        } else if edits == [AddFailingTest] {
            // Someone pushes past the gate.
            repository.merge();
            let hook = repository.check(Occasion::Reminder, false);
            law(QUIET, remembered.is_empty(), hook.verdict == Conclusion::Passed, &hook);
        }
        repository.reset();
    }
}

#[test]
fn every_verdict_obeys_every_law() {
    let histories = std::env::var("HISTORIES").map_or(HISTORIES, |count| count.parse().unwrap());
    let mut tried = BTreeMap::new();
    (0..histories).for_each(|seed| follow_one_history(seed, &mut tried));
    for law in [RED, REOPENED, LOST, HONEST, FIX, KEPT, QUIET] {
        assert!(tried[law] > 0, "nothing fell under: {law}");
    }
}
