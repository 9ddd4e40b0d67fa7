"""Copies to a SYCL device and back, and leaks a buffer of 64 MiB."""

import ctypes

import dpctl
import dpctl.memory

queue = dpctl.SyclQueue("level_zero:gpu")
buffer = dpctl.memory.MemoryUSMDevice(14, queue=queue)
buffer.copy_from_host(bytearray(b"there and back"))
print(bytes(buffer.copy_to_host()).decode())

# Too large for the runtime's pools, so it is an allocation of the driver's.
leaked = dpctl.memory.MemoryUSMDevice(64 << 20, queue=queue)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(leaked))
