//! Reads a plugin folder, without reading again what has not changed.

use std::{
    collections::BTreeMap,
    fs::{self, File, Metadata},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use walkdir::WalkDir;

use crate::{
    config::Limits,
    util::{digest::Digest, text::printable},
};

pub(super) const ASSETS_FOLDER: &str = "assets";
const MAX_CONFIG_BYTES: u64 = 1 << 20;
const MAX_PLUGINS: usize = 1024;
const MAX_ASSETS: usize = 65_536;
/// File systems keep times this coarsely, so a file this fresh may change and keep its stamp.
const STAMP_PRECISION: Duration = Duration::from_secs(2);

/// What a file of the folder is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FileKey {
    Config,
    Asset(String),
    Plugin(String),
}

#[derive(Clone, Debug)]
pub(super) struct Contents {
    pub bytes: Arc<[u8]>,
    pub sha256: Digest,
}

impl PartialEq for Contents {
    fn eq(&self, other: &Self) -> bool {
        self.sha256 == other.sha256
    }
}

/// Every file with its contents, or with why it cannot be read.
pub(super) type Listing = BTreeMap<FileKey, Result<Contents, String>>;

/// What changes whenever a file is written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    len: u64,
    modified: Option<SystemTime>,
    /// A copy can keep the time of modification, but not this and `changed_nanos`.
    inode: u64,
    changed_nanos: i128,
}

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let (inode, changed_nanos) = {
            use std::os::unix::fs::MetadataExt;
            (
                metadata.ino(),
                i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec()),
            )
        };
        #[cfg(not(unix))]
        let (inode, changed_nanos) = (0, 0);
        Self { len: metadata.len(), modified: metadata.modified().ok(), inode, changed_nanos }
    }

    fn is_settled(&self) -> bool {
        self.modified.is_some_and(|at| {
            at.elapsed().unwrap_or_else(|ahead| ahead.duration()) > STAMP_PRECISION
        })
    }
}

pub(super) struct Scanner {
    pub dir: PathBuf,
    pub config: PathBuf,
    known: BTreeMap<FileKey, (Stamp, Contents)>,
}

fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

impl Scanner {
    pub(super) fn new(dir: PathBuf, config: PathBuf) -> Self {
        Self { dir, config, known: BTreeMap::new() }
    }

    pub(super) fn scan(&mut self, limits: &Limits) -> io::Result<Listing> {
        let mut listing = Listing::new();
        for item in fs::read_dir(&self.dir)? {
            let path = item?.path();
            let name = path
                .file_stem()
                .filter(|&stem| !is_hidden(stem) && path.extension() == Some("wasm".as_ref()));
            let Some(name) = name.map(|name| name.to_string_lossy().into_owned()) else { continue };
            if listing.len() == MAX_PLUGINS {
                return Err(io::Error::other(format!("it holds more than {MAX_PLUGINS} plugins")));
            }
            let remedy = "carry fewer assets in it, or raise `limits.plugin_mb`";
            self.read(
                FileKey::Plugin(name),
                &path,
                u64::from(limits.plugin_mb) << 20,
                remedy,
                &mut listing,
            );
        }
        self.scan_assets(limits, &mut listing)?;
        if let Some(config) = self.scan_config() {
            listing.insert(FileKey::Config, config);
        }
        self.known.retain(|entry, _| listing.contains_key(entry));
        Ok(listing)
    }

    pub(super) fn scan_config(&mut self) -> Option<Result<Contents, String>> {
        let mut listing = Listing::new();
        self.read(
            FileKey::Config,
            &self.config.clone(),
            MAX_CONFIG_BYTES,
            "shorten it",
            &mut listing,
        );
        listing.remove(&FileKey::Config)
    }

    fn scan_assets(&mut self, limits: &Limits, listing: &mut Listing) -> io::Result<()> {
        let root = self.dir.join(ASSETS_FOLDER);
        let mut room = u64::from(limits.assets_mb) << 20;
        let walk =
            WalkDir::new(&root).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
        for (count, item) in walk.filter_entry(|item| !is_hidden(item.file_name())).enumerate() {
            if count == MAX_ASSETS {
                return Err(io::Error::other(format!(
                    "`{ASSETS_FOLDER}` holds more than {MAX_ASSETS} files and folders"
                )));
            }
            let path = match &item {
                Ok(item) if item.file_type().is_dir() => continue,
                Ok(item) => item.path(),
                Err(error)
                    if error.io_error().is_some_and(|it| it.kind() == io::ErrorKind::NotFound) =>
                {
                    continue;
                }
                Err(error) => error.path().unwrap_or(&root),
            };
            let parts =
                path.strip_prefix(&root).unwrap_or(path).iter().map(|part| part.to_string_lossy());
            let entry = FileKey::Asset(parts.collect::<Vec<_>>().join("/"));
            let remedy = "the assets together must stay within `limits.assets_mb`";
            room = room.saturating_sub(self.read(entry, path, room, remedy, listing));
        }
        Ok(())
    }

    /// Lists the file if it is there, and gives its size.
    fn read(
        &mut self,
        entry: FileKey,
        path: &Path,
        limit: u64,
        remedy: &str,
        listing: &mut Listing,
    ) -> u64 {
        let read = self.read_changed(&entry, path, limit);
        let size = read.as_ref().map_or(0, |contents| contents.bytes.len() as u64);
        let shown = || printable(&path.to_string_lossy(), 400).into_owned();
        let read = match read {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return 0,
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                Err(format!("`{}` is too big; {remedy}", shown()))
            }
            read => read.map_err(|error| format!("cannot read `{}`: {error}", shown())),
        };
        listing.insert(entry, read);
        size
    }

    fn read_changed(&mut self, entry: &FileKey, path: &Path, limit: u64) -> io::Result<Contents> {
        let metadata = fs::metadata(path)?;
        // Opening a pipe or a device could block for ever.
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file; rename or remove it"));
        }
        if metadata.len() > limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let stamp = Stamp::of(&metadata);
        if let Some((_, contents)) = self.known.get(entry).filter(|(known, _)| *known == stamp) {
            return Ok(contents.clone());
        }
        let (settled, mut bytes) =
            (stamp.is_settled(), Vec::with_capacity(metadata.len() as usize));
        File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
        let contents = Contents { sha256: Digest::of(&bytes), bytes: bytes.into() };
        if settled {
            self.known.insert(entry.clone(), (stamp, contents.clone()));
        }
        Ok(contents)
    }
}
