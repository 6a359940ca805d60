//! Compiling in a process of its own, which the system holds to limits on memory and time.
//!
//! The child reads a line of JSON and then the file, and writes the compiled code. It ends as soon as
//! its input closes, which both cancels it and keeps it from outliving the host.

use std::{
    io::{self, BufRead, Read, Write},
    path::Path,
    process::{ChildStdin, Command, ExitCode, Output, Stdio},
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::engine::precompile;
use crate::plugins::code_cache::CodeCache;

/// The hidden command of the `tickwright` binary that calls [`compile_for_parent`].
const COMMAND: &str = "compile-for-parent";
/// The child's exit code for a file that does not compile.
const INVALID: u8 = 3;

#[derive(Deserialize, Serialize)]
pub(super) struct Order {
    pub length: usize,
    pub canonical_nans: bool,
    pub cache: Option<CodeCache>,
    pub yields: bool,
    pub max_bytes: u64,
    pub max_seconds: u64,
}

/// Why there is no code.
pub(super) enum CompileError {
    Invalid(String),
    OutOfMemory,
    OutOfTime,
    /// The file may be sound.
    Failed(String),
}

impl From<wasmtime::Error> for CompileError {
    fn from(error: wasmtime::Error) -> Self {
        Self::Failed(format!("{error:#}"))
    }
}

/// Ends a compilation from another thread.
#[derive(Default)]
pub(crate) struct Canceller(Mutex<CancelState>);

#[derive(Default)]
struct CancelState {
    is_cancelled: bool,
    input: Option<ChildStdin>,
}

impl Canceller {
    pub(crate) fn cancel(&self) {
        *self.0.lock() = CancelState { is_cancelled: true, input: None };
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.0.lock().is_cancelled
    }

    fn hold(&self, input: Option<ChildStdin>) {
        let mut state = self.0.lock();
        state.input = input.filter(|_| !state.is_cancelled);
    }
}

pub(super) fn compile(
    program: &Path,
    order: &Order,
    bytes: &[u8],
    canceller: &Canceller,
) -> Result<Vec<u8>, CompileError> {
    let run = || -> io::Result<Output> {
        let mut command = Command::new(program);
        command.arg(COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let mut input = child.stdin.take();
        if let Some(input) = &mut input {
            // If the child has gone, its status says why.
            _ = writeln!(input, "{}", serde_json::to_string(order)?)
                .and_then(|()| input.write_all(bytes));
        }
        canceller.hold(input);
        let output = child.wait_with_output();
        canceller.hold(None);
        output
    };
    let failed = |why: &dyn std::fmt::Display| {
        CompileError::Failed(format!("`{}`: {why}", program.display()))
    };
    let Output { status, stdout, stderr } = run().map_err(|error| failed(&error))?;
    let complaint = String::from_utf8_lossy(&stderr);
    #[cfg(unix)]
    {
        use std::os::unix::process::ExitStatusExt;

        use rustix::process::Signal;
        match status.signal().and_then(Signal::from_named_raw) {
            Some(Signal::XCPU) => return Err(CompileError::OutOfTime),
            // Rust aborts when an allocation fails.
            Some(Signal::ABORT) => return Err(CompileError::OutOfMemory),
            _ => {}
        }
    }
    match status.code() {
        Some(0) => Ok(stdout),
        Some(code) if code == i32::from(INVALID) => {
            Err(CompileError::Invalid(complaint.into_owned()))
        }
        _ => Err(failed(&format_args!("{status} {}", complaint.trim()))),
    }
}

/// The whole of a child process that a host has started to compile a plugin.
#[doc(hidden)]
pub fn compile_for_parent() -> ExitCode {
    let serve = || -> wasmtime::Result<ExitCode> {
        let mut line = String::new();
        io::stdin().lock().read_line(&mut line)?;
        let order: Order = serde_json::from_str(&line)?;
        let mut bytes = vec![0; order.length];
        io::stdin().read_exact(&mut bytes)?;
        std::thread::Builder::new().spawn(|| {
            _ = io::stdin().read(&mut [0]);
            std::process::exit(1)
        })?;
        #[cfg(unix)]
        limit_this_process(&order)?;
        match precompile(order.canonical_nans, order.cache.as_ref(), &bytes, order.yields) {
            Ok(code) => io::stdout().write_all(&code).and_then(|()| io::stdout().flush())?,
            // The threads that compile could not be given their stacks.
            Err(error) if error.is::<rayon::ThreadPoolBuildError>() => std::process::abort(),
            Err(error) => {
                eprint!("{error:#}");
                return Ok(INVALID.into());
            }
        }
        Ok(ExitCode::SUCCESS)
    };
    serve().unwrap_or_else(|error| {
        eprint!("{error:#}");
        ExitCode::FAILURE
    })
}

#[cfg(unix)]
fn limit_this_process(order: &Order) -> io::Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let limits = [
        (Resource::Core, 0),
        (Resource::Cpu, order.max_seconds),
        // macOS counts reserved address space, and so refuses any useful limit.
        #[cfg(not(target_vendor = "apple"))]
        (Resource::Data, order.max_bytes),
    ];
    for (resource, most) in limits {
        let present = getrlimit(resource);
        let current = Some(most.min(present.current.unwrap_or(u64::MAX)));
        setrlimit(resource, Rlimit { current, ..present })?;
    }
    Ok(())
}
