//! The range of each setting, and the rules between them.

use std::{fmt::Display, ops::RangeInclusive};

use super::{
    Config, ConfigError,
    limits::{MAX_COMPILE_LIMIT, MAX_LIMIT_MS},
};
use crate::{
    timing::clock::RATE_RANGE,
    util::text::{check_name, suggest},
};

/// Bounds the observers that each occupied cell is held against.
const MAX_TIER_RADIUS: u32 = 64;
const SHARE_RANGE: RangeInclusive<f64> = 0.001..=1.0;

fn within<T: PartialOrd + Display>(
    name: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), String> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(format!("`{name}` is {value}; it must be from {} to {}", range.start(), range.end()))
}

impl Config {
    /// Refuses settings that make no sense, by name. Parsing and building a host both call it.
    pub fn validate(&self) -> Result<(), ConfigError> {
        self.check().map_err(ConfigError::new)
    }

    fn check(&self) -> Result<(), String> {
        macro_rules! check {
            ($($table:ident.$key:ident in $range:expr;)*) => {$(
                within(concat!(stringify!($table), ".", stringify!($key)), self.$table.$key, $range)?;
            )*};
        }
        // The upper bounds keep later arithmetic from overflowing.
        check! {
            tick.rate in RATE_RANGE;
            tick.max_catch_up in 1..=1000;
            tick.sprint_slice_ms in 1..=1000;
            tick.sleep_lead_us in 0..=20_000;
            overload.overrun_threshold in 0.01..=1000.0;
            overload.deescalation_ratio in 0.001..=1000.0;
            overload.escalation_ticks in 1..=10_000;
            overload.deescalation_ticks in 1..=10_000;
            overload.min_tick_rate_hz in 0.01..=1000.0;
            overload.queue_growth_ticks in 0..=1_000_000;
            overload.fuel_per_tick in 1..=u64::MAX;
            schedule.chunk_floor in 1..=1 << 24;
            schedule.chunk_least_us in 1..=1_000_000;
            schedule.chunk_most_us in self.schedule.chunk_least_us..=1_000_000;
            space.cell_size in 1e-6..=1e12;
            space.max_observers in 1..=1 << 16;
            space.crowd_size in 1..=1 << 24;
            events.per_run in 1..=1 << 24;
            events.queue_length in 1..=1 << 24;
            events.queue_mb in 1..=1024;
            events.inbox_length in 1..=1 << 20;
            limits.fuel_per_call in 1..=1 << 50;
            limits.fuel_per_run in 1..=1 << 50;
            limits.call_ms in 1..=MAX_LIMIT_MS;
            limits.run_ms in 1..=MAX_LIMIT_MS;
            limits.memory_mb in 1..=4096;
            limits.commands_per_run in 1..=1 << 24;
            limits.events_per_run in 1..=1 << 24;
            limits.lookups_per_run in 1..=1 << 40;
            limits.transfer_mb_per_run in 1..=1 << 16;
            limits.startup_factor in 1..=100;
            limits.log_lines_per_second in 0..=1_000_000;
            limits.max_backoff_ticks in 1..=1 << 20;
            limits.quarantine_after in 1..=1 << 20;
            limits.forgive_after_runs in 1..=1 << 20;
            limits.fuel_budget in 1..=1 << 50;
            limits.systems_per_plugin in 1..=4096;
            limits.names_per_plugin in 1..=1 << 14;
            limits.entities_per_plugin in 1..=1 << 30;
            limits.world_mb_per_plugin in 1..=1 << 20;
            limits.memory_mb_per_plugin in 1..=1 << 20;
            limits.archetypes_per_plugin in 1..=1 << 20;
            limits.plugin_mb in 1..=1024;
            limits.compile_mb in 1..=MAX_COMPILE_LIMIT;
            limits.compile_seconds in 1..=MAX_COMPILE_LIMIT;
            limits.assets_mb in 1..=1 << 16;
            limits.entities in 1..=1 << 30;
            limits.archetypes in 1..=1 << 20;
            reload.quiet_ms in 1..=60_000;
            reload.rescan_ms in 10..=3_600_000;
            reload.absence_ms in 0..=3_600_000;
            reload.probation_ticks in 0..=1 << 24;
            sandbox.share in SHARE_RANGE;
            wasm.cache_mb in 0..=1 << 20;
            limits.messages_per_run in 1..=1 << 24;
            limits.asks_per_run in 1..=1 << 20;
            door.capacity in 0..=1 << 20;
            door.leeway_seconds in 0..=3600;
            door.longest_ticket_seconds in 1..=1 << 25;
            door.used_tickets in 1..=1 << 24;
            door.handshake_ms in 1..=600_000;
            door.handshakes in 1..=1 << 20;
            door.silence_ms in 30..=3_600_000;
            door.inputs_per_second in 1..=100_000;
            door.outgoing_kb in 128..=1 << 20;
            door.frame_divisor in 1..=1000;
            door.view_cells in 0.01..=1e6;
            door.view_entities in 1..=1 << 20;
            door.resume_seconds in 0..=3600;
            door.transfer_seconds in 1..=self.door.longest_ticket_seconds;
            door.heartbeat_ms in 10..=3_600_000;
            door.drain_deadline_seconds in 0..=1 << 25;
            door.drain_settle_seconds in 0..=3600;
            directory.max_pending in 1..=1 << 20;
            directory.timeout_ms in 1..=3_600_000;
            directory.threads in 1..=256;
            state.save_seconds in 0.0..=1e7;
            state.keep in 1..=10_000;
            state.log_ms in 1..=3_600_000;
            state.log_mb in 1..=1 << 20;
            characters.save_seconds in 0.0..=3600.0;
            characters.wait_seconds in 0.0..=3600.0;
            characters.capacity in 1..=1 << 20;
            characters.limited_kb in 1..=1 << 16;
            record.segment_ticks in 1..=1 << 30;
            record.total_mb in 1..=1 << 24;
            record.check_ticks in 1..=1 << 30;
        }
        within("workers", self.worker_count(), 1..=256)?;
        let (threshold, ratio) =
            (self.overload.overrun_threshold, self.overload.deescalation_ratio);
        if threshold <= ratio {
            return Err(format!(
                "`overload.overrun_threshold` is {threshold}; it must be above \
                 `overload.deescalation_ratio`, which is {ratio}"
            ));
        }
        if !self.space.tier_radii.is_sorted() || self.space.tier_radii[2] > MAX_TIER_RADIUS {
            let radii = self.space.tier_radii;
            return Err(format!(
                "`space.tier_radii` is {radii:?}; they must rise, up to at most {MAX_TIER_RADIUS} cells"
            ));
        }
        if !self.space.axes.is_empty() {
            within("the number of space.axes", self.space.axes.len(), 2..=3)?;
        }
        if (1..1000).contains(&self.door.bytes_per_second) {
            let budget = self.door.bytes_per_second;
            return Err(format!(
                "`door.bytes_per_second` is {budget}; it must be at least 1000, or 0 for no budget"
            ));
        }
        self.check_sandbox()?;
        self.check_addresses()?;
        self.check_phases()
    }

    fn check_addresses(&self) -> Result<(), String> {
        let check_url = |setting: String, url: &str, scheme: &str| {
            let rest = url
                .strip_prefix(scheme)
                .and_then(|rest| rest.trim_start_matches('s').strip_prefix("://"));
            let host = rest.and_then(|rest| rest.split('/').next()).unwrap_or_default();
            if host.contains('@') {
                return Err(format!(
                    "`{setting}` has a user or password in it; a service can have them in its `headers`"
                ));
            }
            match host.is_empty()
                || url.len() > 2048
                || url.contains(|c: char| !c.is_ascii_graphic() || c == '#')
            {
                true => Err(format!(
                    "`{setting}` is not an address; write it as `{scheme}://host:port/path`"
                )),
                false => Ok(()),
            }
        };
        if self.characters.lease_seconds > 0 {
            within("characters.lease_seconds", self.characters.lease_seconds, 3..=1 << 24)?;
        }
        check_name("shard", &self.door.shard).map_err(|why| format!("`door.shard`: {why}"))?;
        for (shard, url) in &self.shards {
            check_name("shard", shard)?;
            check_url(format!("shards.{shard}"), url, "ws")?;
        }
        for (name, service) in &self.services {
            check_name("service", name)?;
            for plugin in &service.plugins {
                check_name("plugin", plugin)?;
            }
            if let Some(url) = &service.url {
                check_url(format!("services.{name}.url"), url, "http")?;
            }
            if service.url.as_ref().is_some_and(|url| url.contains('?')) {
                return Err(format!(
                    "`services.{name}.url` has a query, but paths are added to it; drop the query"
                ));
            }
            for (header, value) in &service.headers {
                check_name("header", header)?;
                if value.contains(char::is_control) {
                    return Err(format!(
                        "the header `{header}` of `services.{name}` has a control character; remove it"
                    ));
                }
            }
        }
        Ok(())
    }

    fn check_sandbox(&self) -> Result<(), String> {
        let sandbox = &self.sandbox;
        for plugin in &sandbox.trusted {
            check_name("plugin", plugin)?;
        }
        if !sandbox.trusted.is_empty() && !sandbox.limit_unnamed {
            return Err("`sandbox.trusted` lists plugins, but the others are not limited; set \
            `sandbox.limit_unnamed = true`, or drop the list"
                .to_owned());
        }
        for (plugin, terms) in &sandbox.limited {
            check_name("plugin", plugin)?;
            if sandbox.trusted.contains(plugin) {
                return Err(format!(
                    "`{plugin}` is in both `sandbox.trusted` and `sandbox.limited`; drop one"
                ));
            }
            within(
                &format!("sandbox.limited.{plugin}.share"),
                terms.share.unwrap_or(sandbox.share),
                SHARE_RANGE,
            )?;
            let grants = terms.grants.iter().filter(|&grant| grant != "*");
            for grant in grants {
                check_name("grant", grant.strip_suffix('*').unwrap_or(grant))?;
            }
        }
        Ok(())
    }

    fn check_phases(&self) -> Result<(), String> {
        let (phases, default) = (&self.schedule.phases, &self.schedule.default_phase);
        within("the number of schedule.phases", phases.len(), 1..=256)?;
        for (index, phase) in phases.iter().enumerate() {
            check_name("phase", phase)?;
            if phases[..index].contains(phase) {
                return Err(format!("`schedule.phases` lists `{phase}` twice; remove one"));
            }
        }
        check_name("phase", default)?;
        if !phases.contains(default) {
            let remedy = suggest(default, phases.iter().map(String::as_str));
            return Err(format!(
                "`schedule.default_phase` is `{default}`, which is not a phase; {remedy}"
            ));
        }
        Ok(())
    }
}
