//! The names of the programs that a toolbox looks for.

use tenterhook_core::verdict::is_part_of;

use crate::sandbox::options::Tools;

/// The machine's full toolbox takes each of these that it has. The pinned layers have them all.
const USUAL: &str = "\
    bash dash [ arch awk b2sum base32 base64 basename bc bunzip2 bzip2 cat chgrp chmod chown \
    cksum cmp column comm cp csplit curl cut date dd df diff diff3 dirname du echo egrep env \
    envsubst expand expr factor false fgrep find flock fmt fold free gawk getconf getent getopt \
    grep groups gunzip gzip head hexdump hostname iconv id install join kill link ln locale \
    logname ls mawk md5sum mkdir mkfifo mktemp mv nice nl nohup nproc numfmt od paste patch \
    pgrep pkill pr printenv printf ps pwd readlink realpath rev rm rmdir sed seq setsid sha1sum \
    sha224sum sha256sum sha384sum sha512sum shasum shuf sleep sort split stat stty sum sync tac \
    tail tar tee test timeout touch tput tr true truncate tsort tty uname unexpand uniq unlink \
    unxz unzip uptime uuidgen wc which whoami xargs xxd xz yes zcat \
    git jq perl python3 python node npm npx";

/// Whether a full toolbox has this program unasked, where the machine does.
pub fn is_usual_tool(program: &str) -> bool {
    usual_tools().any(|usual| usual == program)
}

pub fn usual_tools<'a>() -> impl Iterator<Item = &'a str> {
    USUAL.split_whitespace().chain(["sh"])
}

/// The programs that a toolbox with these options looks for, besides `sh`.
pub fn wanted(tools: &Tools) -> Vec<&str> {
    let mut names = Vec::new();
    if tools.full {
        names.extend(USUAL.split_whitespace());
    }
    names.extend(tools.extra.iter().map(String::as_str));
    names.retain(|name| !is_left_out(name, tools));
    names
}

/// Whether the options leave this program out, by its own name or along with another.
pub fn is_left_out(name: &str, tools: &Tools) -> bool {
    let mut without = tools.without.iter();
    without.any(|left_out| left_out == name || is_part_of(name, left_out))
}
