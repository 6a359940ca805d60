//! What state folders and recordings have in common: locks, numbered files and errors.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read},
    path::{Path, PathBuf},
};

use twox_hash::XxHash3_64;

use crate::util::text::printable;

const UNFINISHED: &str = ".unfinished";

/// Why saved state or a recording cannot be used or written, with the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub(crate) String);

/// A path as it can be put in a message.
pub(crate) fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy(), 400).into_owned()
}

impl StoreError {
    pub(crate) fn io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self(format!("cannot {action} `{}`: {error}", shown(path)))
    }
}

/// Keeps other hosts out of a folder until it is dropped.
#[derive(Debug)]
pub(super) struct FolderLock(File);

impl Drop for FolderLock {
    /// Closing the file is not enough: a child process has a copy of it while it starts.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

/// Makes the folder, and locks it.
pub(super) fn claim(dir: &Path, name: &str) -> Result<FolderLock, StoreError> {
    fs::create_dir_all(dir).map_err(StoreError::io("make the folder", dir))?;
    let path = dir.join(name);
    // Windows does not lock a file that is open only for appending.
    let lock = File::options()
        .create(true)
        .write(true)
        .truncate(false)
        .open(&path)
        .map_err(StoreError::io("write", &path))?;
    match lock.try_lock() {
        Ok(()) => Ok(FolderLock(lock)),
        Err(TryLockError::WouldBlock) => Err(StoreError(format!(
            "another host is using `{}`; stop that one, or choose another folder",
            shown(dir)
        ))),
        Err(TryLockError::Error(error)) => Err(StoreError::io("lock", &path)(error)),
    }
}

/// Claims the folder again if it has been deleted meanwhile.
pub(super) fn reclaim(dir: &Path, name: &str, lock: &mut FolderLock) -> Result<(), StoreError> {
    if !dir.join(name).exists() {
        tracing::warn!("`{}` has been deleted or emptied, and is made again", shown(dir));
        *lock = claim(dir, name)?;
    }
    Ok(())
}

/// The files with this ending, by the number after the first `-` of their names. Any without one come first.
pub(crate) fn numbered_files(
    dir: &Path,
    extension: &str,
) -> Result<Vec<(u64, PathBuf)>, StoreError> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).map_err(StoreError::io("read the folder", dir))? {
        let path = entry.map_err(StoreError::io("read the folder", dir))?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        if path.extension() == Some(extension.as_ref()) && !name.starts_with('.') {
            files.push((
                name.split('-').nth(1).and_then(|it| it.parse::<u32>().ok()).map_or(0, u64::from),
                path,
            ));
        }
    }
    files.sort();
    Ok(files)
}

/// Opens a regular file, and refuses a pipe or a device, which could block for ever.
pub(crate) fn open_file(path: &Path) -> io::Result<File> {
    if fs::metadata(path)?.is_file() {
        File::open(path)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

pub(super) fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_file(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The low four bytes of an XXH3-64 hash.
pub(super) fn short_hash(bytes: &[u8]) -> [u8; 4] {
    (XxHash3_64::oneshot(bytes) as u32).to_le_bytes()
}

/// Puts a file's name on disk. Windows does so with the file, and opens no folder.
pub(super) fn sync_folder_of(path: &Path) -> io::Result<()> {
    match path.parent().filter(|_| cfg!(unix)) {
        Some(dir) => File::open(dir)?.sync_all(),
        None => Ok(()),
    }
}

/// Writes a file that gets its name only once it is whole and on disk. The folder's lock makes one
/// temporary name enough, so a crash leaves at most one such file behind.
pub(super) fn write_atomically(
    path: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<(), StoreError> {
    let aside = path.with_file_name(UNFINISHED);
    let write = || {
        let mut file = File::create(&aside)?;
        fill(&mut file)?;
        file.sync_all()?;
        fs::rename(&aside, path)?;
        sync_folder_of(path)
    };
    write().inspect_err(|_| _ = fs::remove_file(&aside)).map_err(StoreError::io("write", path))
}

#[cfg(test)]
mod tests {
    use super::claim;

    #[test]
    fn a_dropped_lock_frees_the_folder_although_a_copy_of_its_file_is_open() {
        let dir = tempfile::tempdir().unwrap();
        let lock = claim(dir.path(), "lock").unwrap();
        let _copy = lock.0.try_clone().unwrap();
        assert!(claim(dir.path(), "lock").is_err());
        drop(lock);
        claim(dir.path(), "lock").unwrap();
    }
}
