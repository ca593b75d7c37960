//! The orders that are under way, and whether another may start beside them.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Scope;

use anyhow::{Result, anyhow};
use immune_forge::Digest;

use super::cache::Timed;
use super::order::Order;
use super::site::Site;

pub struct Ended {
    pub key: Digest,
    pub order: Arc<Order>,
    pub timed: Result<Timed>,
}

pub struct Queue<'scope, 'env, 's> {
    scope: &'scope Scope<'scope, 'env>,
    pub site: &'env Site<'s>,
    /// Each is given by its key, and says whether others may run beside it.
    under_way: BTreeMap<Digest, bool>,
    sender: Sender<Ended>,
    receiver: Receiver<Ended>,
}

impl<'scope, 'env, 's> Queue<'scope, 'env, 's> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, site: &'env Site<'s>) -> Self {
        site.is_decided.store(false, Ordering::Relaxed);
        let (sender, receiver) = channel();
        Self { scope, site, under_way: BTreeMap::new(), sender, receiver }
    }

    pub fn has(&self, key: Digest) -> bool {
        self.under_way.contains_key(&key)
    }

    pub fn has_room_for(&self, order: &Order) -> bool {
        self.under_way.is_empty()
            || (self.under_way.len() < self.site.jobs
                && self.under_way.values().all(|may_share| *may_share)
                && self.site.may_share(order))
    }

    /// `cause` says why it starts now, and not earlier.
    pub fn start(&mut self, key: Digest, order: Arc<Order>, cause: String) {
        let (site, sender) = (self.site, self.sender.clone());
        self.under_way.insert(key, site.may_share(&order));
        self.scope.spawn(move || {
            let timed = catch_unwind(AssertUnwindSafe(|| site.carry_out(&order, &cause)));
            let timed = timed.unwrap_or_else(|_| Err(anyhow!("a worker has failed")));
            let _ = sender.send(Ended { key, order, timed });
        });
    }

    /// Gives an order that has ended. If it `waits`, it gives `None` only when none is under way.
    pub fn next_ended(&mut self, waits: bool) -> Option<Ended> {
        let ended = match waits && !self.under_way.is_empty() {
            true => self.receiver.recv().ok(),
            false => self.receiver.try_recv().ok(),
        };
        ended.inspect(|ended| _ = self.under_way.remove(&ended.key))
    }
}

/// What is still under way was started on a guess, or before an error.
impl Drop for Queue<'_, '_, '_> {
    fn drop(&mut self) {
        self.site.is_decided.store(true, Ordering::Relaxed);
    }
}
