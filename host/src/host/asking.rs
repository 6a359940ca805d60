//! The directory, and plugins' asks through it.

use std::{fmt::Display, sync::Arc};

use super::{Host, Inbox};
use crate::{
    clock::Clock,
    directory::{AskError, Call, Reply, Switchboard},
    journal::Input,
    schema::builtin,
    snapshot::OpenAsk,
    system::{Ask, Mail},
    text::printable,
};

/// No service can have this name.
pub(super) const EMBEDDER_LANE: &str = "(embedder)";

pub(super) type Service = Arc<dyn Fn(&Ask) -> Result<Reply, String> + Send + Sync>;

/// Asks the world outside without waiting for it. It can be cloned and used from any thread.
#[derive(Clone)]
pub struct Directory {
    board: Switchboard<Host>,
    inbox: Inbox,
    clock: Arc<dyn Clock>,
}

crate::text::debug_by_name!(Directory);

impl Directory {
    pub(super) fn new(inbox: Inbox, clock: Arc<dyn Clock>) -> Self {
        Self { board: Switchboard::default(), inbox, clock }
    }

    /// Runs `call` on another thread. Unless this gives an error, exactly one of `apply` and
    /// `on_failure` follows, on the tick thread and before some later tick's systems. A panic in
    /// any of the three harms no other ask.
    pub fn ask<T: Send + 'static, E: Display>(
        &self,
        call: impl FnOnce() -> Result<T, E> + Send + 'static,
        apply: impl FnOnce(&mut Host, T) + Send + 'static,
        on_failure: impl FnOnce(&mut Host, AskError) + Send + 'static,
    ) -> Result<(), AskError> {
        self.ask_in(EMBEDDER_LANE, call, apply, on_failure)
    }

    pub(crate) fn ask_in<T: Send + 'static, E: Display>(
        &self,
        lane: &str,
        call: impl FnOnce() -> Result<T, E> + Send + 'static,
        apply: impl FnOnce(&mut Host, T) + Send + 'static,
        on_failure: impl FnOnce(&mut Host, AskError) + Send + 'static,
    ) -> Result<(), AskError> {
        let call: Call<Host> = Box::new(|| match call() {
            Ok(answer) => Ok(Box::new(|host| apply(host, answer))),
            Err(error) => Err(AskError::Failed(error.to_string())),
        });
        self.board.ask(
            lane,
            (&self.inbox.newest().lineup.config.directory, self.clock.now()),
            call,
            Box::new(on_failure),
        )
    }

    /// Asks of anybody's that have been neither answered nor failed.
    pub fn pending(&self) -> usize {
        self.board.pending()
    }

    pub(crate) fn pending_in(&self, lane: &str) -> usize {
        self.board.pending_in(lane)
    }

    pub(super) fn drain(&self, host: &mut Host) {
        self.board.drain(host, self.clock.now());
    }

    pub(super) fn close(&self) {
        self.board.close();
    }
}

pub(super) fn answer_to(ask: u64, outcome: Result<Reply, String>) -> Input {
    let failed = |failure| Input::Answer { ask, status: 0, failure, body: Vec::new() };
    match outcome {
        Ok(reply) if reply.body.len() > builtin::ANSWER_BYTES => {
            failed(format!("the answer is over {} bytes", builtin::ANSWER_BYTES))
        }
        Ok(Reply { status, body }) => Input::Answer { ask, status, failure: String::new(), body },
        Err(why) => failed(printable(&why, 120).into_owned()),
    }
}

impl Host {
    /// Notes the tick's asks as open. That is part of the tick, and sending them is not.
    pub(super) fn open_asks(&mut self) {
        for mail in &self.report.mail {
            if let Mail::Ask(ask) = mail {
                self.asks.insert(
                    ask.id,
                    OpenAsk { plugin: ask.plugin.clone(), subject: ask.subject.0, tag: ask.tag },
                );
            }
        }
    }

    pub(super) fn send_asks(&mut self) {
        for index in 0..self.report.mail.len() {
            let Mail::Ask(ask) = &self.report.mail[index] else { continue };
            let (id, ask, service) = (ask.id, ask.clone(), self.service(&ask.service));
            let conclude = move |host: &mut Self, outcome| host.apply(answer_to(id, outcome));
            let lane = ask.service.clone();
            let sent = self.directory.ask_in(
                &lane,
                move || service(&ask),
                move |host, reply| conclude(host, Ok(reply)),
                move |host, error| conclude(host, Err(error.to_string())),
            );
            if let Err(error) = sent {
                conclude(self, Err(error.to_string()));
            }
        }
    }

    fn service(&self, name: &str) -> Service {
        let config = self.release.lineup.config.clone();
        self.services
            .get(name)
            .cloned()
            .unwrap_or_else(|| Arc::new(move |ask| crate::directory::call_endpoint(&config, ask)))
    }

    /// Only the first answer to an ask counts.
    pub(super) fn answer(&mut self, ask: u64, status: u16, failure: &str, body: &[u8]) {
        let Some(OpenAsk { plugin, subject, tag }) = self.asks.remove(&ask) else { return };
        let fields: [(&str, &[u8]); 6] = [
            ("ask", &ask.to_le_bytes()),
            ("subject", &subject.to_le_bytes()),
            ("tag", &tag.to_le_bytes()),
            ("status", &status.to_le_bytes()),
            ("failure", failure.as_bytes()),
            ("body", body),
        ];
        self.tell(&builtin::answers_of(&plugin), &fields);
    }
}
