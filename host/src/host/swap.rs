//! The tick thread's part of a deploy.

use std::sync::Arc;

use super::{Deployed, Host, Note, deployer::Staged};
use crate::{
    deploy::{Migration, Release, restraint_of},
    executor::{Graph, SystemReport, exclusive},
    rejection::Rejection,
    schema::{DataId, builtin},
    system::{EventWiring, Fault, Quota, Totals},
    world::{Columns, World},
};

/// Deploys and rejections that are remembered for a report, if no tick comes to take them.
const MAX_UNREPORTED: usize = 256;

/// Why a migration is not accepted.
struct Refusal(String);

impl From<Fault> for Refusal {
    fn from(Fault { kind, message, backtrace, .. }: Fault) -> Self {
        let frames: String = backtrace.iter().map(|frame| format!("\n    at {frame}")).collect();
        Self(format!("it faulted ({kind}): {message}{frames}"))
    }
}

pub(super) fn remember<T>(unreported: &mut Vec<T>, news: T) {
    if unreported.len() == MAX_UNREPORTED {
        unreported.remove(0);
    }
    unreported.push(news);
}

impl Host {
    pub(super) fn swap(&mut self, staged: Staged) {
        let Staged { base, release, graph, migrations, change, summary, verdict } = staged;
        let start = self.clock.now();
        let is_stale = base.as_ref().is_some_and(|base| !Arc::ptr_eq(base, &self.release));
        let prepared = match is_stale {
            true => Err(Rejection::new(
                [],
                "the deploy before it failed, and it was built on that; deploy it again".to_owned(),
            )),
            false => self.check_growth(&release).and_then(|()| self.migrate(&release, migrations)),
        };
        if let Err(rejection) = prepared {
            self.inbox.withdraw(&release, &self.release);
            self.executor.retire((base, release, graph, change));
            if verdict.send(Err(rejection.clone())).is_err() {
                remember(&mut self.unreported.rejections, rejection);
            }
            return;
        }
        let replaced = self.install(release, graph, summary.config_changed);
        self.review_probations(change);
        self.revision += 1;
        if self.journal.is_some() {
            let shipment = self.shipment(&summary);
            self.journal.get_or_insert_default().push(Note::Deploy(shipment.into()));
        }
        self.executor.retire((base, replaced));
        let deployed =
            Deployed { tick: self.ticks, pause: self.clock.now().saturating_sub(start), ..summary };
        _ = verdict.send(Ok(deployed.clone()));
        remember(&mut self.unreported.deploys, deployed);
    }

    /// New fields must not take a plugin's data past its total.
    fn check_growth(&self, next: &Release) -> Result<(), Rejection> {
        let (config, old) = (&next.lineup.config, self.world.catalog());
        let grows = |data: &DataId| {
            old.layouts()
                .get(data.index())
                .is_some_and(|it| it.row_bytes() < next.catalog.layout(*data).row_bytes())
        };
        for (plugin, owned) in &next.owned {
            let Some(&widened) = owned.iter().find(|data| grows(data)) else { continue };
            let limit = Totals::new(&config.limits, restraint_of(plugin, config)).world_bytes;
            if self.world.bytes_in(owned, &next.catalog) > limit {
                let name = &next.catalog.layout(widened).name;
                return Err(Rejection::of_plugin(
                    plugin,
                    format_args!(
                        "with the new fields of `{name}`, its components would take more than {} KiB; make them smaller, or raise `limits.world_mb_per_plugin`",
                        limit >> 10
                    ),
                ));
            }
        }
        Ok(())
    }

    /// Runs the migrations on a fork of the world, which takes its place only if all succeed.
    fn migrate(
        &mut self,
        next: &Release,
        migrations: Vec<(Migration, Graph)>,
    ) -> Result<(), Rejection> {
        if migrations.is_empty() {
            return Ok(());
        }
        let mut fork = Arc::new(self.world.fork());
        exclusive(&mut fork).adopt(next.catalog.clone());
        let (mut result, start) = (Ok(()), self.clock.now());
        for (migration, graph) in migrations {
            if result.is_ok() {
                let allowed =
                    Quota::new(&next.lineup.config.limits, migration.declared.restraint).run_time();
                let ran = match self.clock.now().saturating_sub(start) > allowed {
                    true => Err(Refusal(format!(
                        "those before it have held the tick for over {allowed:?}; deploy fewer at once"
                    ))),
                    false => self.run_migration(&migration, graph, &mut fork),
                };
                result = ran.map_err(|Refusal(why)| {
                    Rejection::new(
                        [&*migration.declared.plugin],
                        format!("migration {} changed nothing, as {why}", migration.declared),
                    )
                });
            }
            self.executor.retire(migration);
        }
        if result.is_ok() {
            std::mem::swap(&mut self.world, &mut fork);
        }
        self.executor.retire(fork);
        result
    }

    fn run_migration(
        &mut self,
        migration: &Migration,
        graph: Graph,
        world: &mut Arc<World>,
    ) -> Result<(), Refusal> {
        let checkpoint = |data| {
            let mut columns = Columns::default();
            world.checkpoint(data, &mut columns);
            columns
        };
        let before: Vec<Columns> = migration.guarded.iter().map(|it| checkpoint(it.data)).collect();
        let review = |world: &World| match migration
            .guarded
            .iter()
            .zip(before)
            .find(|(it, before)| world.differs(it.data, before, &it.span))
        {
            Some((it, _)) => Err(Refusal(format!(
                "it altered `{}` of `{}`, which is not new in this deploy; leave old fields as they are, so that a rollback finds them",
                it.field,
                world.catalog().layout(it.data).name
            ))),
            None => Ok(()),
        };
        let moment = self.moment();
        match self.executor.run_aside(graph, world, moment, review)?.refused {
            0 => Ok(()),
            _ => Err(Refusal("it needs too many sets of components; raise `limits.archetypes` or `limits.archetypes_per_plugin`".to_owned())),
        }
    }

    /// Gives the release that it replaces.
    fn install(
        &mut self,
        release: Arc<Release>,
        graph: Graph,
        config_changed: bool,
    ) -> Arc<Release> {
        let world = exclusive(&mut self.world);
        world.adopt(release.catalog.clone());
        let events = &release.bindings.events;
        // A queue that nobody uses any more waits as it is for its plugin to come back.
        let is_parked = |event: DataId| {
            let name = &release.catalog.layout(event).name;
            let is_absent = |plugin| !release.lineup.builds.contains_key(plugin);
            let may_wait = name
                .split_once(':')
                .map_or(!name.starts_with(builtin::PREFIX), |(_, plugin)| is_absent(plugin));
            may_wait && !events.contains_key(&event) && release.catalog.id(name) == Some(event)
        };
        for event in
            world.events().iter().copied().filter(|&event| !is_parked(event)).collect::<Vec<_>>()
        {
            let unused = EventWiring::default();
            let (queue, wiring) = (world.queue_mut(event), events.get(&event).unwrap_or(&unused));
            queue.rewire(wiring.producers, &wiring.consumers);
            queue.hold_for(&wiring.holders);
        }
        self.door.set_config(release.lineup.config.clone());
        self.executor.install(graph, world, config_changed);
        self.report.systems = release
            .plan
            .systems
            .iter()
            .map(|system| SystemReport::new(system.name.clone()))
            .collect();
        std::mem::replace(&mut self.release, release)
    }
}
