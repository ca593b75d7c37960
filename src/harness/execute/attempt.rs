//! Carries out one order: installs what it needs, takes a copy, runs it, and seeds later builds.

use std::time::Instant;

use anyhow::Result;
use immune_forge::change::{
    NOT_INSTALLED, Reason, Results, Selection, SuiteKind, TroubleKind, Trust, Version,
};

use super::cache::Timed;
use super::order::Order;
use super::run::Invocation;
use super::site::Site;
use super::workplace::Workplace;

impl Site<'_> {
    /// Also says what it starts from. One that is `apart` is new, and is used only once.
    fn workplace(&self, code: &Version, is_apart: bool) -> Result<(Workplace, &'static str)> {
        // The old code keeps a build of its own, since each going back and forth is paid for twice.
        let is_old = |code: &Version| self.seed.is_some() && *code == Version::Old;
        let idle = self.idle.lock().ok().filter(|_| !is_apart).and_then(|mut idle| {
            let same = idle.iter().rposition(|(last, _)| last == code);
            let position = same.or(idle.iter().rposition(|(last, _)| is_old(last) == is_old(code)));
            Some(idle.remove(position?).1)
        });
        let home = &self.project.comparison.home;
        let mut workplace = match idle {
            Some(idle) => idle,
            None if self.trust == Trust::All && !is_apart => {
                let name = self.name(if is_old(code) { "old-copy" } else { "copy" });
                Workplace::new(home.lease(&name)?, self.project, &self.paths_out)?
            }
            None => Workplace::new(home.lease_temporary()?, self.project, &self.paths_out)?,
        };
        workplace.shown_at = self.sandbox.has_namespaces.then(|| home.place_of_runs());
        if let Some(seed) = self.seed.as_ref().filter(|_| !workplace.is_usable())
            && seed.plant(&workplace)?
        {
            workplace.adopt_files(self.project)?;
            return Ok((workplace, "a base's build"));
        }
        let origin = if workplace.is_usable() { "an earlier run's" } else { "nothing" };
        Ok((workplace, origin))
    }

    /// `cause` says why it starts now.
    pub fn carry_out(&self, order: &Order, cause: &str) -> Result<Timed> {
        let dependencies = order.dependencies.as_deref();
        let (timed, lacks_dependencies) =
            self.attempt(order, cause, dependencies.is_some_and(|own| !own.are_at_hand))?;
        if lacks_dependencies && dependencies.is_some_and(|own| own.are_at_hand) {
            return Ok(self.attempt(order, "it needed an install", true)?.0);
        }
        Ok(timed)
    }

    /// Also says whether the run seems to have lacked its dependencies.
    fn attempt(&self, order: &Order, cause: &str, installs: bool) -> Result<(Timed, bool)> {
        let dependencies = order.dependencies.as_deref();
        let installed = match dependencies
            .filter(|_| installs)
            .map(|own| self.install(own, order.run.suite))
            .transpose()?
            .transpose()
        {
            Ok(installed) => installed,
            Err(cause) => {
                let cause = format!("{NOT_INSTALLED}: {cause}");
                return Ok((
                    Timed {
                        results: Results::troubled(TroubleKind::CutShort, cause),
                        ..Timed::default()
                    },
                    false,
                ));
            }
        };
        // What a held-out run leaves in a build folder or a log would give its cases away.
        let is_secret = order.suite.kind == SuiteKind::HeldOut;
        // No seed may be taken from a cached copy, in which other code has run.
        let makes_seed = self.trust == Trust::All && self.builds_for_others(order);
        let is_apart = is_secret || makes_seed || order.run.reason == Reason::ClearFlaky;
        let running = self.progress.begin(&order.title, self.clock.expected(&order.run));
        let number = running.number;
        self.progress.debug(format_args!(
            "run {number} starts: {}, {}; {cause}",
            order.title, order.run.reason
        ));
        let (workplace, origin) = self.workplace(&order.run.code, is_apart)?;
        workplace.check_out(self.project, &order.commit, self.builds.as_ref(), &self.tags)?;
        let is_of_base_alone =
            workplace.admit(order.is_of_base && !is_secret && self.sandbox.is_confined)?;

        self.progress.debug(format_args!("run {number} has its copy, made from {origin}"));
        let start = Instant::now();
        let (mut results, log) =
            Invocation::carry_out(self, order, &workplace, installed.as_deref(), &running)?;
        let (time, log) = (start.elapsed(), log.text());
        let is_lacking = |signs: &[&str]| signs.iter().any(|sign| log.contains(sign));
        let lacks_dependencies = !results.is_clean()
            && !installs
            && dependencies.is_some_and(|own| is_lacking(own.installer.lacks));
        let outcome = match &order.run.selection {
            _ if lacks_dependencies => "it lacks its dependencies".to_owned(),
            // Many of these are meant to fail or to err, so those counts would only alarm.
            Selection::Edited { edits, .. } if results.trouble.is_none() => {
                format!("{} tried", edits.len())
            }
            _ => results.to_string(),
        };
        self.progress
            .end(&running, &format!("{}: {outcome}, in {:.1} s", order.title, time.as_secs_f64()));
        if !is_secret {
            self.write_log(
                &format!("run-{}", running.number),
                &format!("== {}, in {} ms\n{log}", order.title, time.as_millis()),
            )?;
        }
        if results.trouble.is_none() {
            self.clock.add(&order.run, time);
            let stamp = || [self.seed_stamp(order), order.tree];
            let seed =
                self.seed_for(order).filter(|_| is_of_base_alone || !self.sandbox.is_confined);
            // The project's own command may build with other flags than the suite's.
            let stale = seed.filter(|seed| order.own_command.is_some() || !seed.is_of(&stamp()));
            stale.map(|seed| seed.take_from(&workplace, &stamp())).transpose()?;
        }
        if !is_apart {
            let _ = self.idle.lock().map(|mut idle| idle.push((order.run.code.clone(), workplace)));
        }
        self.progress.debug(format_args!("run {number} ends"));
        if order.attack.is_none() {
            results.seconds = time.as_secs_f64();
        }
        Ok((Timed { results, time, is_of_base_alone }, lacks_dependencies))
    }
}
