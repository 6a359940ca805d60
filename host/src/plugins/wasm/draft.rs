//! What a plugin has declared so far, within bounds on its size.

use std::sync::Arc;

use wasmtime::{Result, component::Resource};

use crate::{
    config::Limits,
    data::schema::{MAX_FIELDS, View, ViewField},
    systems::api::{Failure, FaultKind, MAX_PORTS, SystemSpec, Usage},
};

/// Roughly the host memory that one plugin's declarations may take, with their use in a plan.
const MAX_WEIGHT: usize = 64 << 20;
/// The weight of any one thing, beyond its text and bytes.
const ITEM_WEIGHT: usize = 128;
/// What a byte of a type's text may take once it is parsed, as in a struct of short members.
const TYPE_WEIGHT: usize = 16;

pub(super) type ViewHandle = Resource<View>;
pub(super) type SystemHandle = Resource<SystemSpec>;

/// A guest's handle is an index into `systems` or `views`.
pub(super) struct Draft {
    pub systems: Vec<SystemSpec>,
    pub views: Vec<Arc<View>>,
    pub max_systems: usize,
    weight: usize,
}

pub(super) fn excess(what: impl std::fmt::Display) -> Failure {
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

    /// Counts one more thing of this size against [`MAX_WEIGHT`].
    pub(super) fn weigh(&mut self, bytes: usize) -> Result<(), Failure> {
        self.weight = self.weight.saturating_add(ITEM_WEIGHT + bytes);
        if self.weight > MAX_WEIGHT {
            return Err(excess(format_args!(
                "more than {} MiB of views and names; declare less",
                MAX_WEIGHT >> 20
            )));
        }
        Ok(())
    }

    pub(super) fn view_mut(&mut self, view: &ViewHandle) -> &mut View {
        Arc::make_mut(&mut self.views[view.rep() as usize])
    }

    pub(super) fn add_field(
        &mut self,
        view: &ViewHandle,
        name: String,
        ty: &str,
        offset: u32,
        default: Option<Vec<u8>>,
    ) -> Result<()> {
        self.weigh(name.len() + ty.len() * TYPE_WEIGHT + default.as_ref().map_or(0, Vec::len))?;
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

    pub(super) fn add_access(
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
            let values = view.fields.iter().map(|field| {
                field.name.len() + field.ty.text_len() + field.default.as_ref().map_or(0, Vec::len)
            });
            let options = &view.replication;
            self.weigh(
                view.row_bytes.min(1 << 20)
                    + view.name.len()
                    + (options.audiences.len() + options.precisions.len() + view.indexes.len())
                        * 3
                        * ITEM_WEIGHT
                    + view
                        .renames
                        .iter()
                        .map(|it| it.name.len() + it.former.len() + ITEM_WEIGHT)
                        .sum::<usize>()
                    + values.map(|it| it + ITEM_WEIGHT).sum::<usize>(),
            )?;
        }
        Ok((self.systems[system.rep() as usize].access(usage, views).0,))
    }
}
