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
    config::Config,
    data::{replication::Scene, schema::Entity},
    players::{
        admission::Ticket,
        replication::{Encoder, Viewer},
    },
    simulation::{Input, ToPlayers},
    systems::api::{Mail, SentMail},
};

const PROTOCOL_VERSION: u32 = 1;
/// Mail that can wait for the dispatcher. Beyond it messages are dropped, and beyond twice it all is.
const MAX_WEIGHT: usize = 64 << 20;

/// A limited plugin's message is dropped once one part in this many of a queue is in use.
const LIMITED_PART: usize = 4;

/// What ticks have handed over since the dispatcher last looked.
#[derive(Default)]
struct Outbound {
    mail: Vec<SentMail>,
    weight: usize,
    /// Only the latest scene is kept, since a frame can span any number of ticks.
    scene: Option<Scene>,
    /// The last player whose join a tick has seen.
    last_joined: u32,
    /// By player, the last input that the scene has seen.
    acks: BTreeMap<u32, u32>,
}

#[derive(Default)]
struct Mailbox {
    outbound: Option<Outbound>,
    busy: bool,
    closed: bool,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
pub(super) struct Dispatcher {
    mailbox: Mutex<Mailbox>,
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

impl Dispatcher {
    pub(super) fn flush(&self) {
        let is_at_work = |mailbox: &mut Mailbox| {
            mailbox.thread.is_some() && (mailbox.busy || mailbox.outbound.is_some())
        };
        self.changed.wait_while(&mut self.mailbox.lock(), is_at_work);
    }

    /// Delivers what waits, and ends the thread.
    pub(super) fn close(&self) {
        let mut mailbox = self.mailbox.lock();
        mailbox.closed = true;
        let thread = mailbox.thread.take();
        drop(mailbox);
        self.changed.notify_all();
        if let Some(thread) = thread {
            _ = thread.join();
        }
    }

    fn next_outbound(&self) -> Option<Outbound> {
        let mut mailbox = self.mailbox.lock();
        mailbox.busy = false;
        self.changed.notify_all();
        self.changed
            .wait_while(&mut mailbox, |mailbox| mailbox.outbound.is_none() && !mailbox.closed);
        mailbox.busy = mailbox.outbound.is_some();
        mailbox.outbound.take()
    }
}

impl Door {
    /// Hands a tick's mail and scene to the dispatcher's thread, which is started the first time.
    pub(crate) fn send(&self, ToPlayers { mail, last_joined, scene, acks }: ToPlayers) {
        let (dispatcher, mut dropped) = (&self.0.dispatcher, 0);
        let mut mailbox = dispatcher.mailbox.lock();
        let outbound = mailbox.outbound.get_or_insert_default();
        for sent in mail {
            let is_message = matches!(sent.mail, Mail::Message { .. } | Mail::Broadcast(_));
            let room = if sent.is_limited {
                MAX_WEIGHT / LIMITED_PART
            } else if is_message {
                MAX_WEIGHT
            } else {
                2 * MAX_WEIGHT
            };
            if outbound.weight > room {
                dropped += 1;
                continue;
            }
            outbound.weight += weight(&sent.mail);
            outbound.mail.push(sent);
        }
        outbound.last_joined = last_joined;
        outbound.acks.extend(acks);
        if scene.is_some() {
            outbound.scene = scene;
        }
        if mailbox.thread.is_none() && !mailbox.closed {
            let delivery = Delivery {
                door: self.clone(),
                clients: BTreeMap::new(),
                encoder: Encoder::default(),
                sent_bytes: 0,
            };
            mailbox.thread =
                thread::Builder::new().name("tw-dispatcher".into()).spawn(|| delivery.run()).ok();
        }
        drop(mailbox);
        dispatcher.changed.notify_all();
        if dropped > 0 {
            self.0.state.lock().stats.dropped_messages += dropped;
        }
    }
}

/// What a client is told of the frames to come.
#[derive(Clone)]
struct FrameSchema {
    fields: Arc<Vec<Value>>,
    frame_divisor: u32,
    /// Ticks per second.
    pace: f64,
}

impl FrameSchema {
    fn is_same_as(&self, other: &Self) -> bool {
        (self.frame_divisor, self.pace) == (other.frame_divisor, other.pace)
            && (Arc::ptr_eq(&self.fields, &other.fields) || self.fields == other.fields)
    }
}

struct Client {
    link: Arc<Link>,
    viewer: Viewer,
    /// The schema that it was last sent.
    schema: Option<FrameSchema>,
    last_input: u32,
}

/// The dispatcher's thread.
struct Delivery {
    door: Door,
    clients: BTreeMap<u32, Client>,
    encoder: Encoder,
    sent_bytes: u64,
}

impl Delivery {
    fn run(mut self) {
        while let Some(Outbound { mail, scene, last_joined, acks, .. }) =
            self.door.0.dispatcher.next_outbound()
        {
            let config = self.door.config();
            self.update_clients(last_joined);
            for (id, sequence) in acks {
                if let Some(client) = self.clients.get_mut(&id) {
                    client.last_input = sequence;
                }
            }
            if let Some(scene) = scene {
                self.send_frames(&scene, &config);
            }
            for mail in mail {
                self.deliver(mail, &config);
            }
            self.door.0.state.lock().stats.sent_bytes += std::mem::take(&mut self.sent_bytes);
        }
    }

    /// Follows the door's seats. A player whose join no tick has seen yet is left for later.
    fn update_clients(&mut self, last_joined: u32) {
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
        let current = FrameSchema {
            fields: scene.schema.listing.clone(),
            frame_divisor: config.door.frame_divisor,
            pace: (1e3 / scene.interval.as_secs_f64()).round() / 1e3,
        };
        for (&id, client) in self.clients.iter_mut().filter(|(_, client)| client.link.wants_frame())
        {
            let told = client.schema.replace(current.clone());
            if told.is_none_or(|told| !told.is_same_as(&current)) {
                let schema = json!({"schema": {
                    "protocol": PROTOCOL_VERSION, "rate": config.tick.rate, "pace": current.pace, "frame_divisor": current.frame_divisor,
                    "player": Entity::of_player(id).to_string(), "fields": *current.fields,
                }});
                client.viewer = Viewer::default();
                client.link.offer(Outgoing::Schema(schema.to_string()), usize::MAX);
            }
            let frame = self.encoder.frame(scene, id, client.last_input, &mut client.viewer);
            self.sent_bytes += frame.len() as u64;
            client.link.offer(Outgoing::Frame(frame), usize::MAX);
        }
    }

    fn deliver(&mut self, SentMail { mail, is_limited }: SentMail, config: &Config) {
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
                for (&id, client) in clients {
                    send(id, client, &bytes);
                }
            }
            Mail::Broadcast(bytes) => {
                for (&id, client) in &self.clients {
                    send(id, client, &bytes);
                }
            }
            Mail::Kick { player, message } => {
                if let Some(id) = player.player_id() {
                    door.kick(id, &message);
                }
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
                if let Some(id) = player.player_id() {
                    transfer(door, id, &shard, data);
                }
            }
            Mail::Ask(_) => {}
        }
    }
}

/// Hands a player a ticket for another shard, unless they have one already.
fn transfer(door: &Door, id: u32, shard: &str, data: String) {
    let state = &mut *door.0.state.lock();
    let Some(seat) = state.seats.get_mut(&id).filter(|seat| seat.transfer_ends.is_none()) else {
        return;
    };
    let (settings, clock) = (&state.config.door, &door.0.clock);
    let Some(url) = state.config.shards.get(shard) else {
        state.inputs.push(Input::TransferFailed { player: id, reason: "unknown-shard".to_owned() });
        return;
    };
    let life = Duration::from_secs(settings.transfer_seconds.into());
    let mut ticket = Ticket::new(&seat.player.key, shard, clock.utc() + life);
    ticket.epoch = seat.player.epoch.saturating_add(1);
    ticket.role.clone_from(&seat.player.role);
    ticket.data = data.into();
    // Only after the leeway is it certain that the player cannot turn up on the other shard.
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
