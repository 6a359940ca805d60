//! From the bytes of a plugin's file to its program and its systems' declarations.

use std::{path::PathBuf, sync::Arc};

use wasmtime::component::Linker;

use super::{
    child::{self, Canceller, CompileError, Order},
    cost, declarations,
    engine::{engine, find_or_compile, precompile},
    features,
    guest::Guest,
    imports, precheck,
    program::WasmProgram,
    sections,
    timer::Ticker,
    wasi,
};
use crate::{
    config::{Limits, Rules, WasmSettings},
    plugins::code_cache::CodeCache,
    systems::api::{Program, SandboxLimits, SystemSpec, Totals, with_room_for_guests},
    util::{digest::Digest, progress::with_progress, text::printable},
};

/// The limits that a plugin is compiled, and declares its systems, under.
#[derive(Clone, PartialEq)]
pub(crate) struct Terms {
    pub limits: Limits,
    pub rules: Rules,
    pub sandbox: Option<SandboxLimits>,
}

/// One file to load.
pub(crate) struct Source {
    pub plugin: String,
    pub bytes: Arc<[u8]>,
    pub sha256: Digest,
    pub terms: Terms,
    /// Whether there are ticks to protect, so that compiling takes only the time that they leave.
    pub yields: bool,
}

pub(crate) struct Compiler {
    linker: Linker<Guest>,
    ticker: Arc<Ticker>,
    cache: Option<CodeCache>,
    canonical_nans: bool,
    /// The binary that compiles as a child process. With none, this process does.
    program: Option<PathBuf>,
}

fn describe(error: impl std::fmt::Display) -> String {
    printable(&format!("{error:#}"), 600).into_owned()
}

impl Compiler {
    pub(crate) fn new(settings: &WasmSettings, program: Option<PathBuf>) -> Result<Self, String> {
        let start = || -> wasmtime::Result<Self> {
            let canonical_nans = settings.canonical_nans;
            let engine = engine(canonical_nans)?;
            let mut linker = Linker::new(&engine);
            declarations::define(&mut linker)?;
            imports::define(&mut linker)?;
            wasi::define(&mut linker)?;
            Ok(Self {
                cache: CodeCache::open(settings),
                linker,
                ticker: Arc::new(Ticker::start(engine)?),
                canonical_nans,
                program,
            })
        };
        start().map_err(|error| format!("the wasm engine cannot start on this machine: {error:#}"))
    }

    /// Compiles a plugin's file and asks it for its systems.
    pub(crate) fn load(
        &self,
        source: &Source,
        canceller: &Canceller,
    ) -> Result<(Vec<SystemSpec>, Arc<dyn Program>), String> {
        let Source { plugin, bytes, terms, .. } = source;
        precheck::check(bytes, &terms.limits)?;
        let sections = sections::read(bytes)?;
        let code = &bytes[..sections.code_bytes];
        let tell = |seconds| {
            tracing::info!("compiling `{plugin}`, of {} KiB: {seconds} s so far", bytes.len() >> 10)
        };
        let component = with_progress(tell, || {
            let compile = || self.compile(source, code, canceller);
            find_or_compile(self.linker.engine(), self.cache.as_ref(), Digest::of(code), compile)
        })
        .map_err(|error| {
            let is_invalid = matches!(error, CompileError::Invalid(_));
            let lacking = is_invalid.then(|| features::explain(self.linker.engine(), code));
            lacking.flatten().unwrap_or_else(|| explain(error, terms))
        })?;
        let program =
            WasmProgram::new(plugin, &self.linker, &component, sections, self.ticker.clone())
                .map_err(|error| {
                    format!(
                        "it does not fit this host's interface ({}); build it with a matching SDK",
                        describe(error)
                    )
                })?;
        let specs = with_room_for_guests(|| program.declare(&terms.limits, terms.rules))
            .map_err(|failure| format!("it failed to declare its systems: {failure}"))?;
        Ok((specs, Arc::new(program)))
    }

    fn compile(
        &self,
        source: &Source,
        bytes: &[u8],
        canceller: &Canceller,
    ) -> Result<Vec<u8>, CompileError> {
        let Source { terms, yields, .. } = source;
        let totals = Totals::new(&terms.limits, terms.sandbox);
        let (max_bytes, max_seconds) = (totals.compile_bytes, totals.compile_seconds);
        let cost =
            cost::estimate(bytes).map_err(|error| CompileError::Invalid(error.to_string()))?;
        if cost.bytes > max_bytes as f64 {
            return Err(CompileError::OutOfMemory);
        } else if cost.seconds > max_seconds as f64 {
            return Err(CompileError::OutOfTime);
        }
        let Some(program) = &self.program else {
            let code = precompile(self.canonical_nans, self.cache.as_ref(), bytes, *yields);
            return code.map_err(|error| CompileError::Invalid(format!("{error:#}")));
        };
        let (length, canonical_nans) = (bytes.len(), self.canonical_nans);
        let order = Order {
            length,
            canonical_nans,
            cache: self.cache.clone(),
            yields: *yields,
            max_bytes,
            max_seconds,
        };
        child::compile(program, &order, bytes, canceller)
    }
}

fn explain(error: CompileError, Terms { limits, sandbox, .. }: &Terms) -> String {
    let totals = Totals::new(limits, *sandbox);
    let too_costly = |limit: String, setting: &str| {
        let or_share = if sandbox.is_some() { " or the plugin's share" } else { "" };
        format!(
            "compiling it takes over {limit}; split its largest functions, or raise `limits.{setting}`{or_share}"
        )
    };
    match error {
        CompileError::Invalid(why) => {
            format!("the file is damaged ({}); build it again", describe(why))
        }
        CompileError::OutOfMemory => {
            too_costly(format!("{} MiB", totals.compile_bytes >> 20), "compile_mb")
        }
        CompileError::OutOfTime => {
            too_costly(format!("{} s", totals.compile_seconds), "compile_seconds")
        }
        CompileError::Failed(why) => {
            format!("the compiler failed ({}); reload by force to try again", describe(why))
        }
    }
}
