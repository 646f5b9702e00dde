"""What the test scripts share. Those that compile take the compiler's command as their arguments."""
import functools
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = ROOT / "include"
WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Werror"]


class Failed(Exception):
    pass


class Skipped(Exception):
    pass


def expect(holds: object, complaint: str) -> None:
    if not holds:
        raise Failed(complaint)


def attempt(command: list, seconds: int = 300, **how) -> subprocess.CompletedProcess:
    """timeout(1) ends the whole process group, so a program that hangs leaves no rank behind."""
    how = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **how}
    return subprocess.run(["timeout", "-k", "5", str(seconds), *command], text=True, errors="replace", **how)


def run(command: list, seconds: int = 300, **how) -> str:
    done = attempt(command, seconds, **how)
    output = done.stdout + (done.stderr or "")
    expect(done.returncode == 0, f"`{' '.join(map(str, command))}` exited with {done.returncode}:\n{output[:6000]}")
    return done.stdout


def in_parallel(function: Callable, items: Iterable, workers: int = 0) -> list:
    with ThreadPoolExecutor(workers or len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(function, items))


def conclude(cases: dict[str, Callable[[], object]], workers: int = 0) -> None:
    """Runs the cases, prints the line that tools/count-results reads, and exits."""
    def outcome(name: str) -> str:
        try:
            cases[name]()
        except Skipped as reason:
            print(f"skipped: {name}: {reason}", flush=True)
            return "skipped"
        except Failed as reason:
            print(f"FAILED: {name}: {reason}", flush=True)
            return "failed"
        return "passed"

    outcomes = in_parallel(outcome, cases, workers)
    print("cases: " + ", ".join(f"{outcomes.count(kind)} {kind}" for kind in ("passed", "failed", "skipped")))
    sys.exit(1 if "failed" in outcomes else 0 if "passed" in outcomes else 77)


def library_headers() -> list[str]:
    return sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.hpp"))


def includes_in(text: str) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*[<"]([^>" ]+)[>"]', text, re.MULTILINE)


@functools.cache
def closure(header: str) -> frozenset[str]:
    """A header and all that it brings in, as far as the first outside header on each path."""
    found, waiting = set(), [header]
    while waiting:
        name = waiting.pop()
        if name not in found and (INCLUDE / name).is_file():
            waiting += includes_in((INCLUDE / name).read_text())
        found.add(name)
    return frozenset(found)


def folders_of_doubles() -> list[Path]:
    """The folders of tests/support that stand in for a vendor's C header, such as scif.h."""
    outside = {name for header in library_headers() for name in closure(header) if name.endswith(".h")}
    return sorted({path.parent for path in (ROOT / "tests" / "support").rglob("*.h") if path.name in outside})


class Compiler:
    def __init__(self, scratch: str):
        self.scratch = Path(scratch)
        self.program = [word for word in sys.argv[1:] if Path(word).name not in ("ccache", "sccache")] or ["c++"]
        self.is_clang = "clang" in run([*self.program, "--version"])
        self.command = [*self.program, "-std=c++20", "-pthread", f"-I{INCLUDE}", *self.libfabric("--cflags")]
        for folder in folders_of_doubles():
            self.command += ["-idirafter", folder]

    @staticmethod
    def libfabric(question: str) -> list[str]:
        answer = attempt(["pkg-config", question, "libfabric"])
        return answer.stdout.split() if answer.returncode == 0 else []

    @functools.cache
    def has(self, header: str) -> bool:
        probe = f"#if !__has_include(<{header}>)\n#error\n#endif\n"
        if header.startswith("boost/"):
            probe += "#include <boost/version.hpp>\n#if BOOST_VERSION < 108100\n#error\n#endif\n"
        return attempt([*self.command, "-E", "-xc++", "-"], stdin=None, input=probe).returncode == 0

    def lacks(self, headers: Iterable[str]) -> list[str]:
        """The headers of optional packages that these need and this machine does not have."""
        needed = {name for header in headers for name in closure(header)}
        optional = re.compile(r"boost/|cereal/|openssl/|rdma/|scif|ime_|im_client|cuda|mpi\.h")
        return sorted(name for name in needed if optional.match(name) and not self.has(name))

    def precompiled(self, header: str, flags: list[str]) -> list:
        """The arguments that load `header` ready parsed, or just include it if it does not compile."""
        prelude = self.scratch / header.replace("/", "-")
        prelude.write_text(f"#include <{header}>\n")
        attempt([*self.command, *flags, "-xc++-header", prelude, "-o", f"{prelude}.{'pch' if self.is_clang else 'gch'}"])
        return ["-include", prelude]
