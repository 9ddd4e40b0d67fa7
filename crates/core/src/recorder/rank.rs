//! This process's rank in a job of many.
//!
//! Launchers start one another, so several variables may be set, and only the innermost is right.

use crate::os::{self, lineage::Relative};
use std::ffi::OsStr;

/// Those of frameworks, which start a process for each worker.
const WORKERS: [&str; 3] = ["RANK", "HOROVOD_RANK", "PADDLE_TRAINER_ID"];

/// The rank and the number of ranks, from launchers that may start only a process for each node.
/// Where nothing else tells, an earlier one is taken to have been started by a later one.
const TASKS: [(&str, Option<&str>); 13] = [
    ("OMPI_COMM_WORLD_RANK", Some("OMPI_COMM_WORLD_SIZE")),
    ("PMIX_RANK", None),
    ("PMI_RANK", Some("PMI_SIZE")),
    ("MV2_COMM_WORLD_RANK", Some("MV2_COMM_WORLD_SIZE")),
    ("PMI_ID", None),
    ("PALS_RANKID", None),
    ("ALPS_APP_PE", None),
    ("JSM_NAMESPACE_RANK", Some("JSM_NAMESPACE_SIZE")),
    ("MP_CHILD", Some("MP_PROCS")),
    ("FLUX_TASK_RANK", Some("FLUX_JOB_SIZE")),
    ("SLURM_PROCID", Some("SLURM_NTASKS")),
    ("AWS_BATCH_JOB_NODE_INDEX", Some("AWS_BATCH_JOB_NUM_NODES")),
    ("JOB_COMPLETION_INDEX", None),
];

/// PyTorch's and Lightning's, for a worker that is told only its place on its node.
const LOCAL: &str = "LOCAL_RANK";
const WORLD: &str = "WORLD_SIZE";
const NODE: [&str; 2] = ["GROUP_RANK", "NODE_RANK"];
const PER_NODE: &str = "LOCAL_WORLD_SIZE";
const NODES: [&str; 3] = ["GROUP_WORLD_SIZE", "NNODES", "SLURM_NNODES"];

#[cfg(unix)]
pub(super) fn variables() -> impl Iterator<Item = &'static str> {
    let tasks = TASKS.into_iter().flat_map(|(rank, size)| size.into_iter().chain([rank]));
    tasks.chain(WORKERS).chain([LOCAL, WORLD, PER_NODE]).chain(NODE).chain(NODES)
}

pub(super) fn rank() -> Option<u64> {
    choose(number, generations)
}

/// The rank that the variables with which another process was started give it.
pub fn rank_of(pid: u32) -> Option<u64> {
    let process = Relative::of(pid)?;
    let number = |variable: &str| process.given(variable)?.trim().parse().ok();
    let age = |variable: &str| {
        generations_from(
            Some(process),
            variable,
            process.given(variable).unwrap_or_default().as_ref(),
        )
    };
    choose(number, age)
}

/// How many ranks the launcher that gave `rank` has started.
pub(super) fn world_size(rank: u64) -> Option<u64> {
    let is_worker = WORKERS.into_iter().chain([LOCAL]).any(|variable| number(variable).is_some());
    let launchers = TASKS.into_iter().filter(|(variable, _)| number(variable) == Some(rank));
    let of_launcher = launchers.filter_map(|(_, size)| number(size?)).next();
    let size = if is_worker { number(WORLD) } else { of_launcher };
    size.filter(|size| *size > rank)
}

fn number(variable: &str) -> Option<u64> {
    os::variable(variable)?.to_str()?.trim().parse().ok()
}

/// Through how many processes a variable has come down unchanged.
fn generations(variable: &str) -> usize {
    generations_from(
        Relative::this_process(),
        variable,
        &os::variable(variable).unwrap_or_default(),
    )
}

fn generations_from(process: Option<Relative>, variable: &str, value: &OsStr) -> usize {
    let lineage = std::iter::successors(process, Relative::parent);
    lineage.take_while(|process| process.was_given(variable, value)).count()
}

fn choose(value: impl Fn(&str) -> Option<u64>, age: impl Fn(&str) -> usize) -> Option<u64> {
    let found = |variable: &'static str| Some((variable, value(variable)?));
    let mut ranks: Vec<_> = WORKERS.into_iter().filter_map(found).collect();
    ranks.extend(from_place_on_node(&value).map(|rank| (LOCAL, rank)));
    ranks.extend(TASKS.into_iter().filter_map(|(variable, _)| found(variable)));
    // A worker's rank is at least its place on its node, so a lower one is its launcher's.
    ranks.retain(|(variable, rank)| Some(*rank) >= value(LOCAL) || age(variable) < age(LOCAL));
    if ranks.iter().any(|(_, rank)| *rank != ranks[0].1) {
        ranks.sort_by_cached_key(|(variable, _)| age(variable));
    }
    ranks.first().map(|(_, rank)| *rank)
}

fn from_place_on_node(value: impl Fn(&str) -> Option<u64>) -> Option<u64> {
    let (local, world) = (value(LOCAL)?, value(WORLD));
    let task = TASKS.iter().find_map(|(rank, _)| value(rank));
    let tasks = TASKS.iter().find_map(|(rank, size)| value(rank).and(value((*size)?)));
    let node = NODE.into_iter().find_map(&value);
    let starts_workers = task < Some(local)
        || tasks
            .map_or(node.is_some() || task == Some(0), |tasks| tasks == 1 || world > Some(tasks));
    // With a task for each worker, a script has only copied the task's place on its node.
    if (task.is_some() && !starts_workers) || (value(WORKERS[0]).is_some() && node.is_none()) {
        return None;
    }
    match node.or(task).unwrap_or(0) {
        0 => Some(local),
        node => {
            let nodes = || NODES.into_iter().find_map(&value).or(tasks);
            let per_node = value(PER_NODE).or_else(|| world?.checked_div(nodes()?))?;
            node.checked_mul(per_node)?.checked_add(local)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each `/` starts the variables of a launcher further in.
    fn rank_under(launchers: &str) -> Option<u64> {
        let find = |variable: &str| {
            launchers.rsplit('/').enumerate().find_map(|(age, words)| {
                let value =
                    words.split(' ').find_map(|it| it.strip_prefix(variable)?.strip_prefix('='))?;
                Some((age, value.parse().unwrap()))
            })
        };
        choose(|variable| Some(find(variable)?.1), |variable| find(variable).unwrap().0)
    }

    #[test]
    fn the_innermost_launcher_gives_the_rank() {
        for (launchers, rank) in [
            ("", None),
            ("PALS_RANKID=2", Some(2)),
            ("LOCAL_RANK=1", Some(1)),
            ("SLURM_PROCID=0 SLURM_NTASKS=1 LOCAL_RANK=2 NODE_RANK=0 WORLD_SIZE=3", Some(2)),
            ("SLURM_PROCID=0 SLURM_NTASKS=3/LOCAL_RANK=2 NODE_RANK=0 WORLD_SIZE=3", Some(2)),
            ("SLURM_PROCID=1 SLURM_NTASKS=2/LOCAL_RANK=0 WORLD_SIZE=8", Some(4)),
            (
                "SLURM_PROCID=1 SLURM_NTASKS=2/RANK=5 LOCAL_RANK=1 GROUP_RANK=1 LOCAL_WORLD_SIZE=4",
                Some(5),
            ),
            ("SLURM_PROCID=9 SLURM_NTASKS=16/LOCAL_RANK=1 WORLD_SIZE=16", Some(9)),
            ("SLURM_PROCID=9 SLURM_NTASKS=16/LOCAL_RANK=1", Some(9)),
            ("PALS_RANKID=9/LOCAL_RANK=1 WORLD_SIZE=16", Some(9)),
            ("RANK=9/LOCAL_RANK=1", Some(9)),
            ("SLURM_PROCID=0 OMPI_COMM_WORLD_RANK=3", Some(3)),
            ("RANK=1/OMPI_COMM_WORLD_RANK=3", Some(3)),
            ("LOCAL_RANK=5/PMI_RANK=1 PMI_SIZE=2", Some(1)),
            ("PMIX_RANK=0/PMI_RANK=3", Some(3)),
            ("OMPI_COMM_WORLD_RANK=1 RANK=6", Some(6)),
            ("LOCAL_RANK=1 NODE_RANK=1 NNODES=2 WORLD_SIZE=8", Some(5)),
            // Any answer would be a guess.
            ("LOCAL_RANK=1 NODE_RANK=1 WORLD_SIZE=8", None),
        ] {
            assert_eq!(rank_under(launchers), rank, "{launchers}");
        }
    }
}
