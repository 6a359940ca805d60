//! Checks what a seated client sends, and queues its input. What fails a check costs it the seat.

use std::time::Duration;

use super::{Seat, State, allowance::BURST_SECONDS, commands, inputs::PlayerInput};
use crate::{
    data::{replication::plain::read_varint, schema::builtin::INPUT_BYTES, world::QueueSize},
    players::replication::Ack,
};

const REPORT: u8 = 1;
pub(crate) const MAX_REPORT_BYTES: usize = 32 << 10;
/// Reports that bring no new input, in a second: one for each frame at the highest rate, and repeats.
pub(super) const REPORTS_PER_SECOND: f64 = 1200.0;
/// The seconds of a client's input that can wait for a tick: a burst, and as much again.
const WAITING_SECONDS: usize = 2 * BURST_SECONDS as usize;

/// Why a client loses its seat.
type Offence = &'static str;

impl State {
    /// Lets `check` at a seat, and says whether it passed.
    fn check(
        &mut self,
        id: u32,
        now: Duration,
        check: impl FnOnce(&mut Self) -> Result<(), Offence>,
    ) -> bool {
        if let Some(seat) = self.seats.get_mut(&id) {
            seat.inputs.hear(now, self.config.door.inputs_per_second.into());
            seat.reports.hear(now, REPORTS_PER_SECOND);
        }
        check(self).map_err(|offence| self.disconnect(id, offence)).is_ok()
    }

    fn seat(&mut self, id: u32) -> Result<&mut Seat, Offence> {
        self.seats.get_mut(&id).ok_or("closed")
    }

    pub(super) fn take_raw_input(&mut self, id: u32, sequence: u32, data: &[u8], now: Duration) {
        self.check(id, now, |state| state.take_input(id, sequence, 0, data));
    }

    /// Counts something that is no input against the rate of input.
    #[cfg(feature = "net")]
    pub(super) fn take_other(&mut self, id: u32, now: Duration) -> bool {
        self.check(id, now, |state| state.seat(id)?.inputs.spend().then_some(()).ok_or("flooding"))
    }

    pub(super) fn take_report(&mut self, id: u32, message: &[u8], now: Duration) {
        self.check(id, now, |state| state.read_report(id, message));
    }

    fn read_report(&mut self, id: u32, message: &[u8]) -> Result<(), Offence> {
        let bytes = &mut match message {
            _ if message.len() > MAX_REPORT_BYTES => return Err("too-big"),
            [REPORT, rest @ ..] => rest,
            _ => return Err("protocol"),
        };
        let number = |bytes: &mut &[u8]| read_varint(bytes).ok_or("protocol");
        let packet = number(bytes)?;
        let applied =
            bytemuck::pod_read_unaligned(bytes.split_off(..size_of::<u64>()).ok_or("protocol")?);
        let seat = self.seat(id)?;
        seat.link.take_report(Ack { packet, applied: u64::from_le(applied) }, number(bytes)?);

        let (before, mut sequence) = (seat.received_input, number(bytes)?);
        while !bytes.is_empty() {
            let (command, length) = (number(bytes)?, number(bytes)?);
            let data = usize::try_from(length)
                .ok()
                .and_then(|it| bytes.split_off(..it))
                .ok_or("protocol")?;
            let seat = self.seat(id)?;
            if sequence == u64::from(seat.received_input) + 1 {
                let sequence = u32::try_from(sequence).map_err(|_| "protocol")?;
                seat.received_input = sequence;
                self.take_input(id, sequence, command, data)?;
            }
            sequence += 1;
        }
        let seat = self.seat(id)?;
        (seat.received_input != before || seat.reports.spend()).then_some(()).ok_or("flooding")
    }

    /// `number` is a command's, or 0 for raw bytes.
    fn take_input(
        &mut self,
        player: u32,
        sequence: u32,
        number: u64,
        data: &[u8],
    ) -> Result<(), Offence> {
        let allowance = &mut self.seat(player)?.inputs;
        if !allowance.spend() {
            return Err("flooding");
        } else if data.len() > INPUT_BYTES {
            return Err("too-big");
        }
        let held_back = allowance.most_held_back as usize;
        let command = self.commands.get(number).cloned();
        match &command {
            Some(command) => _ = commands::decode(command, data).ok_or("protocol")?,
            None if number == 0 => {}
            None => {
                self.inputs.dropped += 1;
                return Ok(());
            }
        }
        let usual = WAITING_SECONDS * self.config.door.inputs_per_second as usize;
        let limit =
            QueueSize { events: usual.saturating_add(held_back), bytes: usual * INPUT_BYTES };
        self.inputs
            .push_from(PlayerInput { player, sequence, command, data: data.to_vec() }, limit);
        Ok(())
    }
}
