//! The dispatcher's thread, which deals each tick's frames, messages and mail out to the seats.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde_json::{Value, json};

use super::{
    Door, Outgoing,
    bandwidth::{BandwidthMeter, ClientBytes},
    dispatcher::{LIMITED_PART, Outbound, Post},
    link::{Link, Protocol},
};
use crate::{
    config::Config,
    data::{
        replication::{Message, ReplicationSchema, Scene},
        schema::Entity,
    },
    players::{
        admission::Ticket,
        replication::{FrameSample, Recipient, Replicator, Viewer, encode_message},
    },
    simulation::Input,
    systems::api::{Mail, SentMail},
};

const RAW_MESSAGE: u8 = 2;
/// The clients whose frames are handed over together, so that the sockets' thread is not woken for each.
const BATCH_CLIENTS: usize = 64;

/// What a client is told of the frames to come.
#[derive(Clone, Copy, PartialEq)]
struct FrameTerms {
    /// It stands for the fields.
    view: u64,
    rate: f64,
    /// Ticks per second.
    pace: f64,
    frame_divisor: u32,
}

struct Client {
    link: Arc<Link>,
    viewer: Viewer,
    to: Recipient,
    /// What it was last told.
    terms: Option<FrameTerms>,
    messages: Option<Arc<ReplicationSchema>>,
    sent: ClientBytes,
}

impl Client {
    /// Sends a schema if the last no longer holds, and says whether it did.
    fn tell_schema(&mut self, terms: FrameTerms, fields: &[Value]) -> bool {
        if self.terms.replace(terms) == Some(terms) {
            return false;
        }
        let FrameTerms { view, rate, pace, frame_divisor } = terms;
        let mut schema = json!({
            "protocol": 1, "rate": rate, "pace": pace, "frame_divisor": frame_divisor,
            "player": Entity::of_player(self.to.player).to_string(), "fields": fields,
        });
        if self.link.protocol == Protocol::Second {
            (schema["protocol"], schema["view"]) = (2.into(), view.into());
        }
        self.link.tell(&json!({"schema": schema}).to_string());
        true
    }

    fn tell_messages(&mut self, schema: &Arc<ReplicationSchema>) {
        if self.messages.as_ref().is_some_and(|it| Arc::ptr_eq(it, schema)) {
            return;
        }
        let told = self.messages.replace(schema.clone());
        if told.is_none_or(|it| it.message_listing != schema.message_listing) {
            self.link.tell(&json!({"messages": schema.message_listing}).to_string());
        }
    }
}

pub(super) struct Delivery {
    door: Door,
    clients: BTreeMap<u32, Client>,
    replicator: Replicator,
    sent_bytes: u64,
    meter: BandwidthMeter,
}

impl Delivery {
    pub(super) fn run(door: Door) {
        let mut this = Self {
            door,
            clients: BTreeMap::new(),
            replicator: Replicator::default(),
            sent_bytes: 0,
            meter: BandwidthMeter::default(),
        };
        while let Some(outbound) = this.door.0.dispatcher.next_outbound() {
            this.deal_out(outbound);
        }
    }

    fn deal_out(&mut self, Outbound { posts, scene, is_frame, last_joined, acks, .. }: Outbound) {
        let config = self.door.config();
        self.update_clients(last_joined);
        let sent = self.clients.iter_mut().map(|(&player, client)| (player, &mut client.sent));
        self.meter.publish_if_due(&self.door.0.bandwidth, sent, self.door.0.clock.now());
        for (id, sequence) in acks {
            if let Some(client) = self.clients.get_mut(&id) {
                client.to.processed_input = sequence;
            }
        }
        if let Some(scene) = scene {
            self.replicator.look(&scene);
            if is_frame {
                self.send_frames(&scene, &config);
            }
        }
        for post in posts {
            match post {
                Post::Message(message) => self.send_message(&message, &config),
                Post::Mail(mail) => self.deliver(mail, &config),
            }
        }
        self.door.0.state.lock().stats.sent_bytes += std::mem::take(&mut self.sent_bytes);
    }

    /// Follows the door's seats. A player whose join no tick has seen yet is left for later.
    fn update_clients(&mut self, last_joined: u32) {
        let state = self.door.0.state.lock();
        let left: Vec<_> =
            self.clients.extract_if(.., |id, _| !state.seats.contains_key(id)).collect();
        for (&player, seat) in state.seats.range(..=last_joined) {
            let client = self.clients.entry(player).or_insert_with(|| Client {
                link: seat.link.clone(),
                viewer: Viewer::default(),
                to: Recipient { player, received_input: 0, processed_input: 0 },
                terms: None,
                messages: None,
                sent: ClientBytes::default(),
            });
            client.to.received_input = seat.received_input;
        }
        // Freeing views takes time, for which the tick must not wait.
        drop(state);
        drop(left);
    }

    fn send_frames(&mut self, scene: &Scene, config: &Config) {
        let (replicator, settings) = (&mut self.replicator, &config.door);
        replicator.begin(scene, settings);
        let terms = FrameTerms {
            view: replicator.view_number(),
            rate: config.tick.rate,
            pace: (1e3 / scene.time.interval.as_secs_f64()).round() / 1e3,
            frame_divisor: settings.frame_divisor,
        };
        let sampled = self.meter.pick_sampled(self.clients.len());
        let mut count = |client: &mut Client, frames: &[Vec<u8>], sample: Option<FrameSample>| {
            let bytes = frames.iter().map(Vec::len).sum::<usize>() as u64;
            self.sent_bytes += bytes;
            client.sent.add(bytes);
            self.meter.count_frame(bytes, sample.as_ref(), &scene.schema);
        };
        let mut batch = Vec::with_capacity(BATCH_CLIENTS);
        let hand_over = |batch: &mut Vec<(Arc<Link>, u32, _)>| {
            for (link, generation, packets) in batch.drain(..) {
                link.send_packets(generation, packets);
            }
        };
        for (place, client) in self.clients.values_mut().enumerate() {
            let mut sample = (sampled == Some(place)).then(FrameSample::default);
            if client.link.protocol == Protocol::First {
                if !client.link.wants_frame() {
                    replicator.skip(&mut client.viewer);
                    continue;
                }
                let is_afresh = client.tell_schema(terms, &scene.schema.first_listing);
                if is_afresh {
                    client.viewer.clear();
                }
                let frames = replicator.frames(
                    scene,
                    client.to,
                    &mut client.viewer,
                    scene.time.is_frozen && !is_afresh,
                    sample.as_mut(),
                );
                count(client, &frames, sample);
                client.link.send_frames(frames);
                continue;
            }
            let news = client.link.take_news();
            if let Some((ack, datagram_bytes)) = news.change {
                client.viewer.connect(ack, datagram_bytes);
            }
            client.viewer.acknowledge(news.ack);
            let Some(generation) = news.generation else {
                replicator.skip(&mut client.viewer);
                continue;
            };
            client.tell_schema(terms, &scene.schema.listing);
            let packets = replicator.packets(
                scene,
                client.to,
                &mut client.viewer,
                settings.bytes_per_second,
                sample.as_mut(),
            );
            count(client, &packets, sample);
            batch.push((client.link.clone(), generation, packets));
            if batch.len() == BATCH_CLIENTS {
                hand_over(&mut batch);
            }
        }
        hand_over(&mut batch);
    }

    fn send_message(&mut self, message: &Message, config: &Config) {
        let to = self
            .replicator
            .recipients(message)
            .unwrap_or_else(|| self.clients.keys().copied().collect());
        if to.is_empty() {
            return;
        }
        let bytes: Arc<[u8]> = encode_message(message).into();
        let mut sent = 0;
        for id in to {
            if let Some(client) =
                self.clients.get_mut(&id).filter(|it| it.link.protocol == Protocol::Second)
            {
                client.tell_messages(&message.schema);
                let item = Outgoing::Stream(bytes.clone());
                sent += offer(&self.door, client, (item, bytes.len()), message.is_limited, config);
            }
        }
        self.sent_bytes += sent;
        self.meter.count_message(&message.kind().event.name, sent);
    }

    fn send_raw(
        &mut self,
        to: Option<Vec<Entity>>,
        bytes: &Arc<[u8]>,
        is_limited: bool,
        config: &Config,
    ) {
        let mut with_kind: Option<Arc<[u8]>> = None;
        let mut send = |client: &mut Client| {
            let item = match client.link.protocol {
                Protocol::First => Outgoing::Message(bytes.clone()),
                Protocol::Second => Outgoing::Stream(
                    with_kind
                        .get_or_insert_with(|| [&[RAW_MESSAGE], &**bytes].concat().into())
                        .clone(),
                ),
            };
            let sent = offer(&self.door, client, (item, bytes.len()), is_limited, config);
            self.sent_bytes += sent;
            self.meter.count_raw_message(sent);
        };
        match to {
            Some(to) => {
                for player in to.iter().filter_map(|it| it.player_id()) {
                    if let Some(client) = self.clients.get_mut(&player) {
                        send(client);
                    }
                }
            }
            None => {
                for client in self.clients.values_mut() {
                    send(client);
                }
            }
        }
    }

    fn deliver(&mut self, SentMail { mail, is_limited }: SentMail, config: &Config) {
        let door = &self.door;
        match mail {
            Mail::Message { to, bytes } => self.send_raw(Some(to), &bytes, is_limited, config),
            Mail::Broadcast(bytes) => self.send_raw(None, &bytes, is_limited, config),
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

/// Queues a message of so many bytes, and gives those that were sent. A client that is too far behind
/// loses its seat, or only the message if that is a limited plugin's.
fn offer(
    door: &Door,
    client: &mut Client,
    (item, bytes): (Outgoing, usize),
    is_limited: bool,
    config: &Config,
) -> u64 {
    let room =
        ((config.door.outgoing_kb as usize) << 10) / if is_limited { LIMITED_PART } else { 1 };
    if client.link.offer(item, room) {
        client.sent.add(bytes as u64);
        return bytes as u64;
    }
    let state = &mut *door.0.state.lock();
    if is_limited {
        state.stats.dropped_messages += 1;
    } else {
        state.disconnect(client.to.player, "too-slow");
    }
    0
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
    let notice =
        json!({"transfer": {"shard": shard, "url": url, "ticket": ticket.sign(&state.keys)}});
    let item = match seat.link.protocol {
        Protocol::First => Outgoing::Transfer(notice.to_string()),
        Protocol::Second => Outgoing::notice(&notice),
    };
    if !seat.link.offer(item, (settings.outgoing_kb as usize) << 10) {
        state.disconnect(id, "too-slow");
    }
}
