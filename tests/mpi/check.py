"""check.py COMPILER LIBRARY TOUR [TOUR_ON_OPEN_MPI]: the MPI subset, against its documentation and against Open MPI."""
import difflib
import functools
import os
import re
import shutil
import socket
import subprocess
import sys

from script import ROOT, WARNINGS, Skipped, attempt, conclude, expect, in_parallel, run

COMPILER, LIBRARY, TOUR, *REFERENCE = sys.argv[1:]
HEADER = ROOT / "examples" / "mpi" / "mpi.h"
LAUNCHERS = {"mpirun.openmpi": ["--oversubscribe"], "mpiexec.mpich": []}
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
    declared = set(re.findall(r"^\w+ MPI_(\w+)\(", HEADER.read_text(), re.MULTILINE))
    subset = (ROOT / "docs" / "mpi.md").read_text().split("### Functions")[1].split("\n#")[0]
    toured = "".join(path.read_text() for path in (ROOT / "tests" / "mpi").glob("*.cpp"))
    for where, found in {"the library": set(re.findall(r" T MPI_(\w+)", run(["nm", LIBRARY]))),
                         "docs/mpi.md": set(re.findall(r"`(\w+)`", subset)),
                         "the tour": declared & set(re.findall(r"\bMPI_(\w+)", toured))}.items():
        expect(found == declared, f"mpi.h and {where} differ in {sorted(found ^ declared)}")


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
    "the header, the library, the docs and the tour have the same functions": functions_agree,
    "with no launcher, one rank prints what it does on Open MPI": lambda: expect_reference(run([TOUR], 100), 1),
    "with MPI_ERRORS_RETURN, a dead peer is an error code": survives,
}
for launcher, ranks in (("mpirun.openmpi", 2), ("mpiexec.mpich", 5)):
    cases[f"under {launcher}, {ranks} ranks print what they do on Open MPI"] = (
        lambda launcher=launcher, ranks=ranks: expect_reference(tour(TOUR, launcher, ranks), ranks))
    cases[f"MPI_Abort ends the job of {launcher}"] = functools.partial(
        ends_job, launcher, "abort", "rank 1: MPI_Abort: the program ends the job (code 7)")
    cases[f"a fatal error names its cause and ends the job of {launcher}"] = functools.partial(
        ends_job, launcher, "fatal", "rank 1: MPI_Send: the rank is not one of the communicator's (MPI_ERR_RANK)")
conclude(cases, 1)
