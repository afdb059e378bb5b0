#!/usr/bin/env bash
# Builds the Tokio peer in the user's cache, unless it is there already, and installs nothing.
# Prints the program's path, then mimalloc's if this machine's packages include it.
set -euo pipefail
shopt -s inherit_errexit nullglob

sources="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)/tokio"
cache="${POLLEN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pollen}/peers"

say() { echo "provision_tokio: $*" >&2; }
die() {
  say "$@"
  exit 1
}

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

fetch_debian_crates() (
  local mirror packages
  read -r mirror _ < <(apt_sources | grep -E '/debian/? ') ||
    die "cargo cannot reach its registry, and apt has no Debian mirror to stand in for it"
  say "cargo cannot reach its registry; taking Tokio from Debian sid"
  private_apt "$cache/apt" <<<"$mirror sid main"
  mapfile -t packages < <(apt-get -c apt.conf --simulate --no-install-recommends \
    install librust-tokio-dev | awk '$1 == "Inst" && $2 ~ /^librust-/ { print $2 }')
  ((${#packages[@]})) || die "Debian sid has no installable librust-tokio-dev"
  unpack "$cache/crates" "${packages[@]}"
)

# From this machine's own suite, so that it suits this machine's C library.
fetch_mimalloc() (
  local suites package
  command -v apt-get >/dev/null && suites="$(apt_sources)" || return 0
  private_apt "$cache/apt" <<<"$suites"
  package="$(apt-cache -c apt.conf pkgnames libmimalloc | grep -Em1 '^libmimalloc[0-9.]+$')" ||
    return 0
  unpack "$cache/mimalloc" "$package"
)

build() (
  local offline=()
  command -v cargo >/dev/null || die "the Tokio peer needs cargo on PATH: install Rust"
  # A copy, because cargo writes Cargo.lock beside the manifest.
  rm -rf "$cache/tokio/src"
  mkdir -p "$cache/tokio"
  cp -RL "$sources/Cargo.toml" "$sources/src" "$cache/tokio"
  cd "$cache/tokio"
  if [[ ! -d "$cache/crates" ]] &&
    ! cargo fetch --config net.retry=0 --config http.timeout=10 2>/dev/null; then
    fetch_debian_crates
  fi
  if [[ -d "$cache/crates" ]]; then
    offline=(--offline --config 'source.crates-io.replace-with="debian"'
      --config "source.debian.directory=\"$cache/crates/usr/share/cargo/registry\"")
  fi
  cargo build --release --target-dir target "${offline[@]}" >&2
  cp target/release/tokio-peer "$1.new"
  mv "$1.new" "$1"
)

mkdir -p "$cache"
exec 9>"$cache/lock"
flock 9
program="$cache/tokio-peer-$(cat "$sources/Cargo.toml" "$sources"/src/*.rs | sha256sum | cut -c1-12)"
[[ -x "$program" ]] || build "$program"
[[ -d "$cache/mimalloc" ]] || fetch_mimalloc
rm -rf "$cache/apt"

echo "$program"
for library in "$cache"/mimalloc/usr/lib/*/libmimalloc.so.?; do echo "$library"; done
