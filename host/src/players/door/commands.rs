//! The numbers that clients send commands under, and checking what they send.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;

use crate::data::replication::{ClientEvent, plain::read_value};

/// The changes of the commands through which an old number is still understood.
const KEPT_CHANGES: u64 = 16;

struct Numbered {
    command: Arc<ClientEvent>,
    /// The last change that had it.
    listed_in: u64,
}

/// A command keeps its number while its fields stay the same, and no number is used again. So input
/// that is on its way during a deploy is still read as its client meant it.
#[derive(Default)]
pub(super) struct Commands {
    by_number: BTreeMap<u64, Numbered>,
    last_number: u64,
    changes: u64,
    /// The present ones, as clients are told of them.
    pub listing: Vec<Value>,
}

impl Commands {
    /// Says whether clients must be told.
    pub(super) fn update(&mut self, commands: &[ClientEvent]) -> bool {
        let known: BTreeMap<String, u64> = self
            .by_number
            .iter()
            .map(|(&number, it)| (it.command.listed().to_string(), number))
            .collect();
        let (mut listing, mut numbers) = (Vec::new(), Vec::new());
        for command in commands {
            let mut listed = command.listed();
            let number = known.get(&listed.to_string()).copied().unwrap_or_else(|| {
                self.last_number += 1;
                self.last_number
            });
            listed["number"] = number.into();
            listing.push(listed);
            numbers.push(number);
        }
        if listing == self.listing {
            return false;
        }
        (self.listing, self.changes) = (listing, self.changes + 1);
        for (number, command) in numbers.into_iter().zip(commands) {
            self.by_number.insert(
                number,
                Numbered { command: Arc::new(command.clone()), listed_in: self.changes },
            );
        }
        self.by_number.retain(|_, it| it.listed_in + KEPT_CHANGES >= self.changes);
        true
    }

    pub(super) fn get(&self, number: u64) -> Option<&Arc<ClientEvent>> {
        self.by_number.get(&number).map(|it| &it.command)
    }
}

/// An object of a command's fields, unless its bytes are unsound.
pub(super) fn decode(command: &ClientEvent, mut bytes: &[u8]) -> Option<Value> {
    let fields = command.fields.iter().map(|it| Some((&*it.name, read_value(&it.ty, &mut bytes)?)));
    fields.collect::<Option<Value>>().filter(|_| bytes.is_empty())
}
