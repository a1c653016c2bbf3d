"""Return freed memory to the operating system."""

import ctypes
import gc
import platform


def trim_heap() -> None:
    """glibc keeps the hundreds of megabytes that torch frees. Other allocators return them."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
