//! Tells a file that needs a feature which the engine has off from one that is damaged.

use wasmparser::{Validator, WasmFeatures};
use wasmtime::Engine;

/// Those that toolchains emit today, each with what its author can do about it.
const KNOWN: [(WasmFeatures, &str, &str); 6] = [
    (WasmFeatures::EXCEPTIONS, "exception handling", "without exceptions or `setjmp`"),
    (
        WasmFeatures::LEGACY_EXCEPTIONS,
        "legacy exception handling",
        "without exceptions or `setjmp`",
    ),
    (WasmFeatures::THREADS, "threads and atomics", "for one thread, with no shared memory"),
    (
        WasmFeatures::GC_TYPES,
        "garbage-collected references",
        "to keep its objects in linear memory",
    ),
    (
        WasmFeatures::CM_ASYNC,
        "the component model's async",
        "for WASI 0.2, with synchronous functions",
    ),
    (WasmFeatures::STACK_SWITCHING, "stack switching", "without it"),
];

/// Why a file that is valid does not compile. `None` if it is not valid with any features.
pub(super) fn explain(engine: &Engine, bytes: &[u8]) -> Option<String> {
    let is_valid = |features| Validator::new_with_features(features).validate_all(bytes).is_ok();
    let (on, all) = (engine.get_wasm_features(), WasmFeatures::all());
    if is_valid(on) || !is_valid(all) {
        return None;
    }
    // Each is dropped if the file can do without it, which leaves a smallest set.
    let mut enough = all;
    for feature in all.difference(on).iter() {
        if is_valid(enough.difference(feature)) {
            enough.remove(feature);
        }
    }
    let mut needed = enough.difference(on);
    // An exception is such a reference.
    if needed.intersects(WasmFeatures::EXCEPTIONS | WasmFeatures::LEGACY_EXCEPTIONS) {
        needed.remove(WasmFeatures::GC_TYPES);
    }
    let (names, remedies): (Vec<String>, Vec<&str>) = needed
        .iter_names()
        .map(|(name, feature)| match KNOWN.iter().find(|it| it.0 == feature) {
            Some((_, name, remedy)) => ((*name).to_owned(), *remedy),
            None => (format!("`{}`", name.to_lowercase().replace('_', "-")), "without it"),
        })
        .unzip();
    Some(format!(
        "it uses a WebAssembly feature that this host has off: {}; compile it {}",
        names.join(", and "),
        remedies.join(", and ")
    ))
}
