//! One suite, which every client passes against real shards.

use std::{fs, path::PathBuf, process::Command};

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    puppets::{Puppet, sample},
    relay::Relay,
};
use crate::{browser, support::*};

/// A server of the game `echo`.
pub(super) struct Shard {
    pub server: Server,
    pub url: String,
    name: &'static str,
    pub folder: TempDir,
}

impl Shard {
    pub fn start(
        name: &'static str,
        settings: &str,
        flags: &[&dyn AsRef<std::ffi::OsStr>],
    ) -> Self {
        let folder = folder(
            &["echo"],
            &format!("tick.rate = 20\nwasm.cache_dir = {:?}\n{settings}", cache_dir()),
        );
        fs::write(folder.path().join("keys"), KEY_FILE).unwrap();
        let server = Server::open(folder.path(), &[&[&"--shard" as _, &name as _], flags].concat());
        Self { url: format!("ws://{}/play", server.address("listen")), server, name, folder }
    }

    pub fn seat(&self, key: &str) -> Option<Value> {
        self.server.get("players")["players"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["key"] == key)
            .cloned()
    }

    /// Gives the player's entity, once they see it.
    #[track_caller]
    pub fn join_at(&self, url: &str, puppet: &mut Puppet, key: &str) -> String {
        puppet.untaken.clear();
        assert_eq!(
            puppet.ask(&format!("connect {url} {}", ticket(key, self.name)), "admitted"),
            key
        );
        puppet.sees(|it| it["self"].is_u64())["self"].to_string()
    }

    #[track_caller]
    pub fn join(&self, puppet: &mut Puppet, key: &str) -> String {
        self.join_at(&self.url, puppet, key)
    }
}

/// A whole number is the same with or without a point, which not every language prints.
fn normal(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(normal).collect(),
        Value::Object(fields) => fields.iter().map(|(name, it)| (name, normal(it))).collect(),
        Value::Number(it) if it.is_f64() => {
            it.as_f64().filter(|it| it.fract() == 0.0).map_or(value.clone(), |it| json!(it as i64))
        }
        _ => value.clone(),
    }
}

struct Suite {
    puppet: Puppet,
    /// Another player, who is on the west throughout.
    witness: Puppet,
    west: Shard,
    east: Shard,
    /// What the client ends up on.
    transport: &'static str,
    protocol: u8,
}

fn run_suite(puppet: Puppet, transport: &'static str, protocol: u8) {
    // So that a busy machine cannot take a seat away.
    const PATIENT: &str =
        "door = { handshake_ms = 60000, silence_ms = 60000, resume_seconds = 300 }";
    let east = Shard::start(
        "east",
        "door = { handshake_ms = 60000, silence_ms = 60000, resume_seconds = 2 }",
        &[&"--self-signed"],
    );
    let west = Shard::start(
        "west",
        &format!("{PATIENT}\nshards.east = '{}'", east.url),
        &[&"--self-signed"],
    );
    let mut suite = Suite { puppet, witness: Puppet::rust(false), west, east, transport, protocol };
    suite.west.join(&mut suite.witness, "witness");
    suite.is_refused_with_a_reason();
    suite.sees_what_it_may_as_entities_come_change_and_go();
    suite.is_kicked();
    suite.follows_a_transfer_or_plays_on();
    suite.sees_a_frozen_shard();
    if protocol == 2 {
        suite.sends_and_hears_every_type();
        suite.interpolates();
        suite.resumes_and_loses_nothing();
    }
    suite.tells_a_shutdown_from_a_crash();
}

impl Suite {
    fn join(&mut self, key: &str) -> String {
        let url = self.west.url.clone();
        self.join_at(&url, key)
    }

    fn join_at(&mut self, url: &str, key: &str) -> String {
        let entity = self.west.join_at(url, &mut self.puppet, key);
        self.puppet.sees(|it| it["transport"] == self.transport);
        entity
    }

    /// A seat that was only held would outlast the test's patience.
    fn leave(&mut self, key: &str) {
        self.puppet.order("close");
        eventually(|| self.west.seat(key).is_none() && self.east.seat(key).is_none());
    }

    fn is_refused_with_a_reason(&mut self) {
        let mut refusal = |url: &str, ticket: &str| {
            self.puppet.ask(&format!("connect {url} {ticket}"), "refused")
        };
        assert_eq!(refusal(&self.west.url, "rubbish")[0], "no-ticket");
        assert_eq!(
            refusal(&self.west.url, &ticket("ann", "east")),
            json!(["bad-ticket", "wrong-shard"])
        );
        assert_eq!(refusal(&self.west.url, &ticket("witness", "west"))[0], "already-here");
        assert_eq!(refusal(&format!("{}/elsewhere", self.west.url), "ticket")[0], "unreachable");
        assert_eq!(refusal("nonsense://", "ticket")[0], "unreachable");
    }

    fn sees_what_it_may_as_entities_come_change_and_go(&mut self) {
        let (me, mut other) = (self.join("ann"), Puppet::rust(false));
        let bob = self.west.join(&mut other, "bob");
        for order in ["set", "walk 3", "raw mark"] {
            other.order(order);
        }
        let view = self.puppet.sees(|it| it["entities"][&bob]["echo.marked"] == json!({}));
        let (rough, mut seen) =
            (if self.protocol == 2 { 2.25 } else { 2.3 }, normal(&view["entities"][&bob]));
        if self.protocol == 1 {
            // Its client knows no structs, and gives their bytes.
            assert_eq!(seen["echo.kept"]["sample"].as_array().unwrap()[..5], [1, 128, 255, 0, 128]);
            seen["echo.kept"]["sample"] = normal(&json!(sample()));
        }
        let expected = json!({"echo.kept": {"sample": sample(), "rough": [-rough, rough]}, "echo.walker": {"steps": 6}, "echo.marked": {}});
        assert_eq!(seen, normal(&expected));
        assert_eq!(view["entities"][&me], json!({"echo.walker": {"steps": 0, "inputs": 0}}));
        assert_eq!((view["entities"].as_object().unwrap().len(), &view["in_view"]), (4, &json!(4)));

        let mut tiles: Vec<usize> = (0..4096).map(|it| it % 251).collect();
        self.puppet.sees(|it| it["resources"]["echo.map"]["tiles"] == json!(tiles));
        tiles[4000] = 255;
        for order in ["raw dig", "raw olá, all"] {
            self.puppet.order(order);
        }
        self.puppet.sees(|it| {
            it["resources"]["echo.map"]["tiles"] == json!(tiles) && it["last_input"] == 2
        });
        assert_eq!([self.puppet.expect("raw"), self.witness.expect("raw")], ["olá, all"; 2]);

        other.order("raw unmark");
        let view = self.puppet.sees(|it| it["entities"][&bob]["echo.marked"].is_null());
        assert_eq!(view["entities"][&bob]["echo.walker"]["steps"], 6);
        other.order("close");
        assert_eq!(self.puppet.sees(|it| it["entities"][&bob].is_null())["in_view"], 3);
        self.leave("ann");
    }

    fn is_kicked(&mut self) {
        self.join("cat");
        assert_eq!(
            self.puppet.ask("raw kick \"très\" rude\\", "closed"),
            json!(["kicked", "\"très\" rude\\"])
        );
        eventually(|| self.west.seat("cat").is_none());
    }

    fn follows_a_transfer_or_plays_on(&mut self) {
        let mut double = Puppet::rust(false);
        self.east.join(&mut double, "dan");
        self.join("dan");
        assert_eq!(
            self.puppet.ask("raw go east", "transfer-failed"),
            json!(["east", "already-here"])
        );
        assert_eq!(self.puppet.ask("raw still here", "raw"), "still here");
        drop(double);
        self.leave("dan");

        self.join("dan");
        assert_eq!(self.puppet.ask("raw go east", "transferred"), "east");
        let view = self.puppet.sees(|it| it["self"].is_u64() && it["transport"] == self.transport);
        assert_eq!(view["in_view"], 2);
        assert_eq!(self.puppet.ask("raw eastern", "raw"), "eastern");
        assert_eq!(self.east.seat("dan").unwrap()["epoch"], 1);
        eventually(|| self.west.seat("dan").is_none());
        self.leave("dan");
    }

    fn sees_a_frozen_shard(&mut self) {
        self.west.server.post("tick/freeze", json!({}));
        let clock = self.west.server.get("resources/echo.clock");
        assert_eq!(
            self.puppet
                .ask(&format!("connect {} {}", self.west.url, ticket("eve", "west")), "admitted"),
            "eve"
        );
        self.puppet.sees(|it| it["resources"]["echo.clock"] == clock && it["in_view"] == 2);
        self.west.server.post("tick/unfreeze", json!({}));
        self.puppet.sees(|it| it["self"].is_u64() && it["transport"] == self.transport);
        self.leave("eve");
    }

    fn sends_and_hears_every_type(&mut self) {
        let (me, mut sample) = (self.join("fay"), sample());
        for order in ["set", "alter"] {
            assert_eq!(self.puppet.ask(order, "said"), json!([sample.text, sample.int, 1.5]));
            for puppet in [&mut self.puppet, &mut self.witness] {
                puppet.sees(|it| {
                    normal(&it["entities"][&me]["echo.kept"]["sample"]) == normal(&json!(sample))
                });
            }
            (sample.int, sample.spare) = (7, Some(sample.runes.remove(0)));
        }
        assert!(self.witness.untaken.iter().all(|it| it[0] != "said"));
        // A field that is left out has its default.
        self.puppet.order("stroll");
        self.puppet.sees(|it| it["entities"][&me]["echo.walker"]["steps"] == 5);
        self.leave("fay");
    }

    fn interpolates(&mut self) {
        self.join("gus");
        let (mut before, mut between) = (0.0, 0);
        eventually(|| {
            let [drawn, latest]: [f64; 2] =
                serde_json::from_value(self.puppet.ask("draw", "drawn")).unwrap();
            assert!(before <= drawn && drawn <= latest, "{before} {drawn} {latest}");
            between += u32::from(drawn > before && drawn.fract() > 0.01);
            before = drawn;
            between > 20
        });
        self.leave("gus");
    }

    fn resumes_and_loses_nothing(&mut self) {
        let relay = Relay::to(self.west.server.address("listen"));
        let me = self.join_at(&relay.url, "hal");
        let id = self.west.seat("hal").unwrap()["id"].take();
        self.witness.untaken.clear();
        relay.cut();
        self.puppet.order("walk 1");
        self.puppet.expect("reconnecting");
        if self.transport == "websocket" {
            eventually(|| self.west.seat("hal").unwrap()["connected"] == false);
        }
        for words in ["one", "two"] {
            assert_eq!(self.witness.ask(&format!("raw {words}"), "raw"), words);
            self.puppet.order("walk 10");
        }
        assert_eq!(self.puppet.ask("predict", "predicted"), json!([0, 42]));

        relay.mend();
        self.puppet.expect("reconnected");
        self.puppet.order("raw three");
        assert_eq!([(); 3].map(|()| self.puppet.expect("raw")), ["one", "two", "three"]);
        self.puppet
            .sees(|it| it["entities"][&me]["echo.walker"] == json!({"steps": 42, "inputs": 3}));
        assert_eq!(self.puppet.ask("predict", "predicted"), json!([42, 42]));
        assert_eq!(self.west.seat("hal").unwrap()["id"], id);
        self.leave("hal");
    }

    fn tells_a_shutdown_from_a_crash(&mut self) {
        self.join("ivy");
        self.west.server.interrupt();
        assert_eq!(self.puppet.expect("closed")[0], "shutdown");
        self.east.join(&mut self.puppet, "ivy");
        self.east.server.signal(Signal::KILL);
        assert_eq!(self.puppet.expect("closed")[0], "lost");
    }
}

fn javascript(kind: &str) -> Puppet {
    Puppet::process(
        Command::new("node").arg(repository().join("tests/browser/run-puppet.js")).arg(kind),
    )
}

#[test]
fn the_rust_client_passes_over_websocket() {
    run_suite(Puppet::rust(false), "websocket", 2);
}

#[test]
fn the_rust_client_passes_over_webtransport() {
    run_suite(Puppet::rust(true), "webtransport", 2);
}

#[test]
fn the_javascript_client_passes_in_node() {
    if browser::has_tools(false) {
        run_suite(javascript("node"), "websocket", 2);
    }
}

#[test]
fn the_javascript_client_passes_in_chromium_over_webtransport() {
    if browser::has_tools(true) {
        let _turn = browser::TURN.lock();
        run_suite(javascript("chromium"), "webtransport", 2);
    }
}

#[test]
fn the_javascript_client_of_the_first_release_passes() {
    if browser::has_tools(false) {
        run_suite(javascript("0.1.0"), "websocket", 1);
    }
}

#[test]
fn the_first_released_javascript_client_of_protocol_2_passes() {
    if browser::has_tools(false) {
        run_suite(javascript("0.1.1"), "websocket", 2);
    }
}

/// Runs a compiler. It is false if there is none.
fn compiles(compiler: &mut Command, remedy: &str) -> bool {
    let output = compiler.output().map_err(|_| report_missing(remedy));
    output
        .inspect(|it| {
            assert!(
                it.status.success(),
                "{}",
                String::from_utf8_lossy(&[&*it.stdout, &it.stderr].concat())
            )
        })
        .is_ok()
}

/// Mono is Unity's runtime.
#[test]
fn the_csharp_client_passes_on_mono() {
    let dir = TempDir::new().unwrap();
    let files = ["clients/csharp/Tickwright", "tests/clients"]
        .map(|it| fs::read_dir(repository().join(it)).unwrap());
    let sources: Vec<PathBuf> = files
        .into_iter()
        .flatten()
        .map(|it| it.unwrap().path())
        .filter(|it| it.extension() == Some("cs".as_ref()))
        .collect();
    let mut mcs = Command::new("mcs");
    if compiles(
        mcs.args(["-langversion:7", "-out:puppet.exe"]).args(sources).current_dir(&dir),
        "there is no mcs; run `sudo apt install mono-mcs`",
    ) {
        run_suite(
            Puppet::process(Command::new("mono").arg(dir.path().join("puppet.exe"))),
            "websocket",
            2,
        );
    }
}

/// .NET is Godot's.
#[test]
fn the_csharp_client_passes_on_dotnet() {
    let dir = TempDir::new().unwrap();
    let mut dotnet = Command::new("dotnet");
    dotnet
        .args(["build", "--disable-build-servers", "--artifacts-path", ".", "--output", "out"])
        .arg(repository().join("tests/clients"));
    if compiles(
        dotnet
            .envs([
                ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
                ("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false"),
            ])
            .current_dir(&dir),
        "there is no dotnet; install the .NET SDK, 8 or later",
    ) {
        run_suite(
            Puppet::process(Command::new("dotnet").arg(dir.path().join("out/Puppet.dll"))),
            "websocket",
            2,
        );
    }
}

#[test]
fn the_puppets_use_the_types_that_schema_writes() {
    let game = folder(&["echo"], "");
    for (language, file) in [("ts", "echo.d.ts"), ("rust", "echo.rs"), ("csharp", "Echo.cs")] {
        let written = tickwright(&[&"schema", &game.path(), &"--client", &language]);
        assert_eq!(
            written.stdout,
            fs::read_to_string(repository().join("tests/clients").join(file)).unwrap(),
            "{}",
            written.stderr
        );
    }
}
