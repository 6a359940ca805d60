//! Things that are allowed, and that are more often mistakes than meant.

use std::collections::{BTreeMap, BTreeSet};

use super::{Artifacts, stored_views};
use crate::{
    data::schema::{DataKind, builtin},
    systems::{
        api::{Declared, Mode, Usage},
        schedule::{Note, NoteKind},
    },
    util::text::closest,
};

const MAX_NOTES: usize = 200;
/// Shorter names, such as `hp` and `mp`, are often a letter apart on purpose.
const MIN_MISSPELT_LETTERS: usize = 4;

pub(super) fn notes(systems: &[Declared], artifacts: &Artifacts) -> Vec<Note> {
    let batches = systems.iter().filter_map(takes_a_batch_for_the_whole);
    let all = batches.chain(never_made(systems, artifacts)).chain(misspelt_fields(systems));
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
    let only_sums_up = effects.all(|it| matches!(it, Usage::Resource { mode: Mode::Write, .. }));
    (only_counts || only_sums_up).then(|| {
        format!(
            "{system} seems to {} its query, but is called once for each batch of up to 2,048 entities, \
             and not at all for none; take the whole set instead, which in Rust is `All`",
            if only_counts { "count" } else { "sum up" }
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
        .filter(|(usage, _)| {
            matches!(usage, Usage::Emit | Usage::Timer | Usage::Spawn | Usage::Insert)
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
