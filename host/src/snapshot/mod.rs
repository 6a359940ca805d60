//! A host's state as a value, and as bytes. `docs/formats.md` gives the format.

mod manifest;

use std::{
    collections::BTreeMap,
    io::{self, Read, Write},
    sync::Arc,
    time::Duration,
};

use lz4_flex::frame::{FrameDecoder, FrameEncoder};
pub(crate) use manifest::{
    Backlog, DeclaredFields, Deploys, Health, Hunt, Manifest, Memory, OpenAsk, Roster, Systems,
    Undone,
};
use sha2::{Digest as _, Sha256};

use crate::{
    text::printable,
    world::{Digest, Outline, World},
};

const MAGIC: &[u8; 8] = b"TWSNAP\r\n";
const VERSION: u32 = 1;

/// Why bytes are not a snapshot that this host can open.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SnapshotError {
    /// They are something else, or were cut short or altered.
    #[error("it is damaged ({0})")]
    Damaged(String),
    /// They are whole, and in this later version of the format.
    #[error("it is in format {0}, and this host reads up to {VERSION}; upgrade Tickwright")]
    Newer(u32),
}

fn damaged(why: impl std::fmt::Display) -> SnapshotError {
    SnapshotError::Damaged(printable(&why.to_string(), 300).into_owned())
}

/// All that a host needs to go on from one moment between ticks, apart from its plugins and assets.
pub struct Snapshot {
    pub(crate) manifest: Manifest,
    /// It may be a still.
    pub(crate) world: World,
    /// The files of the builds that ran, as far as they are at hand.
    pub(crate) files: BTreeMap<Digest, Arc<[u8]>>,
}

struct Hashing<W>(W, Sha256);

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&count| self.1.update(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Snapshot {
    /// The number of the next tick.
    pub fn tick(&self) -> u64 {
        self.manifest.tick
    }

    /// The world's seed.
    pub fn seed(&self) -> u64 {
        self.manifest.seed
    }

    /// When it was taken, as time since 1970 UTC.
    pub fn saved_at(&self) -> Duration {
        self.manifest.saved_at
    }

    /// The plugins that ran, each with the hash of its file.
    pub fn plugins(&self) -> &BTreeMap<String, Digest> {
        &self.manifest.deploys.builds
    }

    /// The full names of the migrations that the world has had.
    pub fn migrations(&self) -> impl Iterator<Item = &str> {
        self.manifest.deploys.migrations.iter().map(|name| &**name)
    }

    /// The full names of the systems that were switched off.
    pub fn disabled(&self) -> impl Iterator<Item = &str> {
        self.manifest.systems.memories.iter().filter(|(_, it)| it.disabled).map(|(name, _)| &**name)
    }

    /// The keys of the players who were there.
    pub fn players(&self) -> impl Iterator<Item = &str> {
        self.manifest.roster.present.values().map(|key| &**key)
    }

    /// Drops the builds that came with it, so that a restore cannot fall back on them.
    #[must_use]
    pub fn without_builds(self) -> Self {
        Self { files: BTreeMap::new(), ..self }
    }

    /// The world. The first call may take time by the entity.
    pub fn world(&mut self) -> &World {
        self.world.reindex();
        &self.world
    }

    /// Writes it in the present format. This reads the whole world, so keep it off the tick thread.
    pub fn write_to(&self, out: impl Write) -> io::Result<()> {
        let mut out = Hashing(out, Sha256::new());
        out.write_all(MAGIC)?;
        out.write_all(&VERSION.to_le_bytes())?;
        let (mut head, mut body) = (Vec::new(), FrameEncoder::new(out));
        ciborium::into_writer(&(&self.manifest, self.world.outline()), &mut head)
            .map_err(io::Error::other)?;
        body.write_all(&(head.len() as u64).to_le_bytes())?;
        body.write_all(&head)?;
        self.world.write_rows(&mut body)?;
        let Hashing(mut out, hash) = body.finish()?;
        out.write_all(&hash.finalize())?;
        out.flush()
    }

    /// Reads what [`Self::write_to`] wrote, in this release or an earlier one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, SnapshotError> {
        if !bytes.starts_with(&MAGIC[..bytes.len().min(MAGIC.len())]) {
            return Err(damaged("it does not begin as a snapshot does"));
        }
        let sealed = bytes
            .split_last_chunk()
            .filter(|(contents, hash)| Digest::of(contents).as_bytes() == *hash);
        let contents =
            sealed.and_then(|(contents, _)| contents.get(MAGIC.len()..)?.split_first_chunk());
        let (&version, body) =
            contents.ok_or_else(|| damaged("it is cut short, or its checksum is wrong"))?;
        match u32::from_le_bytes(version) {
            VERSION => Self::read_body(FrameDecoder::new(body)).map_err(damaged),
            later => Err(SnapshotError::Newer(later)),
        }
    }

    /// Checks that `bytes`, which this snapshot was written to, open and hold the same rows.
    pub(crate) fn verify(&self, bytes: &[u8]) -> io::Result<()> {
        let failed = |why: &dyn std::fmt::Display| {
            io::Error::other(format!("the snapshot does not read back, as {why}"))
        };
        let read = Self::from_bytes(bytes).map_err(|why| failed(&why))?;
        if read.world.checksums() != self.world.checksums() {
            return Err(failed(&"its rows differ"));
        }
        Ok(())
    }

    fn read_body(mut body: impl Read) -> io::Result<Self> {
        let (mut length, mut head) = ([0; 8], Vec::new());
        body.read_exact(&mut length)?;
        body.by_ref().take(u64::from_le_bytes(length)).read_to_end(&mut head)?;
        let (manifest, outline): (Manifest, Outline) =
            ciborium::from_reader(&head[..]).map_err(io::Error::other)?;
        let world = World::read(outline, &mut body)?;
        let memories = || manifest.systems.memories.values();
        let counts = memories()
            .flat_map(|it| [it.runs, it.overruns])
            .chain([manifest.tick, manifest.uptime.as_secs()]);
        if !world.accepts_lanes(memories().filter_map(|it| it.ids).chain(manifest.own_ids))
            || counts.max() >= Some(1 << 62)
        {
            return Err(io::Error::other("its ids or counts are out of range"));
        }
        Ok(Self { manifest, world, files: BTreeMap::new() })
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Snapshot").field("tick", &self.tick()).finish_non_exhaustive()
    }
}
