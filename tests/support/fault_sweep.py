"""Runs the workload on the copy of the library that tests/c/faults/injector.c is linked into.

    fault_sweep.py LIBRARY faults DEPTH [CASE]   fails each step; see the injector for DEPTH
    fault_sweep.py LIBRARY leaks QUERIES

It prints what it counted as JSON, and fails if that includes problems.
"""

import collections
import ctypes
import gc
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import headrace as hr
import workload
from headrace import _contexts, _native

DEVICE = os.environ.get("HEADRACE_TEST_DEVICE", "cpu")
KERNELS = os.environ.get("HEADRACE_KERNELS", "interpreted")


def new_engine(options):
    """Fusion in the background would make failures and what is held depend on timing."""
    return hr.Engine(device=DEVICE, raise_on_fail=True, kernels=KERNELS, **options)


class Injector:
    def __init__(self, path):
        self._path = Path(path).resolve()
        self.library = ctypes.CDLL(self._path)
        self.library.hr_faults_disarm.restype = ctypes.c_char_p
        _native._load = lambda: self.library

    def held(self):
        counts = (ctypes.c_int64 * 3).in_dll(self.library, "hr_held")
        held = dict(zip(("host blocks", "device bytes", "kernels"), counts, strict=True))
        return held | {"descriptors": len([*Path("/proc/self/fd").iterdir()])}

    def held_with_no_context(self):
        _contexts._latest.clear()
        gc.collect()
        return self.held()

    def describe(self, step):
        kind, *addresses = step.split() or ["nothing"]
        line = next(line for line in Path("/proc/self/maps").read_text().splitlines() if str(self._path) in line)
        offsets = [int(address, 16) - int(line.partition("-")[0], 16) - 1 for address in addresses]
        command = ["addr2line", "-fsipe", self._path, *(hex(offset) for offset in offsets if 0 < offset < 1 << 28)]
        callers = subprocess.run(command, input="", capture_output=True, text=True, check=False).stdout
        return f"a failure of {kind}, in {callers}"


def check_unharmed(case):
    engine = new_engine(case.options)
    case.check(engine)
    assert case.options != workload.TIGHT or engine.last_run.bytes_spilled > 0, "a case that should spill did not"


def fail_one_step(injector, case, depth):
    """Gives the step, which is empty if all have failed before, and what was wrong with the outcome, if anything."""
    engine = new_engine(case.options)  # with a new context, so that opening it and loading kernels fail too
    injector.library.hr_faults_arm(depth)
    try:
        outcome = case.run(engine)
    except Exception as error:
        outcome = error.with_traceback(None)
    step = injector.library.hr_faults_disarm().decode()
    try:
        if isinstance(outcome, Exception):
            assert step, repr(outcome)
            assert isinstance(outcome, hr.OutOfMemoryError | hr.DeviceError | hr.FileError), repr(outcome)
            assert str(outcome), "an error with no message"
        else:
            case.assert_right(outcome)
        case.check(engine)
    except Exception as problem:
        return step, repr(problem)
    return step, None


def sweep(injector, cases, depth, pattern=""):
    """Gives how many steps of each kind failed, and how many of those ended badly."""
    counts = collections.Counter(problems=0)
    for name in filter(re.compile(pattern).search, cases):
        check_unharmed(cases[name])
        held, step = injector.held_with_no_context(), True
        gc.freeze()  # so that each collection is quick
        if int(depth) == 0:
            injector.library.hr_faults_forget()
        while step:
            step, problem = fail_one_step(injector, cases[name], int(depth))
            before, held = held, injector.held_with_no_context()
            if problem or held != before:
                print(f"{name}: {problem or (before, held)} after {injector.describe(step)}", file=sys.stderr)
                counts["problems"] += 1
            counts.update(step.split()[:1])
    return counts


def _held_over_time(injector, cases, count):
    engines = {name: new_engine(case.options) for name, case in cases.items()}
    quick = [name for name, case in cases.items() if case.options != workload.TIGHT]

    def run(names):
        for name in names:
            cases[name].check(engines[name])
        gc.collect()
        return injector.held()

    return [
        run([*cases] * 5),
        *(run([quick[i % len(quick)] for i in range(count // 2)] + [*cases] * 3) for _ in range(2)),
    ]


def repeat(injector, cases, count):
    """Gives what is held before, amid and after the queries, and how many kinds of thing leak.

    Nothing may outlive the contexts, or grow in both halves. Only host blocks may, a little: a context keeps a queue, a
    fence or a staging slot for each that it has needed at once, and on many cores that peak comes late.
    """
    for case in cases.values():
        check_unharmed(case)
    unopened = injector.held_with_no_context()
    before, middle, after = _held_over_time(injector, cases, int(count))
    closed, allowed = injector.held_with_no_context(), {"host blocks": int(count) // 100}
    growing = {n for n in before if after[n] > middle[n] > before[n] and after[n] - before[n] > allowed.get(n, 0)}
    kept = {name for name in closed if closed[name] != unopened[name]}
    return {"problems": len(growing | kept), "before": before, "middle": middle, "after": after, "kept": sorted(kept)}


if __name__ == "__main__":
    library, command, *arguments = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        check = {"faults": sweep, "leaks": repeat}[command]
        counts = check(Injector(library), workload.cases(Path(folder)), *arguments)
    print(json.dumps(counts))
    sys.exit(counts["problems"] > 0)
