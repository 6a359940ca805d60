//! Connects what ordinary Rust code expects to the host: panics, the `log` crate and `getrandom`.

use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::{
    host::logging::{self, Severity},
    plugin::with_prints,
};

struct HostLog;

impl Log for HostLog {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        let severity = match record.level() {
            Level::Error => Severity::Error,
            Level::Warn => Severity::Warn,
            Level::Info => Severity::Info,
            Level::Debug | Level::Trace => Severity::Debug,
        };
        logging::log(severity, &record.args().to_string());
    }

    fn flush(&self) {}
}

/// Runs as each instance is made, so that no call has to check whether it is the first.
#[allow(unsafe_code, reason = "the check took a sixth of an empty system's time")]
#[unsafe(no_mangle)]
extern "C" fn _initialize() {
    unsafe extern "C" {
        fn __wasm_call_ctors();
    }
    // Without this, a panic would reach the host as a bare trap.
    std::panic::set_hook(Box::new(|panic| {
        let text = panic.payload_as_str().unwrap_or("it panicked");
        let place = panic.location().map(|at| format!(" at {}:{}", at.file(), at.line()));
        let remedy = match text.ends_with("not implemented on this platform") {
            true => "; use `Tick`, or run `rustup target add wasm32-wasip2` and build again",
            false => "",
        };
        logging::fail(&with_prints(|| format!("{text}{}{remedy}", place.unwrap_or_default())));
    }));
    #[cfg(tickwright_print)]
    crate::print::capture();
    // SAFETY: the linker defines it, and this is its only call.
    unsafe { __wasm_call_ctors() }
    crate::hash_keys::find_counter();
    if log::set_logger(&HostLog).is_ok() {
        log::set_max_level(LevelFilter::Debug);
    }
}

/// The custom back end of getrandom 0.3 and 0.4, which `tickwright build` picks where there is no WASI.
#[cfg(tickwright_getrandom)]
#[allow(unsafe_code, reason = "getrandom finds its back end by this name")]
#[unsafe(no_mangle)]
unsafe fn __getrandom_v03_custom(
    bytes: *mut u8,
    length: usize,
) -> Result<(), std::num::NonZeroI32> {
    #[link(wasm_import_module = "wasi_snapshot_preview1")]
    unsafe extern "C" {
        fn random_get(bytes: *mut u8, length: usize) -> i32;
    }
    // SAFETY: getrandom passes a buffer of that length.
    std::num::NonZeroI32::new(unsafe { random_get(bytes, length) }).map_or(Ok(()), Err)
}
