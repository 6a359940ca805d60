//! Keeps Go's garbage collector from reading the wall clock where a component may not.
//!
//! The host allocates each list that it returns by calling the guest, which may call no import meanwhile.
//! A collection can start there, so Go's bindings have the WASI adapter answer for the monotonic clock
//! itself. But a collection also notes the time of day, for its statistics, and that would trap. So while
//! the one clock is paused, this makes it answer for the other too.

use wasm_encoder::{ConstExpr, ValType};
use wasmparser::Result;

use super::module::{Module, instructions};

/// It takes 1 or 0.
pub(super) const PAUSE_IMPORT: &str = "adapter_monotonic_clock_set_paused";
/// It takes a clock, which is 0 for the wall clock and 1 for the monotonic one, a precision and an address.
const CLOCK_IMPORT: &str = "clock_time_get";

pub(super) fn pause_both_clocks(bytes: &[u8]) -> Result<Vec<u8>> {
    let module = Module::parse(bytes)?;
    let [is_paused, address, precision] = [0, 1, 2].map(|it| module.next_global.saturating_add(it));
    let small = (ValType::I32, ConstExpr::i32_const(0));
    let globals = [small.clone(), small, (ValType::I64, ConstExpr::i64_const(0))];
    let note_pause = instructions(|code| _ = code.global_set(is_paused).global_get(is_paused));
    let choose_clock = instructions(|code| {
        code.global_set(address).global_set(precision);
        code.global_get(is_paused).i32_or();
        code.global_get(precision).global_get(address);
    });
    module.extended(&globals, |function| {
        let additions = function.calls.iter().filter_map(|call| {
            match *module.imported_functions.get(call.callee?)? {
                PAUSE_IMPORT => Some((call.start, note_pause.clone())),
                CLOCK_IMPORT => Some((call.start, choose_clock.clone())),
                _ => None,
            }
        });
        additions.collect()
    })
}
