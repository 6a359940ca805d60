//! Ctrl-C stops at once, and SIGTERM drains first.

use std::{io, sync::Arc, thread};

use parking_lot::Mutex;
use tickwright::{Door, Remote};

/// What a shell reports for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

#[derive(Default)]
struct Hosts {
    running: Vec<(Remote, Door)>,
    is_draining: bool,
    is_stopping: bool,
}

impl Hosts {
    fn tell(&self) {
        for (remote, door) in &self.running {
            if self.is_stopping {
                remote.stop();
            } else if self.is_draining {
                door.drain();
            }
        }
    }

    fn take_signal(&mut self, is_termination: bool) {
        // During start-up there is nothing to save. After a stop, the clean way is stuck, perhaps on a
        // pipe that nobody reads.
        if self.running.is_empty() || self.is_stopping {
            std::process::exit(if is_termination && !self.is_stopping { 0 } else { INTERRUPTED });
        }
        self.is_stopping = !is_termination || self.is_draining;
        self.is_draining = true;
        self.tell();
    }
}

/// The process's handler, which passes signals on to its hosts.
#[derive(Clone, Default)]
pub struct Signals(Arc<Mutex<Hosts>>);

impl Signals {
    /// Call it before anything slow. Process 1 of a container gets no signal that it does not handle.
    pub fn handle() -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let inside = runtime.enter();
        #[cfg(unix)]
        let (mut interrupts, mut terminations, mut hang_ups) = {
            use tokio::signal::unix::{SignalKind, signal};
            // Otherwise a limit on the size of files would end the process, and not just fail the write.
            drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
            (
                signal(SignalKind::interrupt())?,
                signal(SignalKind::terminate())?,
                signal(SignalKind::hangup())?,
            )
        };
        #[cfg(windows)]
        let (mut interrupts, mut terminations, mut hang_ups) = (
            tokio::signal::windows::ctrl_c()?,
            tokio::signal::windows::ctrl_shutdown()?,
            tokio::signal::windows::ctrl_close()?,
        );
        drop(inside);
        // Closing its terminal is like Ctrl-C. Under `nohup` or a supervisor, a hang-up means nothing.
        let has_terminal = io::IsTerminal::is_terminal(&io::stderr());
        let signals = Self::default();
        let hosts = signals.0.clone();
        let listen = async move {
            loop {
                let is_termination = tokio::select! {
                    _ = interrupts.recv() => false,
                    _ = hang_ups.recv(), if has_terminal => false,
                    _ = terminations.recv() => true,
                };
                hosts.lock().take_signal(is_termination);
            }
        };
        thread::Builder::new().name("tw-signals".into()).spawn(move || runtime.block_on(listen))?;
        Ok(signals)
    }

    /// A host that has started gets the signals from now on, and any that came before.
    pub fn add_host(&self, remote: Remote, door: Door) {
        let mut hosts = self.0.lock();
        hosts.running.push((remote, door));
        hosts.tell();
    }

    pub fn stop_all(&self) {
        let mut hosts = self.0.lock();
        hosts.is_stopping = true;
        hosts.tell();
    }
}
