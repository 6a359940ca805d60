//! Values of which there is one.

use std::ops::{Deref, DerefMut};

use crate::{
    Data, Param, Resource, Settings,
    host::{
        data,
        declarations::{Mode, System},
    },
    plugin::Call,
    rows::Rows,
};

struct Value<T: Data> {
    port: u32,
    row: Rows<T>,
    changed: bool,
}

impl<T: Data> Drop for Value<T> {
    fn drop(&mut self) {
        if self.changed {
            data::write_value(self.port, self.row.as_bytes());
        }
    }
}

macro_rules! values {
    ($($(#[$doc:meta])* $name:ident<T: $bound:ident> => $method:ident($($mode:expr)?);)*) => {$(
        $(#[$doc])*
        pub struct $name<T: $bound>(Value<T>);

        impl<T: $bound> Deref for $name<T> {
            type Target = T;

            fn deref(&self) -> &T {
                &self.0.row.as_slice()[0]
            }
        }

        impl<T: $bound> Param for $name<T> {
            fn declare(system: &System) {
                system.$method(&T::describe(), $($mode)?);
            }

            fn fetch(call: &mut Call) -> Self {
                let port = call.port();
                Self(Value { port, row: Rows::from_host(1, data::read_value(port)), changed: false })
            }
        }
    )*};
}

values! {
    /// A resource, with what earlier systems wrote in this tick.
    Res<T: Resource> => shared_resource(Mode::Read);
    /// A resource as it was at the start of the tick, which waits for no writer.
    ResSnapshot<T: Resource> => shared_resource(Mode::Snapshot);
    /// A resource to change. Only a serial system can take one.
    ResMut<T: Resource> => shared_resource(Mode::Write);
    /// A resource that only this system sees, and that outlasts reloads and faults. Only a serial
    /// system can take one.
    State<T: Resource> => private_resource();
    /// The plugin's settings: `T`'s defaults, overlaid with `[plugins.NAME]` in the config.
    Config<T: Settings> => settings();
}

macro_rules! writable {
    ($($name:ident)*) => {$(
        impl<T: Resource> DerefMut for $name<T> {
            fn deref_mut(&mut self) -> &mut T {
                self.0.changed = true;
                &mut self.0.row.as_mut_slice()[0]
            }
        }
    )*};
}

writable!(ResMut State);
