//! Things that are allowed, and that are more often mistakes than meant.

use std::collections::{BTreeMap, BTreeSet};

use super::{Artifacts, manifests, stored_views};
use crate::{
    data::schema::{Audience, Catalog, DataKind, builtin},
    systems::{
        api::{Declared, Mode, Usage},
        schedule::{Note, NoteKind},
    },
    util::text::closest,
};

const MAX_NOTES: usize = 200;
/// Shorter names, such as `hp` and `mp`, are often a letter apart on purpose.
const MIN_MISSPELT_LETTERS: usize = 4;

pub(super) fn notes(systems: &[Declared], artifacts: &Artifacts, catalog: &Catalog) -> Vec<Note> {
    let batches = systems.iter().filter_map(takes_a_batch_for_the_whole);
    let names = never_made(systems, artifacts).chain(misspelt_names(systems));
    let defaults =
        artifacts.builds.iter().flat_map(|(plugin, it)| manifests::unknown_defaults(plugin, it));
    let all = batches
        .chain(defaults)
        .chain(names)
        .chain(undeclared_position(systems, artifacts))
        .chain(nearby_without_observers(systems))
        .chain(misspelt_fields(systems))
        .chain(unknown_variants(systems, catalog))
        .chain(systems.iter().filter_map(waits_for_its_own_assets));
    all.take(MAX_NOTES).map(|message| Note { kind: NoteKind::LikelyMistake, message }).collect()
}

/// A query that only counts, or that only reads and whose system puts the result in a resource.
fn takes_a_batch_for_the_whole(system: &Declared) -> Option<String> {
    let spec = &system.spec;
    let query = || {
        spec.accesses.iter().filter(|it| it.usage.is_query() && it.set.is_none()).map(|it| it.usage)
    };
    let is_narrowed = spec.has_change_filter() || spec.tiers != 0 || !spec.realms.is_empty();
    if !spec.has_query() || spec.is_parallel() || is_narrowed || query().any(Usage::alters) {
        return None;
    }
    let mut effects = spec.accesses.iter().map(|it| it.usage).filter(|&it| {
        it.alters()
            || matches!(it, Usage::Despawn | Usage::Messages | Usage::Door | Usage::Ask { .. })
    });
    let only_counts = !query().any(|it| matches!(it, Usage::Entities | Usage::Column { .. }));
    let has_no_effect = effects.clone().next().is_none();
    let only_sums_up = effects.all(|it| matches!(it, Usage::Resource { mode: Mode::Write, .. }));
    let or_write = if has_no_effect && !only_counts {
        ". If it is to change the entities, declare that it writes them"
    } else {
        ""
    };
    (only_counts || only_sums_up).then(|| {
        format!(
            "{system} seems to {} its query, but is called once for each batch of up to 2,048 entities, \
             and not at all for none; take the whole set instead, which is `All`, `all` or `TW_ALL` in the SDKs{or_write}",
            if only_counts { "count" } else { "sum up" }
        )
    })
}

fn undeclared_position(systems: &[Declared], artifacts: &Artifacts) -> Option<String> {
    if systems.is_empty() {
        return None;
    }
    let position = artifacts.config.space.position.as_deref()?;
    let views = systems.iter().flat_map(stored_views).filter(|it| it.kind == DataKind::Component);
    let declared: BTreeSet<&str> = views.map(|it| &*it.name).collect();
    (!declared.contains(position)).then(|| {
        let guess = closest(position, declared).map(|it| format!("; did you mean `{it}`?"));
        format!(
            "`space.position` is `{position}`, which no system declares{}",
            guess.unwrap_or_default()
        )
    })
}

fn nearby_without_observers(systems: &[Declared]) -> Option<String> {
    let uses = || systems.iter().flat_map(|it| it.spec.uses());
    let has_observers = uses().any(|(usage, view)| {
        matches!(usage, Usage::Spawn | Usage::Insert) && view.name == builtin::OBSERVER
    });
    if has_observers {
        return None;
    }
    let (_, view) =
        uses().find(|(_, view)| view.replication.receivers().any(|it| it == Audience::Nearby))?;
    Some(format!(
        "`{}` is sent to players nearby, but no system inserts `Observer`, from which that is measured; \
         put one on each player, or send it to everybody",
        view.name
    ))
}

fn waits_for_its_own_assets(system: &Declared) -> Option<String> {
    let has_assets = system.program.package().is_some_and(|it| !it.assets.is_empty());
    (has_assets && stored_views(system).any(|it| it.name == builtin::ASSET_CHANGED)).then(|| {
        format!(
            "{system} takes `{}`, which tells only of the shared assets; those in its own file change with a new build",
            builtin::ASSET_CHANGED
        )
    })
}

/// Events that are taken and never sent, and components that are used and never added.
fn never_made<'a>(
    systems: &'a [Declared],
    artifacts: &'a Artifacts,
) -> impl Iterator<Item = String> {
    let migrations = artifacts.builds.values().flat_map(|it| &it.migrations);
    let uses = systems.iter().chain(migrations).flat_map(|it| it.spec.uses());
    let made: BTreeMap<&str, DataKind> = uses
        .filter(|(usage, view)| {
            matches!(usage, Usage::Emit | Usage::Timer | Usage::Spawn | Usage::Insert)
                || view.replication.is_command
        })
        .map(|(_, view)| (&*view.name, view.kind))
        .collect();
    let mut seen = BTreeSet::new();
    let views =
        systems.iter().flat_map(|system| stored_views(system).map(move |view| (system, view)));
    views.filter_map(move |(system, view)| {
        let (name, kind) = (&*view.name, view.kind);
        let verb = match kind {
            DataKind::Event => "emits",
            DataKind::Component => "spawns or inserts",
            _ => return None,
        };
        if made.contains_key(name) || name.starts_with(builtin::PREFIX) || !seen.insert(name) {
            return None;
        }
        let others = made.iter().filter(|it| *it.1 == kind).map(|it| *it.0);
        let guess = closest(name, others).map(|it| format!("; did you mean `{it}`?"));
        Some(format!(
            "{system} uses the {kind} `{name}`, which no system {verb}{}",
            guess.unwrap_or_default()
        ))
    })
}

/// An event that is only sent, or a resource that is only read. That is common, so it counts only
/// where its name is a letter from one that is taken, or written.
fn misspelt_names(systems: &[Declared]) -> Vec<String> {
    // By name: its kind, a system that alters it, and one that takes it.
    let mut users: BTreeMap<&str, (DataKind, [Option<&Declared>; 2])> = BTreeMap::new();
    for system in systems {
        for (usage, view) in system.spec.uses() {
            let (_, sides) = users.entry(&view.name).or_insert((view.kind, [None; 2]));
            sides[usize::from(!usage.alters() || usage == Usage::Hook)].get_or_insert(system);
        }
    }
    let is_live = |kind, [giver, taker]: [Option<&Declared>; 2]| {
        giver.is_some() && (kind == DataKind::Resource || taker.is_some())
    };
    let warnings = users.iter().filter_map(|(name, &(kind, sides))| {
        let (system, lack) = match (kind, sides) {
            (DataKind::Event, [Some(system), None]) => (system, "consumes"),
            (DataKind::Resource, [None, Some(system)]) => (system, "writes"),
            _ => return None,
        };
        let (meant, _) = users.iter().find(|&(other, &(theirs, sides))| {
            theirs == kind && is_live(kind, sides) && is_a_letter_apart(name, other)
        })?;
        Some(format!(
            "{system} uses the {kind} `{name}`, which no system {lack}; did you mean `{meant}`?"
        ))
    });
    warnings.collect()
}

/// Variants that the world may hold and a plugin takes for another, as after a rename or a misspelling.
fn unknown_variants(systems: &[Declared], catalog: &Catalog) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for system in systems {
        for view in stored_views(system) {
            let Some(layout) = catalog.id(&view.name).map(|it| catalog.layout(it)) else {
                continue;
            };
            found.extend(view.fields.iter().filter_map(|field| {
                let (stored, seen) = layout.field(&field.name)?.ty.variant_unknown_to(&field.ty)?;
                Some(format!(
                    "field `{}` of `{}` may hold the variant `{stored}`, which plugin `{}` lacks and reads \
                     as `{seen}`; add it there, or give a renamed variant its old name",
                    field.name, view.name, system.plugin
                ))
            }));
        }
    }
    found
}

/// Fields that two plugins define under names that are a letter apart, where neither has both.
fn misspelt_fields(systems: &[Declared]) -> impl Iterator<Item = String> {
    // By data and field, the plugins that have it.
    let mut users: BTreeMap<&str, BTreeMap<&str, BTreeSet<&str>>> = BTreeMap::new();
    for system in systems {
        for view in stored_views(system).filter(|it| !it.name.starts_with(builtin::PREFIX)) {
            let formers = view.renames.iter().map(|it| &it.former);
            for field in view.fields.iter().map(|it| &it.name).chain(formers) {
                users
                    .entry(&view.name)
                    .or_default()
                    .entry(field)
                    .or_default()
                    .insert(&system.plugin);
            }
        }
    }
    users.into_iter().flat_map(|(data, fields)| {
        let mut found = Vec::new();
        for (index, (a, of_a)) in fields.iter().enumerate() {
            for (b, of_b) in fields.iter().skip(index + 1) {
                if of_a.is_disjoint(of_b)
                    && is_a_letter_apart(a, b)
                    && let Some((first, second)) = of_a.first().zip(of_b.first())
                {
                    found.push(format!(
                        "`{data}` has the field `{a}` in plugin `{first}` and `{b}` in plugin `{second}`, \
                         which are stored apart; if they are one, mend the name, and require it there"
                    ));
                }
            }
        }
        found
    })
}

/// Numbered names, such as `slot1` and `slot2`, do not count.
fn is_a_letter_apart(a: &str, b: &str) -> bool {
    let unnumbered = |name| str::trim_end_matches(name, |it: char| it.is_ascii_digit());
    a.len().max(b.len()) >= MIN_MISSPELT_LETTERS
        && a.len().abs_diff(b.len()) <= 1
        && unnumbered(a) != unnumbered(b)
        && strsim::osa_distance(a, b) == 1
}
