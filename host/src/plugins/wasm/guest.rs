//! The host's side of one instance: what it may reach, and what it has used.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use wasmtime::{Engine, ResourceLimiter, Store, Trap, UpdateDeadline, WasmBacktrace};

use super::{
    draft::Draft,
    memory::{InstanceMemory, PluginMemory},
    timer,
    wasi_state::WasiState,
};
use crate::{
    systems::api::{CacheStates, Call, Failure, FaultKind, Quota, Severity},
    util::text::printable,
};

const MAX_HANDLES: usize = 1 << 16;

/// What all instances of one build have used between them.
#[derive(Default)]
pub(super) struct PluginUsage {
    pub plugin: String,
    memory: Arc<PluginMemory>,
    /// Lines logged while no system ran, of which there is one allowance for the build.
    early_lines: AtomicU64,
}

impl PluginUsage {
    pub(super) fn new(plugin: &str) -> Arc<Self> {
        Arc::new(Self { plugin: plugin.to_owned(), ..Self::default() })
    }

    /// Logs a line as part of a call, or if there is none, while fewer than `max_early_lines` have been.
    fn log(&self, call: Option<&Call>, max_early_lines: u32, severity: Severity, message: &str) {
        if let Some(call) = call {
            call.log(severity, message);
        } else if self.early_lines.fetch_add(1, Relaxed) < max_early_lines.into() {
            severity.log(&self.plugin, message);
        }
    }
}

pub(super) struct Guest {
    /// `None` unless a batch is running.
    pub call: Option<Call>,
    /// `None` unless the plugin is declaring its systems.
    pub draft: Option<Box<Draft>>,
    pub wasi: WasiState,
    usage: Arc<PluginUsage>,
    pub memory: InstanceMemory,
    pub caches: CacheStates,
    log_lines: u32,
    pub time_limit: Duration,
    /// Processor time since the first interruption of the present call.
    time_used: Option<Duration>,
    cpu_mark: Option<Duration>,
}

impl Guest {
    pub(super) fn new_store(
        engine: &Engine,
        usage: &Arc<PluginUsage>,
        system: Option<u32>,
        quota: &Quota,
    ) -> Store<Self> {
        let guest = Self {
            call: None,
            draft: None,
            wasi: WasiState::default(),
            usage: usage.clone(),
            memory: InstanceMemory::new(&usage.memory, system),
            caches: CacheStates::default(),
            log_lines: quota.log_lines,
            time_limit: Duration::ZERO,
            time_used: None,
            cpu_mark: None,
        };
        let mut store = Store::new(engine, guest);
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
        guest.memory.set_limits(quota);
        guest.time_limit = quota.call_time;
        guest.time_used = None;
        guest.wasi.begin_call();
        store.set_epoch_deadline(1);
        store.set_fuel(quota.call_fuel)
    }

    fn check_time(&mut self) -> Result<(), Failure> {
        // A call's mark lasts over the batches of its chunk, so that short calls add up too.
        let lap = timer::lap(self.call.as_mut().map_or(&mut self.cpu_mark, Call::cpu_mark));
        let used = *self.time_used.insert(self.time_used.map_or(Duration::ZERO, |used| used + lap));
        if used >= self.time_limit {
            let what = format_args!(
                "one call ran for over {} ms, perhaps in an endless loop",
                self.time_limit.as_millis()
            );
            return Err(Failure::over_limit(FaultKind::Time, what, "call_ms"));
        }
        match &self.call {
            Some(call) if call.follows_a_failed_batch() => {
                Err(Failure::new("an earlier batch failed"))
            }
            Some(call) => call.charge_time(lap),
            None => Ok(()),
        }
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.memory.grow(bytes as u64)?;
        Ok(true)
    }

    pub(super) fn log(&self, severity: Severity, message: &str) {
        self.usage.log(self.call.as_ref(), self.log_lines, severity, message);
    }

    /// Takes what the guest writes to standard output or error.
    pub(super) fn print(&mut self, stream: usize, text: &[u8]) -> Result<(), Failure> {
        self.charge_bytes(text.len() as u64)?;
        let Self { wasi, usage, call, log_lines, .. } = self;
        wasi.console.print(stream, text, |severity, line| {
            usage.log(call.as_ref(), *log_lines, severity, line)
        });
        Ok(())
    }

    /// Counts bytes against the run, if there is one.
    pub(super) fn charge_bytes(&self, bytes: u64) -> Result<(), Failure> {
        self.call.as_ref().map_or(Ok(()), |call| call.charge_bytes(bytes))
    }

    /// Ends a call, and turns its error into a failure. A trap is explained by whatever the guest wrote to standard error.
    #[inline]
    pub(super) fn conclude<T>(
        &mut self,
        result: wasmtime::Result<T>,
        quota: impl FnOnce(&Self) -> Quota,
    ) -> Result<T, Failure> {
        let mut stderr_tail = String::new();
        if self.wasi.console.is_used {
            let Self { wasi, usage, call, log_lines, .. } = self;
            stderr_tail = wasi
                .console
                .finish(|severity, line| usage.log(call.as_ref(), *log_lines, severity, line));
        }
        result.map_err(|error| failure(&error, &quota(self), &stderr_tail))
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

    /// Few are allowed, as each reserves 4 GiB of address space.
    fn memories(&self) -> usize {
        2
    }
}

/// Explains what ended a call that had `quota`.
#[cold]
fn failure(error: &wasmtime::Error, quota: &Quota, stderr_tail: &str) -> Failure {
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
        (_, Some(Trap::UnreachableCodeReached)) if !stderr_tail.is_empty() => {
            Failure::new(stderr_tail)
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
    // The frames that only carry a Rust panic to the host would bury the one that raised it.
    if let Some(last) = failure.backtrace.iter().rposition(|it| it.starts_with("core::panicking::"))
    {
        failure.backtrace.drain(..=last);
    }
    failure
}
