#!/bin/sh
# Installs the compilers and the emulator that are missing, on Debian or Ubuntu. Elsewhere it names them.
# With the argument `browser` it adds Chromium, in which the tests open reports.
set -eu
python=${PYTHON:-python3}
packages=

# need PACKAGES COMMAND...: the packages are wanted unless the command succeeds.
need() {
    wanted=$1
    shift
    "$@" >/dev/null 2>&1 || packages="$packages $wanted"
}

compiles() {
    echo '#include <string.h>' | "$@" -fsyntax-only -x c -
}

need "python3 python3-venv" "$python" -c "import ensurepip"
need "gcc libc6-dev" compiles gcc
need g++ g++ --version
need "gcc-arm-none-eabi libnewlib-arm-none-eabi" compiles arm-none-eabi-gcc --specs=nano.specs
need "gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf" compiles riscv64-unknown-elf-gcc --specs=picolibc.specs
need qemu-system-arm qemu-system-arm --version
[ "${1:-}" != browser ] || need chromium chromium --version

if [ -n "$packages" ]; then
    if ! command -v apt-get >/dev/null; then
        echo "Install your system's equivalents of these Debian packages, then run this again:$packages" >&2
        exit 2
    fi
    echo "About to install with apt-get:$packages"
    sudo=
    [ "$(id -u)" -eq 0 ] || sudo=sudo
    $sudo apt-get update -qq
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
fi

if ! "$python" -c "import sys; sys.exit(sys.version_info < (3, 11))"; then
    echo "Cellwright needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12" >&2
    exit 2
fi
