//! A folder of snapshots, with the builds that they were taken under.

use std::{
    collections::BTreeSet,
    fs::{self, File, TryLockError},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use crate::{
    snapshot::{Snapshot, SnapshotError},
    text::printable,
    world::Digest,
};

const EXTENSION: &str = "tws";
const LOCK: &str = "state.lock";
const BUILDS: &str = "builds";
const UNFINISHED: &str = ".unfinished";
/// The latest snapshot that did not read back. It is kept, as a later release may be able to open it.
const UNREADABLE: &str = "unreadable-snapshot";

/// Why saved state or a recording cannot be used or written, with the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub(crate) String);

pub(crate) fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy(), 400).into_owned()
}

impl StoreError {
    pub(crate) fn io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self(format!("cannot {action} `{}`: {error}", shown(path)))
    }
}

/// Makes the folder, and keeps other hosts out of it for as long as the file is open.
pub(crate) fn claim(dir: &Path, name: &str) -> Result<File, StoreError> {
    fs::create_dir_all(dir).map_err(StoreError::io("make the folder", dir))?;
    let path = dir.join(name);
    let lock = File::options()
        .create(true)
        .append(true)
        .open(&path)
        .map_err(StoreError::io("write", &path))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(StoreError(format!(
            "another host is using `{}`; stop that one, or choose another folder",
            shown(dir)
        ))),
        Err(TryLockError::Error(error)) => Err(StoreError::io("lock", &path)(error)),
    }
}

/// Claims the folder again if it has been deleted meanwhile.
pub(crate) fn reclaim(dir: &Path, name: &str, lock: &mut File) -> Result<(), StoreError> {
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

/// A pipe or a device could block for ever.
pub(crate) fn open_file(path: &Path) -> io::Result<File> {
    if fs::metadata(path)?.is_file() {
        File::open(path)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::Read::read_to_end(&mut open_file(path)?, &mut bytes).map(|_| bytes)
}

/// A folder that one host keeps its snapshots in. No other can open it meanwhile.
#[derive(Debug)]
pub struct StateDir {
    dir: PathBuf,
    /// They neither count as kept nor are deleted.
    damaged: BTreeSet<PathBuf>,
    /// Nor is the one that the operator chose to start from.
    spared: Option<PathBuf>,
    lock: File,
}

impl StateDir {
    /// Makes the folder if need be.
    pub fn open(dir: impl Into<PathBuf>) -> Result<Self, StoreError> {
        let dir = dir.into();
        Ok(Self { lock: claim(&dir, LOCK)?, spared: None, dir, damaged: BTreeSet::new() })
    }

    /// The newest snapshot that is whole, and its file. It warns of each that it passes over, and
    /// gives `None` only if the folder holds none at all.
    pub fn newest(&mut self) -> Result<Option<(Snapshot, PathBuf)>, StoreError> {
        Snapshot::newest_in(&self.dir, &mut self.damaged)
    }

    /// The files that [`Self::newest`] passed over.
    pub fn damaged(&self) -> impl Iterator<Item = &Path> {
        self.damaged.iter().map(PathBuf::as_path)
    }

    /// Keeps this file from being deleted for its age, while the folder is open.
    pub fn spare(&mut self, file: &Path) {
        self.spared = fs::canonicalize(file).ok();
    }

    /// Writes a new file, and only when that is on disk and has been read back deletes all but the newest `keep`.
    pub fn save(&mut self, snapshot: &Snapshot, keep: u32) -> Result<PathBuf, StoreError> {
        reclaim(&self.dir, LOCK, &mut self.lock)?;
        let builds = self.dir.join(BUILDS);
        fs::create_dir_all(&builds).map_err(StoreError::io("make the folder", &builds))?;
        let build = |sha256: &Digest| builds.join(format!("{sha256}.wasm"));
        for (sha256, wasm) in snapshot.files.iter().filter(|(it, wasm)| {
            !fs::metadata(build(it)).is_ok_and(|it| it.len() == wasm.len() as u64)
        }) {
            write_atomically(&build(sha256), |file| file.write_all(wasm))?;
        }
        let mut files = numbered_files(&self.dir, EXTENSION)?;
        let number = files.last().map_or(1, |(last, _)| last + 1);
        let path =
            self.dir.join(format!("snapshot-{number:08}-tick-{}.{EXTENSION}", snapshot.tick()));
        write_atomically(&path, |file| snapshot.write_to(BufWriter::new(file)))?;
        if let Err(error) = read_file(&path).and_then(|bytes| snapshot.verify(&bytes)) {
            let aside = self.dir.join(UNREADABLE);
            fs::rename(&path, &aside).map_err(StoreError::io("set aside", &path))?;
            return Err(StoreError(format!(
                "{error}; it is kept as `{}` and the older ones stand, so check the disk or report this",
                shown(&aside)
            )));
        }

        files.retain(|(number, path)| {
            *number > 0
                && !self.damaged.contains(path)
                && self.spared != fs::canonicalize(path).ok()
        });
        let surplus = (files.len() + 1).saturating_sub(keep.max(1) as usize);
        files.drain(..surplus).for_each(|(_, path)| _ = fs::remove_file(path));
        // A build's time is that of the last snapshot with it, which tells when no kept one has it.
        for sha256 in snapshot.files.keys() {
            _ = File::options()
                .append(true)
                .open(build(sha256))
                .and_then(|it| it.set_modified(SystemTime::now()));
        }
        let modified = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
        let oldest = modified(files.first().map_or(&path, |(_, path)| path));
        let unused = fs::read_dir(&builds).into_iter().flatten().flatten().map(|it| it.path());
        unused
            .filter(|it| {
                modified(it) < oldest && !snapshot.files.keys().any(|sha256| build(sha256) == *it)
            })
            .for_each(|it| _ = fs::remove_file(it));
        Ok(path)
    }
}

/// The folder's lock makes one name enough for what is being written, so a crash leaves at most one.
fn write_atomically(
    path: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<(), StoreError> {
    let aside = path.with_file_name(UNFINISHED);
    let write = || {
        let mut file = File::create(&aside)?;
        fill(&mut file)?;
        file.sync_all()?;
        fs::rename(&aside, path)?;
        #[cfg(unix)]
        path.parent().map_or(Ok(()), |dir| File::open(dir)?.sync_all())?;
        Ok(())
    };
    write().inspect_err(|_| _ = fs::remove_file(&aside)).map_err(StoreError::io("write", path))
}

impl Snapshot {
    /// Reads a file, or the newest whole one in a folder, with any of its builds that lie beside it.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        if path.is_dir() {
            let newest = Self::newest_in(path, &mut BTreeSet::new())?.map(|(snapshot, _)| snapshot);
            return newest.ok_or_else(|| {
                StoreError(format!(
                    "`{}` holds no snapshot; give a state folder, or a `.{EXTENSION}` file",
                    shown(path)
                ))
            });
        }
        Self::read(path)?
            .map_err(|why| StoreError(format!("cannot open the snapshot `{}`: {why}", shown(path))))
    }

    fn read(path: &Path) -> Result<Result<Self, SnapshotError>, StoreError> {
        let read = Self::from_bytes(&read_file(path).map_err(StoreError::io("read", path))?);
        Ok(read.map(|mut snapshot| {
            let file = |&sha256: &Digest| {
                let wasm =
                    read_file(&path.with_file_name(BUILDS).join(format!("{sha256}.wasm"))).ok()?;
                (Digest::of(&wasm) == sha256).then(|| (sha256, wasm.into()))
            };
            snapshot.files = snapshot.plugins().values().filter_map(file).collect();
            snapshot
        }))
    }

    fn newest_in(
        dir: &Path,
        damaged: &mut BTreeSet<PathBuf>,
    ) -> Result<Option<(Self, PathBuf)>, StoreError> {
        let mut first_fault = None;
        for (_, path) in numbered_files(dir, EXTENSION)?.into_iter().rev() {
            match Self::read(&path)? {
                Ok(snapshot) => return Ok(Some((snapshot, path))),
                // Going back to an older one would quietly undo whatever a later release did.
                Err(why @ SnapshotError::Newer(_)) => {
                    return Err(StoreError(format!(
                        "cannot open the snapshot `{}`: {why}",
                        shown(&path)
                    )));
                }
                Err(why) => {
                    tracing::warn!("passing over the snapshot `{}`, as {why}", shown(&path));
                    first_fault.get_or_insert(why);
                    damaged.insert(path);
                }
            }
        }
        first_fault.map_or(Ok(None), |why| {
            Err(StoreError(format!(
                "no snapshot in `{}` can be opened, and of the newest, {why}; put a good copy there, or move them away to start an empty world",
                shown(dir)
            )))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{snapshot::Manifest, world::World};

    fn snapshot(tick: u64) -> Snapshot {
        let manifest = Manifest { tick, ..Manifest::default() };
        Snapshot { manifest, world: World::default(), files: Default::default() }
    }

    #[test]
    fn a_snapshot_that_does_not_read_back_is_reported_and_costs_no_older_one() {
        let dir = tempfile::tempdir().unwrap();
        let mut state = StateDir::open(dir.path()).unwrap();
        let good = state.save(&snapshot(5), 1).unwrap();
        for _ in 0..3 {
            let error = state.save(&snapshot(u64::MAX), 1).unwrap_err().to_string();
            assert!(error.contains("does not read back") && error.contains(UNREADABLE), "{error}");
        }
        assert_eq!(numbered_files(dir.path(), EXTENSION).unwrap(), [(1, good.clone())]);
        assert!(dir.path().join(UNREADABLE).is_file());

        state.save(&snapshot(6), 1).unwrap();
        assert!(!good.exists());
    }
}
