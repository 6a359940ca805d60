//! A limited plugin's part of the tick. Amounts are loads: 1 is a whole interval, or a whole
//! `fuel_per_tick`.

use parking_lot::Mutex;

/// Unused credit builds up for this many ticks, so that an uneven plugin is judged by its mean.
const SAVED_TICKS: f64 = 4.0;

/// Upkeep goes on while a plugin's systems wait. One whose upkeep has cost this many whole ticks more
/// than its share is overdrawn. No one tick counts for more than one.
const MAX_OVERDRAFT: f64 = 60.0;

#[derive(Debug)]
struct Credit {
    credit: f64,
    /// Systems that found no credit, and go before the others once there is some.
    queued: usize,
    /// Whether any system was queued when this tick began. No other joins the queue until it is empty.
    in_round: bool,
    /// By how much its upkeep alone has lately passed its share.
    overdraft: f64,
}

#[derive(Debug)]
pub(super) struct Share {
    fraction: f64,
    state: Mutex<Credit>,
}

pub(super) struct Admission {
    pub may_run: bool,
    /// Whether the system now waits for credit.
    pub is_queued: bool,
}

impl Share {
    pub(super) fn new(fraction: f64) -> Self {
        Self {
            fraction,
            state: Mutex::new(Credit {
                credit: fraction,
                queued: 0,
                in_round: false,
                overdraft: 0.0,
            }),
        }
    }

    /// Gives each plugin a tick's credit, as far as `spare` goes round.
    pub(super) fn refill_all<'a>(shares: impl Iterator<Item = &'a Self> + Clone, spare: f64) {
        let want = |share: &Self| {
            share.fraction.min(SAVED_TICKS * share.fraction - share.state.lock().credit)
        };
        let wanted: f64 = shares.clone().map(want).sum();
        let part = if wanted > spare { spare / wanted } else { 1.0 };
        for share in shares {
            let granted = want(share) * part;
            let mut state = share.state.lock();
            state.credit += granted;
            state.in_round = state.queued > 0;
        }
    }

    /// Decides on a system that is due. `is_queued` is what its last admission said.
    pub(super) fn admit(&self, is_queued: bool) -> Admission {
        let mut state = self.state.lock();
        if state.in_round && !is_queued {
            return Admission { may_run: false, is_queued: false };
        }
        let may_run = state.credit > 0.0;
        state.queued = state.queued + usize::from(!may_run) - usize::from(is_queued);
        Admission { may_run, is_queued: !may_run }
    }

    /// Takes out a queued system that no longer wants its turn.
    pub(super) fn leave_queue(&self) {
        self.state.lock().queued -= 1;
    }

    /// What one run should aim to stay within.
    pub(super) fn allowance(&self) -> f64 {
        self.state.lock().credit.max(self.fraction)
    }

    pub(super) fn charge(&self, load: f64) {
        self.state.lock().credit -= load;
    }

    pub(super) fn has_credit(&self) -> bool {
        self.state.lock().credit > 0.0
    }

    /// Charges a tick's upkeep, and says whether the plugin is overdrawn.
    pub(super) fn charge_upkeep(&self, load: f64) -> bool {
        let state = &mut *self.state.lock();
        state.credit -= load.min(1.0);
        state.overdraft = (state.overdraft + load.min(1.0) - self.fraction).max(0.0);
        let is_overdrawn = state.overdraft > MAX_OVERDRAFT;
        if is_overdrawn {
            state.overdraft = 0.0;
        }
        is_overdrawn
    }
}
