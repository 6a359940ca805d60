//! A compiled plugin and its instances.

use std::sync::Arc;

use wasmtime::{
    Store,
    component::{Component, ComponentExportIndex, Instance, InstancePre, Linker, TypedFunc},
};

use super::{
    draft::Draft,
    guest::{Guest, PluginUsage},
    interface::interface,
    timer::Ticker,
    wasi,
};
use crate::{
    config::Limits,
    systems::api::{Call, EntryPoint, Failure, Program, Quota, Runner, SystemSpec},
};

/// The most that one host call may carry while a plugin declares, when it is all copied.
const MAX_DECLARATION_CALL_BYTES: usize = 2 << 20;

pub(super) struct WasmProgram {
    linked: InstancePre<Guest>,
    declare: ComponentExportIndex,
    run: ComponentExportIndex,
    should_run: ComponentExportIndex,
    count_chunks: ComponentExportIndex,
    ticker: Arc<Ticker>,
    usage: Arc<PluginUsage>,
}

impl WasmProgram {
    pub(super) fn new(
        plugin: &str,
        linker: &Linker<Guest>,
        component: &Component,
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
        wasi::linker::define(&mut linker, component)?;
        Ok(Self {
            usage: PluginUsage::new(plugin),
            linked: linker.instantiate_pre(component)?,
            declare: export("declare")?,
            run: export("run")?,
            should_run: export("should-run")?,
            count_chunks: export("count-chunks")?,
            ticker,
        })
    }

    /// Makes an instance within the limits of an ordinary call, and passes its store to `then`.
    fn start<T>(
        &self,
        system: Option<u32>,
        quota: &Quota,
        then: impl FnOnce(&mut Store<Guest>, Instance) -> wasmtime::Result<T>,
    ) -> Result<(Store<Guest>, T), Failure> {
        let mut store = Guest::new_store(self.linked.engine(), &self.usage, system, quota);
        let instance =
            Guest::arm(&mut store, quota).and_then(|()| self.linked.instantiate(&mut store));
        let result = instance.and_then(|instance| then(&mut store, instance));
        store.data_mut().conclude(result, |_| quota.clone()).map(|made| (store, made))
    }

    pub(super) fn declare(&self, limits: &Limits) -> Result<Vec<SystemSpec>, Failure> {
        let quota = Quota::new(limits, None);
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
        let (mut store, (run, should_run, count_chunks)) =
            self.start(Some(system), quota, |store, instance| {
                let run = instance.get_typed_func(&mut *store, self.run)?;
                let should_run = instance.get_typed_func(&mut *store, self.should_run)?;
                Ok((run, should_run, instance.get_typed_func(store, self.count_chunks)?))
            })?;
        // Rows are borrowed from the guest's memory, and charged for before they are copied.
        store.set_hostcall_fuel(usize::MAX);
        Ok(Box::new(WasmRunner {
            store,
            run,
            should_run,
            count_chunks,
            system,
            _ticker: self.ticker.clone(),
        }))
    }
}

struct WasmRunner {
    store: Store<Guest>,
    run: TypedFunc<(u32, u32, f32), ()>,
    should_run: TypedFunc<(u32, f32), (bool,)>,
    count_chunks: TypedFunc<(u32, f32), (u32,)>,
    system: u32,
    _ticker: Arc<Ticker>,
}

impl Runner for WasmRunner {
    fn memory(&self) -> u64 {
        self.store.data().memory.used()
    }

    fn is_over_memory_limit(&self) -> bool {
        self.store.data().memory.is_over_limit()
    }

    fn run(&mut self, call: Call) -> (Call, Result<u32, Box<Failure>>) {
        let (entry, system, rows, dt) =
            (call.entry(), self.system, call.rows() as u32, call.dt() as f32);
        let armed = Guest::arm(&mut self.store, call.quota());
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
        let result = self.store.data_mut().conclude(result, quota).map_err(Box::new);
        let call = self.store.data_mut().call.take().expect("imports put the call back");

        let charged = call
            .charge_fuel(call.quota().call_fuel - self.store.get_fuel().unwrap_or(0))
            .map_err(Box::new);
        (call, result.and_then(|answer| charged.map(|()| answer)))
    }
}
