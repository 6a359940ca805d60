//! Does a tick's worth of every kind of write, and then the misdeed that its settings name.

use std::hint::black_box;

use tickwright_sdk::{bindings::tickwright::plugin::data, prelude::*};

#[derive(Settings)]
struct Plot {
    misdeed: Text<24>,
    #[field(default = 2)]
    from_tick: u64,
    #[field(default = 3)]
    until_tick: u64,
}

#[derive(Component)]
#[component(name = "cell")]
struct Cell {
    writes: u32,
    last: bool,
}

#[derive(Component)]
#[component(name = "note")]
struct Note {
    text: Text<4>,
}

#[derive(Resource)]
#[resource(name = "tally")]
struct Tally {
    batches: u32,
}

#[derive(Event)]
#[event(name = "ping")]
struct Ping;

#[system(startup)]
fn spawn(mut spawner: Spawner<(Cell, Note)>) {
    spawner.spawn_many((0..5000).map(|n| (Cell { writes: 0, last: n == 4999 }, Note::defaults())));
}

#[system]
fn act(
    mut cells: Query<(Entity, &mut Cell)>,
    mut notes: Lookup<&mut Note>,
    mut tally: ResMut<Tally>,
    mut pings: Emitter<Ping>,
    mut spawner: Spawner<Note>,
    plot: Config<Plot>,
    tick: Tick,
) {
    let (entities, rows) = cells.slices();
    rows.iter_mut().for_each(|cell| cell.writes += 1);
    notes.set(entities[0], &Note { text: Text::truncated(&tick.number().to_string()) });
    tally.batches += 1;
    pings.emit(Ping);
    spawner.spawn(Note::defaults());
    if !rows.iter().any(|cell| cell.last)
        || !(plot.from_tick..plot.until_tick).contains(&tick.number())
    {
        return;
    }
    // Ports: 0 is the ids, 1 the cells, 2 the notes.
    match &*plot.misdeed {
        "panic" => give_up(),
        "loop" => loop {
            black_box(());
        },
        "recursion" => _ = recurse(0),
        "memory" => loop {
            std::mem::forget(black_box(vec![0u8; 1 << 20]));
        },
        "events" => loop {
            pings.emit(Ping);
        },
        "spawns" => loop {
            spawner.spawn_many((0..1000).map(|_| Note::defaults()));
        },
        "lookups" => loop {
            notes.get_many(entities);
        },
        "undeclared" => data::write_column(2, &[]),
        "no-such-port" => _ = data::read_value(99),
        "short-column" => data::write_column(1, &[0; 8]),
        "long-string" => _ = data::set(2, &[entities[0].to_bits()], &[9, 0, 0, 0, 1, 1, 1, 1]),
        _ => {}
    }
}

#[inline(never)]
fn give_up() {
    panic!("halfway\u{1b}[2J");
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}

#[derive(Resource)]
#[resource(name = "heard")]
struct Heard {
    pings: u32,
    dependant_runs: u32,
}

#[system]
fn listen(pings: Events<Ping>, mut heard: ResMut<Heard>) {
    heard.pings += pings.len() as u32;
}

#[system(requires = "act", after = "listen")]
fn dependant(mut heard: ResMut<Heard>) {
    heard.dependant_runs += 1;
}

plugin!(spawn, act, listen, dependant);
