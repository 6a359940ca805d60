//! The interfaces that a running system imports.
//!
//! They are written by hand because generated bindings would copy every list into a new `Vec`.
//! Here lists from the guest are borrowed from its memory, and lists to it are shared buffers.

use std::sync::Arc;

use wasmtime::{
    Result, StoreContext, StoreContextMut,
    component::{ComponentNamedList, Lift, Linker, LinkerInstance, Lower, WasmList, WasmStr},
};

use super::{enums::wit_enum, failure::MAX_BACKTRACE, guest::Guest, interface::interface};
use crate::{
    data::{schema::Entity, world::SearchLimits},
    systems::api::{
        Call, Failure, FaultKind, FetchKind, Fetched, KeyRange, Neighbourhoods, Removals, Request,
        Severity,
    },
    timing::overload::Level,
    util::text::printable,
};

type Context<'a> = StoreContextMut<'a, Guest>;
type Ids = WasmList<u64>;
type Bytes = WasmList<u8>;

pub(super) fn define(linker: &mut Linker<Guest>) -> Result<()> {
    define_context(linker)?;
    define_data(linker)?;
    define_cache(linker)?;
    define_indexes(linker)?;
    define_space(linker)?;
    define_events(linker)?;
    define_timers(linker)?;
    define_commands(linker)?;
    define_players(linker)?;
    define_services(linker)?;
    define_assets(linker)?;
    define_logging(linker)
}

/// One interface, whose functions a profile shows as the host's work.
struct Imports<'a> {
    name: &'static str,
    instance: LinkerInstance<'a, Guest>,
}

impl<'a> Imports<'a> {
    fn of(linker: &'a mut Linker<Guest>, name: &'static str) -> Result<Self> {
        Ok(Self { name, instance: linker.instance(&interface(name))? })
    }

    fn func_wrap<P, R>(
        &mut self,
        name: &str,
        function: impl Fn(Context<'_>, P) -> Result<R> + Send + Sync + 'static,
    ) -> Result<()>
    where
        P: ComponentNamedList + Lift + 'static,
        R: ComponentNamedList + Lower + 'static,
    {
        let shown: Arc<str> = format!("{}.{name}", self.name).into();
        self.instance.func_wrap(name, move |store: Context<'_>, parameters: P| {
            if store.data().sampling.is_none() {
                return function(store, parameters);
            }
            Guest::profile_import(store, &shown, |store| function(store, parameters))
        })
    }
}

#[cold]
fn not_running() -> Failure {
    Failure::of(
        FaultKind::Access,
        "it reached for the world while no system was running; do that in a system",
    )
}

#[inline]
fn call<'a>(store: &'a mut Context<'_>) -> Result<&'a mut Call, Failure> {
    store.data_mut().call.as_mut().ok_or_else(not_running)
}

/// Lends out the call together with the guest's memory.
#[inline]
fn with_memory<R>(
    mut store: Context<'_>,
    action: impl FnOnce(&mut Call, &Context<'_>) -> Result<R>,
) -> Result<R> {
    let mut call = store.data_mut().call.take().ok_or_else(not_running)?;
    let result = action(&mut call, &store);
    store.data_mut().call = Some(call);
    result
}

fn ids<'a>(list: &Ids, memory: impl Into<StoreContext<'a, Guest>>) -> &'a [Entity] {
    bytemuck::cast_slice(list.as_le_slice(memory))
}

wit_enum!(WitLevel => Level {
    Normal = "normal",
    SystemThrottling = "system-throttling",
    ScopeReduction = "scope-reduction",
    TickRateModulation = "tick-rate-modulation",
    PlayerShedding = "player-shedding"
});

fn define_context(linker: &mut Linker<Guest>) -> Result<()> {
    let mut context = Imports::of(linker, "context")?;
    macro_rules! getters {
        ($($name:literal => |$call:ident| $value:expr,)*) => {$(
            context.func_wrap($name, |mut store: Context<'_>, (): ()| {
                let $call = call(&mut store)?;
                Ok(($value,))
            })?;
        )*};
    }
    getters! {
        "tick" => |call| call.moment().tick,
        "fixed-dt" => |call| call.moment().fixed_dt as f32,
        "real-time-ns" => |call| call.moment().real_time.as_nanos() as u64,
        "utc-us" => |call| call.moment().utc.as_micros() as u64,
        "overload-level" => |call| WitLevel::from(call.moment().load.level),
        "multiplier" => |call| call.moment().load.multiplier,
        "chunk" => |call| call.chunk(),
        "random-seed" => |call| call.random_seed(),
    }
    Ok(())
}

fn define_data(linker: &mut Linker<Guest>) -> Result<()> {
    let mut data = Imports::of(linker, "data")?;
    data.func_wrap("entities", |mut store: Context<'_>, (port,): (u32,)| {
        Ok((call(&mut store)?.entities(port)?,))
    })?;
    data.func_wrap("read-column", |mut store: Context<'_>, (port,): (u32,)| {
        Ok((call(&mut store)?.read_column(port)?,))
    })?;
    data.func_wrap("write-column", |store, (port, rows): (u32, Bytes)| {
        with_memory(store, |call, memory| Ok(call.write_column(port, rows.as_le_slice(memory))?))
    })?;
    data.func_wrap("count", |mut store: Context<'_>, (port,): (u32,)| {
        Ok((call(&mut store)?.count(port)? as u32,))
    })?;
    data.func_wrap("presence", |mut store: Context<'_>, (port,): (u32,)| {
        Ok((call(&mut store)?.presence(port)?,))
    })?;
    data.func_wrap("get", |store, (port, entities): (u32, Ids)| {
        with_memory(store, |call, memory| Ok((call.get(port, ids(&entities, memory))?,)))
    })?;
    data.func_wrap("set", |store, (port, entities, rows): (u32, Ids, Bytes)| {
        with_memory(store, |call, memory| {
            Ok((call.set(port, ids(&entities, memory), rows.as_le_slice(memory))?,))
        })
    })?;
    data.func_wrap("read-value", |mut store: Context<'_>, (port,): (u32,)| {
        Ok((call(&mut store)?.read_value(port)?,))
    })?;
    data.func_wrap("write-value", |store, (port, row): (u32, Bytes)| {
        with_memory(store, |call, memory| Ok(call.write_value(port, row.as_le_slice(memory))?))
    })
}

wit_enum!(WitFetchKind => FetchKind { Missing = "missing", Row = "row", Block = "block" });

fn define_cache(linker: &mut Linker<Guest>) -> Result<()> {
    let mut cache = Imports::of(linker, "cache")?;
    cache.func_wrap("fetch", |mut store: Context<'_>, (port, entity): (u32, u64)| {
        let Guest { call, caches, memory, .. } = store.data_mut();
        let call = call.as_mut().ok_or_else(not_running)?;
        let Fetched { kind, bytes } =
            call.fetch(caches, port, Entity(entity), memory.room_for_cache())?;
        if kind == FetchKind::Block {
            memory.note_cache();
        }
        Ok(((WitFetchKind::from(kind), bytes),))
    })?;
    cache.func_wrap("is-valid", |mut store: Context<'_>, (port,): (u32,)| {
        let Guest { call, caches, .. } = store.data_mut();
        Ok((call.as_ref().ok_or_else(not_running)?.is_cache_valid(caches, port)?,))
    })?;
    cache.func_wrap("count-reads", |mut store: Context<'_>, (port, count): (u32, u32)| {
        let Guest { call, caches, .. } = store.data_mut();
        Ok(call.as_ref().ok_or_else(not_running)?.count_reads(caches, port, count)?)
    })
}

fn define_indexes(linker: &mut Linker<Guest>) -> Result<()> {
    let mut indexes = Imports::of(linker, "indexes")?;
    indexes.func_wrap(
        "find",
        |store, (port, low, high, descending, limit): (u32, Bytes, Bytes, bool, u32)| {
            with_memory(store, |call, memory| {
                let (low, high) = (low.as_le_slice(memory), high.as_le_slice(memory));
                Ok((call.find(port, KeyRange { low, high, descending, limit })?,))
            })
        },
    )?;
    indexes.func_wrap("get", |store, (port, key): (u32, Bytes)| {
        with_memory(store, |call, memory| {
            Ok((call.holder(port, key.as_le_slice(memory))?.unwrap_or_default().0,))
        })
    })
}

fn define_space(linker: &mut Linker<Guest>) -> Result<()> {
    // The interface has no records, so that it can grow.
    let as_tuple = |Neighbourhoods { ends, ids, offsets, rows }| (ends, ids, offsets, rows);
    type Points = WasmList<(f64, f64, f64)>;
    let mut space = Imports::of(linker, "space")?;
    space.func_wrap(
        "around",
        move |store, (port, entities, radius, limit): (u32, Ids, f64, u32)| {
            with_memory(store, |call, memory| {
                let found =
                    call.around(port, ids(&entities, memory), SearchLimits { radius, limit })?;
                Ok((as_tuple(found),))
            })
        },
    )?;
    space.func_wrap(
        "near",
        move |mut store: Context<'_>,
              (port, realm, points, radius, limit): (u32, u64, Points, f64, u32)| {
            let mut call = store.data_mut().call.take().ok_or_else(not_running)?;
            let found = points.iter(&mut store).map(|points| {
                // Any bytes are floats, so lifting one cannot fail.
                call.near(
                    port,
                    Entity(realm),
                    points.map(|point| point.unwrap_or_default().into()),
                    SearchLimits { radius, limit },
                )
            });
            store.data_mut().call = Some(call);
            Ok((as_tuple(found??),))
        },
    )
}

fn define_events(linker: &mut Linker<Guest>) -> Result<()> {
    let mut events = Imports::of(linker, "events")?;
    events.func_wrap("take", |mut store: Context<'_>, (port,): (u32,)| {
        Ok((call(&mut store)?.take_events(port)?,))
    })?;
    events.func_wrap("peek", |mut store: Context<'_>, (port,): (u32,)| {
        Ok((call(&mut store)?.peek_events(port)?,))
    })?;
    events.func_wrap("dropped", |mut store: Context<'_>, (port,): (u32,)| {
        Ok((call(&mut store)?.dropped_events(port)?,))
    })?;
    events.func_wrap("take-removed", |mut store: Context<'_>, (port,): (u32,)| {
        let Removals { ids, despawned, rows } = call(&mut store)?.take_removed(port)?;
        Ok(((ids, despawned, rows),))
    })?;
    events.func_wrap("revise", |store, (port, rows, cancelled): (u32, Bytes, Bytes)| {
        with_memory(store, |call, memory| {
            Ok(call.revise(port, rows.as_le_slice(memory), cancelled.as_le_slice(memory))?)
        })
    })?;
    events.func_wrap("emit", |store, (port, count, rows): (u32, u32, Bytes)| {
        with_memory(store, |call, memory| Ok(call.emit(port, count, rows.as_le_slice(memory))?))
    })
}

fn define_timers(linker: &mut Linker<Guest>) -> Result<()> {
    let mut timers = Imports::of(linker, "timers")?;
    timers.func_wrap("start", |store, (port, seconds, row): (u32, f64, Bytes)| {
        with_memory(store, |call, memory| {
            Ok((call.start_timer(port, seconds, row.as_le_slice(memory))?.0,))
        })
    })?;
    timers.func_wrap("cancel", |mut store: Context<'_>, (port, timer): (u32, u64)| {
        Ok(call(&mut store)?.cancel_timer(port, Entity(timer))?)
    })
}

fn define_commands(linker: &mut Linker<Guest>) -> Result<()> {
    let mut commands = Imports::of(linker, "commands")?;
    commands.func_wrap("spawn", |store, (port, count, columns): (u32, u32, Bytes)| {
        let ids = with_memory(store, |call, memory| {
            Ok(call.spawn(port, count, columns.as_le_slice(memory))?)
        })?;
        Ok(((ids.first, ids.step),))
    })?;
    commands.func_wrap("insert", |store, (port, entities, rows): (u32, Ids, Bytes)| {
        with_memory(store, |call, memory| {
            Ok(call.insert(port, ids(&entities, memory), rows.as_le_slice(memory))?)
        })
    })?;
    commands.func_wrap("remove", |store, (port, entities): (u32, Ids)| {
        with_memory(store, |call, memory| Ok(call.remove(port, ids(&entities, memory))?))
    })?;
    commands.func_wrap("despawn", |store, (port, entities): (u32, Ids)| {
        with_memory(store, |call, memory| Ok(call.despawn(port, ids(&entities, memory))?))
    })?;
    commands.func_wrap("next-ids", |mut store: Context<'_>, (): ()| {
        let ids = call(&mut store)?.next_ids()?;
        Ok(((ids.first, ids.step),))
    })?;
    commands.func_wrap("submit", |store, (buffer,): (Bytes,)| {
        with_memory(store, |call, memory| Ok(call.submit(buffer.as_le_slice(memory))?))
    })
}

fn define_players(linker: &mut Linker<Guest>) -> Result<()> {
    let mut players = Imports::of(linker, "players")?;
    players.func_wrap("send", |store, (port, to, message): (u32, Ids, Bytes)| {
        with_memory(store, |call, memory| {
            Ok(call.send(port, Some(ids(&to, memory)), message.as_le_slice(memory))?)
        })
    })?;
    players.func_wrap("broadcast", |store, (port, message): (u32, Bytes)| {
        with_memory(store, |call, memory| Ok(call.send(port, None, message.as_le_slice(memory))?))
    })?;
    players.func_wrap("kick", |store, (port, player, message): (u32, u64, WasmStr)| {
        with_memory(store, |call, memory| {
            Ok(call.kick(port, Entity(player), &message.to_str(memory)?)?)
        })
    })?;
    players.func_wrap(
        "block-drain",
        |mut store: Context<'_>, (port, player, blocked): (u32, u64, bool)| {
            Ok(call(&mut store)?.block_drain(port, Entity(player), blocked)?)
        },
    )?;
    players.func_wrap(
        "transfer",
        |store, (port, player, shard, data): (u32, u64, WasmStr, WasmStr)| {
            with_memory(store, |call, memory| {
                Ok(call.transfer(
                    port,
                    Entity(player),
                    &shard.to_str(memory)?,
                    &data.to_str(memory)?,
                )?)
            })
        },
    )
}

fn define_services(linker: &mut Linker<Guest>) -> Result<()> {
    type Arguments = (u32, WasmStr, WasmStr, Bytes, u64, u32);
    Imports::of(linker, "services")?.func_wrap(
        "ask",
        |store, (port, method, path, body, subject, tag): Arguments| {
            with_memory(store, |call, memory| {
                let (method, path) = (method.to_str(memory)?, path.to_str(memory)?);
                Ok((call.ask(
                    port,
                    Request { method: &method, path: &path, body: body.as_le_slice(memory) },
                    Entity(subject),
                    tag,
                )?,))
            })
        },
    )
}

fn define_assets(linker: &mut Linker<Guest>) -> Result<()> {
    let mut assets = Imports::of(linker, "assets")?;
    assets.func_wrap("size", |store, (name,): (WasmStr,)| {
        with_memory(store, |call, memory| {
            Ok((call.assets().get(&name.to_str(memory)?).map(|it| it.len() as u64),))
        })
    })?;
    assets.func_wrap("read", |store, (name, offset, length): (WasmStr, u64, u32)| {
        with_memory(store, |call, memory| {
            Ok((call.read_asset(&name.to_str(memory)?, offset, length)?,))
        })
    })
}

wit_enum!(WitSeverity => Severity { Debug = "debug", Info = "info", Warn = "warn", Error = "error" });

fn define_logging(linker: &mut Linker<Guest>) -> Result<()> {
    let mut logging = Imports::of(linker, "logging")?;
    logging.func_wrap(
        "log",
        |store: Context<'_>, (severity, message): (WitSeverity, WasmStr)| {
            store.data().log(severity.into(), &message.to_str(&store)?);
            Ok(())
        },
    )?;
    logging.func_wrap("fail", |store: Context<'_>, (message,): (WasmStr,)| -> Result<()> {
        Err(Failure::from_text(FaultKind::Panic, &message.to_str(&store)?).into())
    })?;
    logging.func_wrap("fail-with-stack", fail_with_stack)
}

fn fail_with_stack(
    mut store: Context<'_>,
    (message, frames): (WasmStr, WasmList<WasmStr>),
) -> Result<()> {
    let mut failure = Failure::from_text(FaultKind::Panic, &message.to_str(&store)?);
    let frames = frames.iter(&mut store)?.take(MAX_BACKTRACE).collect::<Result<Vec<_>>>()?;
    for frame in frames {
        failure.backtrace.push(printable(&frame.to_str(&store)?, 200).into_owned());
    }
    Err(failure.into())
}
