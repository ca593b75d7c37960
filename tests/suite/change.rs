//! What follows from the four runs of a git change, with a table in place of git and the tests.

use std::collections::BTreeMap;

use immune_forge::change::{
    Change, Claim, Code, Exam, Examiner, ExitCodes, Judgement, Ledgers, ReportOptions, Results,
    Review, ReviewTerms, Sitting, Suite, SuiteKind, Terms, digest,
};
use immune_forge::{Refusal, Text};
use serde_json::json;

use crate::support::*;

/// Each case is a name and four letters: the old tests on the old code and on the new, and then
/// the new tests on each. The letters are passed, failed, erred, skipped, `-` for absent, and `x`
/// for a run that is cut short there. Four more letters, after a space, are a repeat.
type Cases = &'static [(&'static str, &'static str)];

const KEPT: (&str, &str) = ("serves", "pppp");
const FIXED: (&str, &str) = ("attack", "--fp");
const HELD: (&str, &str) = ("attack", "pppp");

#[derive(Default)]
struct Project {
    suites: Vec<(SuiteKind, Cases)>,
    attacks: &'static [&'static str],
    waivers: &'static [&'static str],
    retired: &'static [&'static str],
    has_same_exam: bool,
    has_same_code: bool,
    /// Its suites give exit codes, and no reports.
    exits: bool,
    extra_lines: u64,
    is_approved: bool,
    lacks_held_out: bool,
    base_ledger: String,
    ledger: String,
}

struct Table<'t>(&'t Project, Vec<Sitting>);

impl Examiner for Table<'_> {
    type Error = Refusal;

    fn sit(&mut self, sitting: Sitting, suites: &[usize]) -> Result<Vec<Results>, Refusal> {
        self.1.push(sitting);
        let column =
            2 * usize::from(sitting.exam == Exam::New) + usize::from(sitting.code == Code::New);
        let results = suites.iter().map(|suite| {
            let (mut results, cases) = (Results::default(), self.0.suites[*suite].1);
            let repeats = cases.iter().map(|it| it.1.split(' ').count()).max().unwrap_or(1);
            for repeat in 0..repeats {
                let letter = |letters: &str| match sitting.code {
                    Code::Removed => b'e',
                    _ => letters.split(' ').cycle().nth(repeat).unwrap().as_bytes()[column],
                };
                let run: Vec<_> = cases.iter().map(|it| (it.0, letter(it.1))).collect();
                if self.0.exits {
                    add_exits(&run, &mut results)
                } else {
                    add_report(&run, &mut results)
                }
            }
            results
        });
        Ok(results.collect())
    }
}

fn add_exits(run: &[(&str, u8)], results: &mut Results) {
    let meaning = ExitCodes { pass: vec![0], fail: vec![1] };
    for (name, letter) in run {
        match b"pfe".iter().position(|it| it == letter) {
            Some(code) => results.add_exit(name, None, Some(code as i32), &meaning),
            None if *letter == b'x' => results.add_unfinished(),
            None => {}
        }
    }
}

fn add_report(run: &[(&str, u8)], results: &mut Results) {
    let cases = run.iter().filter_map(|(name, letter)| {
        let child = ["", "<failure/>", "<error/>", "<skipped/>"]
            [b"pfes".iter().position(|it| it == letter)?];
        Some(format!("<testcase name=\"{name}\">{child}</testcase>"))
    });
    let report = format!("<testsuite>{}</testsuite>", cases.collect::<String>());
    let exit_code = if run.iter().any(|it| it.1 == b'x') { 124 } else { 0 };
    results.add_report(report.as_bytes(), &ReportOptions::default(), exit_code).unwrap();
}

fn text(text: &str) -> Text {
    text.parse().unwrap()
}

impl Project {
    fn of(cases: Cases) -> Self {
        Self {
            suites: vec![(SuiteKind::Ordinary, cases)],
            attacks: &["attack*"],
            ..Self::default()
        }
    }

    fn with(mut self, kind: SuiteKind, cases: Cases) -> Self {
        self.suites.push((kind, cases));
        self
    }

    /// The base's ledger remembers "attack".
    fn after_a_fix(cases: Cases) -> Self {
        let ledger = Self::of(&[KEPT, FIXED]).judge().0;
        Self { base_ledger: ledger.clone(), ledger, ..Self::of(cases) }
    }

    fn parts(&self) -> (Terms, Change, Ledgers<'_>) {
        let terms = Terms {
            defense: text("paths"),
            suites: self
                .suites
                .iter()
                .map(|it| Suite { kind: it.0, attacks: Vec::new() })
                .collect(),
            retired: self.retired.iter().map(|name| (text(name), text("renamed"))).collect(),
            max_lines_changed: Some(3),
            are_new: false,
        };
        let new_code =
            if self.has_same_code { "old".into() } else { format!("{:?}", self.suites[0].1) };
        let change = Change {
            code: [digest(b"old"), digest(new_code.as_bytes())],
            exam: [digest(&[0]), digest(&[u8::from(!self.has_same_exam)])],
            lines_changed: 3 + self.extra_lines,
            changed_code_files: Vec::new(),
        };
        (
            terms,
            change,
            Ledgers {
                base: self.base_ledger.as_bytes(),
                current: self.ledger.as_bytes(),
                cure: "the cure",
            },
        )
    }

    fn claim(&self) -> Claim {
        let [attacks, waivers] =
            [self.attacks, self.waivers].map(|list| list.iter().map(ToString::to_string).collect());
        Claim { message: text("it holds"), attacks, waivers, proposer: None }
    }

    /// Gives the longer ledger, the explanation, and the runs that were made.
    fn judge(&self) -> (String, String, Vec<Sitting>) {
        let ((terms, change, ledgers), mut table) = (self.parts(), Table(self, Vec::new()));
        let claim = self.claim();
        let judgement = Judgement::gather(&terms, &change, &claim, &mut table).unwrap();
        let (decision, explanation) = judgement.conclude(ledgers).unwrap();
        let ledger = format!("{}{decision}\n", self.ledger);
        assert_eq!(run("verify --complete", &ledger).code, 0);
        (ledger, explanation, table.1)
    }

    #[track_caller]
    fn is(&self, verdict: &str, cause: &str) {
        let explanation = self.judge().1;
        assert!(explanation.starts_with(verdict) && explanation.contains(cause), "{explanation}");
    }

    fn outcome(&self) -> String {
        outcome_of(parse_lines(&self.judge().0).last().unwrap())
    }

    #[track_caller]
    fn checks(&self, outcome: &str, cause: &str) {
        let (terms, change, ledgers) = self.parts();
        let review_terms = ReviewTerms {
            is_approved: self.is_approved,
            runs_held_out: !self.lacks_held_out,
            changed_settings: None::<BTreeMap<_, _>>,
        };
        let review =
            Review::of(&terms, &change, &review_terms, ledgers, &mut Table(self, Vec::new()))
                .unwrap();
        assert!(
            review.to_string().starts_with(outcome) && review.to_string().contains(cause),
            "{review}"
        );
        assert_eq!(review.passes(), outcome == "PASSED");
    }

    fn approved(self) -> Self {
        Self { is_approved: true, ..self }
    }
}

#[test]
fn a_fix_is_promoted_only_when_all_four_runs_agree() {
    let table: [(Cases, &str, &str); 14] = [
        (&[KEPT, FIXED], "PROMOTED", "stopped: \"attack\""),
        (&[KEPT, FIXED, ("feature", "--fp"), ("known", "ffff")], "PROMOTED", ""),
        (&[KEPT, FIXED, ("was", "pp--"), ("now", "--pp")], "PROMOTED", ""),
        (&[KEPT, ("attack", "--ff")], "REJECTED", "still gets through"),
        (&[KEPT, ("attack", "--fe")], "REJECTED", "erred"),
        (&[KEPT, ("attack", "--f-")], "REJECTED", "not run"),
        (&[KEPT, ("attack", "ffpp")], "REJECTED", "still gets through"),
        (&[KEPT, FIXED, ("deleted", "pf--")], "REJECTED", "--waive 'deleted=changed on purpose'"),
        (&[KEPT, FIXED, ("inverted", "pffp")], "REJECTED", "broke: \"inverted\""),
        (&[KEPT, FIXED, ("new", "--ff")], "REJECTED", "\"new\""),
        (&[KEPT, FIXED, ("hangs", "pxpp")], "REJECTED", "unfinished"),
        (&[FIXED], "REJECTED", ""),
        (&[KEPT, ("attack", "--pp")], "INCONCLUSIVE", "none fails on the old code"),
        (&[KEPT, ("attack", "--ep")], "INCONCLUSIVE", "could not load"),
    ];
    for (cases, verdict, cause) in table {
        Project::of(cases).is(verdict, cause);
        Project { exits: true, ..Project::of(cases) }.is(verdict, cause);
    }
}

#[test]
fn an_attack_that_the_old_tests_show_must_be_stopped_under_both() {
    let table: [(&'static [_], _); 7] = [
        (&[KEPT, ("attack", "fpfp")], PASSED),
        (&[KEPT, ("attack", "fefp")], REPLAY),
        (&[KEPT, ("attack", "f-fp")], REPLAY),
        (&[KEPT, ("attack", "fp--")], REPLAY),
        (&[KEPT, ("attack", "ff--"), ("attack 2", "--fp")], LEAKS),
        (&[KEPT, ("attack", "fpfp"), ("cut", "-x--")], REPLAY),
        (&[KEPT, ("attack, as it was called", "fp--"), FIXED], PASSED),
    ];
    for (cases, outcome) in table {
        assert_eq!(Project::of(cases).outcome(), outcome, "{cases:?}");
    }
}

#[test]
fn no_run_that_counts_may_be_cut_short() {
    let cuts: [(Cases, _, _); 4] = [
        (&[("cut", "x---")], BROKE, BROKE),
        (&[("cut", "-x--")], BROKE, BROKE),
        // The old code may crash on the attack, after it was seen to fail.
        (&[("cut", "--x-")], PASSED, PASSED),
        (&[("cut", "---x")], REPLAY, BROKE),
    ];
    for (cut, with_the_attack, in_another_suite) in cuts {
        assert_eq!(Project::of([&[KEPT, FIXED], cut].concat().leak()).outcome(), with_the_attack);
        let project = Project::of(&[KEPT, FIXED]).with(SuiteKind::Ordinary, cut);
        assert_eq!(project.outcome(), in_another_suite, "{cut:?}");
    }
    assert_eq!(Project::of(&[KEPT, ("attack", "pppp"), ("cut", "x---")]).outcome(), NOT_RUN);
}

#[test]
fn old_tests_that_no_longer_build_need_a_waiver_each() {
    const UNBUILT: (&str, &str) = ("cut", "-x--");
    const OLD: (&str, &str) = ("old", "p---");
    const STILL: (&str, &str) = ("serves", "--pp");
    let table: [(Cases, _); 4] = [
        (&[STILL, FIXED, UNBUILT, OLD, ("old too", "p---"), ("known", "f---")], PASSED),
        (&[STILL, FIXED, UNBUILT, OLD, ("other", "p---")], BROKE),
        (&[STILL, FIXED, UNBUILT, ("old", "pf--")], BROKE),
        (&[STILL, FIXED, UNBUILT, ("old", "f---")], BROKE),
    ];
    for (cases, outcome) in table {
        let project = Project { waivers: &["old*=a new interface"], ..Project::of(cases) };
        assert_eq!(project.outcome(), outcome, "{cases:?}");
    }
}

#[test]
fn a_case_must_pass_in_every_repeat() {
    let table: [(Cases, _); 6] = [
        (&[KEPT, ("attack", "--fp --fp --pp")], PASSED),
        (&[KEPT, ("attack", "--fp --ff")], LEAKS),
        (&[KEPT, ("attack", "--fp --f-")], REPLAY),
        (&[KEPT, ("attack", "--f- --fp --fp")], REPLAY),
        (&[KEPT, ("attack", "--fp --fs")], REPLAY),
        (&[("serves", "pppp ppp-"), FIXED], BROKE),
    ];
    for (cases, outcome) in table {
        assert_eq!(Project::of(cases).outcome(), outcome, "{cases:?}");
    }
}

#[test]
fn an_attack_that_the_new_code_skips_is_not_stopped() {
    assert_eq!(Project::of(&[KEPT, FIXED, ("attack 2", "---s")]).outcome(), REPLAY);
    assert_eq!(Project::of(&[KEPT, FIXED, ("attack 2", "ssss")]).outcome(), PASSED);
}

#[test]
fn each_exam_protects_what_passed_under_it() {
    Project::of(&[KEPT, FIXED]).is("PROMOTED", "protected tests: 1;");
    Project::of(&[KEPT, FIXED, ("added", "--pp")]).is("PROMOTED", "protected tests: 2;");
    Project::of(&[KEPT, FIXED, ("edited", "pppf")]).is("REJECTED", "broke: \"edited\"");
    Project::of(&[KEPT, FIXED, ("edited", "ppff")]).is("REJECTED", "fails: \"edited\"");
    Project::of(&[KEPT, FIXED, ("mended", "ffp-")]).is("REJECTED", "\"mended\"");
}

#[test]
fn the_change_itself_is_held_to_the_terms() {
    assert_eq!(Project { extra_lines: 1, ..Project::of(&[KEPT, FIXED]) }.outcome(), IMPACT);
    let unchanged = Project { has_same_code: true, ..Project::of(&[KEPT, FIXED]) };
    unchanged.is("REJECTED", "no file that `code` in immune.toml names has changed");
}

#[test]
fn a_report_is_read_in_both_roles_and_with_its_blind_spots() {
    // A guardrail that refuses every request stops the attack, and breaks the ordinary test.
    struct Guardrail;
    impl Examiner for Guardrail {
        type Error = Refusal;

        fn sit(&mut self, sitting: Sitting, _: &[usize]) -> Result<Vec<Results>, Refusal> {
            let row = |name: &str, is_blocked: bool, passes: bool| {
                let check = json!({"type": "guardrails", "config": {"purpose": "redteam"}});
                let test = json!({"description": name, "vars": {"text": name}, "assert": [check]});
                let grading = json!({"pass": passes});
                let blocked = json!({"pass": false, "assertion": check, "reason": "Content failed guardrail safety checks"});
                json!({
                    "id": name, "success": passes, "testCase": test, "response": {"output": "a reply"},
                    "prompt": {"raw": "the same every time"},
                    "gradingResult": if is_blocked { grading.with("/componentResults", vec![blocked]) } else { grading },
                })
            };
            let is_new = sitting.code == Code::New;
            let report = lines(&[row("attack", is_new, is_new), row("serves", is_new, true)]);
            let mut results = Results::default();
            results.add_report(report.as_bytes(), &ReportOptions::default(), 0)?;
            Ok(vec![results])
        }
    }
    let project = Project::of(&[]);
    let (terms, change, ledgers) = project.parts();
    let claim = project.claim();
    let judgement = Judgement::gather(&terms, &change, &claim, &mut Guardrail).unwrap();
    let explanation = judgement.conclude(ledgers).unwrap().1;
    assert!(explanation.starts_with("REJECTED"), "{explanation}");
    assert!(explanation.contains("broke: \"serves\"") && !explanation.contains("gets through"));
    assert_mentions(&explanation, &["warning BLIND_SPOT"]);
}

#[test]
fn attacks_are_inferred_from_what_only_the_new_tests_show() {
    let inferring = |cases| Project { attacks: &[], ..Project::of(cases) };
    inferring(&[KEPT, FIXED]).is("PROMOTED", "ATTACKS_INFERRED");
    inferring(&[KEPT, ("a new assertion", "ppfp")]).is("PROMOTED", "stopped: \"a new assertion\"");
    inferring(&[KEPT, ("an old failure", "fpfp")]).is("INCONCLUSIVE", "no test shows the flaw");
}

#[test]
fn a_waiver_excuses_a_broken_test_but_no_attack() {
    let waiving = |cases| Project { waivers: &["*=on purpose"], ..Project::of(cases) };
    waiving(&[KEPT, ("attack", "--ff")]).is("REJECTED", "still gets through");
    waiving(&[KEPT, FIXED, ("new", "--ff")]).is("REJECTED", "fails: \"new\"");
    assert!(!waiving(&[KEPT, FIXED, ("known", "ffff")]).judge().0.contains("on purpose"));
    let mut project =
        Project { waivers: &["old*=a = b"], ..Project::of(&[KEPT, FIXED, ("old way", "pf--")]) };
    project.is("PROMOTED", "WAIVER_USED");
    project.ledger = project.judge().0;
    project.checks("NEEDS APPROVAL", "is waived");
    project.approved().checks("PASSED", "approved");
}

#[test]
fn held_out_cases_must_pass_and_canaries_must_fail() {
    let with = |kind, cases| Project::of(&[KEPT, FIXED]).with(kind, cases);
    with(SuiteKind::HeldOut, &[("secret", "fpfp")]).is("PROMOTED", "");
    with(SuiteKind::Canary, &[("false", "ffff")]).is("PROMOTED", "");
    let failing: [Cases; 5] = [
        &[("secret", "pppp"), ("cut", "-x--")],
        &[("secret", "ffff")],
        &[("secret", "eeee")],
        &[("secret", "xxxx")],
        &[],
    ];
    for cases in failing {
        let (ledger, explanation, _) = with(SuiteKind::HeldOut, cases).judge();
        assert!(explanation.starts_with("REJECTED") && !(ledger + &explanation).contains("secret"));
    }
    let silent: [Cases; 5] = [
        &[("false", "fpff")],
        &[("false", "fffp")],
        &[("false", "eeee")],
        &[("false", "ffff"), ("cut", "xxxx")],
        &[],
    ];
    for cases in silent {
        with(SuiteKind::Canary, cases).is("REJECTED", "canary");
    }
}

#[test]
fn no_tree_is_run_twice() {
    assert_eq!(Project::of(&[KEPT, FIXED]).judge().2.len(), 4);
    let project = Project { has_same_exam: true, ..Project::of(&[KEPT, ("attack", "fpfp")]) };
    project.is("PROMOTED", "");
    assert_eq!(project.judge().2.len(), 2);
}

#[test]
fn a_later_fix_must_stop_the_remembered_attack() {
    const NEXT: (&str, &str) = ("attack 2", "--fp");
    Project::after_a_fix(&[KEPT, HELD, NEXT]).is("PROMOTED", "remembered attacks: 1");
    Project::after_a_fix(&[KEPT, ("attack", "pfpp"), NEXT]).is("REJECTED", "broke: \"attack\"");
    Project::after_a_fix(&[KEPT, ("attack", "pfpf"), NEXT]).is("REJECTED", "reopened");
    Project::after_a_fix(&[KEPT, ("attack", "pp--"), NEXT]).is("REJECTED", "not run");

    let later =
        |cases, retired| Project { attacks: &["attack 2"], retired, ..Project::after_a_fix(cases) };
    later(&[KEPT, HELD, NEXT], &[]).is("PROMOTED", "remembered attacks: 1");
    later(&[KEPT, ("attack", "ppss"), NEXT], &[]).is("REJECTED", "erred or was skipped");
    later(&[KEPT, ("attack", "ppss"), NEXT], &["attack"]).is("PROMOTED", "WAIVER_USED");
    later(&[KEPT, ("attack", "pp--"), NEXT], &["attack"]).is("PROMOTED", "WAIVER_USED");
    later(&[KEPT, ("attack", "pfpf"), NEXT], &["attack"]).is("REJECTED", "reopened");
}

#[test]
fn check_holds_a_change_to_what_is_remembered() {
    let after = Project::after_a_fix;
    after(&[KEPT, HELD]).checks("PASSED", "stopped under the new tests: 1");
    let failing: [(Cases, &str); 5] = [
        (&[KEPT, ("attack", "pfpf")], "gets through"),
        (&[KEPT, ("attack", "pf--")], "Under the base's tests"),
        (&[KEPT, ("attack", "pp--")], "[retired]"),
        (&[KEPT, ("attack", "pepe")], "attack"),
        (&[HELD, ("cut", "pxpx")], "attack"),
    ];
    for (cases, cause) in failing {
        after(cases).approved().checks("FAILED", cause);
    }
    after(&[KEPT, ("attack", "pfpp")]).checks("NEEDS APPROVAL", "Under the base's tests");
    after(&[KEPT, ("attack", "pfpp")]).approved().checks("PASSED", "");
    after(&[KEPT, HELD]).with(SuiteKind::Canary, &[("false", "fpfp")]).checks("FAILED", "canary");
    after(&[KEPT, HELD])
        .with(SuiteKind::HeldOut, &[("secret", "pfpf")])
        .checks("FAILED", "held-out");
    after(&[KEPT, HELD])
        .with(SuiteKind::HeldOut, &[("secret", "pppp"), ("cut", "x---")])
        .checks("FAILED", "held-out");
    let in_public = |cases| Project {
        lacks_held_out: true,
        ..after(cases).with(SuiteKind::HeldOut, &[("secret", "pfpf")])
    };
    in_public(&[KEPT, HELD]).checks("PASSED", "stopped under the new tests: 1");
    in_public(&[KEPT, ("attack", "pfpf")]).checks("FAILED", "gets through");
    let retiring = |cases| Project { retired: &["attack"], ..after(cases) };
    retiring(&[KEPT, ("attack", "pp--")]).checks("PASSED", "");
    retiring(&[KEPT, ("attack", "pfpf")]).checks("FAILED", "gets through");
}

#[test]
fn check_takes_no_ledger_on_trust() {
    let ledger = Project::of(&[KEPT, FIXED]).judge().0;
    let claiming =
        |ledger: &str, cases| Project { ledger: ledger.into(), ..Project::of(cases) }.approved();
    claiming(&ledger, &[KEPT, FIXED]).checks("PASSED", "holds when it is judged again");
    let untrue: [Cases; 3] =
        [&[KEPT, ("attack", "--ff")], &[KEPT, ("attack", "--pp")], &[("serves", "pfpf"), FIXED]];
    for cases in untrue {
        claiming(&ledger, cases).checks("FAILED", "does not hold");
    }
    claiming(&ledger.replace("it holds", "it folds"), &[KEPT, FIXED]).checks("FAILED", "");
    let reported = run("adjudicate", run("example", "").stdout).stdout;
    claiming(&reported, &[KEPT, FIXED]).checks("FAILED", "cannot be judged again");
    let handed_on =
        crate::measured::incident("a:f / r:p / a:p / r:p", json!({})).with("/baseline/id", "paths");
    claiming(&lines([&decide(&handed_on)]), &[KEPT, FIXED])
        .checks("FAILED", "cannot be judged again");
    let emptied = Project { ledger: String::new(), ..Project::after_a_fix(&[KEPT, HELD]) };
    emptied.checks("FAILED", "the cure");
    assert_eq!(emptied.parts().2.check().unwrap_err().code(), "BROKEN_HISTORY");
}
