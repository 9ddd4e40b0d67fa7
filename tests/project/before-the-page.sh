# shellcheck shell=bash
# Gives the current folder what the commands of the manual's page $PAGE take for granted.
set -e -o pipefail
PATH="$BUILT:$PATH"
ln -s "$ROOT/crates" crates

# Cargo as in the checkout, without the builds that would take minutes.
cargo() {
  local manifest=(--manifest-path "$ROOT/Cargo.toml") selection=() example=""
  case "$*" in
    # `cargo xtask dist-check` installs the tool.
    install\ --path*) test -f "$3/Cargo.toml" ;;
    xtask*) (cd "$ROOT" && command cargo "$@" --help) ;;
    run*--example*)
      # Cargo checks the package and the features. The example was built with the tests.
      shift
      while [ $# -gt 0 ] && [ "$1" != -- ]; do
        case "$1" in
          --example) example=$2; shift ;;
          --release) ;;
          *) selection+=("$1") ;;
        esac
        shift
      done
      command cargo tree --depth 0 "${manifest[@]}" "${selection[@]}" >/dev/null &&
        "$BUILT/examples/$example" "${@:2}"
      ;;
    *) if [ -f Cargo.toml ]; then command cargo "$@"; else command cargo "$@" "${manifest[@]}"; fi ;;
  esac
}

# `cargo xtask dist-check` installs the tool.
pip() { test "$*" = 'install .' -a -f "$ROOT/pyproject.toml"; }

first_block() { awk -v fence="\`\`\`$1" '$0 == fence { on = 1; next } on && /^```/ { exit } on' "$PAGE"; }

# The page's first example as a program, which ends with the statement $1.
users_crate() {
  mkdir src
  printf '[package]\nname = "app"\nedition = "2024"\n' >Cargo.toml
  first_block toml >>Cargo.toml
  grep -q '^debugcaps =' Cargo.toml || printf '[dependencies]\ndebugcaps = "0.1"\n' >>Cargo.toml
  printf '[patch.crates-io]\ndebugcaps.path = "%s/crates/debugcaps"\n' "$ROOT" >>Cargo.toml
  printf 'fn main() {\n%s\n%s\n}\n' "$(first_block rust)" "$1" >src/main.rs
  cp "$ROOT/Cargo.lock" .
  export CARGO_PROFILE_DEV_DEBUG=false
}

# Becomes the demo, tracing $2 products to $1.
become_demo() {
  HIPSPARSELT_ENABLE_MARKER=1 TENSILE_ENABLE_MARKER=1 DEBUGCAPS_TRACE=$1 \
    exec sparse-matmul -m 128 -n 128 -k 128 --threads 2 --iterations "$2"
}

demo_trace() { (become_demo "$@"); }

killed_demo() {
  local demo
  until debugcaps report trace.json.journal | grep 'without finishing, inside'; do
    rm -rf trace.json.journal
    become_demo trace.json 1000000 &
    demo=$!
    until debugcaps report trace.json.journal --top 0 | grep ' hipsparseLtMatmul$'; do kill -0 $demo; done
    kill -KILL $demo
    wait $demo || true
    test $((++kills)) -lt 20
  done
}

python_programs() {
  printf 'import nvtx\nwith nvtx.annotate("step"):\n    nvtx.mark("loss")\n' | tee infer.py >train.py
}

# A trace as PyTorch writes one, whose kernel takes $1 µs. As rank $2, it ends in a collective.
pytorch_trace() { python3 "$ROOT/tests/project/pytorch_trace.py" "$@" | gzip; }

# Three ranks in hung/, of which one never comes to the last collective.
hung_job() {
  local rank ranks=()
  mkdir hung
  for rank in 0 1 2; do
    RANK=$rank WORLD_SIZE=3 debugcaps run -o hung/rank%r.json -- python3 train.py 1 &
    ranks+=($!)
  done
  until debugcaps report hung | grep 'odd one out: rank 1 .* 2 ranks wait'; do kill -0 "${ranks[@]}" && sleep 0.5; done
  kill "${ranks[@]}"
  wait
}

# A program of three steps, whose one range sleeps for $1 seconds.
sleeper() { printf '#!/usr/bin/env python3\nimport nvtx, time\nfor _ in range(3):\n    with nvtx.annotate("step"), nvtx.annotate("work"):\n        time.sleep(%s)\n' "$1"; }

# model.onnx, and changed.onnx with another weight.
onnx_models() {
  python3 - <<'PYTHON'
import onnx, onnx.parser
for path, weight in [("model.onnx", 2), ("changed.onnx", 3)]:
    onnx.save(onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        scale (float[1, 2] x) => (float[1, 2] y) <float[2, 2] w = {{1, {weight}, 4, 5}}> {{
            product = MatMul(x, w)
            y = Tanh(product)
        }}"""), path)
PYTHON
  ln -s "$BUILT/examples/onnx" .
}

# loops.c, and a project of which one file overflows. `clang` is release 22.
c_project() {
  mkdir bin
  ln -s "$(command -v clang-22)" bin/clang
  PATH="$PWD/bin:$PATH"
  cp crates/cli/tests/programs/loops.c .
  echo 'int grows(int x) { return x + 1 > x; }' >f13.c
  echo 'int grows(int); int main(void) { return grows(2147483647); }' >main.c
  printf 'CC = clang\nCFLAGS = -O2\ntest: f13.o main.o\n\tclang -o test f13.o main.o\nclean:\n\trm -f test *.o\n' >Makefile
}

# Programs of PyTorch and Triton with one fault each, and the journal of a job that hung.
faulty_programs() {
  local programs=crates/cli/tests/programs/python pair job
  for pair in train:slow-loader diverges:nan before: after:changed-weight; do
    sed "s/^FAULT = .*/FAULT = '${pair#*:}'/" $programs/train.py >"${pair%:*}.py"
  done
  { echo "import sys; sys.path.append('$TRITON')" && cat $programs/tune.py; } >tune.py
  export TRITON_CACHE_DIR=$PWD/cache
  # Triton's wheel is for the machine's own Python.
  printf '#!/bin/sh\n[ "$1" = tune.py ] && exec %s "$@"\nexec %s "$@"\n' \
    "$(command -v python3)" "$PYTORCH" >python3
  chmod +x python3
  PATH="$PWD:$PATH"
  unset PYTHONPATH
  DEBUGCAPS_AT_EXIT=keep debugcaps run -o job.json -- python3 -m torch.distributed.run \
    --nproc-per-node 3 --master-addr 127.0.0.1 --master-port $((20000 + RANDOM % 9999)) \
    $programs/ranks.py hang >culprit &
  job=$!
  until debugcaps report job.json.journal | grep 'odd one out: rank 1 is in parse'; do kill -0 $job && sleep 1; done
  kill -KILL "$(cat culprit)"
  wait $job || true
}

case "$(basename "$PAGE" .md)" in
  python) faulty_programs ;;
  README)
    python_programs
    pytorch_trace 20 >bert.json.gz
    ;;
  compilers) c_project ;;
  kernels) python_programs ;;
  report)
    cp "$ROOT/tests/project/train.py" .
    pytorch_trace 20 | tee resnet.json.gz >bert.json.gz
    mkdir traces
    pytorch_trace 20 0 >traces/0.json.gz
    pytorch_trace 900 1 >traces/1.json.gz
    hung_job
    killed_demo
    ;;
  time-diff)
    sleeper 0.01 >main
    sleeper 0.1 >branch
    chmod +x main branch
    for run in 1 2 3 4 5; do
      for side in main branch; do debugcaps run -o $side-$run.json -- ./$side; done
    done
    ;;
  markers) users_crate 'matmul(2, 3, "gemm");' ;;
  channels) users_crate '' ;;
  journal) killed_demo ;;
  service)
    # It ends with this shell, which holds its input.
    coproc SERVER { DEBUGCAPS_ATTACH=1 exec server; }
    read -r _ <&"${SERVER[0]}"
    export pid=$SERVER_PID
    ;;
  tool)
    killed_demo
    demo_trace before.json 1
    demo_trace after.json 30
    cp after.json big.json
    gzip <before.json >rank0.json.gz
    gzip <after.json >rank1.json.gz
    ;;
  reading-traces)
    demo_trace whole.json 1
    sed '20s/:/ /' whole.json | head -c -20 >damaged.json
    ;;
  parquet)
    demo_trace rank3.json 1
    gzip rank3.json
    ;;
  report-json) demo_trace trace.json 1 ;;
  gpu) onnx_models ;;
  tensor-diff)
    onnx_models
    python3 -c 'import numpy; x = numpy.linspace(-2, 2, 64, dtype="f4"); numpy.savez("run", embed=x, log=numpy.log(x), out=2 * numpy.log(x))' 2>/dev/null
    ;;
  snippets)
    onnx_models
    ln -s "$BUILT/examples/planted" .
    ;;
  level-zero) ln -s "$LEVEL_ZERO_CLIENT" client ;;
  run)
    python_programs
    # In place of a vendor profiler's trace.
    demo_trace kernels.json 1
    cc "$NVTX_INCLUDE" "$ROOT/crates/cli/tests/programs/mpi_ranks.c" -l:libmpi.so.40 -o solver
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    ;;
esac
set +e
