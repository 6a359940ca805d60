//! The names of the interfaces that a plugin may import and must export.

/// The version of `tickwright:plugin` that this host implements.
pub(super) const INTERFACE_VERSION: [u64; 3] = [1, 0, 0];
pub(super) const PACKAGE: &str = "tickwright:plugin";
/// What an interpreter exports, to pass its whole memory.
pub(crate) const MEMORY_EXPORT: &str = "tickwright-memory";
const WASI_PACKAGES: [&str; 7] = ["cli", "clocks", "filesystem", "http", "io", "random", "sockets"];

/// The full name of one of the package's interfaces.
pub(super) fn interface(name: &str) -> String {
    let [major, minor, patch] = INTERFACE_VERSION;
    format!("{PACKAGE}/{name}@{major}.{minor}.{patch}")
}

/// The interface's name without `wasi:` and the version, if it is one that guests may import.
pub(super) fn wasi_interface(import: &str) -> Option<&str> {
    let (interface, version) = import.strip_prefix("wasi:")?.split_once('@')?;
    let package = interface.split_once('/')?.0;
    (WASI_PACKAGES.contains(&package) && version.starts_with("0.2.")).then_some(interface)
}
