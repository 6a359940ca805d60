//! How often a system runs and on how much, as it declared and as the operator overrides.

use super::{Declared, SystemSpec};
use crate::{
    config::{Deferral, Priority, RealmRate, SystemOverride},
    timing::overload::Level,
    util::rejection::Rejection,
};

const MAX_DIVISOR: u32 = 1 << 24;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rates {
    pub priority: Priority,
    pub can_shed: bool,
    pub tick_divisor: u32,
    pub throttled_tick_divisor: u32,
    /// `None` leaves it to the schedule.
    pub tick_offset: Option<u32>,
    /// 0 means no budget.
    pub entity_budget: u32,
    /// 0 leaves it to the config.
    pub fuel_budget: u64,
    pub deferral: Deferral,
    pub cell_amortize: u32,
    pub realm_rate: RealmRate,
    pub chunks_per_worker: f64,
    /// 0 leaves it to the host.
    pub min_chunk_size: u32,
}

impl Default for Rates {
    fn default() -> Self {
        Self {
            priority: Priority::default(),
            can_shed: false,
            tick_divisor: 1,
            throttled_tick_divisor: 1,
            tick_offset: None,
            entity_budget: 0,
            fuel_budget: 0,
            deferral: Deferral::default(),
            cell_amortize: 1,
            realm_rate: RealmRate::default(),
            chunks_per_worker: 1.0,
            min_chunk_size: 0,
        }
    }
}

impl Rates {
    /// The smallest divisor above 1, which the offset stays below.
    pub(crate) fn tightest_gate(&self) -> Option<u32> {
        [self.tick_divisor, self.throttled_tick_divisor].into_iter().filter(|&gate| gate > 1).min()
    }

    pub(crate) fn is_shed(&self, level: Level) -> bool {
        level > Level::Normal && self.priority == Priority::Low && self.can_shed
    }

    pub(crate) fn is_throttled(&self, level: Level) -> bool {
        level > Level::Normal && self.priority == Priority::Normal
    }

    pub(crate) fn budget(&self, level: Level) -> Option<usize> {
        let enforced = level >= Level::ScopeReduction && self.priority >= Priority::Normal;
        (enforced && self.entity_budget > 0).then_some(self.entity_budget as usize)
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        for (name, divisor) in [
            ("tick_divisor", self.tick_divisor),
            ("throttled_tick_divisor", self.throttled_tick_divisor),
            ("cell_amortize", self.cell_amortize),
        ] {
            if !(1..=MAX_DIVISOR).contains(&divisor) {
                return Err(format!("its `{name}` is {divisor}; make it 1 to {MAX_DIVISOR}"));
            }
        }
        if !(1.0..=64.0).contains(&self.chunks_per_worker) {
            return Err(format!(
                "its `chunks_per_worker` is {}; make it 1 to 64",
                self.chunks_per_worker
            ));
        }
        match (self.tick_offset, self.tightest_gate()) {
            (Some(offset @ 1..), None) => Err(format!(
                "its `tick_offset` is {offset}, but it has no divisor; give it one, or drop the offset"
            )),
            (Some(offset), Some(gate)) if offset >= gate => Err(format!(
                "its `tick_offset` is {offset}, so it would never run; make it less than its smallest divisor, {gate}"
            )),
            _ => Ok(()),
        }
    }
}

/// Rates.
impl SystemSpec {
    /// The default is [`Priority::Normal`].
    pub fn priority(&mut self, priority: Priority) -> &mut Self {
        self.rates.priority = priority;
        self
    }

    /// Lets a [`Priority::Low`] system stop under overload.
    pub fn can_shed(&mut self) -> &mut Self {
        self.rates.can_shed = true;
        self
    }

    /// Runs on one tick in this many.
    pub fn tick_divisor(&mut self, divisor: u32) -> &mut Self {
        self.rates.tick_divisor = divisor;
        self
    }

    /// Under overload, a [`Priority::Normal`] system obeys this divisor as well.
    pub fn throttled_tick_divisor(&mut self, divisor: u32) -> &mut Self {
        self.rates.throttled_tick_divisor = divisor;
        self
    }

    /// Which of its divisors' ticks it runs on. By default the schedule spreads systems out.
    pub fn tick_offset(&mut self, offset: u32) -> &mut Self {
        self.rates.tick_offset = Some(offset);
        self
    }

    /// From `scope-reduction` on, a Normal or Low system gets at most this many entities a run.
    pub fn entity_budget(&mut self, entities: u32) -> &mut Self {
        self.rates.entity_budget = entities;
        self
    }

    /// A run that burns more fuel than this is counted and reported. It still commits.
    pub fn fuel_budget(&mut self, fuel: u64) -> &mut Self {
        self.rates.fuel_budget = fuel;
        self
    }

    /// What becomes of the time that entities miss under the budget.
    pub fn deferral(&mut self, deferral: Deferral) -> &mut Self {
        self.rates.deferral = deferral;
        self
    }

    /// Each run takes one in this many of the entities in its tiers, by turns, with `dt` to match.
    pub fn cell_amortize(&mut self, parts: u32) -> &mut Self {
        self.rates.cell_amortize = parts;
        self
    }

    /// Whether it slows down in realms that nobody observes. By default it does.
    pub fn realm_rate(&mut self, rate: RealmRate) -> &mut Self {
        self.rates.realm_rate = rate;
        self
    }

    /// A parallel query is dealt out in about this many chunks for each worker: 1 to 64.
    pub fn chunks_per_worker(&mut self, chunks: f64) -> &mut Self {
        self.rates.chunks_per_worker = chunks;
        self
    }

    /// Cuts a parallel query into batches of this many entities, each worth a chunk of its own.
    pub fn min_chunk_size(&mut self, entities: u32) -> &mut Self {
        self.rates.min_chunk_size = entities;
        self
    }

    /// Declarations that its priority or kind leaves without effect. They are not refused, since
    /// the operator may change the priority.
    pub(crate) fn idle_options(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let Rates { priority, can_shed, throttled_tick_divisor, entity_budget, deferral, .. } =
            self.rates;
        let by_cost = self.is_parallel() && self.pipeline.is_none();
        [
            (can_shed && priority != Priority::Low, "can_shed", "only low systems are shed"),
            (
                throttled_tick_divisor > 1 && priority != Priority::Normal,
                "throttled_tick_divisor",
                "only normal systems are throttled",
            ),
            (
                entity_budget > 0 && priority < Priority::Normal,
                "entity_budget",
                "only normal and low systems are budgeted",
            ),
            (entity_budget > 0 && !self.has_query(), "entity_budget", "it has no query"),
            (
                self.rates.chunks_per_worker != 1.0 && !by_cost,
                "chunks_per_worker",
                "it is not a parallel query",
            ),
            (
                self.rates.min_chunk_size > 0 && !by_cost,
                "min_chunk_size",
                "it is not a parallel query",
            ),
            (
                self.rates.realm_rate != RealmRate::default() && !self.has_query(),
                "realm_rate",
                "it has no query",
            ),
            (
                entity_budget == 0 && deferral != Deferral::default(),
                "deferral",
                "it has no `entity_budget`",
            ),
        ]
        .into_iter()
        .filter_map(|(idle, option, why)| idle.then_some((option, why)))
    }
}

impl Declared {
    pub(crate) fn overridden(&self, with: &SystemOverride) -> Result<Self, Rejection> {
        let mut spec = SystemSpec::clone(&self.spec);
        macro_rules! apply {
            ($($key:ident)*) => {$(spec.rates.$key = with.$key.unwrap_or(spec.rates.$key);)*};
        }
        apply!(priority can_shed tick_divisor throttled_tick_divisor entity_budget deferral);
        apply!(cell_amortize realm_rate chunks_per_worker min_chunk_size fuel_budget);
        spec.rates.tick_offset = with.tick_offset.or(spec.rates.tick_offset);
        spec.check_options().map_err(|why| {
            self.refuse(format_args!("with `[systems.\"{}\"]` applied, {why}", self.name))
        })?;
        Ok(Self { spec: spec.into(), ..self.clone() })
    }
}
