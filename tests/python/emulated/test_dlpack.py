"""A consumer of DLPack capsules, which reaches the device through the driver as CuPy would."""

import ctypes
import gc
import struct

import numpy as np
import pytest
from test_transfers import counted

from weakform import *

DRIVER = ctypes.CDLL("libcuda.so.1")

PYTHON = ctypes.PyDLL(None)
PYTHON.PyCapsule_GetPointer.restype = ctypes.c_void_p
USED = {b"dltensor": b"used_dltensor", b"dltensor_versioned": b"used_dltensor_versioned"}


class Consumer:
    def __init__(self, source, versioned=True, **options):
        capsule = ctypes.py_object(source.__dlpack__(max_version=(1, 1) if versioned else None, **options))
        name = b"dltensor_versioned" if versioned else b"dltensor"
        self.address = PYTHON.PyCapsule_GetPointer(capsule, name)
        PYTHON.PyCapsule_SetName(capsule, USED[name])
        if versioned:
            major, _, _, self.deleter, self.flags, *tensor = self.fields("IIPPQ PiiiBBHPPQ")
            assert major == 1
        else:
            *tensor, _, self.deleter = self.fields("PiiiBBHPPQ PP")
        self.data, kind, number, rank, code, bits, lanes, shape, strides, offset = tensor
        assert (kind, number) == source.__dlpack_device__() == (2, 0)
        assert (rank, lanes, offset, ctypes.c_int64.from_address(strides).value) == (1, 1, 0, 1)
        self.size = ctypes.c_int64.from_address(shape).value
        self.dtype = np.dtype({0: "int", 2: "float"}[code] + str(bits))

    def fields(self, layout):
        return struct.unpack(layout, ctypes.string_at(self.address, struct.calcsize(layout)))

    def move(self, call, to, source, values):
        context = ctypes.c_void_p()
        DRIVER.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        DRIVER.cuCtxPushCurrent_v2(context)
        assert call(ctypes.c_void_p(to), ctypes.c_void_p(source), ctypes.c_size_t(values.nbytes)) == 0
        DRIVER.cuCtxPopCurrent_v2(ctypes.byref(context))
        return values

    def read(self):
        values = np.empty(self.size, self.dtype)
        return self.move(DRIVER.cuMemcpyDtoH_v2, values.ctypes.data, self.data, values)

    def fill(self, value):
        values = np.full(self.size, value, self.dtype)
        self.move(DRIVER.cuMemcpyHtoD_v2, self.data, values.ctypes.data, values)

    def release(self):
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.deleter)(self.address)


@pytest.fixture
def V():
    return FunctionSpace(UnitIntervalMesh(8), "Lagrange", 1)


@pytest.mark.parametrize("versioned", [True, False])
def test_an_assembled_vector_is_lent_where_it_is_and_outlives_its_owner(V, versioned):
    L = TestFunction(V) * dx
    b = assemble(L, backend="cuda")
    consumer, up, down, _ = counted(lambda: Consumer(b, versioned))  # noqa: F821
    assert (up, down) == (0, 0)
    del b
    gc.collect()
    assert consumer.read() == pytest.approx(assemble(L).array)
    consumer.release()


def test_each_side_sees_what_the_other_writes(V):
    u, v = Function(V), TestFunction(V)
    assert u.__dlpack_device__() == (1, 0)
    consumer = Consumer(on_device(u))
    for value in 1.0, 2.0:
        consumer.fill(value)
        assert assemble(u * dx) == assemble(u * dx, backend="cuda") == pytest.approx(value)
        assert (u.array == value).all() and (u.copy().array == value).all()

    mass = TrialFunction(V) * v * dx
    writers = [
        lambda k: u.array.fill(k),
        lambda k: u.interpolate(lambda x: k),
        lambda k: u.assign(Function(V).assign(k)),
        lambda k: solve(mass == Constant(V.mesh, k) * v * dx, u),
    ]
    for k, write in enumerate(writers, 3):
        write(float(k))
        assert consumer.read() == pytest.approx(k)
    consumer.fill(9.0)
    consumer.release()
    assert (u.array == 9).all()
    assert counted(lambda: assemble(u * dx))[1:3] == (0, 0)


def test_a_solver_notices_a_write_to_its_coefficient(V):
    k, u, v = Function(V), Function(V), TestFunction(V)
    solver, consumer = LinearSolver(k * TrialFunction(V) * v * dx == v * dx, u), Consumer(on_device(k))
    for value in 2.0, 4.0:
        consumer.fill(value)
        solver.solve()
        assert u.array == pytest.approx(1 / value)
    consumer.release()


def test_a_matrix_is_lent_as_csr(V):
    A = assemble(TrialFunction(V) * TestFunction(V) * dx, backend="cuda")
    expected, parts = A.to_scipy(), [Consumer(part) for part in on_device(A)]
    assert [part.flags for part in parts] == [0, 1, 1]
    for part, array in zip(parts, [expected.data, expected.indices, expected.indptr], strict=True):
        assert (part.read() == array).all()
        part.release()


def test_copies_unused_capsules_and_refusals(V):
    u = Function(V).assign(1.0)
    copy = Consumer(on_device(u), copy=True)
    copy.fill(2.0)
    assert copy.flags == 2 and (u.array == 1).all()
    copy.release()

    on_device(u).__dlpack__()
    assert (np.from_dlpack(u, device="cpu") == 1).all() and u.__dlpack_device__() == (1, 0)
    with pytest.raises(BufferError):
        on_device(u).__dlpack__(dl_device=(2, 5))
    view = u.array
    with pytest.raises(BackendError, match="view"):
        on_device(u).__dlpack__()
    del view
