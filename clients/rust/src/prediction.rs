//! Showing the effect of input before the server has confirmed it.

use std::collections::VecDeque;

use super::View;

/// The inputs that the view does not reflect yet.
///
/// Add each as it is sent. To draw, take the player's own entity from the view, and
/// [`replay`](Self::replay) them on it with the game's own rule.
#[derive(Clone, Debug)]
pub struct Prediction<I> {
    pending: VecDeque<(u32, I)>,
}

impl<I> Default for Prediction<I> {
    fn default() -> Self {
        Self { pending: VecDeque::new() }
    }
}

impl<I> Prediction<I> {
    /// Remembers an input under the sequence number that sending it gave.
    pub fn add(&mut self, sequence: u32, input: I) {
        self.pending.push_back((sequence, input));
    }

    /// Forgets the inputs that the view reflects, and applies the others to `state`, oldest first.
    pub fn replay<S>(&mut self, view: &View, state: S, apply: impl FnMut(S, &I) -> S) -> S {
        self.pending.drain(..self.pending.partition_point(|it| it.0 <= view.last_input()));
        self.pending.iter().map(|it| &it.1).fold(state, apply)
    }
}
