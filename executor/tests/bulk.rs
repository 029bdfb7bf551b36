//! Data by name and by column: it agrees with messages, and every misuse is an error that says why.

use std::fmt::Debug;

use lockstep_executor::syntax::{Data, FaultKind, InputId, Message, Rows, StateId, Value};
use lockstep_executor::{BadRead, Element, Event, Instance, Level, Loaded, Settings};

const SOURCE: &str = "
record Row { v = 0, spare = 0.5, flag = true }
state kept: list of Row
state keyed: list of Row by v
state total = 0
input keep = message { rows: list of Row }
input index = message { rows: list of Row }
input shift = message { times: u32, by: number, commits: bool }
view mean = total / kept.count
view any = kept.count > 0
on keep { for row in keep.rows { kept.append(Row { ..row }); total = total + clamp(row.v, -1e20, 1e20) / 4 } }
on index { for row in index.rows { keyed.add(Row { ..row }) } }
on shift {
  for i in 0 .. shift.times { kept.remove(kept.first); total = total + shift.by }
  require shift.commits
}";

fn loaded() -> Loaded {
    Loaded::from_source(SOURCE).unwrap()
}

/// Sends values by column, after harmless ones of every count up to a few chunks, and as a message.
fn agrees<T: Element + Debug>(edges: &[T], number: fn(T) -> f64) {
    let loaded = loaded();
    for (level, before) in Level::ALL.into_iter().zip([0, 37, 5000]) {
        let settings = Settings { level, ..Settings::default() };
        let [mut ours, mut theirs] = [(); 2].map(|()| Instance::new(&loaded, settings));
        let mut all = Vec::new();
        for &edge in edges {
            let values = [vec![T::default(); before], vec![edge; 3]].concat();
            let row = |&v: &T| [Value::Number(number(v)), Value::Number(0.5), Value::Bool(true)];
            let rows = Rows { fields: 3, cells: values.iter().flat_map(row).collect() };
            let message = Message { input: InputId(0), fields: vec![Data::Rows(rows)] };
            let outcome = ours.deliver(&Event::new("keep").column("rows", "v", &values)).unwrap();
            assert_eq!((outcome.fault, outcome.work), (None, theirs.send(&message).work));
            assert!(
                [0, 2].map(StateId).iter().all(|&id| ours.state(id) == theirs.state(id)),
                "{edge:?}"
            );
            all.extend(values);
            assert!(ours.column::<T>("kept", "v").unwrap() == all, "{edge:?}");
        }
    }
}

#[test]
fn columns_of_every_type_and_width_agree_with_messages() {
    let whole = [1, 255, 256, -1, 32_767, -32_769, (1 << 31) - 1, 1 << 31, -(1 << 53), 1 << 53];
    agrees::<i64>(&whole, |x| x as f64);
    agrees(&whole.map(|x| x as f64), |x| x);
    agrees(&[-0.0, 0.1, 5e-324, -1e300, f64::MAX, f64::MIN], |x| x);
    agrees(&[7, 1 << 53], |x: u64| x as f64);
    agrees(&[7, 300, u32::MAX], f64::from);
    agrees(&[7, i32::MIN, i32::MAX], f64::from);
    agrees(&[7, u16::MAX], f64::from);
    agrees(&[i16::MIN, i16::MAX], f64::from);
    agrees(&[u8::MAX], f64::from);
    agrees(&[i8::MIN], f64::from);
}

#[test]
fn columns_come_out_in_the_order_of_their_list() {
    let loaded = loaded();
    let mut instance = Instance::new(&loaded, Settings::default());
    let (keys, flags) = ([3e9, -2.0, 0.5, 7.0], [true, false, false, true]);
    for input in ["index", "keep"] {
        let event = Event::new(input).column("rows", "flag", &flags).column("rows", "v", &keys);
        instance.deliver(&event).unwrap();
    }
    assert_eq!(instance.column("keyed", "v"), Ok(vec![-2.0, 0.5, 7.0, 3e9]));
    assert_eq!(instance.column("keyed", "flag"), Ok(vec![false, false, true, true]));

    let shift =
        |commits| Event::new("shift").set("commits", commits).set("times", 3).set("by", 0.5);
    assert_eq!(instance.deliver(&shift(false)).unwrap().fault.unwrap().kind, FaultKind::Limit);
    assert_eq!(instance.count("kept"), Ok(4));
    instance.deliver(&shift(true)).unwrap();
    // The cells that a byte could not hold have gone.
    assert_eq!(instance.column("kept", "v"), Ok(vec![7_u8]));
    assert_eq!(instance.get("mean"), Ok(750_000_002.875));
    assert_eq!(instance.get("any"), Ok(true));
}

#[test]
fn an_event_that_does_not_fit_is_refused_and_changes_nothing() {
    let loaded = loaded();
    let mut instance = Instance::new(&loaded, Settings::default());
    let keep = || Event::new("keep").column("rows", "v", &[1, 2]);
    let shift = || Event::new("shift").set("by", 1).set("commits", true);
    let late = [vec![1.0; 3000], vec![f64::NAN]].concat();
    for (event, why) in [
        (Event::new("kept"), "no input `kept`"),
        (Event::new("keep"), "`keep.rows` is not given"),
        (keep().set("row", 1), "`keep` has no field `row`"),
        (keep().set("rows", 1), "must be rows"),
        (keep().column("rows", "w", &[1, 2]), "has no column `w`"),
        (keep().column("rows", "v", &[1, 2]), "`v` is given twice"),
        (keep().column("rows", "spare", &[1]), "has 1 rows, but the first has 2"),
        (keep().column("rows", "flag", &[0, 1]), "must hold bools"),
        (keep().column("rows", "spare", &[true, true]), "must hold numbers"),
        (
            keep().column("rows", "spare", &[0.0, f64::NEG_INFINITY]),
            "row 1 must be a finite number",
        ),
        (
            Event::new("keep").column("rows", "v", &late),
            "row 3000 must be a finite number, not NaN",
        ),
        (keep().column("rows", "spare", &[0, (1_i64 << 53) + 1]), "row 1 must be within"),
        (shift().set("times", -1), "a whole number from 0"),
        (shift().set("times", u64::MAX), "must be within"),
        (shift().set("times", true), "`shift.times` must be"),
        (shift().set("times", 0).set("times", 0), "is given twice"),
        (shift().column("times", "v", &[0]), "a single value"),
    ] {
        let error = instance.deliver(&event).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
    assert_eq!(instance.deliver(&Event::new("keep").column("rows", "v", &[0; 0])).unwrap().work, 0);
    assert_eq!((instance.count("kept"), instance.get("total")), (Ok(0), Ok(0)));
}

#[test]
fn a_read_that_cannot_be_made_says_why() {
    let loaded = loaded();
    let mut instance = Instance::new(&loaded, Settings::default());
    assert!(
        matches!(instance.get::<f64>("mean"), Err(BadRead::Fault(it)) if it.kind == FaultKind::Divide)
    );
    instance.deliver(&Event::new("keep").column("rows", "v", &[1, -1, 1])).unwrap();
    for (error, why) in [
        (instance.get::<f64>("keep").err(), "no state or view"),
        (instance.get::<f64>("kept").err(), "is a list"),
        (instance.get::<bool>("total").err(), "is a number"),
        (instance.get::<i32>("total").err(), "is 0.25, which cannot be read as `i32`"),
        (instance.count("total").err(), "no list `total`"),
        (instance.column::<f64>("kept", "w").err(), "no field `w`"),
        (instance.column::<u8>("kept", "flag").err(), "is a bool"),
        (instance.column::<u32>("kept", "v").err(), "`kept.v` at position 1 is -1"),
        (instance.read_column("kept", "v", &mut [0; 2]).err(), "has 3 items"),
    ] {
        let error = error.expect(why).to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn an_error_in_the_source_has_its_line_and_column() {
    let error = Loaded::from_source("# é\r\nstate a = 0\r\nview b = a + c").unwrap_err();
    assert_eq!(error.to_string(), "3:14: unknown name `c`");
    let error = Loaded::from_source("\u{feff}state = 0").unwrap_err();
    assert_eq!((error.line, error.column), (1, 7));
}
