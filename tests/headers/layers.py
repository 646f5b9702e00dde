#!/usr/bin/env python3
"""Includes point down the layers only, and each outside library stays in its own corner."""
from script import INCLUDE, closure, conclude, expect, includes_in, library_headers

UMBRELLAS = ["sennit.hpp", "asio.hpp", "automatic.hpp", "file.hpp", "membership.hpp", "rpc.hpp", "serialize.hpp", "testing.hpp", "src.hpp"]
TOP = "messaging/ and the headers beside communicator.hpp"
LAYERS = [["version.hpp"], ["base"], ["os"], ["iov"], ["wire"], ["match"], ["bootstrap"], ["transport"], ["protocol"], ["policy"],
          ["engine"], [TOP, "recovery"], ["asio", "file", "collective", "membership", "rma", "rpc", "serialize"], ["membership.hpp"], ["testing"],
          [name for name in UMBRELLAS if name != "membership.hpp"]]
HEIGHT = {part: height for height, parts in enumerate(LAYERS) for part in parts}

TRANSPORTS = {"shm": "shm", "tcp": "tcp", "tls": "tcp", "ofi": "ofi", "efa": "ofi", "scif": "scif", "sim": "sim"}
CORNERS = {
    "boost/": ("sennit/transport/tcp", "sennit/asio"),
    "openssl/": ("sennit/transport/tls",),
    "rdma/": ("sennit/transport/ofi", "sennit/transport/efa"),
    "cereal/": ("sennit/serialize",),
    "cuda": ("sennit/iov/device/cuda",),
    "scif.h": ("sennit/transport/scif",),
    "ime_native.h": ("sennit/file/ime",),
}
SLOW_TO_PARSE = {"regex", "iostream", "sstream", "fstream", "filesystem", "thread", "future", "random"}

INCLUDES = [(header, name) for header in library_headers() for name in includes_in((INCLUDE / header).read_text())]


def part_of(header: str) -> str:
    first = header.split("/")[1]
    return TOP if first == "messaging" or (first.endswith(".hpp") and first not in HEIGHT) else first


def transport_of(header: str) -> str | None:
    steps = header.removesuffix(".hpp").split("/")
    return TRANSPORTS.get(steps[2]) if steps[:2] == ["sennit", "transport"] else None


def forbid(rule) -> None:
    breaches = [f"\n  {header} includes {name}" for header, name in INCLUDES if rule(header, name)]
    expect(not breaches, "".join(breaches))


def point_down() -> None:
    unplaced = sorted({part_of(header) for header in library_headers()} - set(HEIGHT))
    expect(not unplaced, f"give {', '.join(unplaced)} a place among the layers")
    forbid(lambda header, name: name.startswith("sennit/") and HEIGHT[part_of(name)] > HEIGHT[part_of(header)])


def no_siblings(header: str, name: str) -> bool:
    return transport_of(name) is not None and header.startswith("sennit/transport/") and \
        transport_of(header) != transport_of(name)


def out_of_corner(header: str, name: str) -> bool:
    return any(name.startswith(library) and not header.startswith(places) for library, places in CORNERS.items())


def burdens_the_core(header: str, name: str) -> bool:
    return header in closure("sennit/sennit.hpp") and (name in SLOW_TO_PARSE or name.startswith(tuple(CORNERS)))


conclude({
    "includes point down the layers": point_down,
    "no header includes itself by way of others": lambda: forbid(lambda header, name: header in closure(name)),
    "no transport includes another": lambda: forbid(no_siblings),
    "each outside library stays in its corner": lambda: forbid(out_of_corner),
    "sennit.hpp needs no outside library and no slow header": lambda: forbid(burdens_the_core),
})
