"""Makes this process's environment that of the unpacked bundle."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

BUNDLE = Path(__file__).resolve().parents[2]
PACKAGE = BUNDLE / "python/weakform"
PYTHON = shlex.quote(sys.executable)


def add_to(variable, *folders, last=False):
    paths = [*map(str, folders), os.environ.get(variable)]
    os.environ[variable] = os.pathsep.join(filter(None, [paths[-1], *paths[:-1]] if last else paths))


def cuda_library_folders():
    """Where NVRTC, cuBLAS and cuSPARSE may be: in the toolkit, or in the packages that pip installs."""
    if nvcc := shutil.which("nvcc"):
        yield Path(nvcc).resolve().parents[1] / "lib64"
    for packages in map(Path, sys.path):
        yield from sorted(packages.glob("nvidia/*/lib"))


def is_missing(library_pattern, *programs):
    linked = subprocess.run(["ldd", *programs], capture_output=True, text=True)
    return re.search(f"{library_pattern}.* not found", linked.stdout + linked.stderr)


def enter_bundle():
    core = PACKAGE / f"_core{sysconfig.get_config_var('EXT_SUFFIX')}"
    if not core.exists():
        packed = next(PACKAGE.glob("_core*.so")).name
        sys.exit(f"This bundle has {packed}. Set PYTHON to a Python of that version.")
    command = BUNDLE / "bin/weakform"
    command.write_text(f'#!/bin/sh\nexec {PYTHON} -m weakform "$@"\n')
    command.chmod(0o755)

    add_to("PATH", BUNDLE / "bin")
    add_to("PYTHONPATH", BUNDLE / "python")
    add_to("CMAKE_PREFIX_PATH", PACKAGE)
    add_to("LD_LIBRARY_PATH", PACKAGE / "lib", BUNDLE / "lib")
    add_to("LD_LIBRARY_PATH", *cuda_library_folders(), last=True)
    # PETSc links to NVML for its energy log alone, so where the driver came without it a stub will do.
    if is_missing("libnvidia-ml", *BUNDLE.glob("lib/libpetsc.so.*")):
        add_to("LD_LIBRARY_PATH", BUNDLE / "lib-stubs")
    # Our libstdc++ would also be loaded by this machine's programs, so it is used only if theirs is too old.
    if is_missing(r"lib(stdc\+\+|gcc_s)\.so", core, BUNDLE / "bin/test_device"):
        add_to("LD_LIBRARY_PATH", BUNDLE / "lib-compiler")
    os.environ.update(WEAKFORM_CACHE_DIR=str(BUNDLE / "kernels"), PYTHONUNBUFFERED="1")
