"""Max-plus products of float32 matrices, in the fastest form for each baseline."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numba
import numpy as np
from harness import THREADS, Work, best_time, load_sleef, serve
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]


def jit(function: Callable[..., None]) -> Callable[..., None]:
    # Numba's cache does not tell serial code from parallel, so only one is kept.
    return numba.njit(fastmath=True, parallel=THREADS > 1, cache=THREADS > 1)(function)


LOWEST = np.finfo(np.float32).min  # fastmath rules out infinities


@jit
def loops(c: Floats, a: Floats, b: Floats) -> None:
    """Two rows take turns, because numba does not always vectorise a max in place."""
    for i in numba.prange(a.shape[0]):
        old, new = np.full(b.shape[1], LOWEST), np.full(b.shape[1], LOWEST)
        for k in range(a.shape[1]):
            x = a[i, k]
            for j in range(b.shape[1]):
                new[j] = max(old[j], x + b[k, j])
            old, new = new, old
        for j in range(b.shape[1]):
            c[i, j] = old[j]


@jit
def loops_in_place(c: Floats, a: Floats, b: Floats) -> None:
    for i in numba.prange(a.shape[0]):
        for j in range(b.shape[1]):
            c[i, j] = LOWEST
        for k in range(a.shape[1]):
            x = a[i, k]
            for j in range(b.shape[1]):
                c[i, j] = max(c[i, j], x + b[k, j])


@jit
def loops_with_gradients(c: Floats, a: Floats, b: Floats, dc: Floats, da: Floats, db: Floats) -> None:
    selections = np.zeros(c.shape, np.int32)
    for i in numba.prange(a.shape[0]):
        for j in range(b.shape[1]):
            c[i, j] = LOWEST
        for k in range(a.shape[1]):
            x = a[i, k]
            for j in range(b.shape[1]):
                term, best = x + b[k, j], c[i, j]
                selections[i, j] = np.int32(k) if term > best else selections[i, j]
                c[i, j] = max(best, term)
    da[:] = 0
    db[:] = 0
    for i in range(c.shape[0]):
        for j in range(c.shape[1]):
            da[i, selections[i, j]] += dc[i, j]
            db[selections[i, j], j] += dc[i, j]


def operands(m: int, k: int, n: int) -> tuple[Floats, Floats]:
    random = np.random.default_rng(1)
    return (
        random.standard_normal((m, k), np.float32),
        random.standard_normal((k, n), np.float32),
    )


def check(c: Floats, a: Floats, b: Floats) -> None:
    np.testing.assert_array_equal(c[-1], (a[-1, :, None] + b).max(axis=0))


def numba_product(m: int, k: int, n: int) -> Work:
    (a, b), c = operands(m, k, n), np.empty((m, n), np.float32)
    forms = [partial(form, c, a, b) for form in (loops, loops_in_place)]
    for form in forms:
        form()
        check(c, a, b)
    return min(forms, key=lambda form: best_time(form, 0.01))


def numba_gradients(m: int, k: int, n: int) -> Work:
    (a, b), c = operands(m, k, n), np.empty((m, n), np.float32)
    dc, da, db = np.ones_like(c), np.empty_like(a), np.empty_like(b)
    loops_with_gradients(c, a, b, dc, da, db)
    check(c, a, b)
    assert da.sum() == db.sum() == c.size
    return lambda: loops_with_gradients(c, a, b, dc, da, db)


def torch_product(m: int, k: int, n: int, backward: bool) -> Work:
    import torch  # slow to import, and most lines do without it

    load_sleef()

    @torch.compile(dynamic=False)
    def product(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return (a[:, :, None] + b).amax(dim=1)

    a, b = (torch.tensor(x, requires_grad=backward) for x in operands(m, k, n))
    check(product(a, b).detach().numpy(), a.detach().numpy(), b.detach().numpy())
    if not backward:
        return lambda: product(a, b)
    dc = torch.ones(m, n)
    return lambda: torch.autograd.grad(product(a, b), (a, b), dc)


if __name__ == "__main__":
    serve(numba_product, numba_gradients, torch_product)
