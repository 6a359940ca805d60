//! The scenario file, and the host that acts it out.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use tickwright::{
    Config, Host, NativeSystem, OverloadSettings, Policy, Priority, SystemSpec, TickSettings,
    VirtualClock,
};

const MAX_TICKS: u64 = 100_000_000;
const MAX_COST: f64 = 1e6;
const MAX_FUEL: f64 = 1e15;
/// Keeps the virtual clock, which counts nanoseconds, from running out.
const MAX_SECONDS: f64 = 1e10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    #[serde(default = "default_ticks")]
    pub ticks: u64,
    #[serde(default)]
    pub tick: TickSettings,
    #[serde(default)]
    pub overload: OverloadSettings,
    #[serde(default, rename = "system")]
    systems: Vec<Model>,
}

fn default_ticks() -> u64 {
    600
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Model {
    name: String,
    #[serde(default)]
    priority: Priority,
    #[serde(default)]
    can_shed: bool,
    tick_divisor: Option<u32>,
    throttled_tick_divisor: Option<u32>,
    tick_offset: Option<u32>,
    after: Option<Names>,
    /// In ×1 intervals per run.
    #[serde(default)]
    cost: Series,
    #[serde(default)]
    fuel: Series,
    /// Makes the ticks of `cost` and `fuel` start over after this many.
    repeat: Option<u64>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a name or a list of names")]
enum Names {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, or a list of [tick, number] pairs")]
enum WrittenSeries {
    Steady(f64),
    Steps(Vec<(u64, f64)>),
}

/// From each tick on, a value. Before the first, it is 0.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "WrittenSeries")]
struct Series(Vec<(u64, f64)>);

impl From<WrittenSeries> for Series {
    fn from(written: WrittenSeries) -> Self {
        match written {
            WrittenSeries::Steady(value) => Self(vec![(0, value)]),
            WrittenSeries::Steps(steps) => Self(steps),
        }
    }
}

impl Series {
    fn at(&self, tick: u64) -> f64 {
        self.0[..self.0.partition_point(|&(from, _)| from <= tick)]
            .last()
            .map_or(0.0, |step| step.1)
    }

    fn check(&self, key: &str, most: f64) -> Result<()> {
        if let Some((_, value)) = self.0.iter().find(|(_, value)| !(0.0..=most).contains(value)) {
            bail!("`{key}` has {value}; it must be from 0 to {most}");
        }
        if let Some([(first, _), (second, _)]) = self.0.array_windows().find(|[a, b]| a.0 >= b.0) {
            bail!("`{key}` has tick {second} after tick {first}; list the ticks in rising order");
        }
        Ok(())
    }
}

/// A system's name without the plugin that the host gives native systems.
pub fn short_name(full: &str) -> &str {
    full.strip_prefix("native/").unwrap_or(full)
}

/// A message of the host's, without that plugin.
pub fn in_own_terms(message: &str) -> String {
    message.replace("`native/", "`")
}

impl Scenario {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let scenario: Self = Config::parse_like(bytes)?;
        let ticks = scenario.ticks;
        ensure!(
            (1..=MAX_TICKS).contains(&ticks),
            "`ticks` is {ticks}; it must be from 1 to {MAX_TICKS}"
        );
        for model in &scenario.systems {
            let check = || {
                ensure!(model.repeat != Some(0), "`repeat` is 0; it must be 1 or more");
                model.cost.check("cost", MAX_COST).and_then(|()| model.fuel.check("fuel", MAX_FUEL))
            };
            check().with_context(|| format!("system `{}`", model.name.escape_debug()))?;
        }
        let dearest = |model: &Model| model.cost.0.iter().map(|step| step.1).fold(0.0, f64::max);
        let seconds = scenario.systems.iter().map(dearest).sum::<f64>() * ticks as f64
            / scenario.tick.rate.max(1.0);
        ensure!(
            seconds < MAX_SECONDS,
            "it could take centuries of simulated time; lower `ticks` or the costs"
        );
        Ok(scenario)
    }

    pub fn host(&self, policy: Policy) -> Result<Host> {
        let clock = VirtualClock::default();
        let builder = Host::builder().clock(clock.clone()).configure(|config| {
            config.workers = Some(1);
            config.tick = self.tick.clone();
            config.overload = self.overload.clone();
            config.overload.policy = policy;
            config.limits.fuel_per_run = MAX_FUEL as u64;
        });
        let systems = self.systems.iter().map(|model| model.system(clock.clone(), self.tick.rate));
        systems
            .fold(builder, tickwright::HostBuilder::system)
            .build()
            .map_err(|error| anyhow!(in_own_terms(&error.to_string())))
    }
}

impl Model {
    fn system(&self, clock: VirtualClock, rate: f64) -> NativeSystem {
        let mut spec = SystemSpec::new(&self.name);
        spec.source("", 0, "").priority(self.priority);
        spec.tick_divisor(self.tick_divisor.unwrap_or(1))
            .throttled_tick_divisor(self.throttled_tick_divisor.unwrap_or(1));
        if self.can_shed {
            spec.can_shed();
        }
        if let Some(offset) = self.tick_offset {
            spec.tick_offset(offset);
        }
        match &self.after {
            Some(Names::One(other)) => _ = spec.after(other),
            Some(Names::Many(others)) => {
                for other in others {
                    _ = spec.after(other);
                }
            }
            None => {}
        }
        let (cost, fuel, repeat) =
            (self.cost.clone(), self.fuel.clone(), self.repeat.unwrap_or(u64::MAX));
        spec.native(move |batch| {
            let tick = batch.moment().tick % repeat;
            clock.advance(Duration::from_secs_f64(cost.at(tick) / rate));
            batch.charge_fuel(fuel.at(tick) as u64)
        })
    }
}
