//! What follows from a system's declaration.

use super::{SystemSpec, Usage};
use crate::{
    config::{Deferral, Limits, RealmRate},
    data::{schema::View, world::TIERS},
};

/// What every run asks of its system's declaration and config. Kept in the system itself, it saves
/// each run several cache misses.
#[derive(Clone, Copy)]
pub(crate) struct RunFlags {
    pub startup: bool,
    pub has_predicate: bool,
    pub parallel: bool,
    pub checkerboard: bool,
    pub pipeline: Option<u32>,
    /// The soft limit of a run.
    pub fuel_budget: u64,
}

impl SystemSpec {
    pub(super) fn flags(&self, limits: &Limits) -> RunFlags {
        let Self { startup, has_predicate, checkerboard, pipeline, .. } = *self;
        let fuel_budget = match self.rates.fuel_budget {
            // A start-up system is expected to be heavy, unless it says otherwise.
            0 if startup => u64::MAX,
            0 => limits.fuel_budget,
            declared => declared,
        };
        RunFlags {
            startup,
            has_predicate,
            parallel: self.is_parallel(),
            checkerboard,
            pipeline,
            fuel_budget,
        }
    }

    pub(crate) fn orderings(&self) -> impl Iterator<Item = &String> {
        self.after.iter().chain(&self.before).chain(&self.requires)
    }

    /// Every view with its use.
    pub(crate) fn uses(&self) -> impl Iterator<Item = (Usage, &View)> {
        self.accesses
            .iter()
            .flat_map(|access| access.views.iter().map(|view| (access.usage, &**view)))
    }

    fn declares(&self, wanted: impl Fn(Usage) -> bool) -> bool {
        self.accesses.iter().any(|access| wanted(access.usage))
    }

    pub(crate) fn has_query(&self) -> bool {
        self.accesses.iter().any(|it| it.usage.is_query() && it.set.is_none())
    }

    pub(crate) fn has_change_filter(&self) -> bool {
        self.declares(|usage| usage == Usage::Changed)
    }

    /// Whether its batches can run at the same time.
    pub(crate) fn is_parallel(&self) -> bool {
        self.parallel || self.checkerboard || self.pipeline.is_some()
    }

    /// Whether it needs to know each row's cell.
    pub(crate) fn uses_cells(&self) -> bool {
        self.tiers != 0 || self.checkerboard
    }

    pub(crate) fn uses_space(&self) -> bool {
        self.uses_cells() || self.declares(|usage| matches!(usage, Usage::Nearby(_)))
    }

    pub(crate) fn kind(&self) -> &'static str {
        match (self.pipeline, self.has_query()) {
            (Some(_), _) => "pipeline",
            (None, true) => "query",
            (None, false) => "callback",
        }
    }

    /// The options that differ from their defaults, for display.
    pub(crate) fn options(&self) -> Vec<String> {
        let rates = &self.rates;
        let flags = [
            ("startup", self.startup),
            ("validator", self.validator),
            ("parallel", self.parallel),
            ("checkerboard", self.checkerboard),
            ("chunks chosen each tick", self.pipeline == Some(0)),
            ("should_run", self.has_predicate),
            ("change filter", self.has_change_filter()),
            ("can_shed", rates.can_shed),
            ("deferral = drop", rates.deferral == Deferral::Drop),
            ("realm_rate = full", rates.realm_rate == RealmRate::Full),
        ];
        let numbers = [
            ("chunks", self.pipeline.unwrap_or(0).into(), 0.0),
            ("tick_divisor", rates.tick_divisor.into(), 1.0),
            ("throttled_tick_divisor", rates.throttled_tick_divisor.into(), 1.0),
            ("entity_budget", rates.entity_budget.into(), 0.0),
            ("fuel_budget", rates.fuel_budget as f64, 0.0),
            ("cell_amortize", rates.cell_amortize.into(), 1.0),
            ("chunks_per_worker", rates.chunks_per_worker, 1.0),
            ("min_chunk_size", rates.min_chunk_size.into(), 0.0),
        ];
        let flags = flags.into_iter().filter(|&(_, on)| on).map(|(name, _)| name.to_owned());
        let numbers = numbers.into_iter().filter(|(_, value, default)| value != default);
        let tiers = (0..TIERS)
            .filter(|tier| self.tiers & 1 << tier != 0)
            .map(|tier| format!("tier = {tier}"));
        let realms = self.realms.iter().map(|kind| format!("realm = {kind}"));
        flags
            .chain(numbers.map(|(name, value, _)| format!("{name} = {value}")))
            .chain(tiers)
            .chain(realms)
            .collect()
    }
}
