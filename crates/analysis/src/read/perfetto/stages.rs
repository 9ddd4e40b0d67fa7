//! A GPU's work, which Perfetto calls render stages. Kernels and copies get the categories and keys
//! that PyTorch gives them.

use super::sequence::Sequence;
use crate::json::Object;
use crate::perfetto::gpu::{COMPUTE, Description, RenderStage, Specifications};
use crate::read::output::{Found, Ids, Output, Queue};
use crate::units::{MAX_NANOS, Nanos};
use debugcaps_trace::model::{Role, What};
use serde_json::{Map, Value};
use std::io;

/// The category of a pass of a graphics driver, which may hold others.
const PASS: &str = "gpu_render_stage";

#[derive(Default)]
pub(super) struct Stages {
    /// Older drivers list their queues and stages once, for all sequences.
    pub(super) listed: Specifications,
    /// The process of a stage whose context names none.
    pub(super) default_pid: u64,
}

/// The key of the arrow to the stage `id`. Each process counts its own, and 0 stands for any.
fn arrow_key(pid: u64, id: u64) -> [u64; 2] {
    [id, pid + 1]
}

/// Lets arrows start from the call at `time`, which has submitted the stage `id`.
pub(super) fn submitted(id: u64, ids: Ids, time: Nanos, output: &mut Output) -> io::Result<()> {
    output.arrows.source(arrow_key(ids[0], id), ids, time)?;
    output.arrows.source(arrow_key(0, id), ids, time)
}

impl Stages {
    pub(super) fn event(
        &self,
        stage: &RenderStage,
        time: Nanos,
        sequence: &Sequence,
        output: &mut Output,
    ) -> io::Result<()> {
        let interned = |iid: Option<u64>| sequence.specifications.get(&iid?);
        let name_of = |iid, list: &[Description], place: Option<u32>| {
            let listed = || Some(&list.get(place? as usize)?.name);
            let name = interned(iid).map(|entry| &entry.name).or_else(listed)?;
            Some(String::from_utf8_lossy(name).into_owned())
        };
        let queue_name = name_of(stage.queue_iid, &self.listed.queues, stage.queue_place)
            .unwrap_or_else(|| {
                format!("queue {}", stage.queue_iid.unwrap_or(stage.queue_place().into()))
            });
        let stage_name =
            name_of(stage.stage_iid, &self.listed.stages, stage.stage_place).unwrap_or_default();
        let kernel = stage.kernel_iid.and_then(|iid| sequence.kernels.get(&iid));
        let computes = kernel.is_some()
            || interned(stage.stage_iid).is_some_and(|entry| entry.category == COMPUTE);
        let category = match stage_name.as_str() {
            "Kernel" => "kernel",
            "Memcpy" | "MemoryTransfer" => "gpu_memcpy",
            "Memset" | "MemorySet" => "gpu_memset",
            "Annotation" => "gpu_user_annotation",
            _ if computes => "kernel",
            _ => PASS,
        };

        let pid = sequence.contexts.get(&stage.context).copied().unwrap_or(self.default_pid);
        let role = (category == PASS).then_some(Role::Range);
        let ids = output.queue(Queue { role, ..Queue::new(pid, stage.gpu.into(), queue_name) })?;
        let end = time.saturating_add_unsigned(stage.duration()).min(MAX_NANOS);
        if let Some(id) = stage.id {
            output.arrows.target(arrow_key(pid, id), ids, time..end)?;
        }
        let names = [
            kernel.map(|kernel| &kernel.demangled_name[..]),
            stage.name.as_deref(),
            stage.name_iid.map(|iid| sequence.names.get(iid)),
            kernel.map(|kernel| &kernel.name[..]),
        ];
        let name = names.into_iter().flatten().find(|name| !name.is_empty());
        let what = if stage.duration.is_some() { What::until(end) } else { What::Instant };
        let found = Found::new(ids, time, what, name.unwrap_or(stage_name.as_bytes()));
        output.event(Found {
            category: category.as_bytes(),
            args: arguments(stage).json(),
            ..found
        })
    }
}

fn arguments(stage: &RenderStage) -> Object {
    let mut extras = Map::new();
    extras.insert("correlation".into(), stage.id.into());
    for extra in &stage.extras {
        // Every value is text, a number too.
        let text = String::from_utf8_lossy(&extra.value);
        let value = text.parse::<serde_json::Number>().map_or_else(|_| text.into(), Value::Number);
        extras.insert(String::from_utf8_lossy(&extra.name).into(), value);
    }
    extras.insert("device".into(), stage.gpu.into());
    if let Some(launch) = &stage.launch {
        for (key, size) in [("grid", &launch.grid), ("block", &launch.block)] {
            extras
                .insert(key.into(), size.as_ref().map(|size| vec![size.x, size.y, size.z]).into());
        }
    }
    let mut args = Object::default();
    for (key, value) in &extras {
        args.add(key, value);
    }
    args
}
