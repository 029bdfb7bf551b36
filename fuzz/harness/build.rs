//! The cases under `donors` are built into the library, so a change to them must rebuild it.

fn main() {
    println!("cargo::rerun-if-changed=donors");
}
