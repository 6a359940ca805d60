//! Standard output and error, written on threads of their own so that a slow reader delays no tick.

use std::{
    io::{self, IsTerminal, Write},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc::{self, SyncSender},
    },
    thread,
};

use indicatif::{ProgressBar, ProgressStyle};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, prelude::*};

/// The libraries under the players' port, through which any client could write to the log.
const QUIET: [&str; 2] = ["quinn", "web_transport"];
/// Lines that can wait for each stream.
const MAX_WAITING: usize = 8192;

enum Message {
    Line(String),
    /// Replaces the line that stays at the bottom of a terminal.
    Status(String),
    /// Answered once all before it is written.
    Flush(SyncSender<()>),
}

#[derive(Clone)]
struct Stream {
    messages: SyncSender<Message>,
    dropped: Arc<AtomicU64>,
}

impl Stream {
    fn start(
        name: &'static str,
        mut out: impl Write + Send + 'static,
        status: ProgressBar,
    ) -> Self {
        let (messages, received) = mpsc::sync_channel(MAX_WAITING);
        let stream = Self { messages, dropped: Arc::default() };
        let dropped = stream.dropped.clone();
        thread::spawn(move || {
            for message in received {
                match message {
                    // A reader that has gone away is no reason to stop a server.
                    Message::Line(line) => {
                        // In one write, so that lines stay whole where both streams share a pipe.
                        let line = line + "\n";
                        _ = status
                            .suspend(|| out.write_all(line.as_bytes()).and_then(|()| out.flush()))
                    }
                    Message::Status(line) => status.set_message(line),
                    Message::Flush(done) => {
                        status.finish_and_clear();
                        _ = done.send(());
                    }
                }
                if let count @ 1.. = dropped.swap(0, Relaxed) {
                    tracing::warn!("dropped {count} lines because {name} was not being read");
                }
            }
        });
        stream
    }

    fn offer(&self, line: String) {
        if self.messages.try_send(Message::Line(line)).is_err() {
            self.dropped.fetch_add(1, Relaxed);
        }
    }

    fn flush(&self) {
        let (done, wait) = mpsc::sync_channel(1);
        _ = self.messages.send(Message::Flush(done));
        _ = wait.recv();
    }
}

/// The logger formats each event whole and writes it in one piece.
impl Write for Stream {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        self.offer(String::from_utf8_lossy(event).trim_end().to_owned());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Clone)]
pub struct Console {
    out: Stream,
    err: Stream,
}

impl Console {
    /// Starts the threads that write, and installs the logger.
    pub fn start(level: LevelFilter) -> Self {
        let style = ProgressStyle::with_template("{wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let status = ProgressBar::no_length().with_style(style);
        let beside_status =
            if io::stdout().is_terminal() { status.clone() } else { ProgressBar::hidden() };
        let out = Stream::start("standard output", io::stdout(), beside_status);
        let err = Stream::start("standard error", io::stderr(), status);

        // Asking also turns on escape codes in a Windows console.
        let colour = ::console::colors_enabled_stderr();
        let log = err.clone();
        tracing_subscriber::fmt()
            .with_max_level(level)
            .with_target(false)
            .with_ansi(colour)
            .with_writer(move || log.clone())
            .finish()
            .with(
                Targets::new()
                    .with_default(level)
                    .with_targets(QUIET.map(|it| (it, LevelFilter::OFF))),
            )
            .init();
        Self { out, err }
    }

    /// A line for standard output. It waits for room, so it is not for the tick thread.
    pub fn print(&self, line: String) {
        _ = self.out.messages.send(Message::Line(line));
    }

    /// A line for standard output, which is dropped and counted if too many wait.
    pub fn offer(&self, line: String) {
        self.out.offer(line);
    }

    /// A line for standard error, outside the log. It waits for room.
    pub fn say(&self, line: String) {
        _ = self.err.messages.send(Message::Line(line));
    }

    pub fn shows_status(&self) -> bool {
        io::stderr().is_terminal()
    }

    pub fn status(&self, line: String) {
        _ = self.err.messages.try_send(Message::Status(line));
    }

    /// Waits until all is written.
    pub fn finish(&self) {
        self.out.flush();
        self.err.flush();
    }
}
