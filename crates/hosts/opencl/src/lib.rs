//! Puts the times of OpenCL kernels on the device tracks of debugcaps.
