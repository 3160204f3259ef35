#!/usr/bin/env bash
# Installs the lowest and the newest versions that pyproject.toml allows, and checks each briefly.
#
#   benchmarks/versions.sh [lowest] [newest]
#
# Each environment takes several GB, in .venv-lowest or .venv-newest. It needs uv.
set -euo pipefail
cd "$(dirname "$0")/.."
declare -A python=([lowest]=3.12 [newest]=$(<.python-version)) resolution=([lowest]=lowest-direct [newest]=highest)

for which in ${@:-lowest newest}; do
  bin=.venv-$which/bin
  uv venv --quiet --allow-existing --python "${python[$which]}" ".venv-$which"
  uv pip install --quiet --python "$bin/python" --upgrade --resolution "${resolution[$which]}" \
    --editable ".[torch,tensorflow,jax,slurm]"
  "$bin/tribench" check --dtype float32 --device cpu --set epochs=5 --out ".venv-$which/check.json" --overwrite
  "$bin/python" -c "import sys, tribench; sys.exit(any(cell.verdict != 'agrees' for cell in tribench.load('.venv-$which/check.json').cells))"
  "$bin/pytest" -q tests/test_own_data.py tests/test_results.py tests/test_reports.py -k "not resumed"
  "$bin/pytest" -q --benchmark --task linear-layer --framework numpy --quick
done
