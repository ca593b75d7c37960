//! What can be pasted to get past a finding, if the owner agrees.

use std::collections::BTreeSet;

use super::words;
use crate::change::facts::{ATTACKS_FOLDER, Code, Finding};
use crate::change::records::{Account, Conclusion};
use crate::explain::shell_word;

/// More lines are offered than findings are shown, since a list that is cut takes a second try.
const MAX_TO_PASTE: usize = 200;
const MAX_ATTACKS: usize = 20;

pub(super) fn lines(account: &Account) -> Vec<String> {
    // Excusing single tests would not mend that.
    if account.findings.iter().any(|finding| finding.code == Code::Unfinished && finding.fails()) {
        return Vec::new();
    }
    [fewer_attacks, known_failing, left_out, retired, waivers].map(|of| of(account)).concat()
}

/// With nothing to paste, there is no offer.
fn offer(sentence: &str, table: Option<&str>, lines: Vec<String>) -> Vec<String> {
    if lines.is_empty() {
        return lines;
    }
    let lines = table.map(str::to_owned).into_iter().chain(lines).map(|line| format!("  {line}"));
    [sentence.to_owned()].into_iter().chain(lines).collect()
}

fn failing(account: &Account, is_wanted: impl Fn(&Finding) -> bool) -> Vec<&str> {
    let findings = account.findings.iter().filter(|finding| finding.fails() && is_wanted(finding));
    findings.filter_map(|finding| finding.case.as_deref()).take(MAX_TO_PASTE).collect()
}

fn fewer_attacks(account: &Account) -> Vec<String> {
    let stopped = account.findings.iter().filter(|finding| finding.code == Code::Stopped);
    let options = stopped.filter_map(|it| Some(words::attack_argument(it.case.as_ref()?)));
    let options = Vec::from_iter(options.take(MAX_ATTACKS));
    let is_guessed = account.warnings.iter().any(|warning| warning.code() == "ATTACKS_INFERRED");
    if !is_guessed || options.len() < 2 || account.verdict != Conclusion::Promoted {
        return Vec::new();
    }
    let claim = shell_word(account.claims.first().map_or("", |claim| claim));
    offer(
        "If one of those tests is no attack, remove the last line of .immune/ledger.jsonl, and run this without that test:",
        None,
        vec![format!("immune-harness judge -m {claim} {}", options.join(" "))],
    )
}

fn known_failing(account: &Account) -> Vec<String> {
    // Where no flaw is shown, a new test that fails may be the attack.
    let shows_flaw = account.findings.iter().all(|finding| finding.code != Code::NoFlawShown);
    let names = failing(account, |finding| {
        (finding.code == Code::FailsOnBase || (finding.code == Code::NewFailure && shows_flaw))
            && !words::lacks_a_module(finding)
            && !finding.case.as_ref().is_some_and(|name| name.starts_with(ATTACKS_FOLDER))
    });
    offer(
        "If a test is known to fail, add its line to immune.toml, for the owner to approve:",
        Some("[known-failing]"),
        names.into_iter().map(words::known_failing_line).collect(),
    )
}

fn left_out(account: &Account) -> Vec<String> {
    let step = account.findings.iter().find(|finding| {
        finding.code == Code::StepFails
            && (finding.is_in_base == Some(true) || account.edits_manifest())
    });
    let when = if account.is_judgement() { " in a change before the fix" } else { "" };
    offer(
        &format!(
            "If that step cannot run here, or is given up, add this to immune.toml{when}, for the owner to approve:"
        ),
        Some("[left-out]"),
        step.into_iter().map(words::left_out_line).collect(),
    )
}

fn retired(account: &Account) -> Vec<String> {
    let names = failing(account, |finding| match finding.code {
        Code::Reopened | Code::AttackLost => !words::lacks_a_module(finding),
        code => code == Code::VariantOpen && finding.fix.is_some(),
    });
    offer(
        "To give it up, the owner adds this to immune.toml, and deletes any test or stored script of it that fails:",
        Some("[retired]"),
        names.iter().map(|name| format!("{} = \"why\"", serde_json::Value::from(*name))).collect(),
    )
}

fn waivers(account: &Account) -> Vec<String> {
    let with = |code| failing(account, |finding| finding.code == code);
    let tests = failing(account, |own| own.code == Code::Broke || own.code.alters_a_test());
    let rivals = account.candidates.iter().filter(|_| account.candidates.len() > 1);
    let altered =
        BTreeSet::from_iter(rivals.flat_map(|own| &own.needs_waivers).map(|name| &**name));
    let kinds = [
        (tests, "a test was changed on purpose", "changed on purpose"),
        (with(Code::VariantOpen), "those variants do no harm", "they are harmless"),
        (with(Code::SanitizerMuted), "that hides no flaw", "it hides nothing"),
        (
            altered.into_iter().take(MAX_TO_PASTE).collect(),
            "a candidate changes an old test on purpose",
            "changed on purpose",
        ),
    ];
    let offers = kinds.into_iter().flat_map(|(names, condition, reason)| {
        let sentence =
            format!("If {condition}, add this with your own reason. The owner must approve it.");
        offer(&sentence, None, words::waiver_arguments(&names, reason))
    });
    offers.filter(|_| account.is_judgement()).collect()
}
