//! The names of communication between ranks.

use super::spells;

/// Arguments that name the ranks which take part in a collective, the best first.
pub(crate) const GROUP_KEYS: [&str; 2] = ["Process Group Name", "Process Group Ranks"];
/// The argument that counts the collectives of a group. It is the same on all its ranks.
pub(crate) const SEQUENCE_KEY: &str = "Seq";
/// The argument that says which collective a kernel or a range is.
pub(crate) const NAME_KEY: &str = "Collective name";

/// The kernels of these libraries and namespaces all communicate.
const LIBRARIES: [&str; 16] = [
    "nccl",
    "rccl",
    "mccl",
    "msccl",
    "hccl",
    "hcom",
    "xccl",
    "oneccl",
    "nvshmem",
    "rocshmem",
    "deepep",
    "dpskep",
    "quickreduce",
    "crossdevicereduce",
    "symmetricmemory",
    "collectivebroadcast",
];

const COLLECTIVES: [&str; 5] =
    ["allreduce", "allgather", "reducescatter", "alltoall", "collectivepermute"];

/// These words also name what one process does alone, so they count only as a whole name, after the
/// prefix of a library.
const COMMON_WORDS: [&str; 5] = ["broadcast", "bcast", "reduce", "gather", "scatter"];
const SENDS: [&str; 7] = ["send", "recv", "isend", "irecv", "sendrecv", "ssend", "receive"];
const PREFIXES: [&str; 8] = ["c10d::", "nccl:", "gloo:", "xccl:", "hccl:", "nccl", "pmpi_", "mpi_"];

/// Kernels that compute, though they may be named for a collective that they were fused after, or be
/// launched inside one to scale or pack its data.
const COMPUTING: [&str; 8] =
    ["triton_", "at::native::", "elementwise", "gemm", "cutlass", "Cijk_", "nvjet", "multi_tensor"];

/// What a kernel's name says of whether it communicates. Most names say nothing.
pub(crate) fn kernel_communicates(kernel: &str) -> Option<bool> {
    // Its templates and parameters may name anything.
    let function = kernel.replace("(anonymous namespace)", "");
    let function = function.split(['<', '(']).next().unwrap_or_default();
    let mut scopes = function.trim_start_matches("void ").split("::");
    let is_a_library = |scope: &str| {
        let scope = scope.replace(['_', '-', '%'], "").to_ascii_lowercase();
        LIBRARIES.iter().any(|library| scope.starts_with(library))
    };
    if scopes.any(is_a_library) || function.contains("dpsk::ep::") {
        return Some(true);
    }
    if COMPUTING.iter().any(|part| function.contains(part)) {
        return Some(false);
    }
    spells(function, &COLLECTIVES).then_some(true)
}

/// A name in small letters, without its library, and whether it had one.
fn operation(name: &str) -> (String, bool) {
    let name = name.to_ascii_lowercase();
    let bare = PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix));
    let words = bare.unwrap_or(&name).trim_start_matches('_');
    let first_word = words.split([' ', '_', '.']).next().unwrap_or_default();
    (if bare.is_some() { first_word } else { words }.into(), bare.is_some())
}

/// Whether a host's range of this name is a collective, a send or a receive, or starts one.
pub(crate) fn is_collective(range: &str) -> bool {
    let (operation, has_library) = operation(range);
    let is_named = COMMON_WORDS.contains(&&*operation) || SENDS.contains(&&*operation);
    // FSDP's `all_gather_copy_out`, and a compiler's kernels, only mention one.
    let only_mentions = || spells(range, &["copy", "fused", "hook"]);
    (is_named && has_library)
        || operation.rsplit(['.', '_', ' ']).next() == Some("barrier")
        || operation == "bcast"
        || (spells(range, &COLLECTIVES) && !only_mentions())
}

/// Whether it is between two ranks, which need not be there at the same time.
pub(crate) fn is_send_or_receive(name: &str) -> bool {
    SENDS.contains(&&*operation(name).0) || spells(name, &["sendrecv", "collectivepermute"])
}

/// Whether it lasts until the other ranks have come. The others only put work in a queue.
pub(crate) fn is_blocking_collective(range: &str) -> bool {
    let queues = ["nccl", "rccl", "xccl", "c10d::", "_c10d", "MPI_I", "PMPI_I"];
    is_collective(range) && !queues.iter().any(|queue| range.starts_with(queue))
}
