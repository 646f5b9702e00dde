#!/usr/bin/env python3
"""Builds and runs consumer/ in each way that a user would: from an installed tree that has since been moved, through
pkg-config and CMake; and inside another project, as a Meson wrap, by FetchContent and by add_subdirectory."""
import json
import os
import shlex
import shutil
import tempfile
from pathlib import Path

from script import ROOT, Compiler, Skipped, attempt, conclude, expect, run

CONSUMER = Path(__file__).parent / "consumer"
PACKAGES = {"core": "sennit", "asio": "sennit-asio", "ofi": "sennit-ofi", "serialize": "sennit-serialize",
            "tls": "sennit-tls", "automatic": "sennit-automatic"}
HEADERS = {"core": "sennit/sennit.hpp", "asio": "sennit/transport/tcp.hpp", "ofi": "sennit/transport/ofi.hpp",
           "serialize": "sennit/serialize.hpp", "tls": "sennit/transport/tls.hpp",
           "automatic": "sennit/automatic.hpp"}


def require(program: str) -> None:
    if not shutil.which(program):
        raise Skipped(f"needs {program}")


def run_consumers(folder: Path, built: list[str] | None = None) -> None:
    for part in parts if built is None else built:
        expect(run([folder / part], seconds=60).strip() == f"{part} works", f"{part} printed something else")


def install() -> Path:
    """pkg-config and CMake are put out of reach, since the library alone must need only a compiler."""
    bare = {**environment, "PKG_CONFIG": "/nonexistent", "CMAKE": "/nonexistent"}
    run(["meson", "setup", work / "build", ROOT, f"--prefix={work / 'first'}", "-Dtests=disabled", "-Dexamples=disabled",
         "-Dbench=disabled"], env=bare)
    run(["meson", "install", "-C", work / "build"], env=bare)
    return (work / "first").rename(work / "moved")


def through_pkg_config() -> None:
    folder = work / "pkg-config"
    folder.mkdir()
    paths = os.pathsep.join(filter(None, [str(prefix / "share" / "pkgconfig"), os.environ.get("PKG_CONFIG_PATH")]))
    for part in parts:
        flags = run(["pkg-config", "--cflags", "--libs", PACKAGES[part]], env={**environment, "PKG_CONFIG_PATH": paths})
        run([*cxx.program, "-std=c++20", CONSUMER / f"{part}.cpp", *shlex.split(flags), "-o", folder / part])
    run_consumers(folder)


def through_cmake() -> None:
    require("cmake")
    run(["cmake", "-G", "Ninja", "-S", CONSUMER, "-B", work / "cmake", f"-DCMAKE_PREFIX_PATH={prefix}",
         f"-DPARTS={';'.join(parts)}"], env=environment)
    run(["cmake", "--build", work / "cmake", "-j", "1"])
    run_consumers(work / "cmake")


def cmake_says(name: str, request: str) -> str:
    folder = work / name
    folder.mkdir()
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.16)\nproject(user CXX)\nfind_package({request} REQUIRED)\n")
    done = attempt(["cmake", "-G", "Ninja", "-S", folder, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}"],
                   env=environment)
    return " ".join(done.stdout.split()) if done.returncode != 0 else ""


def cmake_refuses_what_is_not_there() -> None:
    require("cmake")
    expect('compatible with requested version "99"' in cmake_says("future", "sennit 99"), "it offers version 99")
    expect("no component 'warp'" in cmake_says("unknown", "sennit COMPONENTS warp"), "it offers an unknown component")


def snapshot(name: str) -> Path:
    """A git repository with the working tree on its branch main."""
    require("git")
    origin = work / name
    shutil.copytree(ROOT, origin, ignore=lambda folder, names: [
        name for name in names if name.startswith((".", "build")) and Path(folder) == ROOT])
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for step in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run([*git, *step], env=environment)
    return origin


def embed(name: str, source: str, built: list[str]) -> Path:
    require("cmake")
    folder = work / name
    run(["cmake", "-G", "Ninja", "-S", CONSUMER.parent / "embedder", "-B", folder, source, f"-DPARTS={';'.join(built)}"],
        env=environment)
    run(["cmake", "--build", folder, "-j", "1"])
    run(["cmake", "--install", folder, "--prefix", folder / "installed"])
    expect(not (folder / "installed").exists(), "it adds to its parent's installation")
    return folder


def through_fetch_content() -> None:
    folder = embed("fetched", f"-DORIGIN={snapshot('fetched-origin').as_uri()}", ["version"])
    declared = json.loads(run(["meson", "introspect", "--projectinfo", work / "build"]))["version"]
    expect(run([folder / "version"]).split() == [declared] * 2, f"version.hpp does not say {declared}, as meson.build does")


def through_add_subdirectory() -> None:
    """tls needs the targets of core and asio, whose own consumers are slow to compile."""
    built = [part for part in parts if part not in ("core", "asio")]
    run_consumers(embed("added", f"-DTREE={ROOT}", ["version", *built]), built)


def installed_by(build: Path) -> list[str]:
    return list(json.loads(run(["meson", "introspect", "--installed", build])).values())


def through_a_wrap() -> None:
    origin, project = snapshot("origin"), work / "wrapper"
    shutil.copytree(CONSUMER, project)
    (project / "subprojects").mkdir()
    (project / "subprojects" / "sennit.wrap").write_text(
        f"[wrap-git]\nurl = {origin.as_uri()}\nrevision = HEAD\n\n"
        f"[provide]\ndependency_names = {', '.join(PACKAGES.values())}\n")
    (project / "meson.build.in").rename(project / "meson.build")
    run(["meson", "setup", project / "build", project, "--force-fallback-for=sennit"], env=environment)
    run(["ninja", "-C", project / "build", "-j", "1"], env=environment)
    run_consumers(project / "build")
    expect(not (extra := installed_by(project / "build")), f"it adds {extra} to its parent's installation")
    run(["meson", "setup", "--reconfigure", "-Dsennit:install=enabled", project / "build", project], env=environment)
    expect(any(path.endswith("sennit.pc") for path in installed_by(project / "build")), "it is not installed when asked")


def absent(part: str) -> None:
    raise Skipped(f"needs <{cxx.lacks([HEADERS[part]])[0]}>")


with tempfile.TemporaryDirectory() as scratch:
    work, cxx = Path(scratch), Compiler(scratch)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment["CXX"] = shlex.join(cxx.program)
    parts = [part for part in PACKAGES if not cxx.lacks([HEADERS[part]])]
    prefix = install()
    conclude({
        "a Meson wrap builds a consumer, and is installed only when asked": through_a_wrap,
        "add_subdirectory builds a consumer": through_add_subdirectory,
        "FetchContent builds a consumer, which sees the project's version": through_fetch_content,
        "sennit-ask is installed": lambda: run([prefix / "bin" / "sennit-ask", "--help"]),
        "CMake builds a consumer": through_cmake,
        "pkg-config builds a consumer": through_pkg_config,
        "CMake refuses a version or a component that is not there": cmake_refuses_what_is_not_there,
        **{f"consumers of {PACKAGES[part]}": lambda part=part: absent(part) for part in PACKAGES if part not in parts},
    })
