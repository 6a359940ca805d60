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

    fn pollable_for(&mut self, deadline: u64) -> Result<Pollable> {
        // Only its deadline is ever looked at, so any source serves.
        let source = self.wasi.table.push(ClosedInputStream)?;
        let pollable = subscribe(&mut self.wasi.table, source)?;
        self.wasi.clock.deadlines.insert(pollable.rep(), deadline);
        Ok(pollable)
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
        Ok(self.nanos().saturating_add(self.wasi.clock.monotonic_start))
    }

    fn resolution(&mut self) -> Result<u64> {
        Ok(1)
    }

    fn subscribe_instant(&mut self, deadline: u64) -> Result<Pollable> {
        self.pollable_for(deadline.saturating_sub(self.wasi.clock.monotonic_start))
    }

    fn subscribe_duration(&mut self, wait: u64) -> Result<Pollable> {
        self.pollable_for(self.nanos().saturating_add(wait))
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crate::{
        config::{Limits, Rules, WasmSettings},
        plugins::wasm::{Canceller, Compiler, Source, Terms},
        systems::api::Quota,
        util::digest::Digest,
    };

    /// Each of its instances traps as it starts, unless the clock shows `nanos` and a wait until
    /// then is over, but not one until just after.
    fn expecting(nanos: u64) -> Arc<[u8]> {
        let text = format!(
            r#"(component
  (import "wasi:io/poll@0.2.0" (instance $poll
    (export "pollable" (type $pollable (sub resource)))
    (export "[method]pollable.ready" (func (param "self" (borrow $pollable)) (result bool)))))
  (alias export $poll "pollable" (type $pollable))
  (import "wasi:clocks/monotonic-clock@0.2.0" (instance $clock
    (export "now" (func (result u64)))
    (export "subscribe-instant" (func (param "when" u64) (result (own $pollable))))))
  (core func $now (canon lower (func $clock "now")))
  (core func $at (canon lower (func $clock "subscribe-instant")))
  (core func $ready (canon lower (func $poll "[method]pollable.ready")))
  (core module $code
    (import "" "now" (func $now (result i64)))
    (import "" "at" (func $at (param i64) (result i32)))
    (import "" "ready" (func $ready (param i32) (result i32)))
    (func $check
      (if (i64.ne (call $now) (i64.const {nanos})) (then unreachable))
      (if (i32.eqz (call $ready (call $at (call $now)))) (then unreachable))
      (if (call $ready (call $at (i64.add (call $now) (i64.const 1)))) (then unreachable)))
    (start $check)
    (func (export "declare"))
    (func (export "run") (param i32 i32 f32))
    (func (export "ask") (param i32 f32) (result i32) (i32.const 1)))
  (core instance $code (instantiate $code
    (with "" (instance (export "now" (func $now)) (export "at" (func $at)) (export "ready" (func $ready))))))
  (func $declare (canon lift (core func $code "declare")))
  (func $run (param "system" u32) (param "rows" u32) (param "dt" f32) (canon lift (core func $code "run")))
  (func $should (param "system" u32) (param "dt" f32) (result bool) (canon lift (core func $code "ask")))
  (func $count (param "system" u32) (param "dt" f32) (result u32) (canon lift (core func $code "ask")))
  (instance $systems
    (export "declare" (func $declare)) (export "run" (func $run))
    (export "should-run" (func $should)) (export "count-chunks" (func $count)))
  (export "tickwright:plugin/systems@1.0.0" (instance $systems)))"#
        );
        wat::parse_str(text).unwrap().into()
    }

    #[test]
    fn the_monotonic_clock_starts_at_one_second_but_at_zero_for_an_old_recording() {
        let compiler = Compiler::new(&WasmSettings::default(), None).unwrap();
        let limits = Limits::default();
        for (rules, other, nanos) in
            [(Rules::Present, Rules::Format1, 1_000_000_000), (Rules::Format1, Rules::Present, 0)]
        {
            let (bytes, terms) =
                (expecting(nanos), Terms { limits: limits.clone(), rules, sandbox: None });
            let source = Source {
                plugin: "clock".into(),
                sha256: Digest::of(&bytes),
                bytes,
                terms,
                yields: false,
            };
            let (_, program) = compiler.load(&source, &Canceller::default()).unwrap();
            let starts = |rules| program.instantiate(0, &Quota::new(&limits, rules, None)).is_ok();
            assert!(starts(rules) && !starts(other));
        }
    }
}
