//! Shards of the guest `market`, as processes, and the stores that they share.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;
use tempfile::TempDir;
use tickwright::{Entity, Snapshot};

use crate::support::{postgres::Postgres, *};

pub const ITEMS_PER_SHARD: u64 = 40;
pub const SHARDS: [&str; 2] = ["west", "east"];

pub enum Store {
    Postgres(Postgres),
    /// With the connection that keeps the shards out while it is down.
    Sqlite(TempDir, Option<rusqlite::Connection>),
}

impl Store {
    pub fn sqlite() -> Self {
        Self::Sqlite(TempDir::new().unwrap(), None)
    }

    /// Runs a test on SQLite, and on PostgreSQL if it is installed.
    pub fn each(test: impl Fn(Self)) {
        for store in
            [Some(Self::sqlite()), Postgres::start().map(Self::Postgres)].into_iter().flatten()
        {
            test(store);
        }
    }

    pub fn url(&self) -> String {
        match self {
            Self::Postgres(server) => server.url(),
            Self::Sqlite(dir, _) => dir.path().join("shared.db").to_str().unwrap().to_owned(),
        }
    }

    /// SQLite has no server to kill, so it is locked.
    pub fn go_down(&mut self) {
        let url = self.url();
        match self {
            Self::Postgres(server) => server.kill(),
            Self::Sqlite(_, lock) => {
                let lock = lock.insert(rusqlite::Connection::open(url).unwrap());
                eventually(|| lock.execute_batch("BEGIN IMMEDIATE").is_ok());
            }
        }
    }

    pub fn come_back(&mut self) {
        match self {
            Self::Postgres(server) => server.restart(),
            Self::Sqlite(_, lock) => *lock = None,
        }
    }

    pub fn execute(&self, sql: &str) {
        match self {
            Self::Postgres(server) => server.execute(sql),
            Self::Sqlite(..) => {
                rusqlite::Connection::open(self.url()).unwrap().execute_batch(sql).unwrap()
            }
        }
    }

    /// `tickwright characters …`
    pub fn run(&self, arguments: &[&dyn AsRef<OsStr>]) -> Finished {
        finish(command(&[&"characters"]).args(arguments).env("TICKWRIGHT_CHARACTERS", self.url()))
    }

    /// By key, the shard that holds each character, if any does.
    pub fn holders(&self) -> BTreeMap<String, String> {
        let lines = self.run(&[&"list", &"--held", &"--json"]).json_lines();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        lines.iter().map(|it| (text(&it["key"]), text(&it["shard"]))).collect()
    }

    pub fn characters(&self) -> BTreeMap<String, Belongings> {
        let lines = self.run(&[&"export"]).json_lines();
        let belongings = |line: &Value| {
            let entities = line["character"]["entities"].as_array().unwrap();
            let numbers = |component: &str, field: &str| -> Vec<u64> {
                entities
                    .iter()
                    .filter_map(|it| it["components"][component][field].as_u64())
                    .collect()
            };
            let (items, receipts) =
                (numbers("market.item", "serial"), numbers("market.receipt", "number"));
            let gold = entities[0]["components"]["market.purse"]["gold"].as_i64();
            (line["key"].as_str().unwrap().to_owned(), Belongings { items, receipts, gold })
        };
        lines.iter().map(belongings).collect()
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Belongings {
    pub items: Vec<u64>,
    pub receipts: Vec<u64>,
    pub gold: Option<i64>,
}

pub struct Shard {
    pub name: &'static str,
    dir: TempDir,
}

impl Shard {
    /// One of [`SHARDS`], with these settings.
    pub fn new(number: usize, settings: &str) -> Self {
        let (other, first) = (SHARDS[1 - number], 1 + number as u64 * ITEMS_PER_SHARD);
        let config = format!(
            "workers = 1\nwasm.cache_dir = {:?}\ndoor.silence_ms = 200_000\nshards.{other} = 'ws://127.0.0.1:9/play'\n\
             limits = {{ call_ms = 20_000, run_ms = 20_000 }}\n{settings}\n\
             [plugins.market]\nserials = [{first}, {}]\nother_shard = '{other}'",
            cache_dir(),
            first + ITEMS_PER_SHARD
        );
        let dir = folder(&["market"], &config);
        fs::write(dir.path().join("keys"), KEY_FILE).unwrap();
        Self { name: SHARDS[number], dir }
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn state(&self) -> PathBuf {
        self.dir.path().join("state")
    }

    pub fn start_with(&self, flags: &[&dyn AsRef<OsStr>]) -> Server {
        Server::open(self.dir.path(), &[&[&"--shard" as _, &self.name as _], flags].concat())
    }

    pub fn start(&self, store: &Store) -> Server {
        self.start_with(&[&"--state", &self.state(), &"--characters", &store.url()])
    }

    pub fn knock(&self, server: &Server, key: &str) -> Client {
        let (client, answer) = Client::knock(server.address("listen"), &ticket(key, self.name));
        assert_eq!(answer["admitted"]["key"], key, "{answer}");
        client
    }

    /// Waits for their character too.
    #[track_caller]
    pub fn join(&self, server: &Server, key: &str) -> Client {
        let mut client = self.knock(server, key);
        client.until(|it| !it.sight.messages.is_empty());
        assert_eq!(client.sight.messages, ["loaded"]);
        client
    }

    /// The serials of all items in the last state of its folder.
    pub fn items(&self) -> Vec<u64> {
        let mut snapshot = Snapshot::open(&self.state()).unwrap();
        let world = snapshot.world();
        let serial =
            |it: Entity| world.component(it, "market.item").unwrap()["serial"].as_u64().unwrap();
        world.entities_with("market.item").into_iter().map(serial).collect()
    }
}

/// Ann loots an item and sells it to Bob, in a trade that is confirmed.
#[track_caller]
pub fn trade(ann: &mut Client, number: u64) {
    ann.say("loot");
    ann.say(&format!("give {number}"));
    ann.hear(&format!("traded {number}"));
}
