/// Defines the twin of a host enum that can cross the boundary. The host's own is public, and so
/// cannot implement wasmtime's traits.
macro_rules! wit_enum {
    ($wit:ident => $host:ident { $($case:ident = $name:literal),* }) => {
        #[derive(Clone, Copy)]
        #[derive(wasmtime::component::ComponentType, wasmtime::component::Lift, wasmtime::component::Lower)]
        #[component(enum)]
        #[repr(u8)]
        enum $wit {
            $(#[component(name = $name)] $case),*
        }

        impl From<$wit> for $host {
            fn from(value: $wit) -> Self {
                match value {
                    $($wit::$case => Self::$case),*
                }
            }
        }

        impl From<$host> for $wit {
            fn from(value: $host) -> Self {
                match value {
                    $($host::$case => Self::$case),*
                }
            }
        }
    };
}

pub(super) use wit_enum;
