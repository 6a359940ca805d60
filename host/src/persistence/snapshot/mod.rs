//! A host's state as a value, and as bytes.

mod blocks;
mod characters;
mod manifest;
mod world;

use std::{
    collections::BTreeMap,
    io::{self, Read, Write},
    sync::Arc,
    time::Duration,
};

use lz4_flex::frame::{FrameDecoder, FrameEncoder};
use sha2::{Digest as _, Sha256};

pub(super) use self::{
    blocks::{BlockKey, Blocks},
    characters::SavedLease,
};
use self::{characters::SavedCharacters, manifest::Manifest, world::WorldHeader};
use crate::{
    config::Config,
    data::{
        schema::Entity,
        world::{FrozenWorld, World, WorldState},
    },
    players::admission::UsedTickets,
    simulation::{Characters, Simulation, State},
    systems::{
        executor::{FaultStates, SystemStates},
        release::Release,
    },
    util::{digest::Digest, text::printable},
};

const MAGIC: &[u8; 8] = b"TWSNAP\r\n";
const VERSION: u32 = 2;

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
    pub(super) manifest: Manifest,
    world: WorldState,
    characters: Characters,
    /// The same as a live world, once somebody has asked for that.
    indexed: Option<World>,
    /// The files of the builds that ran, as far as they are at hand.
    pub(super) files: BTreeMap<Digest, Arc<[u8]>>,
}

/// What a host starts from, before its first deploy.
#[derive(Default)]
pub(crate) struct InitialState {
    pub state: State,
    pub world: World,
    /// It has no builds, and only what the next release inherits.
    pub release: Release,
    pub systems: SystemStates,
    pub used_tickets: UsedTickets,
}

impl InitialState {
    /// An empty world.
    pub(crate) fn new(seed: u64) -> Self {
        Self { state: State { seed, ..State::default() }, ..Self::default() }
    }
}

/// What a snapshot's host was running, for the first deploy to compare with or fall back on.
pub(crate) struct SavedRun {
    /// `None` if this host cannot read it.
    pub config: Option<Config>,
    pub faults: FaultStates,
    /// The files of its builds, as far as they are at hand.
    pub files: BTreeMap<Digest, Arc<[u8]>>,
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
    /// It shares its rows with the world, and has no used tickets yet.
    pub(crate) fn of(simulation: &Simulation) -> Self {
        let files = simulation.release().artifacts.files();
        Self {
            manifest: Manifest::of(simulation),
            world: simulation.world().state(),
            characters: simulation.state().characters.clone(),
            indexed: None,
            files: files.map(|file| (file.sha256, file.wasm.clone())).collect(),
        }
    }

    pub(crate) fn with_used_tickets(mut self, used: UsedTickets) -> Self {
        self.manifest.used_tickets = used.into();
        self
    }

    /// Converts it to run-time state. That takes time by the entity.
    pub(crate) fn unpack(self) -> (InitialState, SavedRun) {
        let world = self.indexed.unwrap_or_else(|| World::from_state(&self.world));
        self.manifest.unpack(world, self.characters, self.files)
    }

    pub(super) fn rows(&self) -> &FrozenWorld {
        &self.world.rows
    }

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
        self.manifest.systems.states.iter().filter(|(_, it)| it.disabled).map(|(name, _)| &**name)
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
        self.indexed.get_or_insert_with(|| World::from_state(&self.world))
    }

    /// Writes it in the present format. This reads the whole world, so keep it off the tick thread.
    pub fn write_to(&self, out: impl Write) -> io::Result<()> {
        let mut out = Hashing(out, Sha256::new());
        out.write_all(MAGIC)?;
        out.write_all(&VERSION.to_le_bytes())?;
        let mut body = FrameEncoder::new(out);
        for (_, block) in self.blocks()?.0 {
            body.write_all(&block)?;
        }
        let Hashing(mut out, hash) = body.finish()?;
        out.write_all(&hash.finalize())?;
        out.flush()
    }

    pub(super) fn blocks(&self) -> io::Result<Blocks> {
        let WorldState { rows, ledgers, .. } = &self.world;
        let entries: Vec<_> = ledgers.iter().map(|it| world::ledger_entries(rows, it)).collect();
        let header = WorldHeader::of(&self.world, &entries, SavedCharacters::of(&self.characters));
        let (mut head, mut blocks) = (vec![0; size_of::<u64>()], Blocks::default());
        ciborium::into_writer(&(&self.manifest, header), &mut head).map_err(io::Error::other)?;
        let length = (head.len() - size_of::<u64>()) as u64;
        head[..size_of::<u64>()].copy_from_slice(&length.to_le_bytes());

        blocks.push(BlockKey::new(BlockKey::HEAD, 0, 0), head.into());
        world::add_rows(rows, &mut blocks);
        for (number, entries) in (0..).zip(entries) {
            blocks.push(BlockKey::new(BlockKey::LEDGERS, number, 0), entries.into());
        }
        characters::add_data(&self.characters, &mut blocks);
        Ok(blocks)
    }

    /// The later state that a log has made of this one's body, with the tickets used in between.
    pub(super) fn followed_by(&self, body: impl Read, used: UsedTickets) -> io::Result<Self> {
        let mut later = Self::read_body(body)?;
        later.manifest.used_tickets = self.manifest.used_tickets.clone();
        later.manifest.used_tickets.extend(used);
        Ok(later)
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
            // The second has only more fields, types and names, which an older host would lose or misread.
            1..=VERSION => Self::read_body(FrameDecoder::new(body)).map_err(damaged),
            later => Err(SnapshotError::Newer(later)),
        }
    }

    /// Checks that `bytes`, which this snapshot was written to, open and hold the same rows.
    pub(super) fn verify(&self, bytes: &[u8]) -> io::Result<()> {
        let failed = |why: &dyn std::fmt::Display| {
            io::Error::other(format!("the snapshot does not read back, as {why}"))
        };
        let read = Self::from_bytes(bytes).map_err(|why| failed(&why))?;
        if read.rows().checksums() != self.rows().checksums() {
            return Err(failed(&"its rows differ"));
        }
        Ok(())
    }

    fn read_body(mut body: impl Read) -> io::Result<Self> {
        let (mut length, mut head) = ([0; 8], Vec::new());
        body.read_exact(&mut length)?;
        body.by_ref().take(u64::from_le_bytes(length)).read_to_end(&mut head)?;
        let (manifest, mut header): (Manifest, WorldHeader) =
            ciborium::from_reader(&head[..]).map_err(io::Error::other)?;
        let characters = std::mem::take(&mut header.characters);
        let world = world::read(header, &mut body)?;
        let characters = characters.read(&mut body)?;
        let lanes = manifest.id_lanes().chain(characters.lanes.values().map(|it| Entity(it.next)));
        if !world::accepts_lanes(&world, lanes) || manifest.has_counts_near_overflow() {
            return Err(io::Error::other("its ids or counts are out of range"));
        }
        Ok(Self { manifest, world, characters, indexed: None, files: BTreeMap::new() })
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Snapshot").field("tick", &self.tick()).finish_non_exhaustive()
    }
}
