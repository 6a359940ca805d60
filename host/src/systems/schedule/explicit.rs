//! Edges that systems ask for by name.

use std::{collections::VecDeque, fmt::Write, ops::Range};

use super::{Draft, NoteKind, Reason};
use crate::util::{rejection::Rejection, text::closest};

impl Draft<'_> {
    pub(super) fn add_explicit_edges(&mut self) -> Result<(), Rejection> {
        for (index, system) in self.systems.iter().enumerate() {
            let spec = &system.spec;
            let orders = [
                (Reason::Requires, &spec.requires),
                (Reason::After, &spec.after),
                (Reason::Before, &spec.before),
            ];
            for (reason, name) in orders
                .iter()
                .flat_map(|(reason, names)| names.iter().map(move |name| (reason, name)))
            {
                let others = self.resolve(index, name);
                if others.is_empty() {
                    self.report_absent(index, reason, name)?;
                }
                // Naming its own plugin orders a system against the rest of it.
                for other in others.filter(|&other| other != index || name.contains('/')) {
                    let (from, to) =
                        if *reason == Reason::Before { (index, other) } else { (other, index) };
                    self.add_explicit(from, to, reason)?;
                }
            }
        }
        Ok(())
    }

    /// The systems that `name` means to the system at `index`.
    fn resolve(&self, index: usize, name: &str) -> Range<usize> {
        let find =
            |name: &str| self.systems.binary_search_by(|system| (*system.name).cmp(name)).ok();
        let one = match name.contains('/') {
            true => find(name),
            false => {
                find(&format!("{}/{name}", self.systems[index].plugin)).filter(|&it| it != index)
            }
        };
        if let Some(found) = one {
            return found..found + 1;
        }
        let prefix = format!("{name}/");
        let start = self.systems.partition_point(|system| *system.name < *prefix);
        start
            ..start
                + self.systems[start..].partition_point(|system| system.name.starts_with(&prefix))
    }

    fn report_absent(
        &mut self,
        index: usize,
        reason: &Reason,
        name: &str,
    ) -> Result<(), Rejection> {
        let (systems, system) = (self.systems, &self.systems[index]);
        let guess = || {
            let known = systems.iter().filter(|other| other.name != system.name);
            let exact =
                known.clone().find(|other| other.spec.name == name).map(|other| &*other.name);
            let own = known
                .clone()
                .filter(|other| other.plugin == system.plugin)
                .map(|other| &*other.spec.name);
            let near =
                || closest(name, known.flat_map(|other| [&*other.name, &*other.plugin]).chain(own));
            exact.or_else(near).map(|other| format!("did you mean `{other}`?"))
        };
        if *reason == Reason::Requires {
            let remedy = guess().unwrap_or_else(|| "add its plugin, or use `after`".to_owned());
            return Err(
                system.refuse(format_args!("it requires `{name}`, which is not loaded; {remedy}"))
            );
        }
        self.note(NoteKind::NoEffect, || {
            let (word, remedy) =
                (reason.kind(), guess().map(|it| format!("; {it}")).unwrap_or_default());
            format!("{system} runs {word} `{name}`, which is not loaded{remedy}")
        });
        Ok(())
    }

    fn add_explicit(&mut self, from: usize, to: usize, reason: &Reason) -> Result<(), Rejection> {
        let (first, second) = (&self.systems[from], &self.systems[to]);
        if self.phases[from] > self.phases[to] {
            let [late, early] = [from, to].map(|system| &self.settings.phases[self.phases[system]]);
            let why = format!(
                "a declared `{}` puts {first} ahead of {second}, but its phase `{late}` follows \
                 `{early}`; change a phase, or drop the ordering",
                reason.kind()
            );
            return Err(Rejection::new([&*first.plugin, &*second.plugin], why));
        }
        if !self.reach.try_add(from, to) {
            return Err(self.cycle(from, to, reason));
        }
        if *reason == Reason::Requires {
            self.requires[to].push(from);
        }
        self.add_edge(from, to, || reason.clone());
        Ok(())
    }

    /// The refusal of an edge whose target already has a path to its source.
    fn cycle(&self, from: usize, to: usize, closing: &Reason) -> Rejection {
        let mut came_by = vec![None; self.systems.len()];
        let mut frontier = VecDeque::from([to]);
        while let Some(node) = frontier.pop_front() {
            for edge in self.edges.iter().filter(|edge| edge.from == node) {
                if came_by[edge.to].is_none() {
                    came_by[edge.to] = Some(edge);
                    frontier.push_back(edge.to);
                }
            }
        }
        let mut steps = vec![(from, to, closing)];
        while let Some(edge) = steps.last().and_then(|&(node, ..)| came_by[node]) {
            steps.push((edge.from, edge.to, &edge.reason));
        }
        let mut why = "these orderings form a cycle; drop one of them:".to_owned();
        for &(from, to, reason) in steps.iter().rev() {
            let (first, second) = (&self.systems[from], &self.systems[to]);
            _ = match reason {
                Reason::Before => write!(why, "\n  {first} runs before `{}`", second.name),
                Reason::Requires => write!(why, "\n  {second} requires `{}`", first.name),
                _ => write!(why, "\n  {second} runs after `{}`", first.name),
            };
        }
        Rejection::new(steps.iter().map(|&(from, ..)| &*self.systems[from].plugin), why)
    }
}
