"""A run as a function that PyTorch can differentiate: `from weakform.torch import differentiable`."""

import functools
from collections.abc import Callable
from typing import Any

from . import _core
from ._convert import optional_module, wrong
from ._errors import FormError
from .adjoint._controls import Control, Subjects
from .adjoint._graph import Value
from .adjoint._number import TapedNumber
from .adjoint._objective import Runs
from .adjoint._tape import DEFAULT_MEMORY, Tape
from .fem._function import Function
from .language._constant import Constant

__all__ = ["differentiable"]

torch: Any = optional_module("torch", "weakform.torch", "PyTorch")


def differentiable(run: Callable[[], Any], controls: Subjects, memory: float = DEFAULT_MEMORY) -> Any:
    """A function that puts one tensor into each control, records `run()`, and gives its results as tensors.

    `run` returns a recorded number, a Function, or a tuple of those. A Function's tensor has this rank's
    dofs, a Constant's has its shape, and a mesh's has the displacements of its nodes. Each call has a tape
    of its own, and starts from the same initial conditions.
    """
    return functools.partial(_Run.apply, Runs(run, controls, memory))


def _assign(control: Control, tensor: Any) -> None:
    unknowns = control.unknowns
    if isinstance(unknowns, Constant):
        _require_shape(control, tensor, unknowns.ufl_shape)
        unknowns.value = tensor.detach().double().cpu().numpy()
    else:
        shared = torch.from_dlpack(unknowns)
        _require_shape(control, tensor, tuple(shared.shape))
        shared.copy_(tensor.detach())
        del shared
    control.update()


def _require_shape(control: Control, tensor: Any, shape: tuple[int, ...]) -> None:
    if not isinstance(tensor, torch.Tensor) or not tensor.is_floating_point():
        raise wrong(f"what is given for {control}", "a tensor of floats", tensor)
    if tuple(tensor.shape) != shape:
        raise FormError(f"the tensor for {control} must have shape {shape}, not {tuple(tensor.shape)}.")


def _output(tape: Tape, result: object) -> tuple[Value, Any]:
    if isinstance(result, Function) and not result.function_space._path:
        (state,) = tape._record.read([_core.Tracked(result._cpp)])
        # The next call will overwrite the function itself.
        return state, torch.from_dlpack(result.copy())
    if isinstance(result, TapedNumber) and result._record() is tape._record:
        return result._value, torch.tensor(result._float, dtype=torch.float64)
    advice = "For a part of a function, return its `copy()`."
    raise wrong(
        "each result of a run", "a number that it assembled or a whole Function", result, advice=advice
    )


def _seed(result: object, gradient: Any) -> _core.Sensitivity:
    if not isinstance(result, Function):
        return _core.Sensitivity([float(gradient)])
    seed = Function(result.function_space)
    torch.from_dlpack(seed).copy_(gradient)
    return _core.Sensitivity(seed._cpp)


class _Run(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, runs: Runs, *tensors: Any) -> Any:
        if len(tensors) != len(runs.controls) or not tensors:
            raise FormError(
                f"this run takes a tensor for each of {len(runs.controls)} controls, not {len(tensors)}."
            )
        runs.rewind()
        for control, tensor in zip(runs.controls, tensors, strict=True):
            _assign(control, tensor)
        context.tape, returned = runs.record()
        context.results = returned if isinstance(returned, tuple | list) else [returned]
        context.values, outputs = zip(
            *(_output(context.tape, result) for result in context.results), strict=True
        )
        context.controls, context.kinds = runs.controls, [(t.device, t.dtype) for t in tensors]
        context.set_materialize_grads(False)
        outputs = tuple(output.to(*context.kinds[0]) for output in outputs)
        return outputs if isinstance(returned, tuple | list) else outputs[0]

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *gradients: Any) -> tuple[Any, ...]:
        seeds: dict[Value, _core.Sensitivity] = {}
        for result, value, gradient in zip(context.results, context.values, gradients, strict=True):
            if gradient is None:
                continue
            seed = _seed(result, gradient)
            if value in seeds:
                seed.add(seeds[value])
            seeds[value] = seed
        wanted = [k for k in range(len(context.controls)) if context.needs_input_grad[k + 1]]
        by_inputs = [None] * len(context.controls)
        for k, sensitivity in zip(
            wanted, context.tape._pull(seeds, [context.controls[k] for k in wanted]), strict=True
        ):
            gradient = context.controls[k].gradient(sensitivity)
            shared = (
                torch.from_dlpack(gradient)
                if hasattr(gradient, "__dlpack__")
                else torch.tensor(gradient, dtype=torch.float64)
            )
            by_inputs[k] = shared.to(*context.kinds[k])
        return None, *by_inputs
