//! The public handle on a driver's orders.

use super::{
    orders::{Order, Orders, RemoteError},
    tick_loop::Driver,
};
use crate::timing::clock::{TickMeter, TickStats};

/// Steers a [`Driver`] from any thread. Orders take effect between two ticks, as
/// the [`Pacer`](crate::Pacer) methods of the same names describe.
#[derive(Clone)]
pub struct Remote {
    orders: Orders<Driver>,
    meter: TickMeter,
}

crate::util::text::debug_by_name!(Remote);

impl Remote {
    /// Makes the driver return after the tick that is running.
    pub fn stop(&self) {
        self.orders.stop();
    }

    /// Stops ticks. Reloads go on.
    pub fn freeze(&self) -> Result<(), RemoteError> {
        self.orders.send(Order::Freeze)
    }

    /// Lets ticks run again.
    pub fn unfreeze(&self) -> Result<(), RemoteError> {
        self.orders.send(Order::Unfreeze)
    }

    /// Freezes, after this many more ticks.
    pub fn step(&self, ticks: u64) -> Result<(), RemoteError> {
        self.orders.send(Order::Step(ticks))
    }

    /// Changes the pace, but not `dt`.
    pub fn set_rate(&self, rate: f64) -> Result<(), RemoteError> {
        self.orders.send(Order::SetRate(rate))
    }

    /// Runs this many ticks back to back.
    pub fn start_sprint(&self, ticks: u64) -> Result<(), RemoteError> {
        self.orders.send(Order::Sprint(ticks))
    }

    /// Ends a sprint early.
    pub fn stop_sprint(&self) -> Result<(), RemoteError> {
        self.orders.send(Order::StopSprint)
    }

    /// Runs this on the tick thread, between two ticks and after the orders before it, also while frozen.
    pub fn call(&self, call: impl FnOnce(&mut Driver) + Send + 'static) -> Result<(), RemoteError> {
        self.orders.send(Order::Call(Box::new(call)))
    }

    /// How the clock has been keeping time.
    pub fn stats(&self) -> TickStats {
        self.meter.stats()
    }
}

impl Driver {
    /// A handle for steering the loop from any thread, or from the observer.
    pub fn remote(&self) -> Remote {
        Remote { orders: self.orders().clone(), meter: self.pacer().meter() }
    }
}
