//! A native system's events, hooks, timers and removals.

use bytemuck::Pod;

use super::{Batch, Rows};
use crate::{
    data::schema::Entity,
    systems::api::{Failure, Port, Removals},
};

/// One entity's loss of a component.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Removal<T> {
    /// Who had it.
    pub entity: Entity,
    /// Whether the entity went with it.
    pub despawned: bool,
    /// Its last value.
    pub value: T,
}

impl Batch<'_> {
    /// The run's events in its first batch, and none in the others.
    pub fn events<T: Pod>(&mut self, port: Port) -> Result<Rows<T>, Failure> {
        let (count, rows) = self.typed::<T, _>(port, |call| call.take_events(port.0))?;
        Ok(Rows::new(count as usize, rows))
    }

    /// The run's events, the same in every batch.
    pub fn peek_events<T: Pod>(&mut self, port: Port) -> Result<Rows<T>, Failure> {
        let (count, rows) = self.typed::<T, _>(port, |call| call.peek_events(port.0))?;
        Ok(Rows::new(count as usize, rows))
    }

    /// How many events were lost to overflow just before those of [`Self::events`].
    pub fn dropped_events(&mut self, port: Port) -> Result<u64, Failure> {
        self.attempt(|call| call.dropped_events(port.0))
    }

    /// Sends an event.
    pub fn emit<T: Pod>(&mut self, port: Port, event: T) -> Result<(), Failure> {
        self.attempt(|call| call.emit(port.0, 1, bytemuck::bytes_of(&event)))
    }

    /// Lets `keep` change each event of a hook, and cancels those for which it gives false. Call it at most once.
    pub fn revise<T: Pod>(
        &mut self,
        port: Port,
        mut keep: impl FnMut(&mut T) -> bool,
    ) -> Result<(), Failure> {
        let mut events = self.events::<T>(port)?.to_vec();
        let cancelled: Vec<u8> = events.iter_mut().map(|it| (!keep(it)).into()).collect();
        let rows: Vec<u8> = events.iter().flat_map(bytemuck::bytes_of).copied().collect();
        self.attempt(|call| call.revise(port.0, &rows, &cancelled))
    }

    /// The entities that have lost a component, in the run's first batch.
    pub fn removed<T: Pod>(&mut self, port: Port) -> Result<Vec<Removal<T>>, Failure> {
        let Removals { ids, despawned, rows } =
            self.typed::<T, _>(port, |call| call.take_removed(port.0))?;
        let values = Rows::<T>::new(ids.len(), rows);
        let removal = |n: usize| Removal {
            entity: Entity(ids[n]),
            despawned: despawned[n] != 0,
            value: values[n],
        };
        Ok((0..ids.len()).map(removal).collect())
    }

    /// Sends an event after this many seconds of simulated time, to the nearest tick, and at the
    /// soonest in the next. Gives the timer's id.
    pub fn start_timer<T: Pod>(
        &mut self,
        port: Port,
        seconds: f64,
        event: T,
    ) -> Result<Entity, Failure> {
        self.attempt(|call| call.start_timer(port.0, seconds, bytemuck::bytes_of(&event)))
    }

    /// Stops a timer at the end of the tick, unless it has fired.
    pub fn cancel_timer(&mut self, port: Port, timer: Entity) -> Result<(), Failure> {
        self.attempt(|call| call.cancel_timer(port.0, timer))
    }
}
