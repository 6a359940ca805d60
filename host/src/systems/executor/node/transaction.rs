//! What one run has done so far. All of it lands in the world, or none.

use std::ops::Range;

use super::limits;
use crate::{
    data::{
        schema::DataId,
        world::{Columns, CommandCounts, World},
    },
    systems::{
        api::{Mode, Output, Run, SentMail, System},
        executor::{account::Growth, chunking},
    },
    util::background::Background,
};

/// Batches that can run at the same time: all of a run's, or one colour of a checkerboard.
#[derive(Default)]
struct Pass {
    batches: Range<usize>,
    chunks: Range<usize>,
}

pub(super) struct Committed {
    /// The most ids that any batch used.
    pub most_ids: u32,
    /// The fuel that limited plugins were charged for their part of the work.
    pub upkeep: u64,
}

/// Its buffers are kept from one run to the next.
#[derive(Default)]
pub(super) struct Transaction {
    /// One for each chunk. A slot is empty while the chunk runs.
    outputs: Vec<Option<Box<Output>>>,
    /// The chunks of all passes so far.
    chunks: usize,
    pass: Pass,
    /// What a checkerboard writes, as it was before its first pass landed.
    checkpoints: Vec<(DataId, Columns)>,
    /// Whether it committed with commands or mail, which wait for the end of the tick.
    has_commands: bool,
}

impl Transaction {
    pub(super) fn begin(&mut self) {
        self.chunks = 0;
        self.pass = Pass::default();
        self.has_commands = false;
    }

    /// The chunks of all passes so far.
    pub(super) fn chunks(&self) -> usize {
        self.chunks
    }

    /// Deals `batches` out in at most `chunks` chunks, and gives their number.
    pub(super) fn begin_pass(&mut self, batches: Range<usize>, chunks: usize) -> usize {
        let first = self.chunks;
        self.chunks += chunks.min(batches.len());
        self.pass = Pass { batches, chunks: first..self.chunks };
        self.pass.chunks.len()
    }

    /// Sets up one call of `should_run` or the chunk count, which counts as no chunk.
    pub(super) fn begin_single_call(&mut self) {
        self.pass = Pass { batches: 0..1, chunks: 0..1 };
    }

    /// The run's batches that come after the present pass.
    pub(super) fn batches_left(&self, run: &Run) -> Range<usize> {
        self.pass.batches.end..run.selection.batches.len()
    }

    /// The batches of a chunk, which is counted within the present pass.
    pub(super) fn batches_of(&self, chunk: usize) -> Range<usize> {
        let Pass { batches, chunks } = &self.pass;
        let part = chunking::share(chunk, chunks.len(), batches.len());
        batches.start + part.start..batches.start + part.end
    }

    /// Where the output of a chunk of the present pass is kept.
    pub(super) fn output_slot(&mut self, chunk: usize) -> &mut Option<Box<Output>> {
        let index = self.pass.chunks.start + chunk;
        if self.outputs.len() <= index {
            self.outputs.resize_with(index + 1, || None);
        }
        &mut self.outputs[index]
    }

    /// In batch order.
    pub(super) fn outputs(&self) -> impl Iterator<Item = &Output> + Clone {
        self.outputs[..self.chunks].iter().flatten().map(|output| &**output)
    }

    /// Those of the present pass, each with its chunk within that.
    pub(super) fn outputs_of_pass(&self) -> impl Iterator<Item = (usize, &Output)> {
        let slots = self.outputs.get(self.pass.chunks.clone()).unwrap_or_default();
        slots.iter().enumerate().filter_map(|(chunk, output)| Some((chunk, output.as_deref()?)))
    }

    /// What its commands would add to the world.
    pub(super) fn growth(&self) -> Growth {
        let (entities, bytes) =
            (self.outputs().map(|it| it.spawned), self.outputs().map(|it| it.added_bytes));
        Growth { entities: entities.sum(), bytes: bytes.sum() }
    }

    /// The memory of its buffers.
    pub(super) fn bytes(&self) -> usize {
        self.outputs.iter().flatten().map(|it| it.bytes()).sum()
    }

    /// Lets a checkerboard's black cells see red's writes. Nobody else can see them yet, since
    /// whoever uses that data waits for this system, so they can still be taken back.
    pub(super) fn land_first_pass(&mut self, world: &World, system: &System) {
        if self.checkpoints.is_empty() {
            let written = system.ports.iter().filter(|port| port.usage.mode() == Some(Mode::Write));
            self.checkpoints.extend(written.map(|port| (port.data(), Columns::default())));
        }
        for (data, columns) in &mut self.checkpoints {
            world.checkpoint(*data, columns);
        }
        for output in self.outputs[..self.chunks].iter_mut().flatten() {
            world.commit(&mut output.writes, None);
        }
    }

    /// The checkpoints, if a first pass has landed in this run.
    fn live_checkpoints(&mut self) -> &mut [(DataId, Columns)] {
        if self.pass.batches.start > 0 { &mut self.checkpoints } else { &mut [] }
    }

    /// Lands the writes and events of the system at `index` in the plan, and takes its own events
    /// off their queues.
    pub(super) fn commit(&mut self, world: &World, run: &Run, index: usize) -> Committed {
        let mut upkeep = 0;
        // A checkerboard's changes are marked below, for both passes at once.
        let writer = self.live_checkpoints().is_empty().then_some(index);
        if self.outputs().any(|output| !output.writes.is_empty()) {
            run.track_commit(world, || {
                for output in self.outputs[..self.chunks].iter_mut().flatten() {
                    upkeep += world.commit(&mut output.writes, writer);
                }
            });
        }
        let mut most_ids = 0;
        for output in self.outputs[..self.chunks].iter_mut().flatten() {
            self.has_commands |= !output.commands.is_empty() || !output.mail.is_empty();
            for (emission, emitted) in run.system.emits.iter().zip(&mut output.events) {
                world.queue(emission.queue).commit(emission.producer, emitted);
            }
            most_ids = output.most_spawned_by_a_batch.max(most_ids);
        }
        for (data, before) in self.live_checkpoints() {
            upkeep += world.mark_changes_since(*data, before, index);
            before.clear();
        }
        for (consumption, batch) in run.system.consumes.iter().zip(&run.event_batches) {
            world.queue(consumption.event).acknowledge(consumption.consumer, batch);
        }
        Committed { most_ids, upkeep }
    }

    /// Drops all that the run did, and takes back a first pass that has landed.
    pub(super) fn discard(&mut self, world: &World, background: &Background) {
        for (data, before) in self.live_checkpoints() {
            world.restore(*data, before);
            before.clear();
        }
        self.free(background);
    }

    /// Gives up the buffers, which a flood or a start-up run may have made huge.
    pub(super) fn free(&mut self, background: &Background) {
        background.free(std::mem::take(&mut self.outputs));
        self.outputs.resize_with(self.chunks, || None);
    }

    pub(super) fn has_commands(&self) -> bool {
        self.has_commands
    }

    /// Applies the commands of a run that committed, and hands over its mail.
    pub(super) fn apply_commands(
        &mut self,
        world: &mut World,
        system: &System,
        index: usize,
        counts: &mut CommandCounts,
        mail: &mut Vec<SentMail>,
    ) {
        let source = limits::source_when_applying(system, index);
        let is_limited = system.declared.sandbox.is_some();
        for output in self.outputs[..self.chunks].iter_mut().flatten() {
            mail.extend(output.mail.drain(..).map(|mail| SentMail { mail, is_limited }));
        }
        let buffers = self.outputs[..self.chunks].iter_mut().flatten().map(|it| &mut it.commands);
        world.apply(buffers, |port| system.shape(port), source, counts);
    }
}
