//! Pipelines, predicates, chunk sizes and change filters.

use tickwright_sdk::prelude::*;

#[derive(Settings)]
struct Tuning {
    #[field(default = 10)]
    items: u32,
    /// Makes `meddle` write while it decides.
    meddle: bool,
}

#[derive(Component)]
#[component(name = "item")]
struct Item {
    value: u32,
}

#[derive(Component)]
#[component(name = "slice")]
struct Slice {
    index: u32,
    count: u32,
}

#[derive(Component)]
#[component(name = "paint")]
struct Paint {
    colour: u32,
}

#[system(startup, phase = "first")]
fn spawn(tuning: Config<Tuning>, mut spawner: Spawner<(Item, Slice)>) {
    spawner.spawn_many((0..tuning.items).map(|_| (Item { value: 0 }, Slice::defaults())));
}

#[system(chunks = 3)]
fn sliced(mut slices: Query<&mut Slice>, chunk: Chunk) {
    for slice in &mut slices {
        *slice = Slice { index: chunk.index, count: chunk.count };
    }
}

#[derive(Event)]
#[event(name = "part")]
struct Part {
    index: u32,
    count: u32,
}

#[system(chunks = if tick.number() == 1000 { 5000 } else { tick.number() as u32 % 4 })]
fn chosen(mut parts: Emitter<Part>, chunk: Chunk, tick: Tick) {
    let _ = tick;
    parts.emit(Part { index: chunk.index, count: chunk.count });
}

#[derive(Resource)]
#[resource(name = "log")]
struct Log {
    entries: List<u64, 32>,
    seconds: f32,
}

#[system]
fn gather(parts: Events<Part>, mut log: State<Log>) {
    parts.iter().for_each(|part| _ = log.entries.push((part.count * 10 + part.index).into()));
}

#[derive(Event)]
#[event(name = "bell")]
struct Bell;

/// Waits for two bells. The parameters that it decides by come after others, so ports must line up.
#[system(should_run = bells.len() >= 2 && log.entries.len() < 2, tick_divisor = 2, tick_offset = 0)]
fn patient(items: Query<&Item, With<Slice>>, tick: Tick, bells: Events<Bell>, mut log: State<Log>) {
    _ = log.entries.push(bells.len() as u64);
    log.seconds += items.dt().max(tick.dt());
}

#[system(should_run = tuning.meddle && { log.seconds += 1.0; true })]
fn meddle(tuning: Config<Tuning>, log: State<Log>) {
    let _ = (tuning, log);
}

#[system(parallel, min_chunk_size = 100, chunks_per_worker = 2.5)]
fn fine(_items: Query<&Item>) {}

#[system(parallel)]
fn coarse(_items: Query<&Item>) {}

#[derive(Event)]
#[event(name = "edit")]
struct Edit {
    how: Text<8>,
    target: Entity,
    value: u32,
}

/// Rewrites every row in every tick, and alters only the targets.
#[system(phase = "pre-update")]
fn by_column(mut items: Query<(Entity, &mut Item)>, edits: Events<Edit>) {
    for (entity, item) in &mut items {
        let edit =
            edits.of_run().iter().find(|edit| &*edit.how == "column" && edit.target == entity);
        item.value = edit.map_or(item.value, |edit| edit.value);
    }
}

/// Comes after the watcher, which therefore sees its work in the next tick.
#[system(phase = "last")]
fn by_id(
    edits: Events<Edit>,
    mut items: Lookup<&mut Item>,
    mut insert: Inserter<Item>,
    mut paint: Inserter<Paint>,
    mut despawner: Despawner,
) {
    for &Edit { how, target, value } in &edits {
        match &*how {
            "id" => _ = items.set(target, &Item { value }),
            "insert" => insert.insert(target, Item { value }),
            "paint" => paint.insert(target, Paint { colour: value }),
            "despawn" => despawner.despawn(target),
            _ => {}
        }
    }
}

/// Lists what it is given, and alters it, which must not bring it back.
#[system]
fn watch(
    mut items: Query<(Entity, &mut Item), (Changed<Item>, Changed<Paint>)>,
    mut insert: Inserter<Item>,
    mut log: State<Log>,
) {
    log.entries.clear();
    for (entity, item) in &mut items {
        _ = log.entries.push(entity.to_bits());
        item.value += 1000;
        insert.insert(entity, Item { value: item.value + 1000 });
    }
}

plugin!(spawn, sliced, chosen, gather, patient, meddle, fine, coarse, by_column, by_id, watch);
