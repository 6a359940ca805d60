use std::marker::PhantomData;

use crate::{Component, host::declarations::System, plugin::Call};

/// Narrows a query without adding a column to it.
pub trait Filter {
    #[doc(hidden)]
    fn declare(system: &System);

    #[doc(hidden)]
    fn skip_ports(call: &mut Call);
}

macro_rules! filters {
    ($($(#[$doc:meta])* $name:ident => $method:ident;)*) => {$(
        $(#[$doc])*
        pub struct $name<T>(PhantomData<T>);

        impl<T: Component> Filter for $name<T> {
            fn declare(system: &System) {
                system.$method(&T::describe());
            }

            #[inline]
            fn skip_ports(call: &mut Call) {
                call.port();
            }
        }
    )*};
}

filters! {
    /// Only entities that have `T`.
    With => with;
    /// Only entities that lack `T`.
    Without => without;
}

macro_rules! tuples {
    ($(($($part:ident)*))*) => {$(
        #[allow(unused_variables, reason = "in the empty tuple")]
        impl<$($part: Filter),*> Filter for ($($part,)*) {
            fn declare(system: &System) {
                $($part::declare(system);)*
            }

            #[inline]
            fn skip_ports(call: &mut Call) {
                $($part::skip_ports(call);)*
            }
        }
    )*};
}

tuples!(() (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F));
