//! Reading a project's files, and writing files so that nobody sees half of one.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use walkdir::{DirEntry, WalkDir};

use super::BuildError;

/// Hidden files, and editors' locks and backups.
pub(super) fn is_ignored(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with('.')
        || name.starts_with("~$")
        || name.ends_with('~')
        || (name.starts_with('#') && name.ends_with('#'))
        || name.ends_with("___jb_tmp___")
        || name.ends_with("___jb_old___")
}

/// Folders that tools fill: installed packages, caches, and what a host saves.
fn is_generated(entry: &DirEntry) -> bool {
    let marks = ["CACHEDIR.TAG", "pyvenv.cfg", "state.lock", "recording.lock"];
    entry.file_type().is_dir()
        && (["target", "node_modules", "__pycache__"].iter().any(|it| entry.file_name() == *it)
            || marks.iter().any(|mark| entry.path().join(mark).exists()))
}

/// The files in a project that its author wrote.
pub(super) fn authored(dir: &Path) -> impl Iterator<Item = PathBuf> {
    let is_wanted =
        |it: &DirEntry| it.depth() == 0 || !(is_ignored(it.file_name()) || is_generated(it));
    let all = WalkDir::new(dir).follow_links(true).sort_by_file_name().into_iter();
    all.filter_entry(is_wanted)
        .flatten()
        .filter(|it| it.file_type().is_file())
        .map(DirEntry::into_path)
}

/// A path from `root`, with `/` on every system.
pub(super) fn relative(path: &Path, root: &Path) -> String {
    let parts = path.strip_prefix(root).unwrap_or(path).iter().map(OsStr::to_string_lossy);
    parts.collect::<Vec<_>>().join("/")
}

/// All files under a folder, by their paths from there. A folder that is missing has none.
pub(super) fn list(root: &Path) -> Result<BTreeMap<String, PathBuf>, BuildError> {
    let mut files = BTreeMap::new();
    if !root.exists() {
        return Ok(files);
    }
    let all = WalkDir::new(root).min_depth(1).follow_links(true).into_iter();
    for item in all.filter_entry(|it| !is_ignored(it.file_name())) {
        match item {
            Ok(item) if item.file_type().is_file() => {
                files.insert(relative(item.path(), root), item.into_path());
            }
            Ok(_) => {}
            // A link to nowhere fails before the filter sees it, and is how Emacs locks a file.
            Err(error) if error.path().and_then(Path::file_name).is_some_and(is_ignored) => {}
            Err(error) => {
                return Err(BuildError::Failed(format!("{error}; mend or remove that file")));
            }
        }
    }
    Ok(files)
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>, BuildError> {
    fs::read(path).map_err(BuildError::io("read", path))
}

pub(super) fn read_if_there(path: &Path) -> Result<Option<Vec<u8>>, BuildError> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(BuildError::io("read", path)),
    }
}

/// Leaves a file that is right alone, so that no compiler or watcher takes it for new.
pub(super) fn write_if_changed(path: &Path, bytes: &[u8]) -> Result<(), BuildError> {
    let mut writes = Writes::default();
    writes.add(path, bytes)?;
    writes.commit().map(drop)
}

/// Files that are written aside and then renamed in one burst, so that a host deploys them together.
#[derive(Default)]
pub(super) struct Writes {
    ready: Vec<(tempfile::TempPath, PathBuf)>,
    paths: Vec<PathBuf>,
}

impl Writes {
    pub(super) fn add(&mut self, path: &Path, bytes: &[u8]) -> Result<(), BuildError> {
        if !fs::read(path).is_ok_and(|old| old == bytes) {
            self.write_aside(path, |file| file.write_all(bytes))?;
        }
        self.paths.push(path.to_owned());
        Ok(())
    }

    /// A copy has its source's time, so that one which is up to date need not be read.
    pub(super) fn copy(&mut self, source: &Path, path: &Path) -> Result<(), BuildError> {
        let stamp = |path: &Path| fs::metadata(path).and_then(|it| Ok((it.len(), it.modified()?)));
        let wanted = stamp(source).map_err(BuildError::io("read", source))?;
        if stamp(path).ok() != Some(wanted) {
            self.write_aside(path, |file| {
                io::copy(&mut fs::File::open(source)?, file)?;
                file.set_modified(wanted.1)
            })?;
        }
        self.paths.push(path.to_owned());
        Ok(())
    }

    /// Writes a dot-file beside `path`, which a host ignores.
    fn write_aside(
        &mut self,
        path: &Path,
        fill: impl FnOnce(&mut fs::File) -> io::Result<()>,
    ) -> Result<(), BuildError> {
        let write = || {
            let dir = path.parent().unwrap_or(Path::new("."));
            fs::create_dir_all(dir)?;
            // Made like any other file, so that it gets the usual permissions and not a temporary one's.
            let mut file = tempfile::Builder::new()
                .prefix(".tmp")
                .make_in(dir, |path| fs::File::create_new(path))?;
            fill(file.as_file_mut())?;
            Ok(file.into_temp_path())
        };
        self.ready.push((write().map_err(BuildError::io("write", path))?, path.to_owned()));
        Ok(())
    }

    /// Gives the paths of all the files, changed or not.
    pub(super) fn commit(self) -> Result<Vec<PathBuf>, BuildError> {
        for (mut file, path) in self.ready {
            // On Windows, `persist` cannot replace a file that a host is reading, and this can.
            fs::rename(&file, &path).map_err(BuildError::io("write", &path))?;
            file.disable_cleanup(true);
        }
        Ok(self.paths)
    }
}
