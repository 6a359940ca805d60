//! A host and clients of protocol 2 on a virtual clock, joined by links that lose, delay and repeat.

use std::{collections::BTreeMap, time::Duration};

use serde_json::{Value, json};
use tickwright::{Clock, Connection, Entity, Host, HostBuilder, Outgoing, Refusal, VirtualClock};
use tickwright_client::{Event, Session, Transmit, View};

#[derive(Clone, Copy, Debug, Default)]
pub struct Link {
    pub has_datagrams: bool,
    /// The chances for each datagram. On the stream a loss holds up all that follows, for a round trip.
    pub loss: f64,
    pub repetition: f64,
    /// In each direction.
    pub delay: Duration,
    pub jitter: Duration,
    pub bytes_per_second: Option<f64>,
}

pub const DATAGRAM_BYTES: usize = 1100;
pub const PERFECT: Link = Link {
    has_datagrams: false,
    loss: 0.0,
    repetition: 0.0,
    delay: Duration::ZERO,
    jitter: Duration::ZERO,
    bytes_per_second: None,
};
pub const DATAGRAMS: Link = Link { has_datagrams: true, ..PERFECT };

#[derive(Default)]
struct Pipe {
    on_its_way: Vec<(Duration, Vec<u8>)>,
    busy_until: Duration,
    last_on_stream: Duration,
}

impl Pipe {
    fn send(
        &mut self,
        bytes: Vec<u8>,
        is_datagram: bool,
        link: Link,
        now: Duration,
        random: &mut fastrand::Rng,
    ) {
        let sending = link.bytes_per_second.map_or(0.0, |rate| bytes.len() as f64 / rate);
        self.busy_until = self.busy_until.max(now) + Duration::from_secs_f64(sending);
        let (is_lost, is_repeated) = (random.f64() < link.loss, random.f64() < link.repetition);
        let mut arrival = || self.busy_until + link.delay + link.jitter.mul_f64(random.f64());
        if is_datagram {
            assert!(bytes.len() <= DATAGRAM_BYTES);
            for _ in 0..usize::from(!is_lost) + usize::from(is_repeated) {
                self.on_its_way.push((arrival(), bytes.clone()));
            }
        } else {
            assert!(bytes.len() <= 1 << 20);
            self.last_on_stream =
                self.last_on_stream.max(arrival() + 2 * link.delay * is_lost.into());
            self.on_its_way.push((self.last_on_stream, bytes));
        }
    }

    fn arrived(&mut self, now: Duration) -> Vec<Vec<u8>> {
        self.on_its_way.sort_by_key(|it| it.0);
        let count = self.on_its_way.partition_point(|it| it.0 <= now);
        self.on_its_way.drain(..count).map(|it| it.1).collect()
    }
}

pub struct Remote {
    pub session: Session,
    pub connection: Connection,
    pub link: Link,
    /// All but frames.
    pub events: Vec<Event>,
    pub frames: u64,
    /// All that the server has sent.
    pub sent: Vec<Vec<u8>>,
    down: Pipe,
    up: Pipe,
}

impl Remote {
    pub fn entity(&self) -> Entity {
        self.connection.player().entity()
    }

    pub fn view(&self) -> &View {
        self.session.view()
    }

    /// Components by entity, with the resources that are named under 0.
    pub fn sees(&self, resources: &[&str]) -> BTreeMap<u64, Value> {
        let components = |it: tickwright_client::Entity<'_>| {
            it.names().map(|name| (name, json!(it.component(name)))).collect()
        };
        let mut all: BTreeMap<u64, Value> =
            self.view().entities().map(|it| (it.id().0, components(it))).collect();
        for (name, value) in
            resources.iter().filter_map(|it| Some((it, self.view().resource_named(it)?)))
        {
            all.entry(0).or_default()[name] = json!(value);
        }
        all
    }

    pub fn field(&self, entity: Entity, component: &str, field: &str) -> Value {
        let entity = self.view().entity(tickwright_client::EntityId(entity.0));
        json!(entity.and_then(|it| it.component(component)))[field].take()
    }

    /// Takes the typed messages, each as its name and its fields.
    pub fn take_messages(&mut self) -> Vec<Value> {
        let typed = self.events.extract_if(.., |it| matches!(it, Event::Message(_)));
        typed
            .filter_map(|it| {
                if let Event::Message(it) = it { Some(json!([&*it.name, it.fields])) } else { None }
            })
            .collect()
    }

    pub fn send(&mut self, command: &str, fields: Value) -> u32 {
        self.session.send_named(command, &fields).unwrap()
    }

    pub fn sent_bytes(&self) -> usize {
        self.sent.iter().map(Vec::len).sum()
    }

    /// Loses all that is on its way.
    pub fn cut(&mut self) {
        (self.down, self.up) = Default::default();
    }

    fn exchange(&mut self, now: Duration, random: &mut fastrand::Rng) {
        while let Some(item) = self.connection.try_next() {
            let (bytes, is_datagram) = match item {
                Outgoing::Stream(bytes) => (bytes.to_vec(), false),
                Outgoing::Datagram(bytes) => (bytes, true),
                _ => continue,
            };
            self.sent.push(bytes.clone());
            self.down.send(bytes, is_datagram, self.link, now, random);
        }
        for message in self.down.arrived(now) {
            self.session.receive(&message, now).unwrap();
        }
        self.session.advance(now);
        while let Some(event) = self.session.poll() {
            match event {
                Event::Frame { .. } => self.frames += 1,
                other => self.events.push(other),
            }
        }
        while let Some(transmit) = self.session.transmit(now) {
            let is_datagram = matches!(transmit, Transmit::Datagram(_));
            let (Transmit::Stream(bytes) | Transmit::Datagram(bytes)) = transmit;
            self.up.send(
                bytes,
                is_datagram,
                Link { bytes_per_second: None, ..self.link },
                now,
                random,
            );
        }
        for report in self.up.arrived(now) {
            self.connection.receive(&report);
        }
    }
}

pub struct Wire {
    pub host: Host,
    pub clock: VirtualClock,
    pub remotes: Vec<Remote>,
    pub random: fastrand::Rng,
}

impl Wire {
    pub fn new(builder: HostBuilder, seed: u64) -> Self {
        let clock = VirtualClock::default();
        let host = builder.clock(clock.clone()).build().unwrap();
        Self { host, clock, remotes: Vec::new(), random: fastrand::Rng::with_seed(seed) }
    }

    fn greet(
        host: &Host,
        session: &mut Session,
        ticket: &str,
        link: Link,
    ) -> Result<Connection, Refusal> {
        let datagram_bytes = link.has_datagrams.then_some(DATAGRAM_BYTES);
        session.set_datagram_bytes(datagram_bytes);
        host.door().greet(&session.hello(ticket), datagram_bytes)
    }

    /// Gives the player's entity. They are admitted at once, whatever their link.
    pub fn join(&mut self, key: &str, link: Link) -> Entity {
        let (door, mut session) = (self.host.door(), Session::default());
        let connection =
            Self::greet(&self.host, &mut session, &door.sign(&door.ticket_for(key)), link).unwrap();
        let (events, sent, down, up) = Default::default();
        let mut remote =
            Remote { session, connection, link: PERFECT, events, frames: 0, sent, down, up };
        remote.exchange(self.clock.now(), &mut self.random);
        remote.link = link;
        self.remotes.push(remote);
        self.remotes[self.remotes.len() - 1].entity()
    }

    /// Takes a client to a new connection, and loses all that was on the old one.
    pub fn resume(&mut self, place: usize, link: Link) -> Result<(), Refusal> {
        let remote = &mut self.remotes[place];
        remote.connection = Self::greet(&self.host, &mut remote.session, "", link)?;
        remote.link = link;
        remote.cut();
        Ok(())
    }

    /// Lets the time of a tick pass, with no tick.
    pub fn pass(&mut self) {
        self.host.door().flush();
        for remote in &mut self.remotes {
            remote.exchange(self.clock.now(), &mut self.random);
        }
        self.clock.advance(Duration::from_secs_f64(self.host.config().tick.rate.recip()));
    }

    #[track_caller]
    pub fn run(&mut self, ticks: u64) {
        for _ in 0..ticks {
            assert_eq!(self.host.tick().faults, []);
            self.pass();
        }
    }

    pub fn set(&mut self, entity: Entity, component: &str, fields: Value) {
        self.host.set_component(entity, component, &fields).unwrap();
    }

    pub fn spawn(&mut self, components: Value) -> Entity {
        self.host.spawn(&components).unwrap()
    }
}

/// Whether some message holds these bytes, at any bit.
pub fn holds(messages: &[Vec<u8>], secret: &[u8]) -> bool {
    let shifted = |message: &[u8], shift: u32| -> Vec<u8> {
        let next = message.iter().skip(1).chain(&[0]);
        message
            .iter()
            .zip(next)
            .map(|(&low, &high)| (u16::from_le_bytes([low, high]) >> shift) as u8)
            .collect()
    };
    messages.iter().any(|it| {
        (0..8).any(|shift| shifted(it, shift).windows(secret.len()).any(|it| it == secret))
    })
}
