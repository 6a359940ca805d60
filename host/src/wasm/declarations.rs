//! The builders through which a plugin declares its systems.

use std::sync::Arc;

use wasmtime::{
    Result, StoreContextMut,
    component::{ComponentNamedList, Lift, Linker, LinkerInstance, Resource, ResourceType},
};

use super::{enums::wit_enum, guest::Guest, interface};
use crate::{
    config::{Deferral, Limits, Priority, RealmRate},
    schema::{Audience, DataKind, MAX_FIELDS, MAX_RENAMES, View, ViewField},
    system::{Failure, FaultKind, MAX_ORDERINGS, MAX_PORTS, Mode, SystemSpec, Usage},
    text::MAX_NAME_BYTES,
};

/// Roughly the host memory that one plugin's declarations may take, with their use in a plan.
const MAX_WEIGHT: usize = 64 << 20;
/// The weight of any one thing, beyond its text and bytes.
const ITEM_WEIGHT: usize = 128;

type Context<'a> = StoreContextMut<'a, Guest>;
type ViewHandle = Resource<View>;
type SystemHandle = Resource<SystemSpec>;

/// What a plugin has declared so far. A handle is an index into it.
pub(super) struct Draft {
    pub systems: Vec<SystemSpec>,
    views: Vec<Arc<View>>,
    max_systems: usize,
    weight: usize,
}

fn excess(what: impl std::fmt::Display) -> Failure {
    Failure::of(FaultKind::Quota, format_args!("it declares {what}"))
}

impl Draft {
    pub(super) fn new(limits: &Limits) -> Self {
        Self {
            systems: Vec::new(),
            views: Vec::new(),
            max_systems: limits.systems_per_plugin as usize,
            weight: 0,
        }
    }

    fn of<'a>(store: &'a mut Context<'_>) -> Result<&'a mut Self, Failure> {
        let late = || Failure::of(FaultKind::Access, "it declared something outside `declare`");
        store.data_mut().draft.as_deref_mut().ok_or_else(late)
    }

    fn weigh(&mut self, bytes: usize) -> Result<(), Failure> {
        self.weight = self.weight.saturating_add(ITEM_WEIGHT + bytes);
        if self.weight > MAX_WEIGHT {
            return Err(excess(format_args!(
                "more than {} MiB of views and names; declare less",
                MAX_WEIGHT >> 20
            )));
        }
        Ok(())
    }

    fn view_mut(&mut self, view: &ViewHandle) -> &mut View {
        Arc::make_mut(&mut self.views[view.rep() as usize])
    }

    fn add_field(
        &mut self,
        view: &ViewHandle,
        (name, ty, offset): (String, String, u32),
        default: Option<Vec<u8>>,
    ) -> Result<()> {
        self.weigh(name.len() + default.as_ref().map_or(0, Vec::len))?;
        let fields = &mut self.view_mut(view).fields;
        if fields.len() == MAX_FIELDS {
            return Err(excess(format_args!(
                "a view with more than {MAX_FIELDS} fields; split it"
            ))
            .into());
        }
        let ty = ty.parse().map_err(|error| Failure::of(FaultKind::Data, error))?;
        fields.push(ViewField { name, ty, offset: offset as usize, default });
        Ok(())
    }

    fn add_access(
        &mut self,
        system: &SystemHandle,
        usage: Usage,
        views: &[ViewHandle],
    ) -> Result<(u32,)> {
        if self.systems[system.rep() as usize].accesses.len() == MAX_PORTS
            || views.len() > MAX_PORTS
        {
            return Err(excess(format_args!(
                "more than {MAX_PORTS} accesses in one system; split it"
            ))
            .into());
        }
        let views: Vec<Arc<View>> =
            views.iter().map(|view| self.views[view.rep() as usize].clone()).collect();
        for view in &views {
            // An absurd size is left for validation, which explains it better.
            let values = view
                .fields
                .iter()
                .map(|field| field.name.len() + field.default.as_ref().map_or(0, Vec::len));
            self.weigh(
                view.row_bytes.min(1 << 20)
                    + view.name.len()
                    + view.audiences.len() * 3 * ITEM_WEIGHT
                    + view
                        .renames
                        .iter()
                        .map(|(a, b)| a.len() + b.len() + ITEM_WEIGHT)
                        .sum::<usize>()
                    + values.map(|it| it + ITEM_WEIGHT).sum::<usize>(),
            )?;
        }
        Ok((self.systems[system.rep() as usize].access(usage, views).0,))
    }
}

wit_enum!(WitKind => DataKind { Component = "component", Resource = "resource", Event = "event", Settings = "settings" });
wit_enum!(WitAudience => Audience { Nobody = "nobody", Owner = "owner", Nearby = "nearby", Everybody = "everybody" });
wit_enum!(WitMode => Mode { Read = "read", Snapshot = "snapshot", Write = "write" });
wit_enum!(WitPriority => Priority { Critical = "critical", High = "high", Normal = "normal", Low = "low" });
wit_enum!(WitDeferral => Deferral { RoundRobin = "round-robin", Drop = "drop" });
wit_enum!(WitRealmRate => RealmRate { Follow = "follow", Full = "full" });

pub(super) fn define(linker: &mut Linker<Guest>) -> Result<()> {
    let mut declarations = linker.instance(&interface("declarations"))?;
    define_view(&mut declarations)?;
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
        body(Draft::of(&mut store)?, arguments)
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
            draft.add_field(&view, (name, ty, offset), Some(default))
        },
    )?;
    function(
        it,
        "[method]view.require",
        |draft, (view, name, ty, offset): (ViewHandle, String, String, u32)| {
            draft.add_field(&view, (name, ty, offset), None)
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
            renames.push((name, former));
            Ok(())
        },
    )?;
    function(
        it,
        "[method]view.replicate",
        |draft, (view, name, audience): (ViewHandle, String, WitAudience)| {
            draft.weigh(name.len())?;
            let audiences = &mut draft.view_mut(&view).audiences;
            if audiences.len() > MAX_FIELDS {
                return Err(excess("more audiences than a view can have fields; drop some").into());
            }
            audiences.insert(clip(&name).to_owned(), audience.into());
            Ok(())
        },
    )?;
    function(it, "[method]view.require-name", |draft, (view,): (ViewHandle,)| {
        draft.view_mut(&view).requires_name = true;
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
        "nearby"(view: ViewHandle, mode: WitMode) => Usage::Nearby(mode.into()), [view];
        "lookup"(view: ViewHandle, mode: WitMode) => Usage::Lookup(mode.into()), [view];
        "shared-resource"(view: ViewHandle, mode: WitMode) => Usage::Resource { mode: mode.into(), private: false }, [view];
        "private-resource"(view: ViewHandle) => Usage::Resource { mode: Mode::Write, private: true }, [view];
        "settings"(view: ViewHandle) => Usage::Settings, [view];
        "consumes"(view: ViewHandle, limit: u32) => Usage::Consume { limit }, [view];
        "emits"(view: ViewHandle) => Usage::Emit, [view];
        "spawns"(views: Vec<ViewHandle>) => Usage::Spawn, views;
        "inserts"(view: ViewHandle) => Usage::Insert, [view];
        "removes"(view: ViewHandle) => Usage::Remove, [view];
        "despawns"() => Usage::Despawn, [];
        "messages"() => Usage::Messages, [];
        "door"() => Usage::Door, [];
    }
    function(it, "[method]system.asks", |draft, (system, service): (SystemHandle, String)| {
        draft.weigh(service.len())?;
        let services = &mut draft.systems[system.rep() as usize].services;
        services.push(clip(&service).to_owned());
        let usage = Usage::Ask { service: services.len() - 1 };
        draft.add_access(&system, usage, &[])
    })
}
