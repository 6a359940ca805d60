"""Codecs, and modules of the standard library that are imported on first use."""

import sys
from datetime import datetime

from checking import check, expect

ENCODED = "é".encode("cp437")
PARSED = datetime.fromisoformat("2024-02-29")


@check
def codecs() -> None:
    expect(ENCODED, b"\x82")
    expect("é€".encode("cp1252"), b"\xe9\x80")
    expect("é".encode("utf-16-be"), b"\0\xe9")
    expect(b"\xef\xbb\xbfhi".decode("utf-8-sig"), "hi")
    expect("剣".encode("shift_jis"), b"\x8c\x95")
    expect("bücher".encode("idna"), b"xn--bcher-kva")
    expect(b"\\N{SNOWMAN}".decode("unicode_escape"), "☃")


@check
def dates() -> None:
    expect(datetime.strptime("29 Feb 2024", "%d %b %Y"), PARSED)


@check
def numbers() -> None:
    import statistics
    from decimal import Decimal
    from fractions import Fraction

    expect(statistics.median([5, 1, 3]), 3)
    expect(str(Decimal("0.1") + Decimal("0.2")), "0.3")
    expect(Fraction(1, 3) + Fraction(1, 6), Fraction(1, 2))


@check
def formats() -> None:
    import gzip
    import json
    import tomllib
    from xml.etree import ElementTree

    expect(json.loads('{"a": [1, null]}'), {"a": [1, None]})
    expect(tomllib.loads("a = 1"), {"a": 1})
    expect(ElementTree.fromstring('<map width="3"/>').get("width"), "3")
    expect(gzip.decompress(gzip.compress(b"map")), b"map")


@check
def slow_module_is_imported_by_the_build() -> None:
    assert "email.message" in sys.modules
    from email.message import Message

    expect(Message().keys(), [])
