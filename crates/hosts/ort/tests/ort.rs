//! Runs models on the real ONNX Runtime under the variables, and reads the output back.

mod interop {
    use serde_json::Value;
    use std::path::Path;
    use std::process::Command;
    use test_support::interop::{assert_perfetto_imports, onnx, onnx_runtime};
    use test_support::minilm::{self, NODE};
    use test_support::{Outcome, Run, Sandbox, assert_has, build};

    const VALIDATE: (&str, &str) = ("OV_GPU_VALIDATE_OUTPUT_BUFFER", "1");
    const MARKERS: [(&str, &str); 2] =
        [("OV_GPU_ENABLE_MARKER", "1"), ("DEBUGCAPS_TRACE", "trace.json")];

    fn example(folder: &Sandbox, model: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = folder.command(build::example("ort-onnx"));
        command.env("ORT_DYLIB_PATH", onnx_runtime());
        command.arg(model.as_ref()).args(arguments.split_whitespace());
        command
    }

    fn dump(command: &mut Command, path: &str) -> Outcome {
        command
            .env("OV_GPU_DUMP_TENSORS_PATH", path)
            .env("OV_GPU_DUMP_TENSORS_FORMAT", "npy")
            .succeeds()
    }

    fn tool(folder: &Sandbox, arguments: &str) -> Outcome {
        folder.command(build::program("debugcaps")).args(arguments.split(' ')).outcome()
    }

    fn python(folder: &Sandbox, script: &str) {
        folder.command("python3").env("PYTHONPATH", onnx()).args(["-c", script]).succeeds();
    }

    #[test]
    fn minilm_keeps_its_bits_and_raises_no_alarm_and_its_nodes_lie_in_their_inference() {
        let (folder, model) = (Sandbox::new(), minilm::model());
        let listed = example(&folder, &model, "").env("OV_GPU_LIST_LAYERS", "1").succeeds().stdout;
        assert!(listed.starts_with("parameter:input_ids\n"), "{listed}");
        assert_has(&listed, &format!("matmul:{NODE}\n"));
        assert!(listed.ends_with("result:last_hidden_state\n"), "{listed}");

        let result = || std::fs::read(folder.path("out/output0.npy")).unwrap();
        example(&folder, &model, "--save out").succeeds();
        let plain = result();
        for more in [None, Some(VALIDATE)] {
            let mut command = example(&folder, &model, "--save out --iterations 2");
            let said = command.envs(MARKERS).envs(more).succeeds().stderr;
            assert!(result() == plain && said.lines().count() == 1, "{said}");
            assert_perfetto_imports(&folder.path("trace.json"));
            let trace = folder.trace("trace.json");
            let (nodes, inferences) =
                (trace.named(&format!("matmul:{NODE}")), trace.named("inference"));
            assert_eq!(nodes.len(), 2);
            for (node, inference) in nodes.iter().zip(inferences) {
                assert!(inference.start < node.start && node.end < inference.end);
                assert_eq!(
                    [&node.args["type"], &node.args["outputs"]],
                    ["MatMul", "f32[1,8,1536]"]
                );
            }
            assert_has(&tool(&folder, "report trace.json").stdout, "layers ran");
        }
    }

    #[test]
    fn an_overflow_and_a_nan_in_a_weight_are_each_traced_to_their_node() {
        let folder = Sandbox::new();
        for (change, verdict) in [
            ("weight[:, 100] = 3e38", "this layer produced it from finite inputs"),
            ("weight[5, 100] = numpy.nan", "it came in with an input"),
        ] {
            minilm::change_weight(&folder, change);
            let said = example(&folder, "changed.onnx", "").envs([VALIDATE]).succeeds().stderr;
            assert_eq!(said.matches("WAS FOUND").count(), 1, "{said}");
            assert_has(
                &said,
                &format!("matmul:{NODE}(0) at iteration 0 of changed.onnx: {verdict}"),
            );
        }
    }

    #[test]
    fn diff_pairs_a_dump_with_tracts_and_finds_a_changed_weight() {
        let folder = Sandbox::new();
        minilm::change_weight(&folder, "weight[5, 100] += 0.5");
        dump(&mut example(&folder, minilm::model(), ""), "ort");
        dump(&mut example(&folder, "changed.onnx", ""), "changed");
        dump(
            folder.command(build::example("onnx")).arg(minilm::model()).arg("--no-optimize"),
            "tract",
        );
        let first_difference = |sides: &str| {
            let outcome = tool(&folder, &format!("diff {sides} --atol 1e-4 --json"));
            let result: Value = serde_json::from_str(&outcome.stdout).unwrap();
            assert!(result["tensors"].as_array().unwrap().len() > 200);
            result["first"]
                .as_u64()
                .map(|first| result["tensors"][first as usize]["a"]["layer"].clone())
        };
        assert_eq!(first_difference("ort tract"), None);
        for sides in ["changed ort", "changed tract"] {
            assert_eq!(first_difference(sides), Some(format!("matmul:{NODE}").into()), "{sides}");
        }
    }

    #[test]
    fn unnamed_nodes_external_weights_and_branches_work() {
        let folder = Sandbox::new();
        let script = r#"
import numpy, onnx, onnx.parser, os
model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
    m (float[1, 64] x) => (float[1, 64] y) {
        yes = Constant<value = bool {1}>()
        product = MatMul(x, w)
        y = If(yes) <then_branch = a () => (float[1, 64] t) { t = Tanh(product) },
                     else_branch = b () => (float[1, 64] e) { e = Exp(product) }>
    }""")
model.graph.initializer.append(onnx.numpy_helper.from_array(2 * numpy.eye(64, dtype='f4'), 'w'))
os.mkdir('model')
onnx.save(model, 'model/m.onnx', save_as_external_data=True, location='weights.bin')
"#;
        python(&folder, script);
        let mut command = example(&folder, "model/m.onnx", "");
        let listed =
            dump(command.env("OV_GPU_LIST_LAYERS", "continue").envs(MARKERS), "dump").stdout;
        assert_has(&listed, "parameter:x\nmatmul:product\nif:y\n* Branch_True\n\ttanh:t\n");
        let trace = folder.trace("trace.json");
        assert_eq!(["matmul:product", "if:y", "tanh:t"].map(|it| trace.named(it).len()), [1, 1, 0]);
        let check = "
import glob, numpy
load = lambda end: numpy.load(glob.glob(f'dump/*{end}.npy')[0])
assert (load('product_dst0') == 2 * load('x_dst0')).all() and load('product_src1').trace() == 128
numpy.testing.assert_allclose(load('if_y_dst0'), numpy.tanh(load('product_dst0')), atol=1e-6)
";
        python(&folder, check);
        example(&folder, "model/m.onnx", "").envs(MARKERS).succeeds();
        assert_eq!(folder.trace("trace.json").named("matmul:product").len(), 1);
    }

    #[test]
    fn a_node_keeps_its_time_whatever_its_name_holds() {
        let folder = Sandbox::new();
        let names = ["say \"hi\"", "back\\name", "two\nlines", "x\",\"args\" : {"];
        let script = r#"
import onnx, onnx.parser
model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
    m (float[2] x) => (float[2] y) { a = Exp(x) b = Exp(a) c = Exp(b) y = Exp(c) }""")
for node, name in zip(model.graph.node, NAMES):
    node.name = name
onnx.save(model, 'm.onnx')
"#;
        python(&folder, &script.replace("NAMES", &format!("{names:?}")));
        example(&folder, "m.onnx", "").envs(MARKERS).succeeds();
        let trace = folder.trace("trace.json");
        assert_eq!(names.map(|name| trace.named(&format!("exp:{name}")).len()), [1; 4]);
    }

    #[test]
    fn an_f16_result_overflows_only_where_the_users_session_rounds_it() {
        let folder = Sandbox::new();
        // 23728 is the f16 300, so `big` is 90,000.
        let script = r#"
import onnx, onnx.parser
onnx.save(onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
    m (float16[1] x) => (float16[1] y) <float16[1] k = {23728}> {
        none = Sub(x, x)
        some = Add(none, k)
        big = Mul(some, k)
        y = LAST(big)
    }"""), 'm.onnx')
"#;
        python(&folder, &script.replace("LAST", "Sqrt"));
        assert_eq!(example(&folder, "m.onnx", "").envs([VALIDATE]).succeeds().stderr, "");
        python(&folder, &script.replace("LAST", "Neg"));
        let said = example(&folder, "m.onnx", "").envs([VALIDATE]).succeeds().stderr;
        assert_eq!(said.matches("WAS FOUND").count(), 1, "{said}");
        assert_has(&said, "inf WAS FOUND: neg:y(0)");
        assert_has(&said, "input 0: f32[1] from 90000.0");
    }

    #[test]
    fn an_overflow_to_negative_infinity_is_named_and_a_causal_mask_is_not() {
        let folder = Sandbox::new();
        let script = r#"
import onnx, onnx.parser
onnx.save(onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
    m (float[4, 4] x) => (float[4, 4] y) <float k = {SCALE}, int64 one = {1}> {
        shape = Shape(x)
        all = ConstantOfShape<value = float[1] {-inf}>(shape)
        mask = Trilu(all, one)
        scaled = Mul(x, k)
        negated = Neg(scaled)
        product = Mul(negated, scaled)
        scores = Add(mask, product)
        y = Exp(scores)
    }"""), 'm.onnx')
"#;
        python(&folder, &script.replace("SCALE", "2.0"));
        assert_eq!(example(&folder, "m.onnx", "").envs([VALIDATE]).succeeds().stderr, "");
        python(&folder, &script.replace("SCALE", "1e30"));
        let said = example(&folder, "m.onnx", "").envs([VALIDATE]).succeeds().stderr;
        assert_eq!(said.matches("WAS FOUND").count(), 1, "{said}");
        assert_has(&said, "inf WAS FOUND: mul:product(0)");
    }

    const ROOT_OF_A_WEIGHT: &str = r#"
import onnx, onnx.parser
onnx.save(onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
    m (float[1] x, float[1] w) => (float[1] y) <float[1] w = {-1}> {
        yes = Constant<value = bool {1}>()
        root = Sqrt(w)
        y = If(yes) <then_branch = a () => (float[1] t) { t = Add(root, x) },
                     else_branch = b () => (float[1] e) { e = Exp(x) }>
    }"""), 'm.onnx')
"#;

    #[test]
    fn a_weight_that_is_also_an_input_is_read_and_a_branch_only_passes_on_what_it_captures() {
        let folder = Sandbox::new();
        python(&folder, ROOT_OF_A_WEIGHT);
        let said = example(&folder, "m.onnx", "").envs([VALIDATE]).succeeds().stderr;
        assert_eq!(said.matches("WAS FOUND").count(), 1, "{said}");
        assert_has(
            &said,
            "sqrt:root(0) at iteration 0 of m.onnx: this layer produced it from finite",
        );
    }

    #[cfg(feature = "gpu-debug")]
    #[test]
    fn a_session_runs_on_another_thread_and_is_not_judged_by_a_file_that_was_replaced() {
        use debugcaps::gpu::{Verdict, check};
        use ort::session::Session;
        let folder = Sandbox::new();
        python(&folder, &ROOT_OF_A_WEIGHT.replace("{-1}", "{1}"));
        let outcome = folder.run(&[VALIDATE], || {
            let environment =
                ort::init_from(onnx_runtime()).unwrap().with_telemetry(false).build().unwrap();
            let load = || {
                debugcaps_ort::commit_from_file(Session::builder(&environment).unwrap(), "m.onnx")
                    .unwrap()
            };
            let verdict = |mut session: debugcaps_ort::Session| {
                let x = ort::value::Tensor::from_array(([1], vec![1_f32])).unwrap();
                std::thread::spawn(move || check(|| session.run(ort::inputs![x]).is_ok()))
                    .join()
                    .unwrap()
            };
            assert_eq!(verdict(load()), (true, Verdict::Clean));
            let (session, file) = (load(), std::fs::File::open("m.onnx").unwrap());
            file.set_modified(std::time::UNIX_EPOCH).unwrap();
            assert_eq!(verdict(session), (true, Verdict::NotChecked));
        });
        assert_has(&outcome.stderr, "it has changed since it was loaded");
    }

    #[cfg(feature = "gpu-debug")]
    #[test]
    fn a_run_with_options_is_observed_after_its_file_is_deleted_and_leaves_one_profile() {
        use debugcaps::gpu::{Verdict, check};
        use ort::session::{RunOptions, Session};
        let folder = Sandbox::new();
        python(&folder, ROOT_OF_A_WEIGHT);
        let outcome = folder.run(&[VALIDATE], || {
            let environment =
                ort::init_from(onnx_runtime()).unwrap().with_telemetry(false).build().unwrap();
            let builder = Session::builder(&environment).unwrap().with_profiling("own").unwrap();
            let mut session = debugcaps_ort::commit_from_file(builder, "m.onnx").unwrap();
            std::fs::remove_file("m.onnx").unwrap();
            let x = ort::value::Tensor::from_array(([1], vec![1_f32])).unwrap();
            let options = RunOptions::new().unwrap();
            let run = || session.run_with_options(ort::inputs![x], &options).is_ok();
            assert!(matches!(check(run), (true, Verdict::Bad(_))));
        });
        assert_has(&outcome.stderr, "nan WAS FOUND: sqrt:root(0)");
        assert_eq!(folder.files().iter().filter(|name| name.starts_with("own")).count(), 1);
    }

    #[test]
    fn the_nodes_before_a_failure_keep_their_times() {
        let folder = Sandbox::new();
        let script = r#"
import onnx, onnx.parser
onnx.save(onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
    m (float[N] x) => (float[5] y) <int64[1] five = {5}> { a = Exp(x) y = Reshape(a, five) }"""), 'm.onnx')
"#;
        python(&folder, script);
        assert_eq!(example(&folder, "m.onnx", "").envs(MARKERS).outcome().status.code(), Some(2));
        assert_eq!(folder.trace("trace.json").named("exp:a").len(), 1);
    }

    #[test]
    fn a_missing_or_wrong_library_and_a_bad_model_each_get_their_cure() {
        let folder = Sandbox::new();
        std::fs::write(folder.path("bad.onnx"), "no model").unwrap();
        let cure = "set ORT_DYLIB_PATH to libonnxruntime 1.25 or later";
        for (library, message) in [
            (Some("absent.so".into()), cure),
            (Some("libm.so.6".into()), "does not export `OrtGetApiBase`; set ORT_DYLIB_PATH"),
            (None, cure),
            (Some(onnx_runtime()), "cannot load bad.onnx as an ONNX model"),
        ] {
            let mut command = example(&folder, "bad.onnx", "");
            command.env_remove("ORT_DYLIB_PATH").envs(library.map(|it| ("ORT_DYLIB_PATH", it)));
            let outcome = command.outcome();
            assert_eq!(outcome.status.code(), Some(2));
            assert_has(&outcome.stderr, message);
        }
    }
}
