//! The rules that one system's declaration must keep, whatever else is loaded.

use super::{Mode, SystemSpec, Usage, spec::Access};
use crate::{
    data::{
        schema::{DataKind, View, builtin},
        world::TIERS,
    },
    util::text::check_name,
};

/// The most accesses of one system, and the most components of one spawn.
pub(crate) const MAX_PORTS: usize = 128;
/// The most `after`, `before` and `requires` of one system, and the most kinds of realm.
pub(crate) const MAX_ORDERINGS: usize = 128;

/// The most chunks of a pipeline.
pub(crate) const MAX_CHUNKS: u32 = 4096;

impl SystemSpec {
    pub(super) fn validate(&self) -> Result<(), String> {
        check_name("system", &self.name)?;
        if let Some(phase) = &self.phase {
            check_name("phase", phase)?;
        }
        for service in &self.services {
            check_name("service", service)?;
        }
        for other in self.orderings() {
            for part in other.splitn(2, '/') {
                check_name("system or plugin", part)?;
            }
        }
        if self.orderings().count() > MAX_ORDERINGS {
            return Err(format!("it has more than {MAX_ORDERINGS} orderings; use phases"));
        }
        let widest = self.accesses.iter().map(|access| access.views.len()).max().unwrap_or(0);
        if self.accesses.len().max(widest) > MAX_PORTS {
            return Err(format!("it declares more than {MAX_PORTS} accesses; split it"));
        }
        self.check_options()?;
        if self.migration {
            self.check_migration()?;
        }
        if self.validator {
            self.check_validator()?;
        }
        for (port, access) in self.accesses.iter().enumerate() {
            self.check_set(port, access)?;
            for view in &access.views {
                view.validate()?;
                self.check_use(access.usage, view)?;
            }
        }
        self.check_aliases()?;
        for views in self.accesses.iter().map(|access| &access.views) {
            let repeats = |(index, view): &(usize, &std::sync::Arc<View>)| {
                views[..*index].iter().any(|earlier| earlier.name == view.name)
            };
            if let Some((_, view)) = views.iter().enumerate().find(repeats) {
                return Err(format!("it spawns `{}` twice on one entity; drop one", view.name));
            }
        }
        Ok(())
    }

    /// The first thing that it declares about when and on what it runs, other than what `is_harmless` picks.
    fn first_scheduling_option(&self, is_harmless: impl Fn(&str) -> bool) -> Option<String> {
        let scheduled = [
            ("phase", self.phase.is_some()),
            ("an ordering", self.orderings().next().is_some()),
            ("priority", self.rates.priority != Default::default()),
        ];
        let scheduled = scheduled
            .into_iter()
            .filter(|&(_, declared)| declared)
            .map(|(name, _)| name.to_owned());
        self.options().into_iter().chain(scheduled).find(|it| !is_harmless(it))
    }

    fn check_validator(&self) -> Result<(), String> {
        if let Some(option) = self.first_scheduling_option(|it| it == "validator") {
            return Err(format!(
                "a validator runs once, before its deploy, so it takes no `{option}`; drop that"
            ));
        }
        if self.accesses.iter().any(|it| it.usage != Usage::Settings) {
            return Err(
                "a validator runs with no world, so it can take only settings; drop the rest"
                    .to_owned(),
            );
        }
        Ok(())
    }

    fn check_set(&self, port: usize, Access { usage, set, .. }: &Access) -> Result<(), String> {
        let why = match (*usage, set) {
            (Usage::All { parts }, None) if parts >= self.accesses.len() - port => {
                "a whole set has fewer parts than it said; declare the rest"
            }
            (_, None) => return Ok(()),
            (Usage::Changed, _) => "a whole set cannot filter by change; use the query for that",
            (usage, _) if !usage.is_query() => {
                "a whole set takes only ids, columns, `with` and `without`; declare the rest outside it"
            }
            (usage, _) if usage.alters() && (self.has_query() || self.is_parallel()) => {
                "it writes through a whole set, but is called once for each batch or chunk; drop its query and make it serial, or only read the set"
            }
            _ => return Ok(()),
        };
        Err(why.to_owned())
    }

    /// A migration has to reach every row in one run, and leave all that an older build knows as it was.
    fn check_migration(&self) -> Result<(), String> {
        let is_harmless = |option: &str| {
            ["parallel", "min_chunk_size", "chunks_per_worker"]
                .iter()
                .any(|it| option.starts_with(it))
        };
        if let Some(option) = self.first_scheduling_option(is_harmless) {
            return Err(format!(
                "a migration runs once and alone, on every entity, so it takes no `{option}`; drop that"
            ));
        }
        for access in &self.accesses {
            let what = match access.usage {
                Usage::Emit | Usage::Timer => "use events",
                usage if usage.takes_events() => "use events",
                Usage::Spawn | Usage::Despawn | Usage::Remove => "spawn, despawn or remove",
                Usage::Nearby(_) => "search by distance",
                Usage::Messages | Usage::Door | Usage::Ask { .. } => "reach players or services",
                Usage::Resource { private: true, .. } => "have private state",
                usage if usage.mode() == Some(Mode::Snapshot) => "read a snapshot",
                _ => continue,
            };
            return Err(format!(
                "a migration only fills in new fields, so it cannot {what}; do that in a system"
            ));
        }
        Ok(())
    }

    pub(super) fn check_options(&self) -> Result<(), String> {
        self.rates.validate()?;
        for kind in &self.realms {
            check_name("kind of realm", kind)?;
            if kind.len() > builtin::REALM_KIND_BYTES {
                return Err(format!(
                    "the kind of realm `{kind}` is over {} bytes; shorten it",
                    builtin::REALM_KIND_BYTES
                ));
            }
        }
        let for_queries = [
            ("parallel", self.parallel && self.pipeline.is_none()),
            ("checkerboard", self.checkerboard),
            ("tier", self.tiers != 0),
            ("realm", !self.realms.is_empty()),
        ];
        if let Some((option, _)) =
            for_queries.iter().find(|&&(_, declared)| declared && !self.has_query())
        {
            return Err(format!(
                "it declares `{option}` but has no query; add one, or drop `{option}`"
            ));
        }
        if self.pipeline.is_some_and(|chunks| chunks > MAX_CHUNKS) {
            return Err(format!("it has more than {MAX_CHUNKS} chunks; use fewer"));
        }
        let refusals = [
            (self.tiers >> TIERS != 0, "it names a tier above 3; use 0 to 3"),
            (
                self.startup && self.accesses.iter().any(|it| it.usage == Usage::Hook),
                "it is a start-up system, which would miss all later events; drop `startup` or its hook",
            ),
            (
                self.pipeline.is_some() && self.checkerboard,
                "it is both a pipeline and a checkerboard; drop one",
            ),
            (
                self.rates.cell_amortize > 1 && self.tiers == 0,
                "it has `cell_amortize` but no `tier`; name the tiers that it is for, or use `tick_divisor`",
            ),
            (
                self.has_change_filter() && self.rates.tightest_gate().is_some(),
                "it has both a change filter and a divisor; drop the divisor, and spread its cost with `cell_amortize` or `entity_budget`",
            ),
        ];
        for (is_refused, why) in refusals {
            if is_refused {
                return Err(why.to_owned());
            }
        }
        Ok(())
    }

    fn check_use(&self, usage: Usage, view: &View) -> Result<(), String> {
        let View { kind, name, .. } = view;
        if name.starts_with(builtin::PREFIX) {
            if view.defines_name() || view.fields.iter().any(|field| field.default.is_some()) {
                return Err(format!(
                    "it defines `{name}`, but such names are the host's; require it, or choose another"
                ));
            }
            if name == builtin::IN_REALM && usage.mode() == Some(Mode::Write) {
                return Err(format!(
                    "it writes `{name}`, but entities change realm only between ticks; insert it instead"
                ));
            }
            if name == builtin::CHILD_OF && usage.mode() == Some(Mode::Write) {
                return Err(format!(
                    "it writes `{name}`, but entities change parent only between ticks; insert it instead"
                ));
            }
            if name == builtin::TIMER {
                return Err(format!(
                    "it uses `{name}`, which is the host's alone; use timers instead"
                ));
            }
            if view.hooks.is_some() || view.indexes.values().any(|&is_unique| is_unique) {
                return Err(format!(
                    "it gives `{name}` hooks or a unique field, but that data is the host's; drop that"
                ));
            }
            if *kind == DataKind::Event && view.replication != Default::default() {
                return Err(format!(
                    "it would have `{name}` cross the wire, but that event is the host's; use one of its own"
                ));
            }
            if name == builtin::PLAYER && usage.alters() {
                return Err(format!(
                    "it changes `{name}`, which only the host may; use a component of its own"
                ));
            }
            if name == builtin::CHARACTER && usage.alters() {
                return Err(format!(
                    "only the host changes `{name}`; emit `{}` to get a character, and despawn it to release it",
                    builtin::LOAD_CHARACTER
                ));
            }
            if matches!(usage, Usage::Emit | Usage::Timer) && name != builtin::LOAD_CHARACTER {
                return Err(format!(
                    "it emits `{name}`, which only the host sends; use an event of its own"
                ));
            }
        }
        if matches!(usage, Usage::Resource { private: true, .. })
            && view.replication != Default::default()
        {
            return Err(format!(
                "it replicates `{name}`, which is private; make it a shared resource"
            ));
        }
        let expected = match usage {
            Usage::Resource { .. } => DataKind::Resource,
            Usage::Settings => DataKind::Settings,
            Usage::Consume { .. } | Usage::Emit | Usage::Hook | Usage::Timer => DataKind::Event,
            _ => DataKind::Component,
        };
        if *kind != expected {
            return Err(format!("it uses the {kind} `{name}` where only {expected} data will do"));
        }
        let beyond_own_rows = match usage {
            Usage::Nearby(Mode::Write) => {
                return Err(format!("it would write `{name}` by distance; write by id instead"));
            }
            Usage::Lookup(Mode::Write) => !self.checkerboard,
            _ => matches!(usage, Usage::Resource { mode: Mode::Write, .. }),
        };
        if beyond_own_rows && self.is_parallel() {
            return Err(format!(
                "it is parallel, so it may write only its own rows and not `{name}`; emit an \
                 event for a serial system, or make it serial"
            ));
        }
        Ok(())
    }
}
