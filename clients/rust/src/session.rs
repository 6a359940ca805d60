//! The protocol for one seat, with no sockets and no clock.

use std::{collections::VecDeque, time::Duration};

use serde::Deserialize;
use serde_json::json;

use super::{
    Command, Event, SendError, TypedMessage, Value, View,
    bits::{Reader, Result, write_varint},
    inputs::{self, Inputs},
    schema::{ListedEvent, ListedSchema, Named, parse_events},
};

const PING: u8 = 0;
const REPORT: u8 = 1;
const RAW_MESSAGE: u8 = 2;
const PACKET: u8 = 3;
const TYPED_MESSAGE: u8 = 4;
const PART: u8 = 5;
const ENDS_FRAME: u64 = 1;
const WANTS_REPORT: u64 = 2;
const HAS_PROCESSED_INPUT: u64 = 4;
const MAX_REPORT_BYTES: usize = 32 << 10;
/// Room for a report's numbers.
const REPORT_HEADER_BYTES: usize = 40;
const RESEND_PERIOD: Duration = Duration::from_millis(50);

/// The server has sent something that makes no sense.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ProtocolError(Box<str>);

impl ProtocolError {
    #[cold]
    pub(super) fn new(why: impl Into<Box<str>>) -> Self {
        Self(why.into())
    }
}

/// Who was admitted.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Player {
    /// Counts the shard's joins.
    pub id: u32,
    /// Who they are, on any shard.
    pub key: String,
}

#[derive(Deserialize)]
pub(super) struct Admission {
    #[serde(flatten)]
    pub player: Player,
    resume: String,
    pub resume_seconds: u32,
    last_input: u32,
    commands: Vec<ListedEvent>,
    pub webtransport: Option<Offer>,
}

#[derive(Deserialize)]
pub(super) struct Offer {
    pub certificate_hash: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Notice {
    admitted: Option<Admission>,
    refused: Option<String>,
    detail: String,
    schema: Option<ListedSchema>,
    commands: Option<Vec<ListedEvent>>,
    messages: Option<Vec<ListedEvent>>,
    transfer: Option<Transfer>,
    closed: Option<Closed>,
}

#[derive(Deserialize)]
struct Transfer {
    shard: String,
    url: String,
    ticket: String,
}

#[derive(Deserialize)]
struct Closed {
    reason: String,
    message: String,
}

/// A message for the server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transmit {
    /// It must arrive, and in order.
    Stream(Vec<u8>),
    /// It may be lost.
    Datagram(Vec<u8>),
}

/// One seat on one shard, for a game that brings its own transport. Others want a [`Client`](super::Client).
///
/// On each connection, send [`hello`](Self::hello) first. Then give it what arrives, and send what
/// [`transmit`](Self::transmit) gives. Times are from any fixed moment.
#[derive(Default)]
pub struct Session {
    view: View,
    events: VecDeque<Event>,
    pub(super) admission: Option<Admission>,
    commands: Vec<Named>,
    messages: Vec<Named>,
    /// Whether the present connection has been admitted.
    is_open: bool,
    datagram_bytes: Option<usize>,

    packet: u64,
    applied: u64,
    received: u64,
    parts: Vec<u8>,
    records: u64,
    pub(super) skips_records: bool,

    inputs: Inputs,
    /// The game's sequence number of the input before this seat's first.
    pub(super) earlier_inputs: u32,
    is_report_due: bool,
    reported_at: Duration,
}

impl Session {
    /// The first message of a connection: the ticket or, once it has been admitted, what resumes the
    /// seat. Give it nothing more from the connection before, unless this one is refused.
    pub fn hello(&mut self, ticket: &str) -> Vec<u8> {
        self.is_open = false;
        let missed = (0..self.packet.min(64)).filter(|age| self.applied >> age & 1 == 0);
        let hello = match &self.admission {
            None => json!({"protocol": 2, "ticket": ticket}),
            Some(Admission { resume, .. }) => json!({
                "protocol": 2, "resume": resume, "received": self.received, "packet": self.packet,
                "missed": missed.map(|age| self.packet - age).collect::<Vec<_>>(),
            }),
        };
        hello.to_string().into_bytes()
    }

    /// Says how large the present connection's datagrams may be, if it has any.
    pub fn set_datagram_bytes(&mut self, bytes: Option<usize>) {
        self.datagram_bytes = bytes;
    }

    /// Goes on with the connection before, as a new one has come to nothing.
    pub(super) fn reopen(&mut self) {
        self.is_open = true;
    }

    /// What the player sees.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// How many records of entities it has been sent.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// Sets the time that the view is interpolated for.
    pub fn advance(&mut self, now: Duration) {
        self.view.now = now.as_secs_f64();
    }

    /// The next thing that has happened.
    pub fn poll(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// Takes a message, off the stream or in a datagram. After an error the session is of no more use.
    pub fn receive(&mut self, message: &[u8], now: Duration) -> Result<()> {
        let Some((&kind, rest)) = message.split_first() else { return Ok(()) };
        match kind {
            b'{' => return self.read_notice(message),
            PACKET => return self.read_packet(&mut Reader::new(rest), now),
            PING => {
                self.raise_packet(Reader::new(rest).varint()?);
                self.is_report_due = true;
                return Ok(());
            }
            RAW_MESSAGE => self.events.push_back(Event::RawMessage(rest.to_vec())),
            TYPED_MESSAGE => self.read_message(&mut Reader::new(rest))?,
            PART => self.parts.extend_from_slice(rest),
            _ => {}
        }
        self.received += 1;
        Ok(())
    }

    fn read_notice(&mut self, text: &[u8]) -> Result<()> {
        let parts = if text.starts_with(br#"{"schema""#) {
            std::mem::take(&mut self.parts)
        } else {
            Vec::new()
        };
        let notice: Notice = serde_json::from_slice(&[text, &parts].concat())
            .map_err(|why| ProtocolError::new(format!("a notice is unsound: {why}")))?;
        if let Some(admission) = notice.admitted {
            self.commands = parse_events(&admission.commands)?;
            self.inputs.confirm(admission.last_input);
            self.inputs.rewind();
            (self.is_open, self.is_report_due) = (true, self.inputs.unsent().next().is_some());
            let first = self.admission.is_none().then(|| Event::Admitted(admission.player.clone()));
            self.events.push_back(first.unwrap_or(Event::Reconnected));
            self.admission = Some(admission);
            return Ok(());
        } else if let Some(reason) = notice.refused {
            self.events.push_back(Event::Refused { reason, detail: notice.detail });
            return Ok(());
        } else if let Some(Closed { reason, message }) = notice.closed {
            self.events.push_back(Event::Closed { reason, message });
            return Ok(());
        }
        self.received += 1;
        if let Some(listed) = notice.schema {
            let (schema, components) = listed.parse()?;
            if self.view.set_schema(listed.view, schema, components) {
                self.events.push_back(Event::Reset);
            }
        } else if let Some(listed) = notice.commands {
            self.commands = parse_events(&listed)?;
        } else if let Some(listed) = notice.messages {
            self.messages = parse_events(&listed)?;
        } else if let Some(Transfer { shard, url, ticket }) = notice.transfer {
            self.events.push_back(Event::TransferOffered { shard, url, ticket });
        }
        Ok(())
    }

    fn read_message(&mut self, reader: &mut Reader<'_>) -> Result<()> {
        let kind = self.messages.get(reader.varint()? as usize);
        let kind = kind.ok_or_else(|| ProtocolError::new("a message is of no listed kind"))?;
        let fields = kind
            .fields
            .iter()
            .map(|it| Ok((it.name.clone(), it.ty.read(it.precision, &it.ty.zero(), reader)?)));
        let fields = Value::Struct(fields.collect::<Result<_>>()?);
        self.events.push_back(Event::Message(TypedMessage { name: kind.name.clone(), fields }));
        Ok(())
    }

    /// Says whether the number is higher than any before.
    fn raise_packet(&mut self, packet: u64) -> bool {
        let step = packet.saturating_sub(self.packet);
        self.applied = if step < 64 { self.applied << step } else { 0 };
        self.packet += step;
        step > 0
    }

    fn read_packet(&mut self, reader: &mut Reader<'_>, now: Duration) -> Result<()> {
        let (flags, view, packet) = (reader.bits(8)?, reader.varint()?, reader.varint()?);
        if !self.raise_packet(packet) {
            return Ok(());
        }
        self.is_report_due |= flags & WANTS_REPORT != 0;
        if view != self.view.number {
            return Ok(());
        }
        self.applied |= 1;
        self.view.begin_packet(packet, reader.varint()?, reader.varint()? as u32, now);
        self.inputs.confirm(reader.varint()? as u32);
        if flags & HAS_PROCESSED_INPUT != 0 {
            self.view.last_input = self.earlier_inputs.saturating_add(reader.varint()? as u32);
        }
        if !self.skips_records {
            self.records += self.view.read_runs(reader)?;
        }
        if flags & ENDS_FRAME != 0 {
            self.events.push_back(self.view.end_frame());
        }
        Ok(())
    }

    /// Sends a command, and gives its sequence number.
    pub fn send<T: Command>(&mut self, command: &T) -> std::result::Result<u32, SendError> {
        self.send_named(T::NAME, &serde_json::to_value(command).unwrap_or_default())
    }

    /// Sends a command from an object of its fields, and gives its sequence number.
    pub fn send_named(
        &mut self,
        name: &str,
        fields: &serde_json::Value,
    ) -> std::result::Result<u32, SendError> {
        self.admission.as_ref().ok_or(SendError::NotSeated)?;
        let command = self.commands.iter().find(|it| *it.name == *name);
        let command = command.ok_or_else(|| SendError::UnknownCommand(name.to_owned()))?;
        self.push_input(command.number, &inputs::encode(command, fields)?)
    }

    /// Sends up to 1,024 bytes, and gives their sequence number.
    pub fn send_raw(&mut self, bytes: &[u8]) -> std::result::Result<u32, SendError> {
        self.admission.as_ref().ok_or(SendError::NotSeated)?;
        self.push_input(0, bytes)
    }

    fn push_input(&mut self, number: u64, bytes: &[u8]) -> std::result::Result<u32, SendError> {
        self.inputs.push(number, bytes)?;
        self.is_report_due = true;
        Ok(self.last_sent())
    }

    pub(super) fn last_sent(&self) -> u32 {
        self.earlier_inputs.saturating_add(self.inputs.last())
    }

    /// When [`Self::transmit`] will have input to send again, if nothing happens before.
    pub fn resend_time(&self) -> Option<Duration> {
        (self.is_open && self.inputs.unsent().next().is_some())
            .then(|| self.reported_at + RESEND_PERIOD)
    }

    /// The next message for the server. Call it until there is none.
    pub fn transmit(&mut self, now: Duration) -> Option<Transmit> {
        if !self.is_open || !(self.is_report_due || self.resend_time().is_some_and(|it| it <= now))
        {
            return None;
        }
        let size = REPORT_HEADER_BYTES + self.inputs.unsent().map(<[u8]>::len).sum::<usize>();
        let is_stream = self.datagram_bytes.is_none_or(|most| size > most);
        let mut report = vec![REPORT];
        write_varint(self.packet, &mut report);
        report.extend(self.applied.to_le_bytes());
        write_varint(self.received, &mut report);
        self.inputs.write(is_stream, MAX_REPORT_BYTES, &mut report);
        self.is_report_due = is_stream && self.inputs.unsent().next().is_some();
        self.reported_at = now;
        Some(if is_stream { Transmit::Stream(report) } else { Transmit::Datagram(report) })
    }
}
