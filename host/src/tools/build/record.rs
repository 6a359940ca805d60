//! Which project wrote each file of an output folder, so that a build replaces only its own.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use serde::{Deserialize, Serialize};

use super::{BuildError, files};
use crate::util::digest::Digest;

const FILE: &str = ".tickwright-build.json";

/// A project is known by its folder's name, or else by its plugins. Neither holds a path of this machine.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(super) struct Author {
    pub project: String,
    pub plugins: BTreeSet<String>,
}

#[derive(Deserialize, Serialize)]
struct Written {
    author: Author,
    /// By path, the hash of what was written.
    files: BTreeMap<String, String>,
}

/// Where a file of the folder came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Own,
    /// This project wrote it, and somebody has changed it since.
    Edited,
    /// It is in a folder with no record and only this project's plugins, as the first release left it.
    PerhapsOwn,
    Other,
}

pub(super) struct Record {
    own: Written,
    others: Vec<Written>,
    is_perhaps_own: bool,
}

fn hash(bytes: &[u8]) -> String {
    Digest::of(bytes).to_string()
}

impl Record {
    /// A damaged record counts as none, which errs towards keeping files.
    pub(super) fn read(out: &Path, author: Author) -> Result<Self, BuildError> {
        let bytes = files::read_if_there(&out.join(FILE))?;
        let all: Vec<Written> =
            bytes.as_ref().and_then(|it| serde_json::from_slice(it).ok()).unwrap_or_default();
        let is_own = |it: &Written| {
            it.author.plugins.is_subset(&author.plugins)
                || (it.author.project == author.project
                    && !it.author.plugins.is_disjoint(&author.plugins))
        };
        let (own, others): (Vec<_>, Vec<_>) = all.into_iter().partition(is_own);
        let paths = fs::read_dir(out).into_iter().flatten().flatten().map(|it| it.path());
        let plugins: BTreeSet<String> = paths
            .filter(|it| it.extension() == Some("wasm".as_ref()))
            .filter_map(|it| Some(it.file_stem()?.to_string_lossy().into_owned()))
            .collect();
        let is_perhaps_own =
            bytes.is_none() && !plugins.is_empty() && plugins.is_subset(&author.plugins);
        let files = own.into_iter().flat_map(|it| it.files).collect();
        Ok(Self { own: Written { author, files }, others, is_perhaps_own })
    }

    pub(super) fn origin(&self, path: &str, contents: &[u8]) -> Origin {
        match self.own.files.get(path) {
            Some(_) if self.has_written(path, contents) => Origin::Own,
            Some(_) => Origin::Edited,
            None if self.is_perhaps_own => Origin::PerhapsOwn,
            None => Origin::Other,
        }
    }

    /// Whether this is what the project last wrote there.
    pub(super) fn has_written(&self, path: &str, contents: &[u8]) -> bool {
        self.own.files.get(path) == Some(&hash(contents))
    }

    pub(super) fn note(&mut self, path: &str, contents: &[u8]) {
        self.own.files.insert(path.to_owned(), hash(contents));
        for other in &mut self.others {
            other.files.remove(path);
        }
    }

    pub(super) fn write(mut self, out: &Path) -> Result<(), BuildError> {
        self.others.push(self.own);
        self.others.retain(|it| !it.files.is_empty());
        self.others.sort_by(|a, b| a.author.plugins.cmp(&b.author.plugins));
        let text = serde_json::to_vec_pretty(&self.others).expect("it has only text");
        files::write_if_changed(&out.join(FILE), &text)
    }
}
