//! Runs plugins' validators on a deploy that is being staged, with no world.

use std::sync::Arc;

use crate::{
    data::world::World,
    systems::{
        api::{BindContext, Bindings, Declared, Fault, Moment},
        executor::{Environment, Executor, Graph, SystemStates},
        release::{Artifacts, Change},
        schedule::{self, Offsets},
    },
    util::rejection::Rejection,
};

/// Refuses the artifacts if a validator fails on them, of a plugin that `change` can affect.
pub(crate) fn validate(
    environment: &Environment,
    artifacts: &Artifacts,
    change: &Change,
) -> Result<(), Rejection> {
    let is_affected =
        |it: &&String| change.plugins.contains_key(*it) || change.affects(it, artifacts);
    for plugin in artifacts.builds.keys().filter(is_affected) {
        for validator in artifacts.validators_of(plugin) {
            run(&environment.on_one_thread(), &validator, artifacts)?;
        }
    }
    Ok(())
}

fn run(
    environment: &Environment,
    validator: &Declared,
    artifacts: &Artifacts,
) -> Result<(), Rejection> {
    let (Artifacts { config, assets, .. }, mut world) = (artifacts, Arc::new(World::default()));
    let (plan, ordered) = schedule::plan(vec![validator.clone()], config, &mut Offsets::default())?;
    let context = BindContext {
        catalog: world.catalog(),
        config,
        assets,
        owned: &Default::default(),
        replication: &Default::default(),
    };
    let graph =
        Graph::new(environment, &plan.into(), &Bindings::of(&ordered, &context)?, |_| true)?;
    let mut executor = Executor::new(environment.clone(), SystemStates::default())
        .map_err(|error| validator.refuse(format_args!("it could not be run: {error}")))?;

    let moment =
        Moment { fixed_dt: 1.0 / config.tick.rate, seed: config.seed, ..Moment::default() };
    let result = executor.run_alone(graph, &mut world, moment, |_| Ok::<(), Box<Fault>>(()));
    result.map(drop).map_err(|fault| {
        let reason = format!("validator {validator} refuses the deploy: {}", fault.message);
        Rejection::new([&*validator.plugin], reason)
    })
}
