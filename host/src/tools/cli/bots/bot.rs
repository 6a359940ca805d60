//! One bot, from its ticket to its leave.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, RandomState},
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime},
};

use serde_json::Value;
use tickwright::{Keys, Ticket};
use tokio::{
    sync::watch,
    time::{self, Instant, MissedTickBehavior},
};

use super::tally::{Tally, Visit};
use crate::{
    args::BotsArgs,
    client::{Client, Event, Options, SendError, Transport},
};

const TICKET_LIFE: Duration = Duration::from_secs(60);
/// One bot in this many keeps a view. Were all to, their machine would be the limit long before the shard.
const VIEWING_SHARE: u32 = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Joining,
    Measuring,
    Leaving,
}

/// What all bots do.
pub(super) struct Script {
    url: String,
    keys: Keys,
    shard: String,
    options: Options,
    inputs_per_second: u32,
    commands: Vec<(String, Value)>,
    /// It also keeps the keys of two runs apart.
    random: RandomState,
    /// What is wrong with a command, which ends the run.
    pub mistake: OnceLock<SendError>,
}

impl Script {
    pub(super) fn new(args: &BotsArgs, keys: Keys) -> Self {
        Self {
            url: args.url.clone(),
            keys,
            shard: args.shard.clone(),
            options: Options { webtransport: !args.websocket_only, ..Options::default() },
            inputs_per_second: args.inputs_per_second,
            commands: args.command.clone(),
            random: RandomState::new(),
            mistake: OnceLock::new(),
        }
    }

    fn connect(&self, number: u32) -> Client {
        let key = format!("bot-{:04x}-{number}", self.random.hash_one(()) as u16);
        let expiry = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + TICKET_LIFE;
        Client::connect_with(
            &self.url,
            &Ticket::new(key, &self.shard, expiry).sign(&self.keys),
            Options {
                skips_records: !number.is_multiple_of(VIEWING_SHARE),
                ..self.options.clone()
            },
        )
    }

    fn send(&self, client: &mut Client, number: u32, second: u64) -> Option<u32> {
        let choice = self.random.hash_one((number, second)) as usize % self.commands.len().max(1);
        let sent = match self.commands.get(choice) {
            Some((name, fields)) => client.send_named(name, fields),
            None => client.send_raw(&[]),
        };
        if let Err(
            mistake @ (SendError::UnknownCommand(_)
            | SendError::BadField { .. }
            | SendError::TooBig),
        ) = &sent
        {
            _ = self.mistake.set(mistake.clone());
        }
        sent.ok()
    }
}

pub(super) async fn play(
    number: u32,
    script: Arc<Script>,
    tally: Arc<Tally>,
    mut phase: watch::Receiver<Phase>,
) {
    let (start, mut client) = (Instant::now(), script.connect(number));
    let mut timer = time::interval(Duration::from_secs(1) / script.inputs_per_second.max(1));
    timer.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let (mut unprocessed, mut last_frame) = (VecDeque::<(u32, Instant)>::new(), None::<Instant>);
    // The frames since measuring began, and the bytes before.
    let (mut frames, mut bytes_before) = (0, None);
    loop {
        tokio::select! {
            event = client.next() => match event {
                Some(Event::Frame { .. }) => {
                    let (now, processed) = (Instant::now(), client.view().last_input());
                    match last_frame.replace(now) {
                        None => tally.first_frame.add(now - start),
                        Some(last) if bytes_before.is_some() => tally.frame_gap.add(now - last),
                        Some(_) => {}
                    }
                    frames += u64::from(bytes_before.is_some());
                    while let Some((_, sent_at)) = unprocessed.pop_front_if(|it| it.0 <= processed) {
                        if bytes_before.is_some() {
                            tally.input_delay.add(now - sent_at);
                        }
                    }
                }
                Some(Event::Admitted(_)) => tally.admit(),
                Some(Event::Reconnected) => tally.reconnect(),
                Some(Event::Refused { reason, detail }) => return tally.refuse(&reason, &detail),
                Some(Event::Closed { reason, message }) => return tally.lose(&reason, &message),
                Some(_) => {}
                None => return,
            },
            due = timer.tick() => {
                if bytes_before.is_some() {
                    tally.own_lateness.add(due.elapsed());
                }
                let second = start.elapsed().as_secs();
                if script.inputs_per_second > 0 && let Some(sequence) = script.send(&mut client, number, second) {
                    unprocessed.push_back((sequence, Instant::now()));
                }
            }
            changed = phase.changed() => match *phase.borrow() {
                Phase::Measuring if changed.is_ok() => bytes_before = Some(client.received_bytes()),
                _ => break,
            },
        }
    }
    tally.finish(Visit {
        frames,
        bytes: bytes_before.map_or(0, |before| client.received_bytes() - before),
        entities: number
            .is_multiple_of(VIEWING_SHARE)
            .then(|| client.view().entities().count() as u64),
        is_on_webtransport: client.transport() == Some(Transport::WebTransport),
    });
    client.close().await;
}
