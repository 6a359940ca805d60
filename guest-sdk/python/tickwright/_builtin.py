"""The data that the host defines."""

from typing import Annotated

from ._data import Component, Event
from ._field_options import field
from ._hints import Capacity, Entity, u16, u32, u64

type _Key = Annotated[str, Capacity(128)]
type _Word = Annotated[str, Capacity(32)]


class Realm(Component, name="tickwright.realm", require=True):
    """Makes an entity a separate space. Despawning it despawns all that is in it."""

    divisor: u32
    """While no observer is in it, its entities get a turn in one run out of this many."""
    kind: _Word
    """What systems name in order to be narrowed to it."""


class InRealm(Component, name="tickwright.in-realm", require=True):
    """Puts an entity in a realm. It changes by insertion and removal alone."""

    realm: Entity


class Observer(Component, name="tickwright.observer", require=True):
    """Tiers are measured from entities with this tag, and their realms run at full rate."""


class Player(Component, name="tickwright.player", require=True):
    """On each player's entity, from their join until their leave has been consumed."""

    id: u32
    """Counts this world's joins, from 1."""
    epoch: u32
    """From the ticket. Each transfer raises it by one."""
    key: _Key
    """Who they are, on any shard and any day."""
    role: _Word
    """From the ticket, and empty if it has none."""


class Owner(Component, name="tickwright.owner", require=True):
    """Gives an entity to a player, who is sent its `owner` fields and what it observes."""

    player: Entity


class ChildOf(Component, name="tickwright.child-of", require=True):
    """Makes an entity a child: it is despawned with its parent, and has its owner and realm.

    Insert it to move the child, and remove it to set the child free.
    """

    parent: Entity = field(index=True)


class InGroup(Component, name="tickwright.in-group", require=True):
    """Puts the player who owns the entity in a group. Any entity can stand for a group."""

    group: Entity


class VisibleOnlyTo(Component, name="tickwright.visible-only-to", require=True):
    """Hides an entity and its children from all players but its owner and one group."""

    group: Entity


class AlwaysVisibleTo(Component, name="tickwright.always-visible-to", require=True):
    """Shows an entity and its children to one group, at any distance."""

    group: Entity


class CriticalOverload(Event, name="tickwright.critical-overload", require=True):
    """Sent once each time the shard enters `Level.PLAYER_SHEDDING`."""

    multiplier: u32
    """How many times slower than its rate the shard is ticking."""


class PlayerJoined(Event, name="tickwright.player-joined", require=True):
    """A player was admitted. Their entity exists already."""

    player: Entity
    epoch: u32
    key: _Key
    role: _Word
    data: Annotated[str, Capacity(4096)]
    """The ticket's `data`: a string as it is, and anything else as JSON."""


class PlayerLeft(Event, name="tickwright.player-left", require=True):
    """A player has gone. Their entity can still be read."""

    player: Entity
    key: _Key
    reason: _Word
    """Such as `closed`, `timed-out`, `kicked`, `transferred`, `shutdown` or `restored`."""


class PlayerInput(Event, name="tickwright.player-input", require=True):
    """A message from a client. Trust nothing in its data."""

    player: Entity
    sequence: u32
    """The client's own number for it."""
    data: Annotated[bytes, Capacity(1024)]


class ConnectionChanged(Event, name="tickwright.connection-changed", require=True):
    """A player's connection has broken and their seat is held, or they have resumed it."""

    player: Entity
    connected: bool


class TransferFailed(Event, name="tickwright.transfer-failed", require=True):
    """A transfer came to nothing, and the player is still here."""

    player: Entity
    reason: _Word
    """`unknown-shard`, `store-down`, or `timed-out` once the ticket can no longer be used."""


class Character(Component, name="tickwright.character", require=True):
    """On each character that the shard holds.

    Despawning one saves and releases it, as does the leave or the transfer of its `Owner`.
    """

    key: _Key = field(index=True)


class LoadCharacter(Event, name="tickwright.load-character", require=True):
    """Emit it to get a character. `CharacterLoaded` or `CharacterFailed` follows."""

    player: Entity
    key: _Key


class CharacterLoaded(Event, name="tickwright.character-loaded", require=True):
    """A character is in the world, with its children and their components that persist."""

    player: Entity
    key: _Key
    character: Entity
    created: bool
    """Whether it has never been saved, and so has none of the game's components yet."""


class CharacterFailed(Event, name="tickwright.character-failed", require=True):
    """A character could not be loaded, or has been taken from this shard."""

    player: Entity
    key: _Key
    reason: _Word
    """`held`, `in-use`, `store-down`, `unfit`, `full`, `bad-key` or `lost`."""


class DrainStarted(Event, name="tickwright.drain-started", require=True):
    """Nobody else will be admitted, and the shard exits once it is empty."""

    seconds: u32
    """Until the deadline, when players who block the drain raise an alert."""


class AssetChanged(Event, name="tickwright.asset-changed", require=True):
    """A deploy or a restart has added, altered or removed an asset."""

    name: Annotated[str, Capacity(1024)]
    """As `assets.read` takes it."""


class Answer(Event, name="tickwright.answer", require=True):
    """What came of one of this plugin's asks. No other plugin sees it."""

    ask: u64
    """What `Asker.ask` gave."""
    subject: Entity
    tag: u32
    status: u16
    """The HTTP status, and 0 if there was no answer."""
    failure: Annotated[str, Capacity(128)]
    """Why there was none. The service may have acted on the request all the same."""
    body: Annotated[bytes, Capacity(16000)]

    @property
    def is_success(self) -> bool:
        """Whether the status is in the 200s."""
        return 200 <= self.status < 300
