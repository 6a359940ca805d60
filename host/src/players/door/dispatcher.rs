//! Hands what ticks send to the dispatcher's thread, and never waits for it.

use std::{collections::BTreeMap, thread::JoinHandle};

use parking_lot::{Condvar, Mutex};

use super::{Door, delivery::Delivery};
use crate::{
    data::replication::{Message, Scene},
    simulation::ToPlayers,
    systems::api::{Mail, SentMail},
};

/// Mail that can wait for the dispatcher. Beyond it messages are dropped, and beyond twice it all is.
const MAX_WEIGHT: usize = 64 << 20;

/// A limited plugin's message is dropped once one part in this many of a queue is in use.
pub(super) const LIMITED_PART: usize = 4;

pub(super) enum Post {
    Message(Message),
    Mail(SentMail),
}

/// What ticks have handed over since the dispatcher last looked.
#[derive(Default)]
pub(super) struct Outbound {
    pub posts: Vec<Post>,
    weight: usize,
    /// Only the latest scene is kept, since a frame can span any number of ticks.
    pub scene: Option<Scene>,
    /// Whether a frame is due. If not, the scene only says who gets messages.
    pub is_frame: bool,
    /// The last player whose join a tick has seen.
    pub last_joined: u32,
    /// By player, the last input that the scene has seen.
    pub acks: BTreeMap<u32, u32>,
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

impl Post {
    fn weight(&self) -> usize {
        let mail = match self {
            Self::Message(message) => return size_of::<Self>() + message.row.len(),
            Self::Mail(sent) => &sent.mail,
        };
        64 + match mail {
            Mail::Message { to, bytes } => size_of_val(&to[..]) + bytes.len(),
            Mail::Broadcast(bytes) => bytes.len(),
            Mail::Kick { message: text, .. } | Mail::Transfer { data: text, .. } => text.len(),
            _ => 0,
        }
    }

    /// It is dropped if more than this waits.
    fn room(&self) -> usize {
        match self {
            Self::Message(Message { is_limited: true, .. })
            | Self::Mail(SentMail { is_limited: true, .. }) => MAX_WEIGHT / LIMITED_PART,
            Self::Message(_)
            | Self::Mail(SentMail { mail: Mail::Message { .. } | Mail::Broadcast(_), .. }) => {
                MAX_WEIGHT
            }
            Self::Mail(_) => 2 * MAX_WEIGHT,
        }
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

    pub(super) fn next_outbound(&self) -> Option<Outbound> {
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
    pub(crate) fn send(&self, to_players: ToPlayers) {
        let ToPlayers { messages, mail, last_joined, scene, is_frame, acks } = to_players;
        let (dispatcher, mut dropped) = (&self.0.dispatcher, 0);
        let mut mailbox = dispatcher.mailbox.lock();
        let outbound = mailbox.outbound.get_or_insert_default();
        for post in messages.into_iter().map(Post::Message).chain(mail.into_iter().map(Post::Mail))
        {
            if outbound.weight > post.room() {
                dropped += 1;
                continue;
            }
            outbound.weight += post.weight();
            outbound.posts.push(post);
        }
        outbound.is_frame |= is_frame;
        outbound.last_joined = last_joined;
        outbound.acks.extend(acks);
        if scene.is_some() {
            outbound.scene = scene;
        }
        if mailbox.thread.is_none() && !mailbox.closed {
            let door = self.clone();
            mailbox.thread =
                crate::util::thread::spawn("tw-dispatcher", || Delivery::run(door)).ok();
        }
        drop(mailbox);
        dispatcher.changed.notify_all();
        if dropped > 0 {
            self.0.state.lock().stats.dropped_messages += dropped;
        }
    }
}
