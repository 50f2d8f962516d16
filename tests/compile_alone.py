"""Compiles each source of a unity build on its own, so that an include that it lacks shows.

    ./dev run python tests/compile_alone.py [FOLDER...]

It checks syntax only, with the build's own flags, and by default leaves out the tests.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
PRODUCT = ["core", "runtime", "compiler", "bridge", "bench", "python"]


def commands(folders):
    """For each source in these folders that the build compiles as part of a larger unit."""
    found = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        if unit.parent.name != "Unity" or "instrumented_" in unit.parent.parent.name:
            continue
        words = shlex.split(entry["command"])
        flags = words[: words.index("-o")]
        for name in re.findall(r'^#include "(.+)"', unit.read_text(), re.M):
            source = (unit.parent / name).resolve()
            if any(source.is_relative_to(ROOT / folder) for folder in folders):
                found[source] = [*flags, "-O0", "-fsyntax-only", str(source)]
    return found


def compiles(command):
    result = subprocess.run(command, cwd=BUILD, capture_output=True, text=True)
    print(result.stderr, end="", file=sys.stderr, flush=True)
    return result.returncode == 0


def main():
    sources = commands(sys.argv[1:] or PRODUCT)
    if not sources:
        sys.exit("The build compiles no source of these folders in a unit with others.")
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(compiles, sources.values()))
    if failed := [str(path.relative_to(ROOT)) for path, ok in zip(sources, results, strict=True) if not ok]:
        sys.exit(f"These do not compile alone: {', '.join(failed)}")
    print(f"All {len(sources)} sources compile alone.")


if __name__ == "__main__":
    main()
