//! All that comes out of a tick for others to act on. The report is apart, as it is only for reading.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Deployed, Input};
use crate::{
    data::replication::{Message, Scene},
    systems::{
        api::{Ask, Fault, SentMail},
        executor::{Diagnosis, TimingOutcome},
        release::Release,
    },
    timing::overload::Sample,
    util::rejection::Rejection,
};

pub(crate) struct TickOutput<'a> {
    /// What became of the incoming inputs and deploys, in order.
    pub applied: Vec<Applied>,
    /// `None` if nobody is there, or there is nothing to send.
    pub to_players: Option<ToPlayers>,
    /// Each is open until an [`Input::Answer`] names it.
    pub asks: Vec<Arc<Ask>>,
    pub faults: Vec<Fault>,
    pub diagnoses: Vec<Diagnosis>,
    /// The limited plugins that cost more than their shares even while they wait.
    pub overdrawn: Vec<Rejection>,
    /// Systems that were called and committed for the first time since the last deploy.
    pub first_commits: Vec<Arc<str>>,
    /// What the tick cost, for the overload detector.
    pub load: Sample,
    /// What the machine's speed decided, by system. A replay of the tick must be told the same.
    pub timing: &'a [(Arc<str>, TimingOutcome)],
}

pub(crate) enum Applied {
    /// An input that took effect. One that did not is left out.
    Input(Input),
    Deploy(Box<DeployOutcome>),
}

pub(crate) struct DeployOutcome {
    /// The release that the deploy was staged with.
    pub staged: Arc<Release>,
    /// Whether it was built on a deploy that failed.
    pub is_stale: bool,
    pub result: Result<Installed, Rejection>,
}

/// A deploy that went live.
pub(crate) struct Installed {
    /// The staged one, or that of its fallback.
    pub release: Arc<Release>,
    pub summary: Deployed,
    /// The limited plugins for which the fallback had to go live, and why.
    pub culprits: Option<Rejection>,
    /// The systems that had at least one strike at that moment.
    pub faulty: BTreeSet<Arc<str>>,
}

pub(crate) struct ToPlayers {
    /// They go out before the mail.
    pub messages: Vec<Message>,
    /// In plan order.
    pub mail: Vec<SentMail>,
    /// The id of the last player whose join the world has seen.
    pub last_joined: u32,
    /// `None` in a tick that sends neither frames nor `messages`.
    pub scene: Option<Scene>,
    pub is_frame: bool,
    /// By player, the sequence of the last input that was processed since the previous scene.
    pub acks: BTreeMap<u32, u32>,
}
