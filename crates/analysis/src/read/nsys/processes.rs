//! What an export says of its processes, its threads and its machine.

use super::Reader;
use super::database::Database;
use anyhow::Result;
use debugcaps_trace::model::{Description, Origin};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Launchers start one another, and the innermost comes first here.
const RANK_VARIABLES: [&str; 5] =
    ["RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"];

impl Reader<'_> {
    /// Describes those that have had an event.
    pub(super) fn describe(&mut self, database: &mut Database) -> Result<()> {
        let pids: BTreeSet<_> = self.threads.iter().map(|[pid, _]| *pid).collect();
        let ranks = self.ranks(database, &pids)?;
        let Self { output, threads, .. } = self;
        for &pid in &pids {
            // Each process counts its correlation ids from 1.
            let origin = Origin { rank: ranks.get(&pid).copied(), group: pid };
            output.describe([pid, pid], Description::Origin(origin))?;
        }
        database.each("PROCESSES", &["globalPid", "name"], |row| {
            let [pid, _] = row.ids("globalPid");
            if pids.contains(&pid) {
                output.describe([pid, pid], Description::Process(row.text("name").into()))?;
            }
            Ok(())
        })?;
        database.each("ThreadNames", &["globalTid", "$nameId"], |row| {
            if let Some(ids) = threads.get(&row.ids("globalTid")) {
                output.describe(*ids, Description::Thread(row.text("$nameId").into()))?;
            }
            Ok(())
        })?;
        database.each("TARGET_INFO_SESSION_START_TIME", &["utcEpochNs"], |row| {
            if let Some(anchor) = row.integer("utcEpochNs") {
                output.document.set("baseTimeNanoseconds", anchor);
            }
            Ok(())
        })?;
        database.each("TARGET_INFO_SYSTEM_ENV", &["name", "value"], |row| {
            if row.text("name") == "Hostname" {
                output.document.set("host_name", row.text("value"));
            }
            Ok(())
        })
    }

    /// The rank of each pid for which the export has one.
    fn ranks(&self, database: &mut Database, pids: &BTreeSet<u64>) -> Result<FxHashMap<u64, u64>> {
        let mut ranks = FxHashMap::default();
        // Only the environment of the command that nsys started is kept. With several workers under
        // that command, a rank in it is their node's.
        let workers = if self.device_users.is_empty() { pids } else { &self.device_users };
        if let (Some(pid), 1) = (workers.first(), workers.len()) {
            ranks.extend(rank_of_command(database)?.map(|rank| (*pid, rank)));
        }
        database.each("MPI_RANKS", &["globalTid", "rank"], |row| {
            let [pid, _] = row.ids("globalTid");
            let rank = row.integer("rank").and_then(|rank| u64::try_from(rank).ok());
            ranks.extend(rank.map(|rank| (pid, rank)));
            Ok(())
        })?;
        Ok(ranks)
    }
}

fn rank_of_command(database: &mut Database) -> Result<Option<u64>> {
    let mut values = [None; RANK_VARIABLES.len()];
    database.each("META_DATA_CAPTURE", &["name", "value"], |row| {
        if row.text("name") == "PROCESS_0:ENVIRONMENT_VARIABLE"
            && let Some((variable, value)) = row.text("value").split_once('=')
            && let Some(place) = RANK_VARIABLES.iter().position(|known| *known == variable)
        {
            values[place] = value.trim_matches('"').parse().ok();
        }
        Ok(())
    })?;
    Ok(values.into_iter().flatten().next())
}
