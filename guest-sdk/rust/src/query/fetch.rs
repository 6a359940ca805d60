use std::{
    hint::assert_unchecked,
    iter::{Copied, RepeatN, repeat_n},
    marker::PhantomData,
    ops::Range,
    slice,
};

use super::Places;
use crate::{
    Component, Entity,
    host::{
        data,
        declarations::{Mode, System},
    },
    plugin::Call,
    rows::Rows,
};

/// Reads `T` as it was at the start of the tick, and so waits for no writer.
pub struct Snapshot<T>(PhantomData<T>);

/// A way to use a component: `&T`, `&mut T` or [`Snapshot<T>`].
pub trait Access {
    /// The component.
    type Of: Component;
    /// Its rows in a batch.
    type Slice<'a>: IntoIterator;
    #[doc(hidden)]
    const MODE: Mode;

    #[doc(hidden)]
    fn lend(rows: &mut [Self::Of]) -> Self::Slice<'_>;
}

macro_rules! accesses {
    ($($access:ty => $mode:ident, $slice:ty;)*) => {$(
        impl<T: Component> Access for $access {
            type Of = T;
            type Slice<'a> = $slice;
            const MODE: Mode = Mode::$mode;

            #[inline]
            fn lend(rows: &mut [T]) -> Self::Slice<'_> {
                rows
            }
        }
    )*};
}

accesses! {
    &T => Read, &'a [T];
    &mut T => Write, &'a mut [T];
    Snapshot<T> => Snapshot, &'a [T];
}

/// What a [`Query`](crate::Query) or an [`All`](crate::All) hands over.
#[diagnostic::on_unimplemented(
    message = "a query cannot hand over `{Self}`",
    note = "use `Entity`, `&T`, `&mut T`, `Snapshot<T>`, an `Option` of the last three, or a tuple; `T` derives `Component`"
)]
pub trait Fetch {
    #[doc(hidden)]
    const PORTS: u32 = 1;
    #[doc(hidden)]
    type Columns;
    /// The batch as slices.
    type Slices<'a>;
    /// The batch row by row.
    type Iter<'a>: Iterator;

    #[doc(hidden)]
    fn declare(system: &System);
    #[doc(hidden)]
    fn fetch(call: &mut Call) -> Self::Columns;
    /// Cuts every slice to `rows`, so that the compiler knows their lengths to be equal.
    #[doc(hidden)]
    fn slices(columns: &mut Self::Columns, rows: usize) -> Self::Slices<'_>;
    #[doc(hidden)]
    fn iter<'a>(slices: Self::Slices<'a>, rows: usize) -> Self::Iter<'a>;
    #[doc(hidden)]
    fn write_back(columns: &Self::Columns);
    #[doc(hidden)]
    #[inline]
    fn trade(_: &mut Self::Columns, _: &mut Places<'_>) {}

    /// One row of an [`All`](crate::All), to read.
    type Row<'a>;
    /// An [`All`](crate::All) row by row, to change.
    type IterAll<'a>: Iterator;

    #[doc(hidden)]
    fn fetch_all(call: &mut Call, rows: usize) -> Self::Columns;
    #[doc(hidden)]
    fn row(columns: &Self::Columns, index: usize) -> Self::Row<'_>;
    /// It gives exactly `rows` items.
    #[doc(hidden)]
    fn iter_all(columns: &mut Self::Columns, rows: usize) -> Self::IterAll<'_>;
}

impl Fetch for Entity {
    type Columns = Vec<u64>;
    type Slices<'a> = &'a [Self];
    type Iter<'a> = Copied<slice::Iter<'a, Self>>;

    fn declare(system: &System) {
        system.entities();
    }

    #[inline]
    fn fetch(call: &mut Call) -> Vec<u64> {
        data::entities(call.port())
    }

    #[inline]
    fn slices(ids: &mut Vec<u64>, rows: usize) -> &[Self] {
        Self::wrap(&ids[..rows])
    }

    #[inline]
    fn iter<'a>(ids: Self::Slices<'a>, _: usize) -> Self::Iter<'a> {
        ids.iter().copied()
    }

    #[inline]
    fn write_back(_: &Vec<u64>) {}

    type Row<'a> = Self;
    type IterAll<'a> = Self::Iter<'a>;

    fn fetch_all(call: &mut Call, _: usize) -> Vec<u64> {
        <Self as Fetch>::fetch(call)
    }

    #[inline]
    fn row(ids: &Vec<u64>, index: usize) -> Self {
        Self(ids[index])
    }

    fn iter_all(ids: &mut Vec<u64>, rows: usize) -> Self::Iter<'_> {
        Self::slices(ids, rows).iter().copied()
    }
}

pub struct Column<T> {
    port: u32,
    /// False if the column is optional and the batch lacks it.
    is_present: bool,
    rows: Rows<T>,
}

impl<T: Component> Column<T> {
    #[inline]
    fn read(port: u32, rows: usize) -> Self {
        let bytes = data::read_column(port);
        let (is_present, len) = (bytes.is_some(), bytes.as_ref().map_or(0, |_| rows));
        Self { port, is_present, rows: Rows::from_host(len, bytes.unwrap_or_default()) }
    }

    #[inline]
    fn trade(&mut self, places: &mut Places<'_>) {
        if let Some(place) = places.next() {
            std::mem::swap(&mut self.rows.bytes, place);
        }
    }

    #[inline]
    fn write_back(&self, mode: Mode) {
        if mode == Mode::Write && self.is_present {
            data::write_column(self.port, self.rows.as_bytes());
        }
    }
}

impl<A: Access> Fetch for A {
    type Columns = Column<A::Of>;
    type Slices<'a> = A::Slice<'a>;
    type Iter<'a> = <A::Slice<'a> as IntoIterator>::IntoIter;

    fn declare(system: &System) {
        system.column(&<A::Of as crate::Data>::describe(), A::MODE, false);
    }

    #[inline]
    fn fetch(call: &mut Call) -> Self::Columns {
        Column::read(call.port(), call.rows)
    }

    #[inline]
    fn slices(column: &mut Self::Columns, rows: usize) -> A::Slice<'_> {
        A::lend(&mut column.rows.as_mut_slice()[..rows])
    }

    #[inline]
    fn iter<'a>(slice: Self::Slices<'a>, _: usize) -> Self::Iter<'a> {
        slice.into_iter()
    }

    #[inline]
    fn write_back(column: &Self::Columns) {
        column.write_back(A::MODE);
    }

    #[inline]
    fn trade(column: &mut Self::Columns, places: &mut Places<'_>) {
        column.trade(places);
    }

    type Row<'a> = &'a A::Of;
    type IterAll<'a> = Self::Iter<'a>;

    fn fetch_all(call: &mut Call, rows: usize) -> Self::Columns {
        Column::read(call.port(), rows)
    }

    #[inline]
    fn row(column: &Self::Columns, index: usize) -> &A::Of {
        &column.rows.as_slice()[index]
    }

    fn iter_all(column: &mut Self::Columns, rows: usize) -> Self::Iter<'_> {
        <A as Fetch>::slices(column, rows).into_iter()
    }
}

/// The rows of an optional column of a whole set, which has a row for those that lack it too.
pub struct Sparse<'a, I> {
    rows: I,
    presence: slice::Iter<'a, u8>,
}

impl<I: Iterator> Iterator for Sparse<'_, I> {
    type Item = Option<I::Item>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.presence.next().map(|&present| self.rows.next().filter(|_| present != 0))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.presence.size_hint()
    }
}

/// The rows of an optional column.
pub struct Maybe<I> {
    present: Option<I>,
    rows: Range<usize>,
}

impl<I: Iterator> Iterator for Maybe<I> {
    type Item = Option<I::Item>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.rows.next().map(|_| self.present.as_mut()?.next())
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rows.size_hint()
    }
}

impl<A: Access> Fetch for Option<A> {
    /// The bytes say which entities of a whole set have the component.
    type Columns = (Column<A::Of>, Vec<u8>);
    type Slices<'a> = Option<A::Slice<'a>>;
    type Iter<'a> = Maybe<<A::Slice<'a> as IntoIterator>::IntoIter>;

    fn declare(system: &System) {
        system.column(&<A::Of as crate::Data>::describe(), A::MODE, true);
    }

    #[inline]
    fn fetch(call: &mut Call) -> Self::Columns {
        (Column::read(call.port(), call.rows), Vec::new())
    }

    #[inline]
    fn slices((column, _): &mut Self::Columns, rows: usize) -> Self::Slices<'_> {
        column.is_present.then(|| A::lend(&mut column.rows.as_mut_slice()[..rows]))
    }

    #[inline]
    fn iter<'a>(slice: Self::Slices<'a>, rows: usize) -> Self::Iter<'a> {
        Maybe { present: slice.map(IntoIterator::into_iter), rows: 0..rows }
    }

    #[inline]
    fn write_back((column, _): &Self::Columns) {
        column.write_back(A::MODE);
    }

    #[inline]
    fn trade((column, _): &mut Self::Columns, places: &mut Places<'_>) {
        column.trade(places);
    }

    type Row<'a> = Option<&'a A::Of>;
    type IterAll<'a> = Sparse<'a, <A::Slice<'a> as IntoIterator>::IntoIter>;

    fn fetch_all(call: &mut Call, rows: usize) -> Self::Columns {
        let port = call.port();
        (Column::read(port, rows), data::presence(port))
    }

    #[inline]
    fn row((column, presence): &Self::Columns, index: usize) -> Option<&A::Of> {
        (presence[index] != 0).then(|| &column.rows.as_slice()[index])
    }

    fn iter_all((column, presence): &mut Self::Columns, rows: usize) -> Self::IterAll<'_> {
        let all = A::lend(column.rows.as_mut_slice()).into_iter();
        Sparse { rows: all, presence: presence[..rows].iter() }
    }
}

/// The rows of several columns, as tuples.
pub struct Together<T> {
    /// Each has `left` items to go.
    columns: T,
    left: usize,
}

macro_rules! tuples {
    ($(($($part:ident $index:tt)+))*) => {$(
        impl<$($part: Iterator),+> Iterator for Together<($($part,)+)> {
            type Item = ($($part::Item,)+);

            #[inline]
            #[allow(unsafe_code, reason = "a loop with one exit is unrolled and vectorised, and one with several is not")]
            fn next(&mut self) -> Option<Self::Item> {
                self.left = self.left.checked_sub(1)?;
                // SAFETY: `slices` or `iter_all` cut every column to the count that `left` began at.
                Some(unsafe {
                    $(assert_unchecked(self.columns.$index.size_hint().0 > 0);)+
                    ($(self.columns.$index.next().unwrap_unchecked(),)+)
                })
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                (self.left, Some(self.left))
            }
        }

        impl<$($part: Fetch),+> Fetch for ($($part,)+) {
            const PORTS: u32 = 0 $(+ $part::PORTS)+;
            type Columns = ($($part::Columns,)+);
            type Slices<'a> = ($($part::Slices<'a>,)+);
            type Iter<'a> = Together<($($part::Iter<'a>,)+)>;

            fn declare(system: &System) {
                $($part::declare(system);)+
            }

            #[inline]
            fn fetch(call: &mut Call) -> Self::Columns {
                ($($part::fetch(call),)+)
            }

            #[inline]
            fn slices(columns: &mut Self::Columns, rows: usize) -> Self::Slices<'_> {
                ($($part::slices(&mut columns.$index, rows),)+)
            }

            #[inline]
            fn iter<'a>(slices: Self::Slices<'a>, rows: usize) -> Self::Iter<'a> {
                Together { columns: ($($part::iter(slices.$index, rows),)+), left: rows }
            }

            #[inline]
            fn write_back(columns: &Self::Columns) {
                $($part::write_back(&columns.$index);)+
            }

            #[inline]
            fn trade(columns: &mut Self::Columns, places: &mut Places<'_>) {
                $($part::trade(&mut columns.$index, places);)+
            }

            type Row<'a> = ($($part::Row<'a>,)+);
            type IterAll<'a> = Together<($($part::IterAll<'a>,)+)>;

            fn fetch_all(call: &mut Call, rows: usize) -> Self::Columns {
                ($($part::fetch_all(call, rows),)+)
            }

            #[inline]
            fn row(columns: &Self::Columns, index: usize) -> Self::Row<'_> {
                ($($part::row(&columns.$index, index),)+)
            }

            fn iter_all(columns: &mut Self::Columns, rows: usize) -> Self::IterAll<'_> {
                Together { columns: ($($part::iter_all(&mut columns.$index, rows),)+), left: rows }
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0 B 1)
    (A 0 B 1 C 2)
    (A 0 B 1 C 2 D 3)
    (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}

/// No columns, to count what the filter lets through.
impl Fetch for () {
    type Columns = ();
    type Slices<'a> = ();
    type Iter<'a> = RepeatN<()>;

    fn declare(system: &System) {
        system.counts();
    }

    fn fetch(call: &mut Call) {
        call.port();
    }

    fn slices((): &mut (), _: usize) {}

    fn iter<'a>((): Self::Slices<'a>, rows: usize) -> Self::Iter<'a> {
        repeat_n((), rows)
    }

    fn write_back((): &()) {}

    type Row<'a> = ();
    type IterAll<'a> = RepeatN<()>;

    fn fetch_all(call: &mut Call, _: usize) {
        call.port();
    }

    fn row((): &(), _: usize) {}

    fn iter_all((): &mut (), rows: usize) -> RepeatN<()> {
        repeat_n((), rows)
    }
}
