//! The work that limited plugins' data makes for others, which is charged to them.
//!
//! A limited plugin may put its components on any entity and filter by any change. Whoever then moves
//! that entity copies those rows too, and whoever writes that data compares it.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use super::World;
use crate::data::schema::DataId;

/// These prices are in fuel, as those of the host's other work are. Moved rows are seldom in the cache.
const MOVED_ROW: u64 = 20;
const MOVED_BYTES_PER_FUEL: u64 = 2;
/// For what one system has outstanding with a row that moves.
const MOVED_LEDGER_ENTRY: u64 = 30;
const COMPARED_BYTES_PER_FUEL: u64 = 2;
/// For telling one system of the changes in a page.
const MARKED_PAGE: u64 = 150;
/// For keeping the indexes of a row that comes or goes.
const TRACKED_ROW: u64 = 1500;
/// For despawning a child with its parent, or giving it the parent's owner or realm.
const CHILD: u64 = 2500;
/// For queueing a removal, on top of its bytes.
const REMOVAL: u64 = 100;

struct Payer {
    plugin: Arc<str>,
    /// Since it was last taken.
    fuel: AtomicU64,
}

/// Which components and systems are of limited plugins, whether those run or not.
#[derive(Default)]
pub(crate) struct LimitedData {
    /// In order of their names.
    payers: Vec<Payer>,
    /// By `DataId`, and by the place in the plan. Each names a place in `payers`.
    of_component: Vec<Option<usize>>,
    of_system: Vec<Option<usize>>,
}

impl LimitedData {
    /// Plugins must be added in order of their names.
    pub(crate) fn add(
        &mut self,
        plugin: &Arc<str>,
        components: &[DataId],
        systems: impl Iterator<Item = usize>,
    ) {
        let payer = Some(self.payers.len());
        self.payers.push(Payer { plugin: plugin.clone(), fuel: AtomicU64::new(0) });
        let set = |table: &mut Vec<Option<usize>>, index: usize| {
            table.resize(table.len().max(index + 1), None);
            table[index] = payer;
        };
        for component in components {
            set(&mut self.of_component, component.index());
        }
        for system in systems {
            set(&mut self.of_system, system);
        }
    }

    pub(super) fn plugins(&self) -> impl Iterator<Item = &Arc<str>> {
        self.payers.iter().map(|it| &it.plugin)
    }

    pub(super) fn has(&self, plugin: &str) -> bool {
        self.payers.binary_search_by(|it| (*it.plugin).cmp(plugin)).is_ok()
    }

    fn payer(&self, table: &[Option<usize>], index: usize) -> Option<&Payer> {
        Some(&self.payers[(*table.get(index)?)?])
    }

    pub(super) fn owner_of(&self, component: DataId) -> Option<&Arc<str>> {
        self.payer(&self.of_component, component.index()).map(|it| &it.plugin)
    }

    pub(super) fn owns_any(&self, components: &[DataId]) -> bool {
        components.iter().any(|&it| self.owner_of(it).is_some())
    }

    pub(super) fn charge_moved_rows(&self, component: DataId, rows: u64, row_bytes: usize) {
        if let Some(payer) = self.payer(&self.of_component, component.index()) {
            payer
                .fuel
                .fetch_add(rows * (MOVED_ROW + row_bytes as u64 / MOVED_BYTES_PER_FUEL), Relaxed);
        }
    }

    pub(super) fn charge_tracked_row(&self, component: DataId) {
        if let Some(payer) = self.payer(&self.of_component, component.index()) {
            payer.fuel.fetch_add(TRACKED_ROW, Relaxed);
        }
    }

    pub(super) fn charge_child(&self, spawner: &str) {
        if let Ok(payer) = self.payers.binary_search_by(|it| (*it.plugin).cmp(spawner)) {
            self.payers[payer].fuel.fetch_add(CHILD, Relaxed);
        }
    }

    pub(super) fn charge_removal(&self, system: usize, row_bytes: usize) {
        if let Some(payer) = self.payer(&self.of_system, system) {
            payer.fuel.fetch_add(REMOVAL + row_bytes as u64 / MOVED_BYTES_PER_FUEL, Relaxed);
        }
    }

    pub(super) fn charge_moved_entries(&self, system: usize, rows: u64) {
        if let Some(payer) = self.payer(&self.of_system, system) {
            payer.fuel.fetch_add(rows * MOVED_LEDGER_ENTRY, Relaxed);
        }
    }
}

impl World {
    /// Takes on what a new release says of its limited plugins. The catalog must be that release's.
    pub(crate) fn set_limited(&mut self, limited: LimitedData) {
        let plain = self.archetypes.iter().filter(|it| !limited.owns_any(&it.components));
        self.plain_archetypes = plain.count();
        self.limited = limited;
    }

    /// Charges the limited ones among the systems for which a trusted `writer` has compared rows of
    /// one page, and gives their fuel.
    pub(super) fn charge_comparison(&self, data: DataId, writer: usize, bytes: usize) -> u64 {
        let limited = &self.limited;
        if limited.payers.is_empty() || limited.payer(&limited.of_system, writer).is_some() {
            return 0;
        }
        let watchers = self.watchers(data, writer).count().max(1) as u64;
        let each = MARKED_PAGE + bytes as u64 / COMPARED_BYTES_PER_FUEL / watchers;
        let payers =
            self.watchers(data, writer).filter_map(|it| limited.payer(&limited.of_system, it));
        let mut charged = 0;
        for payer in payers {
            payer.fuel.fetch_add(each, Relaxed);
            charged += each;
        }
        charged
    }

    /// Whether any plugin is, or was, limited.
    pub(crate) fn has_limited_plugins(&self) -> bool {
        !self.limited.payers.is_empty()
    }

    /// The fuel that each limited plugin has been charged since the last call, if any.
    pub(crate) fn take_upkeep(&mut self) -> impl Iterator<Item = (&Arc<str>, u64)> {
        let payers = self.limited.payers.iter_mut();
        payers.map(|it| (&it.plugin, std::mem::take(it.fuel.get_mut()))).filter(|it| it.1 > 0)
    }
}
