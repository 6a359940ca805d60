mod client;
pub mod generated_guest;
mod http;
mod load;
#[cfg(unix)]
pub mod postgres;
mod process;
mod text_guest;
pub mod things;
pub mod tls;
pub mod town;
pub mod wire;

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

pub use client::*;
pub use http::{Mock, http};
pub use load::Load;
pub use process::{Finished, PATIENCE, Server, command, finish, tickwright};
use serde_json::Value;
use tempfile::TempDir;
pub use text_guest::text_guest;
use tickwright::{
    Deploy, Deployed, Entity, Host, HostBuilder, Snapshot, VirtualClock,
    build::{BuildError, Built, Project},
};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// All guests share one, so that the SDK compiles once.
pub fn guest_target_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("guests")
}

/// For compiled code, where a test would compile the same guest many times.
pub fn cache_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled")
}

fn build(project: &str) -> Built {
    let project = Project::new(repository().join(project)).target_dir(guest_target_dir());
    project.build(&|line| eprintln!("{line}")).unwrap()
}

/// `None` if this machine lacks the language's tools.
pub fn try_build(project: &Path) -> Option<Built> {
    match Project::new(project).target_dir(guest_target_dir()).build(&|line| eprintln!("{line}")) {
        Err(BuildError::MissingTool(why)) => {
            report_missing(&why);
            None
        }
        built => Some(built.unwrap()),
    }
}

/// A host of a project's plugins. `None` if this machine lacks the language's tools.
pub fn host_of(project: &Path, config: &str) -> Option<Host> {
    let mut builder = builder(&[], config).configure(|it| it.wasm.cache_dir = Some(cache_dir()));
    for (name, wasm) in try_build(project)?.plugins() {
        builder = builder.plugin(name, &wasm[..]);
    }
    Some(builder.build().unwrap())
}

/// A guest's twin from `tests/languages`, with deadlines that an interpreter meets on a slow machine.
/// `None` if this machine lacks the language's tools.
pub fn twin(language: &str, name: &str, config: &str) -> Option<HostBuilder> {
    let built = try_build(&repository().join("tests/languages").join(language).join(name))?;
    let builder = builder(&[], &format!("{config}\nlimits = {{ call_ms = 5000, run_ms = 9000 }}"));
    let builder = builder.configure(|it| it.wasm.cache_dir = Some(cache_dir()));
    Some(builder.plugin(name, &built.plugins()[name][..]))
}

/// Runs 100,000 ticks, over the last half of which no guest's memory may grow.
#[track_caller]
pub fn assert_memory_is_flat(host: &mut Host) {
    let [half, whole] = [(); 2].map(|()| {
        run(host, 50_000);
        host.report().systems.iter().map(|it| it.memory).sum::<u64>()
    });
    assert!(half > 0 && half == whole, "from {half} to {whole} bytes");
}

/// The code blocks of a page of the manual that are in this language.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let page = std::fs::read_to_string(repository().join("docs").join(page)).unwrap();
    let all = page.split("```").skip(1).step_by(2).filter_map(|it| it.split_once('\n'));
    all.filter(|it| it.0.split(',').next() == Some(language)).map(|it| it.1.to_owned()).collect()
}

/// Writes each file, with the folders that it is in.
pub fn write_files(dir: &Path, files: &[(&str, &str)]) {
    for (path, text) in files {
        std::fs::create_dir_all(dir.join(path).parent().unwrap()).unwrap();
        std::fs::write(dir.join(path), text).unwrap();
    }
}

/// The file with a custom section at its end.
pub fn with_section(file: &[u8], name: &str, data: impl AsRef<[u8]>) -> Vec<u8> {
    use wasm_encoder::Section;
    let mut file = file.to_vec();
    wasm_encoder::CustomSection { name: name.into(), data: data.as_ref().into() }
        .append_to(&mut file);
    file
}

/// `file:line` of the first line that has this text.
pub fn place_of(project: &Path, file: &str, text: &str) -> String {
    let source = std::fs::read_to_string(project.join(file)).unwrap();
    format!("{file}:{}", 1 + source.lines().position(|it| it.contains(text)).unwrap())
}

static GUESTS: LazyLock<Built> = LazyLock::new(|| build("tests/guests"));
pub static DEMO: LazyLock<Built> = LazyLock::new(|| build("systems"));

pub fn guest(name: &str) -> &'static [u8] {
    &GUESTS.plugins()[name]
}

/// One of the builds of a guest that uses `variants!`.
pub fn variant(name: &str, variant: &str) -> Vec<u8> {
    const MARK: &[u8] = b"<<the variant goes over this>>";
    let mut bytes = guest(name).to_vec();
    let at = bytes.windows(MARK.len()).position(|window| window == MARK).unwrap();
    bytes[at..][..MARK.len()].copy_from_slice(format!("{variant:30}").as_bytes());
    bytes
}

pub fn bank(build: &str) -> Deploy {
    Deploy::new().plugin("bank", variant("bank", build))
}

/// A host whose bank is open.
pub fn bank_host(config: &str) -> Host {
    let mut host = builder(&[], config).plugin("bank", variant("bank", "first")).build().unwrap();
    run(&mut host, 3);
    host
}

pub fn total(host: &Host, field: &str) -> u64 {
    column(host, "account", field).iter().map(|value| value.as_u64().unwrap()).sum()
}

/// Waits, with no tick, for the rollback that a fault has set off.
pub fn rollback(host: &mut Host) -> Deployed {
    for _ in 0..600_000 {
        let changes = host.idle();
        assert_eq!(changes.rejections, []);
        if let Some(deploy) = changes.deploys.into_iter().find(|it| it.rollback.is_some()) {
            return deploy;
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    panic!("no rollback came");
}

pub fn bytes_of(host: &Host) -> Vec<u8> {
    let mut bytes = Vec::new();
    host.snapshot().write_to(&mut bytes).unwrap();
    bytes
}

#[track_caller]
pub fn through_bytes(host: &Host) -> Snapshot {
    Snapshot::from_bytes(&bytes_of(host)).unwrap()
}

pub fn next_fault(host: &mut Host) -> tickwright::Fault {
    (0..5000).find_map(|_| host.tick().faults.first().cloned()).expect("it should fault")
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
    builder.build().expect_err("it should be refused").to_string()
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

/// The conformance scenario's config, after these top-level settings.
pub fn colony_config(settings: &str) -> String {
    format!(
        "{settings}\n{}",
        std::fs::read_to_string(repository().join("tests/languages/tickwright.toml")).unwrap()
    )
}

/// Its asks are answered only by the test.
pub fn colony(settings: &str) -> HostBuilder {
    builder(&["conformance"], &colony_config(settings)).hold_asks()
}

/// A folder of it with a key file, whose pantry is this mock.
pub fn colony_folder(settings: &str, pantry: &Mock) -> TempDir {
    let dir = folder(
        &["conformance"],
        &colony_config(settings).replace("127.0.0.1:9", &pantry.address.to_string()),
    );
    std::fs::write(dir.path().join("keys"), KEY_FILE).unwrap();
    dir
}

pub fn pantry() -> Mock {
    Mock::start(|_| (200, "jam".to_owned()))
}

pub fn admit(host: &Host, player: &str) -> tickwright::Connection {
    let door = host.door();
    door.admit(&door.sign(&door.ticket_for(player))).unwrap()
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never came");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}

/// A test that lacks a tool says so past cargo's capture, or fails where tools are required.
pub fn report_missing(what: &str) {
    use std::io::Write;
    assert!(std::env::var_os("TICKWRIGHT_REQUIRE_TOOLS").is_none(), "{what}");
    _ = writeln!(std::io::stderr(), "NOT RUN: {}: {what}", std::thread::current().name().unwrap());
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
