//! Taking snapshots and notes of a host, and running one from such notes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Deployed, Host};
use crate::{
    clock::TickSlot,
    config::Config,
    deploy::Deploy,
    journal::{Circumstances, Input},
    overload::LoadState,
    rejection::Rejection,
    snapshot::{Manifest, Snapshot},
    system::Assets,
    world::{Digest, World},
};

/// Something that happened to a host that is being recorded.
pub(crate) enum Note {
    Input(Input),
    Deploy(Box<Shipment>),
    Tick(Circumstances),
}

/// All that ran after a deploy.
pub(crate) struct Shipment {
    pub files: BTreeMap<String, (Digest, Arc<[u8]>)>,
    pub config: Arc<Config>,
    pub assets: Arc<Assets>,
    /// Those that count as done, apart from the ones that this deploy ran.
    pub migrations: BTreeSet<Arc<str>>,
    pub prune: bool,
    /// Faulty systems got another try.
    pub reprieve: bool,
}

impl Host {
    /// The state as of now. It shares its rows with the world, so it is quick however large that is.
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = self.snapshot_without_tickets();
        snapshot.manifest.used_tickets = self.door.used_tickets();
        snapshot
    }

    pub(crate) fn snapshot_without_tickets(&self) -> Snapshot {
        let manifest = Manifest {
            tick: self.ticks,
            uptime: self.uptime,
            seed: self.seed,
            saved_at: self.clock.utc(),
            ticked_at: self.utc,
            config: self.config().to_json(),
            deploys: self.release.save(),
            systems: self.executor.save(),
            roster: self.roster.clone(),
            asks: self.asks.clone(),
            own_ids: self.own_ids,
            used_tickets: Default::default(),
        };
        let files =
            self.release.lineup.files().map(|(_, sha256, wasm)| (sha256, wasm.clone())).collect();
        Snapshot { manifest, world: self.world.still(), files }
    }

    /// The rows as of now, for another thread to read.
    pub(crate) fn still(&self) -> World {
        self.world.still_of_rows()
    }

    /// Counts deploys and switches, which should outlast a crash.
    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    pub(crate) fn shipment(&self, deployed: &Deployed) -> Shipment {
        let (lineup, history) = (&self.release.lineup, &self.release.history);
        Shipment {
            files: lineup
                .files()
                .map(|(name, sha256, wasm)| (name.to_owned(), (sha256, wasm.clone())))
                .collect(),
            config: lineup.config.clone(),
            assets: lineup.assets.clone(),
            migrations: history
                .migrations
                .iter()
                .filter(|&name| !deployed.migrations.iter().any(|it| **it == **name))
                .cloned()
                .collect(),
            prune: !deployed.pruned.is_empty(),
            reprieve: deployed.config_changed,
        }
    }

    /// The notes since the last call. From the first call on, they are kept.
    pub(crate) fn take_notes(&mut self) -> Vec<Note> {
        self.journal.replace(Vec::new()).unwrap_or_default()
    }

    pub(crate) fn stop_taking_notes(&mut self) {
        self.journal = None;
    }

    pub(crate) fn replay_deploy(&mut self, shipment: Shipment) -> Result<(), Rejection> {
        let mut deploy = Deploy::new()
            .force()
            .config(Config::clone(&shipment.config))
            .assets(Assets::clone(&shipment.assets));
        deploy
            .plugins
            .extend(self.release.lineup.files().map(|(name, ..)| (name.to_owned(), None)));
        deploy
            .plugins
            .extend(shipment.files.into_iter().map(|(name, (_, wasm))| (name, Some(wasm))));
        let staging = self.deployer.stage_replayed(&deploy, shipment.migrations, shipment.prune)?;
        self.take_inputs();
        // The config may have changed only in what a recording leaves out.
        if shipment.reprieve {
            self.executor.reprieve();
        }
        staging.wait().map(drop)
    }

    pub(crate) fn replay_tick(
        &mut self,
        Circumstances { real_time, utc, level, multiplier, chances, .. }: Circumstances,
    ) {
        let mut slot = self.next_slot();
        slot.real_time = real_time;
        self.run_tick(&mut slot, (utc, LoadState { level, multiplier }), Some(Arc::new(chances)));
    }

    pub(super) fn note_tick(&mut self, slot: &TickSlot) {
        let Some(journal) = &mut self.journal else { return };
        let chances = self
            .report
            .systems
            .iter()
            .filter_map(|it| Some((it.name.to_string(), it.chance.clone()?)))
            .collect();
        let LoadState { level, multiplier } = self.report.load;
        journal.push(Note::Tick(Circumstances {
            tick: self.report.tick,
            real_time: slot.real_time,
            utc: self.utc,
            level,
            multiplier,
            chances,
        }));
    }
}
