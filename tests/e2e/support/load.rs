use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use tickwright::{Host, HostBuilder, Level, Priority, SystemSpec, VirtualClock};

/// A dial for how much virtual time each tick takes, in intervals at 60 Hz.
#[derive(Clone, Default)]
pub struct Load(Arc<Mutex<f64>>);

impl Load {
    pub fn host(builder: HostBuilder) -> (Host, Self) {
        let (load, clock, mut spec) =
            (Self::default(), VirtualClock::default(), SystemSpec::new("load"));
        spec.priority(Priority::Critical);
        let (dial, builder) = (load.clone(), builder.clock(clock.clone()));
        let system = spec.native(move |_| {
            clock.advance(Duration::from_secs_f64(*dial.0.lock().unwrap() / 60.0));
            Ok(())
        });
        (builder.system(system).build().unwrap(), load)
    }

    pub fn set(&self, intervals: f64) {
        *self.0.lock().unwrap() = intervals;
    }

    /// Ticks until the level is reached, and sets a load that holds it there under `classic`.
    pub fn drive_to(&self, host: &mut Host, level: Level) {
        while host.load_state().level != level {
            self.set(if host.load_state().level < level { 9.0 } else { 0.0 });
            super::run(host, 1);
        }
        self.set(0.9);
    }
}
