//! Clocks that show simulated time, and sleeps that move them instead of waiting.

use std::time::Duration;

use wasmtime::{
    Result, StoreContextMut,
    component::{Linker, Resource, ResourceType, WasmList},
};
use wasmtime_wasi::p2::{
    DynPollable,
    bindings::sync::{
        clocks::{monotonic_clock, wall_clock},
        io::poll::HostPollable,
    },
    pipe::ClosedInputStream,
    subscribe,
};

use crate::{
    plugins::wasm::{guest::Guest, wasi_state::WALL_CLOCK_START},
    systems::api::{Failure, FaultKind},
};

const MAX_POLLED: usize = 1024;

type Context<'a> = StoreContextMut<'a, Guest>;
type Pollable = Resource<DynPollable>;

impl Guest {
    fn nanos(&self) -> u64 {
        let moment = self.call.as_ref().map(|call| call.moment());
        let simulated = moment.map_or(0.0, |moment| moment.tick as f64 * moment.fixed_dt);
        ((simulated * 1e9).round() as u64).max(self.wasi.clock.woke_at)
    }

    fn deadline_of(&self, pollable: &Pollable) -> u64 {
        self.wasi.clock.deadlines.get(&pollable.rep()).copied().unwrap_or(0)
    }

    fn sleep_until(&mut self, deadline: u64) -> Result<(), Failure> {
        let (nap, clock) = (deadline.saturating_sub(self.nanos()), &mut self.wasi.clock);
        clock.slept = clock.slept.saturating_add(nap);
        clock.woke_at = clock.woke_at.max(deadline);
        let (slept, limit) = (Duration::from_nanos(clock.slept), self.time_limit);
        if slept > limit {
            let why = format_args!(
                "it slept for {slept:.1?}, and a call may take {limit:?}; to wait, count ticks or `dt`"
            );
            return Err(Failure::of(FaultKind::Time, why));
        }
        Ok(())
    }
}

fn datetime(time: Duration) -> wall_clock::Datetime {
    wall_clock::Datetime { seconds: time.as_secs(), nanoseconds: time.subsec_nanos() }
}

impl wall_clock::Host for Guest {
    fn now(&mut self) -> Result<wall_clock::Datetime> {
        Ok(datetime(WALL_CLOCK_START + Duration::from_nanos(self.nanos())))
    }

    fn resolution(&mut self) -> Result<wall_clock::Datetime> {
        Ok(datetime(Duration::from_nanos(1)))
    }
}

impl monotonic_clock::Host for Guest {
    fn now(&mut self) -> Result<u64> {
        Ok(self.nanos())
    }

    fn resolution(&mut self) -> Result<u64> {
        Ok(1)
    }

    fn subscribe_instant(&mut self, deadline: u64) -> Result<Pollable> {
        // Only its deadline is ever looked at, so any source serves.
        let source = self.wasi.table.push(ClosedInputStream)?;
        let pollable = subscribe(&mut self.wasi.table, source)?;
        self.wasi.clock.deadlines.insert(pollable.rep(), deadline);
        Ok(pollable)
    }

    fn subscribe_duration(&mut self, wait: u64) -> Result<Pollable> {
        self.subscribe_instant(self.nanos().saturating_add(wait))
    }
}

/// The generated binding of `poll` would copy a list of any length before its length could be checked.
pub(super) fn define_poll(linker: &mut Linker<Guest>) -> Result<()> {
    let mut it = linker.instance("wasi:io/poll@0.2.0")?;
    it.resource("pollable", ResourceType::host::<DynPollable>(), |mut store, handle| {
        let wasi = &mut store.data_mut().wasi;
        wasi.clock.deadlines.remove(&handle);
        HostPollable::drop(&mut wasi.table, Resource::new_own(handle))
    })?;
    it.func_wrap("[method]pollable.ready", |store: Context<'_>, (pollable,): (Pollable,)| {
        Ok((store.data().deadline_of(&pollable) <= store.data().nanos(),))
    })?;
    it.func_wrap("[method]pollable.block", |mut store: Context<'_>, (pollable,): (Pollable,)| {
        let deadline = store.data().deadline_of(&pollable);
        Ok(store.data_mut().sleep_until(deadline)?)
    })?;
    it.func_wrap("poll", poll)
}

fn poll(mut store: Context<'_>, (list,): (WasmList<Pollable>,)) -> Result<(Vec<u32>,)> {
    if !(1..=MAX_POLLED).contains(&list.len()) {
        let why = format_args!("it polled {} things at once; poll 1 to {MAX_POLLED}", list.len());
        return Err(Failure::of(FaultKind::Quota, why).into());
    }
    let pollables = list.iter(&mut store)?.collect::<Result<Vec<_>>>()?;
    let guest = store.data_mut();
    guest.sleep_until(pollables.iter().map(|it| guest.deadline_of(it)).min().unwrap_or(0))?;
    let ready = (0..).zip(&pollables).filter(|(_, it)| guest.deadline_of(it) <= guest.nanos());
    Ok((ready.map(|(index, _)| index).collect(),))
}
