//! What follows from the four runs of a git change, with a table in place of git and the tests.

use std::collections::BTreeMap;

use immune_forge::change::{
    Change, Claim, Code, Exam, Examiner, ExitCodes, Judgement, Ledgers, Results, Review,
    ReviewTerms, Sitting, Suite, SuiteKind, Terms, digest,
};
use immune_forge::{Refusal, Text};

use crate::support::*;

/// Each case is a name and four letters: the old tests on the old code and on the new, and then
/// the new tests on each. The letters are passed, failed, erred, `-` for absent, and `x` for a
/// run that is cut short there.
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
    is_approved: bool,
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
            let (mut results, meaning) =
                (Results::default(), ExitCodes { pass: vec![0], fail: vec![1] });
            for (name, letters) in self.0.suites[*suite].1 {
                let letter =
                    if sitting.code == Code::Removed { "e" } else { &letters[column..=column] };
                match "pfe".find(letter) {
                    Some(code) => results.add_exit(name, None, Some(code as i32), &meaning),
                    None if letter == "x" => results.add_unfinished(),
                    None => {}
                }
            }
            results
        });
        Ok(results.collect())
    }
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
        let change = Change {
            code: [digest(b"old"), digest(format!("{:?}", self.suites[0].1).as_bytes())],
            exam: [digest(&[0]), digest(&[u8::from(!self.has_same_exam)])],
            lines_changed: 3,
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

    /// Gives the longer ledger, the explanation, and the runs that were made.
    fn judge(&self) -> (String, String, Vec<Sitting>) {
        let ((terms, change, ledgers), mut table) = (self.parts(), Table(self, Vec::new()));
        let [attacks, waivers] =
            [self.attacks, self.waivers].map(|list| list.iter().map(ToString::to_string).collect());
        let claim = Claim { message: text("it holds"), attacks, waivers, proposer: None };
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

    #[track_caller]
    fn checks(&self, outcome: &str, cause: &str) {
        let (terms, change, ledgers) = self.parts();
        let review_terms = ReviewTerms {
            is_approved: self.is_approved,
            runs_held_out: true,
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
    }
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
    let failing: [Cases; 4] =
        [&[("secret", "ffff")], &[("secret", "eeee")], &[("secret", "xxxx")], &[]];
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
    Project { ledger: String::new(), ..Project::after_a_fix(&[KEPT, HELD]) }
        .checks("FAILED", "the cure");
}
