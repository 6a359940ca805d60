//! The engine's settings, and the threads that compile with it.

use wasmtime::Engine;

use crate::systems::api::GUEST_STACK_BYTES;

pub(super) fn engine(canonical_nans: bool) -> wasmtime::Result<Engine> {
    let mut config = wasmtime::Config::new();
    config
        .consume_fuel(true)
        .epoch_interruption(true)
        .max_wasm_stack(GUEST_STACK_BYTES)
        .relaxed_simd_deterministic(true)
        .cranelift_nan_canonicalization(canonical_nans)
        // DWARF would be resolved on the trapping thread, in the middle of a tick.
        .wasm_backtrace_details(wasmtime::WasmBacktraceDetails::Disable);
    Engine::new(&config)
}

/// Compiles on threads of its own, so that a slow function holds up no other plugin. If it
/// `yields`, they have the lowest priority.
pub(super) fn precompile(engine: &Engine, bytes: &[u8], yields: bool) -> wasmtime::Result<Vec<u8>> {
    let pool = rayon::ThreadPoolBuilder::new()
        .thread_name(|index| format!("tw-compile-{index}"))
        .start_handler(move |_| {
            if yields {
                lower_priority();
            }
        })
        .build()?;
    pool.install(|| engine.precompile_component(bytes))
}

/// Lowers the calling thread's priority, where that can be done for one thread.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::process::nice(19) {
        tracing::debug!("compilation keeps its priority: {error}");
    }
}
