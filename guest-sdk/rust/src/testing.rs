//! Runs a plugin in a real host, for its own `cargo test`. It needs the feature `testing`.
//!
//! The host is the `tickwright` program, from `PATH` or the variable `TICKWRIGHT`, so a test builds
//! none of it. Its clock is virtual. Every method panics, with the host's words, on what is refused.
//!
//! ```no_run
//! use tickwright_sdk::testing::{Game, json};
//!
//! let mut game = Game::start();
//! let hurt = game.spawn(json!({"game.health": {"points": 10.0}}));
//! let ticks = game.tick(60);
//! assert!(game.component(hurt, "game.health")["points"].as_f64() > Some(10.0));
//! assert!(ticks.fuel("healing/regenerate") < 50_000);
//! ```

use std::{
    env,
    ffi::OsStr,
    io::{BufRead, BufReader, Lines, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
    thread::{self, JoinHandle},
};

pub use serde_json::{Value, json};

use crate::Entity;

/// A world with plugins on it, which ticks when told to.
pub struct Game {
    host: Child,
    answers: Lines<BufReader<ChildStdout>>,
    log: Option<JoinHandle<()>>,
}

/// What happened in some ticks.
#[derive(Clone, Debug)]
pub struct Ticks(Value);

impl Ticks {
    /// The fuel that a system, by its full name, burnt in all of them.
    #[track_caller]
    pub fn fuel(&self, system: &str) -> u64 {
        self.count(system, "fuel")
    }

    /// How many of its runs were called, and committed.
    #[track_caller]
    pub fn runs(&self, system: &str) -> u64 {
        self.count(system, "runs")
    }

    /// Each with `system`, `kind` and `message`.
    pub fn faults(&self) -> &[Value] {
        self.0["faults"].as_array().map_or(&[], Vec::as_slice)
    }

    /// What systems sent to players and services, each with its `kind`.
    pub fn mail(&self) -> &[Value] {
        self.0["mail"].as_array().map_or(&[], Vec::as_slice)
    }

    #[track_caller]
    fn count(&self, system: &str, what: &str) -> u64 {
        let systems = &self.0["systems"];
        let Some(count) = systems[system][what].as_u64() else {
            panic!("there is no system `{system}` among {systems}")
        };
        count
    }
}

fn id(entity: Entity) -> String {
    entity.to_bits().to_string()
}

fn entity(id: &Value) -> Entity {
    Entity::from_bits(id.as_str().and_then(|id| id.parse().ok()).unwrap_or_default())
}

impl Game {
    /// Builds the project that is being tested, and loads it with its `tickwright.toml`.
    #[track_caller]
    pub fn start() -> Self {
        Self::open(".", None)
    }

    /// The same, with this text for its config.
    #[track_caller]
    pub fn with_settings(settings: &str) -> Self {
        Self::open(".", Some(settings))
    }

    /// Takes a project in any language, a folder of them, or a folder of built plugins.
    #[track_caller]
    pub fn open(dir: impl AsRef<Path>, settings: Option<&str>) -> Self {
        Self::launch(dir.as_ref(), settings, &[])
    }

    /// Like [`Self::open`], where a system faults if its result depends on its own memory.
    #[track_caller]
    pub fn open_verified(dir: impl AsRef<Path>, settings: Option<&str>) -> Self {
        Self::launch(dir.as_ref(), settings, &["--verify".as_ref()])
    }

    /// Runs a project as a limited mod of the built game in `game`, with what its manifest asks for.
    /// `settings` stands in for the game's config.
    #[track_caller]
    pub fn open_as_mod(
        dir: impl AsRef<Path>,
        game: impl AsRef<Path>,
        settings: Option<&str>,
    ) -> Self {
        Self::launch(dir.as_ref(), settings, &["--game".as_ref(), game.as_ref().as_os_str()])
    }

    #[track_caller]
    fn launch(dir: &Path, settings: Option<&str>, flags: &[&OsStr]) -> Self {
        let mut command = Command::new(env::var_os("TICKWRIGHT").unwrap_or("tickwright".into()));
        command
            .arg("test-host")
            .arg(dir)
            .args(flags)
            .args(settings.map(|settings| format!("--settings={settings}")));
        let host =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut host = host
            .expect("`tickwright` should be on PATH, or the variable TICKWRIGHT should name it");
        let (answers, log) = host.stdout.take().zip(host.stderr.take()).expect("they are piped");
        // Through `eprintln!`, so that cargo shows it only for a test that fails.
        let log = thread::spawn(|| {
            BufReader::new(log).lines().map_while(Result::ok).for_each(|line| eprintln!("{line}"))
        });
        let mut game = Self { host, answers: BufReader::new(answers).lines(), log: Some(log) };
        game.answer_to_last();
        game
    }

    /// Runs ticks in which nothing may fault.
    #[track_caller]
    pub fn tick(&mut self, count: u32) -> Ticks {
        let ticks = self.tick_with_faults(count);
        if let Some(fault) = ticks.faults().first() {
            panic!("{} faulted on tick {}: {}", fault["system"], fault["tick"], fault["message"]);
        }
        ticks
    }

    /// Runs ticks, whatever happens in them.
    #[track_caller]
    pub fn tick_with_faults(&mut self, count: u32) -> Ticks {
        Ticks(self.request(&json!({"tick": count})))
    }

    /// Takes an object of components by name. Fields that are left out have their defaults.
    #[track_caller]
    pub fn spawn(&mut self, components: Value) -> Entity {
        entity(&self.request(&json!({"spawn": components})))
    }

    /// Removes an entity.
    #[track_caller]
    pub fn despawn(&mut self, entity: Entity) {
        self.request(&json!({"despawn": id(entity)}));
    }

    /// Writes some fields of a component, which is added if it is missing.
    #[track_caller]
    pub fn set_component(&mut self, entity: Entity, name: &str, fields: Value) {
        self.request(&json!({"set": {"entity": id(entity), "name": name, "fields": fields}}));
    }

    /// Writes some fields of a resource.
    #[track_caller]
    pub fn set_resource(&mut self, name: &str, fields: Value) {
        self.request(&json!({"set": {"name": name, "fields": fields}}));
    }

    /// Queues an event for the next tick.
    #[track_caller]
    pub fn inject(&mut self, name: &str, fields: Value) {
        self.request(&json!({"inject": {"name": name, "fields": fields}}));
    }

    /// The entities that have a component, in id order.
    #[track_caller]
    pub fn entities_with(&mut self, component: &str) -> Vec<Entity> {
        self.request(&json!({"entities": component}))
            .as_array()
            .into_iter()
            .flatten()
            .map(entity)
            .collect()
    }

    /// All fields of a component, or null if the entity lacks it. Ids come as decimal strings.
    #[track_caller]
    pub fn component(&mut self, entity: Entity, name: &str) -> Value {
        self.request(&json!({"get": {"entity": id(entity), "name": name}}))
    }

    /// All fields of a resource. A system's private state is named `plugin/system:name`.
    #[track_caller]
    pub fn resource(&mut self, name: &str) -> Value {
        self.request(&json!({"get": {"name": name}}))
    }

    /// Admits a player, and gives their entity.
    #[track_caller]
    pub fn join(&mut self, key: &str, role: &str) -> Entity {
        entity(&self.request(&json!({"join": {"key": key, "role": role}})))
    }

    /// Queues a player's input.
    #[track_caller]
    pub fn input(&mut self, player: Entity, data: impl AsRef<[u8]>) {
        self.request(&json!({"input": {"player": id(player), "data": data.as_ref()}}));
    }

    /// Queues a command, as the player's client would send it.
    #[track_caller]
    pub fn command(&mut self, player: Entity, name: &str, fields: Value) {
        self.request(&json!({"command": {"player": id(player), "name": name, "fields": fields}}));
    }

    /// What a player has been sent: components by entity id, and resources under `"0"`.
    #[track_caller]
    pub fn view(&mut self, player: Entity) -> Value {
        self.request(&json!({"view": id(player)}))
    }

    /// Disconnects a player.
    #[track_caller]
    pub fn leave(&mut self, player: Entity) {
        self.request(&json!({"leave": id(player)}));
    }

    /// Answers an ask from [`Ticks::mail`]. With status 0 it fails, and the body says why.
    #[track_caller]
    pub fn answer(&mut self, ask: &Value, status: u16, body: impl AsRef<[u8]>) {
        self.request(
            &json!({"answer": {"ask": ask["ask"], "status": status, "body": body.as_ref()}}),
        );
    }

    /// Sends any request that `tickwright test-host` takes.
    #[track_caller]
    pub fn request(&mut self, request: &Value) -> Value {
        if let Some(requests) = &mut self.host.stdin {
            _ = writeln!(requests, "{request}");
        }
        self.answer_to_last()
    }

    #[track_caller]
    fn answer_to_last(&mut self) -> Value {
        let Some(mut answer) =
            self.answers.next().and_then(|line| serde_json::from_str::<Value>(&line.ok()?).ok())
        else {
            if let Some(log) = self.log.take() {
                _ = log.join();
            }
            panic!("the host has stopped; see its errors above");
        };
        if let Some(error) = answer["error"].as_str() {
            panic!("{error}");
        }
        answer["ok"].take()
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        drop(self.host.stdin.take());
        _ = self.host.wait();
        if let Some(log) = self.log.take() {
            _ = log.join();
        }
    }
}
