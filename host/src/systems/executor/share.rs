//! A limited plugin's part of the tick. Amounts are loads: 1 is a whole interval, or a whole
//! `fuel_per_tick`.

use parking_lot::Mutex;

/// Unused credit builds up for this many ticks, so that an uneven plugin is judged by its mean.
const SAVED_TICKS: f64 = 4.0;

#[derive(Debug)]
struct Account {
    credit: f64,
    /// Systems that found no credit, and go before the others once there is some.
    queued: usize,
    /// Whether any system was queued when this tick began. No other joins the queue until it is empty.
    in_round: bool,
}

#[derive(Debug)]
pub(super) struct Share {
    fraction: f64,
    account: Mutex<Account>,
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
            account: Mutex::new(Account { credit: fraction, queued: 0, in_round: false }),
        }
    }

    /// Gives each plugin a tick's credit, as far as `spare` goes round.
    pub(super) fn refill_all(shares: &[std::sync::Arc<Self>], spare: f64) {
        let want = |share: &Self| {
            share.fraction.min(SAVED_TICKS * share.fraction - share.account.lock().credit)
        };
        let wanted: f64 = shares.iter().map(|share| want(share)).sum();
        let part = if wanted > spare { spare / wanted } else { 1.0 };
        for share in shares {
            let granted = want(share) * part;
            let mut account = share.account.lock();
            account.credit += granted;
            account.in_round = account.queued > 0;
        }
    }

    /// Decides on a system that is due. `is_queued` is what its last admission said.
    pub(super) fn admit(&self, is_queued: bool) -> Admission {
        let mut account = self.account.lock();
        if account.in_round && !is_queued {
            return Admission { may_run: false, is_queued: false };
        }
        let may_run = account.credit > 0.0;
        account.queued = account.queued + usize::from(!may_run) - usize::from(is_queued);
        Admission { may_run, is_queued: !may_run }
    }

    /// Takes out a queued system that no longer wants its turn.
    pub(super) fn leave_queue(&self) {
        self.account.lock().queued -= 1;
    }

    /// What one run should aim to stay within.
    pub(super) fn allowance(&self) -> f64 {
        self.account.lock().credit.max(self.fraction)
    }

    pub(super) fn charge(&self, load: f64) {
        self.account.lock().credit -= load;
    }
}
