#!/bin/sh
# Puts Renode (1 GB, from conda-forge) in .venv, unless it is on PATH. Only the STM32F072's tests need it.
set -eu
command -v renode >/dev/null && exit 0
if ! command -v micromamba >/dev/null; then
    echo "Neither Renode nor micromamba is on PATH, so the STM32F072 will not be tested." >&2
    exit 0
fi
micromamba create --quiet --yes --prefix "$PWD/.venv/renode" --channel conda-forge renode-cli=1.16.1
cat >.venv/bin/renode <<'END'
#!/bin/sh
CONDA_PREFIX=$(cd "$(dirname "$0")/../renode" && pwd)
export CONDA_PREFIX DOTNET_ROOT="$CONDA_PREFIX/lib/dotnet" DOTNET_CLI_TELEMETRY_OPTOUT=1
cd "$CONDA_PREFIX/share/renode-cli"
exec "$CONDA_PREFIX/bin/renode" "$@"
END
chmod +x .venv/bin/renode
