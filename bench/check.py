#!/usr/bin/env python3
"""check.py PROGRAM: uses sennit-bench as a user would. It checks what is printed, never how fast anything is."""
import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from script import ROOT, Skipped, attempt, conclude, expect, run

PROGRAM = Path(sys.argv[1]).resolve()
QUICK = [PROGRAM, "--quiet", "--passes", "1", "--extra-passes", "0", "--rounds", "1"]
LOOPBACK = {**os.environ, "SENNIT_INTERFACE": "lo", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
STACKS = attempt([PROGRAM, "--stack", "none"]).stdout.strip().split("this build has ")[1].split(", ")


def printed(*arguments: str) -> str:
    return run([*QUICK, *arguments], stderr=subprocess.PIPE, env=LOOPBACK)


def results(*arguments: str) -> list[dict]:
    return json.loads(printed("--format", "json", *arguments))["results"]


def every_stack_runs_every_message_workload() -> None:
    cases = ["latency:0,100", "fresh:70000", "owned:70000", "stream:5000", "depth:9", "strided:1000", "pieces:33"]
    found = results("--stack", ",".join(STACKS), *cases)
    sources = {path.stem.replace("_", "-") for path in (ROOT / "bench" / "stacks").glob("*.cpp")} - {"floor"}
    if "mixed" in STACKS:  # then every package was found, and no stack may be missing
        expect(sources <= set(STACKS), f"the build has only {STACKS}")
    for stack in STACKS:
        expect(sum(r["contestant"] == stack and r["value"] > 0 for r in found) == 8, f"{stack} lacks a figure")


def resource_workloads_report_their_figures() -> None:
    found = results("flood:30000", "flood-isend:30000", "idle:50", "token:3", "crowd:5", "allocations:8", "recover:3")
    units = [r["unit"] for r in found if r["contestant"] == "shm" and r["status"] == "ok"]
    expect(units == ["MiB", "MiB", "%", "ns", "MiB", "ms", "calls", "ms"], f"the units are {units}")


def scaling_workloads_report_their_figures() -> None:
    engine = results("idle-peers:4", "clients:9", "drain:100", "suspend:100")
    expect([r["status"] for r in engine] == ["ok"] * 5, f"the engine's cases gave {engine}")
    units = [r["unit"] for r in results("sim-ranks:5", "sim-depth:100", "sim-pieces:100") if r["status"] == "ok"]
    expect(units == ["ns", "bytes"] * 3, f"the units are {units}")


def call_workloads_report_their_figures() -> None:
    found = [(r["contestant"], r["value"] > 0) for r in results("call", "call-bytes:9000", "call-window:5", "call-clients:4")]
    expect(found == [("shm", True), ("shm-messages", True)] + [("shm", True)] * 5, f"the figures are {found}")


def routes_tell_what_each_rank_chose() -> None:
    if "ofi" not in STACKS:
        raise Skipped("this build has no libfabric")
    words = printed("--routes", "--stack", "ofi")
    expect(words.count("on lo, the only device that the settings admit") == 2, words)


def sizes_are_read_as_typed() -> None:
    sizes = [r["size"] for r in results(" LATENCY: 1.5 KiB ,3..9,64k") if r["contestant"] == "shm"]
    expect(sizes == [1536, 3, 4, 6, 8, 9, 65536], f"the sizes are {sizes}")


def formats_agree_on_the_cases() -> None:
    rows = list(csv.DictReader(io.StringIO(printed("-f", "CSV", "--sizes", "2k", "latency"))))
    expect([(row["size"], row["contestant"]) for row in rows] == [("2048", "shm"), ("2048", "floor")], str(rows))
    heading, first = printed("latency:2048").splitlines()[:2]
    expect(heading.split()[:4] == ["case", "unit", "shm", "floor"] and first.startswith("latency:2k "), heading)


def bad_arguments_are_named() -> None:
    for arguments, words in {
        "latncy": 'no workload "latncy"', "latency:8x": '"8x"', "latency:9..3": "backwards", "depth:0": "out of range",
        "latency:2G": "out of range", "--stack warp": 'no stack "warp"', "--set eager=1": "eager_bytes",
        "--set spin_time=fast": '"fast"', "--format xml": "table, csv or json", "--cpus x": '"x"',
        "--passes 0": "--passes", "--save /nonexistent/a.json": "cannot write", "tune idle": "not a timed case",
        "tune --save /nonexistent/a.conf": "cannot write", "--set eager_bytes": "NAME=VALUE",
    }.items():
        done = attempt([PROGRAM, *arguments.split()])
        expect(done.returncode == 2 and words in done.stdout, f"{arguments}: {done.returncode}, {done.stdout}")


def a_failed_case_gives_no_figure_and_spares_the_rest() -> None:
    done = attempt([*QUICK, "-f", "json", "--timeout", "3", "idle:60000", "depth:2"], stderr=subprocess.PIPE)
    found = [(r["status"] == "failed", r["value"] is None) for r in json.loads(done.stdout)["results"]]
    expect(done.returncode == 1 and found == [(True, True), (False, False)] and "--timeout" in done.stderr, str(done))


def options_reach_the_communicator() -> None:
    done = attempt([*QUICK, "--set", "window_segments=0", "depth:2"])
    expect(done.returncode == 1 and "window_segments" in done.stdout, done.stdout)


def a_sweep_is_drawn() -> None:
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "sweep.json"
        printed("--save", saved, "--sizes", "8..32", "fresh", "stream")
        # A busy machine spoils the stamps, and the plot would rightly leave those sizes out.
        sweep = json.loads(saved.read_text())
        sweep["results"] = [{**record, "status": "ok", "line_ns": None} for record in sweep["results"]]
        saved.write_text(json.dumps(sweep))
        run([ROOT / "bench" / "plot", saved, folder])
        for name in ("latency", "bandwidth"):
            curves = ElementTree.parse(f"{folder}/{name}.svg").findall("{*}polyline")
            expect([len(curve.get("points").split()) for curve in curves] == [5, 5], f"{name}.svg lacks a point")


def reported(*arguments: str, **variables: str) -> str:
    return run([*QUICK, "--routes", *arguments], env={**LOOPBACK, "SENNIT_REPORT": "on", **variables})


def tune_writes_a_file_that_programs_read() -> None:
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "tuned.conf"
        saved.write_text("# sennit-bench tune begins\nmax_added_peers = 3\n# sennit-bench tune ends\n[tcp]\nbundle_bytes = 1k")
        advice = printed("tune", "depth:2", "--save", saved, "--set", "Unmatched_Offers = 5 k")
        expect("eager_bytes" in advice and f'SENNIT_OPTIONS_FILE="{saved}"' in advice, advice)
        words = reported(SENNIT_OPTIONS_FILE=str(saved))
        won = [f"{name} = {value}  # {saved}" for name, value in re.findall(r"--set (\S+)=(\S+)", advice)]
        for line in ["unmatched_offers = 5k  # ", "tcp.bundle_bytes = 1k  # ", "max_added_peers = 256\n", *won]:
            expect(line in words, f"{line} is not in {words}")


def a_flag_beats_a_variable() -> None:
    words = reported("--set", "shm.ring_bytes=32k", SENNIT_SHM_RING_BYTES="64k")
    expect("ring of 32768 bytes" in words, words)


def the_ready_made_stack_takes_the_routes_that_are_set() -> None:
    if "mixed" not in STACKS:
        raise Skipped("this build has no libfabric")
    for routes, lines in {"": ["route shm to rank 1", "ofi is not available: a job on one host"],
                          "^shm": ["route ofi to rank 1", "ofi uses provider tcp"],
                          "TCP, shm": ["route tcp to rank 1", "tcp uses lo (127.0.0.1)"]}.items():
        words = reported("--stack", "mixed", SENNIT_ROUTES=routes)
        expect(all(line in words for line in lines), words)


def peers_run_beside_sennit() -> None:
    if not (PROGRAM.parent / "sennit-bench-openmpi").exists():
        raise Skipped("needs Open MPI")
    found = results("--peers", "latency:8", "strided:1000", "pieces:33")
    expect(sum(r["contestant"] == "openmpi-ob1" and r["status"] != "failed" for r in found) == 3, str(found))


def it_joins_a_launchers_job() -> None:
    if not shutil.which("mpiexec.mpich"):
        raise Skipped("needs MPICH's mpiexec")
    output = run(["mpiexec.mpich", "-n", "2", *QUICK, "-f", "json", "latency:8", "stream:8"], stderr=subprocess.PIPE)
    expect([r["contestant"] for r in json.loads(output)["results"] if r["value"] > 0] == ["shm", "shm"], output)


CASES = [call_workloads_report_their_figures, every_stack_runs_every_message_workload, resource_workloads_report_their_figures,
         scaling_workloads_report_their_figures, sizes_are_read_as_typed, formats_agree_on_the_cases,
         bad_arguments_are_named, a_failed_case_gives_no_figure_and_spares_the_rest, options_reach_the_communicator,
         routes_tell_what_each_rank_chose, a_sweep_is_drawn, tune_writes_a_file_that_programs_read,
         a_flag_beats_a_variable, the_ready_made_stack_takes_the_routes_that_are_set, peers_run_beside_sennit,
         it_joins_a_launchers_job]
conclude({case.__name__.replace("_", " "): case for case in CASES}, workers=1)  # the ranks are pinned, and spin
