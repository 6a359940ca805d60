//! What each system has outstanding with each row: time that is owed, and changes not yet seen.
//! It lives in the world because it has to follow rows as they move.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::{Location, RowRange, RowTable, World, changes::Marks};
use crate::data::schema::DataId;

/// What an entity has missed in one system since its last turn there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct OwedTime {
    /// Simulated time, up to the system's last run.
    pub ticks: u32,
    /// Runs in which it was due, but over the entity budget.
    pub deferrals: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Ledger {
    /// The full name of its system.
    pub owner: Arc<str>,
    pub owed_time: RowTable<OwedTime>,
    /// The components of its change filter.
    pub watched: Vec<DataId>,
    /// The rows that the filter has yet to deliver.
    pub changed: Marks,
}

impl Ledger {
    pub(crate) fn bytes(&self) -> usize {
        self.owed_time.bytes() + self.changed.bytes()
    }
}

#[derive(Default)]
pub(super) struct Ledgers {
    /// One for each system, in plan order.
    all: Vec<Mutex<Ledger>>,
    /// By `DataId`, the systems that watch it.
    watchers: Vec<Vec<usize>>,
    /// The ledgers that hold anything, so that a moving row does not visit the rest.
    in_use: Vec<usize>,
    in_use_is_known: bool,
    /// How many rows' entries have been moved in each of those.
    moves: u64,
}

impl Ledgers {
    /// `names` is how many the catalog has.
    pub(super) fn new(ledgers: Vec<Ledger>, names: usize) -> Self {
        let mut watchers = vec![Vec::new(); names];
        for (index, ledger) in ledgers.iter().enumerate() {
            for component in &ledger.watched {
                watchers[component.index()].push(index);
            }
        }
        Self { all: ledgers.into_iter().map(Mutex::new).collect(), watchers, ..Self::default() }
    }

    pub(super) fn to_vec(&self) -> Vec<Ledger> {
        self.all.iter().map(|ledger| ledger.lock().clone()).collect()
    }

    /// Forgets which ledgers hold anything, since runs may have written to any of them.
    pub(super) fn forget_use(&mut self) {
        self.in_use_is_known = false;
    }

    #[inline]
    pub(super) fn watchers(&self, data: DataId) -> &[usize] {
        self.watchers.get(data.index()).map_or(&[], Vec::as_slice)
    }

    /// Tells every watcher but `except` that these rows have gained or changed the component.
    #[inline]
    pub(super) fn mark(&mut self, component: DataId, rows: RowRange, except: Option<usize>) {
        for &watcher in self.watchers.get(component.index()).into_iter().flatten() {
            if Some(watcher) != except {
                self.all[watcher].get_mut().changed.set(rows, true);
            }
        }
    }

    /// Moves a row's entries, or drops them if it has nowhere to go.
    #[inline]
    pub(super) fn move_row(&mut self, from: Location, to: Option<Location>) {
        if !(self.in_use_is_known && self.in_use.is_empty()) {
            self.move_entries(from, to);
        }
    }

    /// Each system whose entries have moved since the last call, with their number.
    pub(super) fn take_moves(&mut self) -> impl Iterator<Item = (usize, u64)> {
        let moves = std::mem::take(&mut self.moves);
        self.in_use.iter().take_while(move |_| moves > 0).map(move |&system| (system, moves))
    }

    fn move_entries(&mut self, from: Location, to: Option<Location>) {
        if !std::mem::replace(&mut self.in_use_is_known, true) {
            let holds_anything =
                |ledger: &Ledger| ledger.owed_time.is_used() || !ledger.watched.is_empty();
            self.in_use.clear();
            self.in_use.extend(
                (0..self.all.len()).filter(|&index| holds_anything(self.all[index].get_mut())),
            );
        }
        self.moves += 1;
        for &index in &self.in_use {
            let ledger = self.all[index].get_mut();
            let (owed_time, changed) = (
                ledger.owed_time.get(from),
                !ledger.watched.is_empty() && ledger.changed.take(from),
            );
            ledger.owed_time.set(from, OwedTime::default());
            if let Some(to) = to {
                ledger.owed_time.set(to, owed_time);
                if changed {
                    ledger.changed.set(RowRange::of_row(to), true);
                }
            }
        }
    }
}

impl World {
    /// The ledger of the system at this place in the plan.
    pub(crate) fn ledger(&self, system: usize) -> MutexGuard<'_, Ledger> {
        self.ledgers.all[system].lock()
    }

    /// Puts a blank ledger first, for a system that runs outside the plan. The next rewiring drops it.
    pub(crate) fn lend_first_ledger(&mut self) {
        self.ledgers.all.insert(0, Mutex::default());
        for watcher in self.ledgers.watchers.iter_mut().flatten() {
            *watcher += 1;
        }
        self.ledgers.forget_use();
    }

    /// Sets up for a new plan, given each system's name and what it watches. A system keeps its
    /// ledger by name. To a new watcher, every row counts as added.
    pub(crate) fn rewire_ledgers<'a>(
        &mut self,
        systems: impl Iterator<Item = (&'a Arc<str>, &'a [DataId])>,
    ) {
        let old = std::mem::take(&mut self.ledgers).all.into_iter().map(Mutex::into_inner);
        let mut old: foldhash::HashMap<Arc<str>, Ledger> =
            old.map(|it| (it.owner.clone(), it)).collect();
        let mut ledgers = Vec::new();
        for (name, watched) in systems {
            let mut ledger = old
                .remove(name)
                .unwrap_or_else(|| Ledger { owner: name.clone(), ..Ledger::default() });
            if watched.is_empty() {
                ledger.changed = Marks::default();
            }
            for &component in watched {
                if !ledger.watched.contains(&component) {
                    for page in self.pages_with(component) {
                        ledger.changed.set(page, true);
                    }
                }
            }
            ledger.watched = watched.to_vec();
            ledgers.push(ledger);
        }
        self.ledgers = Ledgers::new(ledgers, self.stores.len());
    }
}
