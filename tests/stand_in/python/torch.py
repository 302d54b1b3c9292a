"""A mock of what the library and its tests use of PyTorch, from before DLPack 1.0."""

from types import SimpleNamespace

import numpy as np
import pooled_arrays


class Tensor(pooled_arrays.Array):
    pass


class Stream(pooled_arrays.Stream):
    cuda_stream = property(lambda self: self.handle)


as_tensor, empty, zeros = Tensor.of, Tensor.empty, Tensor.zeros
uint8, float32 = np.uint8, np.float32
cuda = SimpleNamespace(
    Stream=Stream, stream=lambda stream: stream, memory_allocated=lambda: pooled_arrays.pool.used
)
