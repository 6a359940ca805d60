//! What has happened at the door, until a tick has room for it.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use super::commands;
use crate::{
    data::{replication::ClientEvent, world::QueueSize},
    simulation::{Input, Room},
};

/// Raw input, or a command that has been checked. A command waits as bytes, which are far smaller.
pub(super) struct PlayerInput {
    pub player: u32,
    pub sequence: u32,
    pub command: Option<Arc<ClientEvent>>,
    pub data: Vec<u8>,
}

impl From<PlayerInput> for Input {
    fn from(PlayerInput { player, sequence, command, data }: PlayerInput) -> Self {
        let Some(command) = command else { return Self::FromPlayer { player, sequence, data } };
        let fields = commands::decode(&command, &data).unwrap_or_default();
        Self::Command { player, sequence, name: command.name.clone(), fields }
    }
}

enum Arrival {
    FromPlayer(PlayerInput),
    Other(Input),
}

/// The input that waits of one player who has not left.
#[derive(Default)]
struct Waiting {
    count: usize,
    bytes: usize,
    /// What a tick had no room for, oldest first.
    held: VecDeque<PlayerInput>,
}

impl Waiting {
    fn hand_over(&mut self, input: PlayerInput) -> Input {
        self.count -= 1;
        self.bytes -= input.data.len();
        input.into()
    }
}

/// Joins, leaves and the like are taken at once. Players' input waits while its queue is full, and
/// is then taken from each in turn. Each has a bound of their own, so that nobody's input is lost or
/// held up for another's.
#[derive(Default)]
pub(super) struct Inputs {
    /// What no tick has looked at yet, in the order that it came.
    fresh: Vec<Arrival>,
    waiting: BTreeMap<u32, Waiting>,
    /// The players who have input held, in the order of their turns.
    turns: VecDeque<u32>,
    /// How many of `fresh` are not players' input.
    roster_changes: usize,
    pub dropped: u64,
}

impl Inputs {
    /// Queues anything but a player's input.
    pub(super) fn push(&mut self, input: Input) {
        self.roster_changes += 1;
        self.fresh.push(Arrival::Other(input));
    }

    /// Queues a player's input, or drops it if `limit` of theirs waits already.
    pub(super) fn push_from(&mut self, input: PlayerInput, limit: QueueSize) {
        let waiting = self.waiting.entry(input.player).or_default();
        if waiting.count >= limit.events || waiting.bytes >= limit.bytes {
            self.dropped += 1;
            return;
        }
        waiting.count += 1;
        waiting.bytes += input.data.len();
        self.fresh.push(Arrival::FromPlayer(input));
    }

    /// How many joins, leaves and the like wait.
    pub(super) fn roster_changes(&self) -> usize {
        self.roster_changes
    }

    pub(super) fn is_empty(&self) -> bool {
        self.fresh.is_empty() && self.turns.is_empty()
    }

    /// Takes as much of the players' input as there is room for, and all the rest. `room_for` is
    /// given a command's name, or none for raw input.
    pub(super) fn take(&mut self, room_for: impl Fn(Option<&str>) -> Option<Room>) -> Vec<Input> {
        let mut rooms: BTreeMap<Option<Arc<str>>, Option<Room>> = BTreeMap::new();
        let mut fits = |input: &PlayerInput| {
            let name = input.command.as_ref().map(|it| it.name.clone());
            let room = rooms.entry(name).or_insert_with_key(|name| room_for(name.as_deref()));
            room.as_mut().is_none_or(|room| take_room(room, input))
        };
        let (mut taken, mut stuck) = (Vec::with_capacity(self.fresh.len()), VecDeque::new());
        while let Some(player) = self.turns.pop_front() {
            let Some(waiting) = self.waiting.get_mut(&player) else { continue };
            match waiting.held.pop_front_if(|it| fits(it)) {
                Some(input) => {
                    taken.push(waiting.hand_over(input));
                    self.turns.extend((!waiting.held.is_empty()).then_some(player));
                }
                None => stuck.push_back(player),
            }
        }
        self.turns = stuck;
        for arrival in std::mem::take(&mut self.fresh) {
            match arrival {
                Arrival::FromPlayer(input) => {
                    let waiting = self.waiting.entry(input.player).or_default();
                    if waiting.held.is_empty() && fits(&input) {
                        taken.push(waiting.hand_over(input));
                    } else {
                        self.turns.extend(waiting.held.is_empty().then_some(input.player));
                        waiting.held.push_back(input);
                    }
                }
                Arrival::Other(input) => {
                    // A leave overtakes what is held, and systems get no input from one who has left.
                    if let Input::Leave { player, .. } = input {
                        self.dropped +=
                            self.waiting.remove(&player).map_or(0, |it| it.count as u64);
                    }
                    taken.push(input);
                }
            }
        }
        self.turns.retain(|player| self.waiting.contains_key(player));
        self.roster_changes = 0;
        taken
    }
}

/// Whether there is room for an input, which is then taken up.
fn take_room(Room { size, row_bytes }: &mut Room, input: &PlayerInput) -> bool {
    let needed = *row_bytes + if input.command.is_none() { input.data.len() } else { 0 };
    // Once one has not fitted, smaller ones must not keep passing it.
    let left = size.events.checked_sub(1).zip(size.bytes.checked_sub(needed));
    let (events, bytes) = left.unwrap_or_default();
    *size = QueueSize { events, bytes };
    left.is_some()
}
