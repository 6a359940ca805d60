use super::{OverloadSettings, Reading, Signal, Verdict};

/// Counts strictly consecutive ticks against the ×1 budget.
#[derive(Debug, Default)]
pub(super) struct Classic {
    overruns: u32,
    quiet: u32,
}

impl Classic {
    pub(super) fn judge(
        &mut self,
        reading: Reading,
        settings: &OverloadSettings,
    ) -> Option<Verdict> {
        let overloaded = reading.load > settings.overrun_threshold;
        let count = |so_far: u32, holds: bool| if holds { so_far.saturating_add(1) } else { 0 };
        self.overruns = count(self.overruns, overloaded || reading.backlog);
        self.quiet =
            count(self.quiet, reading.load < settings.deescalation_ratio && !reading.backlog);
        if self.overruns >= settings.escalation_ticks {
            return Some(Verdict::Up(if overloaded { reading.source } else { Signal::Backlog }));
        }
        (self.quiet >= settings.deescalation_ticks).then_some(Verdict::Down)
    }
}
