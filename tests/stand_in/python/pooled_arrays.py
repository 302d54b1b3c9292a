"""What the mocks of CuPy and PyTorch share: arrays on the stand-in, with their rules for streams and memory.

A dropped block is reused at once by the stream that allocated it, and a stream ends with its object.
"""

import ctypes
from collections import defaultdict
from types import SimpleNamespace

import numpy as np

runtime = ctypes.CDLL("libcuda_stand_in.so")
SLEEP = ctypes.cast(ctypes.CDLL(None).usleep, ctypes.c_void_p)
NON_BLOCKING, ANY_DIRECTION, DLPACK_CUDA = 1, 4, 2
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
streams = [0]  # The last is current.
free_blocks = defaultdict(list)
pool = SimpleNamespace(used=0)


def call(name, *arguments):
    assert getattr(runtime, name)(*map(ctypes.c_void_p, arguments)) == 0


def create(name, argument):
    handle = ctypes.c_void_p()
    call(name, ctypes.addressof(handle), argument)
    return handle.value


class Stream:
    def __init__(self, non_blocking=True):
        self.handle = create("cudaStreamCreateWithFlags", NON_BLOCKING if non_blocking else 0)

    def __del__(self):
        call("cudaStreamDestroy", self.handle)

    def __enter__(self):
        streams.append(self.handle)

    def __exit__(self, *error):
        streams.pop()

    def synchronize(self):
        call("cudaStreamSynchronize", self.handle)


class Block:
    def __init__(self, size):
        self.size, self.home = size, free_blocks[streams[-1], size]
        self.address = self.home.pop() if self.home else create("cudaMalloc", size)
        pool.used += size

    def __del__(self):
        self.home.append(self.address)
        pool.used -= self.size


class Array:
    def __init__(self, interface, owner):
        # NumPy keeps the address, shape and strides. It must never touch the memory.
        self.view = np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))
        self.shape, self.dtype = self.view.shape, self.view.dtype

    @classmethod
    def empty(cls, shape, dtype, device="cuda"):
        like = np.empty(shape, dtype)
        block = Block(max(like.nbytes, 1))
        return cls({**like.__array_interface__, "data": (block.address, False)}, block)

    @classmethod
    def zeros(cls, shape, dtype, device="cuda"):
        return cls.of(np.zeros(shape, dtype))

    @classmethod
    def of(cls, source, device="cuda"):
        if not isinstance(source, np.ndarray):
            return cls(source.__cuda_array_interface__, source)
        array = cls.empty(source.shape, source.dtype)
        array._copy(array.view, source)
        return array

    def _copy(self, to, source):
        low, high = np.lib.array_utils.byte_bounds(self.view)
        size = high - low if self.view.size else 0
        call("cudaMemcpyAsync", to.ctypes.data, source.ctypes.data, size, ANY_DIRECTION, streams[-1])

    def get(self):
        low, high = np.lib.array_utils.byte_bounds(self.view)
        host = np.empty(max(high - low, 0), np.uint8)
        self._copy(host, self.view)
        return np.ndarray(self.shape, self.dtype, host, strides=self.view.strides)

    def __setitem__(self, key, other):
        assert key is ... and other.view.strides == self.view.strides
        self._copy(self.view, other.view)

    def __matmul__(self, other):
        """Takes time on the stream as a large product does, and computes nothing."""
        call("cudaLaunchHostFunc", streams[-1], SLEEP.value, 50_000)
        return self

    def __dlpack_device__(self):
        return DLPACK_CUDA, 0

    def __dlpack__(self, stream):
        event = create("cudaEventCreateWithFlags", 0)
        call("cudaEventRecord", event, streams[-1])
        call("cudaStreamWaitEvent", stream, event, 0)
        call("cudaEventDestroy", event)
        capsule = self.view.__dlpack__()
        ctypes.c_int.from_address(capsule_pointer(capsule, b"dltensor") + 8).value = DLPACK_CUDA
        return capsule
