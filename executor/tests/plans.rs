//! Snapshots of the planner: `plans/PASS.txt` is what the passes make of `plans/PASS.aup`, a loop
//! that gives that pass something to do. `UPDATE_EXPECT=1 cargo test --test plans` rewrites them.

use std::path::Path;

use lockstep_executor::printed_plans;

fn check(pass: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/plans").join(pass);
    let source = std::fs::read_to_string(path.with_extension("aup")).unwrap();
    let plans = printed_plans(&lockstep_syntax::parse(&source).unwrap());
    let shown = plans.iter().map(|plan| {
        let (line, _) = plan.span.line_and_column(&source);
        format!("line {line}, {}:\n{}", plan.pass, plan.text)
    });
    expect_test::expect_file![path.with_extension("txt")]
        .assert_eq(&shown.collect::<Vec<_>>().join("\n"));
    assert!(plans.iter().any(|plan| plan.pass == pass), "`{pass}` has changed nothing");
}

macro_rules! passes {
    ($($pass:ident)*) => {$(
        #[test]
        fn $pass() {
            check(stringify!($pass));
        }
    )*};
}

passes!(extract counters cells serial variables keys updates flatten sums schedule stage);
