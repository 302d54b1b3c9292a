"""A mock of what the library and its tests use of CuPy."""

from types import SimpleNamespace

import numpy as np
import pooled_arrays


class ndarray(pooled_arrays.Array):
    def __dlpack__(self, stream, max_version=None):
        return super().__dlpack__(stream)


class Stream(pooled_arrays.Stream):
    ptr = property(lambda self: self.handle)


def get_default_memory_pool():
    return SimpleNamespace(used_bytes=lambda: pooled_arrays.pool.used)


asarray, empty, zeros = ndarray.of, ndarray.empty, ndarray.zeros
uint8, float32 = np.uint8, np.float32
cuda = SimpleNamespace(Stream=Stream)
