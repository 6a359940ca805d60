//! Threads that work for one host.

use std::{
    io,
    thread::{Builder, JoinHandle},
};

/// The thread logs in the caller's span, which names the shard where a process runs several.
pub(crate) fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    let span = tracing::Span::current();
    Builder::new().name(name.into()).spawn(move || span.in_scope(work))
}
