"""Runs a form file as a script, and blames its own lines for what goes wrong."""

import ast
import builtins
import sys
import traceback
from pathlib import Path
from typing import Any

from ._errors import Error, SourceLine


def run_script(path: Path) -> tuple[dict[str, Any], dict[str, int]]:
    """Its variables, and the line on which each was last set."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise Error(f"{path}: cannot read this form file: {error.strerror}.") from None
    variables: dict[str, Any] = {"__name__": path.stem, "__file__": str(path)}
    # As for a script, modules beside the file can be imported. They leave nothing in its folder.
    sys.path.insert(0, str(path.parent))
    sys.dont_write_bytecode = True
    try:
        tree = ast.parse(source, str(path))
        if not _takes_names_from_ufl(tree):
            # As built-ins, so that `variables` holds only what the file itself names.
            variables["__builtins__"] = dict(vars(builtins))
            exec("from weakform import *", variables["__builtins__"])
        exec(compile(source, str(path), "exec"), variables)
    except (Exception, SystemExit) as error:
        raise Error(_describe(error, str(path))) from None
    finally:
        sys.path.remove(str(path.parent))
    assignments = [n for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    return variables, {node.id: node.lineno for node in sorted(assignments, key=lambda node: node.lineno)}


def _takes_names_from_ufl(tree: ast.Module) -> bool:
    modules = [node.module or "" for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    return any(module.split(".")[0] == "ufl" for module in modules)


def _describe(error: BaseException, file: str) -> str:
    if isinstance(error, SyntaxError):
        message = f"SyntaxError: {error.msg}"
        if "null bytes" in message or "can't decode" in message:
            message += ". Save the file as plain text in UTF-8."
        return SourceLine.at(error.filename or file, error.lineno or 0).report(message)
    lines = [
        frame.lineno or 0 for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file
    ]
    message = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
    if isinstance(error, ModuleNotFoundError) and error.name in ("ufl", "basix"):
        message = (
            f"this file is written for FEniCS, and needs its `{error.name}`. Install fenics-{error.name}."
        )
    return SourceLine.at(file, lines[-1] if lines else 0).report(message)
