//! WASI 0.2, on the bindings of `wasmtime-wasi`. `docs/architecture.md` says which parts are ours, and why.

mod clocks;
mod filesystem;
mod network;
mod random;
mod streams;

pub(super) use network::deny_the_rest;
use wasmtime::{
    Result,
    component::{HasData, HasSelf, Linker, ResourceTable},
};
use wasmtime_wasi::{
    cli::{WasiCli, WasiCliCtxView},
    p2::bindings::sync as wasi,
};

use super::guest::Guest;

struct HasTable;

impl HasData for HasTable {
    type Data<'a> = &'a mut ResourceTable;
}

pub(super) fn define(linker: &mut Linker<Guest>) -> Result<()> {
    fn cli(guest: &mut Guest) -> WasiCliCtxView<'_> {
        WasiCliCtxView { ctx: &mut guest.wasi.cli, table: &mut guest.wasi.table }
    }
    // These are as `wasmtime-wasi` has them, with nothing behind them.
    wasi::cli::environment::add_to_linker::<_, WasiCli>(linker, cli)?;
    wasi::cli::exit::add_to_linker::<_, WasiCli>(linker, cli)?;
    wasi::cli::stdin::add_to_linker::<_, WasiCli>(linker, cli)?;
    wasi::cli::terminal_input::add_to_linker::<_, WasiCli>(linker, cli)?;
    wasi::cli::terminal_output::add_to_linker::<_, WasiCli>(linker, cli)?;
    wasi::cli::terminal_stdin::add_to_linker::<_, WasiCli>(linker, cli)?;
    wasi::cli::terminal_stdout::add_to_linker::<_, WasiCli>(linker, cli)?;
    wasi::cli::terminal_stderr::add_to_linker::<_, WasiCli>(linker, cli)?;
    wasi::io::error::add_to_linker::<_, HasTable>(linker, |guest| &mut guest.wasi.table)?;

    wasi::cli::stdout::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    wasi::cli::stderr::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    wasi::io::streams::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    wasi::clocks::wall_clock::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    wasi::clocks::monotonic_clock::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    wasi::random::random::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    wasi::random::insecure::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    wasi::random::insecure_seed::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    wasi::filesystem::preopens::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    wasi::filesystem::types::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    clocks::define_poll(linker)
}
