//! A crate's top-level modules stand in layers: none names another that leads back to it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The source folders that are held to this, from the repository's root.
const CRATES: [&str; 2] = ["executor/src", "fuzz/harness/src"];

type Graph = BTreeMap<String, BTreeSet<String>>;

/// The words and signs of Rust text, without its comments.
fn tokens(text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let code = text.lines().flat_map(|line| line.split("//").next());
    let pieces = code.flat_map(|line| line.split_inclusive(move |c| !is_word(c)));
    let halves = pieces.flat_map(|piece| {
        <[&str; 2]>::from(piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len()))
    });
    halves.filter(|token| !token.trim().is_empty() && *token != ":").collect()
}

/// The first name of each path in what follows a `crate::`, which may be a group in braces.
fn heads<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
    let (mut heads, mut depth, mut before) = (Vec::new(), 0, "");
    for &token in tokens {
        match token {
            "{" => depth += 1,
            "}" => depth -= 1,
            name if depth == 0 || depth == 1 && ["{", ","].contains(&before) => heads.push(name),
            _ => {}
        }
        if depth <= 0 {
            break;
        }
        before = token;
    }
    heads
}

/// The modules that each names, directly or through what `lib.rs` exports.
fn graph(source: &Path) -> Graph {
    let lib = std::fs::read_to_string(source.join("lib.rs")).unwrap();
    let mut homes = BTreeMap::new();
    for item in tokens(&lib).split(|&token| token == ";") {
        if let ["pub", "use", "self", module, names @ ..] | ["pub", "use", module, names @ ..] =
            item
        {
            homes.extend(heads(names).into_iter().map(|name| (name, *module)));
        }
    }
    let mut graph = Graph::new();
    for file in walkdir::WalkDir::new(source).into_iter().map(|file| file.unwrap().into_path()) {
        if file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let top = Path::new(file.strip_prefix(source).unwrap().iter().next().unwrap());
        let module = top.file_stem().unwrap().to_str().unwrap();
        let text = std::fs::read_to_string(&file).unwrap();
        // A module's tests may use what stands above it.
        let tokens = tokens(text.split("#[cfg(test)]\nmod tests {").next().unwrap());
        let starts = (0..tokens.len()).filter(|&at| tokens[at] == "crate");
        let named = starts.flat_map(|at| heads(&tokens[at + 1..]));
        let named = named.map(|name| *homes.get(name).unwrap_or(&name));
        let others = named.filter(|&name| name != module).map(str::to_owned);
        graph.entry(module.to_owned()).or_default().extend(others);
    }
    graph
}

/// What is left once the modules that are on no cycle, nor between two, have been peeled off.
fn knot(mut graph: Graph) -> Graph {
    loop {
        let before = graph.clone();
        let is_named = |module: &String| before.values().any(|named| named.contains(module));
        graph.values_mut().for_each(|named| named.retain(|name| before.contains_key(name)));
        graph.retain(|module, named| !named.is_empty() && is_named(module));
        if graph == before {
            return graph;
        }
    }
}

#[test]
fn modules_form_no_cycle() {
    for source in CRATES {
        let graph = graph(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(source));
        assert!(graph.values().flatten().any(|name| graph.contains_key(name)), "{source}");
        assert_eq!(knot(graph), Graph::new(), "these modules of {source} name each other");
    }
}

#[test]
fn a_cycle_through_a_group_or_an_export_is_seen() {
    let source = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("lib.rs", "mod a; mod b; mod c; pub use a::{Other, Thing};"),
        ("a.rs", "use crate::{b::{c, d}, e}; // crate::c"),
        ("b.rs", "pub(crate) fn f() -> crate::Thing { }"),
        ("c.rs", "use crate::a::Thing;"),
    ] {
        std::fs::write(source.path().join(name), text).unwrap();
    }
    assert!(knot(graph(source.path())).keys().eq(["a", "b"]));
}
