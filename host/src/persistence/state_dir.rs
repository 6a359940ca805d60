//! A folder of snapshots, with the builds that they were taken under.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{
    files::{StoreError, claim, numbered_files, read_file, reclaim, shown, write_atomically},
    snapshot::{Snapshot, SnapshotError},
};
use crate::util::digest::Digest;

const EXTENSION: &str = "tws";
const LOCK: &str = "state.lock";
const BUILDS: &str = "builds";
/// The latest snapshot that did not read back. It is kept, as a later release may be able to open it.
const UNREADABLE: &str = "unreadable-snapshot";

/// A folder that one host keeps its snapshots in. No other can open it meanwhile.
#[derive(Debug)]
pub struct StateDir {
    dir: PathBuf,
    /// Snapshots that could not be opened. They neither count as kept nor are deleted.
    damaged: BTreeSet<PathBuf>,
    /// The snapshot that the operator chose to start from, which is not deleted either.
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

    /// Writes a new file. Only when that is on disk and has been read back does it delete all but the
    /// newest `keep`.
    pub fn save(&mut self, snapshot: &Snapshot, keep: u32) -> Result<PathBuf, StoreError> {
        reclaim(&self.dir, LOCK, &mut self.lock)?;
        self.write_builds(snapshot)?;
        let mut older = numbered_files(&self.dir, EXTENSION)?;
        let number = older.last().map_or(1, |(last, _)| last + 1);
        let path =
            self.dir.join(format!("snapshot-{number:08}-tick-{}.{EXTENSION}", snapshot.tick()));
        write_atomically(&path, |file| snapshot.write_to(BufWriter::new(file)))?;
        self.read_back(snapshot, &path)?;

        older.retain(|(number, path)| {
            *number > 0
                && !self.damaged.contains(path)
                && self.spared != fs::canonicalize(path).ok()
        });
        let surplus = (older.len() + 1).saturating_sub(keep.max(1) as usize);
        for (_, path) in older.drain(..surplus) {
            _ = fs::remove_file(path);
        }
        self.delete_unused_builds(snapshot, older.first().map_or(&path, |(_, path)| path));
        Ok(path)
    }

    fn write_builds(&self, snapshot: &Snapshot) -> Result<(), StoreError> {
        let builds = self.dir.join(BUILDS);
        fs::create_dir_all(&builds).map_err(StoreError::io("make the folder", &builds))?;
        for (sha256, wasm) in &snapshot.files {
            let path = build_path(&self.dir, sha256);
            if !fs::metadata(&path).is_ok_and(|it| it.len() == wasm.len() as u64) {
                write_atomically(&path, |file| file.write_all(wasm))?;
            }
        }
        Ok(())
    }

    /// Moves a file that does not open as this snapshot out of the way, and reports it.
    fn read_back(&self, snapshot: &Snapshot, path: &Path) -> Result<(), StoreError> {
        // A failure to read, such as for want of a descriptor, says nothing against the file.
        let bytes = read_file(path).map_err(StoreError::io("read back", path))?;
        let Err(error) = snapshot.verify(&bytes) else { return Ok(()) };
        let aside = self.dir.join(UNREADABLE);
        fs::rename(path, &aside).map_err(StoreError::io("set aside", path))?;
        Err(StoreError(format!(
            "{error}; it is kept as `{}` and the older ones stand, so check the disk or report this",
            shown(&aside)
        )))
    }

    /// A build's time of modification is kept at that of the last snapshot with it. So one that is
    /// older than the `oldest_kept` snapshot is in none.
    fn delete_unused_builds(&self, newest: &Snapshot, oldest_kept: &Path) {
        let in_use: Vec<PathBuf> =
            newest.files.keys().map(|it| build_path(&self.dir, it)).collect();
        for path in &in_use {
            _ = File::options()
                .append(true)
                .open(path)
                .and_then(|it| it.set_modified(SystemTime::now()));
        }
        let modified = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
        let Ok(builds) = fs::read_dir(self.dir.join(BUILDS)) else { return };
        let oldest = modified(oldest_kept);
        for path in builds.flatten().map(|entry| entry.path()) {
            if modified(&path) < oldest && !in_use.contains(&path) {
                _ = fs::remove_file(path);
            }
        }
    }
}

fn build_path(state_dir: &Path, sha256: &Digest) -> PathBuf {
    state_dir.join(BUILDS).join(format!("{sha256}.wasm"))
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

    /// The outer error is for a file that cannot be read at all.
    fn read(path: &Path) -> Result<Result<Self, SnapshotError>, StoreError> {
        let read = Self::from_bytes(&read_file(path).map_err(StoreError::io("read", path))?);
        Ok(read.map(|mut snapshot| {
            let file = |&sha256: &Digest| {
                let wasm = read_file(&build_path(path.parent()?, &sha256)).ok()?;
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
        let Some(why) = first_fault else { return Ok(None) };
        Err(StoreError(format!(
            "no snapshot in `{}` can be opened, and of the newest, {why}; put a good copy there, or move them away to start an empty world",
            shown(dir)
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn snapshot(tick: u64) -> Snapshot {
        let mut snapshot = crate::Host::builder().build().unwrap().snapshot();
        snapshot.manifest.tick = tick;
        snapshot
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
