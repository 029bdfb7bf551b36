//! The design's bounds on memory, measured through the public API with a counting allocator.
//!
//! Counts are kept per thread, so the tests may run side by side.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Barrier;
use std::thread;

use lockstep_executor::syntax::{Data, FaultKind, InputId, Message, StateId, Value, parse};
use lockstep_executor::{
    Instance, LANE_BUFFER_BYTES, Loaded, MAX_LANES, Outcome, Select, Settings, Way,
};

/// What a thread may hold beside its lane buffers: the log of accesses, and the slots.
const BESIDE_BUFFERS: usize = 192 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Allocated {
    calls: usize,
    bytes: usize,
    largest: usize,
}

thread_local! {
    static ALLOCATED: Cell<Allocated> = const { Cell::new(Allocated { calls: 0, bytes: 0, largest: 0 }) };
}

struct Counting;

// SAFETY: every call goes on to the system's allocator, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (Allocated { calls, bytes, largest }, size) = (ALLOCATED.get(), layout.size());
        ALLOCATED.set(Allocated {
            calls: calls + 1,
            bytes: bytes + size,
            largest: largest.max(size),
        });
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `alloc` got the block from there.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const FILL: InputId = InputId(0);
const GO: InputId = InputId(1);

/// A program whose `fill` puts `n` items in three lists, and whose `go` runs `handler`.
fn load(handler: &str) -> Loaded {
    let source = format!(
        "state x = 1; state y = 0
         record R {{ k = 0, v = 0 }}
         state xs: list of R; state dense: list of R by k; state sparse: list of R by k
         input fill = message {{ n: u32 }}; input go = message {{ n: u32 }}
         on fill {{
           for i in 0 .. fill.n {{
             xs.append(R {{ k: i, v: i * 7919 % 100000 }})
             dense.add(R {{ k: i, v: 100000 }})
             sparse.add(R {{ k: i * 1009, v: 100000 }})
           }}
         }}
         on go {{ {handler} }}"
    );
    Loaded::new(&parse(&source).unwrap())
}

/// Sends an event, and counts what it allocates.
fn send(instance: &mut Instance, input: InputId, n: u32) -> (Outcome, Allocated) {
    let message = Message { input, fields: vec![Data::Scalar(Value::Number(n.into()))] };
    ALLOCATED.take();
    (instance.send(&message), ALLOCATED.take())
}

fn states(instance: &Instance) -> Vec<Data> {
    (0..5).map(|state| instance.state(StateId(state))).collect()
}

/// One loop of each shape, on lists of 1,000 items.
const SHAPES: [&str; 9] = [
    "for i in 0 .. go.n { x = x + i % 7; y = max(y, i / 3) }",
    "for i in 0 .. go.n { if i % 16 == 0 { y = y + xs[i % 1000].v / 3 } }",
    "for i in 0 .. go.n { x = x * 48271 % 2147483647; y = y + sparse[x % 1000 * 1009].v }",
    "for i in 0 .. go.n { let t = x; x = floor(y + i * i / 7) % 1000; y = t * x % 977 }",
    "for i in 0 .. go.n { let r = i % 100; while r > 1 { r = r / 3; y = y + 1 } }",
    "for i in 0 .. go.n { y = y + sum(r.v for r in dense[i % 990 .. i % 990 + i % 5]) }",
    "for i in 0 .. go.n { dense[i * 7 % 1000].v = dense[i * 7 % 1000].v + 1 }",
    "for j in 0 .. go.n / 1000 { for r in xs { if r.v > j { r.v = (r.v + j) % 100000 } } }",
    "for i in 0 .. go.n { xs[i % 500].v = xs[500 + i * 7 % 500].v }",
];

/// A loop that holds so many values at once.
fn wide_loop(values: usize) -> String {
    let lets: String = (0..values).map(|at| format!("let a{at} = i / {}\n", 2 * at + 3)).collect();
    let fold = |op| (0..values).map(|at| format!("a{at}")).collect::<Vec<_>>().join(op);
    let products: Vec<_> = (0..values).map(|at| format!("a{at} * all")).collect();
    let (all, total) = (fold(" + "), products.join(" + "));
    format!("for i in 0 .. go.n {{ {lets} let all = {all}\n y = y + ({total}) }}")
}

#[test]
fn a_threads_lane_buffers_are_at_most_256_kib() {
    let wide = [20, 50, 500].map(wide_loop);
    let loops = SHAPES[..4].iter().copied().chain(wide.iter().map(String::as_str));
    for handler in loops {
        let loaded = load(handler);
        let mut instance = Instance::new(&loaded, Settings::default());
        // The lists' indexes are built here, and a fresh thread has only its own to allocate.
        send(&mut instance, FILL, 1000);
        send(&mut instance, GO, 10_000);
        let (outcome, allocated) =
            thread::scope(|scope| scope.spawn(|| send(&mut instance, GO, 10_000)).join().unwrap());
        assert!(allocated.largest <= 256 << 10, "{allocated:?} for {handler}");
        assert!(allocated.bytes <= (256 << 10) + BESIDE_BUFFERS, "{allocated:?} for {handler}");
        // A loop whose values cannot all have buffers must stay within the bound by other means.
        if handler != wide[2] {
            assert!(outcome.batched > 9000, "{outcome:?} for {handler}");
            assert_eq!(allocated.largest, LANE_BUFFER_BYTES);
        }
    }
}

#[test]
fn allocations_do_not_grow_with_the_number_of_batches() {
    for (handler, select) in SHAPES.into_iter().flat_map(|it| Select::ALL.map(|mode| (it, mode))) {
        let loaded = load(handler);
        let mut instance = Instance::new(&loaded, Settings { select, ..Settings::default() });
        send(&mut instance, FILL, 1000);
        send(&mut instance, GO, 200_000);
        let (short, few) = send(&mut instance, GO, 10_000);
        let (long, many) = send(&mut instance, GO, 200_000);
        assert_eq!(long.fault, None);
        assert!(long.batched * 10 >= long.work * 9, "{long:?} for {handler}");
        assert!(long.batches >= 10 * short.batches, "{short:?}, then {long:?} for {handler}");
        assert!(many.calls <= few.calls, "{few:?}, then {many:?} for {handler}");
        let needs_undo_records = handler.contains(".v = ");
        assert!(needs_undo_records || many.calls == 0, "{many:?} for {handler}");
    }
}

#[test]
fn appends_allocate_only_as_the_list_doubles() {
    let loaded = load(
        "let own: list of R
         for i in 0 .. go.n { own.append(R { v: i }); if i % 3 == 0 { own.append(R { k: i }) } }
         y = own.count",
    );
    let mut instance = Instance::new(&loaded, Settings::default());
    let (outcome, allocated) = send(&mut instance, GO, 1_000_000);
    assert!(outcome.batches >= 900 && allocated.calls < 100, "{outcome:?}, {allocated:?}");
}

#[test]
fn two_threads_share_one_loaded_program() {
    let loaded = load(&SHAPES.join("\n"));
    let run = |way, n, start: &Barrier| {
        let mut instance = Instance::new(&loaded, Settings { way, ..Settings::default() });
        send(&mut instance, FILL, 1000);
        start.wait();
        for _ in 0..5 {
            let (outcome, _) = send(&mut instance, GO, n);
            assert_eq!((outcome.fault, outcome.batches > 0), (None, way == Way::Batches));
        }
        states(&instance)
    };
    // The threads have different data, so that anything which leaked between them would show.
    let (sizes, both) = ([20_000, 21_000], Barrier::new(2));
    let together = thread::scope(|scope| {
        let (run, both) = (&run, &both);
        sizes.map(|n| scope.spawn(move || run(Way::Batches, n, both))).map(|it| it.join().unwrap())
    });
    assert_eq!(together, sizes.map(|n| run(Way::Rounds, n, &Barrier::new(1))));
}

#[test]
fn a_small_event_on_a_large_list_saves_little() {
    let loaded = load(
        "xs[go.n].v = xs[go.n].v + 1
         for i in 0 .. 300 { dense[500000 + i].v = dense[500000 + i].v + i }
         for i in 0 .. 3 { sparse[i * 400000 * 1009].v = go.n }
         xs.remove(xs.first)
         require go.n < 5",
    );
    let mut instance = Instance::new(&loaded, Settings::default());
    assert_eq!(send(&mut instance, FILL, 1_000_000).0.fault, None);
    // The first event counts too: buffers that it left behind would hide the cost of later ones.
    for n in [7, 1, 2, 8, 3] {
        let before = (n >= 5).then(|| states(&instance));
        let (outcome, allocated) = send(&mut instance, GO, n);
        assert!(outcome.batched >= 300, "{outcome:?}");
        assert!(allocated.bytes < 128 << 10, "{allocated:?} for event {n}, where a column is 4 MB");
        assert_eq!(outcome.fault.map(|fault| fault.kind), (n >= 5).then_some(FaultKind::Limit));
        assert!(before.is_none_or(|before| before == states(&instance)));
    }
}

#[test]
fn a_lane_limit_out_of_range_is_brought_within_it() {
    let loaded = load(SHAPES[0]);
    let run = |lanes| {
        let mut instance = Instance::new(&loaded, Settings { lanes, ..Settings::default() });
        (send(&mut instance, GO, 5000).0, states(&instance))
    };
    assert_eq!(run(0), run(1));
    assert_eq!(run(usize::MAX), run(MAX_LANES));
}
