//! Connects a world's queues to the systems of a new release.

use std::cmp::Reverse;

use crate::{
    data::{
        schema::{DataId, builtin, derived},
        world::{Removals, World},
    },
    systems::{
        api::{Bindings, EventWiring},
        release::Release,
    },
};

/// Moves the events that wait for a hook which has gone on to the next that stays, or to their consumers.
/// After a restart the old order is not known, and they go to the first hook.
///
/// Call it before the world takes on the new catalog, which may have pruned that inbox.
pub(super) fn bypass_removed_hooks(world: &mut World, old: &Bindings, new: &Bindings) {
    let catalog = world.catalog().clone();
    let is_left =
        |&inbox: &DataId| !new.events.contains_key(&inbox) && world.queue(inbox).waiting() > 0;
    let event_of =
        |inbox| Some((inbox, catalog.id(derived::hooked_event(&catalog.layout(inbox).name)?)?));
    let mut left: Vec<_> =
        world.events().iter().copied().filter(is_left).filter_map(event_of).collect();
    // The later a hook was, the older are the events that wait for it.
    left.sort_by_key(|&(inbox, event)| Reverse(old.queues_of(event).position(|it| it == inbox)));

    for (inbox, event) in left {
        let mut later = old.queues_of(event).skip_while(|&it| it != inbox).skip(1);
        let stays = |queue: &DataId| *queue == event || new.events.contains_key(queue);
        let is_stored = |queue: &DataId| queue.index() < catalog.layouts().len();
        let next =
            later.find(stays).or_else(|| new.queues_of(event).find(is_stored)).unwrap_or(event);
        // Only a file can have made them differ.
        if catalog.layout(inbox).fields != catalog.layout(next).fields
            || catalog.layout(inbox).row_bytes() != catalog.layout(next).row_bytes()
        {
            continue;
        }
        let waiting: Vec<Vec<u8>> = world.queue(inbox).waiting_rows().map(Vec::from).collect();
        world.queue_mut(inbox).clear();
        for row in waiting {
            world.queue_mut(next).inject(&row);
        }
    }
}

pub(super) fn rewire_removals(world: &mut World, Release { catalog, bindings, .. }: &Release) {
    let removals = bindings.events.iter().filter_map(|(&queue, wiring)| {
        let component = catalog.id(derived::removed_component(&catalog.layout(queue).name)?)?;
        let are_limited =
            wiring.places.iter().all(|&it| bindings.systems[it].declared.sandbox.is_some());
        let payers = if are_limited { wiring.places.clone() } else { Vec::new() };
        Some((component, Removals { queue, payers }))
    });
    world.set_removals(removals);
}

/// Gives each event queue the producers and consumers of a new release.
pub(super) fn rewire_events(world: &mut World, release: &Release) {
    let unused = EventWiring::default();
    for event in world.events().to_vec() {
        let wiring = release.bindings.events.get(&event);
        if wiring.is_none() && waits_for_its_plugin(event, release) {
            continue;
        }
        let (queue, wiring) = (world.queue_mut(event), wiring.unwrap_or(&unused));
        queue.rewire(wiring.producers, &wiring.consumers);
        queue.hold_for(&wiring.holders);
    }
}

/// Whether a queue that no system uses is left as it is, in case its plugin comes back. That holds
/// for plugins' own events and for an absent plugin's answers, until they are pruned.
fn waits_for_its_plugin(event: DataId, release: &Release) -> bool {
    let name = &release.catalog.layout(event).name;
    let is_pruned = release.catalog.id(name) != Some(event);
    !is_pruned
        && match name.split_once(':') {
            Some((_, plugin)) => !release.artifacts.builds.contains_key(plugin),
            None => !name.starts_with(builtin::PREFIX),
        }
}
