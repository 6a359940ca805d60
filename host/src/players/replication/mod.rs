//! Turns scenes into each client's frames. `docs/protocol.md` and `docs/protocol-1.md` give the formats.
//!
//! It runs on the dispatcher's thread. For each client, `interest` finds what it sees, its `view` says
//! what it lacks, and `records` picks what fits its `pace`. `versions` holds what all clients share.

mod bits;
mod delta;
mod families;
mod frames;
mod interest;
mod pace;
mod packets;
mod records;
mod sample;
mod shapes;
mod survey;
mod versions;
mod view;
mod viewpoints;

use std::time::Duration;

pub(super) use frames::MAX_MESSAGE_BYTES;
pub(super) use packets::{Ack, LEAST_DATAGRAM_BYTES};
pub(super) use sample::FrameSample;

use self::{
    bits::BitWriter,
    delta::Delta,
    interest::{Interest, Visible},
    pace::FrameTime,
    packets::{Header, Sender},
    records::{Record, UsualRun},
    versions::Versions,
    view::{Needs, Terms, View},
    viewpoints::Viewpoints,
};
use crate::{
    config::DoorSettings,
    data::replication::{Message, Scene, SceneTime, plain},
};

const TYPED_MESSAGE: u8 = 4;
/// The most time that one frame is given bytes for.
const MAX_FRAME_TIME: Duration = Duration::from_secs(1);

/// What one client has been sent.
#[derive(Default)]
pub(super) struct Viewer {
    /// The number of the schema's view that it belongs to.
    number: u64,
    view: View,
    /// Unused under protocol 1.
    sender: Sender,
}

impl Viewer {
    pub(super) fn acknowledge(&mut self, ack: Ack) {
        self.sender.acknowledge(&mut self.view, ack);
    }

    /// Goes on over another connection. `ack` is the last word on the one before.
    pub(super) fn connect(&mut self, ack: Ack, datagram_bytes: Option<usize>) {
        self.sender.connect(&mut self.view, ack, datagram_bytes);
    }

    /// For when the client forgets its view.
    pub(super) fn clear(&mut self) {
        self.view = View::default();
        self.sender.forget_records();
    }
}

/// Whose frame it is, and how far their input has come.
#[derive(Clone, Copy)]
pub(super) struct Recipient {
    pub player: u32,
    pub received_input: u32,
    pub processed_input: u32,
}

#[derive(Default)]
pub(super) struct Replicator {
    time: FrameTime,
    uptime: Option<Duration>,
    viewpoints: Viewpoints,
    interest: Interest,
    versions: Versions,
    visible: Vec<Visible>,
    needs: Needs,
    records: Vec<Record>,
    usual: UsualRun,
}

impl Replicator {
    /// Takes in where the players are. It comes before all else for a scene.
    pub(super) fn look(&mut self, scene: &Scene) {
        self.viewpoints.update(scene);
    }

    /// Starts on a scene's frames. Every viewer must then get one, or [skip](Self::skip) it.
    pub(super) fn begin(&mut self, scene: &Scene, settings: &DoorSettings) {
        let SceneTime { uptime, interval, .. } = scene.time;
        let passed = self.uptime.replace(uptime).and_then(|last| uptime.checked_sub(last));
        let elapsed = passed.filter(|it| !it.is_zero());
        let elapsed =
            elapsed.unwrap_or(SceneTime::frozen_period(interval, settings)).min(MAX_FRAME_TIME);
        self.time = FrameTime { now: self.time.now + elapsed, elapsed };
        self.interest.index(scene);
        self.versions.begin(scene);
    }

    /// It changes when clients must forget their views.
    pub(super) fn view_number(&self) -> u64 {
        self.versions.view
    }

    fn adopt(&self, viewer: &mut Viewer) {
        if std::mem::replace(&mut viewer.number, self.versions.view) != self.versions.view {
            viewer.clear();
        }
    }

    pub(super) fn skip(&mut self, viewer: &mut Viewer) {
        self.adopt(viewer);
        viewer.view.hold(&mut self.versions);
    }

    fn update(&mut self, scene: &Scene, player: u32, viewer: &mut Viewer, terms: Terms) {
        self.adopt(viewer);
        self.interest.visible_to(scene, player, self.viewpoints.of(player), &mut self.visible);
        viewer.view.update(scene, &self.visible, &mut self.versions, terms, &mut self.needs);
    }

    /// A frame of protocol 1, however many the client has missed. There is none if it `is_optional`
    /// and would be empty.
    pub(super) fn frames(
        &mut self,
        scene: &Scene,
        to: Recipient,
        viewer: &mut Viewer,
        is_optional: bool,
        sample: Option<&mut FrameSample>,
    ) -> Vec<Vec<u8>> {
        let terms = Terms { is_whole: true, repeats_owned: false, next_packet: 0 };
        self.update(scene, to.player, viewer, terms);
        let header = (scene.time, to.processed_input);
        let state = (&mut viewer.view, &mut self.versions);
        frames::write(state, &mut self.needs, header, is_optional, sample)
    }

    /// A frame of protocol 2, within `budget` bytes a second and what the client's link takes.
    pub(super) fn packets(
        &mut self,
        scene: &Scene,
        to: Recipient,
        viewer: &mut Viewer,
        budget: u32,
        sample: Option<&mut FrameSample>,
    ) -> Vec<Vec<u8>> {
        let Some(bytes) = viewer.sender.allowance(self.time, budget) else {
            self.skip(viewer);
            return Vec::from_iter(viewer.sender.probe());
        };
        self.update(scene, to.player, viewer, viewer.sender.terms());
        let Recipient { received_input, processed_input, .. } = to;
        let header =
            Header { view: self.versions.view, time: scene.time, received_input, processed_input };
        viewer.sender.frame(
            (&mut viewer.view, &mut self.versions),
            (&mut self.needs, &mut self.records, &mut self.usual),
            header,
            (bytes, self.time.now),
            sample,
        )
    }

    /// The players who get a message, in order, or `None` for all.
    pub(super) fn recipients(&mut self, message: &Message) -> Option<Vec<u32>> {
        let Some(subject) = &message.subject else { return Some(Vec::new()) };
        self.viewpoints.recipients(message.kind().audience, subject)
    }
}

/// A typed message as it goes on the wire.
pub(super) fn encode_message(message: &Message) -> Vec<u8> {
    let mut head = vec![TYPED_MESSAGE];
    plain::write_varint(message.place as u64, &mut head);
    let (mut out, zeros) = (BitWriter::after(head), vec![0; message.row.len()]);
    for field in &message.kind().event.fields {
        let delta = Delta { precision: field.precision, limit: usize::MAX };
        delta.write(
            &field.ty,
            &zeros[field.span.clone()],
            &message.row[field.span.clone()],
            &mut out,
        );
    }
    out.into_bytes()
}
