use std::ops::Deref;

use crate::{
    Event, Param,
    host::{declarations::System, events},
    plugin::Call,
    rows::Rows,
};

/// Events on their way to their consumers, oldest first, to change or cancel. It derefs to a slice.
///
/// The event's definer must allow that, with `#[event(hooks = "…")]`. Hooks take their turns in the
/// order of the plan, and each sees what the earlier ones left.
pub struct Hook<E: Event> {
    port: u32,
    events: Rows<E>,
    /// A byte for each event. It is empty until anything may have changed.
    cancelled: Vec<u8>,
}

impl<E: Event> Hook<E> {
    /// Lets `keep` change each event, and cancels those for which it gives false.
    pub fn retain(&mut self, mut keep: impl FnMut(&mut E) -> bool) {
        self.cancelled.resize(self.len(), 0);
        for (event, cancelled) in self.events.as_mut_slice().iter_mut().zip(&mut self.cancelled) {
            if *cancelled == 0 && !keep(event) {
                *cancelled = 1;
            }
        }
    }

    /// The events, to change. `for event in &mut hook` does the same.
    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, E> {
        self.cancelled.resize(self.len(), 0);
        self.events.as_mut_slice().iter_mut()
    }
}

impl<E: Event> Deref for Hook<E> {
    type Target = [E];

    fn deref(&self) -> &[E] {
        self.events.as_slice()
    }
}

impl<'a, E: Event> IntoIterator for &'a mut Hook<E> {
    type Item = &'a mut E;
    type IntoIter = std::slice::IterMut<'a, E>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<E: Event> Drop for Hook<E> {
    fn drop(&mut self) {
        if !self.cancelled.is_empty() {
            events::revise(self.port, self.events.as_bytes(), &self.cancelled);
        }
    }
}

impl<E: Event> Param for Hook<E> {
    fn declare(system: &System) {
        system.hooks(&E::describe());
    }

    fn fetch(call: &mut Call) -> Self {
        let port = call.port();
        let (count, bytes) = events::take(port);
        Self { port, events: Rows::from_host(count as usize, bytes), cancelled: Vec::new() }
    }
}
