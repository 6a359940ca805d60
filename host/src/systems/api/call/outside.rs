//! Players and services.

use super::{Call, invalid};
use crate::{
    data::schema::{Entity, builtin},
    systems::api::{Ask, Failure, FaultKind, Mail, Usage, quota::Meter, system::Reach},
};

const MAX_MESSAGE_BYTES: usize = 64 << 10;
const MAX_TEXT_BYTES: usize = 1024;

/// What a system asks of a service, as in HTTP.
pub(crate) struct Request<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub body: &'a [u8],
}

fn check_size(what: &str, bytes: usize, limit: usize) -> Result<(), Failure> {
    if bytes > limit {
        return Err(invalid(format!("{what} has {bytes} bytes; keep it within {limit}")));
    }
    Ok(())
}

impl Call {
    /// Sends a message to `players`, or with `None` to everybody.
    pub(crate) fn send(
        &mut self,
        port: u32,
        players: Option<&[Entity]>,
        message: &[u8],
    ) -> Result<(), Failure> {
        self.run.port(port, "send a message", |usage| usage == Usage::Messages)?;
        check_size("a message", message.len(), MAX_MESSAGE_BYTES)?;
        let recipients = players.map_or(self.run.moment.players, <[_]>::len).max(1);
        self.run.charge(Meter::Messages, recipients as u64)?;
        self.run.charge(Meter::Bytes, message.len() as u64)?;
        self.output.mail.push(match players {
            Some(to) => Mail::Message { to: to.to_vec(), bytes: message.into() },
            None => Mail::Broadcast(message.into()),
        });
        Ok(())
    }

    /// Charges for events, if they are messages to clients.
    pub(super) fn charge_messages(
        &self,
        reach: Option<Reach>,
        count: usize,
    ) -> Result<(), Failure> {
        let recipients = match reach {
            None => return Ok(()),
            Some(Reach::OnePlayer) => 1,
            Some(Reach::AllPlayers) => self.run.moment.players.max(1),
        };
        self.run.charge(Meter::Messages, (count as u64).saturating_mul(recipients as u64))
    }

    pub(crate) fn kick(&mut self, port: u32, player: Entity, message: &str) -> Result<(), Failure> {
        check_size("a kick's message", message.len(), MAX_TEXT_BYTES)?;
        self.order(port, message.len(), Mail::Kick { player, message: message.to_owned() })
    }

    pub(crate) fn block_drain(
        &mut self,
        port: u32,
        player: Entity,
        blocked: bool,
    ) -> Result<(), Failure> {
        self.order(port, 0, Mail::BlockDrain { player, blocked })
    }

    pub(crate) fn transfer(
        &mut self,
        port: u32,
        player: Entity,
        shard: &str,
        data: &str,
    ) -> Result<(), Failure> {
        check_size("a shard's name", shard.len(), MAX_TEXT_BYTES)?;
        check_size("a transfer's data", data.len(), builtin::TICKET_DATA_BYTES)?;
        self.order(
            port,
            shard.len() + data.len(),
            Mail::Transfer { player, shard: shard.to_owned(), data: data.to_owned() },
        )
    }

    fn order(&mut self, port: u32, bytes: usize, mail: Mail) -> Result<(), Failure> {
        self.run.port(port, "kick, block or transfer a player", |usage| usage == Usage::Door)?;
        self.run.charge_items(Meter::Messages, 1, bytes)?;
        self.output.mail.push(mail);
        Ok(())
    }

    pub(crate) fn ask(
        &mut self,
        port: u32,
        Request { method, path, body }: Request<'_>,
        subject: Entity,
        tag: u32,
    ) -> Result<u64, Failure> {
        let service = self.run.port(port, "ask", |usage| matches!(usage, Usage::Ask { .. }))?.slot;
        check_size("a request's body", body.len(), MAX_MESSAGE_BYTES)?;
        check_size("a request's path", path.len(), MAX_TEXT_BYTES)?;
        if !(1..=16).contains(&method.len())
            || !method.bytes().all(|it| it.is_ascii_uppercase())
            || !path.starts_with('/')
        {
            return Err(invalid("it made a request that is not one; give a method such as `GET`, and a path that begins with `/`".to_owned()));
        }
        self.run.charge_items(Meter::Asks, 1, body.len() + path.len())?;
        self.check_room_for_answers()?;
        let id = self.take_ids(1)?.first;
        let declared = &self.run.system.declared;
        let (plugin, service) = (declared.plugin.clone(), declared.spec.services[service].clone());
        let (method, path, body) = (method.to_owned(), path.to_owned(), body.to_vec());
        self.output
            .mail
            .push(Mail::Ask(Ask { id, plugin, service, method, path, body, subject, tag }.into()));
        Ok(id)
    }

    /// Answers are never dropped, so their queue is bounded at this end.
    fn check_room_for_answers(&self) -> Result<(), Failure> {
        let system = &self.run.system;
        let waiting = system.answers.map_or(0, |answers| self.world.queue(answers).waiting_bytes());
        if waiting > 4 * system.config.events.queue_bytes() {
            let why = "it asked again while its plugin's answers pile up; consume them, or raise `events.queue_mb`";
            return Err(Failure::of(FaultKind::Quota, why));
        }
        Ok(())
    }
}
