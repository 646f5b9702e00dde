#!/usr/bin/env python3
"""Each header that users are shown compiles alone without a warning, or gives one error without C++20, and all headers
may be in two translation units of one program. With EVERY_HEADER set, the inner ones compile alone too."""
import functools
import os
import tempfile

from script import ROOT, WARNINGS, Compiler, Skipped, attempt, closure, conclude, expect, in_parallel, library_headers, run


def shown_to_users(headers: list[str]) -> list[str]:
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "examples").rglob("*.[ch]pp")]
    text = "".join(page.read_text() for page in pages)
    return [header for header in headers if f"<{header}>" in text or f"`{header}`" in text or header.count("/") == 1]


def parsing_cost(header: str) -> float:
    def one(name: str) -> float:
        return 25 if name.startswith("boost/asio") else 0.2 if name.endswith((".h", ".hpp")) else 1
    return sum(map(one, closure(header)))


def choose_preludes(headers: list[str]) -> dict[str, str]:
    """For each header, one that it includes anyway and that is worth precompiling. That hides no missing include."""
    chosen: dict[str, str] = {}
    costs = {header: parsing_cost(header) for header in headers}

    def gains(prelude: str) -> dict[str, float]:
        better = {user: costs[prelude] - costs.get(chosen.get(user), 0) for user in headers if prelude in closure(user)}
        return {user: gain for user, gain in better.items() if gain > 0}

    def net_gain(prelude: str) -> float:
        return sum(gains(prelude).values()) - 3 * costs[prelude]

    while net_gain(best := max(headers, key=net_gain)) > 10:
        chosen.update(dict.fromkeys(gains(best), best))
    return chosen


def compiles_alone(compiler: Compiler, header: str, prelude: list) -> None:
    if missing := compiler.lacks([header]):
        raise Skipped(f"needs <{missing[0]}>")
    run([*compiler.command, *WARNINGS, *prelude, "-fsyntax-only", "-xc++", "-"], stdin=None, input=f"#include <{header}>\n")


def ask_for_cpp20(compiler: Compiler, headers: list[str]) -> None:
    for header in headers:
        said = attempt([*compiler.command, "-std=c++17", "-fsyntax-only", "-xc++", "-"], stdin=None,
                       input=f"#include <{header}>\n").stdout
        errors = [line for line in said.splitlines() if "error: " in line]
        expect(len(errors) == 1 and "sennit needs C++20" in errors[0],
               f"<{header}> does not reach <sennit/version.hpp> first:\n{said[:1000]}")


def links_twice(compiler: Compiler, headers: list[str]) -> None:
    unit = compiler.scratch / "all.o"
    text = "".join(f"#include <{header}>\n" for header in headers * 2)
    run([*compiler.command, *WARNINGS, "-c", "-xc++", "-", "-o", unit], stdin=None, input=text)
    run([*compiler.command, unit, unit, "-xc++", "-", "-o", compiler.scratch / "twice"], stdin=None, input="int main() {}")


with tempfile.TemporaryDirectory() as scratch:
    cxx = Compiler(scratch)
    usable = [header for header in library_headers() if not cxx.lacks([header])]
    wanted = library_headers() if os.environ.get("EVERY_HEADER") else shown_to_users(library_headers())
    preludes = choose_preludes([header for header in wanted if header in usable])
    distinct = sorted(set(preludes.values()))
    loaders = dict(zip(distinct, in_parallel(lambda header: cxx.precompiled(header, WARNINGS), distinct)))
    cases = {"two translation units link": functools.partial(links_twice, cxx, usable),
             "an older standard gets one sentence": functools.partial(ask_for_cpp20, cxx, shown_to_users(usable))}
    for name in wanted:
        cases[name] = functools.partial(compiles_alone, cxx, name, loaders.get(preludes.get(name), []))
    conclude(cases)
