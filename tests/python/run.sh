#!/usr/bin/env bash
# Usage: tests/python/run.sh [PIP_ARGUMENT...]
#
# Builds an sdist, installs it into a new virtual environment, and runs the package's tests from
# outside the checkout. The arguments go to `pip install`. PYTHON and MPIEXEC name other programs.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${PYTHON:-python3}" -m venv venv
python=$scratch/venv/bin/python
"$python" -m pip install --quiet build matplotlib pytest
"$python" -m build --sdist --outdir . "$root" >build.log || { cat build.log && exit 1; }
"$python" -m pip install --quiet --no-cache-dir "$@" halolink-*.tar.gz

# As root, with more ranks than cores, and on shared memory and loopback alone.
while read -r setting; do export "${setting?}"; done < <(cmake -P "$root/tests/python/environment.cmake")
export MPIEXEC=${MPIEXEC:-mpiexec} PYTHONDONTWRITEBYTECODE=1
for ranks in 1 3; do
  timeout 300 "$MPIEXEC" -n "$ranks" "$python" -m pytest --quiet "$root/tests/python/ranks" </dev/null
done
"$python" -m pytest --quiet "$root/tests/python/jobs"
