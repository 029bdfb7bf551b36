//! Lists keep their time and memory in proportion, whatever the keys and however events end.
//!
//! The costly steps are counted by their marks, so no test here reads a clock.

use lockstep_executor::syntax::{
    Data, FaultKind, InputId, Limits, Message, Rows, StateId, Value, ViewId, parse,
};
use lockstep_executor::{Instance, Loaded, Mark, Probe, Settings};

struct Counts(Vec<usize>);

impl Probe for Counts {
    const WATCHES: bool = false;

    fn mark(&mut self, mark: Mark) {
        self.0[mark as usize] += 1;
    }
}

fn load(declarations: &str) -> Loaded {
    let lists = "record R { k = 0, v = 0 }; state found = 0; state xs: list of R by k";
    Loaded::new(&parse(&format!("{lists}\n{declarations}")).unwrap())
}

fn start(loaded: &Loaded) -> Instance<'_, Counts> {
    Instance::with_probe(loaded, Settings::default(), Counts(vec![0; Mark::ALL.len()]))
}

fn send(instance: &mut Instance<Counts>, input: u32, fields: Vec<Data>) -> Option<FaultKind> {
    let outcome = instance.send(&Message { input: InputId(input), fields });
    assert_eq!(instance.verify_lists(), Ok(()));
    outcome.fault.map(|fault| fault.kind)
}

fn hits(instance: &Instance<Counts>, marks: &[Mark]) -> usize {
    marks.iter().map(|&mark| instance.probe().0[mark as usize]).sum()
}

/// The 4-byte key that the index's hash turns into `hash`.
fn key_with_hash(hash: u32) -> f64 {
    // Newton's iteration doubles the right bits of an odd number's inverse at each step.
    let inverse = |odd: u32| {
        (0..4).fold(odd, |x: u32, _| x.wrapping_mul(2u32.wrapping_sub(odd.wrapping_mul(x))))
    };
    let mixed = hash.wrapping_mul(inverse(0x85EB_CA6B));
    (mixed ^ mixed >> 15 ^ mixed >> 30).wrapping_mul(inverse(0x9E37_79B1)).cast_signed().into()
}

#[test]
fn keys_that_share_a_home_go_in_a_tree() {
    let loaded = load(
        "input go = message { rows: list of R }
         on go {
           for row in go.rows where row.position % 2 == 0 { xs.add(R { k: row.k }) }
           found = count(row in go.rows where xs.has(row.k))
         }",
    );
    let mut instance = start(&loaded);
    let cells = (0..4000).flat_map(|hash| [key_with_hash(hash), 0.0]).map(Value::Number).collect();
    assert_eq!(send(&mut instance, 0, vec![Data::Rows(Rows { fields: 2, cells })]), None);
    assert_eq!(instance.state(StateId(0)), Data::Scalar(Value::Number(2000.0)));
    assert_eq!(hits(&instance, &[Mark::IndexTree]), 1);
}

#[test]
fn events_that_fault_early_do_not_each_pay_for_the_whole_list() {
    let whole_list = [Mark::Sort, Mark::Ranks, Mark::IndexDirect, Mark::IndexHashed];
    for (keys, handler) in [
        ("i * 2", "xs.add(R { k: 1 }); for x in xs { require x.v > 0 }"),
        ("i * 7919 % 5000 * 2", "xs.add(R { k: 1e9 }); require false"),
    ] {
        let loaded = load(&format!(
            "input fill = message; on fill {{ for i in 0 .. 5000 {{ xs.add(R {{ k: {keys} }}) }} }}
             input go = message; on go {{ {handler} }}"
        ));
        let mut instance = start(&loaded);
        assert_eq!(send(&mut instance, 0, Vec::new()), None);
        let before = hits(&instance, &whole_list);
        for _ in 0..50 {
            assert_eq!(send(&mut instance, 1, Vec::new()), Some(FaultKind::Limit));
        }
        assert!(hits(&instance, &whole_list) - before <= 4, "{handler}");
    }
}

#[test]
fn views_that_fault_early_do_not_each_sort() {
    let loaded = load(
        "input fill = message; on fill { for i in 0 .. 5000 { xs.add(R { k: i * 2 }) } }
         input go = message; on go { found = found + 2; xs.add(R { k: found + 1 }) }
         view ratio = sum(1 / x.v for x in xs)",
    );
    let mut instance = start(&loaded);
    send(&mut instance, 0, Vec::new());
    for _ in 0..50 {
        assert_eq!(send(&mut instance, 1, Vec::new()), None);
        assert_eq!(instance.view(ViewId(0)).unwrap_err().kind, FaultKind::Divide);
    }
    assert_eq!(hits(&instance, &[Mark::Sort]), 1);
}

#[test]
fn items_that_are_rolled_back_or_removed_give_their_room_back() {
    let loaded = load(
        "input grow = message { n: number }
         on grow { for i in 0 .. grow.n { xs.add(R { k: i, v: 0.5 }) } }
         input empty = message; on empty { while xs.count > 0 { xs.remove(xs.last) } }",
    );
    let mut instance = start(&loaded);
    instance.set_limits(Limits { memory: 50_000, ..Limits::default() });
    let count = |n| vec![Data::Scalar(Value::Number(n))];
    assert_eq!(send(&mut instance, 0, count(1e9)), Some(FaultKind::Memory));
    assert_eq!(hits(&instance, &[Mark::Shrink]), 2, "one for each column");
    assert_eq!(send(&mut instance, 0, count(2e4)), None);
    assert_eq!(hits(&instance, &[Mark::Shrink]), 2);
    assert_eq!(send(&mut instance, 1, Vec::new()), None);
    assert_eq!(hits(&instance, &[Mark::Shrink]), 4);
}
