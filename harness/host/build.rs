//! Rebuilds the crate when a file that it embeds is added or changed.

fn main() {
    println!("cargo:rerun-if-changed=fixtures/builtin");
    println!("cargo:rerun-if-changed=fixtures/conformance");
    println!("cargo:rerun-if-changed=pins");
}
