//! The events of a run: which it gets, who sent them, and what follows if it faults on them.

use std::sync::Arc;

use super::{Inner, setup::exclusive};
use crate::{
    config::{Priority, Rules},
    data::{
        schema::{DataId, Entity, Layout},
        world::EventRows,
    },
    systems::{
        api::{Consumption, Fault, FaultKind, Run, SetAside, Usage, split_mix},
        executor::{
            Cause, Diagnosis, Job,
            fault_policy::{EventCounts, FaultedRun, Sender, Verdict},
        },
    },
};

#[inline]
pub(super) fn counts(run: &Run) -> impl Iterator<Item = EventCounts> + Clone {
    run.event_batches.iter().map(|batch| EventCounts {
        given: batch.count,
        read: batch.read(),
        dropped: batch.dropped as usize,
        left: batch.left as usize,
    })
}

/// Whoever is behind a stored row of the system's `kind`th event, if they are not trusted.
fn sender(job: &Job, run: &Run, kind: usize, row: &[u8]) -> Option<Sender> {
    let Consumption { event, is_from_player, .. } = run.system.consumes[kind];
    let player = run.system.consumes[kind].player_in(row);
    if run.system.config.rules == Rules::Format1 {
        return player.map(|entity| Sender { id: entity.0, can_be_muted: true });
    }
    let of_limited_plugins = || job.graph.events_of_limited_plugins.contains(&event).then_some(0);
    // A player who left so long ago that their key is forgotten is still no trusted sender.
    let key = of_limited_plugins().or_else(|| player.map(|it| job.players.of(it).unwrap_or(it.0)));
    Some(Sender { id: key? ^ split_mix(kind as u64), can_be_muted: is_from_player })
}

impl Inner {
    pub(super) fn read_events(&mut self, job: &Job) {
        let system = self.run.system.clone();
        // While a system's answers pile up it takes no other events, which might make it ask for more.
        let is_piled_up = |&answers: &DataId| {
            job.world.queue(answers).waiting_bytes() > system.config.events.queue_bytes()
        };
        let asks = || system.ports.iter().any(|it| matches!(it.usage, Usage::Ask { .. }));
        let only = system.answers.filter(|answers| is_piled_up(answers) && asks());

        let mut muted: Vec<u64> = self.faults.muted_senders(job.moment.tick).collect();
        muted.sort_unstable();
        let mut allowance = self.faults.event_allowance();
        for (kind, consumption) in system.consumes.iter().enumerate() {
            let projection = system.ports[consumption.port].projection();
            let is_wanted = only.is_none_or(|answers| answers == consumption.event);
            let limit = consumption.limit.min(allowance).min(self.faults.allowance_of(kind));
            job.world.queue(consumption.event).read(
                consumption.consumer,
                consumption.earlier_producers,
                if is_wanted { limit } else { 0 },
                projection,
                &mut exclusive(&mut self.run).event_batches[kind],
            );
            if consumption.is_from_player && !muted.is_empty() {
                self.leave_out_muted(job, kind, &muted);
            }
            let batch = &self.run.event_batches[kind];
            allowance -= match system.config.rules {
                Rules::Present => batch.read(),
                Rules::Format1 => batch.count,
            };
        }
    }

    fn leave_out_muted(&mut self, job: &Job, kind: usize, muted: &[u64]) {
        let (run, mut unheard) = (&*self.run, Vec::new());
        let consumption = &run.system.consumes[kind];
        job.world.queue(consumption.event).visit(
            run.event_batches[kind].numbers.clone(),
            |number, row| {
                if sender(job, run, kind, row).is_some_and(|it| muted.binary_search(&it.id).is_ok())
                {
                    unheard.push(number);
                }
            },
        );
        let (event, row_bytes) =
            (consumption.event, run.system.ports[consumption.port].projection().view_bytes);
        exclusive(&mut self.run).event_batches[kind].leave_out(row_bytes, &unheard);
        self.turn.skipped_events.extend(unheard.into_iter().map(|number| (event, number)));
    }

    pub(super) fn apply_fault_policy(&mut self, fault_kind: FaultKind, job: &Job) {
        let (run, system) = (&*self.run, &*self.run.system);
        let (mut cause, mut senders, mut last_given) = (Cause::default(), Vec::new(), None);
        let unheard = std::mem::take(&mut self.turn.skipped_events);
        for (kind, batch) in run.event_batches.iter().enumerate().filter(|(_, it)| it.count > 0) {
            let (event, mut rows) = (system.consumes[kind].event, EventRows::default());
            let mut unheard = unheard.iter().filter(|it| it.0 == event).peekable();
            job.world.queue(event).visit(batch.numbers.clone(), |number, row| {
                if unheard.next_if(|it| it.1 == number).is_none() {
                    senders.push(sender(job, run, kind, row));
                    rows.push(row);
                    last_given = Some((kind, number, system.consumes[kind].player_in(row)));
                }
            });
            cause.is_of_unserved_kind |= !self.faults.has_served(kind);
            cause.events.push((event, rows));
        }
        let first_sender = senders.iter().copied().flatten().next();
        cause.sender =
            first_sender.filter(|_| senders.iter().all(|&it| it == first_sender)).map(|it| it.id);
        let faulted = FaultedRun {
            tick: job.moment.tick,
            kind: fault_kind,
            events: &counts(run).collect::<Vec<_>>(),
            sender: first_sender,
            is_sole_sender: cause.sender.is_some(),
            is_critical: system.declared.spec.rates.priority == Priority::Critical,
        };
        if let Verdict::SetAside { muted } = self.faults.on_fault(faulted, &system.config)
            && let Some((kind, number, named)) = last_given
        {
            let (consumption, batch) = (&system.consumes[kind], &run.event_batches[kind]);
            job.world.queue(consumption.event).acknowledge(consumption.consumer, batch);
            let view = &system.declared.spec.accesses[consumption.port].views[0];
            let fields = Layout::of_view(view).decode(&batch.rows);
            let player = named.filter(|_| consumption.is_from_player).and_then(Entity::player_id);
            self.turn.set_aside =
                Some(SetAside { event: view.name.clone(), fields, muted, player, key: None });
            self.turn.skipped_events = unheard;
            self.turn.skipped_events.retain(|it| it.0 == consumption.event);
            self.turn.skipped_events.push((consumption.event, number));
        }
        self.turn.cause = Some(Box::new(cause));
    }

    /// Follows a turn, with its fault if it had one. Gives the last fault once the search for its cause is over.
    #[inline]
    pub(super) fn diagnose(&mut self, fault: Option<&Fault>) -> Option<Box<Diagnosis>> {
        if let Some((fault, cause)) = fault.zip(self.turn.cause.take()) {
            self.undiagnosed =
                Some(Box::new(Diagnosis { fault: fault.clone(), cause: Arc::new(*cause) }));
        }
        let is_over = self.faults.bisection.is_none() || self.faults.quarantined;
        self.undiagnosed.take_if(|it| is_over || it.cause.events.is_empty())
    }
}
