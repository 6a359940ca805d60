use std::{
    collections::VecDeque,
    sync::Arc,
    thread::{self, Thread},
};

use parking_lot::Mutex;

use super::{Driver, saver::Saved};
use crate::{
    clock::{TickMeter, TickStats},
    rejection::Rejection,
};

const MAX_ORDERS: usize = 256;

pub(super) enum Order {
    Freeze,
    Unfreeze,
    Step(u64),
    SetRate(f64),
    Sprint(u64),
    StopSprint,
    Report(Rejection),
    Saved(u64, Saved),
    Call(Box<dyn FnOnce(&mut Driver) + Send>),
}

#[derive(Default)]
struct Orders {
    waiting: VecDeque<Order>,
    stop: bool,
    driver: Option<Thread>,
}

/// The driver has not yet taken the 256 orders before this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{MAX_ORDERS} orders wait for the tick loop already; try again once it runs")]
#[non_exhaustive]
pub struct RemoteError;

/// Steers a [`Driver`] from any thread. Orders take effect between two ticks, as
/// the [`Pacer`](crate::Pacer) methods of the same names describe.
#[derive(Clone)]
pub struct Remote {
    orders: Arc<Mutex<Orders>>,
    meter: TickMeter,
}

crate::text::debug_by_name!(Remote);

impl Remote {
    /// Makes the driver return after the tick that is running.
    pub fn stop(&self) {
        let mut orders = self.orders.lock();
        orders.stop = true;
        orders.driver.iter().for_each(Thread::unpark);
    }

    /// Stops ticks. Reloads go on.
    pub fn freeze(&self) -> Result<(), RemoteError> {
        self.send(Order::Freeze)
    }

    /// Lets ticks run again.
    pub fn unfreeze(&self) -> Result<(), RemoteError> {
        self.send(Order::Unfreeze)
    }

    /// Freezes, after this many more ticks.
    pub fn step(&self, ticks: u64) -> Result<(), RemoteError> {
        self.send(Order::Step(ticks))
    }

    /// Changes the pace, but not `dt`.
    pub fn set_rate(&self, rate: f64) -> Result<(), RemoteError> {
        self.send(Order::SetRate(rate))
    }

    /// Runs this many ticks back to back.
    pub fn start_sprint(&self, ticks: u64) -> Result<(), RemoteError> {
        self.send(Order::Sprint(ticks))
    }

    /// Ends a sprint early.
    pub fn stop_sprint(&self) -> Result<(), RemoteError> {
        self.send(Order::StopSprint)
    }

    /// Runs this on the tick thread, between two ticks and after the orders before it, also while frozen.
    pub fn call(&self, call: impl FnOnce(&mut Driver) + Send + 'static) -> Result<(), RemoteError> {
        self.send(Order::Call(Box::new(call)))
    }

    /// How the clock has been keeping time.
    pub fn stats(&self) -> TickStats {
        self.meter.stats()
    }

    pub(super) fn new(meter: TickMeter) -> Self {
        Self { orders: Arc::default(), meter }
    }

    pub(super) fn send(&self, order: Order) -> Result<(), RemoteError> {
        let mut orders = self.orders.lock();
        if orders.waiting.len() == MAX_ORDERS {
            return Err(RemoteError);
        }
        orders.waiting.push_back(order);
        orders.driver.iter().for_each(Thread::unpark);
        Ok(())
    }

    pub(super) fn attach_to_this_thread(&self) {
        self.orders.lock().driver = Some(thread::current());
    }

    pub(super) fn has_orders(&self) -> bool {
        let orders = self.orders.lock();
        orders.stop || !orders.waiting.is_empty()
    }

    pub(super) fn next_order(&self) -> Option<Order> {
        self.orders.lock().waiting.pop_front()
    }

    pub(super) fn take_stop(&self) -> bool {
        std::mem::take(&mut self.orders.lock().stop)
    }
}
