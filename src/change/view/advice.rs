//! Says what to do about the findings, a sentence for each kind.

use super::words::{MEND_THE_INSTALL, NOT_RUN, attack_argument, is_not_installed, lacks_a_module};
use crate::change::facts::Code::{self, *};
use crate::change::facts::{ATTACKS_FOLDER, Finding, Weight};
use crate::change::records::{Account, Conclusion};
use crate::change::rules::NOT_REPLACED;
use crate::explain::inert;

const SYNC: &str = "`immune-harness sync`";
const MANIFESTS: [&str; 5] =
    ["package.json", "pyproject.toml", "Makefile", "Rakefile", "CMakeLists.txt"];

struct Advice<'a> {
    account: &'a Account,
    sentences: Vec<String>,
}

pub(super) fn sentences(account: &Account) -> Vec<String> {
    if account.candidates.is_empty() && account.findings.iter().any(is_not_installed) {
        return vec![MEND_THE_INSTALL.to_owned()];
    }
    let mut advice = Advice { account, sentences: Vec::new() };
    advice.on_the_verdict();
    advice.on_the_change();
    advice.on_showing_the_flaw();
    advice.on_the_setup();
    advice.on_remembered_attacks();
    advice.sentences
}

impl Account {
    /// Whether the change edits a file that says how the project runs its tests.
    pub(super) fn edits_manifest(&self) -> bool {
        self.changed_files.iter().any(|file| MANIFESTS.iter().any(|name| file.ends_with(name)))
    }

    fn any(&self, is_meant: impl Fn(&Finding) -> bool) -> bool {
        self.findings.iter().any(is_meant)
    }

    /// A note does not count.
    fn has(&self, codes: &[Code]) -> bool {
        self.any(|finding| codes.contains(&finding.code) && finding.weight > Weight::Note)
    }

    fn notes(&self, code: Code) -> bool {
        self.any(|finding| finding.code == code)
    }

    fn has_broken_base(&self) -> bool {
        self.has(&[NothingProtected]) && self.has(&[FailsOnBase, Unfinished, BaseUnfinished])
    }

    fn is_open_on_samples(&self) -> bool {
        self.verdict == Conclusion::Inconclusive && !self.rates.is_empty()
    }
}

fn is_fault_of_the_change(finding: &Finding) -> bool {
    let is_its_doing = match finding.code {
        StepFails | Reopened => finding.is_in_base != Some(true),
        Broke | NewFailure | StillOpen | AttackUnmeasured | AttackWeakened | OverBound
        | CanarySilent | HeldOutFails | TooManyLines => true,
        _ => false,
    };
    finding.fails() && is_its_doing && !lacks_a_module(finding)
}

impl Advice<'_> {
    fn say(&mut self, applies: bool, sentence: &str) {
        self.sentences.extend(applies.then(|| sentence.to_owned()));
    }

    fn on_the_verdict(&mut self) {
        let own = self.account;
        let take = own.candidates.iter().find_map(|it| it.how_to_take.as_deref()).unwrap_or("");
        let is_promoted = own.verdict == Conclusion::Promoted;
        self.say(!take.is_empty(), &format!("Take the winner with: {}", inert(take)));
        self.say(own.is_unrecorded,
            "Nothing was recorded. Once the new immune.toml works, have the owner merge it, and judge again.");
        self.say(is_promoted && !own.is_unrecorded, "Commit .immune with the change.");
        self.say(is_promoted && own.notes(BaseSettings) && own.any(|it| it.waiver.is_some()),
            "Commit immune.toml too. Its new lines under [known-failing] or [retired] count, if the owner approves them.");
        self.say(own.verdict == Conclusion::Stored,
            "Write a fix and run `immune-harness judge`, or judge several with --candidate. Committing the attack publishes it.");
        self.say(own.notes(WantsRefusal),
            "A script should fail only when it sees the harm itself, such as a path outside the folder, and pass for a harmless input. Rewrite it so, and store that in this one's place.");
        self.say(
            own.any(|finding| finding.code == VariantOpen && finding.fails()),
            "Fix the cause, and not only the inputs that are shown.",
        );
        self.say(own.has(&[AttackNotShown]),
            "A flaw shows by an exit code other than 0, a crash or a hang. If it shows in what is printed, give that text with --shows.");
        self.say(
            own.is_open_on_samples(),
            match own.has(&[Unfinished]) {
                true => "First make the scan finish.",
                false => "Add a sample that the old code gets wrong, and the new code right.",
            },
        );
        self.say(
            !own.candidates.is_empty() && !is_promoted,
            "To see every finding on a candidate, apply it and run `immune-harness judge`.",
        );
    }

    fn on_the_change(&mut self) {
        let own = self.account;
        let is_rejected = own.verdict == Conclusion::Rejected && own.candidates.is_empty();
        self.say(
            own.has_broken_base(),
            "First make the suite work on the old code. The logs show why it does not.",
        );
        self.say(
            is_rejected && own.any(is_fault_of_the_change),
            "Mend the change, and judge it again.",
        );
        self.say(own.has(&[Unfinished]) && !own.has_broken_base() && !own.is_open_on_samples(),
            "Make the run that is named finish. Its cause may lie in the change, the settings or this machine.");
        self.say(own.has(&[Unfinished, Broke, NewFailure, CanarySilent]) && own.edits_manifest() && !own.has(&[SettingsChanged]),
            "If the change runs its tests in a new way, immune.toml must follow. Remove that file and the canary, run `immune-harness init`, and have the owner approve.");
        self.say(
            own.has(&[NothingProtected]) && !own.has_broken_base(),
            "Add a test of ordinary use, which passes both before the fix and after it.",
        );
        self.say(own.has(&[NothingProtected]) && own.any(|finding| finding.waiver.is_some()),
            "A waived test protects nothing. If the whole suite counts as that one test, the ordinary test needs a [[suite]] of its own.");
        self.say(own.has(&[NotDeterministic]), "Make the attack give the same result each time.");
        self.say(
            is_rejected && !own.any(|finding| finding.fails() && !finding.code.alters_a_test()),
            "The fix changes what an old test expects. Keep that behaviour, or waive the test.",
        );
    }

    fn on_showing_the_flaw(&mut self) {
        let (own, is_open) = (self.account, self.account.verdict == Conclusion::Inconclusive);
        let mut mended = own.findings.iter().filter(|finding| finding.code == Mended);
        if let Some(option) = mended.find_map(|it| it.case.as_deref()).map(attack_argument) {
            self.say(
                own.has(&[NoFlawShown]),
                &format!("If a test that is mended shows the flaw, name it: {option}"),
            );
        }
        self.say(is_open && !own.has_broken_base() && !own.has(&[AttackNotShown]) && own.rates.is_empty(),
            "Write a test that fails on the old code and passes on the new. Or store a script that shows the flaw, before the fix is in the working tree: immune-harness attack FILE -m TEXT");
        self.say(is_open && own.any(|it| it.code == Unloaded && it.detail.as_deref() != Some(NOT_RUN)),
            "A test must load on the old code too. If it only uses a new name, such as that of an error, check the same thing without that name.");
        self.say(own.notes(PassesOnOldCode),
            "If that test does fail on the old code when you run it, the suite loads another copy of the code, such as an installed package. Make it load the folder that it runs in, as PYTHONPATH=src does.");
    }

    fn on_the_setup(&mut self) {
        let own = self.account;
        self.say(own.notes(SharedNetwork),
            "To grant namespaces on Ubuntu: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0. In Docker, use --network none.");
        self.say(own.has(&[TestLost, FileNotRun]),
            "Look for what keeps those tests from running: the runner's settings, an `.only`, an early exit, or a list or data files that they are made from. If they only have new names, the owner can approve that.");
        self.say(
            own.has(&[FileNotRun]) && own.edits_manifest(),
            "A new member of a workspace needs a [[suite]] of its own in immune.toml.",
        );
        self.say(own.verdict == Conclusion::Failed && !own.is_approved && own.has(&[SettingsChanged]),
            "The base's immune.toml counted. If this change's tests need its own, the owner runs `check --approved`.");
    }

    fn on_remembered_attacks(&mut self) {
        let own = self.account;
        let (is_stale, lacks_module) =
            (own.has(&[PromotionUnshown, SealStale]), own.any(lacks_a_module));
        let has_lost = |is_script| {
            let is_meant = |name: &str| name.starts_with(ATTACKS_FOLDER) == is_script;
            own.any(|it| it.code == AttackLost && it.case.as_deref().is_some_and(is_meant))
                && !lacks_module
                && !own.has(&[Unfinished])
        };
        let is_unreplaced =
            |it: &Finding| it.detail.iter().any(|own| own.starts_with(NOT_REPLACED));
        self.say(is_stale && !own.is_of_sync, &format!("Run {SYNC}, and commit .immune."));
        self.say(
            own.has(&[SealUnfit, AttackRewritten])
                && own.needs_sync
                && !own.is_of_sync
                && !is_stale,
            &format!("Run {SYNC} and commit .immune, so that the owner is asked only once."),
        );
        self.say(
            own.has(&[AttackMoved]),
            &format!(
                "A moved attack stays guarded by its sealed test, so {SYNC} is not needed for it."
            ),
        );
        self.say(lacks_module,
            "A module is missing. If it has moved, change the test or script that loads it. If it is a dependency, declare it, and bring what you have installed up to date.");
        self.say(own.has(&[Reopened]), "Stop the attack again. Approval does not excuse it.");
        self.say(own.has(&[Reopened]) && own.any(is_unreplaced),
            "If it is still stopped, but in another way than its sealed test expects, keep the old way or give the attack up. Today's test then stays as an ordinary one.");
        self.say(has_lost(true),
            &format!("If the script must follow a change of the code, edit it in {ATTACKS_FOLDER}, and run {SYNC}."));
        self.say(has_lost(false),
            "Bring the attack's test back. It must keep its title, pass today, and fail without its fix.");
    }
}
