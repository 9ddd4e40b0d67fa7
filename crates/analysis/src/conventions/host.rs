//! The names of what a host does while its device may wait.

use super::spells;

/// Whether a call of this name waits for a device.
pub(crate) fn is_synchronization(call: &str) -> bool {
    let waits = [
        "clFinish",
        "clWaitForEvents",
        "cudaFree",
        "hipFree",
        "urQueueFinish",
        "urEventWait",
        "block_until_ready",
        "try_to_block",
    ];
    call.contains("ynchronize") || waits.contains(&function_of(call))
}

/// Whether it is the compiling of `torch.compile`, XLA, OpenCL or another just-in-time compiler.
pub(crate) fn is_compiling(name: &str) -> bool {
    let whole_names = [
        "compile",
        "dynamo",
        "torch.compile",
        "entire_frame_compile",
        "backend_compile",
        "backend_compile_and_load",
        "clBuildProgram",
        "clCompileProgram",
        "nvrtcCompileProgram",
        "hiprtcCompileProgram",
        "zeModuleCreate",
    ];
    let parts = ["(dynamo_timed)", "compile_inner", "XlaCompile", "TpuCompile", "Client::Compile"];
    whole_names.contains(&function_of(name)) || parts.iter().any(|part| name.contains(part))
}

/// Whether it fetches or prepares the program's input.
pub(crate) fn is_loading(name: &str) -> bool {
    spells(name, &["dataloader", "loadbatch", "loaddata", "nextbatch", "getnext", "preprocess"])
}

/// Whether it is a runtime's call that gets or gives back memory, as `cudaMalloc` is.
pub(crate) fn is_allocating(call: &str) -> bool {
    is_of_a_runtime(call) && spells(call, &["alloc", "free"])
}

/// Whether it is a runtime's call that starts a kernel.
pub(crate) fn is_launching(call: &str) -> bool {
    is_of_a_runtime(call) && spells(call, &["launchkernel", "ndrangekernel"])
}

fn is_of_a_runtime(call: &str) -> bool {
    let mut rests =
        ["cuda", "cu", "hip", "cl", "ze"].into_iter().filter_map(|api| call.strip_prefix(api));
    rests.any(|rest| rest.starts_with(char::is_uppercase))
}

/// Whether a Python frame's name says nothing of what is being done.
pub(crate) fn is_wrapper(frame: &str) -> bool {
    let function = function_of(frame);
    let wrappers = ["wrapper", "wrapped", "inner", "decorate_context", "_call_impl", "_fn"];
    function.starts_with(['<', '_']) || wrappers.contains(&function)
}

/// The function of a frame such as `model.py(12): forward`, and any other name as it is.
fn function_of(name: &str) -> &str {
    let is_frame = name.contains(".py");
    name.rsplit(' ').next().filter(|_| is_frame).unwrap_or(name)
}
