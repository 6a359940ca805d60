//! Divides the process's file descriptors, so that connections cannot take those that saving needs.

/// For snapshots, recordings, the folder's watcher, compilers and services.
const KEPT_FOR_THE_HOST: usize = 192;
const MAX_ADMIN_CONNECTIONS: usize = 256;

fn limit() -> usize {
    #[cfg(unix)]
    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        return usize::try_from(limit).unwrap_or(usize::MAX);
    }
    usize::MAX
}

pub(super) fn for_admin() -> usize {
    (limit() / 16).clamp(2, MAX_ADMIN_CONNECTIONS)
}

/// For players, and for those who have yet to show a ticket.
pub(super) fn for_players() -> usize {
    let limit = limit().min(tokio::sync::Semaphore::MAX_PERMITS);
    (limit - KEPT_FOR_THE_HOST.min(limit / 2)).saturating_sub(for_admin()).max(2)
}
