//! Which rows a run gets, and how they are cut into batches.
//!
//! The result depends on the world and the system alone, never on the number of workers.

mod batches;

pub(crate) use batches::Selection;

use self::batches::{GroupKey, Groups};
use super::{Usage, binding::BoundPort};
use crate::{
    config::Deferral,
    schema::DataId,
    world::{Archetype, Arrears, Location, PAGE_ROWS, RowTable, Stretch, World},
};

/// Keeps a batch of wide rows in the cache, and within a guest's memory.
const MAX_BATCH_BYTES: usize = 256 << 10;

pub(crate) struct Query {
    required: Vec<DataId>,
    excluded: Vec<DataId>,
    optional: Vec<DataId>,
    batch_rows: usize,
}

impl Query {
    pub(super) fn new(ports: &[BoundPort]) -> Self {
        let (mut required, mut excluded, mut optional) = (Vec::new(), Vec::new(), Vec::new());
        let mut row_bytes = 0;
        for port in ports {
            match port.usage {
                Usage::With | Usage::Column { optional: false, .. } => required.push(port.data().0),
                Usage::Column { optional: true, .. } => optional.push(port.data().0),
                Usage::Without => excluded.push(port.data().0),
                _ => {}
            }
            if matches!(port.usage, Usage::Column { .. }) {
                row_bytes += port.shape.view_bytes();
            }
        }
        let batch_rows = (MAX_BATCH_BYTES / row_bytes.max(1)).clamp(1, PAGE_ROWS);
        Self { required, excluded, optional, batch_rows }
    }

    /// If the archetype matches, a bit for each optional component that it has.
    fn matches(&self, archetype: &Archetype) -> Option<u128> {
        let has = |component: &DataId| archetype.has(*component);
        let presence = self.optional.iter().fold(0, |bits, it| bits << 1 | u128::from(has(it)));
        (self.required.iter().all(has) && !self.excluded.iter().any(has)).then_some(presence)
    }
}

/// What decides who gets a turn in one run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    /// The system's place in the plan.
    pub system: usize,
    /// Ticks since the system's last run.
    pub owed: u32,
    pub budget: Option<usize>,
    pub deferral: Deferral,
}

/// An entity that is due, while it is not known whether the budget has room for it.
#[derive(Clone, Copy, Debug)]
struct Candidate {
    at: Location,
    /// Its place among the matched archetypes.
    matched: u32,
    arrears: Arrears,
}

/// What one system's query remembers between runs, to select without searching or allocating.
#[derive(Debug, Default)]
pub(crate) struct Selector {
    /// The archetypes that match, each with its optional components' presence.
    matched: Vec<(usize, u128)>,
    examined: usize,
    groups: Groups,
    candidates: Vec<Candidate>,
    deferrals: Vec<u32>,
    /// The arrears as they will be if the run commits.
    next_arrears: RowTable<Arrears>,
}

impl Selector {
    pub(crate) fn select(
        &mut self,
        world: &World,
        query: &Query,
        turn: &Turn,
        selection: &mut Selection,
    ) {
        let archetypes = world.archetypes();
        for (index, archetype) in archetypes.iter().enumerate().skip(self.examined) {
            self.matched.extend(query.matches(archetype).map(|presence| (index, presence)));
        }
        self.examined = archetypes.len();
        self.next_arrears.clear();

        let ledger = world.ledger(turn.system);
        let pages = || self.matched.iter().flat_map(|&(index, _)| &archetypes[index].pages);
        let budget = turn
            .budget
            .filter(|&budget| pages().map(|&page| world.ids(page).len()).sum::<usize>() > budget);
        for (matched, &(index, presence)) in (0..).zip(&self.matched) {
            for &page in &archetypes[index].pages {
                let len = world.ids(page).len() as u16;
                if budget.is_none() && ledger.arrears.page(page).is_empty() {
                    self.groups.add(
                        GroupKey { presence, owed: turn.owed },
                        Stretch { page, start: 0, len },
                    );
                    continue;
                }
                let rows = (0..len).map(|row| Location { page, row });
                self.candidates.extend(rows.map(|at| Candidate {
                    at,
                    matched,
                    arrears: ledger.arrears.get(at),
                }));
            }
        }
        self.admit_candidates(turn, budget.unwrap_or(usize::MAX));
        self.groups.drain_into(selection, world, query.batch_rows);
    }

    /// Those that have waited longest go first. Unlike a cursor, that cannot pass over an entity
    /// whose row has moved.
    fn admit_candidates(&mut self, turn: &Turn, budget: usize) {
        let (mut least_wait, mut ties) = (0, usize::MAX);
        if self.candidates.len() > budget {
            self.deferrals.clear();
            self.deferrals
                .extend(self.candidates.iter().map(|candidate| candidate.arrears.deferrals));
            let (ahead, last, _) =
                self.deferrals.select_nth_unstable_by(budget - 1, |a, b| b.cmp(a));
            (least_wait, ties) = (*last, 1 + ahead.iter().filter(|&wait| wait == last).count());
        }
        for Candidate { at, matched, arrears } in self.candidates.drain(..) {
            let owed = arrears.ticks.saturating_add(turn.owed);
            if arrears.deferrals > least_wait || (arrears.deferrals == least_wait && ties > 0) {
                ties -= usize::from(arrears.deferrals == least_wait);
                self.groups.add(
                    GroupKey { presence: self.matched[matched as usize].1, owed },
                    Stretch::of_row(at),
                );
            } else {
                let ticks = if turn.deferral == Deferral::Drop { 0 } else { owed };
                self.next_arrears
                    .set(at, Arrears { ticks, deferrals: arrears.deferrals.saturating_add(1) });
            }
        }
    }

    /// Records that the selected entities have had their turn.
    pub(crate) fn commit(&mut self, world: &World, system: usize) {
        std::mem::swap(&mut world.ledger(system).arrears, &mut self.next_arrears);
    }
}
