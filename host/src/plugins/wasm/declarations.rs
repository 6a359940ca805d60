//! The builders through which a plugin declares its systems.

use std::sync::Arc;

use wasmtime::{
    Result, StoreContextMut,
    component::{ComponentNamedList, Lift, Linker, LinkerInstance, ResourceType},
};

use super::{
    draft::{Draft, SystemHandle, ViewHandle, excess},
    enums::wit_enum,
    guest::Guest,
    interface::interface,
};
use crate::{
    config::{Deferral, Priority, RealmRate},
    data::schema::{
        Audience, DataKind, HookFallback, HookPolicy, MAX_FIELDS, MAX_INDEXES, MAX_RENAMES, Rename,
        View,
    },
    systems::api::{Failure, FaultKind, MAX_ORDERINGS, Mode, SystemSpec, Usage},
    util::text::MAX_NAME_BYTES,
};

type Context<'a> = StoreContextMut<'a, Guest>;

wit_enum!(WitKind => DataKind { Component = "component", Resource = "resource", Event = "event", Settings = "settings" });
wit_enum!(WitAudience => Audience { Nobody = "nobody", Owner = "owner", Nearby = "nearby", Everybody = "everybody" });
wit_enum!(WitHookFallback => HookFallback { Pass = "pass", Drop = "drop" });
wit_enum!(WitMode => Mode { Read = "read", Snapshot = "snapshot", Write = "write" });
wit_enum!(WitPriority => Priority { Critical = "critical", High = "high", Normal = "normal", Low = "low" });
wit_enum!(WitDeferral => Deferral { RoundRobin = "round-robin", Drop = "drop" });
wit_enum!(WitRealmRate => RealmRate { Follow = "follow", Full = "full" });

pub(super) fn define(linker: &mut Linker<Guest>) -> Result<()> {
    let mut declarations = linker.instance(&interface("declarations"))?;
    define_view(&mut declarations)?;
    define_replication(&mut declarations)?;
    define_options(&mut declarations)?;
    define_accesses(&mut declarations)
}

fn function<P, R>(
    interface: &mut LinkerInstance<'_, Guest>,
    name: &str,
    body: impl Fn(&mut Draft, P) -> Result<R> + Send + Sync + 'static,
) -> Result<()>
where
    P: ComponentNamedList + Lift + 'static,
    R: ComponentNamedList + wasmtime::component::Lower + 'static,
{
    interface.func_wrap(name, move |mut store: Context<'_>, arguments: P| {
        let late = || Failure::of(FaultKind::Access, "it declared something outside `declare`");
        body(store.data_mut().draft.as_deref_mut().ok_or_else(late)?, arguments)
    })
}

fn define_view(it: &mut LinkerInstance<'_, Guest>) -> Result<()> {
    it.resource("view", ResourceType::host::<View>(), |_, _| Ok(()))?;
    function(it, "[constructor]view", |draft, (kind, name, row_bytes): (WitKind, String, u32)| {
        draft.weigh(name.len())?;
        draft
            .views
            .push(Arc::new(View { row_bytes: row_bytes as usize, ..View::new(kind.into(), name) }));
        Ok((ViewHandle::new_own(draft.views.len() as u32 - 1),))
    })?;
    function(
        it,
        "[method]view.define",
        |draft, (view, name, ty, offset, default): (ViewHandle, String, String, u32, Vec<u8>)| {
            draft.add_field(&view, name, &ty, offset, Some(default))
        },
    )?;
    function(
        it,
        "[method]view.require",
        |draft, (view, name, ty, offset): (ViewHandle, String, String, u32)| {
            draft.add_field(&view, name, &ty, offset, None)
        },
    )?;
    function(
        it,
        "[method]view.renamed-from",
        |draft, (view, name, former): (ViewHandle, String, String)| {
            draft.weigh(name.len() + former.len())?;
            let renames = &mut draft.view_mut(&view).renames;
            if renames.len() == MAX_RENAMES {
                return Err(excess(format_args!(
                    "a view with more than {MAX_RENAMES} renames; drop the oldest"
                ))
                .into());
            }
            renames.push(Rename { name, former });
            Ok(())
        },
    )?;
    function(
        it,
        "[method]view.index",
        |draft, (view, name, unique): (ViewHandle, String, bool)| {
            draft.weigh(name.len())?;
            let indexes = &mut draft.view_mut(&view).indexes;
            if indexes.len() > MAX_INDEXES {
                return Err(excess(format_args!(
                    "a view with more than {MAX_INDEXES} indexes; split it"
                ))
                .into());
            }
            *indexes.entry(clip(&name).to_owned()).or_default() |= unique;
            Ok(())
        },
    )?;
    function(
        it,
        "[method]view.allow-hooks",
        |draft, (view, fallback, wait_ticks): (ViewHandle, WitHookFallback, u32)| {
            draft.view_mut(&view).hooks =
                Some(HookPolicy { fallback: fallback.into(), wait_ticks });
            Ok(())
        },
    )?;
    function(it, "[method]view.require-name", |draft, (view,): (ViewHandle,)| {
        draft.view_mut(&view).requires_name = true;
        Ok(())
    })
}

fn define_replication(it: &mut LinkerInstance<'_, Guest>) -> Result<()> {
    function(
        it,
        "[method]view.replicate",
        |draft, (view, name, audience): (ViewHandle, String, WitAudience)| {
            draft.weigh(name.len())?;
            let audiences = &mut draft.view_mut(&view).replication.audiences;
            if audiences.len() > MAX_FIELDS {
                return Err(excess("more audiences than a view can have fields; drop some").into());
            }
            audiences.insert(clip(&name).to_owned(), audience.into());
            Ok(())
        },
    )?;
    function(
        it,
        "[method]view.precision",
        |draft, (view, name, step): (ViewHandle, String, f64)| {
            draft.weigh(name.len())?;
            let precisions = &mut draft.view_mut(&view).replication.precisions;
            if precisions.len() > MAX_FIELDS {
                return Err(excess("more precisions than a view can have fields; drop some").into());
            }
            precisions.insert(clip(&name).to_owned(), step);
            Ok(())
        },
    )?;
    function(it, "[method]view.importance", |draft, (view, importance): (ViewHandle, f64)| {
        draft.view_mut(&view).replication.importance = Some(importance);
        Ok(())
    })?;
    function(it, "[method]view.about", |draft, (view, name): (ViewHandle, String)| {
        draft.weigh(name.len())?;
        draft.view_mut(&view).replication.about = Some(clip(&name).to_owned());
        Ok(())
    })?;
    function(it, "[method]view.persist", |draft, (view,): (ViewHandle,)| {
        draft.view_mut(&view).persists = true;
        Ok(())
    })?;
    function(it, "[method]view.durable", |draft, (view,): (ViewHandle,)| {
        draft.view_mut(&view).is_durable = true;
        Ok(())
    })?;
    function(it, "[method]view.from-clients", |draft, (view,): (ViewHandle,)| {
        draft.view_mut(&view).replication.is_command = true;
        Ok(())
    })
}

fn define_options(it: &mut LinkerInstance<'_, Guest>) -> Result<()> {
    it.resource("system", ResourceType::host::<SystemSpec>(), |_, _| Ok(()))?;
    function(it, "[constructor]system", |draft, (name,): (String,)| {
        if draft.systems.len() == draft.max_systems {
            let limit = draft.max_systems;
            return Err(excess(format_args!(
                "more than {limit} systems; split it, or raise `limits.systems_per_plugin`"
            ))
            .into());
        }
        draft.weigh(name.len())?;
        draft.systems.push(SystemSpec { name, ..SystemSpec::default() });
        Ok((SystemHandle::new_own(draft.systems.len() as u32 - 1),))
    })?;

    macro_rules! options {
        ($($name:literal => $method:ident($($argument:ident: $ty:ty => $value:expr),*),)*) => {$(
            function(it, concat!("[method]system.", $name), |draft, (system, $($argument,)*): (SystemHandle, $($ty,)*)| {
                let spec = draft.systems[system.rep() as usize].$method($($value),*);
                if spec.orderings().count().max(spec.realms.len()) > MAX_ORDERINGS {
                    return Err(excess(format_args!("more than {MAX_ORDERINGS} orderings or realms in one system; name fewer")).into());
                }
                Ok(())
            })?;
        )*};
    }
    options! {
        "source" => source(file: String => &file, line: u32 => line, function: String => &function),
        "priority" => priority(priority: WitPriority => priority.into()),
        "can-shed" => can_shed(),
        "tick-divisor" => tick_divisor(divisor: u32 => divisor),
        "throttled-tick-divisor" => throttled_tick_divisor(divisor: u32 => divisor),
        "tick-offset" => tick_offset(offset: u32 => offset),
        "entity-budget" => entity_budget(entities: u32 => entities),
        "deferral" => deferral(deferral: WitDeferral => deferral.into()),
        "startup" => startup(),
        "migration" => migration(),
        "validator" => validator(),
        "fuel-budget" => fuel_budget(fuel: u64 => fuel),
        "parallel" => parallel(),
        "chunks-per-worker" => chunks_per_worker(chunks: f64 => chunks),
        "min-chunk-size" => min_chunk_size(entities: u32 => entities),
        "pipeline" => pipeline(chunks: u32 => chunks),
        "predicate" => predicate(),
        "checkerboard" => checkerboard(),
        "tier" => tier(tier: u8 => tier),
        "cell-amortize" => cell_amortize(parts: u32 => parts),
        "realm" => realm(kind: String => clip(&kind)),
        "realm-rate" => realm_rate(rate: WitRealmRate => rate.into()),
        "phase" => phase(name: String => clip(&name)),
        "after" => after(other: String => clip(&other)),
        "before" => before(other: String => clip(&other)),
        "requires" => requires(other: String => clip(&other)),
    }
    Ok(())
}

/// Keeps enough of a name for validation to see that it is too long.
fn clip(name: &str) -> &str {
    &name[..name.floor_char_boundary(3 * MAX_NAME_BYTES)]
}

fn define_accesses(it: &mut LinkerInstance<'_, Guest>) -> Result<()> {
    macro_rules! accesses {
        ($($name:literal ($($argument:ident: $ty:ty),*) => $usage:expr, $views:expr;)*) => {$(
            function(it, concat!("[method]system.", $name), |draft, (system, $($argument,)*): (SystemHandle, $($ty,)*)| {
                draft.add_access(&system, $usage, &$views)
            })?;
        )*};
    }
    accesses! {
        "entities"() => Usage::Entities, [];
        "column"(view: ViewHandle, mode: WitMode, optional: bool) => Usage::Column { mode: mode.into(), optional }, [view];
        "with"(view: ViewHandle) => Usage::With, [view];
        "without"(view: ViewHandle) => Usage::Without, [view];
        "changed"(view: ViewHandle) => Usage::Changed, [view];
        "counts"() => Usage::Count, [];
        "all"(parts: u32) => Usage::All { parts: parts as usize }, [];
        "nearby"(view: ViewHandle, mode: WitMode) => Usage::Nearby(mode.into()), [view];
        "lookup"(view: ViewHandle, mode: WitMode) => Usage::Lookup(mode.into()), [view];
        "shared-resource"(view: ViewHandle, mode: WitMode) => Usage::Resource { mode: mode.into(), private: false }, [view];
        "private-resource"(view: ViewHandle) => Usage::Resource { mode: Mode::Write, private: true }, [view];
        "settings"(view: ViewHandle) => Usage::Settings, [view];
        "consumes"(view: ViewHandle, limit: u32) => Usage::Consume { limit }, [view];
        "emits"(view: ViewHandle) => Usage::Emit, [view];
        "hooks"(view: ViewHandle) => Usage::Hook, [view];
        "removed"(view: ViewHandle, limit: u32) => Usage::Removed { limit }, [view];
        "timers"(view: ViewHandle) => Usage::Timer, [view];
        "spawns"(views: Vec<ViewHandle>) => Usage::Spawn, views;
        "inserts"(view: ViewHandle) => Usage::Insert, [view];
        "removes"(view: ViewHandle) => Usage::Remove, [view];
        "despawns"() => Usage::Despawn, [];
        "messages"() => Usage::Messages, [];
        "door"() => Usage::Door, [];
    }
    function(
        it,
        "[method]system.index",
        |draft, (system, view, field): (SystemHandle, ViewHandle, String)| {
            let (usage, view) =
                Usage::index(View::clone(&draft.views[view.rep() as usize]), clip(&field));
            draft.views.push(view.into());
            draft.add_access(&system, usage, &[ViewHandle::new_own(draft.views.len() as u32 - 1)])
        },
    )?;
    function(it, "[method]system.asks", |draft, (system, service): (SystemHandle, String)| {
        draft.weigh(service.len())?;
        let services = &mut draft.systems[system.rep() as usize].services;
        services.push(clip(&service).to_owned());
        let usage = Usage::Ask { service: services.len() - 1 };
        draft.add_access(&system, usage, &[])
    })
}
