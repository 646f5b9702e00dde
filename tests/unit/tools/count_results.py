#!/usr/bin/env python3
"""tools/count-results fails on every skip that CI's list does not allow."""
import json
import tempfile

from script import ROOT, attempt, conclude, expect

NO_GPU = "skipped: a case: there is no CUDA device\n"
NO_PACKAGE = "skipped: a case: mpiexec.mpich is not installed\n"
FRAGILE = "skipped: a case: a kill inside a call can hang these stacks\n"


def check(name: str, result: str, stdout: str, last_line: str, strict: bool = True) -> None:
    with tempfile.NamedTemporaryFile("w") as log:
        print(json.dumps({"name": f"sennit:some+suites / {name}", "result": result, "stdout": stdout}), file=log, flush=True)
        rules = ["--expected-skips", ROOT / ".ci" / "expected-skips"] if strict else []
        done = attempt([ROOT / "tools" / "count-results", *rules, log.name], 30)
    expect(done.stdout.splitlines()[-1] == last_line, done.stdout)
    expect((done.returncode == 0) == (" 0 failed" in last_line), f"it exited with {done.returncode}")


conclude({
    "a listed skip stays a skip": lambda: check("stacks-device-cuda", "SKIP", NO_GPU, "0 passed, 0 failed, 1 skipped"),
    "an unlisted skip fails, also in a program that passed": lambda: check(
        "any", "OK", NO_GPU + NO_PACKAGE + "cases: 3 passed, 0 failed, 2 skipped\n", "3 passed, 1 failed, 1 skipped"),
    "a skip that is listed for another test fails": lambda: check("stacks-tcp", "SKIP", FRAGILE, "0 passed, 1 failed"),
    "a skip without a reason fails": lambda: check("any", "SKIP", "", "0 passed, 1 failed"),
    "without a list every skip is allowed": lambda: check(
        "any", "SKIP", NO_PACKAGE, "0 passed, 0 failed, 1 skipped", strict=False),
})
