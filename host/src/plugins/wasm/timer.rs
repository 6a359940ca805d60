//! The time limit on calls.
//!
//! Fuel alone cannot bound time: a cache miss or a host call costs as little as an addition. So a
//! thread interrupts running guests every few milliseconds, and only then is a clock read. It is
//! the calling thread's processor time, so a suspended or starved process blames no system.

use std::{
    io,
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread,
    time::Duration,
};

use wasmtime::Engine;

const PERIOD: Duration = Duration::from_millis(5);

/// Interrupts an engine's guests until it is dropped.
pub(super) struct Ticker {
    _hang_up: Sender<()>,
}

impl Ticker {
    pub(super) fn start(engine: Engine) -> io::Result<Self> {
        let (sender, hung_up) = mpsc::channel();
        thread::Builder::new().name("tw-deadline".into()).spawn(move || {
            while hung_up.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                engine.increment_epoch();
            }
        })?;
        Ok(Self { _hang_up: sender })
    }
}

/// The processor time that this thread has used since `mark`, which it moves to now.
#[cfg(unix)]
pub(super) fn lap(mark: &mut Option<Duration>) -> Duration {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    let now = Duration::try_from(now).unwrap_or_default();
    mark.replace(now).map_or(Duration::ZERO, |before| now.saturating_sub(before))
}

/// With no precise clock for a thread, each interruption counts as one period.
#[cfg(not(unix))]
pub(super) fn lap(mark: &mut Option<Duration>) -> Duration {
    mark.replace(Duration::ZERO).map_or(Duration::ZERO, |_| PERIOD)
}
