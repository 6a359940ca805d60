//! Which fields and events a release shares with clients.

use std::{collections::BTreeMap, fmt::Display, sync::Arc};

use serde_json::Value;

use super::Owners;
use crate::{
    config::{Config, Rules},
    data::{
        replication::{ClientEvent, EventField, Field, MessageKind, Part, ReplicationSchema},
        schema::{Audience, Catalog, DataId, DataKind, Layout, PluginView, SENDER_FIELD},
        world::Grid,
    },
    util::rejection::Rejection,
};

/// The most JSON that lists the commands, the messages, or all limited plugins' fields.
const MAX_LISTING_BYTES: usize = 512 << 10;

/// The first view's say on something, which no other may contradict.
struct Choice<'a, T>(Option<(T, &'a str)>);

impl<T> Default for Choice<'_, T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'a, T: Copy + PartialEq + Display> Choice<'a, T> {
    /// `subject` ends in the words that go before a value.
    fn hear(
        &mut self,
        said: Option<T>,
        plugin: &'a str,
        subject: impl Display,
    ) -> Result<(), Rejection> {
        let Some(said) = said else { return Ok(()) };
        let &mut (first, other) = self.0.get_or_insert((said, plugin));
        if first == said {
            return Ok(());
        }
        let subject = subject.to_string();
        let word = subject.rsplit(' ').next().unwrap_or_default();
        let reason = format!(
            "{subject} {first} in plugin `{other}` and {word} {said} in plugin `{plugin}`; make them agree, or let one name none"
        );
        Err(Rejection::new([plugin, other], reason))
    }

    fn value(&self) -> Option<T> {
        self.0.map(|it| it.0)
    }
}

#[derive(Default)]
struct FieldChoices<'a> {
    audience: Choice<'a, Audience>,
    precision: Choice<'a, f64>,
    /// Whether that was said of this field, and not only of the whole.
    has_own_precision: bool,
    is_from_clients: bool,
}

impl FieldChoices<'_> {
    fn receivers(&self) -> Option<Audience> {
        self.audience.value().filter(|&it| it != Audience::Nobody)
    }
}

/// What all views of one name have said.
#[derive(Default)]
struct Choices<'a> {
    /// By the field's present name, which is empty for a tag.
    fields: BTreeMap<&'a str, FieldChoices<'a>>,
    importance: Choice<'a, f64>,
    /// Of a message.
    audience: Choice<'a, Audience>,
    about: Choice<'a, &'a str>,
    /// A plugin that lets clients send it.
    commanded_by: Option<&'a str>,
}

impl<'a> Choices<'a> {
    /// A view that says nothing on something leaves it to the others.
    fn hear(
        &mut self,
        PluginView { plugin, view }: PluginView<'a>,
        layout: &'a Layout,
    ) -> Result<(), Rejection> {
        let (name, options) = (&view.name, &view.replication);
        let present = |field: &str| layout.field(field).map_or("", |it| &*it.name);
        let tag = view.fields.is_empty().then_some(("", None));
        let fields = view.fields.iter().map(|it| (&*it.name, options.precision_of(it)));
        for (field, precision) in fields.chain(tag) {
            let choices = self.fields.entry(present(field)).or_default();
            let subject = format_args!("field `{field}` of `{name}` replicates to");
            choices.audience.hear(options.audience_of(field), plugin, subject)?;
            let subject = format_args!("field `{field}` of `{name}` has a precision of");
            choices.precision.hear(precision, plugin, subject)?;
            choices.has_own_precision |= options.precisions.contains_key(field);
            choices.is_from_clients |= options.is_command && field != SENDER_FIELD;
        }
        let subject = format_args!("`{name}` has an importance of");
        self.importance.hear(options.importance, plugin, subject)?;
        if view.kind == DataKind::Event {
            let audience = options.receivers().next();
            self.audience.hear(audience, plugin, format_args!("`{name}` goes to"))?;
            let about = options.about.as_deref().map(present);
            self.about.hear(about, plugin, format_args!("`{name}` is about"))?;
            self.commanded_by = self.commanded_by.or(options.is_command.then_some(plugin));
        }
        Ok(())
    }

    /// Refuses a precision or an importance that would have no effect.
    fn check_use(&self, name: &str) -> Result<(), Rejection> {
        let is_sent = |it: &FieldChoices<'_>| it.receivers().is_some();
        let mut unsent = self.fields.iter().filter(|it| !is_sent(it.1));
        let (plugin, what) = match (self.importance.0, unsent.find(|it| it.1.has_own_precision)) {
            (_, Some((field, FieldChoices { precision: Choice(Some((_, plugin))), .. }))) => {
                (*plugin, format!("field `{field}` of `{name}` has a precision"))
            }
            _ if self.fields.values().any(is_sent) => return Ok(()),
            (Some((_, plugin)), _) => (plugin, format!("`{name}` has an importance")),
            _ => match self.fields.values().find_map(|it| it.precision.0) {
                Some((_, plugin)) => (plugin, format!("`{name}` has a precision")),
                None => return Ok(()),
            },
        };
        let why = format_args!("{what}, but goes to no client; replicate it, or drop that");
        Err(Rejection::of_plugin(plugin, why))
    }

    /// A plugin that sends something of it to those nearby.
    fn nearby_sender(&self) -> Option<&'a str> {
        let mut said = self.fields.values().filter_map(|it| it.audience.0);
        said.find(|it| it.0 == Audience::Nearby).map(|it| it.1)
    }

    fn part(&self, data: DataId, layout: &Layout, owners: &Owners) -> Option<Part> {
        let field = |(&name, choices): (&&str, &FieldChoices<'_>)| {
            let (ty, span) = layout.field(name).map(|it| (it.ty.clone(), it.span())).unzip();
            Some(Field {
                name: name.to_owned(),
                ty,
                span: span.unwrap_or_default(),
                audience: choices.receivers()?,
                precision: choices.precision.value(),
            })
        };
        let fields: Vec<Field> = self.fields.iter().filter_map(field).collect();
        let owner = owners.names.get(&layout.name);
        (!fields.is_empty()).then(|| Part {
            data,
            name: layout.name.clone(),
            is_resource: layout.kind == DataKind::Resource,
            limited_owner: owner.filter(|&it| owners.limited.contains(it)).cloned(),
            importance: self.importance.value(),
            fields,
        })
    }

    fn event(
        &self,
        data: DataId,
        layout: &Layout,
        is_sent: impl Fn(&FieldChoices<'_>) -> bool,
    ) -> ClientEvent {
        let field = |(name, choices): (&&str, &FieldChoices<'_>)| {
            let stored = layout.field(name).filter(|_| is_sent(choices))?;
            let (name, ty) = (stored.name.clone(), stored.ty.clone());
            let default = self.commanded_by.map(|_| layout.defaults[stored.span()].to_vec());
            let precision = choices.precision.value();
            Some(EventField { name, ty, span: stored.span(), precision, default })
        };
        let fields = self.fields.iter().filter_map(field).collect();
        ClientEvent { data, name: layout.name.as_str().into(), fields }
    }
}

/// Gathers what the views share with clients.
pub(super) fn schema<'a>(
    views: impl Iterator<Item = PluginView<'a>>,
    catalog: &'a Catalog,
    owners: &Owners,
    config: &Config,
) -> Result<ReplicationSchema, Rejection> {
    let mut all: BTreeMap<&str, (DataId, Choices<'a>)> = BTreeMap::new();
    for it in views.filter(|it| it.view.replication != Default::default()) {
        let Some(data) = catalog.id(&it.view.name) else { continue };
        let (_, choices) = all.entry(&it.view.name).or_insert_with(|| (data, Choices::default()));
        choices.hear(it, catalog.layout(data))?;
    }

    let (mut parts, mut commands, mut messages, mut grid) = (vec![], vec![], vec![], None);
    for (name, &(data, ref choices)) in &all {
        let layout = catalog.layout(data);
        if let Some(plugin) = choices.nearby_sender().filter(|_| grid.is_none()) {
            grid = Some(Grid::new(&config.space, catalog).map_err(|why| {
                let why = format_args!("`{name}` replicates to those nearby, but {why}");
                Rejection::of_plugin(plugin, why)
            })?);
        }
        match (choices.commanded_by, choices.audience.0) {
            (Some(plugin), Some((_, other))) => {
                let reason = format!(
                    "`{name}` comes from clients in plugin `{plugin}` and goes to them in plugin `{other}`; use an event for each way"
                );
                return Err(Rejection::new([plugin, other], reason));
            }
            (Some(_), None) => commands.push(choices.event(data, layout, |it| it.is_from_clients)),
            (None, Some((audience, _))) => messages.push(MessageKind {
                event: choices.event(data, layout, |it| it.receivers().is_some()),
                audience,
                about: choices.about.value().and_then(|it| Some(layout.field(it)?.offset)),
            }),
            (None, None) => parts.extend(choices.part(data, layout, owners)),
        }
        choices.check_use(name)?;
    }
    let schema = ReplicationSchema::new(parts, commands, messages, grid);
    if config.rules == Rules::Present {
        check_listings(&schema, owners)?;
    }
    Ok(schema)
}

/// Refuses a listing that would make a message larger than stock clients take.
fn check_listings(schema: &ReplicationSchema, owners: &Owners) -> Result<(), Rejection> {
    let of_event = |it: &ClientEvent| Some((owners.names.get(&*it.name)?, it.listed()));
    let of_part = |it: &'_ Part| -> Value { it.first_listing().collect() };
    let fields =
        schema.parts.iter().filter_map(|it| Some((it.limited_owner.as_ref()?, of_part(it))));
    let listings: [(&str, Vec<_>); 3] = [
        ("limited plugins' replicated fields", fields.collect()),
        ("the commands", schema.commands.iter().filter_map(of_event).collect()),
        ("the messages", schema.messages.iter().filter_map(|it| of_event(&it.event)).collect()),
    ];
    for (what, listing) in listings {
        let mut sizes: BTreeMap<&Arc<str>, usize> = BTreeMap::new();
        for (plugin, listed) in listing {
            *sizes.entry(plugin).or_default() += listed.to_string().len();
        }
        let culprit = sizes.iter().max_by_key(|&(&it, size)| (owners.limited.contains(it), size));
        if let Some((plugin, _)) =
            culprit.filter(|_| sizes.values().sum::<usize>() > MAX_LISTING_BYTES)
        {
            let why = format_args!(
                "with it, the list of {what} that clients are sent is over {} KiB; declare fewer",
                MAX_LISTING_BYTES >> 10
            );
            return Err(Rejection::of_plugin(plugin, why));
        }
    }
    Ok(())
}
