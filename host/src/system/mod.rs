//! What a system declares, and what it can do while it runs. Native and wasm systems share both.

mod assets;
mod binding;
mod call;
mod facts;
mod fault;
mod mail;
mod native;
mod program;
mod quota;
mod rates;
mod run;
mod selection;
mod spec;
mod validate;

pub use assets::Assets;
pub(crate) use binding::{Bindings, EventWiring, Surroundings, System};
pub(crate) use call::{Call, Entry, Neighbourhoods, Output, Scratch, Severity, split_mix};
pub(crate) use facts::Manner;
pub use fault::{Failure, Fault, FaultKind, SetAside};
pub use mail::{Ask, Mail};
pub(crate) use native::NativeProgram;
pub use native::{Batch, NativeSystem, Neighbour, Rows};
pub(crate) use program::{Declared, GUEST_STACK_BYTES, Program, Runner, with_room_for_guests};
pub(crate) use quota::{Quota, Restraint, Totals};
use rates::Rates;
pub use run::Moment;
pub(crate) use run::Run;
pub(crate) use selection::{Selector, Turn};
pub(crate) use spec::Usage;
pub use spec::{Mode, Port, Source, SystemSpec};
pub(crate) use validate::{MAX_CHUNKS, MAX_ORDERINGS, MAX_PORTS};
