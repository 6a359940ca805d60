//! A thread that deals each tick's mail and frames out to the connections.

use std::{
    collections::BTreeMap,
    sync::Arc,
    thread::{self, JoinHandle},
    time::Duration,
};

use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use super::{Door, Outgoing, connection::Link};
use crate::{
    admission::Ticket,
    config::Config,
    journal::Input,
    replication::{Encoder, Scene, Viewer},
    schema::Entity,
    system::Mail,
};

const PROTOCOL_VERSION: u32 = 1;
/// Mail that can wait for the courier. Beyond it messages are dropped, and beyond twice it all is.
const MAX_WEIGHT: usize = 64 << 20;

/// A limited plugin's message is dropped once one part in this many of a queue is in use.
const LIMITED_PART: usize = 4;

#[derive(Default)]
struct Bag {
    /// Each with whether it is a limited plugin's.
    mail: Vec<(Mail, bool)>,
    weight: usize,
    /// The latest alone, since a frame can span any number of ticks.
    scene: Option<Scene>,
    /// The last player whose join a tick has seen.
    last_joined: u32,
    /// By player, the last input that the scene has seen.
    processed: BTreeMap<u32, u32>,
}

#[derive(Default)]
struct Desk {
    bag: Option<Bag>,
    busy: bool,
    closed: bool,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
pub(super) struct Courier {
    desk: Mutex<Desk>,
    changed: Condvar,
}

fn weight(mail: &Mail) -> usize {
    64 + match mail {
        Mail::Message { to, bytes } => size_of_val(&to[..]) + bytes.len(),
        Mail::Broadcast(bytes) => bytes.len(),
        Mail::Kick { message: text, .. } | Mail::Transfer { data: text, .. } => text.len(),
        _ => 0,
    }
}

impl Courier {
    pub(super) fn flush(&self) {
        let is_at_work =
            |desk: &mut Desk| desk.thread.is_some() && (desk.busy || desk.bag.is_some());
        self.changed.wait_while(&mut self.desk.lock(), is_at_work);
    }

    /// Delivers what waits, and ends the thread.
    pub(super) fn close(&self) {
        let mut desk = self.desk.lock();
        desk.closed = true;
        let thread = desk.thread.take();
        drop(desk);
        self.changed.notify_all();
        thread.into_iter().for_each(|thread| _ = thread.join());
    }

    fn next_bag(&self) -> Option<Bag> {
        let mut desk = self.desk.lock();
        desk.busy = false;
        self.changed.notify_all();
        self.changed.wait_while(&mut desk, |desk| desk.bag.is_none() && !desk.closed);
        desk.busy = desk.bag.is_some();
        desk.bag.take()
    }
}

impl Door {
    /// Hands over a tick's mail, and its scene with the inputs that were processed since the last.
    pub(crate) fn post<'a>(
        &self,
        mail: impl Iterator<Item = (&'a Mail, bool)>,
        last_joined: u32,
        scene: Option<(Scene, BTreeMap<u32, u32>)>,
    ) {
        let (courier, mut dropped) = (&self.0.courier, 0);
        let mut desk = courier.desk.lock();
        let bag = desk.bag.get_or_insert_default();
        for (mail, is_limited) in mail.filter(|(mail, _)| !matches!(mail, Mail::Ask(_))) {
            let is_message = matches!(mail, Mail::Message { .. } | Mail::Broadcast(_));
            let room = if is_limited {
                MAX_WEIGHT / LIMITED_PART
            } else if is_message {
                MAX_WEIGHT
            } else {
                2 * MAX_WEIGHT
            };
            if bag.weight > room {
                dropped += 1;
                continue;
            }
            bag.weight += weight(mail);
            bag.mail.push((mail.clone(), is_limited));
        }
        bag.last_joined = last_joined;
        if let Some((scene, processed)) = scene {
            bag.scene = Some(scene);
            bag.processed.extend(processed);
        }
        if desk.thread.is_none() && !desk.closed {
            let round = Round {
                door: self.clone(),
                clients: BTreeMap::new(),
                encoder: Encoder::default(),
                sent_bytes: 0,
            };
            desk.thread =
                thread::Builder::new().name("tw-courier".into()).spawn(|| round.run()).ok();
        }
        drop(desk);
        courier.changed.notify_all();
        if dropped > 0 {
            self.0.state.lock().stats.dropped_messages += dropped;
        }
    }
}

/// The divisor and the pace.
type Cadence = (u32, f64);

struct Client {
    link: Arc<Link>,
    viewer: Viewer,
    /// The fields and the cadence that it was last told of.
    schema: Option<(Arc<Vec<Value>>, Cadence)>,
    last_input: u32,
}

struct Round {
    door: Door,
    clients: BTreeMap<u32, Client>,
    encoder: Encoder,
    sent_bytes: u64,
}

impl Round {
    fn run(mut self) {
        while let Some(Bag { mail, scene, last_joined, processed, .. }) =
            self.door.0.courier.next_bag()
        {
            let config = self.door.config();
            self.meet_clients(last_joined);
            for (id, sequence) in processed {
                self.clients.entry(id).and_modify(|client| client.last_input = sequence);
            }
            scene.iter().for_each(|scene| self.send_frames(scene, &config));
            drop(scene);
            mail.into_iter().for_each(|mail| self.deliver(mail, &config));
            self.door.0.state.lock().stats.sent_bytes += std::mem::take(&mut self.sent_bytes);
        }
    }

    /// Those whose join no tick has seen yet are left for later.
    fn meet_clients(&mut self, last_joined: u32) {
        let state = self.door.0.state.lock();
        self.clients.retain(|id, _| state.seats.contains_key(id));
        for (&id, seat) in state.seats.range(..=last_joined) {
            let new = || Client {
                link: seat.link.clone(),
                viewer: Viewer::default(),
                schema: None,
                last_input: 0,
            };
            self.clients.entry(id).or_insert_with(new);
        }
    }

    fn send_frames(&mut self, scene: &Scene, config: &Config) {
        self.encoder.begin(scene);
        let (fields, timing) = (
            scene.prospectus.listing(),
            (config.door.frame_divisor, (1e3 / scene.interval.as_secs_f64()).round() / 1e3),
        );
        for (&id, client) in self.clients.iter_mut().filter(|(_, client)| client.link.wants_frame())
        {
            let told = client.schema.replace((fields.clone(), timing));
            if told.is_none_or(|(old, old_timing)| {
                old_timing != timing || !(Arc::ptr_eq(&old, fields) || old == *fields)
            }) {
                let schema = json!({"schema": {
                    "protocol": PROTOCOL_VERSION, "rate": config.tick.rate, "pace": timing.1, "frame_divisor": timing.0,
                    "player": Entity::of_player(id).to_string(), "fields": **fields,
                }});
                client.viewer = Viewer::default();
                client.link.offer(Outgoing::Schema(schema.to_string()), usize::MAX);
            }
            let frame = self.encoder.frame(scene, id, client.last_input, &mut client.viewer);
            self.sent_bytes += frame.len() as u64;
            client.link.offer(Outgoing::Frame(frame), usize::MAX);
        }
    }

    fn deliver(&mut self, (mail, is_limited): (Mail, bool), config: &Config) {
        let (door, room) = (
            &self.door,
            ((config.door.outgoing_kb as usize) << 10) / if is_limited { LIMITED_PART } else { 1 },
        );
        let mut send = |id: u32, client: &Client, bytes: &Arc<[u8]>| match client
            .link
            .offer(Outgoing::Message(bytes.clone()), room)
        {
            true => self.sent_bytes += bytes.len() as u64,
            false if is_limited => door.0.state.lock().stats.dropped_messages += 1,
            false => door.0.state.lock().disconnect(id, "too-slow"),
        };
        match mail {
            Mail::Message { to, bytes } => {
                let clients =
                    to.iter().filter_map(|player| self.clients.get_key_value(&player.player_id()?));
                clients.for_each(|(&id, client)| send(id, client, &bytes));
            }
            Mail::Broadcast(bytes) => {
                self.clients.iter().for_each(|(&id, client)| send(id, client, &bytes))
            }
            Mail::Kick { player, message } => {
                _ = player.player_id().map(|id| door.kick(id, &message))
            }
            Mail::BlockDrain { player, blocked } => {
                let state = &mut *door.0.state.lock();
                if let Some(seat) = player.player_id().and_then(|id| state.seats.get_mut(&id)) {
                    let before = std::mem::replace(&mut seat.player.blocked, blocked);
                    state.stats.blocked =
                        state.stats.blocked + usize::from(blocked) - usize::from(before);
                }
            }
            Mail::Transfer { player, shard, data } => {
                _ = player.player_id().map(|id| transfer(door, id, &shard, data))
            }
            Mail::Ask(_) => {}
        }
    }
}

/// A player who is on their way already is not given a second ticket.
fn transfer(door: &Door, id: u32, shard: &str, data: String) {
    let state = &mut *door.0.state.lock();
    let Some(seat) = state.seats.get_mut(&id).filter(|seat| seat.transfer_ends.is_none()) else {
        return;
    };
    let (settings, clock) = (&state.config.door, &door.0.clock);
    let Some(url) = state.config.shards.get(shard) else {
        return state.news.push(Input::TransferFailed { id, reason: "unknown-shard".to_owned() });
    };
    let life = Duration::from_secs(settings.transfer_seconds.into());
    let mut ticket = Ticket::new(&seat.player.key, shard, clock.utc() + life);
    (ticket.epoch, ticket.role, ticket.data) =
        (seat.player.epoch.saturating_add(1), seat.player.role.clone(), data.into());
    // Only then is it certain that the player cannot turn up there.
    let end = clock.now() + life + Duration::from_secs(settings.leeway_seconds.into());
    seat.transfer_ends = Some(end);
    state.next_transfer_end = Some(state.next_transfer_end.map_or(end, |next| next.min(end)));
    if !seat.link.offer(
        Outgoing::transfer(shard, url, &ticket.sign(&state.keys)),
        (settings.outgoing_kb as usize) << 10,
    ) {
        state.disconnect(id, "too-slow");
    }
}
