//! Why a call failed, and the report of a run that was discarded for it.

use std::{fmt, sync::Arc};

use serde::Serialize;

use crate::util::text::printable;

const MAX_MESSAGE_BYTES: usize = 2048;

/// What sort of thing went wrong in a system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FaultKind {
    /// It panicked, threw or returned an error.
    Panic,
    /// Its wasm trapped.
    Trap,
    /// It ran out of fuel.
    Fuel,
    /// It ran out of time.
    Time,
    /// It ran out of memory.
    Memory,
    /// It asked the host for too much work.
    Quota,
    /// It used something that it had not declared.
    Access,
    /// It passed rows of the wrong length or with invalid values, or gave a unique value out twice.
    Data,
    /// Under [`verify`](crate::HostBuilder::verify), a fresh instance gave another result.
    Verify,
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Panic => "panic",
            Self::Trap => "trap",
            Self::Fuel => "fuel",
            Self::Time => "time",
            Self::Memory => "memory",
            Self::Quota => "quota",
            Self::Access => "access",
            Self::Data => "data",
            Self::Verify => "verify",
        })
    }
}

/// Why a call of a system failed. Returning one from a native system discards its run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub(crate) kind: FaultKind,
    pub(crate) message: String,
    pub(crate) backtrace: Vec<String>,
}

impl Failure {
    /// A failure that a native system raises itself.
    pub fn new(message: impl fmt::Display) -> Self {
        Self::of(FaultKind::Panic, message)
    }

    #[cold]
    pub(crate) fn of(kind: FaultKind, message: impl fmt::Display) -> Self {
        Self::from_text(kind, &message.to_string())
    }

    pub(crate) fn from_text(kind: FaultKind, text: &str) -> Self {
        Self {
            kind,
            message: printable(text, MAX_MESSAGE_BYTES).into_owned(),
            backtrace: Vec::new(),
        }
    }

    /// A failure for breaking a limit, which names the setting that holds it.
    #[cold]
    pub(crate) fn over_limit(kind: FaultKind, what: impl fmt::Display, setting: &str) -> Self {
        Self::of(kind, format_args!("{what}; do less at once, or raise `limits.{setting}`"))
    }

    /// A failure for passing a total on what is kept, of which a limited plugin has only its share.
    #[cold]
    pub(crate) fn over_total(kind: FaultKind, what: impl fmt::Display, setting: &str) -> Self {
        let or_share =
            if setting.ends_with("_per_plugin") { ", or its share if it is limited" } else { "" };
        Self::of(kind, format_args!("{what}; keep less, or raise `limits.{setting}`{or_share}"))
    }
}

/// A run that was discarded whole. Its text is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Fault {
    /// The tick of the run.
    pub tick: u64,
    /// The plugin's name.
    pub plugin: Arc<str>,
    /// The system's full name, `plugin/system`.
    pub system: Arc<str>,
    /// What sort of thing went wrong.
    pub kind: FaultKind,
    /// The panic's text, or what the host found.
    pub message: String,
    /// The guest's functions, innermost first.
    pub backtrace: Vec<String>,
    /// The event that was found to cause it, which this system will not be given again.
    pub set_aside: Option<SetAside>,
    /// Whether the system now waits for a new build or the operator.
    pub quarantined: bool,
}

/// An event that made a system fault, although it ran well without.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SetAside {
    /// The event's name.
    pub event: String,
    /// An object of the fields that the system sees.
    pub fields: serde_json::Value,
    /// Whether it is a player's input, and the system now gets none of theirs for a while.
    pub muted: bool,
    /// The id of the player who sent it, if one did.
    pub player: Option<u32>,
    /// That player's key, unless they have left.
    pub key: Option<Arc<str>>,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tick, system, kind, message, .. } = self;
        write!(f, "`{system}` faulted on tick {tick} ({kind}): {message}")?;
        for frame in &self.backtrace {
            write!(f, "\n    at {frame}")?;
        }
        if let Some(SetAside { event, fields, muted, player, key }) = &self.set_aside {
            let fields = fields.to_string();
            write!(
                f,
                "\n  the cause is this `{event}`, which is set aside: {}",
                printable(&fields, MAX_MESSAGE_BYTES)
            )?;
            if let Some(player) = player {
                let key = key.as_ref().map(|it| format!(", `{}`", printable(it, 200)));
                write!(f, "\n  it is from player {player}{}", key.unwrap_or_default())?;
            }
            if *muted {
                write!(f, "\n  it gets no more of this player's input for `limits.mute_ticks`")?;
            }
        }
        if self.quarantined {
            write!(
                f,
                "\n  it keeps failing, so it is quarantined until a new build or config comes, or it is enabled"
            )?;
        }
        Ok(())
    }
}
