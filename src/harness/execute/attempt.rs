//! Carries out one order: installs what it needs, takes a copy, runs it, and seeds later builds.

use std::time::Instant;

use anyhow::Result;
use immune_forge::change::{Reason, Results, SuiteKind, TroubleKind, Trust};

use super::cache::Timed;
use super::order::Order;
use super::run::Invocation;
use super::site::Site;
use super::workplace::Workplace;
use crate::runners::Build;

impl Site<'_> {
    /// One that is `apart` is new, and is used only once.
    fn workplace(&self, is_apart: bool) -> Result<Workplace> {
        if let Some(idle) =
            self.idle.lock().ok().filter(|_| !is_apart).and_then(|mut idle| idle.pop())
        {
            return Ok(idle);
        }
        let home = &self.project.comparison.home;
        let lease = if self.trust == Trust::All && !is_apart {
            home.lease(&self.name("copy"))?
        } else {
            home.lease_temporary()?
        };
        let workplace = Workplace::new(lease, self.project, &self.paths_out)?;
        self.seed
            .iter()
            .filter(|_| workplace.is_new())
            .try_for_each(|seed| seed.plant(self.project, &workplace))?;
        Ok(workplace)
    }

    pub fn carry_out(&self, order: &Order) -> Result<Timed> {
        let dependencies = order.dependencies.as_deref();
        let (timed, lacks_dependencies) =
            self.attempt(order, dependencies.is_some_and(|own| !own.are_at_hand))?;
        if lacks_dependencies && dependencies.is_some_and(|own| own.are_at_hand) {
            return Ok(self.attempt(order, true)?.0);
        }
        Ok(timed)
    }

    /// Also says whether the run seems to have lacked its dependencies.
    fn attempt(&self, order: &Order, installs: bool) -> Result<(Timed, bool)> {
        let dependencies = order.dependencies.as_deref();
        let installed = match dependencies
            .filter(|_| installs)
            .map(|own| self.install(own, order.run.suite))
            .transpose()?
            .transpose()
        {
            Ok(installed) => installed,
            Err(cause) => {
                let cause = format!("its dependencies could not be installed: {cause}");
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
        let makes_seed = order.run.reason == Reason::Base
            && self.trust == Trust::All
            && self.builds_for_others(order);
        let is_apart = is_secret || makes_seed || order.run.reason == Reason::ClearFlaky;
        let workplace = self.workplace(is_apart)?;
        let running = self.progress.begin(&order.title, self.clock.expected(&order.run));
        workplace.check_out(self.project, &order.commit, self.builds.as_ref(), &self.tags)?;
        let is_of_base_alone =
            workplace.admit(order.is_of_base && !is_secret && self.sandbox.is_confined)?;

        let start = Instant::now();
        let (mut results, log) =
            Invocation::carry_out(self, order, &workplace, installed.as_deref(), &running)?;
        let (time, log) = (start.elapsed(), log.text());
        let is_lacking = |signs: &[&str]| signs.iter().any(|sign| log.contains(sign));
        let lacks_dependencies = !results.is_clean()
            && !installs
            && dependencies.is_some_and(|own| is_lacking(own.installer.lacks));
        let outcome = if lacks_dependencies {
            "it lacks its dependencies".to_owned()
        } else {
            results.to_string()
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
            let may_seed = (is_of_base_alone || !self.sandbox.is_confined)
                && order.is_of_base
                && !is_secret
                && order.suite.runner.build() == Build::Exact;
            let stale =
                self.seed.iter().filter(|seed| may_seed && !seed.is_of(self.seed_stamp(order)));
            stale.into_iter().try_for_each(|seed| {
                seed.take_from(self.project, &workplace, self.seed_stamp(order))
            })?;
        }
        if !is_apart {
            let _ = self.idle.lock().map(|mut idle| idle.push(workplace));
        }
        if order.attack.is_none() {
            results.seconds = time.as_secs_f64();
        }
        Ok((Timed { results, time, is_of_base_alone }, lacks_dependencies))
    }
}
