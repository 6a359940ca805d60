//! Counts what the dispatcher sends, by client, by component and by message.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;

use crate::{data::replication::ReplicationSchema, players::replication::FrameSample};

/// The least time that a rate is a mean over.
const WINDOW: Duration = Duration::from_secs(2);
/// Frames are sampled for this long after somebody has asked for the components.
const SAMPLING_TIME: Duration = Duration::from_secs(10);

/// What one client has been sent.
#[derive(Clone, Copy, Default)]
pub(crate) struct ClientBytes {
    pub total: u64,
    pub in_window: u64,
}

impl ClientBytes {
    pub(super) fn add(&mut self, bytes: u64) {
        self.total += bytes;
        self.in_window += bytes;
    }
}

/// What was sent in one window of time. It has an entry for each client, and for each name in the
/// schemas of that time.
#[derive(Default)]
#[cfg_attr(not(feature = "net"), allow(dead_code, reason = "the admin API reads it"))]
pub(crate) struct Traffic {
    ended: Duration,
    length: Duration,
    /// By player.
    pub clients: BTreeMap<u32, ClientBytes>,
    pub frame_bytes: u64,
    /// The bytes of typed messages, by name.
    pub messages: BTreeMap<Arc<str>, u64>,
    pub raw_message_bytes: u64,
    /// The bytes of the frames that were sampled, and each component's bits in those.
    sampled_bytes: u64,
    sampled_bits: BTreeMap<String, u64>,
}

#[cfg_attr(not(feature = "net"), allow(dead_code, reason = "the admin API reads it"))]
impl Traffic {
    /// The bytes of frames and messages.
    pub(crate) fn bytes(&self) -> u64 {
        self.frame_bytes + self.messages.values().sum::<u64>() + self.raw_message_bytes
    }

    /// Some of its bytes as a rate. A window ends only as something is sent, so an old one means silence.
    pub(crate) fn per_second(&self, bytes: u64, now: Duration) -> u64 {
        if self.length.is_zero() || now > self.ended + 2 * self.length {
            return 0;
        }
        (bytes as f64 / self.length.as_secs_f64()).round() as u64
    }

    /// The frames' bytes, shared among components as the samples were. `None` if there were frames
    /// and no sample. What is left over is headers, ids and removals.
    pub(crate) fn components(&self) -> Option<Vec<(&str, u64)>> {
        let all_bits = (8 * self.sampled_bytes).max(self.sampled_bits.values().sum()).max(1);
        let scale = self.frame_bytes as f64 / all_bits as f64;
        let shares =
            self.sampled_bits.iter().map(|(name, &bits)| (&**name, (bits as f64 * scale) as u64));
        (self.sampled_bytes > 0 || self.frame_bytes == 0).then(|| shares.collect())
    }
}

/// What the dispatcher's thread shares with readers. The tick thread never takes its lock.
#[derive(Default)]
#[cfg_attr(not(feature = "net"), allow(dead_code, reason = "the admin API reads it"))]
pub(super) struct Published {
    pub traffic: Arc<Traffic>,
    /// When somebody last asked for the components.
    pub asked_at: Option<Duration>,
}

/// The window that is being counted.
#[derive(Default)]
pub(super) struct BandwidthMeter {
    traffic: Traffic,
    began: Option<Duration>,
    is_sampling: bool,
    samples: u64,
}

impl BandwidthMeter {
    /// Picks the one of so many clients whose next frame is sampled, if any is.
    pub(super) fn pick_sampled(&mut self, clients: usize) -> Option<usize> {
        if !self.is_sampling {
            return None;
        }
        // Taking turns could keep step with a system's divisor. Multiples of the golden ratio do not.
        self.samples += 1;
        let fraction = self.samples.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        Some(((fraction * clients as u64) >> 32) as usize)
    }

    pub(super) fn count_frame(
        &mut self,
        bytes: u64,
        sample: Option<&FrameSample>,
        schema: &ReplicationSchema,
    ) {
        self.traffic.frame_bytes += bytes;
        let Some(sample) = sample else { return };
        self.traffic.sampled_bytes += bytes;
        for (place, bits) in sample.parts() {
            let Some(part) = schema.parts.get(place) else { continue };
            *self.traffic.sampled_bits.entry(part.name.clone()).or_default() += bits;
        }
    }

    pub(super) fn count_message(&mut self, name: &Arc<str>, bytes: u64) {
        *self.traffic.messages.entry(name.clone()).or_default() += bytes;
    }

    pub(super) fn count_raw_message(&mut self, bytes: u64) {
        self.traffic.raw_message_bytes += bytes;
    }

    /// Publishes the window if it is over, and begins the next.
    pub(super) fn publish_if_due<'a>(
        &mut self,
        published: &Mutex<Published>,
        clients: impl Iterator<Item = (u32, &'a mut ClientBytes)>,
        now: Duration,
    ) {
        self.is_sampling = published.lock().asked_at.is_some_and(|it| now < it + SAMPLING_TIME);
        let length = now.saturating_sub(*self.began.get_or_insert(now));
        if length < WINDOW {
            return;
        }
        let mut traffic = Traffic { ended: now, length, ..std::mem::take(&mut self.traffic) };
        for (player, bytes) in clients {
            traffic.clients.insert(player, *bytes);
            bytes.in_window = 0;
        }
        self.began = Some(now);
        published.lock().traffic = Arc::new(traffic);
    }
}
