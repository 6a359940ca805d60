//! Signs of life from slow work.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

const PERIOD: Duration = Duration::from_secs(3);

/// Does the work, and meanwhile gives `tell` the seconds so far, every few.
pub(crate) fn with_progress<T>(tell: impl Fn(u64) + Send, work: impl FnOnce() -> T) -> T {
    thread::scope(|scope| {
        let (_hang_up, hung_up) = mpsc::channel::<()>();
        _ = thread::Builder::new().name("tw-progress".into()).spawn_scoped(scope, move || {
            let mut elapsed = Duration::ZERO;
            while hung_up.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                elapsed += PERIOD;
                tell(elapsed.as_secs());
            }
        });
        work()
    })
}
