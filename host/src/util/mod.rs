//! Small helpers that know nothing of games.

pub(crate) mod background;
pub(crate) mod bytes;
pub(crate) mod digest;
#[cfg(any(feature = "build", feature = "net"))]
pub(crate) mod kit;
pub(crate) mod mailbox;
pub(crate) mod prefetch;
pub(crate) mod progress;
pub(crate) mod rejection;
pub(crate) mod text;
pub(crate) mod thread;
pub(crate) mod wakeup;
