//! One file of a recording: a header, and checksummed records of entries.

use std::{
    fs::File,
    io::{self, BufReader, Read, Write},
    path::{Path, PathBuf},
};

use lz4_flex::frame::{FrameDecoder, FrameEncoder};

use super::entries::Entry;
use crate::{
    config::Rules,
    persistence::files::{StoreError, open_file, short_hash, shown},
};

pub(crate) const EXTENSION: &str = "twr";
const MAGIC: &[u8; 8] = b"TWREC\0\r\n";
const VERSION: u32 = 2;
/// A smaller record is not worth compressing.
const LEAST_COMPRESSED_BYTES: usize = 512;

pub(super) struct Writer {
    file: File,
    pub bytes: u64,
}

impl Writer {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        let mut file = File::create_new(path)?;
        file.write_all(
            &[&MAGIC[..], &VERSION.to_le_bytes(), &short_hash(&VERSION.to_le_bytes())].concat(),
        )?;
        Ok(Self { file, bytes: 0 })
    }

    /// Appends a record in one write, so that a killed process leaves whole records behind.
    pub(super) fn write(&mut self, entries: &[Entry]) -> io::Result<()> {
        let mut payload = vec![0];
        ciborium::into_writer(entries, &mut payload).map_err(io::Error::other)?;
        if payload.len() >= LEAST_COMPRESSED_BYTES {
            let mut compressed = FrameEncoder::new(vec![1]);
            compressed.write_all(&payload[1..])?;
            payload = compressed.finish()?;
        }
        let length = (payload.len() as u64).to_le_bytes();
        let record = [&length[..], &short_hash(&length), &short_hash(&payload), &payload].concat();
        self.bytes += record.len() as u64;
        self.file.write_all(&record)
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        self.file.sync_all()
    }
}

pub(crate) struct Reader {
    path: PathBuf,
    file: BufReader<File>,
    pub bytes: u64,
    /// Whether it ends in the middle of a record, as after a crash.
    pub is_cut_short: bool,
    pub rules: Rules,
}

impl Reader {
    pub(crate) fn open(path: &Path) -> Result<Self, StoreError> {
        let file = BufReader::new(open_file(path).map_err(StoreError::io("read", path))?);
        let (path_buf, rules) = (path.to_owned(), Rules::Present);
        let mut reader = Self { path: path_buf, file, bytes: 0, is_cut_short: false, rules };
        let Some(header) = reader.take(16)? else { return Ok(reader) };
        if !header.starts_with(MAGIC) || header[12..] != short_hash(&header[8..12]) {
            return Err(reader.damaged("it does not begin as a recording does"));
        }
        match bytemuck::pod_read_unaligned(&header[8..12]) {
            1 => Ok(Self { rules: Rules::Format1, ..reader }),
            VERSION => Ok(reader),
            later => Err(StoreError(format!(
                "`{}` is in format {later}, and this host reads up to {VERSION}; upgrade Tickwright",
                shown(path)
            ))),
        }
    }

    pub(crate) fn damaged(&self, why: impl std::fmt::Display) -> StoreError {
        let why = crate::util::text::printable(&why.to_string(), 300).into_owned();
        StoreError(format!(
            "`{}` is damaged before byte {} ({why}); replay a folder with just the other segments",
            shown(&self.path),
            self.bytes
        ))
    }

    /// The next `length` bytes, or `None` if the file ends before.
    fn take(&mut self, length: u64) -> Result<Option<Vec<u8>>, StoreError> {
        let mut bytes = Vec::new();
        self.file
            .by_ref()
            .take(length)
            .read_to_end(&mut bytes)
            .map_err(StoreError::io("read", &self.path))?;
        self.bytes += bytes.len() as u64;
        self.is_cut_short |= !bytes.is_empty() && (bytes.len() as u64) < length;
        Ok(Some(bytes).filter(|it| it.len() as u64 == length))
    }

    /// The entries of the next record, or `None` at the end.
    pub(crate) fn next_record(&mut self) -> Result<Option<Vec<Entry>>, StoreError> {
        let Some(header) = self.take(16)? else { return Ok(None) };
        let is_sound = header[8..12] == short_hash(&header[..8]);
        let payload =
            if is_sound { self.take(bytemuck::pod_read_unaligned(&header[..8]))? } else { None };
        let Some(payload) = payload.filter(|payload| header[12..] == short_hash(payload)) else {
            // After a loss of power, a file can end in zeros.
            self.is_cut_short = true;
            let is_the_end =
                self.file.by_ref().bytes().all(|byte| byte.is_ok_and(|byte| byte == 0));
            return if is_the_end { Ok(None) } else { Err(self.damaged("a checksum is wrong")) };
        };
        let entries = match payload.split_first() {
            Some((1, compressed)) => ciborium::from_reader(FrameDecoder::new(compressed)),
            _ => ciborium::from_reader(payload.get(1..).unwrap_or_default()),
        };
        entries.map(Some).map_err(|error| self.damaged(error))
    }
}
