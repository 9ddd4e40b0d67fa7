//! A recorder's description, which is the arguments of `debugcaps_run`.

use serde_json::Value;

/// How a recording ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ended {
    /// Its recorder closed it.
    Finished,
    /// It has not finished, and no process that we can see holds the file.
    Crashed,
    /// Its recorder is alive.
    Running,
}

impl Ended {
    /// The gravest first.
    pub const ALL: [Self; 3] = [Self::Crashed, Self::Running, Self::Finished];

    /// Its word in a trace.
    pub fn label(self) -> &'static str {
        match self {
            Self::Finished => "finished",
            Self::Crashed => "crashed",
            Self::Running => "running",
        }
    }
}

/// What is known of the end of a recorded process.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ending {
    /// `None` only in a damaged description.
    pub ended: Option<Ended>,
    /// The status that its parent was told of.
    pub exit_status: Option<u64>,
    /// The fatal signal that its parent was told of.
    pub signal: Option<u64>,
    /// After a crash, whether the process is known to be gone. Journal 1 does not say.
    pub gone: Option<bool>,
    /// After a crash, the wall time of its last event.
    pub last_event_unix_ns: Option<u64>,
    /// After a crash, its parent.
    pub parent_pid: Option<u64>,
    /// After a crash, the status of the program that `debugcaps run` started.
    pub program_status: Option<u64>,
}

impl Ending {
    const ENDED: &str = "ended";
    const GONE: &str = "gone";
    /// The key of that field.
    pub const EXIT_STATUS: &str = "exit_status";
    /// The key of that field.
    pub const SIGNAL: &str = "signal";

    fn numbers(&mut self) -> [(&'static str, &mut Option<u64>); 5] {
        [
            (Self::EXIT_STATUS, &mut self.exit_status),
            (Self::SIGNAL, &mut self.signal),
            ("last_event_unix_ns", &mut self.last_event_unix_ns),
            ("parent_pid", &mut self.parent_pid),
            ("program_status", &mut self.program_status),
        ]
    }

    fn read(description: &Value) -> Self {
        let mut ending = Self {
            ended: Ended::ALL.into_iter().find(|ended| description[Self::ENDED] == ended.label()),
            gone: description[Self::GONE].as_bool(),
            ..Self::default()
        };
        for (key, number) in ending.numbers() {
            *number = description[key].as_u64();
        }
        ending
    }

    /// Adds what is known to a description.
    pub fn write(mut self, description: &mut Value) {
        let ended = (Self::ENDED, self.ended.map(|ended| ended.label().into()));
        let gone = (Self::GONE, self.gone.map(Value::from));
        let numbers = self.numbers().map(|(key, number)| (key, number.map(Value::from)));
        for (key, value) in [ended, gone].into_iter().chain(numbers) {
            if let Some(value) = value {
                description[key] = value;
            }
        }
    }
}

/// What the tool reads of a description.
#[derive(Clone, Debug)]
pub struct Run {
    /// The machine.
    pub host: Option<String>,
    /// The real pid, which an export may have renumbered elsewhere.
    pub pid: Option<u64>,
    /// Its rank in a job, from its launcher or from the program's own metadata.
    pub rank: Option<u64>,
    /// How many ranks that job has.
    pub world_size: Option<u64>,
    /// How many events were lost.
    pub dropped: u64,
    /// Whether it recorded for a while, and the process went on.
    pub is_capture: bool,
    /// Whether it holds samples of other processes. It then describes the program that was started.
    pub is_sampler: bool,
    /// How it ended.
    pub ending: Ending,
    /// The whole, with the keys that are only shown or passed on.
    pub description: Value,
}

impl Run {
    /// A key that is missing, or that has the wrong type, is unknown.
    pub fn read(description: Value) -> Self {
        use super::run_key::*;
        let number = |key| description[key].as_u64();
        Self {
            host: description[HOST].as_str().map(String::from),
            pid: number(PID),
            rank: number(RANK).or(description[METADATA][RANK].as_u64()),
            world_size: number(WORLD_SIZE),
            dropped: number(DROPPED).unwrap_or(0),
            is_capture: description[IS_CAPTURE] == true,
            is_sampler: description[IS_SAMPLER] == true,
            ending: Ending::read(&description),
            description,
        }
    }
}
