//! Batches of entities.

mod all;
mod apart;
mod fetch;
mod filter;

use std::marker::PhantomData;

pub use all::{All, AllRows};
pub use apart::{Places, run_apart};
pub use fetch::{Access, Fetch, Snapshot};
pub use filter::{Changed, Filter, With, Without};

use crate::{Param, host::declarations::System, plugin::Call};

/// One batch of the entities that match. A system has at most one query, and is called once for
/// each batch; with no entities and no events, it is not called. To count or sort them all, take an [`All`].
///
/// `Q` is one of these, or a tuple of them:
///
/// | `Q` | By row | As a slice |
/// |---|---|---|
/// | `()` | nothing | nothing |
/// | `Entity` | `Entity` | `&[Entity]` |
/// | `&T`, [`Snapshot<T>`] | `&T` | `&[T]` |
/// | `&mut T` | `&mut T` | `&mut [T]` |
/// | `Option<&T>`, `Option<&mut T>` | an `Option` of the row | an `Option` of the slice |
///
/// `F` is [`With`], [`Without`], [`Changed`], or a tuple of them. Writes go to the host when the query drops.
pub struct Query<Q: Fetch, F: Filter = ()> {
    columns: Q::Columns,
    rows: usize,
    dt: f32,
    /// Whether anything has had the chance to change the columns.
    lent: bool,
    filter: PhantomData<F>,
}

impl<Q: Fetch, F: Filter> Query<Q, F> {
    /// Seconds of simulated time since these entities last had their turn in this system.
    /// Integrate by this, and the system keeps its speed however seldom it runs.
    #[inline]
    pub fn dt(&self) -> f32 {
        self.dt
    }

    /// How many entities the batch holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.rows
    }

    /// Whether the batch is only here to deliver events.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// The columns, all of one length.
    #[inline]
    pub fn slices(&mut self) -> Q::Slices<'_> {
        self.lent = true;
        Q::slices(&mut self.columns, self.rows)
    }

    /// The rows. `for row in &mut query` does the same.
    #[inline]
    pub fn iter_mut(&mut self) -> Q::Iter<'_> {
        let rows = self.rows;
        Q::iter(self.slices(), rows)
    }
}

impl<'a, Q: Fetch, F: Filter> IntoIterator for &'a mut Query<Q, F> {
    type Item = <Q::Iter<'a> as Iterator>::Item;
    type IntoIter = Q::Iter<'a>;

    #[inline]
    fn into_iter(self) -> Q::Iter<'a> {
        self.iter_mut()
    }
}

impl<Q: Fetch, F: Filter> Drop for Query<Q, F> {
    #[inline]
    fn drop(&mut self) {
        if self.lent {
            Q::write_back(&self.columns);
        }
    }
}

impl<Q: Fetch, F: Filter> Param for Query<Q, F> {
    const QUERIES: usize = 1;
    const PORTS: u32 = Q::PORTS + F::PORTS;

    fn declare(system: &System) {
        Q::declare(system);
        F::declare(system);
    }

    #[inline]
    fn fetch(call: &mut Call) -> Self {
        let columns = Q::fetch(call);
        call.skip_ports(F::PORTS);
        Self { columns, rows: call.rows, dt: call.dt, lent: false, filter: PhantomData }
    }

    #[inline]
    fn trade(&mut self, places: &mut Places<'_>) {
        Q::trade(&mut self.columns, places);
    }
}
