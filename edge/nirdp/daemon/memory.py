"""The C library's allocator, set for a process that runs for months on a small box."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # glibc's malloc.h


def keep_heap_small() -> None:
    """Call it before any thread starts.

    Left alone, glibc gives each thread a heap of its own, and after one large upload it keeps
    blocks of that size for good.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_ARENA_MAX, 1)
        mallopt(_MMAP_THRESHOLD, 2**20)
        mallopt(_TRIM_THRESHOLD, 4 * 2**20)
