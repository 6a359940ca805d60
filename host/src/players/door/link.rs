//! What waits for one seat's client. It outlasts a connection, so that another can go on from there.

use std::{
    collections::VecDeque,
    sync::Arc,
    task::{Poll, Waker},
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::players::replication::{Ack, MAX_MESSAGE_BYTES};

const PART: u8 = 5;
/// A client of protocol 1 with this many frames unsent skips the next ones.
const MAX_FRAMES: usize = 2;
/// What each waiting message counts for, beyond its bytes.
const MESSAGE_WEIGHT: usize = 32;

/// Something for a client. `docs/protocol-1.md` says how the first five go over a WebSocket. A client
/// of protocol 2 gets only the last three.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outgoing {
    /// JSON that describes the frames to come. The client forgets its view.
    Schema(String),
    /// How the view has changed.
    Frame(Vec<u8>),
    /// A message from a system.
    Message(Arc<[u8]>),
    /// JSON with the `shard`, the `url` and the `ticket` that the client should follow.
    Transfer(String),
    /// Nothing follows it. A system or the operator has sent the player away with these words.
    Kicked(String),
    /// Nothing follows it. The seat is gone, for this reason.
    Closed(&'static str),
    /// A message of protocol 2 that must arrive, and in order.
    Stream(Arc<[u8]>),
    /// A message of protocol 2 that may be lost, repeated or overtaken.
    Datagram(Vec<u8>),
}

impl Outgoing {
    pub(super) fn notice(notice: &Value) -> Self {
        Self::Stream(notice.to_string().as_bytes().into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protocol {
    First,
    Second,
}

struct Waiting {
    item: Outgoing,
    /// What it counts for against the client's bound.
    weight: usize,
    /// Whether the client counts it, and so is sent it again if its connection breaks first.
    is_counted: bool,
}

/// What the dispatcher must know of a link of protocol 2, before a frame.
pub(super) struct LinkNews {
    /// `None` while the seat is held for a client that is away.
    pub generation: Option<u32>,
    /// If another connection has taken over, the last word on the one before, and the new one's datagrams.
    pub change: Option<(Ack, Option<usize>)>,
    pub ack: Ack,
}

#[derive(Default)]
struct Outbox {
    waiting: VecDeque<Waiting>,
    weight: usize,
    frames: usize,
    closed: bool,
    waker: Option<Waker>,

    /// Rises whenever a connection begins or ends. Only the one that it names has a say.
    generation: u32,
    is_attached: bool,
    has_datagrams: bool,
    change: Option<(Ack, Option<usize>)>,
    ack: Ack,
    /// The latest counted messages that have left and are not reported, and how many have left in all.
    unreported: VecDeque<Arc<[u8]>>,
    unreported_weight: usize,
    counted: u64,
}

impl Outbox {
    fn push(&mut self, item: Outgoing, weight: usize, is_counted: bool) {
        if !self.closed {
            self.weight += weight;
            self.frames += usize::from(matches!(item, Outgoing::Frame(_)));
            self.closed = matches!(item, Outgoing::Kicked(_) | Outgoing::Closed(_));
            self.waiting.push_back(Waiting { item, weight, is_counted });
        }
    }

    fn first_unreported(&self) -> u64 {
        self.counted - self.unreported.len() as u64
    }

    fn drop_oldest_unreported(&mut self) {
        self.unreported_weight -=
            self.unreported.pop_front().map_or(0, |it| MESSAGE_WEIGHT + it.len());
    }

    fn confirm(&mut self, received: u64) {
        while self.first_unreported() < received.min(self.counted) {
            self.drop_oldest_unreported();
        }
    }

    fn detach(&mut self) {
        self.generation += 1;
        self.is_attached = false;
        self.waiting.retain(|it| it.is_counted);
    }
}

pub(super) struct Link {
    pub protocol: Protocol,
    /// The most that is kept of messages which have left.
    max_unreported_weight: usize,
    outbox: Mutex<Outbox>,
}

impl Link {
    pub(super) fn new(protocol: Protocol, max_unreported_weight: usize) -> Self {
        Self { protocol, max_unreported_weight, outbox: Mutex::default() }
    }

    /// Changes the outbox, and then wakes whoever waits for it.
    fn update<T>(&self, change: impl FnOnce(&mut Outbox) -> T) -> T {
        let mut outbox = self.outbox.lock();
        let (result, waker) = (change(&mut outbox), outbox.waker.take());
        drop(outbox);
        if let Some(waker) = waker {
            waker.wake();
        }
        result
    }

    /// Queues a message or a transfer. False if the client is too far behind to take it.
    pub(super) fn offer(&self, item: Outgoing, max_weight: usize) -> bool {
        let weight = MESSAGE_WEIGHT
            + match &item {
                Outgoing::Message(bytes) | Outgoing::Stream(bytes) => bytes.len(),
                Outgoing::Transfer(text) => text.len(),
                _ => 0,
            };
        self.update(|outbox| {
            let has_room = outbox.weight + weight <= max_weight;
            if has_room {
                outbox.push(item, weight, self.protocol == Protocol::Second);
            }
            has_room
        })
    }

    /// Queues what describes the messages to come, which is never refused.
    pub(super) fn tell(&self, text: &str) {
        self.update(|outbox| {
            if self.protocol == Protocol::First {
                return outbox.push(Outgoing::Schema(text.to_owned()), 0, false);
            }
            let mut rest = text.as_bytes();
            // Parts are taken from the end, so that the notice itself still begins as one.
            let head = rest.split_off(..rest.len().min(MAX_MESSAGE_BYTES)).unwrap_or_default();
            for part in rest.chunks(MAX_MESSAGE_BYTES - 1) {
                outbox.push(Outgoing::Stream([&[PART], part].concat().into()), 0, true);
            }
            outbox.push(Outgoing::Stream(head.into()), 0, true);
        });
    }

    pub(super) fn wants_frame(&self) -> bool {
        self.outbox.lock().frames < MAX_FRAMES
    }

    pub(super) fn send_frames(&self, frames: Vec<Vec<u8>>) {
        self.update(|outbox| {
            for frame in frames {
                outbox.push(Outgoing::Frame(frame), 0, false);
            }
        });
    }

    pub(super) fn take_news(&self) -> LinkNews {
        let mut outbox = self.outbox.lock();
        let generation = outbox.is_attached.then_some(outbox.generation);
        LinkNews { generation, change: outbox.change.take(), ack: outbox.ack }
    }

    /// Packets that were made for an earlier connection are lost with it.
    pub(super) fn send_packets(&self, generation: u32, packets: Vec<Vec<u8>>) {
        self.update(|outbox| {
            let is_current = outbox.generation == generation;
            for packet in packets.into_iter().filter(|_| is_current) {
                let item = match outbox.has_datagrams {
                    true => Outgoing::Datagram(packet),
                    false => Outgoing::Stream(packet.into()),
                };
                outbox.push(item, 0, false);
            }
        });
    }

    pub(super) fn take_report(&self, ack: Ack, received: u64) {
        let mut outbox = self.outbox.lock();
        outbox.confirm(received);
        if ack.packet > outbox.ack.packet {
            outbox.ack = ack;
        }
    }

    /// Gives the link to a connection of protocol 2, whose client has had `received` counted messages.
    /// It fails if the next of those is no longer kept.
    pub(super) fn attach(
        &self,
        admission: &Value,
        (ack, received): (Ack, u64),
        datagram_bytes: Option<usize>,
    ) -> Option<u32> {
        self.update(|outbox| {
            if !(outbox.first_unreported()..=outbox.counted).contains(&received) {
                return None;
            }
            outbox.confirm(received);
            outbox.detach();
            while let Some(bytes) = outbox.unreported.pop_back() {
                outbox.waiting.push_front(Waiting {
                    item: Outgoing::Stream(bytes),
                    weight: 0,
                    is_counted: true,
                });
            }
            let item = Outgoing::notice(admission);
            outbox.waiting.push_front(Waiting { item, weight: 0, is_counted: false });
            (outbox.counted, outbox.unreported_weight) = (received, 0);
            (outbox.is_attached, outbox.has_datagrams) = (true, datagram_bytes.is_some());
            (outbox.change, outbox.ack) = (Some((ack, datagram_bytes)), Ack::default());
            Some(outbox.generation)
        })
    }

    pub(super) fn detach(&self) {
        self.update(Outbox::detach);
    }

    /// The client is told why after all that waits for it. A kick has words.
    pub(super) fn close(&self, reason: &'static str, words: Option<&str>) {
        self.update(|outbox| {
            let last = match (self.protocol, words) {
                (Protocol::First, Some(words)) => Outgoing::Kicked(words.to_owned()),
                (Protocol::First, None) => Outgoing::Closed(reason),
                (Protocol::Second, _) => {
                    let notice =
                        json!({"closed": {"reason": reason, "message": words.unwrap_or_default()}});
                    outbox.push(Outgoing::notice(&notice), 0, false);
                    Outgoing::Closed(reason)
                }
            };
            outbox.push(last, 0, false);
        });
    }

    /// Whether the seat is there, and is this connection's.
    pub(super) fn is_open_for(&self, generation: u32) -> bool {
        let outbox = self.outbox.lock();
        !outbox.closed && outbox.generation == generation
    }

    pub(super) fn take(&self, generation: u32, waker: Option<&Waker>) -> Poll<Option<Outgoing>> {
        let mut outbox = self.outbox.lock();
        if outbox.generation != generation {
            return Poll::Ready(None);
        }
        let Some(Waiting { item, weight, is_counted }) = outbox.waiting.pop_front() else {
            outbox.waker = waker.cloned().or(outbox.waker.take());
            return if outbox.closed { Poll::Ready(None) } else { Poll::Pending };
        };
        outbox.weight -= weight;
        outbox.frames -= usize::from(matches!(item, Outgoing::Frame(_)));
        if let (Outgoing::Stream(bytes), true) = (&item, is_counted) {
            outbox.unreported.push_back(bytes.clone());
            outbox.unreported_weight += MESSAGE_WEIGHT + bytes.len();
            outbox.counted += 1;
            while outbox.unreported_weight > self.max_unreported_weight {
                outbox.drop_oldest_unreported();
            }
        }
        Poll::Ready(Some(item))
    }
}
