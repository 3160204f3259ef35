#!/usr/bin/env bash
# The GPU tests and benchmarks, on a host that has tribench's dependencies but no network.
#
#   benchmarks/gpu.sh FOLDER [PART...]     every part, unless some are named
#
# Each part leaves its results in FOLDER, and is stopped within 8 minutes. A benchmark that was
# stopped goes on from its file when it is run again. DEVICE=cpu rehearses it without a GPU.
set -uo pipefail
trap 'exit 130' INT
out=$(realpath -m "${1:?give a folder for the results}") && shift
cd "$(dirname "$0")/.." && mkdir -p "$out" || exit
python=${PYTHON:-python3} device=${DEVICE:-gpu} status=0
tf32=$([ "$device" = gpu ] && echo --tf32)
# With tanh and SGD the trajectory check is enough, which saves minutes at the largest width.
sweep="mlp --size large --mode fused --device cpu --set features=16 --set batch_size=2048
  --set activation=tanh --set optimizer=sgd --set hidden=2x2,16x16,64x64,256x256,1024x1024,4096x4096"

"$python" -m pip install --quiet --no-index --no-deps --no-build-isolation --editable . || exit

limited() { timeout --foreground --signal=INT --kill-after=5 460 "$python" -m "$@"; }

tested() { limited pytest -q -m gpu -k "$1" --junit-xml "$out/tests-${1// /-}.xml"; }

side_by_side() {  # for tests that time nothing
  local selection job jobs=() failed=0
  for selection; do
    OMP_NUM_THREADS=2 tested "$selection" &  # or the references would fight for every core
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job" || failed=1; done
  return $failed
}

timed() {
  local file=$out/$device-$part.json
  limited tribench run "$@" --framework torch --framework jax --device "$device" \
    --out "$file" $([ -e "$file" ] && echo --resume)
}

for part in ${@:-small tests clock small-rounds large large-tf32 examples sweep sweep-tf32}; do
  case $part in
    tests) side_by_side {torch,jax}" and "{{small,large}" and float"{32,64},tf32,memory} ;;
    clock) tested clock ;;
    small) timed --repeats 1 ;;
    small-rounds) part=small timed --repeats 4 ;;  # adds them to the same file
    large) timed --size large ;;
    examples) timed impls/tribench_examples/{digits,reversal} ;;
    sweep) timed $sweep ;;
    large-tf32) timed --size large $tf32 ;;
    sweep-tf32) timed $sweep $tf32 ;;
    *) echo "unknown part: $part" >&2 && false ;;
  esac || status=1
done
exit $status
