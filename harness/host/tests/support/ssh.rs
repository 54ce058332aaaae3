//! OpenSSH's own signing and verifying, to hold the program's against.

use super::scratch::Scratch;

/// Makes the keys `ours` and `theirs`, and the file `signers`, which allows the first as `ci`.
pub fn make_keys(scratch: &Scratch) {
    scratch.shell("for key in ours theirs; do ssh-keygen -q -t ed25519 -N '' -f $key; done");
    scratch.write("signers", &format!("ci {}", scratch.read("ours.pub")));
}

/// Whether `ssh-keygen` finds that a key in `signers` signed the folder `receipt`.
pub fn verifies(scratch: &Scratch) -> bool {
    let verify = "ssh-keygen -Y verify -f signers -I ci -n tenterhook \
        -s receipt/SHA256SUMS.sig <receipt/SHA256SUMS";
    scratch.try_shell(verify).succeeded()
}
