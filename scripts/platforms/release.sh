# shellcheck shell=bash disable=SC2154 # engines.sh sets the variables.
# What the parts that try a release share. They source it.

# Before engines.sh leaves the caller's folder.
release=${TENTERHOOK_RELEASE:+$(realpath -m "$TENTERHOOK_RELEASE")}

# shellcheck source=scripts/platforms/engines.sh
source "$(dirname "${BASH_SOURCE[0]}")/engines.sh"

# Sets `release` to the folder of a release of these targets: the caller's, or a new one.
obtain_release() {
  if [ -z "$release" ]; then
    release=$scratch/release
    scripts/release "$release" "$@"
  fi
  (cd "$release" && sha256sum --check --quiet SHA256SUMS)
}

# unpack_release TARGET FOLDER
unpack_release() {
  local archives=("$release"/tenterhook-*-"$1".*) unpacked=$scratch/unpacked
  local format=tarfile
  [[ ${archives[0]} != *.zip ]] || format=zipfile
  [ -f "${archives[0]}" ] || fail "$release has no archive for $1"
  python3 -m $format --extract "${archives[0]}" "$unpacked"
  mv "$unpacked"/* "$2"
}

# Prints the path of the default client's npm archive for a platform. tenterhook verifies it.
client_archive() {
  local pins=(pins/claude-code-*-"$1".toml) package folder
  package=$(sed -n 's/^package = "\(.*\)"$/\1/p' "${pins[-1]}")
  folder=$target/tmp/platforms/clients/$package
  if [ ! -f "$folder/client.tgz" ]; then
    mkdir -p "$folder"
    (cd "$folder" && mv "$(npm pack --silent --ignore-scripts "$package")" client.tgz) || return
  fi
  echo "$folder/client.tgz"
}

# Runs a command with a cleared environment, and with the /usr of an unpacked suite in place of the
# machine's. It replaces the calling shell, so that a caller can signal the command itself.
#
#   exec_in_suite ROOT [NAME=VALUE...] COMMAND...
exec_in_suite() {
  # shellcheck disable=SC2016 # The inner shell expands these.
  exec env -i PATH=/usr/sbin:/usr/bin HOME="$scratch" LANG=C.UTF-8 unshare --mount sh -ec '
    mount --bind "$0/usr" /usr
    exec env "$@"' "$@"
}
