"""Inner loops that Numba compiles on first use, and then keeps on disk.

A loop's annotations are its one signature, so no input can cause a second compilation. The
problem's own numbers come in as read-only types, and Numba refuses a loop that writes to them.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeAlias, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, event
from numba.extending import intrinsic

from qpsvm.arithmetic.numbers import Array

if TYPE_CHECKING:
    from qpsvm.solving.limits import Clock

Vector: TypeAlias = Array
Matrix: TypeAlias = Array
Indices: TypeAlias = Array
FixedVector: TypeAlias = Array
FixedMatrix: TypeAlias = Array
FixedIndices: TypeAlias = Array
FixedColumns: TypeAlias = Array

# Indices are unsigned, so that Numba does not test each one for counting from the end.
_NUMBA_TYPES = {
    "Vector": types.Array(types.float64, 1, "C"),
    "Matrix": types.Array(types.float64, 2, "C"),
    "Indices": types.Array(types.uintp, 1, "C"),
    "FixedVector": types.Array(types.float64, 1, "C", readonly=True),
    "FixedMatrix": types.Array(types.float64, 2, "C", readonly=True),
    "FixedIndices": types.Array(types.uintp, 1, "C", readonly=True),
    "FixedColumns": types.Array(types.uint32, 1, "C", readonly=True),
    "float": types.float64,
    "int": types.intp,
    "bool": types.boolean,
}
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "_nrt": False,  # no loop allocates, so none needs to count references
    "error_model": "numpy",
    # Sums may be reordered, which lets them use vector instructions. Infinite caps stay legal.
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "nnan"},
}
_POLL_SECONDS = 0.1

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])


class Loop(Generic[_Parameters, _Result]):
    """A compiled function. It cannot be interrupted, so a call should last well under a second."""

    def __init__(self, function: Callable[_Parameters, _Result]) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._lock = threading.Lock()
        self._is_compiling = False
        self._compiled: Callable[_Parameters, _Result] | None = None

    def __call__(
        self, clock: Clock, /, *arguments: _Parameters.args, **options: _Parameters.kwargs
    ) -> _Result:
        clock()
        if self._compiled is None:
            self._compiled = self._wait_for_loading(clock)
        return self._compiled(*arguments, **options)

    def _wait_for_loading(self, clock: Clock) -> Callable[_Parameters, _Result]:
        with self._lock:
            loading = self._loading
        while not loading.done():
            wait([loading], _POLL_SECONDS)
            if self._is_compiling:
                clock.report_compiling()
            clock()
        return cast("Callable[_Parameters, _Result]", loading.result())

    @functools.cached_property  # noqa: TID251
    def _loading(self) -> Future[Any]:
        """Load or compile in another thread, so that a time limit and Ctrl-C need not wait."""
        with contextlib.closing(_Background(1)) as background:
            return background.submit(self._load)

    def _load(self) -> Any:
        parameters = inspect.signature(self._function).parameters.values()
        signature = tuple(_NUMBA_TYPES[parameter.annotation] for parameter in parameters)
        dispatcher = numba.njit(self._function, **_OPTIONS)
        with contextlib.suppress(RuntimeError):  # raised if no cache folder can be written to
            dispatcher.enable_caching()
        with event.install_listener("numba:compile", _CompileListener(self)):
            dispatcher.compile(signature)
        dispatcher.disable_compile()
        return dispatcher


class _Background(ThreadPoolExecutor):
    def close(self) -> None:
        self.shutdown(wait=False)


class _CompileListener(event.Listener):  # type: ignore[misc]
    """Numba tells it when a loop was not on disk, and so has to be compiled."""

    def __init__(self, loop: Loop[Any, Any]) -> None:
        self._loop = loop

    def on_start(self, _: object) -> None:
        self._loop._is_compiling = True

    def on_end(self, _: object) -> None:
        pass


def part_of_loop(function: _Function) -> _Function:
    """Mark a function that loops call. Keep it in their file, or the disk cache misses edits."""
    return cast(_Function, numba.njit(function, forceinline=True, **_OPTIONS))


@intrinsic  # type: ignore[untyped-decorator]
def larger(_: Any, first: Any, second: Any) -> Any:
    """In a loop, return the larger of two floats. Unlike `max`, it can be vectorised."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.maxnum.f64")
        return builder.call(function, arguments, fastmath=("nnan", "nsz"))

    return types.float64(types.float64, types.float64), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Inside a loop, ask the processor to fetch `array[index]` before it is needed."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # The flags say: for reading, into every level of the cache, and of data.
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return types.void(array, index), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_four(_: Any, target: Any, place: Any, factor: Any, source: Any, start: Any) -> Any:
    """Do `target.flat[place : place + 4] += factor * source.flat[start : start + 4]` in one step.

    Numba uses vector instructions only for long loops, and a loop over the classes is short.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        four = ir.VectorType(ir.DoubleType(), 4)

        def address(position: int) -> Any:
            array = context.make_array(signature.args[position])
            data = array(context, builder, arguments[position]).data
            return builder.bitcast(builder.gep(data, [arguments[position + 1]]), four.as_pointer())

        factors = ir.Constant(four, None)
        for lane in range(4):
            factors = builder.insert_element(factors, arguments[2], cgutils.int32_t(lane))
        terms = builder.fmul(factors, builder.load(address(3), align=8))
        sums = builder.fadd(builder.load(address(0), align=8), terms)
        builder.store(sums, address(0), align=8)

    return types.void(target, place, factor, source, start), generate
