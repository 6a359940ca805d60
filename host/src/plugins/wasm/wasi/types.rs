//! The types that WASI's interfaces share.

use wasmtime::{StoreContextMut, component::LinkerInstance};

use crate::plugins::wasm::guest::Guest;

pub(super) type Context<'a> = StoreContextMut<'a, Guest>;
pub(super) type Interface<'a> = LinkerInstance<'a, Guest>;

/// The type of every resource that a guest can never have, such as a file or a socket.
pub(super) struct Unobtainable;
