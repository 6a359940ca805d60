//! The time limit on calls.
//!
//! Fuel alone cannot bound time: a cache miss or a host call costs as little as an addition. So a
//! thread interrupts running guests every few milliseconds, and only then is a clock read. It is
//! the calling thread's processor time, so a suspended or starved process blames no system.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError, Sender},
    },
    thread,
    time::Duration,
};

use wasmtime::Engine;

const PERIOD: Duration = Duration::from_millis(5);
/// The period while any system is profiled, as each interruption is a sample.
const SAMPLING_PERIOD: Duration = Duration::from_micros(500);

#[derive(Default)]
struct Shared {
    interruptions: AtomicU64,
    profiles: AtomicU32,
}

impl Shared {
    fn period(&self) -> Duration {
        if self.profiles.load(Relaxed) == 0 { PERIOD } else { SAMPLING_PERIOD }
    }
}

/// Interrupts an engine's guests until it is dropped.
pub(super) struct Ticker {
    shared: Arc<Shared>,
    _hang_up: Sender<()>,
}

impl Ticker {
    pub(super) fn start(engine: Engine) -> io::Result<Self> {
        let ((sender, hung_up), shared) = (mpsc::channel(), Arc::<Shared>::default());
        let own = shared.clone();
        thread::Builder::new().name("tw-deadline".into()).spawn(move || {
            while hung_up.recv_timeout(own.period()) == Err(RecvTimeoutError::Timeout) {
                own.interruptions.fetch_add(1, Relaxed);
                engine.increment_epoch();
            }
        })?;
        Ok(Self { shared, _hang_up: sender })
    }

    /// How many there have been.
    pub(super) fn interruptions(&self) -> u64 {
        self.shared.interruptions.load(Relaxed)
    }

    pub(super) fn period(&self) -> Duration {
        self.shared.period()
    }

    pub(super) fn begin_sampling(&self) {
        self.shared.profiles.fetch_add(1, Relaxed);
    }

    pub(super) fn end_sampling(&self) {
        self.shared.profiles.fetch_sub(1, Relaxed);
    }
}

/// The processor time that this thread has used since `mark`, which it moves to now.
#[cfg(unix)]
pub(super) fn lap(mark: &mut Option<Duration>, _period: Duration) -> Duration {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    let now = Duration::try_from(now).unwrap_or_default();
    mark.replace(now).map_or(Duration::ZERO, |before| now.saturating_sub(before))
}

/// With no precise clock for a thread, each interruption counts as one period.
#[cfg(not(unix))]
pub(super) fn lap(mark: &mut Option<Duration>, period: Duration) -> Duration {
    mark.replace(Duration::ZERO).map_or(Duration::ZERO, |_| period)
}
