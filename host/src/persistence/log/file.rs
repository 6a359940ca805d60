//! One file of the log: a header, and checksummed entries.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use twox_hash::XxHash3_64;

use crate::persistence::files::{StoreError, open_file, short_hash, shown, sync_folder_of};

pub(in crate::persistence) const EXTENSION: &str = "twl";
const MAGIC: &[u8; 8] = b"TWLOG\0\r\n";
const VERSION: u32 = 1;
const FILE_HEADER_BYTES: usize = 24;
/// It begins each entry, so that those after a damaged one can be found.
const ENTRY_MAGIC: &[u8; 4] = b"TWLE";
const ENTRY_HEADER_BYTES: usize = 32;

fn sealed(parts: &[&[u8]]) -> Vec<u8> {
    let contents = parts.concat();
    [&contents[..], &short_hash(&contents)].concat()
}

/// What follows `magic`, if the check at the end is right.
fn unsealed<'a>(bytes: &'a [u8], magic: &[u8]) -> Option<&'a [u8]> {
    let (contents, check) = bytes.split_last_chunk()?;
    contents.strip_prefix(magic).filter(|_| short_hash(contents) == *check)
}

struct EntryHeader {
    tick: u64,
    length: u64,
    hash: u64,
}

impl EntryHeader {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let fields = unsealed(bytes, ENTRY_MAGIC)?;
        let [tick, length, hash] = bytemuck::try_pod_read_unaligned(fields).ok()?;
        Some(Self { tick, length, hash })
    }
}

/// The file is made by the first entry.
pub(super) struct Writer {
    path: PathBuf,
    file: Option<File>,
    /// Of the file, up to the end of its last entry that is on disk.
    pub length: u64,
    /// That entry's hash, or before any the fingerprint of the state that the file follows. It seeds
    /// the next hash, so that no entry passes for one that follows another.
    hash: u64,
}

impl Writer {
    pub(super) fn new(dir: &Path, number: u64, fingerprint: u64) -> Self {
        let path = dir.join(format!("log-{number:08}.{EXTENSION}"));
        Self { path, file: None, length: 0, hash: fingerprint }
    }

    /// Whether it, or its folder, has been deleted.
    pub(super) fn is_gone(&self) -> bool {
        let must_exist = if self.length > 0 { Some(&*self.path) } else { self.path.parent() };
        must_exist.is_some_and(|it| it.try_exists().is_ok_and(|exists| !exists))
    }

    /// Returns once the entry is on disk. After a failure, the next one is written in its place.
    pub(super) fn append(&mut self, tick: u64, payload: &[u8]) -> Result<(), StoreError> {
        let hash = XxHash3_64::oneshot_with_seed(self.hash, payload);
        let mut header = Vec::new();
        if self.length == 0 {
            header = sealed(&[MAGIC, &VERSION.to_le_bytes(), &self.hash.to_le_bytes()]);
        }
        let fields = [tick, payload.len() as u64, hash].map(u64::to_le_bytes);
        header.extend(sealed(&[ENTRY_MAGIC, fields.as_flattened()]));
        self.write(&header, payload).map_err(StoreError::io("write", &self.path))?;
        self.length += (header.len() + payload.len()) as u64;
        self.hash = hash;
        Ok(())
    }

    fn write(&mut self, header: &[u8], payload: &[u8]) -> io::Result<()> {
        let mut file = match self.file.take() {
            Some(file) => file,
            None => {
                let mut file =
                    File::options().create(true).truncate(false).write(true).open(&self.path)?;
                file.set_len(self.length)?;
                file.seek(SeekFrom::End(0))?;
                sync_folder_of(&self.path)?;
                file
            }
        };
        let written = file.write_all(header).and_then(|()| file.write_all(payload));
        // A part of an entry would keep the room that a snapshot needs.
        written.and_then(|()| file.sync_data()).inspect_err(|_| _ = file.set_len(self.length))?;
        // Only a restart reads the log. In the page cache it would push out what is in use, and each
        // entry would wait for fresh pages.
        #[cfg(target_os = "linux")]
        {
            _ = rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed);
        }
        self.file = Some(file);
        Ok(())
    }
}

pub(super) struct Reader {
    path: PathBuf,
    file: BufReader<File>,
    /// Where the last entry that was taken ends.
    taken: u64,
    /// As in [`Writer`]. `None` if the file's header is not sound.
    hash: Option<u64>,
    /// Whether the file ended in the middle of something.
    is_cut_short: bool,
}

/// What a file holds after the last entry that was taken.
pub(super) struct Remainder {
    pub bytes: u64,
    /// Of the last entry whose header is whole.
    pub last_tick: Option<u64>,
    /// Whether it is only the beginning of one entry, as a crash leaves behind.
    pub is_cut_short: bool,
}

impl Reader {
    pub(super) fn open(path: &Path) -> Result<Self, StoreError> {
        let file = BufReader::new(open_file(path).map_err(StoreError::io("read", path))?);
        let mut reader =
            Self { path: path.to_owned(), file, taken: 0, hash: None, is_cut_short: false };
        let header = reader.read(FILE_HEADER_BYTES as u64)?.unwrap_or_default();
        if let Some((&version, rest)) = unsealed(&header, MAGIC).and_then(<[u8]>::split_first_chunk)
        {
            let version = u32::from_le_bytes(version);
            if version > VERSION {
                return Err(StoreError(format!(
                    "the log `{}` is in format {version}, and this host reads up to {VERSION}; upgrade Tickwright",
                    shown(path)
                )));
            }
            reader.hash = rest.try_into().ok().map(u64::from_le_bytes);
            reader.taken = FILE_HEADER_BYTES as u64;
        }
        Ok(reader)
    }

    /// Whether its first entry follows the state with this fingerprint.
    pub(super) fn follows(&self, fingerprint: u64) -> bool {
        self.hash == Some(fingerprint)
    }

    /// The next `length` bytes, or `None` if the file ends before.
    fn read(&mut self, length: u64) -> Result<Option<Vec<u8>>, StoreError> {
        let mut bytes = Vec::new();
        let mut part = self.file.by_ref().take(length);
        part.read_to_end(&mut bytes).map_err(StoreError::io("read", &self.path))?;
        self.is_cut_short = (bytes.len() as u64) < length;
        Ok(Some(bytes).filter(|_| !self.is_cut_short))
    }

    /// What `decode` makes of the next entry's payload, or `None` if there is no sound one.
    pub(super) fn next<T>(
        &mut self,
        decode: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Result<Option<T>, StoreError> {
        let header = self.read(ENTRY_HEADER_BYTES as u64)?.and_then(|it| EntryHeader::parse(&it));
        let Some((header, seed)) = header.zip(self.hash) else { return Ok(None) };
        let payload = self.read(header.length)?;
        let sound = payload.filter(|it| XxHash3_64::oneshot_with_seed(seed, it) == header.hash);
        let Some(decoded) = sound.and_then(|it| decode(&it)) else { return Ok(None) };
        self.taken += ENTRY_HEADER_BYTES as u64 + header.length;
        self.hash = Some(header.hash);
        Ok(Some(decoded))
    }

    pub(super) fn remainder(mut self) -> Result<Remainder, StoreError> {
        let mut rest = Vec::new();
        let read = self
            .file
            .seek(SeekFrom::Start(self.taken))
            .and_then(|_| self.file.read_to_end(&mut rest));
        read.map_err(StoreError::io("read", &self.path))?;
        let last = rest.windows(ENTRY_HEADER_BYTES).rev().find_map(EntryHeader::parse);
        Ok(Remainder {
            bytes: rest.len() as u64,
            last_tick: last.map(|it| it.tick),
            is_cut_short: self.is_cut_short,
        })
    }
}
