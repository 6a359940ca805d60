//! Hosts and native peers that do the same work.

#[path = "../../../tests/guests/bench/workload/kernels.rs"]
pub mod kernels;

use std::{path::Path, sync::LazyLock};

use tickwright::{
    Config, Host, HostBuilder,
    build::{Built, Project},
};

pub const DT: f32 = 1.0 / 60.0;

/// This file is part of two packages, at different depths.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .find(|dir| dir.join("wit").is_dir())
        .expect("it is in the repository")
}

pub fn build(project: &str) -> Built {
    let target =
        std::env::var_os("CARGO_TARGET_DIR").map_or(repository().join("target"), Into::into);
    let project = Project::new(repository().join(project)).target_dir(target.join("tmp/guests"));
    project.build(&|line| eprintln!("{line}")).expect("the guests build")
}

static GUESTS: LazyLock<Built> = LazyLock::new(|| build("tests/guests"));

pub fn guest(name: &str) -> &'static [u8] {
    &GUESTS.plugins()[name]
}

/// A host with the default limits, whose crowd has been spawned.
pub fn host(plugins: &[&str], entities: u32, workers: usize) -> Host {
    host_from(Host::builder(), plugins, entities, workers)
}

pub fn host_from(builder: HostBuilder, plugins: &[&str], entities: u32, workers: usize) -> Host {
    let config: Config = format!("workers = {workers}\nplugins.crowd.entities = {entities}")
        .parse()
        .expect("it is valid");
    let add = |builder: HostBuilder, name: &&str| builder.plugin(*name, guest(name));
    let mut host = ["crowd"]
        .iter()
        .chain(plugins)
        .fold(builder.config(config), add)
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
