mod load;
mod process;

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

pub use load::Load;
pub use process::{Server, tickwright};
use serde_json::Value;
use tempfile::TempDir;
use tickwright::{
    Entity, Host, HostBuilder, VirtualClock,
    build::{Built, Project},
};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// All guests share one, so that the SDK compiles once.
pub fn guest_target_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("guests")
}

fn build(project: &str) -> Built {
    let project = Project::new(repository().join(project)).target_dir(guest_target_dir());
    project.build(&|line| eprintln!("{line}")).unwrap()
}

static GUESTS: LazyLock<Built> = LazyLock::new(|| build("tests/guests"));
pub static DEMO: LazyLock<Built> = LazyLock::new(|| build("systems"));

pub fn guest(name: &str) -> &'static [u8] {
    &GUESTS.plugins()[name]
}

/// On a virtual clock, so that a busy machine cannot change what happens.
pub fn builder(plugins: &[&str], config: &str) -> HostBuilder {
    let builder = Host::builder().config(config.parse().unwrap()).clock(VirtualClock::default());
    plugins.iter().fold(builder, |builder, name| builder.plugin(*name, guest(name)))
}

pub fn host(plugins: &[&str], config: &str) -> Host {
    builder(plugins, config).build().unwrap()
}

pub fn refusal(builder: HostBuilder) -> String {
    builder.build().err().expect("it should be refused").to_string()
}

/// Runs ticks in which nothing may fault.
pub fn run(host: &mut Host, ticks: u64) {
    for _ in 0..ticks {
        assert_eq!(host.tick().faults, []);
    }
}

/// One field of every entity that has the component, in id order.
pub fn column(host: &Host, component: &str, field: &str) -> Vec<Value> {
    let world = host.world();
    let value = |entity| world.component(entity, component).unwrap()[field].take();
    world.entities_with(component).into_iter().map(value).collect()
}

pub fn resource(host: &Host, name: &str) -> Value {
    host.world().resource(name).unwrap()
}

pub fn id(entity: Entity) -> String {
    entity.to_string()
}

/// A folder of these guests, with a config.
pub fn folder(plugins: &[&str], config: &str) -> TempDir {
    let dir = TempDir::new().unwrap();
    for name in plugins {
        std::fs::write(dir.path().join(format!("{name}.wasm")), guest(name)).unwrap();
    }
    std::fs::write(dir.path().join("tickwright.toml"), config).unwrap();
    dir
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
