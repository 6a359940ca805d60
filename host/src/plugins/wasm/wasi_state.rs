//! What one instance's handles, simulated clock, random numbers and console remember.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::cli::WasiCliCtx;

use crate::{config::Rules, systems::api::Severity};

/// Tick 0 by the wall clock, the start of 2000 UTC. Some libraries refuse dates near 1970.
pub(super) const WALL_CLOCK_START: Duration = Duration::from_secs(946_684_800);
/// Tick 0 by the monotonic clock, in nanoseconds. Go's runtime takes a clock at 0 to be broken.
pub(super) const MONOTONIC_CLOCK_START: u64 = 1_000_000_000;
/// The rest of a longer line is dropped.
const MAX_LINE_BYTES: usize = 1100;
const STDERR_TAIL_BYTES: usize = 1024;
/// By their numbers: standard output, and standard error.
const STREAMS: [Severity; 2] = [Severity::Info, Severity::Warn];

/// A write on its way from a stream to the console, with the stream's number.
pub(super) type Printed = Arc<Mutex<Option<(usize, Bytes)>>>;

#[derive(Default)]
pub(super) struct WasiState {
    pub table: ResourceTable,
    /// Boxed, so that what every call touches stays within few cache lines.
    pub cli: Box<WasiCliCtx>,
    /// Descriptors, and listings of folders.
    pub open_files: u32,
    pub printed: Printed,
    pub console: Console,
    pub clock: Clock,
    /// The generator's state, which is seeded on its first use in a call.
    pub random: Option<u64>,
}

impl WasiState {
    pub(super) fn new(rules: Rules) -> Self {
        let monotonic_start = if rules == Rules::Format1 { 0 } else { MONOTONIC_CLOCK_START };
        Self { clock: Clock { monotonic_start, ..Clock::default() }, ..Self::default() }
    }

    #[inline]
    pub(super) fn begin_call(&mut self) {
        self.clock.slept = 0;
        self.random = None;
    }
}

/// Times are in nanoseconds since tick 0.
#[derive(Default)]
pub(super) struct Clock {
    /// What the monotonic clock adds to such a time.
    pub monotonic_start: u64,
    /// When the last sleep ended, which may be ahead of the ticks.
    pub woke_at: u64,
    /// How long the present call has slept.
    pub slept: u64,
    /// By the numbers of their handles. Any other pollable is ready.
    pub deadlines: HashMap<u32, u64>,
}

/// Cuts what a guest prints into lines.
#[derive(Default)]
pub(super) struct Console {
    unfinished: [Vec<u8>; STREAMS.len()],
    /// The end of what the present call wrote to standard error, where runtimes explain an abort.
    stderr_tail: VecDeque<u8>,
    /// Whether the present call has printed anything.
    pub is_used: bool,
}

impl Console {
    /// Gives each line that `text` completes to `log`.
    pub(super) fn print(&mut self, stream: usize, text: &[u8], log: impl Fn(Severity, &str)) {
        self.is_used = true;
        if matches!(STREAMS[stream], Severity::Warn) {
            self.stderr_tail.extend(&text[text.len().saturating_sub(STDERR_TAIL_BYTES)..]);
            self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(STDERR_TAIL_BYTES));
        }
        for part in text.split_inclusive(|&byte| byte == b'\n') {
            let line = &mut self.unfinished[stream];
            line.extend(part.iter().take(MAX_LINE_BYTES - line.len()));
            if part.ends_with(b"\n") {
                self.finish_line(stream, &log);
            }
        }
    }

    /// Ends a call's printing, and gives the last that it wrote to standard error.
    #[cold]
    pub(super) fn finish(&mut self, log: impl Fn(Severity, &str)) -> String {
        for stream in 0..STREAMS.len() {
            self.finish_line(stream, &log);
        }
        self.is_used = false;
        let tail: Vec<u8> = self.stderr_tail.drain(..).collect();
        String::from_utf8_lossy(&tail).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn finish_line(&mut self, stream: usize, log: impl Fn(Severity, &str)) {
        let line = self.unfinished[stream].trim_ascii_end();
        if !line.is_empty() {
            // Lua's `print` and Go's stacks are spaced with tabs, which the log would show escaped.
            log(STREAMS[stream], &String::from_utf8_lossy(line).replace('\t', " "));
        }
        self.unfinished[stream].clear();
    }
}
