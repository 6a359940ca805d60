use std::{marker::PhantomData, slice};

use crate::{
    Entity, Event, Param, command_buffer,
    host::{declarations::System, timers},
    plugin::Call,
    rows::bytes_of,
};

/// Sends events later. A timer costs no time while it waits, and outlasts reloads and restarts.
pub struct Timers<E: Event>(u32, PhantomData<E>);

impl<E: Event> Timers<E> {
    /// Sends the event after this many seconds of simulated time, to the nearest tick, and at the
    /// soonest in the next. Gives the timer's id, which a field can keep.
    pub fn start(&mut self, seconds: impl Into<f64>, event: E) -> Entity {
        let seconds = seconds.into();
        command_buffer::hand_over();
        Entity(timers::start(self.0, seconds, bytes_of(slice::from_ref(&event))))
    }

    /// Stops a timer at the end of the tick. It does nothing if the timer has fired.
    pub fn cancel(&mut self, timer: Entity) {
        command_buffer::hand_over();
        timers::cancel(self.0, timer.0);
    }
}

impl<E: Event> Param for Timers<E> {
    fn declare(system: &System) {
        system.timers(&E::describe());
    }

    fn fetch(call: &mut Call) -> Self {
        Self(call.port(), PhantomData)
    }
}
