//! Ctrl-C stops at once, and SIGTERM drains first.

use std::{io, thread};

use tickwright::{Door, Remote};

/// What a shell reports for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

pub fn handle(remote: Remote, door: Door) -> io::Result<()> {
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
    let listen = async move {
        let (mut was_terminated, mut is_stopping) = (false, false);
        loop {
            let is_gentle = tokio::select! {
                            _ = interrupts.recv() => false,
            _ = hang_ups.recv(), if has_terminal => false,
                            _ = terminations.recv() => !std::mem::replace(&mut was_terminated, true),
                        };
            if is_gentle {
                door.drain();
            } else if std::mem::replace(&mut is_stopping, true) {
                // The clean way is stuck, perhaps on a pipe that nobody reads.
                std::process::exit(INTERRUPTED);
            } else {
                remote.stop();
            }
        }
    };
    thread::Builder::new()
        .name("tw-signals".into())
        .spawn(move || runtime.block_on(listen))
        .map(drop)
}
