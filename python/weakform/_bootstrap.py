"""Loads the core, and the libraries that it links, without a wait that a lone process has no use for.

As MPI's transport UCX loads, it takes 0.4 s to patch the system's allocator, so that it can keep memory
registered with a network. That is left out unless a launcher started the process or the user has set up UCX.
"""

import os

__all__ = ["_core"]

_alone = not any(name.startswith(("PMI_", "PMIX_", "OMPI_", "SLURM_", "UCX_")) for name in os.environ)
if _alone:
    os.environ["UCX_MEM_EVENTS"] = "no"
try:
    from . import _core
finally:
    if _alone:
        del os.environ["UCX_MEM_EVENTS"]  # or the jobs that this process starts would inherit it
