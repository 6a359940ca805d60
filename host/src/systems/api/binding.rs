//! A declared system, tied to one catalog, config and plan.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Assets, Declared, Mode, Quota, Usage, properties::RunFlags, quota::Meter, selection::Query,
};
use crate::{
    config::{Config, Rules},
    data::{
        schema::{
            Catalog, DataId, Entity, FieldValue, Layout, Projection, View, builtin, encode_field,
        },
        world::{Buffer, Grid, IndexKey, Part, Shape, SpaceNeeds},
    },
    util::{digest::Digest, rejection::Rejection},
};

/// The most bytes of one kind of event that a run takes.
const MAX_EVENT_BATCH_BYTES: usize = 4 << 20;

pub(crate) struct BoundPort {
    pub usage: Usage,
    pub shape: Shape,
    /// Its place in the system's `consumes`, `emits`, `settings` or `services`, or among its `searches`.
    pub slot: usize,
    /// Whether it looks up data that the system also reaches by another look-up, and writes by either.
    pub is_aliased: bool,
    /// Whether it reads, by id or by distance, data that the system writes by id.
    pub sees_own_writes: bool,
}

impl BoundPort {
    /// The data of a port that has one view.
    #[inline]
    pub(crate) fn data(&self) -> DataId {
        self.shape.parts[0].data
    }

    /// The projection of a port that has one view.
    #[inline]
    pub(crate) fn projection(&self) -> &Projection {
        &self.shape.parts[0].projection
    }
}

/// A kind of event that a system takes.
pub(crate) struct Consumption {
    pub event: DataId,
    pub port: usize,
    /// The system's place among the event's consumers.
    pub consumer: usize,
    /// How many of the event's producers come before it in the plan.
    pub earlier_producers: usize,
    /// The most that one run takes.
    pub limit: usize,
    /// Whether it is a player's own doing: their input, join or leave.
    pub is_from_player: bool,
    /// The offsets of the entities in a stored row.
    entities_at: Vec<usize>,
}

impl Consumption {
    /// The first player that a stored row names.
    pub(crate) fn player_in(&self, row: &[u8]) -> Option<Entity> {
        let read = |&at: &usize| bytemuck::pod_read_unaligned(&row[at..][..size_of::<Entity>()]);
        self.entities_at.iter().map(read).find(|it: &Entity| it.player_id().is_some())
    }
}

/// A kind of event that a system sends.
pub(crate) struct Emission {
    pub event: DataId,
    /// The system's place among the event's producers.
    pub producer: usize,
}

/// Who sends and who takes one kind of event, in plan order.
#[derive(Default)]
pub(crate) struct EventWiring {
    pub producers: usize,
    pub consumers: Vec<Arc<str>>,
    /// The consumers' places in the plan.
    pub places: Vec<usize>,
    /// The consumers that overflow waits for.
    pub holders: Vec<usize>,
}

pub(crate) struct System {
    pub declared: Declared,
    pub flags: RunFlags,
    pub ports: Vec<BoundPort>,
    pub query: Option<Query>,
    pub consumes: Vec<Consumption>,
    pub emits: Vec<Emission>,
    pub settings: Vec<Buffer>,
    /// The queue of its plugin's answers, if any system of the plugin consumes them.
    pub answers: Option<DataId>,
    /// The indexes that it searches, by their places among the plan's.
    pub searches: Vec<usize>,
    pub grid: Option<Arc<Grid>>,
    pub quota: Quota,
    pub first_tick_quota: Quota,
    /// The components that count towards its plugin's total, sorted.
    pub owned: Arc<[DataId]>,
    /// If it is limited, the same for each other plugin whose components it is granted to add.
    pub granted: Vec<Arc<[DataId]>>,
    pub config: Arc<Config>,
    pub assets: Arc<Assets>,
    /// Sets its random streams apart from other systems'.
    pub name_hash: u64,
}

impl System {
    /// The data that commands through this port carry.
    pub(crate) fn shape(&self, port: u32) -> &Shape {
        &self.ports[port as usize].shape
    }

    pub(crate) fn instance_count(&self, workers: usize) -> usize {
        if self.flags.parallel { workers } else { 1 }
    }

    /// The ports through which it adds rows to the world.
    pub(crate) fn adding_ports(&self) -> impl Iterator<Item = &BoundPort> {
        self.ports.iter().filter(|it| matches!(it.usage, Usage::Spawn | Usage::Insert))
    }

    /// The most entities, and bytes of rows, that one run can add.
    pub(crate) fn most_added(&self) -> (u64, u64) {
        let commands = self.quota.per_run(Meter::Commands);
        let widest =
            self.adding_ports().map(|it| it.shape.stored_bytes() as u64).max().unwrap_or(0);
        let spawns = self.ports.iter().any(|it| it.usage == Usage::Spawn);
        (commands * u64::from(spawns), (commands * widest).min(self.quota.per_run(Meter::Bytes)))
    }

    pub(crate) fn needs_ids(&self) -> bool {
        self.ports.iter().any(|port| matches!(port.usage, Usage::Spawn | Usage::Ask { .. }))
    }
}

/// What all systems of a release are bound to.
pub(crate) struct BindContext<'a> {
    pub catalog: &'a Catalog,
    pub config: &'a Arc<Config>,
    pub assets: &'a Arc<Assets>,
    /// Each plugin's own components, sorted.
    pub owned: &'a BTreeMap<Arc<str>, Arc<[DataId]>>,
}

/// All systems of a plan, and what they ask of the world between them.
#[derive(Default)]
pub(crate) struct Bindings {
    /// In plan order.
    pub systems: Vec<Arc<System>>,
    pub events: BTreeMap<DataId, EventWiring>,
    /// Data that somebody reads as of the start of the tick.
    pub tick_start_reads: Vec<DataId>,
    pub space: SpaceNeeds,
}

impl Bindings {
    /// Binds a plan's systems, which are in its order. The catalog must hold their views.
    pub(crate) fn of(systems: &[Declared], context: &BindContext<'_>) -> Result<Self, Rejection> {
        let mut bindings = Self::default();
        for system in systems {
            bindings.bind(system, context)?;
        }
        Ok(bindings)
    }

    fn bind(
        &mut self,
        declared: &Declared,
        &BindContext { catalog, config, assets, owned }: &BindContext<'_>,
    ) -> Result<(), Rejection> {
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
        let quota = Quota::new(&config.limits, declared.sandbox)
            .with_more_work(factor(declared.spec.startup || declared.spec.migration));
        let mut system = System {
            declared: declared.clone(),
            flags: declared.spec.flags(&config.limits),
            ports: Vec::new(),
            query: None,
            consumes: Vec::new(),
            emits: Vec::new(),
            settings: Vec::new(),
            answers: catalog.id(&builtin::answers_of(&declared.plugin)),
            searches: Vec::new(),
            grid: self.space.grid.clone(),
            first_tick_quota: quota.clone().with_more_time(factor(declared.spec.startup)),
            quota,
            owned: owned.get(&declared.plugin).cloned().unwrap_or_default(),
            granted: Vec::new(),
            config: config.clone(),
            assets: assets.clone(),
            name_hash: Digest::of(declared.name.as_bytes()).short(),
        };
        for access in &declared.spec.accesses {
            let mut parts = Vec::new();
            if access.usage != Usage::Settings {
                for view in &access.views {
                    if let Some(data) = catalog.id(&view.name) {
                        parts.push(Part {
                            data,
                            projection: Projection::new(view, catalog.layout(data)),
                        });
                    }
                }
            }
            let shape = Shape::new(parts);
            let mut port = BoundPort {
                usage: access.usage,
                shape,
                slot: 0,
                is_aliased: false,
                sees_own_writes: false,
            };
            if access.usage == Usage::Settings {
                port.slot = system.settings.len();
                system.settings.push(settings_row(&access.views[0], &declared.plugin, config)?);
            } else {
                self.wire(&mut system, &mut port, catalog);
            }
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
        for &Emission { event, .. } in &system.emits {
            self.events.entry(event).or_default().producers += 1;
        }
        system.query = declared.spec.has_query().then(|| Query::new(&declared.spec, &system.ports));
        self.systems.push(Arc::new(system));
        Ok(())
    }

    fn wire(&mut self, system: &mut System, port: &mut BoundPort, catalog: &Catalog) {
        match port.usage {
            Usage::Consume { limit } => {
                let (event, projection) = (port.data(), port.projection());
                let wiring = self.events.entry(event).or_default();
                let limit = if limit == 0 { system.config.events.per_run } else { limit };
                let view = &system.declared.spec.accesses[system.ports.len()].views[0];
                let (rules, layout) = (system.config.rules, catalog.layout(event));
                let is_from_player = match rules {
                    Rules::Present => {
                        [builtin::INPUT, builtin::JOINED, builtin::LEFT].contains(&&*view.name)
                    }
                    Rules::Format1 => {
                        view.name == builtin::INPUT
                            && view.fields.iter().any(|it| it.name == "player")
                    }
                };
                let entities = layout.fields.iter().filter(|it| {
                    it.ty == Entity::field_type() && (is_from_player || rules == Rules::Present)
                });
                system.consumes.push(Consumption {
                    is_from_player,
                    entities_at: entities.map(|it| it.offset).collect(),
                    port: system.ports.len(),
                    consumer: wiring.consumers.len(),
                    event,
                    earlier_producers: wiring.producers,
                    limit: (limit as usize)
                        .min(MAX_EVENT_BATCH_BYTES / projection.view_bytes.max(1)),
                });
                let is_limited = system.declared.sandbox.is_some();
                let was_kept =
                    rules == Rules::Format1 && view.name == builtin::TRANSFER_FAILED && !is_limited;
                if was_kept || builtin::is_kept_for(&projection.name, is_limited) {
                    wiring.holders.push(wiring.consumers.len());
                }
                wiring.places.push(self.systems.len());
                wiring.consumers.push(system.declared.name.clone());
                port.slot = system.consumes.len() - 1;
            }
            Usage::Emit => {
                let event = port.data();
                let known = system.emits.iter().position(|it| it.event == event);
                port.slot = known.unwrap_or(system.emits.len());
                if known.is_none() {
                    let producer = self.events.entry(event).or_default().producers;
                    system.emits.push(Emission { event, producer });
                }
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
    }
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

/// The view's defaults, overlaid with the plugin's table.
fn settings_row(view: &View, plugin: &str, config: &Config) -> Result<Buffer, Rejection> {
    let mut row = Layout::of_view(view).defaults;
    for field in &view.fields {
        let Some(value) = config.plugins.get(plugin).and_then(|table| table.get(&field.name))
        else {
            continue;
        };
        encode_field(&field.ty, value, &mut row[field.span()]).map_err(|why| {
            Rejection::new([plugin], format!("setting `plugins.{plugin}.{}`: {why}", field.name))
        })?;
    }
    Ok(Arc::new(row))
}
