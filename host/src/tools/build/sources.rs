//! Notices when anything that a build depends on has changed.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{Built, Language, files, python::VENVS};

const MAX_SOURCES: usize = 100_000;

type Stamp = Option<(u64, Option<SystemTime>)>;

/// The files of some folders, and whatever else a build read, as they were when last looked at.
#[doc(hidden)]
#[derive(Debug)]
pub struct Sources {
    folders: Vec<PathBuf>,
    inputs: Vec<PathBuf>,
    stamps: BTreeMap<PathBuf, Stamp>,
}

fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).ok().map(|it| (it.len(), it.modified().ok()))
}

impl Sources {
    pub fn new(folders: Vec<PathBuf>) -> Self {
        let mut sources = Self { folders, inputs: Vec::new(), stamps: BTreeMap::new() };
        sources.have_changed();
        sources
    }

    /// Looks again.
    pub fn have_changed(&mut self) -> bool {
        let mut paths: Vec<PathBuf> =
            self.folders.iter().flat_map(|it| files::authored(it)).take(MAX_SOURCES).collect();
        // An installer changes its folder, which matters most after a build that lacked a package.
        let scripts = paths.iter().filter(|it| {
            Language::of_marker(it)
                .is_some_and(|it| matches!(it.sdk(), Language::JavaScript | Language::Python))
        });
        let installed = |script: &PathBuf| {
            ["node_modules", VENVS[0], VENVS[1]].map(|it| script.with_file_name(it))
        };
        paths.extend(scripts.flat_map(installed).collect::<Vec<_>>());
        let all = paths.into_iter().chain(self.inputs.iter().cloned());
        let stamps =
            all.map(|path| (stamp(&path), path)).map(|(stamp, path)| (path, stamp)).collect();
        std::mem::replace(&mut self.stamps, stamps) != self.stamps
    }

    /// Also watches what this build read.
    pub fn follow(&mut self, built: &Built) {
        for input in
            built.inputs.iter().filter(|it| !self.stamps.contains_key(*it)).collect::<Vec<_>>()
        {
            self.stamps.insert(input.clone(), stamp(input));
            self.inputs.push(input.clone());
        }
    }
}
