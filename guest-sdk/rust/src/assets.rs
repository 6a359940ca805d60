//! Read-only files from `assets/` beside the plugins. Names use `/`.
//!
//! A change to the assets gives every system new instances, so it is safe to keep what was read,
//! parsed, in a `OnceLock`.

use crate::host::assets;

/// The size in bytes, if there is such an asset.
pub fn size(name: &str) -> Option<u64> {
    assets::size(name)
}

/// All of an asset.
pub fn read(name: &str) -> Option<Vec<u8>> {
    assets::read(name, 0, u32::MAX)
}

/// At most `length` bytes, from `offset` on.
pub fn read_range(name: &str, offset: u64, length: u32) -> Option<Vec<u8>> {
    assets::read(name, offset, length)
}
