//! Turns declarations into a plan: one order, and a graph that lets the rest run side by side.

mod derive;
mod explicit;
mod offsets;
mod plan;
mod reach;
#[cfg(test)]
mod tests;

pub(crate) use offsets::Offsets;
pub use plan::{Edge, Note, NoteKind, Plan, PlannedSystem, Reason};

use self::derive::Draft;
use crate::{
    config::{Config, ScheduleSettings},
    systems::api::Declared,
    util::{rejection::Rejection, text::suggest},
};

const MAX_NOTES: usize = 200;

/// Plans the systems, and gives them back in the plan's order.
pub(crate) fn plan(
    mut systems: Vec<Declared>,
    config: &Config,
    offsets: &mut Offsets,
) -> Result<(Plan, Vec<Declared>), Rejection> {
    let settings = &config.schedule;
    // From here on, a lower index means an earlier name.
    systems.sort_by(|a, b| a.name.cmp(&b.name));
    if let Some([first, second]) = systems.array_windows().find(|[a, b]| a.name == b.name) {
        return Err(second.refuse(format_args!("it has the same name as {first}; rename one")));
    }
    let phases =
        systems.iter().map(|system| phase_of(system, settings)).collect::<Result<_, _>>()?;

    let mut draft = Draft::new(&systems, phases, config);
    draft.add_explicit_edges()?;
    draft.add_derived_edges();
    for system in &systems {
        for (option, why) in system.spec.idle_options() {
            draft.note(NoteKind::NoEffect, || {
                format!("`{option}` has no effect on {system}, as {why}")
            });
        }
    }
    let (mut plan, ordered) = draft.finish()?;
    offsets::assign(&mut plan, &ordered, offsets);
    Ok((plan, ordered))
}

fn phase_of(system: &Declared, settings: &ScheduleSettings) -> Result<usize, Rejection> {
    let name = system.spec.phase.as_ref().unwrap_or(&settings.default_phase);
    settings.phases.iter().position(|phase| phase == name).ok_or_else(|| {
        let remedy = suggest(name, settings.phases.iter().map(String::as_str));
        system.refuse(format_args!("its phase `{name}` is not in `schedule.phases`; {remedy}"))
    })
}
