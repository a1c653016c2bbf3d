"""Limit numpy's BLAS threads, which would compete with the encoders for cores."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np  # noqa: F401 (loads the library that is to be limited)
from threadpoolctl import ThreadpoolController

_LOCK = threading.Lock()
_LIMIT_STACK = ExitStack()
_active_count = 0


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Use one BLAS thread. OpenBLAS busy-waits after each product, slowing an examination by half.

    The limit is process-wide, so the first concurrent caller sets it and the last one resets it.
    """
    global _active_count
    with _LOCK:
        if not _active_count:
            _LIMIT_STACK.enter_context(_get_pthread_pools().limit(limits=1))
        _active_count += 1
    try:
        yield
    finally:
        with _LOCK:
            _active_count -= 1
            if not _active_count:
                _LIMIT_STACK.close()


@cache
def _get_pthread_pools() -> ThreadpoolController:
    return ThreadpoolController().select(threading_layer="pthreads")
