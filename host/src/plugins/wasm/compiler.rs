//! From the bytes of a plugin's file to its program and its systems' declarations.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use wasmtime::{
    Engine,
    component::{Component, Linker},
};

use super::{declarations, guest::Guest, imports, inspect, program::WasmProgram, timer::Ticker};
use crate::{
    config::{Limits, WasmSettings},
    plugins::code_cache::CodeCache,
    systems::api::{GUEST_STACK_BYTES, Program, SystemSpec, with_room_for_guests},
    util::{digest::Digest, progress::with_progress, text::printable},
};

pub(crate) struct Compiler {
    linker: Linker<Guest>,
    pool: rayon::ThreadPool,
    ticker: Arc<Ticker>,
    cache: Option<CodeCache>,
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
            let cache_dir = settings.cache_dir.as_ref().filter(|_| settings.cache_mb > 0);
            let cache =
                cache_dir.and_then(|dir| CodeCache::open(dir, u64::from(settings.cache_mb) << 20));
            Ok(Self { cache, linker, pool, ticker: Arc::new(Ticker::start(engine)?) })
        };
        start().map_err(|error| format!("the wasm engine cannot start on this machine: {error:#}"))
    }

    /// Compiles a plugin's file and asks it for its systems.
    pub(crate) fn load(
        &self,
        plugin: &str,
        bytes: &[u8],
        sha256: Digest,
        limits: &Limits,
    ) -> Result<(Vec<SystemSpec>, Arc<dyn Program>), String> {
        inspect::check(bytes, limits)?;
        let describe = |error: wasmtime::Error| printable(&format!("{error:#}"), 600).into_owned();
        let tell = |seconds| {
            tracing::info!("compiling `{plugin}`, of {} KiB: {seconds} s so far", bytes.len() >> 10)
        };
        let component = with_progress(tell, || self.pool.install(|| self.compile(bytes, sha256)))
            .map_err(|error| {
            format!("the file is damaged ({}); build it again", describe(error))
        })?;
        let program = WasmProgram::new(plugin, &self.linker, &component, self.ticker.clone())
            .map_err(|error| {
                format!(
                    "it does not fit this host's interface ({}); build it with a matching SDK",
                    describe(error)
                )
            })?;
        let specs = with_room_for_guests(|| program.declare(limits))
            .map_err(|failure| format!("it failed to declare its systems: {failure}"))?;
        Ok((specs, Arc::new(program)))
    }

    fn compile(&self, bytes: &[u8], sha256: Digest) -> wasmtime::Result<Component> {
        let engine = self.linker.engine();
        let Some(cache) = &self.cache else { return Component::from_binary(engine, bytes) };
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        let key = Digest::of(&[&sha256.as_bytes()[..], &settings.finish().to_le_bytes()].concat());
        #[allow(
            unsafe_code,
            reason = "a Python plugin loads in a fraction of a second, and compiles in over ten"
        )]
        // SAFETY: the cache gives back only what `serialize` made below. Its folder is writable by
        // this user alone, and a checksum rules out damage.
        let cached =
            cache.get(key).and_then(|code| unsafe { Component::deserialize(engine, code) }.ok());
        if let Some(component) = cached {
            return Ok(component);
        }
        let component = Component::from_binary(engine, bytes)?;
        cache.put(key, &component.serialize()?);
        Ok(component)
    }
}

/// Lowers the calling thread's priority, where that can be done for one thread.
fn yield_to_ticks() {
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::process::nice(19) {
        tracing::debug!("compilation keeps its priority: {error}");
    }
}
