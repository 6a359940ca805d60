use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use super::BuildError;

/// The result of a build, in memory.
#[derive(Clone, Debug)]
pub struct Built {
    pub(super) plugins: BTreeMap<String, Vec<u8>>,
    pub(super) project: PathBuf,
}

impl Built {
    /// Each plugin's name and the bytes of its file.
    pub fn plugins(&self) -> &BTreeMap<String, Vec<u8>> {
        &self.plugins
    }

    /// Writes the plugins and the project's `tickwright.toml` and `assets/` into `out`, and gives
    /// their paths. Other files there stay.
    ///
    /// Changed files are written aside and then renamed in one burst, so that a host that watches
    /// `out` deploys them together.
    pub fn write_to(&self, out: &Path) -> Result<Vec<PathBuf>, BuildError> {
        let (mut paths, mut ready) = (Vec::new(), Vec::new());
        let mut put = |name: &Path, bytes: &[u8]| -> Result<(), BuildError> {
            let path = out.join(name);
            if !fs::read(&path).is_ok_and(|old| old == bytes) {
                ready.push((
                    write_aside(&path, bytes).map_err(BuildError::io("write", &path))?,
                    path.clone(),
                ));
            }
            paths.push(path);
            Ok(())
        };
        for (name, component) in &self.plugins {
            put(Path::new(&format!("{name}.wasm")), component)?;
        }
        for root in ["tickwright.toml", "assets"]
            .map(|name| self.project.join(name))
            .iter()
            .filter(|root| root.exists())
        {
            for item in WalkDir::new(root).follow_links(true) {
                let item = item.map_err(|error| BuildError::io("read", root)(error.into()))?;
                if item.file_type().is_file() {
                    let bytes =
                        fs::read(item.path()).map_err(BuildError::io("read", item.path()))?;
                    put(item.path().strip_prefix(&self.project).unwrap_or(item.path()), &bytes)?;
                }
            }
        }
        for (file, path) in ready {
            file.persist(&path).map_err(|error| BuildError::io("write", &path)(error.error))?;
        }
        Ok(paths)
    }
}

/// Leaves a file that is right alone, so that no compiler or watcher takes it for new.
pub(super) fn write_if_changed(path: &Path, bytes: &[u8]) -> Result<(), BuildError> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    write_aside(path, bytes)
        .and_then(|file| Ok(file.persist(path)?))
        .map_err(BuildError::io("write", path))
}

/// Writes a dot-file beside `path`, which a host ignores.
fn write_aside(path: &Path, bytes: &[u8]) -> std::io::Result<tempfile::TempPath> {
    let dir = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(dir)?;
    // Made like any other file, so that it gets the usual permissions and not a temporary one's.
    let mut file =
        tempfile::Builder::new().prefix(".tmp").make_in(dir, |path| fs::File::create_new(path))?;
    file.write_all(bytes)?;
    Ok(file.into_temp_path())
}
