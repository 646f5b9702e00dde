#!/usr/bin/env python3
"""Each .cpp file here must fail to compile, and the compiler must say the text of each `// expect: text` line. With a
`// names: type` line there must be only one error, and it must name that type."""
import functools
import re
import tempfile
from pathlib import Path

from script import Compiler, Skipped, attempt, conclude, expect, includes_in

CORE = "sennit/sennit.hpp"


def is_refused(compiler: Compiler, source: Path, core: list) -> None:
    text = source.read_text()
    expected = re.findall(r"^\s*// expect: (.*\S)", text, re.MULTILINE)
    expect(expected, "it has no `// expect:` line")
    if missing := compiler.lacks(includes_in(text)):
        raise Skipped(f"needs <{missing[0]}>")
    # Quoted source lines would let a case pass on text that is in the code but not in the message.
    no_quotes = "-fno-caret-diagnostics" if compiler.is_clang else "-fno-diagnostics-show-caret"
    prelude = core if CORE in includes_in(text) else []
    done = attempt([*compiler.command, *prelude, no_quotes, "-fsyntax-only", source])
    expect(done.returncode != 0, "it compiles")
    said = re.sub("[‘’]", "'", done.stdout)
    for words in expected:
        expect(words in said, f"the compiler does not say \"{words}\", but:\n{said[:3000]}")
    errors = [line.partition("error: ")[2] for line in said.splitlines() if "error: " in line]
    for name in re.findall(r"^// names: (.*\S)", text, re.MULTILINE):
        expect(len(errors) == 1 and name in errors[0], f"there is not just one error, which names {name}:\n{said[:3000]}")


with tempfile.TemporaryDirectory() as scratch:
    cxx = Compiler(scratch)
    loader = cxx.precompiled(CORE, [])
    conclude({path.name: functools.partial(is_refused, cxx, path, loader)
              for path in sorted(Path(__file__).parent.glob("*.cpp"))})
