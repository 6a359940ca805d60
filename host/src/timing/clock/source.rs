use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant, SystemTime},
};

/// Where a host gets the time.
pub trait Clock: Send + Sync + 'static {
    /// Monotonic time since some fixed moment.
    fn now(&self) -> Duration;

    /// Time since 1970, UTC.
    fn utc(&self) -> Duration;

    /// Waits for `deadline`, of which the last `lead` may be spent spinning. It should return
    /// early when the thread is unparked, and may for any reason.
    fn sleep_until(&self, deadline: Duration, lead: Duration);
}

/// The machine's clock.
#[derive(Clone, Copy, Debug)]
pub struct SystemClock {
    origin: Instant,
}

impl Default for SystemClock {
    fn default() -> Self {
        Self { origin: Instant::now() }
    }
}

impl Clock for SystemClock {
    #[inline]
    fn now(&self) -> Duration {
        self.origin.elapsed()
    }

    fn utc(&self) -> Duration {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    fn sleep_until(&self, deadline: Duration, lead: Duration) {
        let remaining = deadline.saturating_sub(self.now());
        if remaining > lead {
            thread::park_timeout(remaining - lead);
        }
        while (Duration::from_nanos(1)..=lead).contains(&deadline.saturating_sub(self.now())) {
            std::hint::spin_loop();
        }
    }
}

/// A clock that moves only when told to, or slept on. Clones share the time, which starts at 1970.
#[derive(Clone, Debug, Default)]
pub struct VirtualClock {
    nanos: Arc<AtomicU64>,
}

fn nanos(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX)
}

impl VirtualClock {
    /// Lets time pass.
    pub fn advance(&self, by: Duration) {
        _ = self.nanos.fetch_update(SeqCst, SeqCst, |now| Some(now.saturating_add(nanos(by))));
    }
}

impl Clock for VirtualClock {
    fn now(&self) -> Duration {
        Duration::from_nanos(self.nanos.load(SeqCst))
    }

    fn utc(&self) -> Duration {
        self.now()
    }

    fn sleep_until(&self, deadline: Duration, _lead: Duration) {
        self.nanos.fetch_max(nanos(deadline), SeqCst);
    }
}
