//! OpenCL's core functions, by their slots in the loader's dispatch table.

use super::call::Job::{self, *};
use super::call::Outcome::*;
use super::call::Shape::*;
use super::call::{CATEGORY, Call, Function};
use super::driver::{Driver, MAX_LOADERS, Words};
use super::environment::mend_the_list;
use super::{builds, commands, errors, queues};
use crate::system::Address;
use debugcaps::Value;
use debugcaps::backend::{self, Site};
use debugcaps_trace::journal::host::keeping_errno;

macro_rules! functions {
    ($($slot:literal $name:ident: $outcome:expr, $job:expr;)+) => {
        /// Each slot, with our function for it in each loader's table.
        pub(super) fn all() -> impl Iterator<Item = (usize, [Address; MAX_LOADERS])> {
            [$({
                static FUNCTION: Function = Function {
                    slot: $slot,
                    site: Site::new(CATEGORY, stringify!($name), $job.keys()),
                    outcome: $outcome,
                    job: $job,
                };

                extern "C" fn entry<const LOADER: usize>(
                    a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize,
                    h: usize, i: usize, j: usize, k: usize, l: usize, m: usize, n: usize,
                ) -> usize {
                    let words: Words = [a, b, c, d, e, f, g, h, i, j, k, l, m, n];
                    record(&FUNCTION, LOADER, words)
                }
                ($slot, [entry::<0> as Address, entry::<1> as _, entry::<2> as _])
            }),+].into_iter()
        }
    };
}

functions! {
    0 clGetPlatformIDs: Status, Plain;
    1 clGetPlatformInfo: Status, Plain;
    2 clGetDeviceIDs: Status, Plain;
    3 clGetDeviceInfo: Status, Plain;
    4 clCreateContext: ErrorAt(5), Plain;
    5 clCreateContextFromType: ErrorAt(4), Plain;
    6 clRetainContext: Status, Plain;
    7 clReleaseContext: Status, Plain;
    8 clGetContextInfo: Status, Plain;
    9 clCreateCommandQueue: ErrorAt(3), Own(queues::create);
    10 clRetainCommandQueue: Status, Plain;
    11 clReleaseCommandQueue: Status, Plain;
    12 clGetCommandQueueInfo: Status, Own(queues::info);
    13 clSetCommandQueueProperty: Status, Own(queues::set_property);
    14 clCreateBuffer: ErrorAt(4), Allocation(2);
    15 clCreateImage2D: ErrorAt(7), Plain;
    16 clCreateImage3D: ErrorAt(9), Plain;
    17 clRetainMemObject: Status, Plain;
    18 clReleaseMemObject: Status, Plain;
    19 clGetSupportedImageFormats: Status, Plain;
    20 clGetMemObjectInfo: Status, Plain;
    21 clGetImageInfo: Status, Plain;
    22 clCreateSampler: ErrorAt(4), Plain;
    23 clRetainSampler: Status, Plain;
    24 clReleaseSampler: Status, Plain;
    25 clGetSamplerInfo: Status, Plain;
    26 clCreateProgramWithSource: ErrorAt(4), Plain;
    27 clCreateProgramWithBinary: ErrorAt(6), Plain;
    28 clRetainProgram: Status, Plain;
    29 clReleaseProgram: Status, Plain;
    30 clBuildProgram: Status, Own(builds::build);
    31 clUnloadCompiler: Status, Plain;
    32 clGetProgramInfo: Status, Plain;
    33 clGetProgramBuildInfo: Status, Plain;
    34 clCreateKernel: ErrorAt(2), Plain;
    35 clCreateKernelsInProgram: Status, Plain;
    36 clRetainKernel: Status, Plain;
    37 clReleaseKernel: Status, Plain;
    38 clSetKernelArg: Status, Plain;
    39 clGetKernelInfo: Status, Plain;
    40 clGetKernelWorkGroupInfo: Status, Plain;
    41 clWaitForEvents: Status, Plain;
    42 clGetEventInfo: Status, Plain;
    43 clRetainEvent: Status, Plain;
    44 clReleaseEvent: Status, Plain;
    45 clGetEventProfilingInfo: Status, Own(queues::profiling_info);
    46 clFlush: Status, Plain;
    47 clFinish: Status, Plain;
    48 clEnqueueReadBuffer: Status, Command(8, Bytes(4));
    49 clEnqueueWriteBuffer: Status, Command(8, Bytes(4));
    50 clEnqueueCopyBuffer: Status, Command(8, Bytes(5));
    51 clEnqueueReadImage: Status, Command(10, Unsized);
    52 clEnqueueWriteImage: Status, Command(10, Unsized);
    53 clEnqueueCopyImage: Status, Command(8, Unsized);
    54 clEnqueueCopyImageToBuffer: Status, Command(8, Unsized);
    55 clEnqueueCopyBufferToImage: Status, Command(8, Unsized);
    56 clEnqueueMapBuffer: ErrorAt(9), Command(8, Bytes(5));
    57 clEnqueueMapImage: ErrorAt(11), Command(10, Unsized);
    58 clEnqueueUnmapMemObject: Status, Command(5, Unsized);
    59 clEnqueueNDRangeKernel: Status, Command(8, Kernel);
    60 clEnqueueTask: Status, Command(4, Task);
    61 clEnqueueNativeKernel: Status, Command(9, Native);
    62 clEnqueueMarker: Status, Plain;
    63 clEnqueueWaitForEvents: Status, Plain;
    64 clEnqueueBarrier: Status, Plain;
    81 clSetEventCallback: Status, Plain;
    82 clCreateSubBuffer: ErrorAt(4), Plain;
    83 clSetMemObjectDestructorCallback: Status, Plain;
    84 clCreateUserEvent: ErrorAt(1), Plain;
    85 clSetUserEventStatus: Status, Plain;
    86 clEnqueueReadBufferRect: Status, Command(13, Rectangle(5));
    87 clEnqueueWriteBufferRect: Status, Command(13, Rectangle(5));
    88 clEnqueueCopyBufferRect: Status, Command(12, Rectangle(5));
    93 clCreateSubDevices: Status, Plain;
    94 clRetainDevice: Status, Plain;
    95 clReleaseDevice: Status, Plain;
    96 clCreateImage: ErrorAt(5), Plain;
    97 clCreateProgramWithBuiltInKernels: ErrorAt(4), Plain;
    98 clCompileProgram: Status, Own(builds::build);
    99 clLinkProgram: ErrorAt(8), Own(builds::link);
    100 clUnloadPlatformCompiler: Status, Plain;
    101 clGetKernelArgInfo: Status, Plain;
    102 clEnqueueFillBuffer: Status, Command(8, Bytes(5));
    103 clEnqueueFillImage: Status, Command(7, Unsized);
    104 clEnqueueMigrateMemObjects: Status, Command(6, Unsized);
    105 clEnqueueMarkerWithWaitList: Status, Plain;
    106 clEnqueueBarrierWithWaitList: Status, Plain;
    123 clCreateCommandQueueWithProperties: ErrorAt(3), Own(queues::create_with_properties);
    124 clCreatePipe: ErrorAt(5), Plain;
    125 clGetPipeInfo: Status, Plain;
    126 clSVMAlloc: NoStatus, Allocation(2);
    127 clSVMFree: NoStatus, Plain;
    128 clEnqueueSVMFree: Status, Plain;
    129 clEnqueueSVMMemcpy: Status, Command(7, Bytes(4));
    130 clEnqueueSVMMemFill: Status, Command(7, Bytes(4));
    131 clEnqueueSVMMap: Status, Command(7, Bytes(4));
    132 clEnqueueSVMUnmap: Status, Command(4, Unsized);
    133 clCreateSamplerWithProperties: ErrorAt(2), Plain;
    134 clSetKernelArgSVMPointer: Status, Plain;
    135 clSetKernelExecInfo: Status, Plain;
    137 clCloneKernel: ErrorAt(1), Plain;
    138 clCreateProgramWithIL: ErrorAt(3), Plain;
    139 clEnqueueSVMMigrateMem: Status, Command(7, Unsized);
    140 clGetDeviceAndHostTimer: Status, Plain;
    141 clGetHostTimer: Status, Plain;
    142 clGetKernelSubGroupInfo: Status, Plain;
    143 clSetDefaultDeviceCommandQueue: Status, Plain;
    144 clSetProgramReleaseCallback: Status, Plain;
    145 clSetProgramSpecializationConstant: Status, Plain;
    146 clCreateBufferWithProperties: ErrorAt(5), Allocation(3);
    147 clCreateImageWithProperties: ErrorAt(6), Plain;
    148 clSetContextDestructorCallback: Status, Plain;
}

#[inline(never)]
pub(super) fn record(function: &'static Function, loader: usize, words: Words) -> usize {
    keeping_errno(mend_the_list);
    let mut call = Call { function, driver: Driver::of(loader), words, result: 0, error: 0 };
    let begin = |values: &[Value<'_>]| backend::range(&function.site, None, values);
    // SAFETY: the words are the program's arguments for this function.
    let range = unsafe {
        match function.job {
            Job::Plain => call.forward_in(begin(&[])),
            Job::Allocation(size) => call.forward_in(begin(&[Value::Unsigned(words[size] as u64)])),
            Job::Command(event, shape) => commands::enqueue(&mut call, event, shape),
            Job::Own(job) => {
                let range = begin(&[]);
                job(&mut call, &range);
                range
            }
        }
    };
    if call.error != 0 {
        keeping_errno(|| range.record("error", &*errors::name(call.error)));
    }
    call.result
}
