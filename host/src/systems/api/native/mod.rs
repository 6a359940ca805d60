//! Systems written in the embedder's own Rust.

mod batch;
mod events;
mod index;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

pub use batch::{Batch, Neighbour, Rows};
pub use events::Removal;

use super::{Call, EntryPoint, Failure, Program, Quota, Runner, SystemSpec};

type Function = Arc<dyn Fn(&mut Batch<'_>) -> Result<u32, Failure> + Send + Sync>;

#[derive(Clone)]
struct Code {
    run: Function,
    should_run: Option<Function>,
    count_chunks: Option<Function>,
}

/// A system that runs in the host's own code, in the same graph and transactions as plugins.
///
/// Native systems form the plugin `native`. They are trusted: nothing stops one that never ends.
pub struct NativeSystem {
    spec: SystemSpec,
    code: Code,
}

crate::util::text::debug_by_name!(NativeSystem);

impl SystemSpec {
    /// Gives the system its code, which is called once for each batch. An error or a panic
    /// discards the whole run.
    pub fn native(
        self,
        body: impl Fn(&mut Batch<'_>) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> NativeSystem {
        let run = Arc::new(move |batch: &mut Batch<'_>| body(batch).map(|()| 0));
        NativeSystem { spec: self, code: Code { run, should_run: None, count_chunks: None } }
    }
}

impl NativeSystem {
    /// Asks this before each run and its query, and skips the run on false. It may only read.
    #[must_use]
    pub fn should_run(
        mut self,
        predicate: impl Fn(&mut Batch<'_>) -> Result<bool, Failure> + Send + Sync + 'static,
    ) -> Self {
        self.spec.predicate();
        self.code.should_run = Some(Arc::new(move |batch| predicate(batch).map(u32::from)));
        self
    }

    /// Makes it a pipeline that asks this for its number of chunks before each run. It may only read.
    #[must_use]
    pub fn chunks(
        mut self,
        count: impl Fn(&mut Batch<'_>) -> Result<u32, Failure> + Send + Sync + 'static,
    ) -> Self {
        self.spec.pipeline(0);
        self.code.count_chunks = Some(Arc::new(count));
        self
    }
}

pub(crate) struct NativeProgram(Vec<Code>);

impl NativeProgram {
    pub(crate) fn of(systems: Vec<NativeSystem>) -> (Vec<SystemSpec>, Arc<dyn Program>) {
        let (specs, code) = systems.into_iter().map(|system| (system.spec, system.code)).unzip();
        (specs, Arc::new(Self(code)))
    }
}

impl Program for NativeProgram {
    fn instantiate(&self, system: u32, _: &Quota) -> Result<Box<dyn Runner>, Failure> {
        Ok(Box::new(self.0[system as usize].clone()))
    }
}

impl Runner for Code {
    fn run(&mut self, mut call: Call) -> (Call, Result<u32, Box<Failure>>) {
        let function = match call.entry() {
            EntryPoint::Run => Some(&self.run),
            EntryPoint::ShouldRun => self.should_run.as_ref(),
            EntryPoint::CountChunks => self.count_chunks.as_ref(),
        };
        let Some(function) = function else {
            let why =
                "it is a pipeline of 0 chunks; give it a number, or a function that chooses one";
            return (call, Err(Box::new(Failure::new(why))));
        };
        let mut batch = Batch { call: &mut call, failure: None };
        let result =
            catch_unwind(AssertUnwindSafe(|| function(&mut batch))).unwrap_or_else(|panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                Err(Failure::new(
                    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("it panicked"),
                ))
            });
        let result = batch.failure.map_or(result, Err).map_err(Box::new);
        (call, result)
    }
}
