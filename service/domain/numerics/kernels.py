"""How a numba kernel is declared.

Each has one explicit signature, so it is compiled (or loaded from the cache) on import and never during a request.
Input arrays are declared read-only, which admits writable ones too; they must be C-contiguous float64.
"""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

VECTOR = numba.types.Array(numba.float64, 1, "C", readonly=True)
MATRIX = numba.types.Array(numba.float64, 2, "C", readonly=True)
OUT_VECTOR = numba.float64[::1]
OUT_MATRIX = numba.float64[:, ::1]
FLOAT = numba.float64
INT = numba.int64
BOOL = numba.boolean
GENERATOR = numba.typeof(np.random.default_rng())

Function = TypeVar("Function", bound=Callable[..., Any])

PACKAGE = Path(__file__).parents[2]
IMPORT = re.compile(rb"^from service\.([\w.]+) import", re.MULTILINE)


def code_digest(package: Path) -> str:
    """A digest of all that can be compiled into a kernel: the files that use numba, and those that they import."""
    sources = {file: file.read_bytes() for file in package.rglob("*.py")}
    compiled = {file for file, text in sources.items() if b"@kernel" in text or b"numba" in text}
    modules = {module.decode() for file in compiled for module in IMPORT.findall(sources[file])}
    imported = {package / f"{module.replace('.', '/')}.py" for module in modules}
    texts = (sources.get(file, b"") for file in sorted(compiled | imported))
    return hashlib.sha256(b"\0".join(texts)).hexdigest()[:16]


def _cache_root() -> Path:
    if given := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(given)
    return PACKAGE / "__pycache__" if os.access(PACKAGE, os.W_OK) else Path(os.path.expanduser("~/.cache/lagwise"))


# numba checks only a kernel's own file, and so would load one that holds an old version of another's code.
numba.config.CACHE_DIR = str(_cache_root() / f"kernels-{code_digest(PACKAGE)}")


def kernel(*arguments: object, reorder: bool = False) -> Callable[[Function], Function]:
    """Compile a function that releases the GIL. `reorder` lets sums be vectorised; NaN keeps its meaning."""
    fastmath = {"reassoc", "contract"} if reorder else False
    compiler = numba.njit([arguments], cache=True, nogil=True, error_model="numpy", fastmath=fastmath)
    return cast("Callable[[Function], Function]", compiler)
