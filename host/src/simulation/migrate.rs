//! Runs a deploy's migrations on a fork of the world, so that a failure changes nothing.

use std::sync::Arc;

use crate::{
    data::world::{Columns, World},
    systems::{
        api::{Fault, Moment, Quota},
        executor::{Environment, Executor, Graph},
        release::{Migration, Release},
    },
    util::rejection::Rejection,
};

/// A migration with its instances.
pub(super) struct StagedMigration {
    migration: Migration,
    graph: Graph,
}

impl StagedMigration {
    pub(super) fn new(environment: &Environment, migration: Migration) -> Result<Self, Rejection> {
        let graph = Graph::new(environment, &migration.plan, &migration.bindings, |_| true)?;
        Ok(Self { migration, graph })
    }

    /// Runs it on a world that can be thrown away if it fails, and says why it did.
    pub(super) fn run(
        self,
        executor: &mut Executor,
        world: &mut Arc<World>,
        moment: Moment,
    ) -> Result<(), String> {
        run(executor, &self.migration, self.graph, world, moment).map_err(|it| it.0)
    }
}

/// Why a migration is not accepted.
struct MigrationError(String);

impl From<Fault> for MigrationError {
    fn from(Fault { kind, message, backtrace, .. }: Fault) -> Self {
        let frames: String = backtrace.iter().map(|frame| format!("\n    at {frame}")).collect();
        Self(format!("it faulted ({kind}): {message}{frames}"))
    }
}

/// Gives a fork of the world, which has the catalog of `next`, as the migrations leave it, if all of
/// them succeed.
pub(super) fn migrate(
    executor: &mut Executor,
    fork: World,
    next: &Release,
    migrations: Vec<StagedMigration>,
    moment: Moment,
) -> Result<Arc<World>, Rejection> {
    let mut fork = Arc::new(fork);
    let clock = executor.environment().clock.clone();
    let (start, mut migrations) = (clock.now(), migrations.into_iter());
    while let Some(StagedMigration { migration, graph }) = migrations.next() {
        let declared = &migration.declared;
        let config = &next.artifacts.config;
        let allowed = Quota::new(&config.limits, config.rules, declared.sandbox).run_time();
        let result = if clock.now().saturating_sub(start) > allowed {
            Err(MigrationError(format!(
                "those before it have held the tick for over {allowed:?}; deploy fewer at once"
            )))
        } else {
            run(executor, &migration, graph, &mut fork, moment)
        };
        if let Err(MigrationError(why)) = result {
            let reason = format!("migration {declared} changed nothing, as {why}");
            let rejection = Rejection::new([&*declared.plugin], reason);
            executor.free((migration, migrations, fork));
            return Err(rejection);
        }
        executor.free(migration);
    }
    Ok(fork)
}

fn run(
    executor: &mut Executor,
    migration: &Migration,
    graph: Graph,
    world: &mut Arc<World>,
    moment: Moment,
) -> Result<(), MigrationError> {
    let before: Vec<Columns> =
        migration.guarded.iter().map(|it| world.columns(it.data).clone()).collect();
    let check_old_fields = |world: &World| {
        for (guarded, before) in migration.guarded.iter().zip(before) {
            if world.differs(guarded.data, &before, &guarded.span) {
                return Err(MigrationError(format!(
                    "it altered `{}` of `{}`, which is not new in this deploy; leave old fields as they are, so that a rollback finds them",
                    guarded.field,
                    world.catalog().layout(guarded.data).name
                )));
            }
        }
        Ok(())
    };
    if executor.run_alone(graph, world, moment, check_old_fields)?.refused > 0 {
        let why = "it needs too many sets of components; raise `limits.archetypes` or `limits.archetypes_per_plugin`";
        return Err(MigrationError(why.to_owned()));
    }
    Ok(())
}
