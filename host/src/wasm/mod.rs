//! Compiles plugins and runs them in a sandbox. Nothing outside this module names wasmtime.

mod declarations;
mod enums;
mod guest;
mod imports;
mod inspect;
mod program;
mod timer;

use std::sync::Arc;

use wasmtime::{
    Engine,
    component::{Component, Linker},
};

use self::{guest::Guest, program::WasmProgram, timer::Ticker};
use crate::{
    config::{Limits, WasmSettings},
    system::{Program, SystemSpec},
    text::printable,
};

/// The version of `tickwright:plugin` that this host implements.
const INTERFACE_VERSION: [u64; 3] = [1, 0, 0];
const PACKAGE: &str = "tickwright:plugin";

/// A thread that ticks a host needs this much stack, and some for the host itself.
const GUEST_STACK_BYTES: usize = 512 << 10;

fn interface(name: &str) -> String {
    let [major, minor, patch] = INTERFACE_VERSION;
    format!("{PACKAGE}/{name}@{major}.{minor}.{patch}")
}

pub(crate) struct Compiler {
    linker: Linker<Guest>,
    pool: rayon::ThreadPool,
    ticker: Arc<Ticker>,
}

impl Compiler {
    pub(crate) fn new(settings: &WasmSettings) -> Result<Self, String> {
        let start = || -> wasmtime::Result<Self> {
            let mut config = wasmtime::Config::new();
            config
                .consume_fuel(true)
                .epoch_interruption(true)
                .max_wasm_stack(GUEST_STACK_BYTES)
                .relaxed_simd_deterministic(true)
                .cranelift_nan_canonicalization(settings.canonical_nans)
                // DWARF would be resolved on the trapping thread, in the middle of a tick.
                .wasm_backtrace_details(wasmtime::WasmBacktraceDetails::Disable);
            let engine = Engine::new(&config)?;
            let mut linker = Linker::new(&engine);
            declarations::define(&mut linker)?;
            imports::define(&mut linker)?;
            let pool = rayon::ThreadPoolBuilder::new()
                .thread_name(|index| format!("tw-compile-{index}"))
                .start_handler(|_| yield_to_ticks())
                .build()?;
            Ok(Self { linker, pool, ticker: Arc::new(Ticker::start(engine)?) })
        };
        start().map_err(|error| format!("the wasm engine cannot start on this machine: {error:#}"))
    }

    /// Compiles a plugin's file and asks it for its systems.
    pub(crate) fn load(
        &self,
        bytes: &[u8],
        limits: &Limits,
    ) -> Result<(Vec<SystemSpec>, Arc<dyn Program>), String> {
        inspect::check(bytes, limits)?;
        let describe = |error: wasmtime::Error| printable(&format!("{error:#}"), 600).into_owned();
        let component = (self.pool.install(|| Component::from_binary(self.linker.engine(), bytes)))
            .map_err(|error| {
                format!("the file is damaged ({}); build it again", describe(error))
            })?;
        let program =
            WasmProgram::new(&self.linker, &component, self.ticker.clone()).map_err(|error| {
                format!(
                    "it does not fit this host's interface ({}); build it with a matching SDK",
                    describe(error)
                )
            })?;
        let specs = program
            .declare(limits)
            .map_err(|failure| format!("it failed to declare its systems: {failure}"))?;
        Ok((specs, Arc::new(program)))
    }
}

/// Lowers the calling thread's priority, where that can be done for one thread.
fn yield_to_ticks() {
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::process::nice(10) {
        tracing::debug!("compilation keeps its priority: {error}");
    }
}
