/// What is wrong with a ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Flaw {
    /// It is not signed with HS256.
    Algorithm,
    /// Its `kid` is missing, or names no key of this shard's.
    UnknownKey,
    /// Its signature is not that of its contents.
    Forged,
    /// A claim is missing, too long or of the wrong type.
    Claims,
    /// Its `aud` is another shard.
    WrongShard,
    /// Its `exp` has passed.
    Expired,
    /// Its `nbf` is still to come.
    NotYetValid,
    /// Its `exp` is too far ahead.
    TooLongLived,
    /// It has admitted somebody already.
    Reused,
}

/// Why somebody was not admitted. Of several that apply, the first here is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[error("{}{}", self.reason(), self.detail().map(|it| format!(" ({it})")).unwrap_or_default())]
#[non_exhaustive]
pub enum Refusal {
    /// Nothing was shown, or not a token.
    NoTicket,
    /// It is a token, but admits nobody here and now.
    BadTicket(Flaw),
    /// The shard takes no arrivals.
    Draining,
    /// That player is connected, and the first connection stays.
    AlreadyHere,
    /// Every seat is taken.
    Full,
    /// There is no room to remember another used ticket. Clients are told `full`.
    TooManyTickets,
    /// The game has yet to consume too many joins and leaves. Clients are told `full`.
    Backlog,
    /// The first message is JSON, but asks for no protocol that is spoken here.
    Protocol,
    /// The seat that it would resume is gone, or is not its own.
    NoSeat,
}

impl Refusal {
    /// Every one.
    pub const ALL: &[Self] = &[
        Self::NoTicket,
        Self::BadTicket(Flaw::Algorithm),
        Self::BadTicket(Flaw::UnknownKey),
        Self::BadTicket(Flaw::Forged),
        Self::BadTicket(Flaw::Claims),
        Self::BadTicket(Flaw::WrongShard),
        Self::BadTicket(Flaw::Expired),
        Self::BadTicket(Flaw::NotYetValid),
        Self::BadTicket(Flaw::TooLongLived),
        Self::BadTicket(Flaw::Reused),
        Self::Draining,
        Self::AlreadyHere,
        Self::Full,
        Self::TooManyTickets,
        Self::Backlog,
        Self::Protocol,
        Self::NoSeat,
    ];

    /// The word that a client is told.
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoTicket => "no-ticket",
            Self::BadTicket(_) => "bad-ticket",
            Self::Draining => "draining",
            Self::AlreadyHere => "already-here",
            Self::Full | Self::TooManyTickets | Self::Backlog => "full",
            Self::Protocol => "protocol",
            Self::NoSeat => "no-seat",
        }
    }

    /// A word that narrows the reason down.
    pub fn detail(self) -> Option<&'static str> {
        Some(match self {
            Self::BadTicket(Flaw::Algorithm) => "algorithm",
            Self::BadTicket(Flaw::UnknownKey) => "unknown-key",
            Self::BadTicket(Flaw::Forged) => "forged",
            Self::BadTicket(Flaw::Claims) => "claims",
            Self::BadTicket(Flaw::WrongShard) => "wrong-shard",
            Self::BadTicket(Flaw::Expired) => "expired",
            Self::BadTicket(Flaw::NotYetValid) => "not-yet-valid",
            Self::BadTicket(Flaw::TooLongLived) => "too-long-lived",
            Self::BadTicket(Flaw::Reused) => "reused",
            Self::TooManyTickets => "tickets",
            Self::Backlog => "backlog",
            Self::NoTicket
            | Self::Draining
            | Self::AlreadyHere
            | Self::Full
            | Self::Protocol
            | Self::NoSeat => return None,
        })
    }
}

impl From<Flaw> for Refusal {
    fn from(flaw: Flaw) -> Self {
        Self::BadTicket(flaw)
    }
}
