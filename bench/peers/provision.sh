#!/usr/bin/env bash
# Usage: bench/peers/provision.sh tokio|asio|mimalloc
#
# Puts a peer's program, or mimalloc's library, in the user's cache unless it is there already, and
# prints its path. Prints nothing for mimalloc if this machine's packages lack it.
set -euo pipefail
shopt -s inherit_errexit nullglob

asio_version=1.36.0

# In Bazel's runfiles this script is a link into the checkout.
peers="$(dirname "$(realpath "${BASH_SOURCE[0]}")")"
root="${peers%/bench/peers}"
cache="$(realpath -ms "${POLLEN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pollen}")/peers"

say() { echo "provision: $*" >&2; }
die() {
  say "$@"
  exit 1
}

digest() { cat "$@" | sha256sum | cut -c1-12; }

# Prints "MIRROR SUITE COMPONENT" for each part of the distribution that this machine's apt uses.
apt_sources() {
  # shellcheck disable=SC2016  # apt expands these.
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Identifier: Packages' | grep -E '/(debian|ubuntu)/? [a-z]+ ' | awk '!seen[$0]++'
}

# private_apt DIR: points apt at the sources on stdin, with all its state in DIR, and enters DIR.
private_apt() {
  rm -rf "$1"
  mkdir -p "$1"/{lists/partial,cache/archives/partial,none}
  cd "$1"
  sed 's/^/deb /' >sources.list
  : >status
  cat >apt.conf <<EOF
Dir::Etc::SourceList "$1/sources.list";
Dir::Etc::SourceParts "$1/none";
Dir::State::Lists "$1/lists";
Dir::State::Status "$1/status";
Dir::Cache "$1/cache";
APT::Sandbox::User "$(id -un)";
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
EOF
  apt-get -c apt.conf -qq update >&2
}

# unpack OUT PACKAGE...: after private_apt, unpacks the packages and renames their tree to OUT.
unpack() {
  apt-get -c apt.conf -qq download "${@:2}" >&2
  for deb in *.deb; do dpkg -x "$deb" root; done
  mv root "$1"
}

# Prints Debian's package for each dependency of the Tokio peer.
debian_crates() {
  sed -En '/^\[dependencies]/,/^$/ s/^([a-z-]+) = .*/librust-\1-dev/p' "$peers/tokio/Cargo.toml"
}

# fetch_debian_crates OUT
fetch_debian_crates() (
  local mirror wanted packages
  read -r mirror _ < <(apt_sources | grep -E '/debian/? ') ||
    die "cargo cannot reach its registry, and apt has no Debian mirror to stand in for it"
  say "cargo cannot reach its registry; taking Tokio from Debian sid"
  private_apt "$scratch/apt" <<<"$mirror sid main"
  mapfile -t wanted < <(debian_crates)
  mapfile -t packages < <(apt-get -c apt.conf --simulate --no-install-recommends \
    install "${wanted[@]}" | awk '$1 == "Inst" && $2 ~ /^librust-/ { print $2 }')
  ((${#packages[@]})) || die "Debian sid cannot install ${wanted[*]}"
  unpack "$1" "${packages[@]}"
)

# From this machine's own suite, so that it suits this machine's C library.
fetch_mimalloc() (
  local suites package
  command -v apt-get >/dev/null && suites="$(apt_sources)" || return 0
  private_apt "$scratch/apt" <<<"$suites"
  package="$(apt-cache -c apt.conf pkgnames libmimalloc | grep -Em1 '^libmimalloc[0-9.]+$')" ||
    return 0
  unpack "$cache/mimalloc" "$package"
)

# build_tokio OUT
build_tokio() (
  local crates offline=()
  command -v cargo >/dev/null || die "the Tokio peer needs cargo on PATH: install Rust"
  crates="$cache/crates-$(debian_crates | digest -)"
  # A copy, because cargo writes Cargo.lock beside the manifest.
  rm -rf "$cache"/tokio/{src,Cargo.lock}
  mkdir -p "$cache/tokio"
  cp -R "$peers"/tokio/{src,Cargo.toml} "$cache/tokio"
  cd "$cache/tokio"
  if [[ ! -d "$crates" ]] &&
    ! cargo fetch --config net.retry=0 --config http.timeout=10 2>/dev/null; then
    fetch_debian_crates "$crates"
  fi
  if [[ -d "$crates" ]]; then
    offline=(--offline --config 'source.crates-io.replace-with="debian"'
      --config "source.debian.directory=\"$crates/usr/share/cargo/registry\"")
  fi
  cargo build --release --target-dir target "${offline[@]}" >&2
  cp target/release/tokio-peer "$1"
)

# fetch_asio OUT: Asio is only headers, so it needs none of its package's dependencies.
fetch_asio() {
  local conda
  conda="$(type -P micromamba || type -P mamba || type -P conda)" ||
    die "the Asio peer needs micromamba, mamba or conda on PATH"
  rm -rf "$1.new"
  MAMBA_ROOT_PREFIX="${cache%/peers}/mamba" "$conda" create --yes --quiet --prefix "$1.new" \
    --no-deps --override-channels --channel conda-forge "asio=$asio_version" >&2
  mv "$1.new" "$1"
}

# build_asio OUT: with the toolchain's OpenSSL, which Pollen uses too.
build_asio() {
  local toolchain asio="$cache/asio-$asio_version"
  [[ -d "$asio" ]] || fetch_asio "$asio"
  toolchain="$(POLLEN_OFFLINE=1 "$root/tools/bazel" --print-env)"
  say "building the Asio peer"
  ln -s "$root" "$scratch/pollen"
  "$toolchain/bin/clang++-21" -std=c++20 -O3 -DNDEBUG -flto -fuse-ld=lld -pthread -Wall -Wextra \
    -iquote "$scratch" -isystem "$asio/include" -L"$toolchain/lib" -Wl,-rpath,"$toolchain/lib" \
    -isystem "$toolchain/include" "$peers"/asio_*.cc -lssl -lcrypto -o "$1" >&2
}

# program PEER INPUT...: prints the path of the peer as built from these files.
program() {
  local path
  path="$cache/$1-peer-$(digest "${@:2}")"
  if [[ ! -x "$path" ]]; then
    "build_$1" "$path.new"
    mv "$path.new" "$path"
  fi
  echo "$path"
}

mkdir -p "$cache"
exec 9>"$cache/lock"
flock 9
scratch="$(mktemp -d "$cache/scratch.XXXXXX")"
trap 'rm -rf "$scratch"' EXIT

case "$*" in
  tokio) program tokio "$peers"/tokio/{Cargo.toml,src/*.rs} ;;
  asio)
    program asio "$peers"/{asio_*,provision.sh} "$root"/bench/{payload,worker_protocol}.h \
      "$root/tools/offline/packages.txt"
    ;;
  mimalloc)
    [[ -d "$cache/mimalloc" ]] || fetch_mimalloc
    for library in "$cache"/mimalloc/usr/lib/*/libmimalloc.so.?; do echo "$library"; done
    ;;
  *) die "usage: bench/peers/provision.sh tokio|asio|mimalloc" ;;
esac
