//! What turns a host into a running server: the paced loop, and the sockets.

pub(crate) mod driver;
#[cfg(feature = "net")]
pub mod net;
