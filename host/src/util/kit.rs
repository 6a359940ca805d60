//! The files of `kit/`, which the build script embeds.

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/kit.rs"));

/// The files under a folder, by their paths from there.
pub(crate) fn files(folder: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES.iter().filter_map(move |&(path, bytes)| {
        Some((path.strip_prefix(folder)?.strip_prefix('/')?, bytes))
    })
}

pub(crate) fn file(folder: &str, path: &str) -> Option<&'static [u8]> {
    files(folder).find_map(|(name, bytes)| (name == path).then_some(bytes))
}
