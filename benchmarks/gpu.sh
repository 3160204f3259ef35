#!/usr/bin/env bash
# The GPU tests and benchmarks, on a host that has the frameworks but no network.
#
#   benchmarks/gpu.sh FOLDER [PART...]     every part, unless some are named
#
# A part stops after 8 minutes. Run it again, and it goes on from its results file in FOLDER.
# DEVICE=cpu rehearses it without a GPU.
set -uo pipefail
out=$(realpath -m "${1:?give a folder for the results}") && shift
cd "$(dirname "$0")/.."
python=${PYTHON:-python3} device=${DEVICE:-gpu} status=0
tf32=$([ "$device" = gpu ] && echo --tf32)
frameworks="--framework torch --framework jax"
sweep="mlp --size large --mode fused --set rows=65536 --set hidden=64x64,256x256,1024x1024,4096x4096"

"$python" -m pip install --quiet --no-index --no-deps --no-build-isolation --editable . || exit

run() {
  local file=$out/$device-$1.json && shift
  timeout --signal=INT 470 "$python" -m tribench run $frameworks --device "$device" "$@" \
    --out "$file" $([ -e "$file" ] && echo --resume)
}

for part in ${@:-tests-torch tests-jax small large large-tf32 peers sweep sweep-tf32}; do
  case $part in
    tests-torch) timeout --signal=INT 470 "$python" -m pytest -m gpu -k "torch or clock" ;;
    tests-jax) timeout --signal=INT 470 "$python" -m pytest -m gpu -k jax ;;
    small) run small ;;
    large) run large --size large ;;
    large-tf32) run large-tf32 --size large $tf32 ;;
    peers) run peers mlp lstm linear-regression --size small --size large --mode fused --peers ;;
    sweep) run sweep $sweep --device cpu ;;
    sweep-tf32) run sweep-tf32 $sweep --set batch_size=512,8192 $tf32 ;;
    *) echo "unknown part: $part" >&2 && false ;;
  esac || status=1
done
exit $status
