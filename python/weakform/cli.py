"""The `weakform` command. It exits with 0, with 1 for a refused input, or with 2 for a wrong call."""

import argparse
import contextlib
import io
import json
import os
import platform
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from . import __version__, _core, demo
from ._errors import Error, SourceLine, blaming
from ._form_file import load_form_file
from ._parallel import ranks
from .bench import exchanges, orderings, plan, rates, roofline
from .bench.workloads import STRATEGIES, Settings

BACKENDS = ("openmp", "cuda", "kokkos")


def _write_all(folder: Path, files: dict[str, bytes]) -> None:
    """Replaces no file until all are written."""
    if folder.exists() and not folder.is_dir():
        raise Error(f"{folder}: this is a file, and -o names the folder to write into.")
    if taken := [folder / name for name in files if (folder / name).is_dir()]:
        raise Error(f"{taken[0]}: a folder is in the way of this file. Remove it, or choose another with -o.")
    folder.mkdir(parents=True, exist_ok=True)
    _core.replace_files({os.fsencode(folder / name): text for name, text in files.items()})


def _compile(args: argparse.Namespace) -> None:
    files: dict[str, bytes] = {}
    for path in args.files:
        forms = [(name, form._cpp) for name, form in load_form_file(path).forms.items()]
        with blaming(SourceLine(str(path), 0, "")):
            emitted = _core.emit(os.fsencode(path.stem), forms, args.target, args.strategy)
        for name, text in emitted.items():
            if files.setdefault(os.fsdecode(name), text) != text:
                raise Error(
                    f"{path}: another of these files also compiles to {os.fsdecode(name)}. Rename one."
                )
    _write_all(args.output, files)


def _explain(args: argparse.Namespace) -> None:
    forms = load_form_file(args.file).forms
    with blaming(SourceLine(str(args.file), 0, "")):
        texts = [_core.explain(name, form._cpp, args.passes) for name, form in forms.items()]
    print("\n\n".join(text.rstrip() for text in texts))


def _require_writable(*paths: Path | None) -> None:
    for path in filter(None, paths):
        if path.is_dir() or not path.parent.is_dir():
            raise Error(f"{path}: cannot write this file. Name one in a folder that exists.")


def _write_json(path: Path | None, content: object) -> None:
    if path and ranks.rank == 0:
        _write_all(path.parent, {path.name: json.dumps(content, indent=1).encode()})


def _partition(args: argparse.Namespace) -> None:
    _require_writable(args.json)
    if args.seconds_per_cell is not None and not args.bandwidth:
        raise Error("--seconds-per-cell is for the predictions, which need --bandwidth too.")
    request = plan.Request(**{name: getattr(args, name) for name in plan.Request.__annotations__})
    if ranks.rank == 0:
        with ranks.alone():
            _write_json(args.json, plan.run(request))


def _bench(args: argparse.Namespace) -> None:
    if ranks.rank == 0:
        _require_writable(args.json, args.roofline, args.bandwidth)
    if ranks.size > 1 and (args.orderings or args.roofline):
        raise Error("--orderings and --roofline measure one process. Run them without mpirun.")
    if ranks.size == 1 and args.bandwidth:
        raise Error("--bandwidth is measured between ranks. Run this under mpirun, on 2 or more.")
    if args.roofline and args.orderings:
        raise Error("--orderings has no roofline to draw. Leave one of the two options out.")
    if args.mesh and args.cells:
        raise Error("--cells sizes the cube that --mesh replaces. Leave one of the two options out.")
    if args.roofline:
        roofline.require_drawable(args.roofline)
    file = load_form_file(args.form) if args.form else None
    settings = Settings(args.backend, args.strategy, file, args.mesh, args.cells)
    with blaming(SourceLine(str(args.form or "weakform bench"), 0, "")):
        if ranks.size > 1:
            with contextlib.redirect_stdout(sys.stdout if ranks.rank == 0 else io.StringIO()):
                report = exchanges.run(settings)
            _write_json(args.bandwidth, report["table"])
        else:
            report = orderings.run(settings, args.cache << 10) if args.orderings else rates.run(settings)
    _write_json(args.json, report)
    if args.roofline:
        roofline.draw(args.roofline, report)


def _found(ask: Callable[[], str]) -> str:
    try:
        return ask()
    except Error as error:
        return f"not available: {error}"


def _info(_: argparse.Namespace) -> None:
    from importlib import metadata

    def version_of(package: str) -> str:
        return next((found.version for found in metadata.distributions(name=package)), "not installed")

    optional = ("scipy", "matplotlib", "petsc4py", "fenics-ufl", "fenics-basix")
    rows = {
        "weakform": [f"{__version__} in {Path(__file__).parent}"],
        "Python": [f"{platform.python_version()} with NumPy {np.__version__}, on {platform.machine()}"],
        "optional": [", ".join(f"{package} {version_of(package)}" for package in optional)],
        "openmp": [f"threads: {_core.threads()}", f"compiler: {_found(_core.host_compiler)}"],
        "cuda": [f"device: {_found(_core.describe_device)}", f"NVRTC: {_found(_core.nvrtc_version)}"],
        "kokkos": [_found(_core.describe_kokkos)],
        "solvers": _core.solver_libraries(),
        "HDF5": [_core.hdf5_version() or "not in this build, so there are no checkpoints or XDMF output"],
        "cache": [_found(lambda: os.fsdecode(_core.cache_folder()))],
    }
    for title, lines in rows.items():
        print(f"{title:10}" + "\n".join(lines).replace("\n", "\n" + " " * 10))


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 2**31 - 1")
    return int(text)


def _natural(text: str) -> int:
    return 0 if text == "0" else _positive(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="weakform", description="A finite element form compiler.")
    parser.add_argument("--version", action="version", version=f"weakform {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[argparse.Namespace], None], text: str) -> Callable[..., object]:
        subparser = commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        subparser.set_defaults(run=run)
        return subparser.add_argument

    output = {"dest": "output", "type": Path, "default": Path(), "metavar": "FOLDER"}
    backend = {"choices": BACKENDS, "default": "openmp", "help": "default: openmp"}

    option = command("compile", _compile, "turn form files into C++ or CUDA source")
    option("files", nargs="+", type=Path, metavar="FILE", help="a form file, ours or FEniCS's")
    option("--target", **backend)
    option("--strategy", choices=STRATEGIES, help="emit only this one; default: all that the target has")
    option("-o", "-d", "--output", **output, help="where to write; default: here")

    option = command("explain", _explain, "show each integral's schedule, quadrature, flops and bytes")
    option("file", type=Path, metavar="FILE")
    option("--passes", action="store_true", help="also print the integrand after each pass")

    command("info", _info, "list the versions, back ends, devices and solvers found")

    option = command("bench", _bench, "measure assembly rates on this machine, beside its limits")
    option("form", nargs="?", type=Path, metavar="FORM", help="a form file; default: Poisson and elasticity")
    option("--backend", **backend)
    option("--strategy", choices=STRATEGIES, help="default: all that the back end has")
    option("--mesh", type=Path, metavar="FILE", help="a Gmsh mesh; default: a cube")
    option("--cells", type=_positive, metavar="N", help="about how many cells the cube has")
    option("--orderings", action="store_true", help="compare the orderings of the mesh instead")
    option(
        "--cache", type=_positive, default=512, metavar="KIB", help="that --orderings simulates; default: 512"
    )
    option("--roofline", type=Path, metavar="FILE", help="draw the roofline in this .png, .svg or .pdf file")
    option("--bandwidth", type=Path, metavar="FILE", help="under mpirun, write a table for `partition`")
    option("--json", type=Path, metavar="FILE", help="write all the figures to this file")

    option = command("partition", _partition, "plan a run on many ranks: balance, halos and exchange times")
    option("mesh", type=Path, metavar="MESH", help="a mesh file")
    option("--ranks", type=_positive, required=True, metavar="N", help="how many parts to cut it into")
    option("--ranks-per-node", type=_positive, metavar="K", help="default: all on one node")
    weights = ("none", "uniform", "transmissibility", "logarithm")
    option(
        "--weights", choices=weights, default="none", help="of the cut facets; default: none, which bisects"
    )
    option("--coefficient", metavar="FIELD", help="the field of the mesh's file that gives the weights")
    option("--family", default="Lagrange", metavar="NAME", help="of the element; default: Lagrange")
    option("--degree", type=_natural, default=1, metavar="K", help="of the element; default: 1")
    option("--components", type=_positive, default=1, metavar="C", help="of the element; default: 1")
    option("--bandwidth", type=Path, metavar="FILE", help="predict times from this table")
    option("--seconds-per-cell", type=float, metavar="S", help="between exchanges; default: one A @ x")
    option("--json", type=Path, metavar="FILE", help="write the figures of every rank to this file")

    option = command(
        "demo",
        lambda args: demo.run(args.mesh, args.degree, args.backend, args.output),
        "solve Poisson's equation, check the answer and draw it",
    )
    option("mesh", nargs="?", type=Path, metavar="MESH", help="a Gmsh mesh; default: an unstructured cube")
    option("--degree", type=_positive, default=1, metavar="K", help="of the Lagrange element; default: 1")
    option("--backend", **backend)
    option("-o", "--output", **output, help="where to write demo.vtu and demo.png; default: here")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's names may be beyond the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    args = _parser().parse_args(arguments)
    try:
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # Whoever read the output has had enough. Python must not flush it again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Error as error:
        print(error, file=sys.stderr)
    except OSError as error:
        print(f"{error.filename or 'weakform'}: {error.strerror or error}.", file=sys.stderr)
    except MemoryError:
        print("weakform: there is not enough memory for this job.", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    else:
        return 0
    return 1
