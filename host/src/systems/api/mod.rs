//! What a system declares, and what it can do while it runs. Native and wasm systems share both.

mod aliases;
mod assets;
mod binding;
mod call;
mod fault;
mod host_fuel;
mod mail;
mod native;
mod profile;
mod program;
mod properties;
mod quota;
mod rates;
mod run;
mod selection;
mod spec;
mod system;
mod validate;

pub use assets::Assets;
pub(crate) use assets::{AssetHashes, Package, VisibleAssets};
pub(crate) use binding::{BindContext, Bindings};
pub(crate) use call::{
    CacheStates, Call, EntryPoint, FetchKind, Fetched, KeyRange, Neighbourhoods, Output, Removals,
    Request, Scratch, Severity, split_mix,
};
pub use fault::{Failure, Fault, FaultKind, SetAside};
pub(crate) use host_fuel::duration_of;
pub(crate) use mail::SentMail;
pub use mail::{Ask, Mail};
pub(crate) use native::NativeProgram;
pub use native::{Batch, NativeSystem, Neighbour, Removal, Rows};
pub(crate) use profile::{Profile, StackFrame};
pub(crate) use program::{Declared, GUEST_STACK_BYTES, Program, Runner, with_room_for_guests};
pub(crate) use properties::RunFlags;
pub(crate) use quota::{Quota, SandboxLimits, Totals};
use rates::Rates;
pub use run::Moment;
pub(crate) use run::Run;
pub(crate) use selection::{Selector, Turn};
pub(crate) use spec::Usage;
pub use spec::{Mode, Port, Source, SystemSpec};
pub(crate) use system::{BoundHook, Consumption, EventWiring, IndexId, System};
pub(crate) use validate::{MAX_CHUNKS, MAX_ORDERINGS, MAX_PORTS};
