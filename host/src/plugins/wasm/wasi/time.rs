//! Clocks that show simulated time, and sleeps that move them instead of waiting.

use std::time::Duration;

use wasmtime::{
    Result,
    component::{ComponentType, Lower, Resource, ResourceType, WasmList},
};

use super::types::{Context, Interface};
use crate::{
    plugins::wasm::guest::Guest,
    systems::api::{Failure, FaultKind},
};

/// Tick 0 by the wall clock, the start of 2000 UTC. Some libraries refuse dates near 1970.
const EPOCH: Duration = Duration::from_secs(946_684_800);
const MAX_POLLED: usize = 1024;

pub(super) struct Pollable;

impl Pollable {
    pub(super) fn ready() -> Resource<Self> {
        Resource::new_own(0)
    }
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct Datetime {
    seconds: u64,
    nanoseconds: u32,
}

impl From<Duration> for Datetime {
    fn from(time: Duration) -> Self {
        Self { seconds: time.as_secs(), nanoseconds: time.subsec_nanos() }
    }
}

impl Guest {
    fn now(&self) -> u64 {
        let moment = self.call.as_ref().map(|call| call.moment());
        let simulated = moment.map_or(0.0, |moment| moment.tick as f64 * moment.fixed_dt);
        ((simulated * 1e9).round() as u64).max(self.wasi.clock.woke_at)
    }

    fn subscribe(&mut self, deadline: u64) -> (Resource<Pollable>,) {
        let clock = &mut self.wasi.clock;
        clock.last_handle = clock.last_handle % u32::MAX + 1;
        clock.deadlines.insert(clock.last_handle, deadline);
        (Resource::new_own(clock.last_handle),)
    }

    fn deadline_of(&self, pollable: &Resource<Pollable>) -> u64 {
        self.wasi.clock.deadlines.get(&pollable.rep()).copied().unwrap_or(0)
    }

    fn sleep_until(&mut self, deadline: u64) -> Result<(), Failure> {
        let (nap, clock) = (deadline.saturating_sub(self.now()), &mut self.wasi.clock);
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

pub(super) fn define_pollable(it: &mut Interface<'_>, name: &str) -> Result<()> {
    it.resource(name, ResourceType::host::<Pollable>(), |mut store, handle| {
        store.data_mut().wasi.clock.deadlines.remove(&handle);
        Ok(())
    })
}

pub(super) fn define(it: &mut Interface<'_>, interface: &str, name: &str) -> Option<Result<()>> {
    type Handle = (Resource<Pollable>,);
    Some(match (interface, name) {
        ("clocks/wall-clock", "now") => it.func_wrap(name, |store: Context<'_>, (): ()| {
            Ok((Datetime::from(EPOCH + Duration::from_nanos(store.data().now())),))
        }),
        ("clocks/wall-clock", "resolution") => {
            it.func_wrap(name, |_, (): ()| Ok((Datetime::from(Duration::from_nanos(1)),)))
        }
        ("clocks/monotonic-clock", "now") => {
            it.func_wrap(name, |store: Context<'_>, (): ()| Ok((store.data().now(),)))
        }
        ("clocks/monotonic-clock", "resolution") => it.func_wrap(name, |_, (): ()| Ok((1u64,))),
        ("clocks/monotonic-clock", "subscribe-instant") => it
            .func_wrap(name, |mut store: Context<'_>, (when,): (u64,)| {
                Ok(store.data_mut().subscribe(when))
            }),
        ("clocks/monotonic-clock", "subscribe-duration") => {
            it.func_wrap(name, |mut store: Context<'_>, (wait,): (u64,)| {
                let when = store.data().now().saturating_add(wait);
                Ok(store.data_mut().subscribe(when))
            })
        }
        ("io/poll", "[method]pollable.ready") => {
            it.func_wrap(name, |store: Context<'_>, (pollable,): Handle| {
                Ok((store.data().deadline_of(&pollable) <= store.data().now(),))
            })
        }
        ("io/poll", "[method]pollable.block") => {
            it.func_wrap(name, |mut store: Context<'_>, (pollable,): Handle| {
                let deadline = store.data().deadline_of(&pollable);
                Ok(store.data_mut().sleep_until(deadline)?)
            })
        }
        ("io/poll", "poll") => it.func_wrap(name, poll),
        _ => return None,
    })
}

fn poll(mut store: Context<'_>, (list,): (WasmList<Resource<Pollable>>,)) -> Result<(Vec<u32>,)> {
    if !(1..=MAX_POLLED).contains(&list.len()) {
        let why = format_args!("it polled {} things at once; poll 1 to {MAX_POLLED}", list.len());
        return Err(Failure::of(FaultKind::Quota, why).into());
    }
    let pollables = list.iter(&mut store)?.collect::<Result<Vec<_>>>()?;
    let guest = store.data_mut();
    guest.sleep_until(pollables.iter().map(|it| guest.deadline_of(it)).min().unwrap_or(0))?;
    let ready = (0..).zip(&pollables).filter(|(_, it)| guest.deadline_of(it) <= guest.now());
    Ok((ready.map(|(index, _)| index).collect(),))
}
