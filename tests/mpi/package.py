"""package.py BUILD: the installed package sennit-mpi, with the build systems that look for it and with MPICH's ABI."""
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from script import ROOT, Skipped, conclude, expect, run

HERE = ROOT / "tests" / "mpi"
MPICH = Path(os.environ.get("MPICH_ABI_PREFIX") or Path.home() / ".cache" / "sennit-peers" / "mpich")
# conda-forge's wrappers name its own compilers.
os.environ.update(MPICH_CC="cc", MPICH_CXX="c++", MPIR_CVAR_CH4_NETMOD="ucx", UCX_TLS="self,sm", SENNIT_INTERFACE="lo")


def mpich(part: str) -> Path:
    if not (MPICH / "bin" / "mpicc_abi").exists():
        raise Skipped(f"there is no MPICH with the standard ABI in {MPICH}; set MPICH_ABI_PREFIX")
    return MPICH / part


def says_hello(program: Path) -> None:
    output = run([prefix / "bin" / "mpiexec", "-n", "2", program], 60)
    expect(output == "2 ranks on sennit\n" * 2, output)


def cmake_finds_it() -> None:
    run(["cmake", "-GNinja", "-S", HERE / "consumer", "-B", scratch / "cmake", f"-DMPI_HOME={prefix}"])
    run(["cmake", "--build", scratch / "cmake"])
    says_hello(scratch / "cmake" / "hello")


def meson_finds_it() -> None:
    source = shutil.copytree(HERE / "consumer", scratch / "meson")
    (source / "meson.build.in").rename(source / "meson.build")
    run(["meson", "setup", source / "build", source], env={**os.environ, "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"})
    run(["ninja", "-C", source / "build"])
    says_hello(source / "build" / "hello")


def stands_alone() -> None:
    run(["meson", "setup", scratch / "alone", ROOT, "-Dmpi=enabled", "-Dtests=disabled", "-Dexamples=disabled",
         "-Dbench=disabled"])
    installed = run(["meson", "introspect", "--installed", scratch / "alone"])
    expect(all(name in installed for name in ("bin/mpicc", "bin/mpiexec", "libmpi_abi.so.1", "mpi.h")), installed)


def runs_on(wrapper: Path, launcher: Path, library: Path, name: str) -> None:
    unit = scratch / "chapters.cpp"
    unit.write_text("".join(f'#include "{path}"\n' for path in HERE.glob("chapter*.cpp")))
    run([wrapper, "-std=c++20", "-pthread", unit, "-Wl,--enable-new-dtags", "-o", scratch / name])
    output = run([launcher, "-n", "4", scratch / name, scratch / "file"], 120,
                 env={**os.environ, "LD_LIBRARY_PATH": str(library)})
    expect(f"passed on {name}" in output, output)


def values_agree() -> None:
    """The names are those of MPICH's header, so one that mpi.h lacks does not compile."""
    theirs = mpich("include/mpi_abi.h").read_text()
    names = re.findall(r"^#define (MPI_\w+) +[(\d]", theirs, re.MULTILINE) + re.findall(r"^ +(MPI_\w+) +=", theirs, re.MULTILINE)
    lines = "".join(f'printf("{name} %ld\\n", (long){name});\n' for name in [*names, "sizeof(MPI_Status)"])
    (scratch / "values.c").write_text(f"#include <mpi.h>\n#include <stdio.h>\nint main(void) {{\n{lines}}}\n")
    printed = []
    for wrapper in (prefix / "bin" / "mpicc", mpich("bin/mpicc_abi")):
        run([wrapper, scratch / "values.c", "-o", scratch / "values"])
        printed.append(set(run([scratch / "values"]).splitlines()))
    expect(len(names) > 300 and printed[0] == printed[1], f"they differ in {sorted(printed[0] ^ printed[1])}")


def symbols_agree() -> None:
    def exports(library: Path) -> set[str]:
        return set(re.findall(r" [TW] (\w+)", run(["nm", "-D", "--defined-only", library])))

    ours = exports(libraries / "libmpi_abi.so.1")
    expect(all(re.match("P?MPIX?_", name) for name in ours), "it exports more than MPI's names")
    declared = set(re.findall(r"^\w+ (P?MPI_\w+)\(", mpich("include/mpi_abi.h").read_text(), re.MULTILINE))
    expect(declared <= ours, f"it lacks {sorted(declared - ours)}")


with tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    run(["meson", "install", "-C", sys.argv[1], "--no-rebuild", "--tags", "mpi", "--destdir", scratch / "staged"])
    prefix = next((scratch / "staged").rglob("mpiexec")).parents[1]
    libraries = next(prefix.rglob("libmpi_abi.so.1")).parent
    conclude({
        "it can be set up without the tests and examples": stands_alone,
        "CMake's FindMPI finds the wrapper": cmake_finds_it,
        "Meson finds the wrapper": meson_finds_it,
        "mpi.h has the values of MPICH's ABI header": values_agree,
        "the library exports every function of the ABI, and nothing else": symbols_agree,
        "a binary from MPICH's wrapper runs on sennit":
            lambda: runs_on(mpich("bin/mpicxx_abi"), prefix / "bin" / "mpiexec", libraries, "sennit"),
        "a binary from sennit's wrapper runs on MPICH":
            lambda: runs_on(prefix / "bin" / "mpicxx", mpich("bin/mpiexec"), mpich("lib"), "MPICH"),
    }, 1)
