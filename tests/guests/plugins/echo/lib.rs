//! The game that every client is tested against: each type of field, in each direction.

use tickwright_sdk::prelude::*;

#[derive(Field, Clone, Copy)]
#[repr(u8)]
enum Element {
    Plain,
    WildFire,
    Frost,
}

#[derive(Field, Clone, Copy)]
#[repr(C)]
struct Rune {
    element: Element,
    power: i32,
    ward: Optional<u16>,
}

#[derive(Field, Clone, Copy)]
#[repr(C)]
struct Sample {
    flag: bool,
    tiny: i8,
    byte: u8,
    short: i16,
    word: u16,
    int: i32,
    count: u32,
    long: i64,
    huge: u64,
    float: f32,
    double: f64,
    friend: Entity,
    text: Text<16>,
    blob: Bytes<8>,
    corner: [f32; 2],
    pixel: [u8; 3],
    runes: List<Rune, 3>,
    spare: Optional<Rune>,
}

#[derive(Event)]
#[event(name = "echo.set", from_clients)]
struct Set {
    player: Entity,
    sample: Sample,
}

#[derive(Event)]
#[event(name = "echo.walk", from_clients)]
struct Walk {
    player: Entity,
    #[field(name = "type")]
    gait: Element,
    #[field(default = 5)]
    steps: u8,
}

#[derive(Event)]
#[event(name = "echo.said", replicate = "owner", about = "to")]
struct Said {
    #[field(replicate = "nobody")]
    to: Entity,
    sample: Sample,
    #[field(precision = 0.5)]
    rough: f32,
}

#[derive(Component)]
#[component(name = "echo.kept", replicate = "everybody")]
struct Kept {
    sample: Sample,
    #[field(precision = 0.125)]
    rough: [f64; 2],
}

#[derive(Component)]
#[component(name = "echo.walker", replicate = "everybody")]
struct Walker {
    steps: u32,
    #[field(replicate = "owner")]
    inputs: u32,
}

#[derive(Component)]
#[component(name = "echo.marked", replicate = "everybody")]
struct Marked;

/// It gains one in each tick.
#[derive(Resource)]
#[resource(name = "echo.clock", replicate = "everybody")]
struct Clock {
    ticks: u32,
}

#[derive(Component)]
#[component(name = "echo.runner", replicate = "everybody", precision = 0.01)]
struct Runner {
    x: f32,
}

#[derive(Resource)]
#[resource(name = "echo.map", replicate = "everybody")]
struct Map {
    tiles: [u8; 4096],
}

#[system(startup)]
fn begin(mut map: ResMut<Map>, mut runners: Spawner<Runner>) {
    for (place, tile) in map.tiles.iter_mut().enumerate() {
        *tile = (place % 251) as u8;
    }
    runners.spawn(Runner { x: 0.0 });
}

#[system]
fn run(mut runners: Query<&mut Runner>, mut clock: ResMut<Clock>) {
    clock.ticks += 1;
    for runner in &mut runners {
        runner.x += 1.0;
    }
}

#[system]
fn keep(sets: Events<Set>, mut kept: Inserter<Kept>, mut said: Emitter<Said>) {
    for &Set { player, sample } in &sets {
        kept.insert(player, Kept { sample, rough: [sample.double, -sample.double] });
        said.emit(Said { to: player, sample, rough: sample.float });
    }
}

#[system]
fn walk(
    joins: Events<PlayerJoined>,
    walks: Events<Walk>,
    mut walkers: Lookup<&mut Walker>,
    mut newcomers: Inserter<Walker>,
) {
    for join in &joins {
        newcomers.insert(join.player, Walker::defaults());
    }
    for walk in &walks {
        walkers.update(walk.player, |walker| {
            walker.steps += u32::from(walk.steps) * (walk.gait as u32 + 1);
            walker.inputs += 1;
        });
    }
}

#[system(after = "begin")]
fn obey(
    inputs: Events<PlayerInput>,
    mut map: ResMut<Map>,
    mut marks: Commands<Marked>,
    mut messenger: Messenger,
    mut door: Door,
) {
    for input in &inputs {
        let text = String::from_utf8_lossy(&input.data);
        match text.split_once(' ').unwrap_or((&text, "")) {
            ("kick", words) => door.kick(input.player, words),
            ("go", shard) => door.transfer(input.player, shard, ""),
            ("dig", _) => map.tiles[4000] = 255,
            ("mark", _) => marks.insert(input.player, Marked),
            ("unmark", _) => marks.remove::<Marked>(input.player),
            _ => messenger.broadcast(&input.data[..]),
        }
    }
}

plugin!(begin, run, keep, walk, obey);
