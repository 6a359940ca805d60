"""Players and services. What is done to them takes effect only if the run commits."""

from collections.abc import Iterable
from dataclasses import dataclass

from ._checks import entity_id, entity_ids, payload, text, unsigned
from ._command_buffer import BUFFER
from ._hints import NOBODY, Entity, Hint
from ._host import players, services
from ._parameter import Fetch, Parameter, Ports, constant


class Messenger(Parameter):
    """Sends messages of up to 64 KiB to clients. A `str` goes as UTF-8."""

    def __init__(self, port: int) -> None:
        self._port = port

    def send(self, player: Entity, message: str | bytes) -> None:
        """Sends to one player."""
        self.send_many([player], message)

    def send_many(self, recipients: Iterable[Entity], message: str | bytes) -> None:
        """Sends the same message to each of the players."""
        players.send(self._port, entity_ids(recipients), payload(message, "`message`"))

    def broadcast(self, message: str | bytes) -> None:
        """Sends to everybody."""
        players.broadcast(self._port, payload(message, "`message`"))

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        return constant(cls(ports.add(lambda it: it.messages())))


class Door(Parameter):
    """Decides who stays. A limited plugin cannot have it."""

    def __init__(self, port: int) -> None:
        self._port = port

    def kick(self, player: Entity, message: str) -> None:
        """Disconnects a player, with a last message of at most 1 KiB."""
        players.kick(self._port, entity_id(player), text(message, "`message`"))

    def block_drain(self, player: Entity, blocked: bool = True) -> None:
        """Marks a player as holding up a drain, or lifts the mark."""
        players.block_drain(self._port, entity_id(player), bool(blocked))

    def transfer(self, player: Entity, shard: str, data: str = "") -> None:
        """Sends a player to one of the config's `[shards]`, with at most 4 KiB of data.

        `PlayerLeft` or `TransferFailed` follows.
        """
        shard, data = text(shard, "`shard`"), text(data, "`data`")
        players.transfer(self._port, entity_id(player), shard, data)

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        return constant(cls(ports.add(lambda it: it.door())))


@dataclass(frozen=True)
class Service:
    """Names one of the config's `[services]`, which must grant it to this plugin."""

    name: str


class Asker(Parameter):
    """Sends requests to a service. Take it as `Annotated[Asker, Service("name")]`."""

    def __init__(self, port: int) -> None:
        self._port = port

    def ask(
        self,
        method: str,
        path: str,
        body: str | bytes = b"",
        *,
        subject: Entity = NOBODY,
        tag: int = 0,
    ) -> int:
        """Gives the ask's id. Exactly one `Answer` follows, with that id, `subject` and `tag`.

        The method is as in HTTP, the path begins with `/`, and the body is at most 64 KiB.
        """
        BUFFER.hand_over()
        return services.ask(
            self._port,
            text(method, "`method`"),
            text(path, "`path`"),
            payload(body, "`body`"),
            entity_id(subject),
            unsigned(tag, 32, "`tag`"),
        )

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        service = hint.take(Service)
        if service is None:
            raise TypeError('name the service, as in `Annotated[Asker, Service("accounts")]`')
        name = text(service.name, "a service's name")
        return constant(cls(ports.add(lambda it: it.asks(name))))
