//! Compiles plugins and runs them in a sandbox. Nothing outside this module names wasmtime.
//!
//! `compiler` makes a `program`, whose instances each have a `guest` as their store's data.
//! `declarations`, `imports` and `wasi` are the functions that a guest can call.

mod child;
mod compiler;
mod cost;
mod declarations;
mod draft;
mod engine;
mod enums;
mod failure;
mod features;
mod function_cache;
mod guest;
mod imports;
pub(crate) mod interface;
mod memory;
mod plugin_state;
mod precheck;
#[cfg(feature = "build")]
pub(crate) mod preinit;
mod program;
mod sampling;
pub(crate) mod sections;
pub(crate) mod stacks;
mod timer;
mod wasi;
mod wasi_state;

pub(super) use child::Canceller;
pub use child::compile_for_parent;
pub(super) use compiler::{Compiler, Source, Terms};
