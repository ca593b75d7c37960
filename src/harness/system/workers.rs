//! Work on several things at once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::{Result, anyhow};

/// Starts the items in their order, and gives their results in that order. After an error no
/// further item is started.
pub fn side_by_side<T: Sync, R: Send>(
    items: &[T],
    workers: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let positions = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let taken = positions.map_while(|position| Some((position, items.get(position)?)));
        let done =
            taken.map(|(position, item)| Ok((position, work(item)?))).collect::<Result<Vec<_>>>();
        done.inspect_err(|_| next.store(items.len(), Ordering::Relaxed))
    };
    let parts = thread::scope(|scope| {
        let started: Vec<_> = (0..workers.min(items.len())).map(|_| scope.spawn(worker)).collect();
        Vec::from_iter(started.into_iter().map(|worker| worker.join()))
    });
    let mut results = Vec::new();
    for part in parts {
        results.extend(part.map_err(|_| anyhow!("a worker has failed"))??);
    }
    results.sort_by_key(|(position, _)| *position);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
