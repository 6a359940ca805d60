//! What has happened at the door, until a tick has room for it.

use std::collections::{BTreeMap, VecDeque};

use crate::{data::world::QueueSize, simulation::Input};

/// The most that an input takes in its queue, besides its data.
const INPUT_OVERHEAD_BYTES: usize = 24;

/// Joins, leaves and the like are taken at once. Players' input waits while its queue is full, and
/// each player has a bound of their own, so that nobody's input is lost for another's.
#[derive(Default)]
pub(super) struct Inputs {
    /// What no tick has looked at yet, in the order that it came.
    fresh: Vec<Input>,
    /// Players' input that a tick had no room for, oldest first.
    held: VecDeque<Input>,
    /// How many inputs wait, of each player who has not left.
    waiting: BTreeMap<u32, usize>,
    /// How many of `fresh` are not players' input.
    roster_changes: usize,
    pub dropped: u64,
}

impl Inputs {
    /// Queues anything but a player's input.
    pub(super) fn push(&mut self, input: Input) {
        self.roster_changes += 1;
        self.fresh.push(input);
    }

    /// Queues a player's input, or drops it if `limit` of theirs wait already.
    pub(super) fn push_from(&mut self, player: u32, sequence: u32, data: &[u8], limit: usize) {
        let waiting = self.waiting.entry(player).or_default();
        if *waiting >= limit {
            self.dropped += 1;
            return;
        }
        *waiting += 1;
        self.fresh.push(Input::FromPlayer { player, sequence, data: data.to_vec() });
    }

    /// How many joins, leaves and the like wait.
    pub(super) fn roster_changes(&self) -> usize {
        self.roster_changes
    }

    pub(super) fn is_empty(&self) -> bool {
        self.fresh.is_empty() && self.held.is_empty()
    }

    /// Takes as much of the players' input as there is `room` for, and all the rest.
    pub(super) fn take(&mut self, room: Option<QueueSize>) -> Vec<Input> {
        let mut room = room.unwrap_or(QueueSize { events: usize::MAX, bytes: usize::MAX });
        let mut taken = Vec::with_capacity(self.fresh.len());
        while let Some(input) = self.held.pop_front_if(|it| fits(it, &mut room)) {
            self.hand_over(input, &mut taken);
        }
        let mut has_left_input = false;
        for input in std::mem::take(&mut self.fresh) {
            if let Input::Leave { player, .. } = input {
                has_left_input |= self.waiting.remove(&player).is_some_and(|waiting| waiting > 0);
                taken.push(input);
            } else if sender(&input).is_none() || (self.held.is_empty() && fits(&input, &mut room))
            {
                self.hand_over(input, &mut taken);
            } else {
                self.held.push_back(input);
            }
        }
        if has_left_input {
            // The leave has overtaken it, and systems get no input from one who has left.
            let before = self.held.len();
            self.held
                .retain(|it| sender(it).is_some_and(|player| self.waiting.contains_key(&player)));
            self.dropped += (before - self.held.len()) as u64;
        }
        self.roster_changes = 0;
        taken
    }

    fn hand_over(&mut self, input: Input, taken: &mut Vec<Input>) {
        if let Some(waiting) = sender(&input).and_then(|player| self.waiting.get_mut(&player)) {
            *waiting -= 1;
        }
        taken.push(input);
    }
}

fn sender(input: &Input) -> Option<u32> {
    if let Input::FromPlayer { player, .. } = input { Some(*player) } else { None }
}

/// Whether there is room for an input, which is then taken up.
fn fits(input: &Input, room: &mut QueueSize) -> bool {
    let Input::FromPlayer { data, .. } = input else { return true };
    let bytes = room.bytes.checked_sub(INPUT_OVERHEAD_BYTES + data.len());
    let Some((events, bytes)) = room.events.checked_sub(1).zip(bytes) else { return false };
    *room = QueueSize { events, bytes };
    true
}
