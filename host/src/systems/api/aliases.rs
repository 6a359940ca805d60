//! The rules for a system that reaches one name in two ways.
//!
//! A guest works on copies, so two ways to the same rows would hide each other's writes.

use super::{Mode, SystemSpec, Usage, spec::Access};

fn needs(usage: Usage) -> bool {
    matches!(usage, Usage::With | Usage::Column { optional: false, .. })
}

impl SystemSpec {
    pub(super) fn check_aliases(&self) -> Result<(), String> {
        for (port, second) in self.accesses.iter().enumerate() {
            let [view] = &second.views[..] else { continue };
            for first in &self.accesses[..port] {
                if matches!(&first.views[..], [other] if other.name == view.name) {
                    self.check_pair(first, second, &view.name)?;
                }
            }
        }
        Ok(())
    }

    /// Whether one of two sets, or the query, excludes what the other needs.
    fn are_disjoint(&self, a: Option<usize>, b: Option<usize>) -> bool {
        let names = |set: Option<usize>, is_wanted: fn(Usage) -> bool| {
            let parts = self.accesses.iter().filter(move |it| it.set == set && is_wanted(it.usage));
            parts.flat_map(|it| &it.views).map(|view| &view.name)
        };
        let excludes = |a, b| {
            names(a, |it| it == Usage::Without).any(|name| names(b, needs).any(|it| it == name))
        };
        excludes(a, b) || excludes(b, a)
    }

    fn check_pair(&self, first: &Access, second: &Access, name: &str) -> Result<(), String> {
        let live = |it: &Access| matches!(it.usage.mode(), Some(Mode::Read | Mode::Write));
        let writes = |it: &Access| it.usage.mode() == Some(Mode::Write);
        let aliased = live(first) && live(second) && (writes(first) || writes(second));
        let is_one_set = first.set == second.set;
        match (first.usage, second.usage) {
            (Usage::Without, other) | (other, Usage::Without) if needs(other) && is_one_set => {
                Err(format!("its query both needs and excludes `{name}`; drop one"))
            }
            (Usage::Consume { .. }, Usage::Consume { .. }) => {
                Err(format!("it consumes `{name}` twice; drop one"))
            }
            (Usage::Hook, Usage::Hook) => Err(format!("it hooks `{name}` twice; drop one")),
            (Usage::Removed { .. }, Usage::Removed { .. }) => {
                Err(format!("it takes the removals of `{name}` twice; drop one"))
            }
            (Usage::Column { .. }, Usage::Column { .. }) if aliased && is_one_set => {
                Err(format!("its query writes `{name}` and has it a second time; drop one"))
            }
            (Usage::Column { .. }, Usage::Column { .. })
                if aliased && !self.is_parallel() && !self.are_disjoint(first.set, second.set) =>
            {
                Err(format!(
                    "it writes `{name}` in one set of entities and has it in another, so one would \
                     miss the other's writes; keep them apart with `without`, or make the reading \
                     side a snapshot"
                ))
            }
            (Usage::Resource { private: a, .. }, Usage::Resource { private: b, .. })
                if aliased && a == b =>
            {
                Err(format!("it writes the resource `{name}` and has it a second time; drop one"))
            }
            (Usage::Column { .. }, Usage::Lookup(_) | Usage::Nearby(_))
            | (Usage::Lookup(_) | Usage::Nearby(_), Usage::Column { .. })
                if aliased && !self.is_parallel() =>
            {
                Err(format!(
                    "it has `{name}` both as a column and by id, so one would miss the other's \
                     writes; query ids alone and use the look-up for both, or make the reading \
                     side a snapshot"
                ))
            }
            _ => Ok(()),
        }
    }
}
