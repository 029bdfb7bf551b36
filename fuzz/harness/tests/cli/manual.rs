//! Runs the examples of the manual.
//!
//! A page's `console` blocks run in order in one folder, which has links to the repository's own.
//! Each line under a `$` line must appear in that command's output, in order; `…` stands for any text.

use crate::{Folder, Ran, repository};

const PAGES: [&str; 6] = [
    "README.md",
    "docs/architecture.md",
    "docs/command-line.md",
    "docs/engines.md",
    "docs/extending.md",
    "docs/harness.md",
];

fn matches(pattern: &str, line: &str) -> bool {
    match pattern.split_once('…') {
        None => pattern == line,
        Some((start, rest)) => line.strip_prefix(start).is_some_and(|line| {
            (0..=line.len()).filter_map(|at| line.get(at..)).any(|tail| matches(rest, tail))
        }),
    }
}

#[test]
fn the_examples_do_what_they_show() {
    for page in PAGES {
        let (text, folder) =
            (std::fs::read_to_string(repository().join(page)).unwrap(), Folder::new());
        for name in ["fixed-sources", "fuzz", "seeds"] {
            std::os::unix::fs::symlink(repository().join(name), folder.path(name)).unwrap();
        }
        let blocks = text.split("```console").skip(1).filter_map(|rest| rest.split("```").next());
        let examples: Vec<&str> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
        assert!(!examples.is_empty(), "{page} has no example");
        for example in examples {
            let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
            let ran = Ran::from(folder.shell(&format!("exec 2>&1; {command}")).output().unwrap());
            assert!(matches!(ran.status, Some(0 | 1)), "{page}: {command}\n{}", ran.out);
            let mut lines = ran.out.lines();
            for pattern in shown.lines() {
                assert!(
                    lines.any(|line| matches(pattern, line)),
                    "{page}: {command}\nlacks: {pattern}\n{}",
                    ran.out
                );
            }
        }
    }
}

#[test]
fn the_language_manuals_cases_pass() {
    let (text, folder) =
        (std::fs::read_to_string(repository().join("docs/language.md")).unwrap(), Folder::new());
    let cases: Vec<_> =
        text.split("```aup").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!cases.is_empty());
    for case in cases {
        folder.write("example.aup", case);
        folder.run(0, "lockstep check example.aup");
    }
}
