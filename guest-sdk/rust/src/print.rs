//! Sends what is printed to the log, on the target where it would vanish.
//!
//! The standard library has only an unstable way to catch it, so `tickwright build` turns this on
//! after it has seen the compiler take it.

use std::sync::{Arc, LazyLock, Mutex};

use crate::host::logging::{self, Severity};

static PRINTED: LazyLock<Arc<Mutex<Vec<u8>>>> = LazyLock::new(Arc::default);

pub(crate) fn capture() {
    std::io::set_output_capture(Some(PRINTED.clone()));
}

pub(crate) fn flush() {
    if let Ok(mut printed) = PRINTED.try_lock()
        && !printed.is_empty()
    {
        for line in String::from_utf8_lossy(&printed).lines().filter(|it| !it.is_empty()) {
            logging::log(Severity::Info, line);
        }
        printed.clear();
    }
}
