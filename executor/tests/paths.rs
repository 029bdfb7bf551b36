//! What a probe can do with a named path: switch it off, count and force its guards, and see which
//! others it meets.

use lockstep_executor::syntax::{Data, InputId, Message, StateId, Value, parse};
use lockstep_executor::{Bug, Guard, Instance, Loaded, Mark, Path, Paths, Probe, Settings};

#[derive(Default)]
struct Recorder {
    off: Paths,
    forced: Option<Guard>,
    taken: Paths,
    refusals: Vec<Guard>,
    pairs: Vec<(Path, Path)>,
}

impl Probe for Recorder {
    const WATCHES: bool = true;

    fn mark(&mut self, mark: Mark) {
        self.taken = self.taken.union(mark.path().into_iter().collect());
    }

    fn is_off(&self, path: Path) -> bool {
        self.off.contains(path)
    }

    fn forces(&self, guard: Guard) -> bool {
        self.forced == Some(guard)
    }

    fn refused(&mut self, guard: Guard) {
        self.refusals.push(guard);
    }

    fn met(&mut self, first: Path, second: Path) {
        self.pairs.push((first, second));
    }
}

/// Runs a handler, and returns what it leaves in `result` and what the probe has seen.
fn run(handler: &str, mut probe: Recorder) -> (f64, Recorder) {
    let declarations =
        "state result = 0; record R { v = 0 }; state xs: list of R; state ys: list of R";
    let program =
        parse(&format!("{declarations}; input go = message; on go {{ {handler} }}")).unwrap();
    let loaded = Loaded::with_probe(&program, &mut probe);
    let mut instance = Instance::with_probe(&loaded, Settings::default(), probe);
    assert_eq!(instance.send(&Message { input: InputId(0), fields: Vec::new() }).fault, None);
    let Data::Scalar(Value::Number(result)) = instance.state(StateId(0)) else {
        panic!("it is a number")
    };
    (result, std::mem::take(instance.probe_mut()))
}

const LEDGER: &str = "
    ys.append(R { v: 1000 }); xs.append(R { v: 1000 })
    for i in 0 .. 100 {
      let balance = xs.last.v
      if balance < ys[0].v { ys[0].v = balance }
      xs.append(R { v: balance - 1 })
    }
    result = ys[0].v";

#[test]
fn a_path_that_is_off_is_not_taken_and_changes_no_result() {
    let (result, all_on) = run(LEDGER, Recorder::default());
    assert_eq!(result, 901.0);
    assert!(all_on.taken.contains(Path::HandOn) && all_on.taken.contains(Path::FixedCell));
    let each = all_on.taken.iter().map(|path| Paths::NONE.with(path));
    for off in each.chain([Path::ALL.into_iter().collect()]) {
        let (result, seen) = run(LEDGER, Recorder { off, ..Recorder::default() });
        assert_eq!(result, 901.0, "{off:?}");
        assert_eq!(seen.taken.iter().find(|&path| off.contains(path)), None);
    }
}

#[test]
fn paths_that_meet_on_a_value_are_reported() {
    let (_, seen) = run(LEDGER, Recorder::default());
    assert!(seen.pairs.contains(&(Path::FixedCell, Path::HandOn)), "{:?}", seen.pairs);
    assert!(seen.pairs.iter().all(|(first, second)| first < second && second.is_in_planner()));
}

#[test]
fn a_guard_counts_its_refusals_and_forcing_it_is_its_bug() {
    let handler = "for i in 0 .. 100 { xs.append(R { v: i / 49 }) }; result = xs[49].v";
    let guard = Guard::DivisorIsPowerOfTwo;
    let (right, seen) = run(handler, Recorder::default());
    assert!(right == 1.0 && seen.refusals.contains(&guard));
    let (wrong, seen) = run(handler, Recorder { forced: Some(guard), ..Recorder::default() });
    assert!(wrong != 1.0 && !seen.refusals.contains(&guard));
    assert_eq!(guard.bug().and_then(Bug::path), Some(Path::DivideAsMultiply));
}

#[test]
fn a_guard_that_only_saves_time_can_be_overruled() {
    let handler = "for i in 0 .. 100 { if i % 2 == 0 { result = result + i % 7 } }";
    let (usual, seen) = run(handler, Recorder::default());
    let forced = Some(Guard::FewLanesInRegion).filter(|guard| guard.bug().is_none());
    let (overruled, seen_then) = run(handler, Recorder { forced, ..Recorder::default() });
    assert_eq!(usual, overruled);
    assert_eq!(
        [seen, seen_then].map(|seen| seen.taken.contains(Path::RegionPacked)),
        [false, true]
    );
}
