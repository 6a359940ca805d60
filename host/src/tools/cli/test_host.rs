//! A host that a test drives with lines of JSON, on a virtual clock. `docs/testing.md` lists them.

use std::{collections::BTreeMap, io, time::Duration};

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde_json::{Value, json};
use tickwright::{Clock, Config, Entity, Host, Mail, Outcome, PluginFolder, Reply, VirtualClock};

use crate::{
    accounts::ensure_none_is_left_out,
    args::{TestHostArgs, use_cache},
    compiler,
    console::Console,
    test_player::TestPlayer,
};

/// Ids travel as text, since they use more bits than a JavaScript number has.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct Id(u64);

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
            .map(Self)
            .map_err(|_| format!("{text:?} is no id; give one from an earlier answer"))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
enum Request {
    Tick(u32),
    Spawn(Value),
    Despawn(Id),
    Set {
        entity: Option<Id>,
        name: String,
        fields: Value,
    },
    Inject {
        name: String,
        fields: Value,
    },
    Entities(String),
    Get {
        entity: Option<Id>,
        name: String,
    },
    Digest(()),
    Join {
        key: String,
        #[serde(default)]
        role: String,
        #[serde(default)]
        data: Value,
    },
    Input {
        player: Id,
        data: Payload,
    },
    Command {
        player: Id,
        name: String,
        #[serde(default)]
        fields: Value,
    },
    View(Id),
    Leave(Id),
    Drain(()),
    Answer {
        ask: Id,
        status: u16,
        body: Payload,
    },
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Payload {
    Text(String),
    Bytes(Vec<u8>),
}

impl Payload {
    fn into_bytes(self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.into_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

struct TestHost {
    host: Host,
    clock: VirtualClock,
    players: BTreeMap<Entity, TestPlayer>,
}

pub fn test_host(args: &TestHostArgs, console: &Console) -> Result<()> {
    let built = tempfile::tempdir().context("cannot make a temporary folder")?;
    let project = args.project.project();
    let mut config = args.settings.as_deref().map(str::parse::<Config>).transpose()?;
    let mut dir = args.project.project.as_path();
    if args.game.is_some() || project.exists() {
        let plugins = project.build(&|line| console.say(line.to_owned()))?.without_web();
        dir = built.path();
        match &args.game {
            // The mod's terms are added to the config, which is then read from the folder.
            Some(game) => {
                config = None;
                plugins.write_with_game(game, args.settings.as_deref().map(str::as_bytes), dir)?
            }
            None => plugins.write_to(dir)?,
        };
    }
    let folder = PluginFolder::open_with(dir, None, move |settings| {
        if let Some(config) = &config {
            settings.clone_from(config);
        }
        // A parallel system's own fuel depends on which worker's instance takes which batch.
        settings.workers.get_or_insert(1);
        // Otherwise what is not in a view could be hidden, or only late.
        settings.door.bytes_per_second = u32::MAX;
        use_cache(settings);
    })?;
    let clock = VirtualClock::default();
    let builder = folder.host_builder().compiler(compiler::program()?);
    let mut host = builder.clock(clock.clone()).hold_asks().verify(args.verify).build()?;
    ensure_none_is_left_out(&host.idle())?;
    let mut test_host = TestHost { host, clock, players: BTreeMap::new() };
    console.print(json!({"ok": "ready"}).to_string());
    for line in io::stdin().lines() {
        let answer = serde_json::from_str(&line?)
            .map_err(Into::into)
            .and_then(|request| test_host.obey(request));
        console.print(
            answer
                .map_or_else(
                    |error| json!({"error": format!("{error:#}")}),
                    |value| json!({"ok": value}),
                )
                .to_string(),
        );
    }
    Ok(())
}

impl TestHost {
    fn obey(&mut self, request: Request) -> Result<Value> {
        let (host, door, now) = (self.host.inbox(), self.host.door(), self.clock.now());
        match request {
            Request::Tick(count) => return self.tick(count),
            Request::Spawn(components) => {
                return Ok(self.host.spawn(&components)?.to_string().into());
            }
            Request::Despawn(Id(entity)) => self.host.despawn(Entity(entity)),
            Request::Set { entity: Some(Id(entity)), name, fields } => {
                self.host.set_component(Entity(entity), &name, &fields)?
            }
            Request::Set { entity: None, name, fields } => {
                self.host.set_resource(&name, &fields)?
            }
            Request::Inject { name, fields } => host.inject(&name, &fields)?,
            Request::Entities(name) => {
                return Ok(self
                    .known(&name)?
                    .entities_with(&name)
                    .iter()
                    .map(ToString::to_string)
                    .collect());
            }
            Request::Get { entity: Some(Id(entity)), name } => {
                return Ok(json!(self.known(&name)?.component(Entity(entity), &name)));
            }
            Request::Get { entity: None, name } => {
                return Ok(json!(self.known(&name)?.resource(&name)));
            }
            Request::Digest(()) => return Ok(json!(self.host.world().digest())),
            Request::Join { key, role, data } => {
                let mut ticket = door.ticket_for(key);
                ticket.role = role;
                ticket.data = data;
                let player = TestPlayer::join(&door, &door.sign(&ticket), now)?;
                let entity = player.entity();
                self.players.insert(entity, player);
                return Ok(entity.to_string().into());
            }
            Request::Input { player, data } => self.player(player)?.input(&data.into_bytes(), now),
            Request::Command { player, name, fields } => {
                self.player(player)?.command(&name, &fields, now)?
            }
            Request::View(Id(player)) => {
                let player =
                    self.players.get(&Entity(player)).context("there is no such player")?;
                return Ok(player.view(self.host.world()));
            }
            Request::Leave(Id(player)) => {
                drop(self.players.remove(&Entity(player)).context("there is no such player")?)
            }
            Request::Drain(()) => door.drain(),
            Request::Answer { ask: Id(ask), status: 0, body } => {
                host.answer(ask, Err(String::from_utf8_lossy(&body.into_bytes()).into()))?
            }
            Request::Answer { ask: Id(ask), status, body } => {
                host.answer(ask, Ok(Reply::new(status, body.into_bytes())))?
            }
        }
        Ok(Value::Null)
    }

    fn player(&mut self, Id(id): Id) -> Result<&mut TestPlayer> {
        self.players.get_mut(&Entity(id)).context("there is no such player")
    }

    /// A misspelt name must not pass for an empty one.
    fn known(&self, name: &str) -> Result<&tickwright::World> {
        let names: Vec<String> =
            self.host.world().schemas().into_iter().map(|schema| schema.name).collect();
        let unknown = || anyhow!("there is no `{name}`; the names are `{}`", names.join("`, `"));
        if names.iter().any(|it| it == name) { Ok(self.host.world()) } else { Err(unknown()) }
    }

    fn tick(&mut self, count: u32) -> Result<Value> {
        let (mut systems, mut faults, mut mail) =
            (BTreeMap::<_, (u64, u64)>::new(), Vec::new(), Vec::new());
        for _ in 0..count {
            let report = self.host.tick();
            for system in &report.systems {
                let (runs, fuel) = systems.entry(system.name.clone()).or_default();
                *runs += u64::from(system.outcome == Outcome::Ran);
                *fuel += system.fuel;
            }
            faults.extend(report.faults.iter().map(|fault| json!(fault)));
            mail.extend(report.mail.iter().map(mail_json));
            self.host.door().flush();
            for player in self.players.values_mut() {
                mail.extend(player.receive(self.clock.now())?);
            }
            self.clock.advance(Duration::from_secs_f64(1.0 / self.host.config().tick.rate));
        }
        let systems: Value = systems
            .into_iter()
            .map(|(name, (runs, fuel))| (name.to_string(), json!({"runs": runs, "fuel": fuel})))
            .collect();
        Ok(
            json!({"tick": self.host.ticks(), "level": self.host.load_state().level, "systems": systems, "faults": faults, "mail": mail}),
        )
    }
}

fn mail_json(mail: &Mail) -> Value {
    let payload =
        |bytes: &[u8]| str::from_utf8(bytes).map_or_else(|_| json!(bytes), |text| json!(text));
    match mail {
        Mail::Message { to, bytes, .. } => {
            json!({"kind": "message", "to": to.iter().map(ToString::to_string).collect::<Value>(), "data": payload(bytes)})
        }
        Mail::Broadcast(bytes) => json!({"kind": "broadcast", "data": payload(bytes)}),
        Mail::Kick { player, message, .. } => {
            json!({"kind": "kick", "player": player.to_string(), "message": message})
        }
        Mail::BlockDrain { player, blocked, .. } => {
            json!({"kind": "block-drain", "player": player.to_string(), "blocked": blocked})
        }
        Mail::Transfer { player, shard, data, .. } => {
            json!({"kind": "transfer", "player": player.to_string(), "shard": shard, "data": data})
        }
        Mail::Ask(ask) => json!({
            "kind": "ask", "ask": ask.id.to_string(), "service": ask.service, "method": ask.method, "path": ask.path,
            "body": payload(&ask.body), "subject": ask.subject.to_string(), "tag": ask.tag,
        }),
        _ => json!({"kind": "other"}),
    }
}
