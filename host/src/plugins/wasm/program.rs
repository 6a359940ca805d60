//! A compiled plugin and its instances.

use std::{sync::Arc, time::Instant};

use wasmtime::{
    Store,
    component::{
        Component, ComponentExportIndex, Instance, InstancePre, Linker, TypedFunc, WasmList,
    },
};

use super::{
    draft::Draft,
    guest::Guest,
    interface::{MEMORY_EXPORT, interface},
    plugin_state::PluginState,
    sampling::Sampling,
    sections::Sections,
    timer::Ticker,
    wasi,
};
use crate::{
    config::{Limits, Rules},
    systems::api::{
        Call, EntryPoint, Failure, Package, Profile, Program, Quota, Runner, SystemSpec,
    },
};

/// The most that one host call may carry while a plugin declares, when it is all copied.
const MAX_DECLARATION_CALL_BYTES: usize = 2 << 20;
/// Enough for a function that only gives two numbers.
const MEMORY_EXPORT_FUEL: u64 = 1000;

pub(super) struct WasmProgram {
    linked: InstancePre<Guest>,
    declare: ComponentExportIndex,
    run: ComponentExportIndex,
    should_run: ComponentExportIndex,
    count_chunks: ComponentExportIndex,
    /// Only an interpreter has this.
    memory: Option<ComponentExportIndex>,
    state: Arc<PluginState>,
    package: Arc<Package>,
}

impl WasmProgram {
    pub(super) fn new(
        plugin: &str,
        linker: &Linker<Guest>,
        component: &Component,
        Sections { package, source_map, .. }: Sections,
        ticker: Arc<Ticker>,
    ) -> wasmtime::Result<Self> {
        let systems = component.get_export_index(None, interface("systems").as_str());
        let export = |name: &str| {
            let found = systems
                .as_ref()
                .and_then(|systems| component.get_export_index(Some(systems), name));
            found.ok_or_else(|| wasmtime::format_err!("`{}` has no `{name}`", interface("systems")))
        };
        let mut linker = linker.clone();
        wasi::deny_the_rest(&mut linker, component)?;
        Ok(Self {
            memory: source_map
                .interpreter
                .and_then(|_| component.get_export_index(None, MEMORY_EXPORT)),
            state: PluginState::new(plugin, source_map, ticker).into(),
            package: package.into(),
            linked: linker.instantiate_pre(component)?,
            declare: export("declare")?,
            run: export("run")?,
            should_run: export("should-run")?,
            count_chunks: export("count-chunks")?,
        })
    }

    /// Makes an instance within the limits of an ordinary call, and passes its store to `then`.
    fn start<T>(
        &self,
        system: Option<u32>,
        quota: &Quota,
        then: impl FnOnce(&mut Store<Guest>, Instance) -> wasmtime::Result<T>,
    ) -> Result<(Store<Guest>, T), Failure> {
        let mut store = Guest::new_store(self.linked.engine(), &self.state, system, quota);
        let instance =
            Guest::arm(&mut store, quota).and_then(|()| self.linked.instantiate(&mut store));
        let result = instance.and_then(|instance| then(&mut store, instance));
        Guest::conclude(&mut store, result, |_| quota.clone()).map(|made| (store, made))
    }

    pub(super) fn declare(
        &self,
        limits: &Limits,
        rules: Rules,
    ) -> Result<Vec<SystemSpec>, Failure> {
        let quota = Quota::new(limits, rules, None);
        let (mut store, ()) = self.start(None, &quota, |store, instance| {
            let declare = instance.get_typed_func::<(), ()>(&mut *store, self.declare)?;
            store.set_hostcall_fuel(MAX_DECLARATION_CALL_BYTES);
            store.data_mut().draft = Some(Box::new(Draft::new(limits)));
            Guest::arm(store, &quota)?;
            declare.call(store, ())
        })?;
        Ok(store.data_mut().draft.take().map(|draft| draft.systems).unwrap_or_default())
    }
}

impl Program for WasmProgram {
    fn instantiate(&self, system: u32, quota: &Quota) -> Result<Box<dyn Runner>, Failure> {
        let (mut store, (run, should_run, count_chunks, memory)) =
            self.start(Some(system), quota, |store, instance| {
                let run = instance.get_typed_func(&mut *store, self.run)?;
                let should_run = instance.get_typed_func(&mut *store, self.should_run)?;
                let memory =
                    self.memory.map(|it| instance.get_typed_func(&mut *store, it)).transpose()?;
                Ok((run, should_run, instance.get_typed_func(store, self.count_chunks)?, memory))
            })?;
        // Rows are borrowed from the guest's memory, and charged for before they are copied.
        store.set_hostcall_fuel(usize::MAX);
        Ok(Box::new(WasmRunner {
            store,
            run,
            should_run,
            count_chunks,
            memory: memory.map(Box::new),
            viewed_bytes: 0,
            system,
            state: self.state.clone(),
        }))
    }

    fn package(&self) -> Option<&Arc<Package>> {
        Some(&self.package)
    }

    fn set_profile(&self, system: u32, profile: Option<Arc<Profile>>) {
        self.state.set_profile(system, profile);
    }
}

type MemoryExport = TypedFunc<(), (WasmList<u8>,)>;

struct WasmRunner {
    store: Store<Guest>,
    run: TypedFunc<(u32, u32, f32), ()>,
    should_run: TypedFunc<(u32, f32), (bool,)>,
    count_chunks: TypedFunc<(u32, f32), (u32,)>,
    memory: Option<Box<MemoryExport>>,
    /// How much memory the instance had when `memory` was last called.
    viewed_bytes: u64,
    system: u32,
    state: Arc<PluginState>,
}

impl WasmRunner {
    /// A component's memory can be reached only through a list that it has passed. So an interpreter
    /// passes all of it, and again whenever it has grown.
    #[inline]
    fn view_memory(&mut self) -> wasmtime::Result<()> {
        if let Some(memory) = &self.memory
            && self.viewed_bytes != self.store.data().memory.used()
        {
            self.viewed_bytes = self.store.data().memory.used();
            self.store.set_epoch_deadline(u32::MAX.into());
            self.store.set_fuel(MEMORY_EXPORT_FUEL)?;
            self.store.data_mut().script_memory = Some(memory.call(&mut self.store, ())?.0);
        }
        Ok(())
    }

    #[cold]
    fn call_profiled(&mut self, call: Call) -> (Call, Result<u32, Box<Failure>>) {
        let Some(profile) = self.state.profile_of(self.system) else { return self.call(call) };
        let start = Instant::now();
        self.store.data_mut().sampling =
            Some(Sampling::new(profile.clone(), self.state.ticker.clone()).into());
        let result = self.call(call);
        self.store.data_mut().sampling = None;
        profile.add_time(start.elapsed());
        result
    }

    #[inline]
    fn call(&mut self, call: Call) -> (Call, Result<u32, Box<Failure>>) {
        let (entry, system, rows, dt) =
            (call.entry(), self.system, call.rows() as u32, call.dt() as f32);
        let armed = self.view_memory().and_then(|()| Guest::arm(&mut self.store, call.quota()));
        self.store.data_mut().call = Some(call);
        let result = armed.and_then(|()| match entry {
            EntryPoint::Run => self.run.call(&mut self.store, (system, rows, dt)).map(|()| 0),
            EntryPoint::ShouldRun => {
                self.should_run.call(&mut self.store, (system, dt)).map(|(yes,)| yes.into())
            }
            EntryPoint::CountChunks => {
                self.count_chunks.call(&mut self.store, (system, dt)).map(|(chunks,)| chunks)
            }
        });
        let quota =
            |guest: &Guest| guest.call.as_ref().expect("imports put the call back").quota().clone();
        let result = Guest::conclude(&mut self.store, result, quota).map_err(Box::new);
        let call = self.store.data_mut().call.take().expect("imports put the call back");

        let charged = call
            .charge_fuel(call.quota().call_fuel.saturating_sub(self.store.get_fuel().unwrap_or(0)))
            .map_err(Box::new);
        (call, result.and_then(|answer| charged.map(|()| answer)))
    }
}

impl Runner for WasmRunner {
    fn memory(&self) -> u64 {
        self.store.data().memory.used()
    }

    fn is_over_memory_limit(&self) -> bool {
        self.store.data().memory.is_over_limit()
    }

    fn run(&mut self, call: Call) -> (Call, Result<u32, Box<Failure>>) {
        if self.state.is_profiled() { self.call_profiled(call) } else { self.call(call) }
    }
}
