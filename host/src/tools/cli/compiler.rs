//! This binary as the compiler of its own hosts.

use std::path::PathBuf;

use anyhow::{Context, Result};

pub fn program() -> Result<PathBuf> {
    // This stays the running version, also once an upgrade has replaced the file.
    if cfg!(target_os = "linux") {
        return Ok("/proc/self/exe".into());
    }
    std::env::current_exe().context("cannot find this program's own file, which compiles plugins")
}
