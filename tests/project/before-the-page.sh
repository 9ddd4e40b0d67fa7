# shellcheck shell=bash
# Gives the current folder what the commands of the manual's page $PAGE take for granted.
set -e -o pipefail
PATH="$BUILT:$PATH"
ln -s "$ROOT/crates" crates
cp -r "$ROOT/samples" .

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

# The page's first Cargo.toml and Rust example, as a user's package.
users_crate() {
  mkdir src
  printf '[package]\nname = "app"\nedition = "2024"\n' >Cargo.toml
  first_block toml | sed "s|<this checkout>|$ROOT|" >>Cargo.toml
  grep -q '^debugcaps =' Cargo.toml ||
    printf '[dependencies]\ndebugcaps.path = "%s/crates/debugcaps"\n' "$ROOT" >>Cargo.toml
  first_block rust >src/main.rs
  grep -q '^fn main' src/main.rs || printf 'fn main() {\n%s\n}\n' "$(first_block rust)" >src/main.rs
  cp "$ROOT/Cargo.lock" .
  export CARGO_PROFILE_DEV_DEBUG=false
}

# Leaves trace.json.journal.
crashed_run() {
  DEBUGCAPS_AT_EXIT=keep debugcaps run -o trace.json -- python3 samples/crashes.py || test -d trace.json.journal
}

# A program of three steps, whose one range sleeps for $1 seconds.
sleeper() { printf '#!/usr/bin/env python3\nimport nvtx, time\nfor _ in range(3):\n    with nvtx.annotate("step"), nvtx.annotate("work"):\n        time.sleep(%s)\n' "$1"; }

# Makes `python3` one that has PyTorch. Triton's wheel is for the machine's own, so tune.py gets that.
python_with_pytorch() {
  printf '#!/bin/sh\ncase "$1" in */tune.py) PYTHONPATH="$PYTHONPATH:%s" exec %s "$@" ;; esac\nexec %s "$@"\n' \
    "$TRITON" "$(command -v python3)" "$PYTORCH" >bin/python3
  chmod +x bin/python3
  export TRITON_CACHE_DIR=$PWD/cache
  unset PYTHONPATH
}

mkdir bin
PATH="$PWD/bin:$PATH"
if [ -n "${PYTORCH:-}" ]; then python_with_pytorch; fi

case "$(basename "$PAGE" .md)" in
  where-did-the-time-go | which-layer-is-wrong | why-was-it-refused | channels | tuning) users_crate ;;
  which-pass-broke-it)
    users_crate
    ln -s "$(command -v clang-22)" bin/clang
    ;;
  time-diff)
    sleeper 0.01 >main
    sleeper 0.2 >branch
    chmod +x main branch
    ;;
  journal) crashed_run ;;
  service)
    # It ends with this shell, which holds its input.
    coproc SERVER { DEBUGCAPS_ATTACH=1 exec server; }
    read -r _ <&"${SERVER[0]}"
    export pid=$SERVER_PID
    ;;
  tool)
    crashed_run
    cp samples/job/* .
    gunzip <samples/training.json.gz >big.json
    ;;
  passes) ln -s "$BUILT/examples/planted" . ;;
  run)
    printf 'import nvtx\nnvtx.mark("loss")\n' >train.py
    gunzip <samples/training.json.gz >kernels.json
    cc "$NVTX_INCLUDE" "$ROOT/crates/cli/tests/programs/mpi_ranks.c" -l:libmpi.so.40 -o solver
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    ;;
esac
set +e
