//! Hosts and native peers that do the same work.

#[path = "../../../tests/guests/bench/workload/kernels.rs"]
pub mod kernels;

use std::{
    path::Path,
    sync::LazyLock,
    time::{Duration, Instant},
};

use tickwright::{
    Config, Host,
    build::{Built, Project},
};

pub const DT: f32 = 1.0 / 60.0;

static GUESTS: LazyLock<Built> = LazyLock::new(|| {
    let project = Project::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/guests"));
    let project = project.target_dir(Path::new(env!("CARGO_TARGET_TMPDIR")).join("guests"));
    project.build(&|line| eprintln!("{line}")).expect("the guests build")
});

pub fn guest(name: &str) -> &'static [u8] {
    &GUESTS.plugins()[name]
}

pub fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort_unstable();
    samples[samples.len() / 2]
}

/// A host with the default limits, whose crowd has been spawned.
pub fn host(plugins: &[&str], entities: u32, workers: usize) -> Host {
    let config: Config = format!("workers = {workers}\nplugins.crowd.entities = {entities}")
        .parse()
        .expect("it is valid");
    let add = |builder: tickwright::HostBuilder, name: &&str| builder.plugin(*name, guest(name));
    let mut host = ["crowd"]
        .iter()
        .chain(plugins)
        .fold(Host::builder().config(config), add)
        .build()
        .expect("it loads");
    tick(&mut host);
    assert_eq!(host.world().entity_count(), entities as usize);
    host
}

pub fn tick(host: &mut Host) {
    assert_eq!(host.tick().faults, []);
}

pub struct Position(pub [f32; 3]);
pub struct Velocity(pub [f32; 3]);

pub fn hecs_world(entities: u32) -> hecs::World {
    let mut world = hecs::World::new();
    world.extend(
        (0..entities)
            .map(kernels::start)
            .map(|(position, velocity)| (Position(position), Velocity(velocity))),
    );
    world
}

pub fn hecs_move(world: &mut hecs::World) {
    let dt = std::hint::black_box(DT);
    for (position, velocity) in world.query_mut::<(&mut Position, &Velocity)>() {
        kernels::advance(&mut position.0, &velocity.0, dt);
    }
}

pub fn hecs_steer(world: &mut hecs::World) {
    let dt = std::hint::black_box(DT);
    for (position, velocity) in world.query_mut::<(&Position, &mut Velocity)>() {
        kernels::steer(&position.0, &mut velocity.0, dt);
    }
}

/// Times two things in short turns, so that a drifting machine slows both, and prints the median
/// of each and of the turns' ratios.
pub fn race(name: &str, mut ours: impl FnMut(), mut peer: impl FnMut()) {
    const TURNS: usize = 61;
    const TURN: Duration = Duration::from_millis(15);
    let turn = |work: &mut dyn FnMut()| {
        // The first run pays for the cache that the other side has just used.
        work();
        let (start, mut runs) = (Instant::now(), 0);
        while start.elapsed() < TURN {
            work();
            runs += 1;
        }
        start.elapsed().as_secs_f64() * 1e6 / f64::from(runs)
    };
    let turns: Vec<(f64, f64)> = (0..TURNS).map(|_| (turn(&mut ours), turn(&mut peer))).collect();
    let median = |of: fn(&(f64, f64)) -> f64| {
        let mut values: Vec<f64> = turns.iter().map(of).collect();
        values.sort_by(f64::total_cmp);
        values[TURNS / 2]
    };
    let (ratio, ours, peer) =
        (median(|(ours, peer)| ours / peer), median(|turn| turn.0), median(|turn| turn.1));
    println!("{name:<28} {ratio:>6.3}   ({ours:.1} µs against {peer:.1} µs)");
}
