//! Input, from when the game sends it until the server has it.

use std::collections::VecDeque;

use serde::Serialize;
use serde_json::Value as Json;

use super::{bits::write_varint, schema::Named};

const MAX_INPUT_BYTES: usize = 1024;
/// Over a minute's worth, at the rate that a server takes by default.
const MAX_UNRECEIVED: usize = 1 << 13;

/// The type of an event that clients may send.
pub trait Command: Serialize {
    /// Its name in the game.
    const NAME: &str;
}

/// Why input was not sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The player has no seat.
    #[error("the player has no seat; send after `Event::Admitted`")]
    NotSeated,
    /// The server takes no command of this name.
    #[error("the server takes no command `{0}`; `tickwright schema` lists those that it takes")]
    UnknownCommand(String),
    /// A field is unknown, or its value does not fit its type.
    #[error("field `{field}` of `{command}` {problem}")]
    BadField {
        /// The command's name.
        command: String,
        /// The field's name.
        field: String,
        /// What is wrong with it.
        problem: String,
    },
    /// It takes over 1,024 bytes.
    #[error("an input has at most {MAX_INPUT_BYTES} bytes; send less")]
    TooBig,
    /// Too much waits for the connection to come back.
    #[error("{MAX_UNRECEIVED} inputs wait for the server already; send again later")]
    Backlog,
}

pub(super) fn encode(command: &Named, fields: &Json) -> Result<Vec<u8>, SendError> {
    let bad = |field: &str, problem: String| SendError::BadField {
        command: command.name.to_string(),
        field: field.to_owned(),
        problem,
    };
    let mut given = fields.as_object().into_iter().flat_map(|it| it.keys());
    if let Some(unknown) = given.find(|&name| command.fields.iter().all(|it| *it.name != **name)) {
        let names: Vec<&str> = command.fields.iter().map(|it| &*it.name).collect();
        return Err(bad(unknown, format!("is not among its fields, {names:?}")));
    }
    let mut bytes = Vec::new();
    for field in &command.fields {
        let Some(value) = fields.get(&*field.name) else {
            bytes.extend(&field.default);
            continue;
        };
        let misfit = || bad(&field.name, format!("must fit the type {}", field.type_name));
        field.ty.write(value, &mut bytes).ok_or_else(misfit)?;
    }
    Ok(bytes)
}

/// Sequence numbers here are the seat's, from 1.
#[derive(Default)]
pub(super) struct Inputs {
    /// Each as it goes into a report.
    unreceived: VecDeque<Vec<u8>>,
    /// The last that the server has.
    received: u32,
    /// The last that has gone on this connection's stream, and so need not be sent again.
    streamed: u32,
}

impl Inputs {
    pub(super) fn last(&self) -> u32 {
        self.received + self.unreceived.len() as u32
    }

    /// `number` is a command's, or 0 for raw bytes.
    pub(super) fn push(&mut self, number: u64, bytes: &[u8]) -> Result<u32, SendError> {
        if bytes.len() > MAX_INPUT_BYTES {
            return Err(SendError::TooBig);
        } else if self.unreceived.len() == MAX_UNRECEIVED {
            return Err(SendError::Backlog);
        }
        let mut input = Vec::with_capacity(bytes.len() + 3);
        write_varint(number, &mut input);
        write_varint(bytes.len() as u64, &mut input);
        input.extend_from_slice(bytes);
        self.unreceived.push_back(input);
        Ok(self.last())
    }

    pub(super) fn confirm(&mut self, received: u32) {
        let received = received.clamp(self.received, self.last());
        self.unreceived.drain(..(received - self.received) as usize);
        (self.received, self.streamed) = (received, self.streamed.max(received));
    }

    /// For a new connection.
    pub(super) fn rewind(&mut self) {
        self.streamed = self.received;
    }

    /// Those that no stream has taken.
    pub(super) fn unsent(&self) -> impl Iterator<Item = &[u8]> {
        self.unreceived.range((self.streamed - self.received) as usize..).map(Vec::as_slice)
    }

    /// Appends the first sequence number and as many of those as fit `limit`.
    pub(super) fn write(&mut self, is_stream: bool, limit: usize, out: &mut Vec<u8>) {
        write_varint(u64::from(self.streamed) + 1, out);
        let mut count = 0;
        for input in self.unsent() {
            if out.len() + input.len() > limit {
                break;
            }
            out.extend_from_slice(input);
            count += 1;
        }
        self.streamed += if is_stream { count } else { 0 };
    }
}
