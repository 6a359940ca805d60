"""A WebTransport client that shares no code with the host, written from `docs/protocol.md`.

Its arguments are a port on this machine, a path, the authority's PEM file and a ticket. It prints
what it is told, and once admitted sends one input three times, in datagrams.
"""

import asyncio
import json
import struct
import sys
from typing import Any

from aioquic.asyncio import QuicConnectionProtocol, connect
from aioquic.h3.connection import H3Connection
from aioquic.h3.events import DatagramReceived, HeadersReceived
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.events import QuicEvent, StreamDataReceived

RAW_MESSAGE = 2
PACKET = 3


def report(sequence: int, text: bytes) -> bytes:
    return b"\1\0" + bytes(8) + bytes([0, sequence, 0, len(text)]) + text


class Player(QuicConnectionProtocol):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.http = H3Connection(self._quic, enable_webtransport=True)
        self.heard: asyncio.Queue[tuple[str, bytes]] = asyncio.Queue()
        self.stream = -1
        self.unread = b""

    def quic_event_received(self, event: QuicEvent) -> None:
        if isinstance(event, StreamDataReceived) and event.stream_id == self.stream:
            self.unread += event.data
            while len(self.unread) >= (end := 4 + int.from_bytes(self.unread[:4], "little")):
                self.heard.put_nowait(("stream", self.unread[4:end]))
                self.unread = self.unread[end:]
            return
        for happening in self.http.handle_event(event):
            if isinstance(happening, HeadersReceived):
                self.heard.put_nowait(("status", dict(happening.headers)[b":status"]))
            elif isinstance(happening, DatagramReceived):
                self.heard.put_nowait(("datagram", happening.data))

    async def next(self, source: str, kind: int | None = None) -> bytes:
        while True:
            came_by, message = await self.heard.get()
            if came_by == source and kind in (None, message[0]):
                return message

    async def play(self, path: str, ticket: str) -> dict[str, Any]:
        session = self._quic.get_next_available_stream_id()
        request = {"method": "CONNECT", "protocol": "webtransport", "scheme": "https"}
        request |= {"authority": "localhost", "path": path}
        self.http.send_headers(
            session, [(f":{key}".encode(), value.encode()) for key, value in request.items()]
        )
        self.transmit()
        told: dict[str, Any] = {"status": int(await self.next("status"))}
        if told["status"] != 200:
            return told

        self.stream = self.http.create_webtransport_stream(session)
        hello = json.dumps({"protocol": 2, "ticket": ticket}).encode()
        self._quic.send_stream_data(self.stream, struct.pack("<I", len(hello)) + hello)
        self.transmit()
        told |= json.loads(await self.next("stream"))
        if "refused" in told:
            return told

        await self.next("datagram", PACKET)
        for datagram in [report(1, b"first")] * 3 + [report(2, b"second")]:
            self.http.send_datagram(session, datagram)
        self.transmit()
        told["echoes"] = [(await self.next("stream", RAW_MESSAGE))[1:].decode() for _ in range(2)]
        return told


async def main(port: str, path: str, authority: str, ticket: str) -> None:
    settings = QuicConfiguration(
        alpn_protocols=["h3"], max_datagram_frame_size=1500, server_name="localhost"
    )
    settings.load_verify_locations(authority)
    async with connect(
        "127.0.0.1", int(port), configuration=settings, create_protocol=Player
    ) as player:
        print(json.dumps(await player.play(path, ticket)))


asyncio.run(asyncio.wait_for(main(*sys.argv[1:]), 200))
