"""The one place that imports and starts Taichi.

Kernels take NumPy arrays and call `outer_loop()` before each top-level loop. That loop is parallel on CUDA
and serial on the CPU, where threads would hang forked workers and make float sums unrepeatable.
Taichi refuses `-> None` on a kernel, hence their `type: ignore`.
"""

import os
from typing import TYPE_CHECKING, Any

from vtsim.errors import InputError, check_choice
from vtsim.quiet import silenced

os.environ.setdefault("TI_SKIP_VERSION_CHECK", "ON")
with silenced():
    import taichi as ti

if TYPE_CHECKING:
    Floats = Any
    Ints = Any
    Bytes = Any
    Ref = Any
else:
    Floats = ti.types.ndarray(ti.f32)
    Ints = ti.types.ndarray(ti.i32)
    Bytes = ti.types.ndarray(ti.u8)
    Ref = ti.template()  # an array or vector handed to a ti.func

__all__ = ["Bytes", "Floats", "Ints", "Ref", "bilinear", "clamp", "outer_loop", "start", "ti"]


def _on_cuda() -> bool:
    return bool(ti.lang.impl.current_cfg().arch == ti.cuda)


def start(device: str | None = None) -> None:
    """Start Taichi once for this process. `None` takes what already runs, or else the CPU."""
    if device is not None:
        check_choice("device", device, ("cpu", "cuda"))
    if ti.lang.impl.get_runtime().prog is None:
        with silenced():
            if device == "cuda" and not ti.lang.misc.is_arch_supported(ti.cuda):
                raise InputError('device="cuda" needs an NVIDIA GPU and its driver, and none was found')
            arch = ti.cuda if device == "cuda" else ti.cpu
            ti.init(arch=arch, num_compile_threads=0, log_level=ti.ERROR, enable_fallback=False)
    elif device is not None and _on_cuda() != (device == "cuda"):
        raise InputError(
            f"can't use device={device!r}: Taichi already runs on another device in this process, "
            "and takes only one"
        )


@ti.func
def outer_loop() -> None:
    ti.loop_config(serialize=ti.static(not _on_cuda()))


@ti.func
def clamp(value: Ref, low: Ref, high: Ref) -> Any:
    return ti.min(ti.max(value, low), high)


@ti.func
def bilinear(maps: Ref, index: int, row: float, column: float) -> float:
    """`maps[index]` between its samples, and its edge value beyond them."""
    y = clamp(row, 0.0, maps.shape[1] - 1.001)
    x = clamp(column, 0.0, maps.shape[2] - 1.001)
    i, j = int(y), int(x)
    top = maps[index, i, j] + (x - j) * (maps[index, i, j + 1] - maps[index, i, j])
    bottom = maps[index, i + 1, j] + (x - j) * (maps[index, i + 1, j + 1] - maps[index, i + 1, j])
    return top + (y - i) * (bottom - top)
