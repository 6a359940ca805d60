use std::{cell::OnceCell, ops::Deref, slice};

use crate::{
    Event, Param,
    host::{declarations::System, events},
    plugin::Call,
    rows::{Rows, bytes_of},
};

/// The events that this run takes, oldest first. It derefs to a slice.
///
/// A system sees each event once, even if it was skipped for some ticks. A run takes at most
/// `LIMIT`, or `events.per_run` if that is 0, and the rest wait. In a system with a query they
/// all come with the first batch; see [`Self::of_run`] for the others.
pub struct Events<E: Event, const LIMIT: u32 = 0> {
    port: u32,
    taken: OnceCell<Rows<E>>,
    of_run: OnceCell<Rows<E>>,
}

fn rows<E: Event>((count, bytes): (u32, Vec<u8>)) -> Rows<E> {
    Rows::from_host(count as usize, bytes)
}

impl<E: Event, const LIMIT: u32> Events<E, LIMIT> {
    /// All of the run's events, the same in every batch, to hold each entity against each event.
    pub fn of_run(&self) -> &[E] {
        self.of_run.get_or_init(|| rows(events::peek(self.port))).as_slice()
    }

    /// How many events this system lost just before these, because their queue overflowed.
    pub fn dropped(&self) -> u64 {
        events::dropped(self.port)
    }
}

impl<E: Event, const LIMIT: u32> Deref for Events<E, LIMIT> {
    type Target = [E];

    fn deref(&self) -> &[E] {
        self.taken.get_or_init(|| rows(events::take(self.port))).as_slice()
    }
}

impl<'a, E: Event, const LIMIT: u32> IntoIterator for &'a Events<E, LIMIT> {
    type Item = &'a E;
    type IntoIter = slice::Iter<'a, E>;

    fn into_iter(self) -> slice::Iter<'a, E> {
        self.iter()
    }
}

impl<E: Event, const LIMIT: u32> Param for Events<E, LIMIT> {
    fn declare(system: &System) {
        system.consumes(&E::describe(), LIMIT);
    }

    fn fetch(call: &mut Call) -> Self {
        Self { port: call.port(), taken: OnceCell::new(), of_run: OnceCell::new() }
    }
}

/// Sends events. Later systems get them in this tick, and earlier ones in the next.
pub struct Emitter<E: Event> {
    port: u32,
    unsent: Vec<E>,
}

impl<E: Event> Emitter<E> {
    /// Enough to make the call to the host cheap, and few enough for a flood to meet its limit.
    const MOST_UNSENT: usize = 256;

    /// Sends one.
    pub fn emit(&mut self, event: E) {
        self.unsent.push(event);
        if self.unsent.len() == Self::MOST_UNSENT {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if !self.unsent.is_empty() {
            events::emit(self.port, self.unsent.len() as u32, bytes_of(&self.unsent));
            self.unsent.clear();
        }
    }
}

impl<E: Event> Drop for Emitter<E> {
    fn drop(&mut self) {
        self.flush();
    }
}

impl<E: Event> Param for Emitter<E> {
    fn declare(system: &System) {
        system.emits(&E::describe());
    }

    fn fetch(call: &mut Call) -> Self {
        Self { port: call.port(), unsent: Vec::new() }
    }
}
