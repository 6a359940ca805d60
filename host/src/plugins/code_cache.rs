//! A bounded folder of compiled code. It never fails: at worst it does not help.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use crate::{config::WasmSettings, util::digest::Digest};

/// Files with another ending are not the cache's, and are left alone.
const EXTENSION: &str = "twc";

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct CodeCache {
    /// As the system spells it, since a path that is not UTF-8 has to reach the compiler too.
    dir: OsString,
    max_bytes: u64,
}

impl CodeCache {
    /// Gives `None` if the settings have no cache, and with a warning if its folder cannot be made or
    /// somebody else can write to it.
    pub(crate) fn open(settings: &WasmSettings) -> Option<Self> {
        let dir = settings.cache_dir.as_ref().filter(|_| settings.cache_mb > 0)?;
        let max_bytes = u64::from(settings.cache_mb) << 20;
        let opened = make_private(dir).map(|()| Self { dir: dir.into(), max_bytes });
        let warn = |error: &io::Error| {
            let dir = dir.display();
            tracing::warn!(
                "compiled code is not cached in `{dir}`: {error}; mend that, or set `wasm.cache_dir`"
            );
        };
        opened.inspect_err(warn).ok()
    }

    fn path(&self, key: Digest) -> PathBuf {
        Path::new(&self.dir).join(format!("{key}.{EXTENSION}"))
    }

    /// Exactly the bytes that were put under this key, or nothing.
    pub(crate) fn get(&self, key: Digest) -> Option<Vec<u8>> {
        // The folder may have been deleted, and made again by somebody else.
        make_private(self.dir.as_ref()).ok()?;
        let path = self.path(key);
        fs::metadata(&path).ok().filter(|it| it.is_file() && it.len() <= self.max_bytes)?;
        let mut bytes = fs::read(&path).ok()?;
        let stored = bytes.split_off(bytes.len().checked_sub(size_of::<Digest>())?);
        _ = File::options()
            .append(true)
            .open(&path)
            .and_then(|it| it.set_modified(SystemTime::now()));
        (stored == checksum(key, &bytes).as_bytes()).then_some(bytes)
    }

    pub(crate) fn put(&self, key: Digest, bytes: &[u8]) {
        let Some(room) = self.max_bytes.checked_sub((bytes.len() + size_of::<Digest>()) as u64)
        else {
            return;
        };
        let write = || -> io::Result<()> {
            make_private(self.dir.as_ref())?;
            self.shrink_to(room)?;
            // With the same ending, what a crash leaves behind is evicted in its turn.
            let mut file =
                tempfile::Builder::new().suffix(&format!(".{EXTENSION}")).tempfile_in(&self.dir)?;
            file.write_all(bytes)?;
            file.write_all(checksum(key, bytes).as_bytes())?;
            Ok(file.persist(self.path(key)).map(drop)?)
        };
        if let Err(error) = write() {
            tracing::warn!("cannot cache compiled code in `{}`: {error}", self.dir.display());
        }
    }

    fn shrink_to(&self, room: u64) -> io::Result<()> {
        let paths = fs::read_dir(&self.dir)?.flatten().map(|entry| entry.path());
        let describe = |path: PathBuf| {
            let metadata = fs::metadata(&path).ok()?;
            Some((metadata.modified().ok()?, metadata.len(), path))
        };
        let mut files: Vec<_> = paths
            .filter(|it| it.extension() == Some(EXTENSION.as_ref()))
            .filter_map(describe)
            .collect();
        files.sort_unstable();
        let mut kept = 0;
        for (_, size, path) in files.iter().rev() {
            kept += size;
            if kept > room {
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// The checksum at the end of a file. It covers the key too, so that a file under another's name is noticed.
fn checksum(key: Digest, bytes: &[u8]) -> Digest {
    Digest::of([*key.as_bytes(), *Digest::of(bytes).as_bytes()].as_flattened())
}

#[cfg(unix)]
fn make_private(dir: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    fs::DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let metadata = fs::metadata(dir)?;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other(
            "another user can write there, and so could run code as this one",
        ));
    }
    Ok(())
}

/// Here a folder takes its rights from its parent, and the user's cache folder is private.
#[cfg(not(unix))]
fn make_private(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)
}
