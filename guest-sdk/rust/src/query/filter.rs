use std::marker::PhantomData;

use crate::{Component, host::declarations::System};

/// Narrows a query without adding a column to it.
pub trait Filter {
    #[doc(hidden)]
    const PORTS: u32 = 1;

    #[doc(hidden)]
    fn declare(system: &System);
}

macro_rules! filters {
    ($($(#[$doc:meta])* $name:ident => $method:ident;)*) => {$(
        $(#[$doc])*
        pub struct $name<T>(PhantomData<T>);

        impl<T: Component> Filter for $name<T> {
            fn declare(system: &System) {
                system.$method(&T::describe());
            }
        }
    )*};
}

filters! {
    /// Only entities that have `T`.
    With => with;
    /// Only entities that lack `T`.
    Without => without;
    /// Only entities on which `T` was added, or altered by another system, since this one last
    /// ran. Of several such filters, any one is enough. With no such entity the system is skipped.
    Changed => changed;
}

macro_rules! tuples {
    ($(($($part:ident)*))*) => {$(
        #[allow(unused_variables, reason = "in the empty tuple")]
        impl<$($part: Filter),*> Filter for ($($part,)*) {
            const PORTS: u32 = 0 $(+ $part::PORTS)*;

            fn declare(system: &System) {
                $($part::declare(system);)*
            }
        }
    )*};
}

tuples!(() (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F));
