//! The engine's settings, and the threads that compile with it.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    num::NonZeroUsize,
    sync::Arc,
};

use wasmtime::{Engine, component::Component};

use super::{function_cache::FunctionCache, stacks::MAX_FRAMES};
use crate::{
    plugins::code_cache::CodeCache, systems::api::GUEST_STACK_BYTES, util::digest::Digest,
};

fn settings(canonical_nans: bool) -> wasmtime::Config {
    let mut config = wasmtime::Config::new();
    config
        .consume_fuel(true)
        .epoch_interruption(true)
        .max_wasm_stack(GUEST_STACK_BYTES)
        .relaxed_simd_deterministic(true)
        .wasm_wide_arithmetic(true)
        .cranelift_nan_canonicalization(canonical_nans)
        .wasm_backtrace_max_frames(NonZeroUsize::new(MAX_FRAMES))
        // DWARF would be resolved on the trapping thread, in the middle of a tick.
        .wasm_backtrace_details(wasmtime::WasmBacktraceDetails::Disable);
    config
}

pub(super) fn engine(canonical_nans: bool) -> wasmtime::Result<Engine> {
    Engine::new(&settings(canonical_nans))
}

fn settings_hash(engine: &Engine) -> u64 {
    let mut hasher = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut hasher);
    hasher.finish()
}

/// The component with this hash, from the cache or else from `compile`, which must give what
/// [`precompile`] made.
pub(super) fn find_or_compile<E: From<wasmtime::Error>>(
    engine: &Engine,
    cache: Option<&CodeCache>,
    sha256: Digest,
    compile: impl FnOnce() -> Result<Vec<u8>, E>,
) -> Result<Component, E> {
    let key = Digest::of(&[&sha256.as_bytes()[..], &settings_hash(engine).to_le_bytes()].concat());
    #[allow(
        unsafe_code,
        reason = "a Python plugin loads in a fraction of a second, and compiles in over ten"
    )]
    // SAFETY: the code is only ever what `precompile` made, in this process or in the binary that
    // the embedder named. The cache's folder is writable by this user alone, and a checksum
    // rules out damage.
    let open = |code: &[u8]| unsafe { Component::deserialize(engine, code) };
    if let Some(component) = cache.and_then(|it| it.get(key)).and_then(|code| open(&code).ok()) {
        return Ok(component);
    }
    let code = compile()?;
    let component = open(&code)?;
    if let Some(cache) = cache {
        cache.put(key, &code);
    }
    Ok(component)
}

/// Compiles on threads of its own, so that a slow function holds up no other plugin. If it
/// `yields`, they have the lowest priority.
pub(super) fn precompile(
    canonical_nans: bool,
    cache: Option<&CodeCache>,
    bytes: &[u8],
    yields: bool,
) -> wasmtime::Result<Vec<u8>> {
    let mut config = settings(canonical_nans);
    let hash = settings_hash(&Engine::new(&config)?);
    let functions = cache.and_then(|it| FunctionCache::open(it, bytes, hash)).map(Arc::new);
    if let Some(functions) = &functions {
        config.enable_incremental_compilation(functions.clone())?;
    }
    let engine = Engine::new(&config)?;
    let pool = rayon::ThreadPoolBuilder::new()
        .thread_name(|index| format!("tw-compile-{index}"))
        .start_handler(move |_| {
            if yields {
                lower_priority();
            }
        })
        .build()?;
    let code = pool.install(|| engine.precompile_component(bytes))?;
    if let Some((functions, cache)) = functions.zip(cache) {
        functions.save(cache);
    }
    Ok(code)
}

/// Lowers the calling thread's priority, where that can be done for one thread.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::process::nice(19) {
        tracing::debug!("compilation keeps its priority: {error}");
    }
}
