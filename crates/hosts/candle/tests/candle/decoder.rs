//! candle-transformers' own Llama, small and with random weights.

use candle_core::{DType, Device, Tensor};
use candle_nn::{VarBuilder, VarMap};
use candle_transformers::models::llama::{Cache, Config, Llama};
use debugcaps_candle::{infer, load, output};
use test_support::{Sandbox, assert_has};
use tracing_subscriber::fmt::format::FmtSpan;

fn config() -> Config {
    Config {
        hidden_size: 8,
        intermediate_size: 16,
        vocab_size: 10,
        num_hidden_layers: 2,
        num_attention_heads: 2,
        num_key_value_heads: 2,
        max_position_embeddings: 8,
        ..Config::config_7b_v2(false)
    }
}

fn logits(model: &Llama) -> Vec<Vec<f32>> {
    let mut cache = Cache::new(false, DType::F32, &config(), &Device::Cpu).unwrap();
    let tokens = Tensor::new(&[[1_u32, 5, 2]], &Device::Cpu).unwrap();
    infer(|| output("logits", model.forward(&tokens, 0, &mut cache).unwrap())).to_vec2().unwrap()
}

#[test]
fn a_model_that_was_loaded_before_a_capture_has_named_layers_in_it_and_the_same_bits() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&[], || {
        tracing::subscriber::set_global_default(tracing::subscriber::NoSubscriber::new()).unwrap();
        let weights = VarBuilder::from_varmap(&VarMap::new(), DType::F32, &Device::Cpu);
        let model = load(weights.clone(), |weights| Llama::load(weights, &config())).unwrap();
        assert!(tracing::trace_span!("the program's own").is_disabled());
        let plain = logits(&Llama::load(weights, &config()).unwrap());
        let capture = debugcaps::capture("window.json").set("OV_GPU_ENABLE_MARKER", "1");
        let capture = capture.set("OV_GPU_VALIDATE_OUTPUT_BUFFER", "1").start().unwrap();
        assert_eq!([logits(&model), logits(&model)], [plain.clone(), plain]);
        capture.finish().unwrap();
    });
    assert!(!outcome.stderr.contains("debugcaps"), "{}", outcome.stderr);
    let paths = sandbox.only_trace().paths().join("\n");
    for path in [
        "block:model.layers.1/rms-norm:model.layers.1.input_layernorm\n",
        "block:model.layers.1/attn:model.layers.1.self_attn/linear:model.layers.1.self_attn.k_proj\n",
        "\nrms-norm:model.norm\n",
        "\nresult:logits",
        // The embeddings and the head were read one after the other, so it could be either.
        "\nlinear:linear\n",
    ] {
        assert_has(&paths, path);
    }
}

#[test]
fn the_programs_own_subscriber_still_gets_its_spans_and_events() {
    let outcome = Sandbox::new().run(&[], || {
        let log = tracing_subscriber::fmt().with_ansi(false).with_max_level(tracing::Level::TRACE);
        log.with_span_events(FmtSpan::CLOSE).with_writer(std::io::stderr).init();
        let startup = tracing::info_span!("startup").entered();
        let model = load(VarBuilder::zeros(DType::F32, &Device::Cpu), |weights| {
            let inner = tracing::info_span!("inner").entered();
            assert_eq!(tracing::Span::current().id(), inner.id());
            tracing::info!(parent: &*startup, "loading");
            Llama::load(weights, &config()).unwrap()
        });
        logits(&model.clone());
    });
    assert_has(&outcome.stderr, "startup: candle::decoder: loading");
    assert_eq!(
        outcome.stderr.lines().filter(|it| it.contains("mlp") && it.contains("close")).count(),
        2
    );
}

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        eprintln!("logged {}", record.args());
    }

    fn flush(&self) {}
}

fn set_logger() {
    log::set_logger(&Logger).unwrap();
    log::set_max_level(log::LevelFilter::Info);
}

fn load_and_log(while_loading: fn()) {
    let model = load(VarBuilder::zeros(DType::F32, &Device::Cpu), |weights| {
        while_loading();
        Llama::load(weights, &config()).unwrap()
    });
    logits(&model);
    tracing::info!("afterwards");
}

#[test]
fn with_every_switch_off_tracing_still_reaches_a_logger_however_late_it_is_set() {
    let outcome = Sandbox::new().run(&[], || load_and_log(set_logger));
    assert_eq!(outcome.stderr, "logged afterwards\n");
}

#[test]
fn with_a_switch_on_the_logs_are_kept_and_the_missing_layers_are_explained() {
    let outcome = Sandbox::new().run(&[("OV_GPU_ENABLE_MARKER", "1")], || {
        set_logger();
        load_and_log(|| tracing::info!("loading"));
    });
    for part in ["logged loading\n", "logged afterwards\n", "subscriber before `load`"] {
        assert_has(&outcome.stderr, part);
    }
}
