//! A folder of snapshots, with the builds that they were taken under and the logs that follow them.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{
    files::{
        FolderLock, StoreError, claim, numbered_files, read_file, reclaim, shown, write_atomically,
    },
    log::{self, Recovery},
    snapshot::{Snapshot, SnapshotError},
};
use crate::util::digest::Digest;

const EXTENSION: &str = "tws";
const LOCK: &str = "state.lock";
const BUILDS: &str = "builds";
/// The latest snapshot that did not read back. It is kept, as a later release may be able to open it.
const UNREADABLE: &str = "unreadable-snapshot";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SnapshotKind {
    /// One of the `keep` that make the world's history.
    History,
    /// One that is only there for a log to follow, and so pushes out none of those.
    Base,
}

impl SnapshotKind {
    fn prefix(self) -> &'static str {
        match self {
            Self::History => "snapshot-",
            Self::Base => "base-",
        }
    }

    fn of(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with(Self::Base.prefix()) { Self::Base } else { Self::History }
    }
}

/// A folder that one host keeps its snapshots in. No other can open it meanwhile.
#[derive(Debug)]
pub struct StateDir {
    dir: PathBuf,
    /// Snapshots that could not be opened, and logs that are damaged. They neither count as kept nor are deleted.
    damaged: BTreeSet<PathBuf>,
    /// The snapshot that the operator chose to start from, which is not deleted either.
    spared: Option<PathBuf>,
    /// `None` until `newest` has found a state.
    recovery: Option<Recovery>,
    lock: FolderLock,
}

impl StateDir {
    /// Makes the folder if need be.
    pub fn open(dir: impl Into<PathBuf>) -> Result<Self, StoreError> {
        let dir = dir.into();
        let lock = claim(&dir, LOCK)?;
        Ok(Self { lock, spared: None, dir, damaged: BTreeSet::new(), recovery: None })
    }

    /// The last state that was saved: the newest snapshot that is whole, taken on by the log, with that
    /// snapshot's file. It warns of all that it passes over, and gives `None` only if the folder holds
    /// no snapshot at all.
    pub fn newest(&mut self) -> Result<Option<(Snapshot, PathBuf)>, StoreError> {
        let Some((snapshot, path, recovery)) = Snapshot::newest_in(&self.dir, &mut self.damaged)?
        else {
            return Ok(None);
        };
        self.damaged.extend(recovery.damaged.iter().cloned());
        self.recovery = Some(recovery);
        Ok(Some((snapshot, path)))
    }

    /// What [`Self::newest`] made of the log, if it has found a state.
    pub fn recovery(&self) -> Option<&Recovery> {
        self.recovery.as_ref()
    }

    pub(crate) fn path(&self) -> &Path {
        &self.dir
    }

    /// The highest number of any snapshot or log.
    pub(super) fn last_number(&self) -> Result<u64, StoreError> {
        let last =
            |extension| Ok(numbered_files(&self.dir, extension)?.last().map_or(0, |it| it.0));
        Ok(last(EXTENSION)?.max(last(log::EXTENSION)?))
    }

    /// The files that [`Self::newest`] passed over, in whole or in part.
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
        self.save_as(snapshot, SnapshotKind::History, self.last_number()? + 1, keep)
    }

    pub(super) fn save_as(
        &mut self,
        snapshot: &Snapshot,
        kind: SnapshotKind,
        number: u64,
        keep: u32,
    ) -> Result<PathBuf, StoreError> {
        reclaim(&self.dir, LOCK, &mut self.lock)?;
        self.write_builds(snapshot)?;
        let name = format!("{}{number:08}-tick-{}.{EXTENSION}", kind.prefix(), snapshot.tick());
        let path = self.dir.join(name);
        write_atomically(&path, |file| snapshot.write_to(BufWriter::new(file)))?;
        self.read_back(snapshot, &path)?;
        if let Ok(Some(oldest)) = self.delete_old_files(keep.max(1)) {
            self.delete_unused_builds(snapshot, &oldest);
        }
        Ok(path)
    }

    /// Gives the oldest snapshot that stays. The last but one stays with its log where `keep` allows,
    /// so that damage to the newest loses nothing.
    fn delete_old_files(&self, mut keep: u32) -> Result<Option<PathBuf>, StoreError> {
        let is_ours = |(number, path): &(u64, PathBuf)| {
            *number > 0
                && !self.damaged.contains(path)
                && self.spared != fs::canonicalize(path).ok()
        };
        let mut kept = Vec::new();
        for (number, path) in
            numbered_files(&self.dir, EXTENSION)?.into_iter().rev().filter(is_ours)
        {
            match SnapshotKind::of(&path) {
                SnapshotKind::Base if kept.len() < 2 => kept.push((number, path)),
                SnapshotKind::History if keep > 0 => {
                    keep -= 1;
                    kept.push((number, path));
                }
                _ => _ = fs::remove_file(path),
            }
        }
        let first_log = kept.iter().take(2).next_back().map_or(0, |it| it.0);
        for (number, path) in numbered_files(&self.dir, log::EXTENSION)?.into_iter().filter(is_ours)
        {
            if number < first_log {
                _ = fs::remove_file(path);
            }
        }
        Ok(kept.pop().map(|it| it.1))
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
    /// Reads a file, or the last state in a folder, with any of its builds that lie beside it.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        if path.is_dir() {
            let newest = Self::newest_in(path, &mut BTreeSet::new())?.map(|it| it.0);
            return newest.ok_or_else(|| {
                StoreError(format!(
                    "`{}` holds no snapshot; give a state folder, or a `.{EXTENSION}` file",
                    shown(path)
                ))
            });
        }
        Self::read(path)?
            .map(|it| it.with_builds_beside(path))
            .map_err(|why| StoreError(format!("cannot open the snapshot `{}`: {why}", shown(path))))
    }

    /// The outer error is for a file that cannot be read at all.
    fn read(path: &Path) -> Result<Result<Self, SnapshotError>, StoreError> {
        Ok(Self::from_bytes(&read_file(path).map_err(StoreError::io("read", path))?))
    }

    fn with_builds_beside(mut self, path: &Path) -> Self {
        let file = |&sha256: &Digest| {
            let wasm = read_file(&build_path(path.parent()?, &sha256)).ok()?;
            (Digest::of(&wasm) == sha256).then(|| (sha256, wasm.into()))
        };
        self.files = self.plugins().values().filter_map(file).collect();
        self
    }

    fn newest_in(
        dir: &Path,
        damaged: &mut BTreeSet<PathBuf>,
    ) -> Result<Option<(Self, PathBuf, Recovery)>, StoreError> {
        let mut first_fault = None;
        for (number, path) in numbered_files(dir, EXTENSION)?.into_iter().rev() {
            match Self::read(&path)? {
                Ok(snapshot) => {
                    let (snapshot, recovery) = log::recover(snapshot, dir, number)?;
                    return Ok(Some((snapshot.with_builds_beside(&path), path, recovery)));
                }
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
