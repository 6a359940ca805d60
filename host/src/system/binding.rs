//! A declared system, tied to one catalog, config and plan.

use std::{collections::BTreeMap, sync::Arc};

use super::{Assets, Declared, Mode, Quota, Usage, facts::Manner, selection::Query};
use crate::{
    config::Config,
    rejection::Rejection,
    schema::{Catalog, DataId, Layout, Projection, View, builtin, encode_field},
    world::{Buffer, Digest, Grid, Shape},
};

/// The most that one run takes of one kind of event, in size.
const MAX_LOT_BYTES: usize = 4 << 20;

pub(crate) struct BoundPort {
    pub usage: Usage,
    pub shape: Shape,
    /// Its place in the system's `consumes`, `emits`, `settings` or `services`, or among its `searches`.
    pub slot: usize,
}

impl BoundPort {
    /// The data of a port that has one view.
    #[inline]
    pub(crate) fn data(&self) -> (DataId, &Projection) {
        let (data, projection) = &self.shape.parts[0];
        (*data, projection)
    }
}

pub(crate) struct Consumption {
    /// For players' input, where its view has the player.
    pub sender_at: Option<usize>,
    pub port: usize,
    /// The system's place among the event's consumers.
    pub consumer: usize,
    /// How many of the event's producers come before it in the plan.
    pub lanes: usize,
    pub limit: usize,
}

/// Who sends and who takes one kind of event, in plan order.
#[derive(Default)]
pub(crate) struct EventWiring {
    pub producers: usize,
    pub consumers: Vec<Arc<str>>,
    /// Their places in the plan.
    pub places: Vec<usize>,
    /// The consumers that overflow waits for.
    pub holders: Vec<usize>,
}

pub(crate) struct System {
    pub declared: Declared,
    pub manner: Manner,
    pub ports: Vec<BoundPort>,
    pub query: Option<Query>,
    pub consumes: Vec<Consumption>,
    /// Each kind of event that it sends, and its lane there.
    pub emits: Vec<(DataId, usize)>,
    pub settings: Vec<Buffer>,
    /// The queue of its plugin's answers, if that consumes them.
    pub answers: Option<DataId>,
    /// How many ports look up by distance.
    pub searches: usize,
    pub grid: Option<Arc<Grid>>,
    pub quota: Quota,
    pub first_tick_quota: Quota,
    /// The components that count towards its plugin's total, sorted.
    pub owned: Arc<[DataId]>,
    pub config: Arc<Config>,
    pub assets: Arc<Assets>,
    /// Sets its random streams apart from other systems'.
    pub name_hash: u64,
}

impl System {
    pub(crate) fn needs_ids(&self) -> bool {
        self.ports.iter().any(|port| matches!(port.usage, Usage::Spawn | Usage::Ask { .. }))
    }
}

/// What all systems of a release are bound to.
pub(crate) struct Surroundings<'a> {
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
    pub snapshots: Vec<DataId>,
    /// There once some system uses space.
    grid: Option<Arc<Grid>>,
    uses_cells: bool,
}

impl Bindings {
    /// Binds the plan's next system. The catalog must hold its views.
    pub(crate) fn bind(
        &mut self,
        declared: &Declared,
        &Surroundings { catalog, config, assets, owned }: &Surroundings<'_>,
    ) -> Result<(), Rejection> {
        if declared.spec.uses_space() && self.grid.is_none() {
            let grid = Grid::new(&config.space, catalog).map_err(|why| {
                declared.refuse(format_args!("it uses cells or distances, but {why}"))
            })?;
            self.grid = Some(Arc::new(grid));
        }
        self.uses_cells |= declared.spec.uses_cells();
        let name_hash = Digest::of(declared.name.as_bytes()).as_bytes().as_chunks().0[0];
        let factor = |applies: bool| {
            if applies && declared.restraint.is_none() { config.limits.startup_factor } else { 1 }
        };
        let quota = Quota::new(&config.limits, declared.restraint)
            .with_more_work(factor(declared.spec.startup || declared.spec.migration));
        let mut system = System {
            declared: declared.clone(),
            manner: declared.spec.manner(&config.limits),
            ports: Vec::new(),
            query: None,
            consumes: Vec::new(),
            emits: Vec::new(),
            settings: Vec::new(),
            answers: catalog.id(&builtin::answers_of(&declared.plugin)),
            searches: 0,
            grid: self.grid.clone(),
            first_tick_quota: quota.clone().with_more_time(factor(declared.spec.startup)),
            quota,
            owned: owned.get(&declared.plugin).cloned().unwrap_or_default(),
            config: config.clone(),
            assets: assets.clone(),
            name_hash: u64::from_le_bytes(name_hash),
        };
        for access in &declared.spec.accesses {
            let stored = access.views.iter().filter_map(|view| {
                let data = catalog.id(&view.name).filter(|_| access.usage != Usage::Settings)?;
                Some((data, Projection::new(view, catalog.layout(data))))
            });
            let mut port =
                BoundPort { usage: access.usage, shape: Shape::new(stored.collect()), slot: 0 };
            if access.usage == Usage::Settings {
                port.slot = system.settings.len();
                system.settings.push(settings_row(&access.views[0], &declared.plugin, config)?);
            } else {
                self.wire(&mut system, &mut port);
            }
            system.ports.push(port);
        }
        // Only now, so that a system that consumes its own events does not look in its own lane.
        for &(event, _) in &system.emits {
            self.events.entry(event).or_default().producers += 1;
        }
        system.query = declared.spec.has_query().then(|| Query::new(&declared.spec, &system.ports));
        self.systems.push(Arc::new(system));
        Ok(())
    }

    /// The grid, if some system needs to know each row's cell.
    pub(crate) fn cell_grid(&self) -> Option<&Grid> {
        self.grid.as_deref().filter(|_| self.uses_cells)
    }

    fn wire(&mut self, system: &mut System, port: &mut BoundPort) {
        match port.usage {
            Usage::Consume { limit } => {
                let (event, projection) = port.data();
                let wiring = self.events.entry(event).or_default();
                let limit = if limit == 0 { system.config.events.per_run } else { limit };
                let view = &system.declared.spec.accesses[system.ports.len()].views[0];
                let sender = view
                    .fields
                    .iter()
                    .find(|it| view.name == builtin::INPUT && it.name == "player");
                system.consumes.push(Consumption {
                    sender_at: sender
                        .map(|it| it.span())
                        .filter(|it| it.len() == 8)
                        .map(|it| it.start),
                    port: system.ports.len(),
                    consumer: wiring.consumers.len(),
                    lanes: wiring.producers,
                    limit: (limit as usize).min(MAX_LOT_BYTES / projection.view_bytes.max(1)),
                });
                if builtin::is_kept_for(&projection.name, system.declared.restraint.is_some()) {
                    wiring.holders.push(wiring.consumers.len());
                }
                wiring.places.push(self.systems.len());
                wiring.consumers.push(system.declared.name.clone());
                port.slot = system.consumes.len() - 1;
            }
            Usage::Emit => {
                let event = port.data().0;
                port.slot = system
                    .emits
                    .iter()
                    .position(|&(known, _)| known == event)
                    .unwrap_or_else(|| {
                        system.emits.push((event, self.events.entry(event).or_default().producers));
                        system.emits.len() - 1
                    });
            }
            Usage::Ask { service } => port.slot = service,
            Usage::Nearby(_) => {
                (port.slot, system.searches) = (system.searches, system.searches + 1)
            }
            _ => {}
        }
        if port.usage.mode() == Some(Mode::Snapshot) {
            let position = self
                .grid
                .as_ref()
                .filter(|_| port.usage == Usage::Nearby(Mode::Snapshot))
                .map(|grid| grid.position);
            self.snapshots.extend(position.into_iter().chain([port.data().0]));
            self.snapshots.sort_unstable();
            self.snapshots.dedup();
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
