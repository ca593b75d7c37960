//! The sentences that all views share.

use crate::change::facts::{self, ATTACKS_FOLDER, Code, Finding, NOT_INSTALLED};
use crate::change::records::{CandidateResult, Conclusion, Evidence, Loss, Placing};
use crate::cif::Text;
use crate::explain::{inert, shell_word};
use crate::measure::{Failing, Rate};

pub(super) const NOT_RUN: &str = "it is edited, but the suite's command runs no test of it";
pub(super) const MEND_THE_INSTALL: &str = "Make the install work. The installer's error is above. Its cause may lie in the change, or in this machine's network.";
const MAX_WAIVERS: usize = 8;

pub(super) fn label(code: Code) -> &'static str {
    match code {
        Code::LedgerBroken => "the ledger does not hold",
        Code::Reopened => "reopened",
        Code::AttackLost => "no test shows that this attack is still stopped",
        Code::PromotionUnshown => "a promotion in the ledger does not hold here",
        Code::SealStale => "its line in the ledger was committed with another version of its test",
        Code::NoFlawShown => "no test shows the flaw",
        Code::StillOpen => "still gets through",
        Code::AttackUnmeasured => "attack erred or did not run",
        Code::AttackWeakened => "the new version of this attack no longer shows the flaw",
        Code::NotDeterministic => "not deterministic",
        Code::VariantOpen => "a variant gets through",
        Code::SanitizerMuted => "this file may mute a sanitizer, by which an attack shows its flaw",
        Code::StepFails => "a step of the project's own test command fails",
        Code::LeftOut => "a step of the project's own test command is left out",
        Code::KnowsTheWord => {
            "see that the fix does not go by one word, since the script fails again once that word is replaced"
        }
        Code::CopyOpen => {
            "see whether a copy of the function needs the fix too, since the attack gets through that"
        }
        Code::SeesHarm => "it sees harm, so its variants can reject a fix",
        Code::WantsRefusal => {
            "it only wants a refusal, so its variants rank fixes, and reject none"
        }
        Code::NoVariantTried => "no variant was tried",
        Code::OverBound => "too many failures",
        Code::Unfinished => "unfinished",
        Code::Broke => "broke",
        Code::Reversed => "its old version expects what the old code did, and now fails",
        Code::Changed => "edited or removed, and its old version no longer passes",
        Code::FailsOnBase => "fails on the base too, so it protects nothing",
        Code::NewFailure => "a new test does not pass",
        Code::TestLost => {
            "passed on the base, and no longer runs, though the change does not remove it"
        }
        Code::BaseUnfinished => {
            "the base's tests did not finish, so some that pass there may not have been seen"
        }
        Code::FileNotRun => "this test file is added or moved, and none of its tests ran",
        Code::Skipped => "skipped in every run, so it protects nothing",
        Code::CanarySilent => "the canary is silent",
        Code::HeldOutFails => "a held-out suite falls short",
        Code::NothingProtected => {
            "nothing is protected: no ordinary test passes on the old code, so a fix that refuses everything would pass"
        }
        Code::TooManyLines => "too large",
        Code::AttackNotShown => "it shows no flaw",
        Code::CandidateRefused => "it cannot be tried",
        Code::RefusalGone => {
            "the code no longer refuses this attack with an error; see that its script could still see the harm"
        }
        Code::AttackEdited => "this stored attack is edited or removed",
        Code::AttackOpen => "open attack",
        Code::SettingsChanged => "immune.toml is added, changed or removed",
        Code::Retired => "this attack is retired, and no longer guarded",
        Code::AttackRewritten => {
            "this attack's sealed test now fails, and its new version fails without the fix"
        }
        Code::AttackMoved => "this attack's test is renamed, moved, skipped or removed",
        Code::SealUnfit => "this attack's sealed test no longer runs on the new code",
        Code::Resealed => "this attack's test is sealed anew",
        Code::SampleRemoved => "a sample that fails is removed",
        Code::Relabelled => "this sample's label is changed",
        Code::PassesOnOldCode => "passes on the old code too",
        Code::BesideCode => {
            "a doctest or other test inside an edited code file, so it protects nothing"
        }
        Code::BaseSettings => {
            "the base's immune.toml counted, not the working tree's; `judge --try-settings` tries that, and records nothing"
        }
        Code::CanaryChanged => "the canary is changed",
        Code::Stopped => "stopped",
        Code::FalseAlarmMended => "no longer a false alarm",
        Code::RateImproved => "gets through less often",
        Code::OpenWithinBound => "still open, and counted against the bound",
        Code::FailsWithinBound => "newly fails, and is counted against the bound",
        Code::OldTestUnbuilt => "its old version does not build with the new code",
        Code::Unloaded => "could not load or run on the old code, which shows no flaw",
        Code::TestRemoved => "this test is removed, renamed or moved",
        Code::Flaky => "flaky, and no worse than it was",
        Code::Mended => "mended",
        Code::QuotesAttack => "new code quotes an attack's input",
        Code::Unconfined => {
            "the runs were not confined, so a test could read and write all that you can"
        }
        Code::SharedNetwork => {
            "this system grants no namespace, so the runs had its network, and went one at a time"
        }
        Code::Withheld => {
            "a test may fail for want of something, which this line of immune.toml would give it"
        }
        Code::PathOut => {
            "the change names a path outside the repository, which its tests can read only once that is approved"
        }
    }
}

/// Gives what it is about, if anything: a case, a place in a file, or a suite. `quote` marks users' text.
pub(super) fn subject(finding: &Finding, quote: &dyn Fn(&str) -> String) -> Option<String> {
    let subject = match (&finding.case, &finding.file, finding.line) {
        (Some(case), ..) => Some(quote(case)),
        (_, Some(file), Some(line)) => Some(quote(&format!("{file}:{line}"))),
        (_, Some(file), _) => Some(quote(file)),
        _ => finding.suite.as_deref().map(quote),
    };
    let project = finding.project.as_deref().map(|folder| format!("in {}", quote(folder)));
    [subject, project]
        .into_iter()
        .flatten()
        .reduce(|subject, project| format!("{subject} {project}"))
}

/// Groups the findings that have one code and one weight, in their order.
pub(super) fn groups(findings: &[Finding]) -> impl Iterator<Item = &[Finding]> {
    findings.chunk_by(|left, right| (left.code, left.weight) == (right.code, right.weight))
}

pub(super) fn summary(verdict: Conclusion) -> &'static str {
    match verdict {
        Conclusion::Passed => "the tests pass, and no attack is reopened.",
        Conclusion::NeedsApproval => "the owner must look at this, and pass --approved.",
        Conclusion::Stored => "the attack shows a flaw each time.",
        Conclusion::Inconclusive => "nothing was stored.",
        _ => "this change may not be merged as it is.",
    }
}

pub(super) fn heading(verdict: Conclusion) -> &'static str {
    match verdict {
        Conclusion::Promoted => "PROMOTED",
        Conclusion::Passed => "PASSED",
        Conclusion::Stored => "STORED",
        Conclusion::NeedsApproval => "NEEDS APPROVAL",
        Conclusion::Inconclusive => "INCONCLUSIVE",
        Conclusion::Rejected => "REJECTED",
        Conclusion::Failed => "FAILED",
    }
}

pub(super) fn placing(outcome: Placing) -> &'static str {
    match outcome {
        Placing::Promoted => "PROMOTED",
        Placing::Passed => "passed",
        Placing::Rejected => "rejected",
        Placing::AttackOpen => "attack open",
        Placing::NotTried => "not tried",
    }
}

/// Says why a candidate won or lost. An `input` comes in its own quotes.
pub(super) fn cause(
    result: &CandidateResult,
    quote: &dyn Fn(&str) -> String,
    input: &dyn Fn(&str) -> String,
) -> String {
    match (&result.cause, result.outcome) {
        (Some(Finding { code: Code::CandidateRefused, detail: Some(detail), .. }), _) => {
            quote(detail)
        }
        (
            Some(Finding {
                code: Code::VariantOpen, variant: Some(_), detail: Some(detail), ..
            }),
            _,
        ) => {
            let first = match &result.loss {
                Some(Loss::OnVariant(input)) => input,
                _ => detail.lines().nth(1).unwrap_or_default(),
            };
            format!("{}: {}", label(Code::VariantOpen), input(first))
        }
        (Some(finding), outcome) => {
            let subject = subject(finding, quote).map(|subject| format!(": {subject}"));
            let untested =
                if outcome == Placing::AttackOpen { "; its tests were not run" } else { "" };
            let is_vague = matches!(finding.code, Code::AttackUnmeasured | Code::Unfinished);
            let detail = finding.detail.iter().filter(|_| is_vague).flat_map(|own| own.lines());
            let detail = String::from_iter(detail.take(1).map(|line| format!(": {}", quote(line))));
            format!("{}{}{detail}{untested}", label(finding.code), subject.unwrap_or_default())
        }
        (None, _) => match &result.loss {
            None => {
                let doubt =
                    |test: &Text| format!(", but it does not pass a rival's test: {}", quote(test));
                format!(
                    "the best that passes{}",
                    result.failed_test.as_ref().map(doubt).unwrap_or_default()
                )
            }
            Some(Loss::OnVariant(variant)) => {
                format!("the winner stops {}, and it does not", input(variant))
            }
            Some(Loss::FewerAttacks) => "it stops fewer of the stored attacks".to_owned(),
            Some(Loss::FewerVariants) => "another candidate stops more variants".to_owned(),
            Some(Loss::OnTest(test)) => format!("it does not pass a rival's test: {}", quote(test)),
            Some(Loss::MoreHarmlessInputsChanged(own)) => {
                format!("it changes the output for more harmless inputs, such as {}", input(own))
            }
            Some(Loss::MoreQuotes) => "it quotes more of the attack's input".to_owned(),
            Some(Loss::MoreTestsRemoved) => "it removes more tests".to_owned(),
            Some(Loss::MoreLines) => "it changes more lines".to_owned(),
            Some(Loss::Tie) => "a tie; the winner was given first".to_owned(),
        },
    }
}

pub(super) fn variants_stopped(result: &CandidateResult) -> String {
    result
        .variants
        .map_or("-".into(), |own| format!("{}/{}", own.variants_stopped, own.variants_tried))
}

/// Says how much a fix was seen to stop, and no more.
pub(super) fn width(
    Evidence { attacks, has_tests, variants_stopped, variants_tried }: Evidence,
) -> String {
    let plural = if variants_tried == 1 { "" } else { "s" };
    let own = if attacks == 1 { "the attack".to_owned() } else { format!("the {attacks} attacks") };
    match (variants_tried, attacks, has_tests) {
        (0, 1, false) => "this one input only".to_owned(),
        (0, _, false) => format!("these {attacks} inputs only"),
        (0, 1, true) => "what this one test tries".to_owned(),
        (0, _, true) => format!("what these {attacks} tests try"),
        _ if variants_stopped < variants_tried => {
            format!("{own} and {variants_stopped} of {variants_tried} variant{plural}")
        }
        _ => format!("{own} and {variants_tried} variant{plural}"),
    }
}

pub(super) fn origin(finding: &Finding, is_judgement: bool) -> &'static str {
    match finding.is_in_base {
        Some(true) if finding.code == Code::StepFails => " (on the base too)",
        Some(false) if finding.code == Code::StepFails => "",
        Some(true) if finding.code == Code::Reopened => {
            " (open on the base too, so this change is not the cause)"
        }
        Some(true) => " (in the base)",
        // Whoever asks for the judgement has stored it, and may be keeping it back for now.
        Some(false)
            if is_judgement
                && finding.case.as_ref().is_some_and(|name| name.starts_with(ATTACKS_FOLDER)) =>
        {
            ""
        }
        Some(false) => " (came with the change)",
        None => "",
    }
}

/// An attack's rate is that of being stopped, and any other that of failing.
pub(super) fn share(count: Failing, holds_attacks: bool) -> String {
    let part = if holds_attacks { count.of - count.failing } else { count.failing };
    let percent = format!("{:.2}", 100.0 * part as f64 / count.of.max(1) as f64);
    format!("{}% ({part} of {})", percent.trim_end_matches('0').trim_end_matches('.'), count.of)
}

pub(super) fn rate(before: Failing, after: Failing, holds_attacks: bool) -> String {
    let what = if holds_attacks { "stopped" } else { "failing" };
    format!("{what} {} before, {} now", share(before, holds_attacks), share(after, holds_attacks))
}

pub(super) fn bound(rate: &Rate) -> String {
    rate.bound.map(|bound| format!("; at most {bound} may fail")).unwrap_or_default()
}

pub(super) fn is_not_installed(finding: &Finding) -> bool {
    finding.fails() && finding.detail.as_ref().is_some_and(|cause| cause.contains(NOT_INSTALLED))
}

/// Gives a pattern for this name. A character that is not safe to print is left to a `*`.
fn pattern(name: &str) -> String {
    let is_safe =
        |character: char| inert(&character.to_string()).chars().count() == 1 && character != '#';
    name.chars().map(|character| if is_safe(character) { character } else { '*' }).collect()
}

pub(super) fn attack_argument(name: &str) -> String {
    format!("--attack {}", shell_word(&pattern(name)))
}

/// Many names get one pattern for the start that they share. The owner still approves each by name.
pub(super) fn waiver_arguments(names: &[&str], reason: &str) -> Vec<String> {
    let first = names.first().copied().unwrap_or_default();
    let mut starts = first.char_indices().rev().map(|(at, _)| first.split_at(at).0);
    let shared = starts.find(|start| names.iter().all(|name| name.starts_with(start)));
    let patterns = match shared.filter(|start| names.len() > MAX_WAIVERS && !start.is_empty()) {
        Some(start) => vec![pattern(start) + "*"],
        None => names.iter().map(|name| pattern(name)).collect(),
    };
    patterns
        .iter()
        .map(|own| format!("--waive {}", shell_word(&format!("{own}={reason}"))))
        .collect()
}

/// A JSON string is a TOML string too.
pub(super) fn known_failing_line(name: &str) -> String {
    format!("{} = \"why it fails\"", serde_json::Value::from(pattern(name)))
}

pub(super) fn left_out_line(step: &Finding) -> String {
    let quoted =
        |text: Option<&str>| serde_json::Value::from(inert(text.unwrap_or_default()).to_string());
    format!("{} = {}", quoted(step.case.as_deref()), quoted(step.detail.as_deref()))
}

/// Excusing such a test would hide one that may be sound.
pub(super) fn lacks_a_module(finding: &Finding) -> bool {
    finding.fails() && facts::lacks_a_module(finding.detail.as_deref())
}
