//! One rank of a small training job, as PyTorch's profiler writes it.

use crate::tool::*;
use serde_json::{Value, json};

/// Steps 5 and 6, of 1,000 µs each. In each, `aten::mm` launches `gemm` for 300 µs, and then
/// `record_param_comms` launches `allreduce` for `200 + 50 * rank`, which ends in the next step.
pub(crate) fn rank(rank: i64) -> String {
    let host = |category, name: &str, ts, dur, args| {
        with(slice(name, ts, dur), json!({"cat": category, "pid": 40, "tid": 40, "args": args}))
    };
    let mut events = vec![
        with(metadata("process_labels", json!({"labels": "GPU 0"})), json!({"pid": 0})),
        with(slice("PyTorch Profiler (0)", 0, 3000), json!({"cat": "Trace", "pid": "Spans"})),
    ];
    for (step, start) in [(5, 100), (6, 1100)] {
        events.push(host(
            "user_annotation",
            &format!("ProfilerStep#{step}"),
            start,
            1000,
            json!({}),
        ));
        for (op, at, kernel, stream, delay, dur) in [
            ("aten::mm", start + 10, "gemm", 7, 30, 300),
            ("record_param_comms", start + 800, "allreduce", 20, 220, 200 + 50 * rank),
        ] {
            let link = json!({"correlation": at});
            let place = json!({"pid": 0, "tid": stream});
            let arrow =
                |phase, ts| with(event(phase, "ac2g", ts), json!({"cat": "ac2g", "id": at}));
            let args: Value = with(link.clone(), json!({"device": 0, "stream": stream}));
            events.extend([
                host("cpu_op", op, at, 100, json!({"Input Dims": [[step, 2]]})),
                host("cuda_runtime", "cudaLaunchKernel", at + 20, 10, link),
                with(host("kernel", kernel, at + 20 + delay, dur, args), place.clone()),
                with(arrow("s", at + 20), json!({"pid": 40, "tid": 40})),
                with(with(arrow("f", at + 20 + delay), place), json!({"bp": "e"})),
            ]);
        }
    }
    let anchor = 1_700_000_000_000_000_000_i64;
    json!({"distributedInfo": {"rank": rank}, "baseTimeNanoseconds": anchor, "traceEvents": events})
        .to_string()
}
