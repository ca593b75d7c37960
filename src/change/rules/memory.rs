//! An attack that was stopped stays stopped, with or without approval, unless it is retired.

use std::collections::BTreeSet;

use super::context::Context;
use super::replacement;
use super::row::{CaseRole, Row, Table};
use super::ruling::{self, Question, State};
use super::sealed::{self, Held};
use super::sealed_runs::Sealed;
use crate::change::facts::{Answer, CaseId, Code, Finding, Narrowing, Patch, Remembered, Version};
use crate::change::facts::{Weight, all};
use crate::cif::Text;
use crate::measure::Attempts;

pub(crate) const NOT_REPLACED: &str =
    "today's test passes, but is not seen to fail without the fix; the sealed test does not pass";
const BLIND: &str = "it passes without its fix too, as a test does that expects any error, and calls a name that is gone";
const STILL_LISTED: &str =
    "the fix stops it anew; to guard it again, remove its line under [retired]";
const NO_SEAL: &str = "the commit that has its sealed test is not in this history";

/// What became of a remembered attack in one suite.
pub(crate) struct Standing<'f> {
    pub attack: &'f Remembered<'f>,
    /// The code of its finding. One that simply stays stopped has none.
    pub code: Option<Code>,
    /// The reason for which it is given up.
    pub retirement: Option<Text>,
    /// The version of the tests that gave this finding.
    pub tests: Version,
    /// The attack's attempts in the run that gave this finding.
    pub attempts: Attempts,
    /// The case that stands for it in the new tests, if one does and passes.
    pub present_as: Option<CaseId>,
}

impl Standing<'_> {
    /// Whether today's test takes the sealed one's place, and the change does not seal it yet.
    pub fn needs_seal(&self) -> bool {
        matches!(self.code, Some(Code::SealUnfit | Code::AttackRewritten))
            && self.attack.successor != self.present_as
    }
}

pub(super) fn findings<'f>(
    context: &Context<'f>,
    tables: &[Table<'f>],
) -> Answer<(Vec<Finding>, Vec<Standing<'f>>)> {
    let mut held = sealed::remembered(context, tables)?;
    let remembered: BTreeSet<_> =
        held.iter().map(|held| (held.table.position, held.row.id.fingerprint)).collect();
    for table in tables {
        let rows = table.rows.iter().filter(|row| {
            row.role == CaseRole::Held
                && !remembered.contains(&(table.position, row.id.fingerprint))
        });
        held.extend(rows.map(|row| Held::by_base(None, table, row.clone())));
    }
    let (findings, standings): (Vec<_>, Vec<_>) =
        all(held.iter().map(|held| rule_on(context, held)))?.into_iter().unzip();
    Ok((findings.into_iter().flatten().collect(), standings.into_iter().flatten().collect()))
}

fn rule_on<'f>(
    context: &Context<'f>,
    held @ Held { remembered, table, row, .. }: &Held<'_, 'f>,
) -> Answer<(Option<Finding>, Option<Standing<'f>>)> {
    let (today, worst) = (in_new_tests(held), held.worst());
    let sealed = worst.as_ref().map_or(State::NotRun, |sealed| State::of(sealed.cell));
    let name = remembered.map_or(&row.id.name, |attack| &attack.id.name);
    let settled = context.policy.retired.get(name);
    let has_no_past = |attack: &&Remembered<'_>| settled.is_some() || attack.seals.is_empty();
    if let Some(attack) = remembered.filter(|attack| today.is_stopped() && has_no_past(attack)) {
        return Ok(newly_stopped(context, attack, today));
    }
    let is_blind = settled.is_none() && replacement::is_blind(context, held)?;
    let is_replaced = (sealed != State::Passed || is_blind)
        && today.change.passed()
        && settled.is_none()
        && replacement::is_shown(context, held, &today.id, sealed)?;
    let has_moved = row.base.passed() && !row.change.passed() && table.change.trouble.is_none();
    let sealed = if is_blind { State::Erred } else { sealed };
    let question = Question::Held { sealed, is_replaced, has_moved };
    let ruled = ruling::rule(context, table, today, question).map(|(code, _)| code);

    // The owner may give up an attack with a reason, but a test that fails today must first be
    // removed. Only in a suite with `max-failing` may a fix waive a failing test.
    let waiver = context.waivers.reason_for(name);
    let retirement = match today.change {
        change if change.is_bad() => waiver.filter(|_| change.failed() && table.is_bounded()),
        change if change.passed() && ruled.is_none() => None,
        // Where today's test takes the sealed one's place, a waiver excuses only its old form.
        _ => context.retirement_of(name).cloned().or(waiver.filter(|_| !is_replaced)),
    };
    let code = match &retirement {
        Some(_) => (settled.is_none() || today.change.failed()).then_some(Code::Retired),
        None => ruled.or(held.is_flaky().then_some(Code::Flaky)),
    };
    let finding = code.map(|code| describe(context, held, (code, name), today, worst.as_ref()));
    let finding = finding.transpose()?.map(|finding| match &retirement {
        Some(reason) => finding.waived(reason),
        None => finding,
    });

    let rests_on = worst.filter(|_| !today.change.is_bad() && !is_replaced);
    let standing = remembered.map(|attack| Standing {
        attack,
        code,
        retirement,
        tests: rests_on.as_ref().map_or(context.new_version(), |sealed| &sealed.tests).clone(),
        attempts: rests_on.map_or(today.change, |sealed| sealed.cell).attempts(),
        present_as: today.change.passed().then(|| today.id.clone()),
    });
    Ok((finding, standing))
}

/// No earlier test binds an attack that the change itself adds, or that was retired. A retired one
/// is guarded again once the settings no longer list it.
fn newly_stopped<'f>(
    context: &Context<'f>,
    attack: &'f Remembered<'f>,
    today: &Row<'_>,
) -> (Option<Finding>, Option<Standing<'f>>) {
    let name = &attack.id.name;
    let retired = context.change.proposed().map_or(&context.policy.retired, |own| &own.retired);
    let finding = context.finding(Code::Retired).about(name).because(STILL_LISTED);
    let standing = Standing {
        attack,
        code: None,
        retirement: None,
        tests: context.new_version().clone(),
        attempts: today.change.attempts(),
        present_as: Some(today.id.clone()),
    };
    (retired.contains_key(name).then_some(finding), Some(standing))
}

fn describe(
    context: &Context<'_>,
    held: &Held<'_, '_>,
    (code, name): (Code, &Text),
    today: &Row<'_>,
    worst: Option<&Sealed<'_>>,
) -> Answer<Finding> {
    let of_sealed = worst.map_or(Some(NO_SEAL), |sealed| {
        let is_missing = sealed.cell.seen().is_none();
        sealed.cell.failure().or(sealed.results.first_error().filter(|_| is_missing))
    });
    let mut finding = context
        .finding_about(code, held.table.suite, name)
        .quoting(today.change.failure().or(of_sealed))
        .of_fix(held.remembered.and_then(Remembered::message));
    if today.change.passed() && finding.fails() {
        let sealed = finding.detail.map(|cause| format!(": {cause}")).unwrap_or_default();
        let is_blind = worst.is_some_and(|sealed| sealed.cell.passed());
        finding.detail =
            Some(if is_blind { BLIND.into() } else { format!("{NOT_REPLACED}{sealed}") });
    }
    if code == Code::Reopened && held.is_open_on_base(context)? {
        finding.is_in_base = Some(true);
    }
    let has_patch = finding.weight == Weight::NeedsApproval
        && code != Code::Retired
        && held.table.suite.narrowing != Narrowing::Samples;
    if has_patch {
        let from = worst.map_or(&Version::Old, |sealed| &sealed.tests);
        let (facts, to) = (context.facts, context.new_version());
        let files = facts.edits(from, to)?.clone();
        finding.patch = Some(facts.patch(Patch { from: from.clone(), to: to.clone(), files })?);
    }
    Ok(finding)
}

/// Finds the attack in the new tests: as itself, as the change's reseal names it, or as the one
/// other case that has its title, perhaps within a new group.
fn in_new_tests<'h, 'f>(held: &'h Held<'_, 'f>) -> &'h Row<'f> {
    let Some(attack) = held.remembered.filter(|_| held.row.change.seen().is_none()) else {
        return &held.row;
    };
    // Runners join a group's title to a test's in different ways.
    let title = |case: &CaseId| {
        format!(" {}", case.name.rsplit("::").next().unwrap_or_default().replace(" > ", " "))
    };
    let rows = held.table.rows.iter().filter(|row| row.change.seen().is_some());
    let successor = rows.clone().find(|row| Some(&row.id) == attack.successor.as_ref());
    // If the base lacks the attack's own case, then an earlier change moved it.
    let is_new = |row: &Row<'_>| row.base.is_absent() || held.row.base.seen().is_none();
    let own = title(&held.row.id);
    let only = |fits: &dyn Fn(&str) -> bool| {
        let mut moved = rows.clone().filter(|row| is_new(row) && fits(&title(&row.id)));
        moved.next().filter(|_| moved.next().is_none())
    };
    let in_a_group = || only(&|other| other.ends_with(&own));
    successor.or_else(|| only(&|other| other == own)).or_else(in_a_group).unwrap_or(&held.row)
}
