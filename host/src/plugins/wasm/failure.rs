//! Puts what ended a call into words, with the stack that led there.

use wasmtime::{Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;

use super::stacks::SourceMap;
use crate::systems::api::{Failure, FaultKind, Quota, StackFrame};

pub(super) const MAX_BACKTRACE: usize = 20;

/// Explains what ended a call that had `quota`.
#[cold]
pub(super) fn explain(error: &wasmtime::Error, quota: &Quota, stderr_tail: &str) -> Failure {
    if error.is::<I32Exit>() {
        return Failure::new("it called `exit`; return from the system instead");
    }
    match (error.downcast_ref::<Failure>(), error.downcast_ref::<Trap>()) {
        (Some(failure), _) => failure.clone(),
        (_, Some(Trap::OutOfFuel)) => {
            let what = format_args!(
                "one call burnt over {} fuel, perhaps in an endless loop",
                quota.call_fuel
            );
            Failure::over_limit(FaultKind::Fuel, what, "fuel_per_call")
        }
        (_, Some(Trap::StackOverflow)) => {
            Failure::of(FaultKind::Trap, "it ran out of stack, perhaps in an endless recursion")
        }
        (_, Some(Trap::UnreachableCodeReached)) if !stderr_tail.is_empty() => {
            Failure::new(stderr_tail)
        }
        (_, Some(trap)) => Failure::of(FaultKind::Trap, trap),
        (None, None) => Failure::of(FaultKind::Trap, error.root_cause()),
    }
}

/// Adds a script's frames, or else the wasm stack, unless the guest gave a stack itself.
#[cold]
pub(super) fn with_stack(
    mut failure: Failure,
    error: &wasmtime::Error,
    mut frames: Vec<StackFrame>,
    source_map: &SourceMap,
) -> Failure {
    if !failure.backtrace.is_empty() {
        return failure;
    }
    if source_map.interpreter.is_none() {
        let stack = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
        frames = source_map.wasm_frames(stack);
    }
    // The frames that only carry a Rust panic to the host would bury the one that raised it.
    if let Some(last) = frames.iter().rposition(|it| it.name.starts_with("core::panicking::")) {
        frames.drain(..=last);
    }
    failure.backtrace = frames.iter().take(MAX_BACKTRACE).map(ToString::to_string).collect();
    failure
}
