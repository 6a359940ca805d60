//! Ties the systems of a plan to a catalog, a config and each other.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Assets, Declared, Mode, Quota, System, Usage,
    selection::Query,
    spec::Access,
    system::{
        BoundHook, BoundIndex, BoundPort, Consumption, Emission, EventWiring, IndexId, Reach,
    },
};
use crate::{
    config::{Config, Rules},
    data::{
        replication::ReplicationSchema,
        schema::{
            Audience, Catalog, DataId, Entity, FieldValue, KeyReader, Layout, Projection,
            SENDER_FIELD, View, builtin, derived, encode_field,
        },
        world::{Buffer, Grid, IndexKey, Part, Shape, SpaceNeeds},
    },
    util::{digest::Digest, rejection::Rejection, text::closest},
};

/// The most bytes of one kind of event that a run takes.
const MAX_EVENT_BATCH_BYTES: usize = 4 << 20;

/// What all systems of a release are bound to.
pub(crate) struct BindContext<'a> {
    pub catalog: &'a Catalog,
    pub config: &'a Arc<Config>,
    pub assets: &'a Arc<Assets>,
    /// Each plugin's own components, sorted.
    pub owned: &'a BTreeMap<Arc<str>, Arc<[DataId]>>,
    pub replication: &'a ReplicationSchema,
}

/// All systems of a plan, and what they ask of the world between them.
#[derive(Default)]
pub(crate) struct Bindings {
    /// In plan order.
    pub systems: Vec<Arc<System>>,
    /// By queue.
    pub events: BTreeMap<DataId, EventWiring>,
    /// For each event that is hooked, the inboxes of its hooks, in plan order.
    pub inboxes: BTreeMap<DataId, Vec<DataId>>,
    /// Data that somebody reads as of the start of the tick.
    pub tick_start_reads: Vec<DataId>,
    pub space: SpaceNeeds,
}

impl Bindings {
    /// Binds a plan's systems, which are in its order. The catalog must hold their views.
    pub(crate) fn of(systems: &[Declared], context: &BindContext<'_>) -> Result<Self, Rejection> {
        let mut bindings = Self::default();
        for system in systems {
            for (_, view) in system.spec.uses().filter(|it| it.0 == Usage::Hook) {
                let names = [&view.name, &derived::inbox_of(&system.name, &view.name)];
                if let [Some(event), Some(inbox)] = names.map(|it| context.catalog.id(it)) {
                    bindings.inboxes.entry(event).or_default().push(inbox);
                }
            }
        }
        for system in systems {
            bindings.bind(system, context)?;
        }
        Ok(bindings)
    }

    /// The queues that an event goes through, in order.
    pub(crate) fn queues_of(&self, event: DataId) -> impl Iterator<Item = DataId> {
        self.inboxes.get(&event).into_iter().flatten().copied().chain([event])
    }

    /// Where a new event goes: to its first hook, or else to its own queue.
    pub(crate) fn first_queue(&self, event: DataId) -> DataId {
        self.queues_of(event).next().unwrap_or(event)
    }

    fn bind(&mut self, declared: &Declared, context: &BindContext<'_>) -> Result<(), Rejection> {
        let &BindContext { catalog, config, assets, owned, replication } = context;
        if declared.spec.uses_space() && self.space.grid.is_none() {
            let grid = Grid::new(&config.space, catalog).map_err(|why| {
                declared.refuse(format_args!("it uses cells or distances, but {why}"))
            })?;
            self.space.grid = Some(Arc::new(grid));
        }
        self.space.uses_cells |= declared.spec.uses_cells();
        let factor = |applies: bool| {
            if applies && declared.sandbox.is_none() { config.limits.startup_factor } else { 1 }
        };
        // No tick waits for a validator, which runs as if in tick 0.
        let is_first = declared.spec.startup || declared.spec.validator;
        let quota = Quota::new(&config.limits, config.rules, declared.sandbox)
            .with_more_work(factor(is_first || declared.spec.migration));
        let mut system = System {
            declared: declared.clone(),
            flags: declared.spec.flags(&config.limits),
            ports: Vec::new(),
            query: None,
            sets: Vec::new(),
            consumes: Vec::new(),
            emits: Vec::new(),
            hooks: Vec::new(),
            indexes: Vec::new(),
            altered_indexes: Vec::new(),
            confined_links: confined_links(declared, catalog, config),
            confined_visibility: confined_visibility(declared, catalog),
            settings: Vec::new(),
            answers: catalog.id(&builtin::answers_of(&declared.plugin)),
            searches: Vec::new(),
            grid: self.space.grid.clone(),
            first_tick_quota: quota.clone().with_more_time(factor(is_first)),
            quota,
            owned: owned.get(&declared.plugin).cloned().unwrap_or_default(),
            granted: Vec::new(),
            config: config.clone(),
            assets: assets.clone(),
            name_hash: Digest::of(declared.name.as_bytes()).short(),
        };
        let mut sets = 0;
        for access in &declared.spec.accesses {
            let is_set = matches!(access.usage, Usage::All { .. });
            sets += usize::from(is_set);
            let mut port = BoundPort {
                usage: access.usage,
                shape: shape_of(access, declared, catalog),
                slot: 0,
                set: (is_set || access.set.is_some()).then(|| sets - 1),
                is_aliased: false,
                sees_own_writes: false,
                reach: reach_of(access, declared, replication),
            };
            if access.usage == Usage::Settings {
                port.slot = system.settings.len();
                system.settings.push(settings_row(&access.views[0], declared, config)?);
            } else {
                self.wire(&mut system, &mut port, context).map_err(|why| declared.refuse(why))?;
            }
            note_altered_indexes(&port, catalog, &mut system.altered_indexes);
            system.ports.push(port);
        }
        relate_lookups(&mut system.ports);
        if declared.sandbox.is_some() && config.rules == Rules::Present {
            let added = || system.adding_ports().flat_map(|it| &it.shape.parts);
            let others =
                owned.iter().filter(|(plugin, _)| **plugin != declared.plugin).map(|it| it.1);
            system.granted = others
                .filter(|owned| added().any(|it| owned.contains(&it.data)))
                .cloned()
                .collect();
        }
        // Counted last, so that a system that consumes its own events is not among its earlier producers.
        for &Emission { queue, .. } in &system.emits {
            let wiring = self.events.entry(queue).or_default();
            wiring.limited_producers.extend(declared.sandbox.map(|_| wiring.producers));
            wiring.producers += 1;
        }
        let query = |set| Query::new(&declared.spec, &system.ports, set, catalog);
        system.query = declared.spec.has_query().then(|| query(None));
        system.sets = (0..sets).map(|set| query(Some(set))).collect();
        self.systems.push(Arc::new(system));
        Ok(())
    }

    /// Makes the system a consumer of the port's queue, and gives the place in its `consumes`.
    fn consume(
        &mut self,
        system: &mut System,
        port: &BoundPort,
        limit: u32,
        &BindContext { catalog, replication, .. }: &BindContext<'_>,
    ) -> usize {
        let (event, projection) = (port.data(), port.projection());
        let wiring = self.events.entry(event).or_default();
        let limit = if limit == 0 { system.config.events.per_run } else { limit };
        let view = &system.declared.spec.accesses[system.ports.len()].views[0];
        let (rules, layout) = (system.config.rules, catalog.layout(event));
        let is_command = replication.command(&view.name).is_some();
        let is_from_player = match rules {
            Rules::Present => {
                is_command
                    || [builtin::INPUT, builtin::JOINED, builtin::LEFT].contains(&&*view.name)
            }
            Rules::Format1 => {
                view.name == builtin::INPUT && view.fields.iter().any(|it| it.name == "player")
            }
        };
        let entities = layout.fields.iter().filter(|it| {
            it.ty == Entity::field_type() && (is_from_player || rules == Rules::Present)
        });
        // A client chooses a command's other entities, and could name somebody else to be blamed.
        let sender = layout.field(SENDER_FIELD).filter(|_| is_command);
        system.consumes.push(Consumption {
            is_from_player,
            entities_at: sender.into_iter().chain(entities).map(|it| it.offset).collect(),
            port: system.ports.len(),
            consumer: wiring.consumers.len(),
            event,
            earlier_producers: wiring.producers,
            limit: (limit as usize).min(MAX_EVENT_BATCH_BYTES / projection.view_bytes.max(1)),
        });
        let is_limited = system.declared.sandbox.is_some();
        let was_kept =
            rules == Rules::Format1 && view.name == builtin::TRANSFER_FAILED && !is_limited;
        if was_kept || builtin::is_kept_for(&projection.name, is_limited) {
            wiring.holders.push(wiring.consumers.len());
        }
        wiring.places.push(self.systems.len());
        wiring.consumers.push(system.declared.name.clone());
        system.consumes.len() - 1
    }

    /// Makes the system a producer of a queue, and gives the place in its `emits`.
    fn produce(&mut self, system: &mut System, event: DataId, queue: DataId) -> usize {
        system.emits.iter().position(|it| it.queue == queue).unwrap_or_else(|| {
            let producer = self.events.entry(queue).or_default().producers;
            let is_from_hook = queue != self.first_queue(event);
            system.emits.push(Emission { event, queue, producer, is_from_hook });
            system.emits.len() - 1
        })
    }

    fn wire(
        &mut self,
        system: &mut System,
        port: &mut BoundPort,
        context: &BindContext<'_>,
    ) -> Result<(), String> {
        let (spec, catalog) = (system.declared.spec.clone(), context.catalog);
        let views = &spec.accesses[system.ports.len()].views;
        match port.usage {
            Usage::Consume { limit } | Usage::Removed { limit } => {
                port.slot = self.consume(system, port, limit, context);
            }
            Usage::Emit => {
                port.slot = self.produce(system, port.data(), self.first_queue(port.data()))
            }
            Usage::Hook => {
                let name = &views[0].name;
                let hooked = catalog.id(name).and_then(|it| Some((it, catalog.layout(it).hooks?)));
                let (event, policy) = hooked.ok_or_else(|| {
                    let open = catalog.by_name().filter(|it| it.1.hooks.is_some());
                    match closest(name, open.map(|it| &*it.1.name)) {
                        Some(near) => format!("it hooks `{name}`, on which no plugin allows hooks; did you mean `{near}`?"),
                        None => format!("it hooks `{name}`, whose definer does not allow hooks; allow them there, or consume it"),
                    }
                })?;
                let next = self.queues_of(event).skip_while(|&it| it != port.data()).nth(1);
                let emission = self.produce(system, event, next.unwrap_or(event));
                port.slot = self.consume(system, port, u32::MAX, context);
                system.hooks.push(BoundHook { consumption: port.slot, emission, policy });
            }
            Usage::Index { field } => {
                let (data, field) = (port.data(), &views[0].fields[field]);
                let layout = catalog.layout(data);
                let found = layout.field(&field.name).and_then(|stored| {
                    Some((stored, layout.indexes.keys().position(|it| *it == stored.name)?))
                });
                let (stored, place) = found.ok_or_else(|| {
                    format!("`{}` of `{}` has no index; declare one", field.name, layout.name)
                })?;
                port.slot = system.indexes.len();
                let keys = KeyReader::new(&field.ty, &stored.ty);
                system.indexes.push(BoundIndex { id: IndexId { data, place }, keys });
            }
            Usage::Ask { service } => port.slot = service,
            Usage::Nearby(mode) => {
                let key = IndexKey { component: port.data(), is_snapshot: mode == Mode::Snapshot };
                let index = place_in(&mut self.space.indexes, key);
                port.slot = place_in(&mut system.searches, index);
                if system.declared.sandbox.is_none() {
                    place_in(&mut self.space.trusted_indexes, index);
                }
            }
            _ => {}
        }
        if port.usage.mode() == Some(Mode::Snapshot) {
            self.tick_start_reads.push(port.data());
            if let (Usage::Nearby(_), Some(grid)) = (port.usage, &self.space.grid) {
                self.tick_start_reads.push(grid.position);
            }
            self.tick_start_reads.sort_unstable();
            self.tick_start_reads.dedup();
        }
        Ok(())
    }
}

/// The stored data that an access reaches.
fn shape_of(access: &Access, system: &Declared, catalog: &Catalog) -> Shape {
    let part = |name: &str, view: &View| {
        let data = catalog.id(name)?;
        Some(Part { data, projection: Projection::new(view, catalog.layout(data)) })
    };
    let mut parts = Vec::new();
    for view in &access.views {
        parts.extend(match access.usage {
            Usage::Settings => None,
            Usage::Hook => part(&derived::inbox_of(&system.name, &view.name), view),
            Usage::Removed { .. } => {
                part(&derived::removals_of(&view.name), &derived::removal_view(view))
            }
            _ => part(&view.name, view),
        });
    }
    if access.usage == Usage::Timer {
        parts.extend(builtin::definition(builtin::TIMER).and_then(|it| part(builtin::TIMER, &it)));
    }
    Shape::new(parts)
}

fn note_altered_indexes(port: &BoundPort, catalog: &Catalog, altered: &mut Vec<IndexId>) {
    let writes = port.usage.mode() == Some(Mode::Write);
    for &Part { data, .. } in port.shape.parts.iter().filter(|_| port.usage.alters()) {
        for (place, &is_unique) in catalog.layout(data).indexes.values().enumerate() {
            if writes || is_unique {
                place_in(altered, IndexId { data, place });
            }
        }
    }
}

fn confined_links(system: &Declared, catalog: &Catalog, config: &Config) -> Option<DataId> {
    let terms = config.sandbox.terms_of(&system.plugin).filter(|_| system.sandbox.is_some())?;
    let links =
        system.spec.uses().any(|(usage, view)| usage.alters() && view.name == builtin::CHILD_OF);
    catalog.id(builtin::CHILD_OF).filter(|_| links && !terms.is_granted(builtin::CHILD_OF))
}

fn confined_visibility(system: &Declared, catalog: &Catalog) -> Option<[DataId; 3]> {
    let alters = system
        .spec
        .uses()
        .any(|(usage, it)| usage.alters() && builtin::VISIBILITY.contains(&&*it.name));
    let [groups, only, always] = builtin::VISIBILITY.map(|name| catalog.id(name));
    Some([groups?, only?, always?]).filter(|_| alters && system.sandbox.is_some())
}

fn reach_of(access: &Access, system: &Declared, replication: &ReplicationSchema) -> Option<Reach> {
    let name = &access.views.first()?.name;
    Some(match replication.messages.iter().find(|it| *it.event.name == *name)?.audience {
        Audience::Everybody => Reach::AllPlayers,
        // All players may be in one place, which only a trusted plugin is not charged for.
        Audience::Nearby if system.sandbox.is_some() => Reach::AllPlayers,
        _ => Reach::OnePlayer,
    })
}

/// Where `item` is in the list. It is added if it is not there.
fn place_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|it| *it == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// Notes which ports reach the data that a look-up writes.
fn relate_lookups(ports: &mut [BoundPort]) {
    let is_lookup = |usage| matches!(usage, Usage::Lookup(Mode::Read | Mode::Write));
    for index in 0..ports.len() {
        let usage = ports[index].usage;
        if is_lookup(usage) || usage == Usage::Nearby(Mode::Read) {
            let data = ports[index].data();
            let lookups = || ports.iter().filter(|it| is_lookup(it.usage) && it.data() == data);
            let is_written = lookups().any(|it| it.usage == Usage::Lookup(Mode::Write));
            ports[index].is_aliased = is_written && lookups().count() > 1;
            ports[index].sees_own_writes = is_written;
        }
    }
}

/// The view's defaults, overlaid with the manifest's and then with the plugin's table.
fn settings_row(view: &View, system: &Declared, config: &Config) -> Result<Buffer, Rejection> {
    let (mut row, plugin) = (Layout::of_view(view).defaults, &*system.plugin);
    let defaults = system.program.package().map(|it| &it.manifest.settings);
    for field in &view.fields {
        let given = config.plugins.get(plugin).and_then(|table| table.get(&field.name));
        let Some(value) = given.or_else(|| defaults?.get(&field.name)) else { continue };
        encode_field(&field.ty, value, &mut row[field.span()]).map_err(|why| {
            Rejection::new([plugin], format!("setting `plugins.{plugin}.{}`: {why}", field.name))
        })?;
    }
    Ok(Arc::new(row))
}
