//! Each client behind one interface: it takes orders as lines of words, and tells what happens as `[name, detail]`.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use tickwright_client::{Client, EntityId, Event, Options, Prediction, Transport};

use crate::support::PATIENCE;

#[rustfmt::skip]
#[path = "../../clients/echo.rs"]
mod echo;
use echo::{EchoKeptSampleRunesElement as Element, *};

pub struct Puppet {
    orders: Sender<String>,
    told: Receiver<Value>,
    /// What has been told, and not yet expected.
    pub untaken: Vec<Value>,
}

impl Puppet {
    /// It ends with its input.
    pub fn process(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let ((orders, taken), (tell, told)) = (mpsc::channel::<String>(), mpsc::channel());
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        thread::spawn(move || {
            lines
                .map(|it| serde_json::from_str(&it).expect(&it))
                .try_for_each(|it| tell.send(it))
                .is_ok()
        });
        thread::spawn(move || {
            _ = taken
                .iter()
                .try_for_each(|order| writeln!(child.stdin.as_ref().unwrap(), "{order}"));
            child.wait()
        });
        Self { orders, told, untaken: Vec::new() }
    }

    pub fn rust(webtransport: bool) -> Self {
        let ((orders, taken), (tell, told)) = (mpsc::channel::<String>(), mpsc::channel());
        let mut options = Options::default();
        (options.timeout, options.webtransport) = (PATIENCE, webtransport);
        let mut puppet = RustPuppet {
            options,
            client: None,
            prediction: Prediction::default(),
            in_view: 0,
            tell,
        };
        thread::spawn(move || {
            loop {
                let order = taken.recv_timeout(Duration::from_millis(5));
                puppet.poll();
                match order {
                    Ok(order) => puppet.obey(&order),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
            }
        });
        Self { orders, told, untaken: Vec::new() }
    }

    pub fn order(&self, order: &str) {
        self.orders.send(order.to_owned()).unwrap();
    }

    /// The detail of the first of this name.
    #[track_caller]
    pub fn expect(&mut self, name: &str) -> Value {
        loop {
            if let Some(place) = self.untaken.iter().position(|it| it[0] == name) {
                return self.untaken.remove(place)[1].take();
            }
            let Ok(next) = self.told.recv_timeout(PATIENCE) else {
                panic!("no `{name}` came, only {:?}", self.untaken)
            };
            self.untaken.push(next);
        }
    }

    #[track_caller]
    pub fn ask(&mut self, order: &str, answer: &str) -> Value {
        self.order(order);
        self.expect(answer)
    }

    /// The first view of which this holds.
    #[track_caller]
    pub fn sees(&mut self, holds: impl Fn(&Value) -> bool) -> Value {
        let start = std::time::Instant::now();
        loop {
            let view = self.ask("look", "view");
            if holds(&view) {
                return view;
            }
            assert!(start.elapsed() < PATIENCE, "it never came: {view} {:?}", self.untaken);
            thread::sleep(Duration::from_millis(20));
        }
    }
}

struct RustPuppet {
    options: Options,
    client: Option<Client>,
    prediction: Prediction<u32>,
    in_view: usize,
    tell: Sender<Value>,
}

impl RustPuppet {
    fn poll(&mut self) {
        while let Some(event) = self.client.as_mut().and_then(Client::poll) {
            match &event {
                Event::Reset => self.in_view = 0,
                Event::Frame { added, removed } => {
                    self.in_view = self.in_view + added.len() - removed.len()
                }
                _ => {}
            }
            _ = self.tell.send(match event {
                Event::Admitted(player) => json!(["admitted", player.key]),
                Event::Refused { reason, detail } => json!(["refused", [reason, detail]]),
                Event::RawMessage(bytes) => json!(["raw", String::from_utf8(bytes).unwrap()]),
                Event::Message(message) => {
                    let EchoSaid { sample, rough } = message.get().unwrap();
                    json!(["said", [sample.text, sample.int, rough]])
                }
                Event::Reconnecting => json!(["reconnecting", null]),
                Event::Reconnected => json!(["reconnected", null]),
                Event::Transferred { shard } => json!(["transferred", shard]),
                Event::TransferFailed { shard, reason } => {
                    json!(["transfer-failed", [shard, reason]])
                }
                Event::Closed { reason, message } => json!(["closed", [reason, message]]),
                _ => continue,
            });
        }
    }

    fn obey(&mut self, order: &str) {
        let (order, rest) = order.split_once(' ').unwrap_or((order, ""));
        if let ("connect", Some((url, ticket))) = (order, rest.split_once(' ')) {
            (self.client, self.prediction) = (
                Some(Client::connect_with(url, ticket, self.options.clone())),
                Prediction::default(),
            );
            return;
        }
        let client = self.client.as_mut().unwrap();
        let view = client.view();
        match order {
            "close" => self.client = None,
            "raw" => _ = client.send_raw(rest.as_bytes()).unwrap(),
            "set" => _ = client.send(&EchoSet { sample: sample() }).unwrap(),
            "alter" => {
                let EchoKept { mut sample, .. } = view.own().unwrap().get().unwrap();
                (sample.int, sample.spare) = (7, Some(sample.runes.remove(0)));
                client.send(&EchoSet { sample }).unwrap();
            }
            "walk" => {
                let steps = rest.parse().unwrap();
                self.prediction.add(
                    client.send(&EchoWalk { type_: Element::WildFire, steps }).unwrap(),
                    2 * u32::from(steps),
                );
            }
            "stroll" => _ = client.send_named("echo.walk", &json!({"type": "plain"})).unwrap(),
            "predict" => {
                let EchoWalker { steps, .. } = view.own().unwrap().get().unwrap();
                _ = self.tell.send(json!([
                    "predicted",
                    [steps, self.prediction.replay(view, steps, |sum, more| sum + more)]
                ]));
            }
            "draw" => {
                let both = view
                    .entities()
                    .find_map(|it| it.interpolated::<EchoRunner>().zip(it.get::<EchoRunner>()));
                _ = self
                    .tell
                    .send(json!(["drawn", both.map(|(drawn, latest)| [drawn.x, latest.x])]));
            }
            "look" => {
                let components = |it: tickwright_client::Entity<'_>| {
                    it.names().map(|name| (name, json!(it.component(name)))).collect::<Value>()
                };
                let view = json!({
                    "entities": view.entities().map(|it| (it.id().to_string(), components(it))).collect::<Value>(),
                    "resources": {"echo.clock": view.resource::<EchoClock>(), "echo.map": view.resource::<EchoMap>()},
                    "self": view.own().map(|it| it.id()),
                    "tick": view.tick(),
                    "last_input": view.last_input(),
                    "in_view": self.in_view,
                    "transport": if client.transport() == Some(Transport::WebTransport) { "webtransport" } else { "websocket" },
                });
                _ = self.tell.send(json!(["view", view]));
            }
            _ => panic!("{order}"),
        }
    }
}

/// What each puppet sends at the order `set`.
pub fn sample() -> EchoKeptSample {
    EchoKeptSample {
        flag: true,
        tiny: i8::MIN,
        byte: u8::MAX,
        short: i16::MIN,
        word: u16::MAX,
        int: i32::MIN,
        count: u32::MAX,
        long: i64::MIN,
        huge: u64::MAX,
        float: 1.375,
        double: -2.3,
        friend: EntityId((1 << 48) + 5),
        text: "día \"🗡\"".to_owned(),
        blob: vec![0, 255],
        corner: vec![0.5, -1e10],
        pixel: vec![1, 0, 3],
        runes: vec![
            EchoKeptSampleRunes { element: Element::WildFire, power: -7, ward: Some(0) },
            EchoKeptSampleRunes { element: Element::Frost, power: 70_000, ward: None },
        ],
        spare: None,
    }
}
