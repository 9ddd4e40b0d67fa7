//! The names that communication libraries give to their work, under any profiler.

/// Arguments that name the ranks which take part, the best first.
pub(crate) const GROUP_KEYS: [&str; 2] = ["Process Group Ranks", "Process Group Name"];

/// NCCL and its ports, Huawei's and Intel's libraries, NVSHMEM, and vLLM's own reduction.
const LIBRARIES: [&str; 10] = [
    "nccl",
    "rccl",
    "mccl",
    "msccl",
    "hccl",
    "hcom_",
    "oneccl",
    "nvshmem",
    "deep_ep::",
    "vllm::cross_device_reduce",
];

const OPERATIONS: [&str; 6] =
    ["allreduce", "allgather", "reducescatter", "alltoall", "collectivepermute", "barrier"];

/// Whether a device's kernel moves data between ranks.
pub(crate) fn is_communication(kernel: &str) -> bool {
    let name = kernel.trim_start_matches("void ").trim_start_matches('%');
    let starts_with = |it: &str| name.get(..it.len()).is_some_and(|at| at.eq_ignore_ascii_case(it));
    // XLA names a collective for its instruction, as in `all-reduce.3`.
    let instructions = ["all-reduce", "all-gather", "reduce-scatter", "all-to-all", "collective-"];
    LIBRARIES.into_iter().chain(instructions).any(starts_with)
}

/// Whether a host's range of this name is a collective, or starts one.
pub(crate) fn is_collective(range: &str) -> bool {
    let letters = range.chars().filter(char::is_ascii_alphabetic);
    let name: String = letters.map(|it| it.to_ascii_lowercase()).collect();
    OPERATIONS.iter().any(|it| name.contains(it))
        || ["mpibcast", "mpireduce", "gloobroadcast", "ncclbroadcast"].contains(&name.as_str())
}

/// Whether it lasts until all ranks have come. The others only put work in a queue.
pub(crate) fn is_blocking_collective(range: &str) -> bool {
    let queues = ["nccl", "rccl", "c10d::", "MPI_I", "PMPI_I", "clEnqueue", "zeCommandList"];
    is_collective(range) && !queues.iter().any(|it| range.starts_with(it))
}
