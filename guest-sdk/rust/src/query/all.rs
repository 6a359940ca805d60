//! Every entity that matches, in one call.

use std::marker::PhantomData;

use super::{Fetch, Filter};
use crate::{
    Param,
    host::{data, declarations::System},
    plugin::Call,
};

/// Every entity that matches, all at once: to count, sort or compare them.
///
/// `Q` and `F` are as in a [`Query`](crate::Query), apart from [`Changed`](crate::Changed). A system may
/// have several, and is called also when they are empty. No tier, realm or budget narrows them.
/// Only a serial system with no `Query` can write through one.
pub struct All<Q: Fetch, F: Filter = ()> {
    columns: Q::Columns,
    rows: usize,
    /// Whether anything has had the chance to change the columns.
    lent: bool,
    filter: PhantomData<F>,
}

impl<Q: Fetch, F: Filter> All<Q, F> {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.rows
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// The rows, to read. `for row in &all` does the same.
    pub fn iter(&self) -> AllRows<'_, Q> {
        AllRows { columns: &self.columns, left: 0..self.rows }
    }

    /// The rows, to change. `for row in &mut all` does the same.
    pub fn iter_mut(&mut self) -> Q::IterAll<'_> {
        self.lent = true;
        Q::iter_all(&mut self.columns, self.rows)
    }
}

/// The rows of an [`All`], to read.
pub struct AllRows<'a, Q: Fetch> {
    columns: &'a Q::Columns,
    left: std::ops::Range<usize>,
}

impl<'a, Q: Fetch> Iterator for AllRows<'a, Q> {
    type Item = Q::Row<'a>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.left.next().map(|index| Q::row(self.columns, index))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl<Q: Fetch> ExactSizeIterator for AllRows<'_, Q> {}

impl<'a, Q: Fetch, F: Filter> IntoIterator for &'a All<Q, F> {
    type Item = Q::Row<'a>;
    type IntoIter = AllRows<'a, Q>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, Q: Fetch, F: Filter> IntoIterator for &'a mut All<Q, F> {
    type Item = <Q::IterAll<'a> as Iterator>::Item;
    type IntoIter = Q::IterAll<'a>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<Q: Fetch, F: Filter> Drop for All<Q, F> {
    fn drop(&mut self) {
        if self.lent {
            Q::write_back(&self.columns);
        }
    }
}

impl<Q: Fetch, F: Filter> Param for All<Q, F> {
    const PORTS: u32 = 1 + Q::PORTS + F::PORTS;

    fn declare(system: &System) {
        system.all(Q::PORTS + F::PORTS);
        Q::declare(system);
        F::declare(system);
    }

    fn fetch(call: &mut Call) -> Self {
        let rows = data::count(call.port()) as usize;
        let columns = Q::fetch_all(call, rows);
        call.skip_ports(F::PORTS);
        Self { columns, rows, lent: false, filter: PhantomData }
    }
}
