//! What a system declares, and what it can do while it runs. Native and wasm systems share both.

mod assets;
mod binding;
mod call;
mod facts;
mod fault;
mod native;
mod program;
mod rates;
mod run;
mod selection;
mod spec;
mod validate;

pub use assets::Assets;
pub(crate) use binding::{Bindings, System};
pub(crate) use call::{Call, Entry, Neighbourhoods, Output, Scratch, Severity};
pub use fault::{Failure, Fault, FaultKind};
pub(crate) use native::NativeProgram;
pub use native::{Batch, NativeSystem, Neighbour, Rows};
pub(crate) use program::{Declared, Program, Runner};
use rates::Rates;
pub use run::Moment;
pub(crate) use run::{Quota, Run};
pub(crate) use selection::{Selector, Turn};
pub(crate) use spec::Usage;
pub use spec::{Mode, Port, Source, SystemSpec};
pub(crate) use validate::{MAX_CHUNKS, MAX_ORDERINGS, MAX_PORTS};
