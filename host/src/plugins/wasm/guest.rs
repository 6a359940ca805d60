//! The host's side of one instance: what it may reach, and what it has used.

use std::{sync::Arc, time::Duration};

use wasmtime::{
    AsContext, AsContextMut, Engine, ResourceLimiter, Store, StoreContext, StoreContextMut,
    UpdateDeadline, WasmBacktrace, component::WasmList,
};

use super::{
    draft::Draft, failure, memory::InstanceMemory, plugin_state::PluginState, sampling::Sampling,
    timer, wasi_state::WasiState,
};
use crate::systems::api::{CacheStates, Call, Failure, FaultKind, Quota, Severity, StackFrame};

const MAX_HANDLES: usize = 1 << 16;

pub(super) struct Guest {
    /// `None` unless a batch is running.
    pub call: Option<Call>,
    /// `None` unless the plugin is declaring its systems.
    pub draft: Option<Box<Draft>>,
    pub wasi: WasiState,
    pub plugin: Arc<PluginState>,
    pub memory: InstanceMemory,
    /// An interpreter's whole memory, as far as it had grown when the call began.
    pub script_memory: Option<WasmList<u8>>,
    pub sampling: Option<Box<Sampling>>,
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
        plugin: &Arc<PluginState>,
        system: Option<u32>,
        quota: &Quota,
    ) -> Store<Self> {
        let guest = Self {
            call: None,
            draft: None,
            wasi: WasiState::new(quota.rules),
            plugin: plugin.clone(),
            memory: InstanceMemory::new(&plugin.memory, system),
            script_memory: None,
            sampling: None,
            caches: CacheStates::default(),
            log_lines: quota.log_lines,
            time_limit: Duration::ZERO,
            time_used: None,
            cpu_mark: None,
        };
        let mut store = Store::new(engine, guest);
        store.limiter(|guest| guest);
        store.set_max_component_handles(MAX_HANDLES);
        store.epoch_deadline_callback(Self::interrupt);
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
        let lap = timer::lap(
            self.call.as_mut().map_or(&mut self.cpu_mark, Call::cpu_mark),
            self.plugin.ticker.period(),
        );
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
        self.plugin.log(self.call.as_ref(), self.log_lines, severity, message);
    }

    /// Takes what the guest writes to standard output or error.
    pub(super) fn print(&mut self, stream: usize, text: &[u8]) -> Result<(), Failure> {
        self.charge_bytes(text.len() as u64)?;
        let Self { wasi, plugin, call, log_lines, .. } = self;
        wasi.console.print(stream, text, |severity, line| {
            plugin.log(call.as_ref(), *log_lines, severity, line)
        });
        Ok(())
    }

    /// Counts bytes against the run, if there is one.
    pub(super) fn charge_bytes(&self, bytes: u64) -> Result<(), Failure> {
        self.call.as_ref().map_or(Ok(()), |call| call.charge_bytes(bytes))
    }

    fn interrupt(mut store: StoreContextMut<'_, Self>) -> wasmtime::Result<UpdateDeadline> {
        let (mut is_real, mut deadline) = (true, 1);
        if let Some(sampling) = &mut store.data_mut().sampling {
            let copied = sampling.check();
            (is_real, deadline) = (sampling.was_interrupted(), u64::from(!sampling.expects_copy()));
            Self::sample(&mut store, copied.as_deref());
        }
        if is_real {
            store.data_mut().check_time()?;
        }
        Ok(UpdateDeadline::Continue(deadline))
    }

    /// Runs an import in a call that is profiled.
    #[cold]
    pub(super) fn profile_import<R>(
        mut store: StoreContextMut<'_, Self>,
        name: &Arc<str>,
        import: impl FnOnce(StoreContextMut<'_, Self>) -> wasmtime::Result<R>,
    ) -> wasmtime::Result<R> {
        Self::sample(&mut store, None);
        let answer = import(store.as_context_mut());
        Self::sample(&mut store, Some(name));
        // Only an answer that owns memory has a list to copy.
        if let Some(sampling) =
            store.data_mut().sampling.as_mut().filter(|_| std::mem::needs_drop::<R>())
        {
            sampling.expect_copy(name);
            store.set_epoch_deadline(0);
        }
        answer
    }

    /// Takes a sample if one is due, of the present stack with `import` on top.
    fn sample(store: &mut StoreContextMut<'_, Self>, import: Option<&str>) {
        let Some(mut sampling) = store.data_mut().sampling.take_if(|it| it.is_due()) else {
            return;
        };
        sampling.sample(|| {
            let source_map = &store.data().plugin.source_map;
            let mut frames = match source_map.interpreter {
                Some(_) => Self::script_frames(store.as_context()),
                None => source_map.wasm_frames(WasmBacktrace::force_capture(&*store).frames()),
            };
            // What lies outside the author's outermost function is the same for every system.
            match frames.iter().rposition(|it| it.place.is_some()) {
                Some(outermost) => frames.truncate(outermost + 1),
                None if source_map.names.is_empty() && !frames.is_empty() => {}
                None => frames = vec![StackFrame::guest("(SDK)")],
            }
            frames.splice(..0, import.map(StackFrame::host));
            frames
        });
        store.data_mut().sampling = Some(sampling);
    }

    fn script_frames(store: StoreContext<'_, Self>) -> Vec<StackFrame> {
        let Self { plugin, script_memory, .. } = store.data();
        let memory = script_memory.as_ref().map_or(&[][..], |it| it.as_le_slice(&store));
        plugin.source_map.script_frames(memory)
    }

    /// Ends a call, and turns its error into a failure. A trap is explained by whatever the guest wrote to standard error.
    #[inline]
    pub(super) fn conclude<T>(
        store: &mut Store<Self>,
        result: wasmtime::Result<T>,
        quota: impl FnOnce(&Self) -> Quota,
    ) -> Result<T, Failure> {
        let mut stderr_tail = String::new();
        if store.data().wasi.console.is_used {
            let Self { wasi, plugin, call, log_lines, .. } = store.data_mut();
            stderr_tail = wasi
                .console
                .finish(|severity, line| plugin.log(call.as_ref(), *log_lines, severity, line));
        }
        result.map_err(|error| {
            let failure = failure::explain(&error, &quota(store.data()), &stderr_tail);
            let script = Self::script_frames(store.as_context());
            failure::with_stack(failure, &error, script, &store.data().plugin.source_map)
        })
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
