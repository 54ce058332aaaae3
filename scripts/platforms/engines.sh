# shellcheck shell=bash
# What the parts that start a container engine share. They source it, and run as root on Debian.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

part=${0##*/}
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
# What the part installs, which is kept between runs.
installed=$target/tmp/platforms/$part
export TENTERHOOK_CACHE=${TENTERHOOK_CACHE:-$target/tmp/cache}

# A socket's path must be short, so this is not under the checkout.
scratch=$(mktemp -d /tmp/tenterhook-engine.XXXXXX)
# The ids of the servers that run, the latest first.
servers=()

fail() {
  echo "$part: $1" >&2
  exit 1
}

clean_up() {
  local server
  for server in "${servers[@]}"; do
    kill "$server" 2>/dev/null || true
    wait "$server" || true
  done
  rm -rf "$scratch"
}
trap clean_up EXIT

debian_mirror() {
  # shellcheck disable=SC2016 # The variable is apt's.
  apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p
}

# Unpacks packages of a Debian suite, with all that they need, into $installed/root. No install
# script runs, and the machine's own packages stay as they are.
#
#   unpack_debian SUITE PACKAGE...
unpack_debian() {
  local suite=$1 packages=("${@:2}") apt=$installed/apt mirror archive
  grep -qsxF "$*" "$installed/unpacked" && return
  mirror=${TENTERHOOK_DEBIAN_MIRROR:-$(debian_mirror)} ||
    fail "apt names no Debian mirror; set TENTERHOOK_DEBIAN_MIRROR"

  rm -rf "$installed"
  mkdir -p "$apt/lists/partial" "$apt/archives/partial" "$installed/root"
  touch "$apt/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
    >"$apt/sources.list"
  local options=(
    -qq -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State=$apt" -o "Dir::State::status=$apt/status" -o "Dir::Cache=$apt"
    -o APT::Sandbox::User=root
  )
  apt-get "${options[@]}" update --error-on=any
  apt-get "${options[@]}" install -y --download-only --no-install-recommends "${packages[@]}"
  for archive in "$apt"/archives/*.deb; do
    dpkg-deb --extract "$archive" "$installed/root"
  done
  rm -rf "$apt"
  echo "$*" >"$installed/unpacked"
}

# Starts an unpacked program, and waits until it has made its socket.
#
# It needs the libraries of its own suite, so it gets a mount namespace in which the unpacked /usr
# is in place of the machine's, and the unpacked /etc fills in the machine's. With a /run and a
# /var/lib of its own, it meets no other engine.
#
#   serve SOCKET COMMAND...
serve() {
  local socket=$1 log=$1.log deadline=$((SECONDS + 120))
  mkdir -p "$scratch/home"
  # shellcheck disable=SC2016 # The inner shell expands these.
  env -i PATH=/usr/sbin:/usr/bin HOME="$scratch/home" unshare --mount sh -ec '
    mount -t tmpfs tmpfs /run
    mount -t tmpfs tmpfs /var/lib
    mount -t overlay -o "lowerdir=/etc:$0/etc" overlay /etc
    mount --bind "$0/usr" /usr
    exec "$@"' "$installed/root" "${@:2}" >"$log" 2>&1 </dev/null &
  servers=("$!" "${servers[@]}")
  until [ -S "$socket" ]; do
    if ! kill -0 "${servers[0]}" 2>/dev/null || [ $SECONDS -ge $deadline ]; then
      cat "$log" >&2
      fail "$2 did not start; its log is above"
    fi
    sleep 0.2
  done
}

# Starts the unpacked Docker on a socket, with no network of its own.
#
#   serve_docker SOCKET [OPTION...]
serve_docker() {
  local state=$scratch/docker
  # New installations keep their images in containerd.
  echo '{ "features": { "containerd-snapshotter": true } }' >"$scratch/daemon.json"
  serve "$1" dockerd --config-file "$scratch/daemon.json" --host "unix://$1" \
    --data-root "$state/data" --exec-root "$state/exec" --pidfile "$scratch/docker.pid" \
    --bridge=none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false "${@:2}"
}

# Runs the lifecycle and a plugin's check on the engine at a socket.
test_engine() {
  local tenterhook=$target/debug/tenterhook
  cargo build --workspace --locked --bins
  export DOCKER_HOST=unix://$1
  "$tenterhook" doctor --sandbox docker
  "$tenterhook" run lifecycle --sandbox docker --out "$scratch/lifecycle"
  "$tenterhook" check examples/careful --sandbox docker --out "$scratch/careful"
  echo "$part: passed"
}
