//! Lets Ctrl-C or a deadline end the work in good order, so that no process or folder is left.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

static SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static DEADLINE: OnceLock<Instant> = OnceLock::new();

pub fn catch_signals() -> Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        signal_hook::flag::register(signal, Arc::clone(&SIGNALLED))?;
    }
    Ok(())
}

pub fn after(time: Duration) {
    DEADLINE.get_or_init(|| Instant::now() + time);
}

pub fn is_due() -> bool {
    SIGNALLED.load(Ordering::Relaxed) || DEADLINE.get().is_some_and(|end| Instant::now() >= *end)
}

pub fn stop_if_due() -> Result<()> {
    ensure!(!is_due(), "interrupted");
    Ok(())
}
