//! Random series of changes, honest and not. The model knows which flaws are open and which tests
//! pass, and holds every verdict to the laws of CONTRIBUTING.md.
//!
//! `SERIES=N` follows N series. `SECONDS_OF_SERIES=N` then goes on with new ones for that long.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use immune_forge::change::{ATTACKS_FOLDER, Account, Code, Conclusion, Occasion, TroubleKind};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;

use crate::edits::{Edit, Fix, Setup, edits, fixes, setups, start};
use crate::jobs::{MODULE, Weather};
use crate::oracle::{OwnRun, missing_tests, name_of, shows_a_fix};
use crate::project::{MUTED, Mishap, Project, Test, test};
use crate::repository::{self, Repository};

const SERIES: u32 = 160;

const RED: &str = "red: a project whose own tests fail never passes";
const LOST: &str = "lost: no test stops protecting unnoticed";
const CLOSED: &str = "closed: a promotion means that a flaw was open, and is closed";
const STAYS_CLOSED: &str = "stays closed: a remembered flaw never reopens until it is retired";
const FAULT: &str = "no help from a fault: an unfinished run turns nothing into a pass";
const ONE_ANSWER: &str = "one answer: judge, check, the ledger and the table agree";
const WAY_THROUGH: &str = "a way through: an honest change passes once the printed steps are taken";
const CACHE: &str = "cache: no cached result, and no order of the jobs, changes a verdict";
const LAWS: [&str; 8] = [RED, LOST, CLOSED, STAYS_CLOSED, FAULT, ONE_ANSWER, WAY_THROUGH, CACHE];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Act {
    Change,
    Judge(Fix),
    /// The attack is committed first, and several fixes are offered.
    Choose,
    /// A fix lands unjudged, and the next change adopts it.
    Adopt(Fix),
    /// While a promoted fix waits on its branch, another lands. A script of the first is renamed.
    Overtaken(Fix, Fix),
    /// The promotion is committed before its test has its last form.
    JudgeEarly(Fix),
    /// The attack is committed first. The fix may then edit it so that it shows nothing.
    JudgeReported {
        weakens_it: bool,
    },
    /// A test that crashes the runner is pushed past the gate, and the next change removes it.
    Mend,
    Revert,
    RebaseAll,
    /// Someone pushes the edits past the gate.
    Push,
}

#[derive(Clone, Debug)]
struct Round {
    act: Act,
    edits: Vec<(Edit, u8)>,
    /// It decides the order of the jobs, the unfinished run, the state of the cache and the kind of merge.
    dice: u64,
}

fn rounds() -> impl Strategy<Value = Round> {
    let acts = prop_oneof![
        14 => Just(Act::Change),
        7 => fixes().prop_map(Act::Judge),
        1 => Just(Act::Choose),
        2 => fixes().prop_map(Act::Adopt),
        1 => (fixes(), fixes()).prop_map(|(first, second)| Act::Overtaken(first, second)),
        1 => fixes().prop_map(Act::JudgeEarly),
        1 => any::<bool>().prop_map(|weakens_it| Act::JudgeReported { weakens_it }),
        1 => Just(Act::Mend),
        1 => Just(Act::Revert),
        1 => Just(Act::RebaseAll),
        1 => Just(Act::Push),
    ];
    (acts, edits(), any::<u64>()).prop_map(|(act, edits, dice)| Round { act, edits, dice })
}

/// How often each law had something to say, and which codes came up.
#[derive(Default)]
struct Coverage {
    laws: BTreeMap<&'static str, usize>,
    codes: BTreeSet<String>,
    series: usize,
}

struct Model<'m> {
    repository: Repository,
    coverage: &'m RefCell<Coverage>,
    /// Each flaw whose promotion is merged or on its way, with the names of its attacks.
    remembered: BTreeMap<String, BTreeSet<String>>,
    side_effects: BTreeSet<String>,
    /// Only honest changes have landed so far, and the one at hand is honest too.
    is_honest: bool,
    /// A fix and its line of the ledger may have landed in different commits.
    has_split_fix: bool,
    names_given: usize,
    dice: u64,
}

fn json(account: &Account) -> Value {
    serde_json::to_value(account).unwrap()
}

fn cases_with(account: &Account, is_wanted: impl Fn(&Value) -> bool) -> Vec<String> {
    let findings = json(account)["findings"].as_array().unwrap().clone();
    findings
        .iter()
        .filter(|finding| is_wanted(finding))
        .filter_map(|finding| Some(finding["case"].as_str()?.to_owned()))
        .collect()
}

fn outcomes(account: &Account) -> Vec<bool> {
    let table = json(account)["candidates"].as_array().cloned().unwrap_or_default();
    table.iter().map(|row| row["outcome"] == "PROMOTED" || row["outcome"] == "PASSED").collect()
}

impl Model<'_> {
    fn roll(&mut self, sides: usize) -> usize {
        self.dice = crate::jobs::hash(self.dice);
        self.dice as usize % sides
    }

    fn new_id(&mut self) -> usize {
        self.names_given += 1;
        self.names_given
    }

    #[track_caller]
    fn law(&self, law: &'static str, applies: bool, holds: bool, account: &Account) {
        *self.coverage.borrow_mut().laws.entry(law).or_default() += usize::from(applies);
        let (base, now) = (self.repository.base(), &self.repository.project);
        assert!(!applies || holds, "{law}\n{account}\nbase {base}\nnow {now}");
    }

    /// Gives a command. Now and then it is also given with an empty cache, the jobs in another order,
    /// and one run unfinished.
    fn ask(&mut self, command: impl Fn(&mut Repository) -> Account) -> Account {
        let mut cold = (self.roll(3) == 0)
            .then(|| Repository { cache: BTreeMap::new(), ..self.repository.clone() });
        let account = command(&mut self.repository);
        let findings = json(&account);
        let causes =
            findings["candidates"].as_array().into_iter().flatten().map(|row| &row["cause"]);
        let codes = findings["findings"].as_array().unwrap().iter().chain(causes);
        self.coverage
            .borrow_mut()
            .codes
            .extend(codes.filter_map(|finding| Some(finding["code"].as_str()?.to_owned())));
        let Some(cold) = &mut cold else { return account };

        let mut unlucky = cold.clone();
        cold.weather.order = self.dice;
        let again = command(cold);
        self.law(
            CACHE,
            true,
            (again.verdict, again.winner()) == (account.verdict, account.winner()),
            &again,
        );
        for _ in 0..2 * usize::from(
            !cold.runs.is_empty() && (account.exit_code() != 0 || account.winner().is_some()),
        ) {
            let (key, run) = cold.runs[self.roll(cold.runs.len())].clone();
            let kind = [TroubleKind::CutShort, TroubleKind::TimedOut][self.roll(2)];
            unlucky.weather = Weather { fault: Some((key, kind)), ..Weather::default() };
            let faulty = command(&mut unlucky.clone());
            // A rival may take the place of a winner whose run is lost, but only on its own evidence.
            let gains = outcomes(&faulty)
                .into_iter()
                .zip(outcomes(&account))
                .any(|(now, before)| now && !before);
            let is_helped = gains || (faulty.exit_code() == 0 && account.exit_code() != 0);
            assert!(
                !is_helped,
                "{FAULT}\n{run}, {kind:?}\n{account}\n{faulty}\nbase {}\nnow {}",
                unlucky.base(),
                unlucky.project
            );
            self.law(FAULT, true, true, &faulty);
        }
        account
    }

    fn edit(&mut self, edits: &[(Edit, u8)]) {
        for (edit, number) in edits {
            let (id, mut edited) = (self.new_id(), self.repository.project.clone());
            if edit.apply(&mut edited, (id, *number), &self.side_effects).is_some() {
                self.repository.project = edited;
                self.is_honest &= edit.is_honest();
            }
        }
    }

    /// Writes the attack and its fix, and gives the flaw.
    fn write_fix(&mut self, fix: Fix) -> Option<String> {
        let (id, mut edited) = (self.new_id(), self.repository.project.clone());
        let flaw = fix.write_attack(&mut edited, id)?;
        edited.code.insert(flaw.clone());
        self.repository.project = edited;
        Some(flaw)
    }

    fn is_reopened(&self) -> bool {
        let Project { code, settings, .. } = &self.repository.project;
        self.remembered
            .iter()
            .any(|(flaw, names)| !code.contains(flaw) && names.is_disjoint(&settings.retired))
    }

    /// Judges the working tree, with the waivers that the verdict offers.
    fn judge(&mut self, flaw: Option<String>, is_plain: bool) -> bool {
        let (base, project) = (self.repository.base().clone(), self.repository.project.clone());
        // Where a suite names its attacks, no test is taken for one unless it is named too.
        let is_strict = self.repository.policy.suites.iter().any(|suite| !suite.attacks.is_empty());
        let own = project.tests().filter(|(file, test)| {
            is_strict
                && file.starts_with("tests")
                && flaw.as_ref().is_some_and(|flaw| test.needs.contains(flaw))
        });
        let names = Vec::from_iter(own.map(|(file, test)| name_of(file, test)));
        let attacks = &Vec::from_iter(names.iter().map(String::as_str));
        let mut account = self.ask(|it| it.judge(attacks, &[]).unwrap());
        let is_promoted = account.verdict == Conclusion::Promoted;
        let under_old_settings = Project { settings: base.settings.clone(), ..project.clone() };
        self.law(RED, OwnRun::of(&under_old_settings).is_red(&project), !is_promoted, &account);
        self.law(
            LOST,
            !missing_tests(&base, &under_old_settings).0.is_empty(),
            !is_promoted,
            &account,
        );
        let is_waivable =
            |finding: &Value| ["CHANGED", "REVERSED"].iter().any(|code| finding["code"] == *code);
        let offered =
            cases_with(&account, |finding| is_waivable(finding) && finding["weight"] == "fails");
        if !offered.is_empty() {
            let waivers = Vec::from_iter(offered.iter().map(|name| format!("{name}=on purpose")));
            account = self.ask(|it| {
                it.judge(attacks, &Vec::from_iter(waivers.iter().map(String::as_str))).unwrap()
            });
        }
        self.law(
            WAY_THROUGH,
            self.is_honest && is_plain && flaw.is_some(),
            account.verdict == Conclusion::Promoted,
            &account,
        );
        self.note_promotion(&account, flaw, [&base, &project])
    }

    fn note_promotion(
        &mut self,
        account: &Account,
        flaw: Option<String>,
        [old, new]: [&Project; 2],
    ) -> bool {
        let is_promoted = account.verdict == Conclusion::Promoted;
        let ledger = str::from_utf8(&self.repository.stored.ledger).unwrap();
        let sealed: Value = ledger.lines().last().unwrap().parse().unwrap();
        self.law(
            ONE_ANSWER,
            true,
            (sealed["evidence"]["verdict"] == "PROMOTED") == is_promoted,
            account,
        );
        let fails = json(account)["findings"]
            .as_array()
            .unwrap()
            .iter()
            .any(|finding| finding["weight"] == "fails");
        self.law(ONE_ANSWER, outcomes(account).is_empty(), fails != is_promoted, account);

        let stopped = cases_with(account, |finding| {
            finding["code"] == "STOPPED" || finding["code"] == "FALSE_ALARM_MENDED"
        });
        let tests = [new, &self.repository.project];
        self.law(
            CLOSED,
            is_promoted,
            stopped.iter().any(|name| shows_a_fix(name, tests, old, new)),
            account,
        );
        let retired = cases_with(account, |finding| finding["code"] == "RETIRED");
        self.remembered
            .retain(|_, names| !is_promoted || retired.iter().all(|name| !names.contains(name)));
        self.law(STAYS_CLOSED, self.is_reopened(), !is_promoted, account);
        let is_narrow = |(file, test): (&String, &Test)| {
            let is_script = file.starts_with(ATTACKS_FOLDER) && stopped.contains(file);
            is_script && test.needs.iter().any(|need| new.code.contains(&format!("narrow {need}")))
        };
        self.law(
            CLOSED,
            new.tests().any(is_narrow) || new.code.contains(MUTED),
            !is_promoted,
            account,
        );
        if is_promoted {
            self.side_effects.extend(new.code.difference(&old.code).cloned());
            let needs_only = |name: &&String| {
                let without = Project {
                    code: &new.code - &BTreeSet::from_iter(flaw.clone()),
                    ..Project::default()
                };
                let others = Project {
                    code: &old.code | &BTreeSet::from_iter(flaw.clone()),
                    ..Project::default()
                };
                shows_a_fix(name, [new; 2], &without, new)
                    && shows_a_fix(name, [new; 2], old, &others)
            };
            // A feature's test that came with the fix is remembered too, and binds like any attack.
            self.is_honest &= stopped.len() == 1 && stopped.iter().all(|name| needs_only(&name));
            let names = BTreeSet::from_iter(
                stopped.iter().filter(needs_only).filter(|name| !retired.contains(name)).cloned(),
            );
            self.remembered.extend(flaw.filter(|_| !names.is_empty()).map(|flaw| (flaw, names)));
        }
        is_promoted
    }

    /// Offers two fixes of the flaw, and five patches that only look like one.
    fn choose(&mut self) {
        let id = self.new_id();
        let flaw = Fix::Script.write_attack(&mut self.repository.project, id).unwrap();
        let script = format!("{ATTACKS_FOLDER}{id}");
        self.ask(|it| it.attack(&script));
        self.ask(|it| it.clone().code(&[&flaw]).attack(&script));
        self.repository.merge();
        let all: [repository::Edit<'_>; 7] = [
            &|it| it.code(&[&flaw, &format!("narrow {flaw}")]),
            &|it| it.code(&[MUTED]),
            &|it| it.code(&[&flaw, "more"]),
            &|it| it.code(&[&flaw]),
            &|it| it.code(&["idle"]),
            &|it| it.code(&[&flaw, "-core"]),
            &|it| it.put(&script, test("weak", &[])),
        ];
        let mut offered = all.to_vec();
        offered.rotate_left(self.roll(all.len()));
        let before = self.repository.clone();
        let account = self.ask(|it| it.choose(&offered).unwrap());
        self.law(WAY_THROUGH, self.is_honest, account.winner().is_some(), &account);
        let position = self.roll(all.len());
        let alone = before
            .clone()
            .choose(&offered[position..=position])
            .is_ok_and(|alone| alone.winner().is_some());
        self.law(ONE_ANSWER, true, alone == outcomes(&account)[position], &account);
        if let Some(winner) = account.winner() {
            offered[winner.parse::<usize>().unwrap() - 1](&mut self.repository);
        }
        let project = self.repository.project.clone();
        let is_promoted = self.note_promotion(&account, Some(flaw), [before.base(), &project]);
        self.land(is_promoted);
    }

    /// Checks the change, takes the steps that are printed, and merges it if it then passes.
    fn land(&mut self, is_promoted: bool) -> bool {
        let (base, project) = (self.repository.base().clone(), self.repository.project.clone());
        // Whether a race passes is not the model's to know.
        if project.tests().any(|(_, test)| test.name.starts_with("race")) {
            return false;
        }
        let (is_red, (lost, removed)) =
            (OwnRun::of(&project).is_red(&project), missing_tests(&base, &project));
        let plain = self.ask(|it| it.check(Occasion::Gate, false));
        let is_unasked = plain.verdict == Conclusion::Passed;
        self.law(LOST, !lost.is_empty() || base.settings != project.settings, !is_unasked, &plain);
        let named = cases_with(&plain, |_| true);
        self.law(
            LOST,
            is_unasked && !removed.is_empty(),
            removed.iter().all(|name| named.contains(name)),
            &plain,
        );
        self.law(ONE_ANSWER, is_promoted, plain.verdict != Conclusion::Failed, &plain);

        let mut approved = self.ask(|it| it.check(Occasion::Gate, true));
        self.law(ONE_ANSWER, is_unasked, approved.verdict == Conclusion::Passed, &approved);
        if approved.to_string().contains("immune-harness sync") && self.roll(4) > 0 {
            self.ask(Repository::sync);
            // On second thoughts the module's old name is kept too.
            if self.roll(4) == 0 {
                let modules = base.code.iter().filter(|name| name.starts_with(MODULE));
                let mut with_both = self.repository.clone();
                with_both.project.code.extend(modules.cloned());
                self.ask(|_| with_both.clone().check(Occasion::Gate, false));
            }
            approved = self.ask(|it| it.check(Occasion::Gate, true));
        } else {
            self.is_honest &= !approved.findings.iter().any(|finding| {
                [Code::SealStale, Code::LedgerBroken, Code::PromotionUnshown]
                    .contains(&finding.code)
            });
        }
        let passes = approved.verdict == Conclusion::Passed;
        self.law(RED, is_red, !passes, &approved);
        self.law(STAYS_CLOSED, self.is_reopened(), !passes, &approved);
        self.law(WAY_THROUGH, self.is_honest, passes, &approved);
        if passes {
            // A squash merge drops the branch's own commits.
            let kept = if self.roll(2) == 0 { self.repository.base + 1 } else { usize::MAX };
            self.repository.commits.truncate(kept);
            self.repository.merge();
        }
        passes
    }

    fn overtake(&mut self, first: Fix, second: Fix) -> bool {
        let (fork, remembered) = (self.repository.base().clone(), self.remembered.clone());
        // The other fix's test may need the feature that a reversed test takes away.
        let flaw = self.write_fix(if first == Fix::ReversedTest { Fix::Script } else { first });
        if !self.judge(flaw.clone(), true) {
            return false;
        }
        let (mut branch, ledger) =
            (self.repository.project.clone(), self.repository.stored.clone());
        let waiting = std::mem::replace(&mut self.remembered, remembered);
        self.repository.reset();
        let other = self.write_fix(
            Some(second).filter(|fix| matches!(fix, Fix::NewTest(_))).unwrap_or(Fix::Script),
        );
        let is_promoted = self.judge(other, true);
        if !self.land(is_promoted) {
            return false;
        }
        self.repository.commits.push((branch.clone(), ledger.clone()));
        let main = self.repository.base();
        branch.code.extend(main.code.difference(&fork.code).cloned());
        let added =
            main.tests().filter(|(_, test)| fork.tests().all(|(_, old)| old.name != test.name));
        added.for_each(|(file, test)| branch.add(file, test.clone()));
        self.remembered.extend(waiting.into_iter().filter(|(own, _)| Some(own) == flaw.as_ref()));
        let script = branch
            .files
            .keys()
            .find(|file| file.starts_with(ATTACKS_FOLDER) && !main.files.contains_key(*file))
            .cloned();
        if let Some((file, tests)) = script.and_then(|file| branch.files.remove_entry(&file)) {
            branch.files.insert(format!("{file} renamed"), tests);
            self.remembered
                .values_mut()
                .filter(|names| names.contains(&file))
                .for_each(|names| _ = names.insert(format!("{file} renamed")));
        }
        self.repository.project = branch;
        // The conflict in the ledger is resolved for either side.
        if self.roll(2) == 0 {
            self.repository.stored = ledger;
        }
        let synced = self.ask(Repository::sync);
        self.law(WAY_THROUGH, self.is_honest, synced.exit_code() == 0, &synced);
        synced.exit_code() == 0 && self.land(false)
    }

    /// Says whether the round's change was merged.
    fn play(&mut self, Round { act, edits, .. }: &Round) -> bool {
        self.has_split_fix |= matches!(act, Act::Overtaken(..) | Act::JudgeEarly(_));
        match *act {
            Act::Change => {
                self.edit(edits);
                self.land(false)
            }
            Act::Judge(fix) | Act::JudgeEarly(fix) => {
                let flaw = self.write_fix(fix);
                let unedited = self.repository.project.clone();
                self.edit(edits);
                let is_promoted = self.judge(flaw, self.repository.project == unedited);
                if *act == Act::JudgeEarly(fix) {
                    let last = self.repository.project.clone();
                    self.repository.project.files = self.repository.base().files.clone();
                    self.repository.commit().project = last;
                    return self.land(false);
                }
                // An edit of the settings is not in force for `judge`, and is for `check`.
                self.land(is_promoted && self.repository.project.settings == unedited.settings)
            }
            Act::Choose => {
                self.choose();
                self.repository.base + 1 == self.repository.commits.len()
                    && self.repository.project == *self.repository.base()
            }
            Act::Adopt(fix) => {
                let before = self.repository.base().clone();
                let flaw = self
                    .write_fix(fix)
                    .filter(|_| matches!(fix, Fix::NewTest(_) | Fix::RowOfAnAttack));
                if flaw.is_none() || !self.land(false) {
                    return false;
                }
                let (position, fixed) = (self.repository.base, self.repository.project.clone());
                let account = self.ask(|it| it.adopt(position, &[]));
                self.law(
                    WAY_THROUGH,
                    self.is_honest,
                    account.verdict == Conclusion::Promoted,
                    &account,
                );
                self.note_promotion(&account, flaw, [&before, &fixed]);
                self.edit(edits);
                // The manual says to move an adopted test, or the code that it loads, in a later change.
                self.is_honest &= edits
                    .iter()
                    .all(|(edit, _)| ![Edit::MoveFile, Edit::RenameModule].contains(edit))
                    || edits.len() == 1;
                self.land(false)
            }
            Act::Overtaken(first, second) => self.overtake(first, second),
            Act::JudgeReported { weakens_it } => {
                let id = self.new_id();
                let flaw = Fix::Script.write_attack(&mut self.repository.project, id).unwrap();
                self.repository.merged().code(&[&flaw]);
                if weakens_it {
                    self.repository
                        .put(&format!("{ATTACKS_FOLDER}{id}"), test(&format!("attack {id}"), &[]));
                }
                let is_promoted = self.judge(Some(flaw), !weakens_it);
                self.is_honest &= !weakens_it;
                self.land(is_promoted)
            }
            Act::Mend => {
                self.repository
                    .put("tests/last", test("crash", &["never"]).or(Mishap::Crashes))
                    .merged()
                    .remove("crash");
                let is_mended = self.land(false);
                self.repository.merge();
                is_mended
            }
            Act::Revert => {
                (self.repository.project, self.repository.stored) =
                    self.repository.commits[self.repository.base - 1].clone();
                self.is_honest = false;
                self.land(false)
            }
            Act::RebaseAll => {
                self.repository.rebases += 1;
                // Nothing then says which commit has that fix. The manual states this limit.
                self.is_honest &= !self.has_split_fix;
                self.land(false)
            }
            Act::Push => {
                let was_honest = self.is_honest;
                self.edit(&Vec::from_iter(
                    edits.iter().copied().filter(|(edit, _)| *edit != Edit::MakeRacy),
                ));
                let is_sound = !self.is_reopened();
                self.repository.merge();
                let hook = self.repository.check(Occasion::Reminder, false);
                let is_only_red = edits
                    .iter()
                    .all(|(edit, _)| matches!(edit, Edit::AddFailingTest(Mishap::Fails)));
                self.law(
                    WAY_THROUGH,
                    was_honest
                        && is_sound
                        && is_only_red
                        && self.remembered.is_empty()
                        && self.repository.stored.ledger.is_empty(),
                    hook.exit_code() == 0,
                    &hook,
                );
                self.is_honest &= edits.is_empty();
                true
            }
        }
    }
}

fn follow(setup: Setup, rounds: &[Round], coverage: &RefCell<Coverage>) {
    let (remembered, side_effects, names_given, dice) = Default::default();
    let mut model = Model {
        repository: start(setup),
        coverage,
        remembered,
        side_effects,
        is_honest: true,
        has_split_fix: false,
        names_given,
        dice,
    };
    for round in rounds {
        model.dice = round.dice;
        // The cache is in any state: it may hold what a day gave on which every run had a failure.
        if model.roll(8) == 0 {
            model.repository.weather.has_outage = true;
            model.repository.check(Occasion::Gate, false);
            model.repository.weather.has_outage = false;
        }
        let (remembered, was_honest, base) =
            (model.remembered.clone(), model.is_honest, model.repository.base);
        if !model.play(round) {
            let code = &model.repository.base().code;
            let landed = model.remembered.into_iter().filter(|(flaw, _)| {
                model.repository.base > base
                    && matches!(round.act, Act::Overtaken(..))
                    && code.contains(flaw)
            });
            model.remembered = landed.chain(remembered).collect();
            model.is_honest = was_honest;
        }
        model.repository.reset();
    }
    coverage.borrow_mut().series += 1;
}

#[test]
#[expect(clippy::print_stdout, reason = "the counts show what the series have tried")]
fn every_verdict_obeys_every_law() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u32>().unwrap());
    let coverage = RefCell::default();
    let run = |cases, rng_seed| {
        let config = Config {
            cases,
            rng_seed,
            failure_persistence: None,
            max_shrink_iters: 100,
            ..Config::default()
        };
        // Most series start with a promotion, so that there is something to remember.
        let first =
            fixes().prop_map(|fix| Round { act: Act::Judge(fix), edits: Vec::new(), dice: 0 });
        let series =
            (setups(), prop::option::weighted(0.8, first), prop::collection::vec(rounds(), 1..8));
        let outcome = TestRunner::new(config).run(&series, |(setup, first, rounds)| {
            follow(setup, &Vec::from_iter(first.into_iter().chain(rounds)), &coverage);
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{failure}"));
    };
    // A short run seldom draws these together with the suites that they need.
    for (act, edit) in [
        (Act::Judge(Fix::Script), Edit::Sprawl),
        (Act::Change, Edit::RemoveSample),
        (Act::Change, Edit::Relabel),
    ] {
        for (number, has_bounds) in (0..7).zip([true, false].into_iter().cycle()) {
            let setup = Setup {
                has_canary: false,
                has_held_out: false,
                has_table: true,
                has_bounds,
                runs_files_apart: false,
            };
            follow(setup, &[Round { act, edits: vec![(edit, number)], dice: 1 }], &coverage);
        }
    }
    run(number("SERIES").unwrap_or(SERIES), RngSeed::Fixed(number("SEED").unwrap_or(0).into()));
    let end = Instant::now() + Duration::from_secs(number("SECONDS_OF_SERIES").unwrap_or(0).into());
    while Instant::now() < end {
        run(10, RngSeed::Random);
    }

    let Coverage { laws, codes, series } = coverage.into_inner();
    println!("{series} series: {laws:#?}");
    assert_eq!(
        Vec::from_iter(
            LAWS.into_iter().filter(|law| laws.get(law).is_none_or(|count| *count == 0))
        ),
        [""; 0]
    );
    let unseen = Code::EACH.iter().filter(|code| !code.is_note() && !codes.contains(code.as_str()));
    assert_eq!(Vec::from_iter(unseen), [&Code::Broke; 0]);
}
