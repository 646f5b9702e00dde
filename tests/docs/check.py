#!/usr/bin/env python3
"""Every block of the manual that is fenced `cpp` is a program that compiles cleanly and runs, and every link leads
somewhere. A block fenced `cpp fragment` is left alone. The README's are built header-only, as it says, and the rest by
separate compilation, which is quicker."""
import functools
import re
import tempfile
from pathlib import Path

from script import ROOT, WARNINGS, Compiler, Skipped, closure, conclude, expect, in_parallel, includes_in, run

CORE = "sennit/sennit.hpp"
SUPPORT = ROOT / "tests" / "support"
SEPARATE = ["-DSENNIT_SEPARATE_COMPILATION", f"-I{SUPPORT.parent}"]


def compile_once(compiler: Compiler, name: str) -> Path:
    made = compiler.scratch / f"{name}.o"
    run([*compiler.command, *SEPARATE, "-c", SUPPORT / f"{name}.cpp", "-o", made])
    return made


def compiles_and_runs(compiler: Compiler, page: Path, line: int, code: str, flags: list, objects: list) -> None:
    headers = includes_in(code)
    if missing := compiler.lacks(headers):
        raise Skipped(f"needs <{missing[0]}>")
    folders = {name.split("/")[0] for header in headers for name in closure(header)}
    libraries = compiler.libfabric("--libs") if "rdma" in folders else []
    libraries += ["-lssl", "-lcrypto"] if "openssl" in folders else []
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "program"
        run([*compiler.command, *WARNINGS, *flags, "-xc++", "-", "-xnone", *objects, "-o", program, *libraries],
            stdin=None, input=f'#line {line} "{page}"\n{code}')
        run([program], seconds=60, cwd=folder)


def full_stack_compiles(compiler: Compiler, core: list) -> None:
    """The stack that opens composing.md, the only one with every kind of part."""
    headers = [CORE, "sennit/transport/efa.hpp", "sennit/transport/tcp.hpp"]
    if missing := compiler.lacks(headers):
        raise Skipped(f"needs <{missing[0]}>")
    stack = (ROOT / "docs" / "composing.md").read_text().split("```")[1].removeprefix("cpp fragment")
    use = "int use(job& ranks, int n) { stack comm{ranks}; comm.send(n, {.to = 0}); return comm.recv(n).tag; }\n"
    code = "".join(f"#include <{header}>\n" for header in headers) + stack + use
    run([*compiler.command, *WARNINGS, *core, "-fsyntax-only", "-xc++", "-"], stdin=None, input=code)


def prose_of(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ +(.*\S)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_lead_somewhere(page: Path) -> None:
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors_of(target)):
            broken.append(link)
    expect(not broken, ", ".join(broken))


with tempfile.TemporaryDirectory() as scratch:
    cxx = Compiler(scratch)
    library = in_parallel(functools.partial(compile_once, cxx), ["sennit_source", "shm_stack"])
    loader = [*SEPARATE, *cxx.precompiled(CORE, [*WARNINGS, *SEPARATE]), "-include", SUPPORT / "shm_stack.hpp"]
    cases = {"the stack of docs/composing.md compiles": functools.partial(full_stack_compiles, cxx, loader)}
    for path in [*ROOT.glob("*.md"), *sorted((ROOT / "docs").rglob("*.md"))]:
        title, text = path.relative_to(ROOT), path.read_text()
        cases[f"the links of {title}"] = functools.partial(links_lead_somewhere, path)
        for block in re.finditer(r"^```cpp[ \t]*\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            first = text.count("\n", 0, block.start(1)) + 1
            how = (loader, library) if path.parent != ROOT and CORE in includes_in(block[1]) else ([], [])
            cases[f"{title}:{first}"] = functools.partial(compiles_and_runs, cxx, path, first, block[1], *how)
    conclude(cases)
