//! Runs a script's top level at build time, and gives the memory that it leaves.
//!
//! This is the author's own code on the author's machine, so it sees real folders, read-only.

use std::{path::PathBuf, thread, time::Duration};

use wasmtime::{
    Result, Store, StoreLimits, StoreLimitsBuilder, Trap,
    component::{
        Component, Linker, Resource, ResourceTable, ResourceType, WasmList, types::ComponentItem,
    },
};
use wasmtime_wasi::{
    Deterministic, FsPerms, HostMonotonicClock, HostWallClock, WasiCtx, WasiCtxView, WasiView,
    filesystem::WasiFilesystemView,
    p2::{
        FsResult,
        bindings::sync::filesystem::types::{
            Descriptor, DescriptorStat, ErrorCode, HostDescriptor, PathFlags,
        },
        pipe::MemoryOutputPipe,
    },
};

use super::{
    engine::{engine, find_or_compile, precompile},
    interface::{MEMORY_EXPORT, PACKAGE},
    wasi_state::{MONOTONIC_CLOCK_START, WALL_CLOCK_START},
};
use crate::{
    config::WasmSettings,
    plugins::code_cache::CodeCache,
    systems::api::{split_mix, with_room_for_guests},
    util::digest::Digest,
};

pub(crate) const LOAD_EXPORT: &str = "tickwright-load";
/// Makes the C library forget its descriptors, whose handles mean nothing to a later instance.
pub(crate) const RESET_EXPORT: &str = "tickwright-reset";
/// About a minute's work.
const MAX_FUEL: u64 = 200_000_000_000;
const MAX_MEMORY_BYTES: usize = 2 << 30;
const MAX_PRINTED_BYTES: usize = 16 << 20;

/// An interpreter, and what it is to load.
pub(crate) struct Script<'a> {
    pub image: &'a [u8],
    pub program: &'a str,
    /// Each with the path that the script knows it by.
    pub folders: &'a [(PathBuf, String)],
    pub cache_dir: PathBuf,
}

struct Loader {
    wasi: WasiCtx,
    table: ResourceTable,
    limits: StoreLimits,
}

impl WasiView for Loader {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

/// A clock that stands at tick 0, so that the same source gives the same file.
struct StoppedClock;

impl HostWallClock for StoppedClock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        WALL_CLOCK_START
    }
}

impl HostMonotonicClock for StoppedClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        MONOTONIC_CLOCK_START
    }
}

/// Gives the memory, or the script's error. `log` gets each line that it printed.
pub(crate) fn preinitialise(script: &Script<'_>, log: impl Fn(&str)) -> Result<Vec<u8>, String> {
    let printed = MemoryOutputPipe::new(MAX_PRINTED_BYTES);
    // Real files are read through a tokio runtime, which cannot start within the caller's own.
    let work = || with_room_for_guests(|| load(script, &printed));
    let result = thread::scope(|scope| scope.spawn(work).join());
    String::from_utf8_lossy(&printed.contents()).lines().for_each(log);
    result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).unwrap_or_else(|error| {
        Err(match error.downcast_ref::<Trap>() {
            Some(Trap::OutOfFuel) => {
                "its top level does not end; look for an endless loop there".to_owned()
            }
            Some(Trap::StackOverflow) => {
                "its top level ran out of stack; look for an endless recursion there".to_owned()
            }
            _ => format!("its top level failed: {}", error.root_cause()),
        })
    })
}

fn load(script: &Script<'_>, printed: &MemoryOutputPipe) -> Result<Result<Vec<u8>, String>> {
    // With a host's own settings, the host finds the interpreter's functions compiled.
    let settings =
        WasmSettings { cache_dir: Some(script.cache_dir.clone()), ..WasmSettings::default() };
    let (engine, cache) = (engine(settings.canonical_nans)?, CodeCache::open(&settings));
    let compile = || precompile(settings.canonical_nans, cache.as_ref(), script.image, false);
    let component = find_or_compile(&engine, cache.as_ref(), Digest::of(script.image), compile)?;

    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
    hide_file_times(&mut linker)?;
    refuse_the_world(&mut linker, &component)?;
    let random =
        || Deterministic::new((0..1 << 16).flat_map(|it| split_mix(it).to_le_bytes()).collect());
    let mut wasi = WasiCtx::builder();
    wasi.stdout(printed.clone()).stderr(printed.clone()).allow_blocking_current_thread(true);
    wasi.wall_clock(StoppedClock).monotonic_clock(StoppedClock);
    wasi.secure_random(random()).insecure_random(random()).insecure_random_seed(0);
    wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
    for (folder, path) in script.folders {
        wasi.preopened_dir(folder, path, FsPerms::ReadOnly)?;
    }
    let limits = StoreLimitsBuilder::new().memory_size(MAX_MEMORY_BYTES).build();
    let mut store =
        Store::new(&engine, Loader { wasi: wasi.build(), table: ResourceTable::new(), limits });
    store.limiter(|loader| &mut loader.limits);
    store.set_fuel(MAX_FUEL)?;
    store.set_hostcall_fuel(usize::MAX);
    store.set_epoch_deadline(1);

    let instance = linker.instantiate(&mut store, &component)?;
    let load = instance.get_typed_func::<(&str,), (Option<String>,)>(&mut store, LOAD_EXPORT)?;
    if let (Some(error),) = load.call(&mut store, (script.program,))? {
        return Ok(Err(error));
    }
    if let Some(reset) = instance.get_func(&mut store, RESET_EXPORT) {
        reset.call(&mut store, &[], &mut [])?;
    }
    let memory = instance.get_typed_func::<(), (WasmList<u8>,)>(&mut store, MEMORY_EXPORT)?;
    let (memory,) = memory.call(&mut store, ())?;
    Ok(Ok(memory.as_le_slice(&store).to_vec()))
}

/// Reading a file changes its time of access, which would end up in the memory and so in the plugin.
fn hide_file_times(linker: &mut Linker<Loader>) -> Result<()> {
    fn timeless(stat: FsResult<DescriptorStat>) -> Result<(Result<DescriptorStat, ErrorCode>,)> {
        Ok((match stat {
            Ok(stat) => Ok(DescriptorStat {
                data_access_timestamp: None,
                data_modification_timestamp: None,
                status_change_timestamp: None,
                ..stat
            }),
            Err(error) => Err(error.downcast()?.into()),
        },))
    }
    let mut types = linker.allow_shadowing(true).instance("wasi:filesystem/types@0.2.12")?;
    types.func_wrap("[method]descriptor.stat", |mut store, (file,): (Resource<Descriptor>,)| {
        timeless(store.data_mut().filesystem().stat(file))
    })?;
    types.func_wrap(
        "[method]descriptor.stat-at",
        |mut store, (from, flags, path): (Resource<Descriptor>, PathFlags, String)| {
            timeless(store.data_mut().filesystem().stat_at(from, flags, path))
        },
    )
}

/// Defines the host's interfaces as functions that say why they cannot be called yet.
fn refuse_the_world(linker: &mut Linker<Loader>, component: &Component) -> Result<()> {
    let (engine, ty) = (component.engine(), component.component_type());
    for (import, item) in ty.imports(engine).filter(|it| it.0.starts_with(PACKAGE)) {
        let ComponentItem::ComponentInstance(items) = item.ty else { continue };
        let mut instance = linker.instance(import)?;
        for (name, item) in items.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => {
                    instance.resource(name, ResourceType::host::<()>(), |_, _| Ok(()))?
                }
                ComponentItem::ComponentFunc(_) => instance.func_new(name, |_, _, _, _| {
                    wasmtime::bail!(
                        "it reached for the host while it was being built; do that in a system"
                    )
                })?,
                _ => {}
            }
        }
    }
    Ok(())
}
