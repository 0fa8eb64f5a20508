#!/bin/sh
# Installs the outside tools that `make test-full` uses, where that needs no password.
# Tests whose tool is missing are skipped, and say so.
set -eu
packages=""
have() { for name in "$@"; do command -v "$name" >/dev/null && return 0; done; return 1; }

have clang++-15 clang++-16 clang++-17 clang++-18 clang++-19 || packages="$packages clang-19 libclang-rt-19-dev"
have riscv64-unknown-elf-as || packages="$packages binutils-riscv64-unknown-elf"
have ca65 || packages="$packages cc65"
have ccache || packages="$packages ccache"
have dot || packages="$packages graphviz"
have iverilog || packages="$packages iverilog"
ls /etc/OpenCL/vendors/*.icd >/dev/null 2>&1 || packages="$packages pocl-opencl-icd"
if [ "$(uname -m)" = x86_64 ]; then
  have qemu-aarch64 || packages="$packages qemu-user"
  have aarch64-linux-gnu-g++ || packages="$packages g++-aarch64-linux-gnu"
fi

[ -n "$packages" ] || exit 0
if [ "$(id -u)" = 0 ] && have apt-get; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $packages
else
  echo "For all the tests, install these Debian packages or their equivalents:$packages"
fi
