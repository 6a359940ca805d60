//! As much of WASI 0.2 as language runtimes need, with nothing real behind it.
//!
//! `wasmtime-wasi` is not used: its sleeps block past fuel and deadlines, and its synchronous side
//! starts a tokio runtime, which panics under an embedder that has its own.

mod console;
pub(super) mod linker;
mod random;
mod time;
mod types;
