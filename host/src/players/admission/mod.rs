//! Who may come in. It knows nothing of sockets or the world, and time is an argument.

mod gate;
mod keys;
mod refusal;
mod ticket;

pub(crate) use gate::{Gate, UsedTickets};
pub(super) use keys::random_text;
pub use keys::{KeyError, Keys};
pub use refusal::{Flaw, Refusal};
#[cfg(feature = "net")]
pub(crate) use ticket::MAX_TICKET_BYTES;
pub use ticket::Ticket;
