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
    /// Some were queued when this tick began. Nobody joins them until all have run.
    in_round: bool,
}

#[derive(Debug)]
pub(super) struct Share {
    fraction: f64,
    account: Mutex<Account>,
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

    /// Whether a system that is due may run now. `queued` is its own place in the queue.
    pub(super) fn admit(&self, queued: &mut bool) -> bool {
        let mut account = self.account.lock();
        if account.in_round && !*queued {
            return false;
        }
        let admitted = account.credit > 0.0;
        account.queued = account.queued + usize::from(!admitted) - usize::from(*queued);
        *queued = !admitted;
        admitted
    }

    /// For a system that no longer wants its turn.
    pub(super) fn leave_queue(&self, queued: &mut bool) {
        self.account.lock().queued -= usize::from(std::mem::take(queued));
    }

    /// What one run should aim to stay within.
    pub(super) fn allowance(&self) -> f64 {
        self.account.lock().credit.max(self.fraction)
    }

    pub(super) fn charge(&self, load: f64) {
        self.account.lock().credit -= load;
    }
}
