//! The host's side of one instance: what it may reach, and what it has used.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use wasmtime::{Engine, ResourceLimiter, Store, Trap, UpdateDeadline, WasmBacktrace};

use super::{declarations::Draft, timer};
use crate::{
    system::{Call, Failure, FaultKind, Quota},
    text::printable,
};

const MAX_HANDLES: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Guest {
    /// There while a batch runs.
    pub call: Option<Call>,
    /// There while the plugin declares its systems.
    pub draft: Option<Box<Draft>>,
    /// Over all memories and tables, which wasmtime's own limits would count one by one.
    memory_used: usize,
    memory_limit: usize,
    time_limit: Duration,
    /// Counted from the first interruption of the present call.
    time_used: Option<Duration>,
    cpu_mark: Option<Duration>,
}

impl Guest {
    pub(super) fn new_store(engine: &Engine) -> Store<Self> {
        let mut store = Store::new(engine, Self::default());
        store.limiter(|guest| guest);
        store.set_max_component_handles(MAX_HANDLES);
        store.epoch_deadline_callback(|mut store| {
            store.data_mut().check_time()?;
            Ok(UpdateDeadline::Continue(1))
        });
        store
    }

    /// Gives the next call into the store a full allowance.
    #[inline]
    pub(super) fn arm(store: &mut Store<Self>, quota: &Quota) -> wasmtime::Result<()> {
        let guest = store.data_mut();
        (guest.memory_limit, guest.time_limit, guest.time_used) =
            (quota.memory_bytes, quota.call_time, None);
        store.set_epoch_deadline(1);
        store.set_fuel(quota.call_fuel)
    }

    fn check_time(&mut self) -> Result<(), Failure> {
        // A call's mark lasts over the batches of its chunk, so that short calls add up too.
        let lap =
            timer::lap(self.call.as_mut().map_or(&mut self.cpu_mark, |call| &mut call.cpu_mark));
        let used = *self.time_used.insert(self.time_used.map_or(Duration::ZERO, |used| used + lap));
        if used >= self.time_limit {
            let what = format_args!(
                "one call ran for over {} ms, perhaps in an endless loop",
                self.time_limit.as_millis()
            );
            return Err(Failure::over_limit(FaultKind::Time, what, "call_ms"));
        }
        match &self.call {
            Some(call) if call.run().doomed.load(Relaxed) => {
                Err(Failure::new("another batch failed"))
            }
            Some(call) => call.charge_time(lap),
            None => Ok(()),
        }
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.memory_used = self.memory_used.saturating_add(bytes);
        if self.memory_used > self.memory_limit {
            let what =
                format_args!("it asked for more than {} MiB of memory", self.memory_limit >> 20);
            return Err(Failure::over_limit(FaultKind::Memory, what, "memory_mb").into());
        }
        Ok(true)
    }
}

impl ResourceLimiter for Guest {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        256
    }

    fn tables(&self) -> usize {
        64
    }

    /// Each one reserves 4 GiB of address space.
    fn memories(&self) -> usize {
        2
    }
}

/// Explains what ended a call that had `quota`.
#[cold]
pub(super) fn failure(error: &wasmtime::Error, quota: &Quota) -> Failure {
    let mut failure = match (error.downcast_ref::<Failure>(), error.downcast_ref::<Trap>()) {
        (Some(failure), _) => failure.clone(),
        (_, Some(Trap::OutOfFuel)) => {
            let what = format_args!(
                "one call burnt over {} fuel, perhaps in an endless loop",
                quota.call_fuel
            );
            Failure::over_limit(FaultKind::Fuel, what, "fuel_per_call")
        }
        (_, Some(Trap::StackOverflow)) => {
            Failure::of(FaultKind::Trap, "it ran out of stack, perhaps in an endless recursion")
        }
        (_, Some(trap)) => Failure::of(FaultKind::Trap, trap),
        (None, None) => Failure::of(FaultKind::Trap, error.root_cause()),
    };
    let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    let describe = |frame: &wasmtime::FrameInfo| match frame.func_name() {
        Some(name) => {
            printable(&format!("{:#}", rustc_demangle::demangle(&printable(name, 1024))), 200)
                .into_owned()
        }
        None => format!("function {}", frame.func_index()),
    };
    failure.backtrace = frames.iter().map(describe).collect();
    failure
}
