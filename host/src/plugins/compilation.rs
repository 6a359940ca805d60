//! One plugin's file on its way to a build, on a thread of its own.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex};

use super::wasm::{Canceller, Compiler, Source, Terms};
use crate::{
    systems::{
        api::Declared,
        release::{Build, check_defaults},
    },
    util::{digest::Digest, rejection::Rejection, wakeup::Waker},
};

/// Trusted plugins that compile at once. As many limited ones can besides.
const MAX_AT_ONCE: usize = 4;

type Compiled = Result<Arc<Build>, Rejection>;

/// How many trusted, and how many limited, plugins are being compiled.
#[derive(Default)]
pub(super) struct Turns {
    taken: Mutex<[usize; 2]>,
    freed: Condvar,
}

impl Turns {
    fn with_turn<T>(&self, is_limited: bool, work: impl FnOnce() -> T) -> T {
        let (mut taken, index) = (self.taken.lock(), usize::from(is_limited));
        self.freed.wait_while(&mut taken, |taken| taken[index] == MAX_AT_ONCE);
        taken[index] += 1;
        let result = parking_lot::MutexGuard::unlocked(&mut taken, work);
        taken[index] -= 1;
        self.freed.notify_all();
        result
    }
}

#[derive(Default)]
struct Progress {
    result: Mutex<Option<Compiled>>,
    done: Condvar,
    canceller: Canceller,
    /// Whom to wake when it is done.
    follower: Mutex<Option<Waker>>,
}

impl Progress {
    fn finish(&self, result: Compiled) {
        *self.result.lock() = Some(result);
        self.done.notify_all();
        if let Some(follower) = self.follower.lock().take() {
            follower.wake();
        }
    }
}

/// Dropping it cancels it.
pub(crate) struct Compilation {
    pub sha256: Digest,
    /// All that this file has been compiled under lately, its present terms last.
    pub(super) tried: Vec<Terms>,
    started: Instant,
    progress: Arc<Progress>,
}

impl Compilation {
    /// One that had nothing to do.
    pub(super) fn done(sha256: Digest, result: Compiled) -> Self {
        let progress =
            Arc::new(Progress { result: Mutex::new(Some(result)), ..Progress::default() });
        Self { sha256, tried: Vec::new(), started: Instant::now(), progress }
    }

    pub(super) fn start(
        compiler: Arc<Compiler>,
        turns: Arc<Turns>,
        source: Source,
        tried: Vec<Terms>,
    ) -> Self {
        let (progress, plugin, sha256) =
            (Arc::<Progress>::default(), source.plugin.clone(), source.sha256);
        let own = progress.clone();
        let work = move || {
            let compile = || {
                let caught =
                    catch_unwind(AssertUnwindSafe(|| compile(&compiler, &source, &own.canceller)));
                caught.unwrap_or_else(|_| {
                    Err(refuse(&source.plugin, "the compiler panicked; build it another way"))
                })
            };
            own.finish(turns.with_turn(source.terms.sandbox.is_some(), compile));
        };
        if let Err(error) = crate::util::thread::spawn("tw-load", work) {
            progress.finish(Err(refuse(
                &plugin,
                format_args!("no thread could compile it ({error}); reload by force to try again"),
            )));
        }
        Self { sha256, tried, started: Instant::now(), progress }
    }

    /// `None` while it is under way.
    pub(crate) fn result(&self) -> Option<Compiled> {
        self.progress.result.lock().clone()
    }

    pub(crate) fn age(&self) -> Duration {
        self.started.elapsed()
    }

    /// Has `waker` woken when it is done, unless it already is.
    pub(crate) fn wake_when_done(&self, waker: Waker) {
        *self.progress.follower.lock() = Some(waker);
    }

    pub(super) fn wait(&self) -> Compiled {
        let mut result = self.progress.result.lock();
        loop {
            match &*result {
                Some(result) => return result.clone(),
                None => self.progress.done.wait(&mut result),
            }
        }
    }
}

impl Drop for Compilation {
    fn drop(&mut self) {
        self.progress.canceller.cancel();
    }
}

pub(super) fn refuse(plugin: &str, why: impl std::fmt::Display) -> Rejection {
    Rejection::new([plugin], format!("`{plugin}.wasm`: {why}"))
}

fn compile(compiler: &Compiler, source: &Source, canceller: &Canceller) -> Compiled {
    let Source { plugin, bytes, sha256, .. } = source;
    if canceller.is_cancelled() {
        return Err(refuse(plugin, "nothing needs it any more"));
    }
    let (specs, program) = compiler.load(source, canceller).map_err(|why| refuse(plugin, why))?;
    let (package, declared) = (
        program.package().cloned().unwrap_or_default(),
        Declared::all_of(plugin, specs, &program)?,
    );
    let build = Build::from_file(*sha256, bytes.clone(), package, declared);
    check_defaults(&build).map_err(|why| refuse(plugin, why))?;
    Ok(build)
}
