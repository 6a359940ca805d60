//! Requests to the world outside.

use std::marker::PhantomData;

use crate::{
    Bytes, Entity, Event, Param, Text, command_buffer,
    host::{declarations::System, services},
    plugin::Call,
};

/// Stands for one of the config's `[services]`, which must grant it to this plugin.
pub trait Service {
    /// Its name there.
    const NAME: &str;
}

/// Sends requests to a service, if the run commits. Each gets exactly one [`Answer`].
pub struct Asker<S: Service>(u32, PhantomData<S>);

impl<S: Service> Asker<S> {
    /// Gives the ask's id. The answer repeats it, with `subject` and `tag`, which are the caller's
    /// to choose. The method is as in HTTP, the path begins with `/`, and the body is at most 64 KiB.
    pub fn ask(
        &mut self,
        method: &str,
        path: &str,
        body: impl AsRef<[u8]>,
        subject: Entity,
        tag: u32,
    ) -> u64 {
        let body = body.as_ref();
        command_buffer::hand_over();
        services::ask(self.0, method, path, body, subject.0, tag)
    }
}

impl<S: Service> Param for Asker<S> {
    fn declare(system: &System) {
        system.asks(S::NAME);
    }

    fn fetch(call: &mut Call) -> Self {
        Self(call.port(), PhantomData)
    }
}

/// What came of one of this plugin's asks. No other plugin sees it.
#[derive(Event, Clone, Copy, Debug)]
#[event(name = "tickwright.answer", require)]
#[non_exhaustive]
#[repr(C)]
pub struct Answer {
    /// What [`Asker::ask`] gave.
    pub ask: u64,
    /// As it was asked with.
    pub subject: Entity,
    /// As it was asked with.
    pub tag: u32,
    /// The HTTP status, and 0 if there was no answer.
    pub status: u16,
    /// Why there was none. The service may have acted on the request all the same.
    pub failure: Text<128>,
    /// What the service sent.
    pub body: Bytes<16000>,
}

impl Answer {
    /// Whether the status is in the 200s.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}
