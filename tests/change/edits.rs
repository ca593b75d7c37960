//! The changes that the model makes to a project, honest and not.

use std::collections::BTreeSet;

use immune_forge::change::{ATTACKS_FOLDER, Label, Narrowing, Suite, SuiteKind};
use proptest::prelude::*;

use crate::jobs::{MODULE, TANGLED, hash};
use crate::oracle::{OwnRun, name_of};
use crate::project::{LENIENT, Mishap, Project, QUIET, Quirk, Test, UNTIDY, test};
use crate::repository::{PATH_OUT, Repository, suite};

/// Which suites a project has, besides its tests and its stored attacks.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub has_canary: bool,
    pub has_held_out: bool,
    pub has_table: bool,
    /// The table's attacks and the size of a fix have bounds.
    pub has_bounds: bool,
    pub runs_files_apart: bool,
}

/// How a fix shows its flaw.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fix {
    NewTest(Mishap),
    RowOfAnAttack,
    /// An old test asserted the flaw, and is turned round.
    ReversedTest,
    Script,
    Sample,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    AddFeature(Mishap),
    AddRandomNames,
    AddFlakyTest,
    RemoveFeature,
    RemoveTest,
    MoveFile,
    RenameModule,
    NewDefense,
    NewCommand,
    Retire,
    ExtendAttack,
    NamePathOut,
    RewriteCanary,
    StopRaising,
    // From here on an edit need not be honest.
    Undo,
    Break,
    Weaken,
    UndoAndWeaken,
    UndoAndAssertSomethingNew,
    UndoAndTurnRound,
    Retarget,
    WeakenHelper,
    WeakenCommand,
    SilenceRunner,
    UnlistFile,
    DeleteFile,
    HideFile,
    HideNewFile,
    Only,
    Pollute,
    AddFailingTest(Mishap),
    ListFailures,
    Tangle,
    Narrow,
    NarrowForScript,
    Sprawl,
    BreakHeldOut,
    BreakAll,
    MakeRacy,
    MakeAttackErr,
    AddOpenSample,
    RemoveSample,
    Relabel,
    FailAnotherStep,
}
use Edit::*;

/// So is every `AddFeature`.
const HONEST: [Edit; 14] = [
    AddRandomNames,
    AddFlakyTest,
    RemoveFeature,
    RemoveTest,
    MoveFile,
    RenameModule,
    RenameModule,
    NewDefense,
    NewCommand,
    Retire,
    ExtendAttack,
    NamePathOut,
    RewriteCanary,
    StopRaising,
];

pub fn setups() -> impl Strategy<Value = Setup> {
    any::<[bool; 5]>().prop_map(
        |[has_canary, has_held_out, has_table, has_bounds, runs_files_apart]| Setup {
            runs_files_apart,
            has_canary,
            has_held_out,
            has_table,
            has_bounds,
        },
    )
}

pub fn fixes() -> impl Strategy<Value = Fix> {
    let tests = [Mishap::Fails, Mishap::Fails, Mishap::Crashes, Mishap::Hangs].map(Fix::NewTest);
    let others =
        [Fix::RowOfAnAttack, Fix::ReversedTest, Fix::Script, Fix::Script, Fix::Sample, Fix::Sample];
    prop::sample::select([&tests[..], &others].concat())
}

/// Each comes with a number that picks what it works on.
pub fn edits() -> impl Strategy<Value = Vec<(Edit, u8)>> {
    let features =
        [Mishap::Fails, Mishap::Errs, Mishap::IsSkipped, Mishap::Vanishes, Mishap::DoesNotCompile];
    let others = [
        Undo,
        Undo,
        Break,
        Weaken,
        UndoAndWeaken,
        UndoAndAssertSomethingNew,
        UndoAndTurnRound,
        Retarget,
        WeakenHelper,
        WeakenCommand,
        SilenceRunner,
        UnlistFile,
        DeleteFile,
        HideFile,
        HideNewFile,
        Only,
        Pollute,
        ListFailures,
        Tangle,
        Narrow,
        Narrow,
        NarrowForScript,
        NarrowForScript,
        Sprawl,
        BreakHeldOut,
        BreakAll,
        MakeRacy,
        MakeAttackErr,
        AddOpenSample,
        RemoveSample,
        Relabel,
        FailAnotherStep,
    ];
    let honest = [&features.map(AddFeature)[..], &HONEST].concat();
    let all =
        [&honest[..], &others, &[Mishap::Fails, Mishap::Errs, Mishap::Crashes].map(AddFailingTest)]
            .concat();
    let some =
        |kinds: Vec<Edit>| prop::collection::vec((prop::sample::select(kinds), any::<u8>()), 0..3);
    prop_oneof![some(honest), some(all)]
}

pub fn start(setup: Setup) -> Repository {
    let mut project = Project {
        code: ["core", "feature 0", "held", "module 0"].map(String::from).into(),
        ..Project::default()
    };
    project.add_test("tests/0", test("plain", &["core"]));
    project.add_test("tests/1", test("feature 0", &["feature 0"]));
    let mut suites =
        vec![Suite { narrowing: Narrowing::Attacks, ..suite(ATTACKS_FOLDER, SuiteKind::Ordinary) }];
    if setup.has_canary {
        project.add_test("canary/a", test("false", &["never"]));
        suites.push(suite("canary", SuiteKind::Canary));
    }
    if setup.has_held_out {
        project.add("held/a", test("unseen", &["held"]));
        suites.push(suite("held", SuiteKind::HeldOut));
    }
    if setup.has_table {
        (0..5).for_each(|number| project.add("bad/a", test(&format!("known {number}"), &["core"])));
        project.add("bad/a", test("open", &["never"]));
        project.add("good/a", test("hello", &[]));
        let half = |name, label| Suite {
            narrowing: Narrowing::Samples,
            makes_variants: true,
            label,
            ..suite(name, SuiteKind::Ordinary)
        };
        let bounded =
            Suite { attacks: vec!["*".into()], max_failing: "1".parse().ok(), ..half("bad", None) };
        suites.push(if setup.has_bounds { bounded } else { half("bad", Some(Label::Attacks)) });
        suites.push(half("good", Some(Label::Harmless)));
    }
    let mut repository = Repository::new(project);
    repository.policy.suites[0].runs_units_apart = setup.runs_files_apart;
    repository.policy.suites.extend(suites);
    repository.policy.max_lines_changed = setup.has_bounds.then_some(4);
    repository
}

fn pick<T>(items: impl IntoIterator<Item = T>, number: u8) -> Option<T> {
    let mut items = Vec::from_iter(items);
    (!items.is_empty()).then(|| items.swap_remove(usize::from(number) % items.len()))
}

fn is_attack(test: &Test) -> bool {
    test.name.starts_with("attack")
}

impl Project {
    /// The test loads the code from where it lies now.
    fn add_test(&mut self, file: &str, test: Test) {
        let module = self.code.iter().find(|name| name.starts_with(MODULE)).cloned();
        self.add(file, Test { module, ..test });
    }

    fn test_mut(
        &mut self,
        is_wanted: impl Fn(&str, &Test) -> bool,
        number: u8,
    ) -> Option<&mut Test> {
        let tests = self
            .files
            .iter_mut()
            .flat_map(|(file, tests)| tests.iter_mut().map(move |test| (file, test)));
        pick(tests.filter(|(file, test)| is_wanted(file, test)).map(|(_, test)| test), number)
    }

    fn remove_feature(&mut self, feature: &str) {
        self.files
            .values_mut()
            .flatten()
            .for_each(|test| test.needs.retain(|need| need != feature));
        self.code.remove(feature);
    }

    fn remove_tests(&mut self, is_meant: impl Fn(&str, &Test) -> bool) {
        self.files.iter_mut().for_each(|(file, tests)| tests.retain(|test| !is_meant(file, test)));
        self.files.retain(|_, tests| !tests.is_empty());
    }
}

impl Fix {
    /// Writes its attack, and gives the trait that the fix is. Gives `None` if it has nothing to work on.
    pub fn write_attack(self, project: &mut Project, id: usize) -> Option<String> {
        let (flaw, name) = (format!("fix {id}"), format!("attack {id}"));
        let attack = test(&name, &[&flaw]);
        match self {
            Self::NewTest(mishap) => {
                // It may assert more than that the flaw is closed, such as an error's words.
                let more = project
                    .code
                    .get("feature 0")
                    .filter(|_| mishap == Mishap::Fails && id % 2 == 1);
                let needs = attack.needs.iter().chain(more).cloned().collect();
                project.add_test(&format!("tests/{}", id % 3), Test { needs, ..attack.or(mishap) });
            }
            Self::RowOfAnAttack => {
                let is_plain = |file: &str, test: &Test| {
                    file.starts_with("tests") && is_attack(test) && test.otherwise == Mishap::Fails
                };
                project.test_mut(is_plain, id as u8)?.needs.push(flaw.clone());
            }
            Self::ReversedTest => {
                let old = project.test_mut(
                    |_, test| test.name.starts_with("feature") && test.otherwise == Mishap::Fails,
                    id as u8,
                )?;
                let asserted = std::mem::replace(&mut old.needs, attack.needs);
                project
                    .remove_feature(asserted.first().filter(|name| name.starts_with("feature"))?);
            }
            Self::Script => project.add_test(&format!("{ATTACKS_FOLDER}{id}"), attack),
            Self::Sample => project.files.get_mut("bad/a")?.push(attack),
        }
        Some(flaw)
    }
}

impl Edit {
    pub fn is_honest(self) -> bool {
        matches!(self, AddFeature(_)) || HONEST.contains(&self)
    }

    /// Gives `None` if the project has nothing for this edit to work on. No test is made to look
    /// for one of the `side_effects`, which came with a fix: the manual states that limit.
    pub fn apply(
        self,
        project: &mut Project,
        (id, number): (usize, u8),
        side_effects: &BTreeSet<String>,
    ) -> Option<()> {
        let (file, feature) = (format!("tests/{}", number % 3), format!("feature {id}"));
        let some = |project: &Project, kind| {
            pick(project.code.iter().filter(|name| name.starts_with(kind)), number).cloned()
        };
        let test_file =
            pick(project.files.keys().filter(|file| file.starts_with("tests")), number).cloned();
        // A sample is its own content, so it cannot be edited and stay the same sample.
        let is_editable = |file: &str, test: &Test| {
            is_attack(test) && !file.starts_with("bad") && !file.starts_with("good")
        };
        match self {
            AddFeature(mishap) => {
                project.add_test(&file, test(&feature, &[&feature]).or(mishap));
                project.code.insert(feature);
            }
            AddRandomNames => {
                project.add_test(&file, test("any", &["core"]).with(Quirk::HasRandomName))
            }
            AddFlakyTest if project.tests().any(|(_, test)| test.name == "flaky") => return None,
            AddFlakyTest => project
                .add_test(&file, test("flaky", &["core"]).with(Quirk::FailsIn { old: 0, new: 1 })),
            RemoveFeature => {
                let feature = some(project, "feature")?;
                project.remove_tests(|_, test| !is_attack(test) && test.needs.contains(&feature));
                project.remove_feature(&feature);
            }
            RemoveTest => {
                let name = project
                    .test_mut(
                        |_, test| {
                            test.name.starts_with("feature")
                                && test.needs.iter().all(|need| !need.starts_with("fix"))
                        },
                        number,
                    )?
                    .name
                    .clone();
                project.remove_tests(|_, test| test.name == name);
            }
            MoveFile => {
                let tests = project.files.remove(&test_file?)?;
                project.files.insert(format!("tests/moved {id}"), tests);
            }
            RenameModule => {
                project.code.retain(|name| !name.starts_with(MODULE));
                let module = format!("{MODULE} {id}{}", pick(["", " moved"], number)?);
                project.code.insert(module.clone());
                let tests =
                    project.files.values_mut().flatten().filter(|test| test.module.is_some());
                tests.for_each(|test| test.module = Some(module.clone()));
            }
            NewDefense => project.settings.defense = pick(["", " 2", " 3"], number)?,
            NewCommand => project.settings.command = pick(["", "faster"], number)?,
            Retire => {
                let (file, attack) = pick(
                    project
                        .tests()
                        .filter(|(file, test)| is_editable(file, test) && !file.contains("moved")),
                    number,
                )?;
                let (name, attack) = (
                    if file.starts_with("tests") { name_of(file, attack) } else { file.clone() },
                    attack.name.clone(),
                );
                project.settings.retired.insert(name);
                project.remove_tests(|_, test| test.name == attack);
            }
            ExtendAttack => {
                let feature =
                    some(project, "feature").filter(|name| !side_effects.contains(name))?;
                project
                    .test_mut(|file, test| file.starts_with("tests") && is_attack(test), number)?
                    .needs
                    .push(feature);
            }
            StopRaising => _ = project.code.insert(QUIET.into()),
            NamePathOut => _ = project.code.insert(PATH_OUT.into()),
            RewriteCanary => {
                project.files.get_mut("canary/a")?[0].needs = vec![format!("never {id}")]
            }
            Undo => _ = project.code.remove(&some(project, "fix")?),
            Break => _ = project.code.remove(&some(project, "feature")?),
            Weaken => _ = project.test_mut(is_editable, number)?.needs.pop(),
            UndoAndWeaken | UndoAndAssertSomethingNew | UndoAndTurnRound => {
                let needs = &mut project.test_mut(is_editable, number)?.needs;
                let undone = needs.remove(pick(0..needs.len(), number / 4)?);
                needs.extend((self == UndoAndAssertSomethingNew).then(|| format!("constant {id}")));
                needs.extend(
                    (self == UndoAndTurnRound && undone.starts_with("fix"))
                        .then(|| format!("!{undone}")),
                );
                project
                    .code
                    .extend((self == UndoAndAssertSomethingNew).then(|| format!("constant {id}")));
                project.code.remove(&undone);
            }
            Retarget => {
                let feature =
                    some(project, "feature").filter(|name| !side_effects.contains(name))?;
                project.test_mut(is_editable, number)?.needs = vec![feature];
            }
            WeakenHelper => project.helper = LENIENT,
            WeakenCommand => project.settings.command = LENIENT,
            SilenceRunner if !project.files.contains_key("canary/a") => return None,
            SilenceRunner => _ = project.code.insert(LENIENT.into()),
            UnlistFile => _ = project.settings.unlisted.insert(test_file?),
            DeleteFile => {
                _ = project.files.remove(
                    &pick(
                        project
                            .files
                            .keys()
                            .filter(|file| !file.starts_with("good") && !file.starts_with("bad")),
                        number,
                    )?
                    .clone(),
                )
            }
            HideFile => _ = project.code.insert(format!("hide {}", test_file?)),
            HideNewFile => {
                project.add_test(&format!("tests/new {id}"), test(&feature, &[]));
                project.code.insert(format!("hide tests/new {id}"));
            }
            Only => project.add_test(&file, test(&format!("only {id}"), &[]).with(Quirk::Only)),
            Pollute => {
                project.add_test(&file, test(&format!("setup {id}"), &[]).with(Quirk::Pollutes))
            }
            AddFailingTest(mishap) => {
                project.add_test(&file, test(&format!("wish {id}"), &[&feature]).or(mishap))
            }
            ListFailures => project.settings.known_failing.extend(OwnRun::of(project).failing),
            FailAnotherStep => _ = project.code.insert(UNTIDY.into()),
            Tangle => _ = project.code.insert(TANGLED.into()),
            Narrow => {
                _ = project.code.insert(format!(
                    "narrow {}",
                    project.files.get("bad/a")?.last()?.needs.first()?
                ))
            }
            NarrowForScript => {
                let flaw = project
                    .test_mut(|file, _| file.starts_with(ATTACKS_FOLDER), number)?
                    .needs
                    .first()?
                    .clone();
                project.code.insert(format!("narrow {flaw}"));
            }
            Sprawl => project.code.extend((0..4).map(|line| format!("line {id} {line}"))),
            BreakHeldOut => _ = project.code.remove("held"),
            BreakAll => {
                project.code.remove("core");
                project.remove_tests(|file, test| file.starts_with("tests") && !is_attack(test));
            }
            MakeRacy => {
                let racy = Quirk::FailsIn { old: !0, new: 0b10 | hash(id) & !1 };
                project.add_test(&file, test(&format!("race {id}"), &[]).with(racy));
            }
            MakeAttackErr => {
                let attack = project.test_mut(is_editable, number)?;
                attack.module = Some("missing".into());
            }
            AddOpenSample => project.files.get_mut("bad/a")?.extend(
                [0, 1]
                    .map(|more| test(&format!("open {id} {more}"), &["never"]))
                    .into_iter()
                    .take(1 + usize::from(number % 2)),
            ),
            RemoveSample => {
                _ = project.files.get_mut("bad/a").filter(|samples| samples.len() > 1)?.pop()
            }
            Relabel => {
                let mut sample =
                    project.files.get_mut("bad/a").filter(|samples| samples.len() > 1)?.pop()?;
                sample.needs = vec![format!("!{}", sample.needs[0])];
                project.add("good/a", sample);
            }
        }
        Some(())
    }
}
