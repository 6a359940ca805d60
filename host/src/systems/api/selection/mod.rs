//! Which rows a run gets, and how they are cut into batches.
//!
//! The result depends on the world and the system alone, never on the number of workers.

mod batches;
mod query;
mod rules;

pub(crate) use batches::{BatchPlan, Selection};
pub(crate) use query::Query;

use self::{
    batches::{GroupKey, Groups},
    rules::{Eligibility, RowRules},
};
use super::SystemSpec;
use crate::{
    config::Deferral,
    data::world::{Ledger, Location, OwedTime, RowRange, RowTable, TIERS, World},
    util::bytes::capacity_bytes,
};

/// What decides who gets a turn in one run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    /// The system's place in the plan.
    pub system: usize,
    /// The system's runs before this one.
    pub runs: u64,
    /// Ticks since its last run.
    pub owed: u32,
    pub budget: Option<usize>,
}

/// An entity that is due, while it is not known whether the budget has room for it.
#[derive(Clone, Copy, Debug)]
struct Candidate {
    key: GroupKey,
    at: Location,
    deferrals: u32,
}

/// What all rows of one selection are sorted by.
struct SortContext<'a> {
    world: &'a World,
    ledger: &'a Ledger,
    rules: &'a RowRules<'a>,
    turn: &'a Turn,
}

/// Sorts rows into those that get their turn and those that are owed one.
#[derive(Debug, Default)]
struct Sorter {
    groups: Groups,
    candidates: Vec<Candidate>,
    deferrals: Vec<u32>,
    /// What each row will be owed if the run commits.
    next_owed_time: RowTable<OwedTime>,
}

impl Sorter {
    #[inline]
    fn sort_rows(
        &mut self,
        &SortContext { world, ledger, rules, turn }: &SortContext<'_>,
        presence: u128,
        rows: impl Iterator<Item = Location>,
    ) {
        for at in rows {
            let eligibility = rules.eligibility(at, || world.ids(at.page)[usize::from(at.row)]);
            if eligibility == Eligibility::Outside {
                continue;
            }
            let OwedTime { ticks, deferrals } = ledger.owed_time.get(at);
            let owed = ticks.saturating_add(turn.owed);
            let key = GroupKey { presence, owed, black: rules.is_black(at) };
            match (eligibility, turn.budget) {
                // An entity that the budget has put off need not wait for its turn to come round again.
                (Eligibility::Waiting, _) if deferrals == 0 => {
                    self.next_owed_time.set(at, OwedTime { ticks: owed, deferrals })
                }
                (_, Some(_)) => self.candidates.push(Candidate { key, at, deferrals }),
                (_, None) => self.groups.add(key, RowRange::of_row(at)),
            }
        }
    }

    /// Fills the budget with the candidates that have waited longest. Unlike a cursor, that cannot pass over an entity
    /// whose row has moved.
    fn admit_candidates(&mut self, budget: usize, deferral: Deferral) {
        let (mut least_wait, mut ties) = (0, usize::MAX);
        if self.candidates.len() > budget {
            self.deferrals.clear();
            self.deferrals.extend(self.candidates.iter().map(|candidate| candidate.deferrals));
            let (ahead, last, _) =
                self.deferrals.select_nth_unstable_by(budget - 1, |a, b| b.cmp(a));
            (least_wait, ties) = (*last, 1 + ahead.iter().filter(|&wait| wait == last).count());
        }
        for Candidate { key, at, deferrals } in self.candidates.drain(..) {
            if deferrals > least_wait || (deferrals == least_wait && ties > 0) {
                ties -= usize::from(deferrals == least_wait);
                self.groups.add(key, RowRange::of_row(at));
            } else {
                let ticks = if deferral == Deferral::Drop { 0 } else { key.owed };
                self.next_owed_time
                    .set(at, OwedTime { ticks, deferrals: deferrals.saturating_add(1) });
            }
        }
    }
}

/// What one system's query remembers between runs, to select without searching or allocating.
#[derive(Debug, Default)]
pub(crate) struct Selector {
    /// The archetypes that match, each with its optional components' presence.
    matched: Vec<(usize, u128)>,
    examined: usize,
    realms: Vec<Eligibility>,
    sorter: Sorter,
}

impl Selector {
    /// The memory that it keeps from one run to the next.
    pub(crate) fn bytes(&self) -> usize {
        let Sorter { groups, candidates, deferrals, next_owed_time } = &self.sorter;
        capacity_bytes(&self.matched)
            + groups.bytes()
            + capacity_bytes(candidates)
            + capacity_bytes(deferrals)
            + next_owed_time.bytes()
    }

    pub(crate) fn select(
        &mut self,
        world: &World,
        spec: &SystemSpec,
        query: &Query,
        mut turn: Turn,
        selection: &mut Selection,
    ) {
        let archetypes = world.archetypes();
        for (index, archetype) in archetypes.iter().enumerate().skip(self.examined) {
            if let Some(presence) = query.matches(archetype) {
                self.matched.push((index, presence));
            }
        }
        self.examined = archetypes.len();
        let pages = self.matched.iter().flat_map(|&(index, _)| &archetypes[index].pages);
        turn.budget = turn
            .budget
            .filter(|&budget| pages.map(|&page| world.ids(page).len()).sum::<usize>() > budget);

        let (ledger, sorter) = (world.ledger(turn.system), &mut self.sorter);
        let rules = RowRules::new(spec, world.space(), &turn, &mut self.realms);
        let context = &SortContext { world, ledger: &ledger, rules: &rules, turn: &turn };
        let commons = [false, true].map(|in_realms| rules.common(in_realms));
        let takes_only_near_tiers = spec.tiers != 0 && spec.tiers >> (TIERS - 1) == 0;
        sorter.next_owed_time.clear();
        for &(index, presence) in &self.matched {
            let common = commons[usize::from(world.can_be_in_a_realm(&archetypes[index]))];
            if common == Some(Eligibility::Outside) {
                continue;
            }
            for &page in &archetypes[index].pages {
                if !query.watched.is_empty() {
                    sorter.sort_rows(
                        context,
                        presence,
                        ledger.changed.rows(page).map(|row| Location { page, row }),
                    );
                } else if takes_only_near_tiers {
                    sorter.sort_rows(context, presence, world.space().tiers.rows(page, spec.tiers));
                } else if common.is_some()
                    && turn.budget.is_none()
                    && ledger.owed_time.is_blank(page)
                {
                    sorter.groups.add(
                        GroupKey { presence, owed: turn.owed, black: false },
                        world.all_of(page),
                    );
                } else {
                    sorter.sort_rows(context, presence, world.all_of(page).rows());
                }
            }
        }
        if let Some(budget) = turn.budget {
            sorter.admit_candidates(budget, spec.rates.deferral);
        }
        sorter.groups.drain_into(selection, world, query.batch_rows, turn.owed);
    }

    /// Records that the selected entities have had their turn, and the others have waited.
    pub(crate) fn commit(
        &mut self,
        world: &World,
        system: usize,
        query: &Query,
        selection: &Selection,
    ) {
        let mut ledger = world.ledger(system);
        std::mem::swap(&mut ledger.owed_time, &mut self.sorter.next_owed_time);
        if !query.watched.is_empty() {
            for &range in &selection.ranges {
                ledger.changed.set(range, false);
            }
        }
    }
}
