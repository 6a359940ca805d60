//! Systems, native or wasm: what they declare and do, their order, and running them.

pub(crate) mod api;
pub(crate) mod executor;
pub(crate) mod release;
pub(crate) mod schedule;
