"""check.py COMPILER LIBRARY MPIEXEC CHAPTERS TOUR [TOUR_ON_OPEN_MPI]: the MPI library and its launcher, against their
documentation and against Open MPI."""
import difflib
import fnmatch
import functools
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile

from script import ROOT, WARNINGS, Skipped, attempt, conclude, expect, in_parallel, run

COMPILER, LIBRARY, MPIEXEC, CHAPTERS, TOUR, *REFERENCE = sys.argv[1:]
HEADER = ROOT / "examples" / "mpi" / "mpi.h"
LAUNCHERS = {"mpirun.openmpi": ["--oversubscribe"], "mpiexec.mpich": [], MPIEXEC: []}
# Open MPI and PMIx do not free all that they allocate.
os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", SENNIT_INTERFACE="lo",
                  OMPI_MCA_btl="self,vader", OMPI_MCA_pml="ob1")
LEAKY = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}


def under(launcher: str, ranks: int) -> dict:
    if not shutil.which(launcher):
        raise Skipped(f"{launcher} is not installed")
    return {"command": [launcher, *LAUNCHERS[launcher], "-n", str(ranks)], "env": LEAKY if "open" in launcher else None}


def tour(program: str, launcher: str, ranks: int) -> str:
    how = under(launcher, ranks)
    return run([*how["command"], program], 60, env=how["env"], stderr=subprocess.PIPE)


@functools.cache
def reference(ranks: int) -> str:
    if not REFERENCE:
        raise Skipped("Open MPI is not installed")
    return tour(REFERENCE[0], "mpirun.openmpi", ranks)


def expect_reference(output: str, ranks: int) -> None:
    expect(output.endswith("ended: 0 0 1 1\n"), f"the tour did not reach its end:\n{output[-2000:]}")
    changes = difflib.unified_diff(reference(ranks).splitlines(), output.splitlines(), "Open MPI", "sennit", n=0)
    expect(reference(ranks) == output, "\n".join(changes)[:6000])


def functions_agree() -> None:
    def declared(headers) -> set[str]:
        return {name for path in headers for name in re.findall(r"DECLARE\(\s*\w+,\s*(\w+)", path.read_text())}

    names = declared(HEADER.parent.glob("sennit_mpi/*.h"))
    symbols = run(["nm", LIBRARY])
    for where, found in {"weak symbols": set(re.findall(r" W (MPIX?_\w+)", symbols)),
                         "PMPI_ symbols": set(re.findall(r" T P(MPIX?_\w+)", symbols))}.items():
        expect(found == names, f"mpi.h and the library's {where} differ in {sorted(found ^ names)}")
    section = (ROOT / "docs" / "mpi.md").read_text().split("### Not implemented")[1].split("\n#")[0]
    patterns = re.findall(r"`(MPIX?_[\w*]+)`", "".join(line for line in section.splitlines() if line.startswith("|")))
    listed = {name for pattern in patterns for name in fnmatch.filter(names, pattern) if not name.endswith("int")}
    stubs = declared([HEADER.parent / "sennit_mpi" / "unimplemented.h"])
    expect(listed == stubs, f"docs/mpi.md and the unimplemented functions differ in {sorted(listed ^ stubs)}")


def passes(what: str, *options: str, **variables: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        output = run([os.path.abspath(MPIEXEC), "-n", "4", *options, os.path.abspath(CHAPTERS), what or f"{folder}/file"],
                     100, env={**os.environ, **variables}, cwd=folder)
    expect("passed on sennit" in output, output)


def launcher_reports() -> None:
    for words, status, text in (
        (["-n", "2", "sh", "-c", "exit $((SENNIT_RANK * 3))", ":", "sleep", "60"], 3, ""),
        (["sh", "-c", "kill -9 $$"], 137, "rank 0 died"),
        (["--with-ft", "sh", "-c", "kill -9 $$", ":", "true"], 0, "rank 0 died"),
        ([TOUR, "quit"], 1, "(code 0)"),
        (["env", "SENNIT_MPI_ULFM=maybe", TOUR], 13, "must be on or off"),
        (["/nowhere"], 127, "cannot run '/nowhere'"),
        (["-n", "0", "true"], 2, "from 1 to 4096"),
        ([], 2, "no program"),
    ):
        done = attempt([MPIEXEC, *words], 30)
        expect(done.returncode == status and text in done.stdout, f"{words} gave {done.returncode}:\n{done.stdout}")


def ends_job(launcher: str, how: str, words: str) -> None:
    start = under(launcher, 2)
    done = attempt([*start["command"], TOUR, how], 60, env=start["env"])
    expect(done.returncode not in (0, 124, 137) and words in done.stdout, f"exit {done.returncode}:\n{done.stdout}")


def survives() -> None:
    """With no launcher, since one would stop the survivor."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        root = f"127.0.0.1:{probe.getsockname()[1]}"
    job = {**os.environ, "SENNIT_SIZE": "2", "SENNIT_ROOT": root, "SENNIT_SECRET": os.urandom(16).hex()}
    first, _ = in_parallel(lambda rank: attempt([TOUR, "survive"], 60, env={**job, "SENNIT_RANK": rank}), "01", 2)
    expect(first.returncode == 3 and "0 lost other" in first.stdout, f"exit {first.returncode}:\n{first.stdout}")


cases = {
    "mpi.h is C89": lambda: run([COMPILER, "-xc", "-std=c89", "-pedantic", *WARNINGS, "-fsyntax-only", HEADER]),
    "the header, the library and the docs have the same functions": functions_agree,
    "with no launcher, one rank prints what it does on Open MPI": lambda: expect_reference(run([TOUR], 100), 1),
    "with MPI_ERRORS_RETURN, a dead peer is an error code": survives,
    "every chapter gives the right results": lambda: passes(""),
    "threads share the library": lambda: passes("threads"),
    "with ULFM, the survivors of a death agree and shrink": lambda: passes("faults", "--with-ft"),
    "with ULFM, only a peer's death interrupts a receive, and leaves it pending":
        lambda: passes("deaths", "--with-ft", "env", "SENNIT_MPI_ULFM= Yes "),
    "unusual arguments and bad errands do no harm": lambda: passes("corners"),
    "wrong calls are refused, and a wait sleeps": lambda: passes("refusals"),
    "mpiexec tells how a job ended, and stops the other ranks": launcher_reports,
    "MPI_Abort ends the job of mpiexec": functools.partial(ends_job, MPIEXEC, "abort", "rank 1: MPI_Abort"),
}
for launcher, ranks in (("mpirun.openmpi", 2), ("mpiexec.mpich", 5)):
    cases[f"under {launcher}, {ranks} ranks print what they do on Open MPI"] = (
        lambda launcher=launcher, ranks=ranks: expect_reference(tour(TOUR, launcher, ranks), ranks))
    cases[f"MPI_Abort ends the job of {launcher}"] = functools.partial(
        ends_job, launcher, "abort", "rank 1: MPI_Abort: the program ends the job (code 7)")
    cases[f"a fatal error names its cause and ends the job of {launcher}"] = functools.partial(
        ends_job, launcher, "fatal", "rank 1: MPI_Send: the rank is not one of the communicator's (MPI_ERR_RANK)")
conclude(cases, 1)
