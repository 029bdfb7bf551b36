//! A message that does not fit its input is refused, with the reason and with no effect.

use lockstep_executor::syntax::{Data, InputId, Message, Rows, StateId, Value, parse};
use lockstep_executor::{Instance, Loaded, Settings};

const PROGRAM: &str = "
    state events = 0
    record R { v = 0, on_time = false }
    input go = message { flag: bool, n: u32, x: number, rows: list of R }
    on go { events = events + 1 + go.rows.count }";

const YES: Value = Value::Bool(true);
const ONE: Value = Value::Number(1.0);

fn number(x: f64) -> Data {
    Data::Scalar(Value::Number(x))
}

fn rows(fields: usize, cells: &[Value]) -> Data {
    Data::Rows(Rows { fields, cells: cells.to_vec() })
}

fn good() -> Message {
    let fields =
        vec![Data::Scalar(YES), number(4_294_967_295.0), number(-0.0), rows(2, &[ONE, YES])];
    Message { input: InputId(0), fields }
}

fn with(field: usize, data: Data) -> Message {
    let mut message = good();
    message.fields[field] = data;
    message
}

#[test]
fn a_bad_message_is_refused_and_has_no_effect() {
    let loaded = Loaded::new(&parse(PROGRAM).unwrap());
    let mut instance = Instance::new(&loaded, Settings::default());
    for (message, reason) in [
        (Message { input: InputId(1), ..good() }, "no input number 1"),
        (Message { fields: Vec::new(), ..good() }, "`go` has 4 fields, but the message gives 0"),
        (with(0, number(1.0)), "`go.flag` must be a bool, not 1"),
        (with(1, number(-1.5)), "`go.n` must be a whole number from 0 to 2^32 - 1, not -1.5"),
        (with(1, number(-0.0)), "not -0"),
        (with(1, number(4_294_967_296.0)), "not 4294967296"),
        (with(1, Data::Scalar(YES)), "not true"),
        (with(2, number(f64::NAN)), "`go.x` must be a finite number, not NaN"),
        (with(2, Data::Scalar(YES)), "`go.x` must be a finite number, not true"),
        (with(2, rows(1, &[])), "`go.x` must be a single value, not rows"),
        (with(3, number(1.0)), "`go.rows` must be rows, not 1"),
        (with(3, rows(0, &[])), "must have rows of 2 fields, not 0"),
        (with(3, rows(2, &[ONE, YES, ONE])), "has 3 cells"),
        (with(3, rows(2, &[ONE, YES, ONE, ONE])), "row 1: `on_time` must be a bool, not 1"),
        (with(3, rows(2, &[Value::Number(f64::INFINITY), YES])), "row 0: `v` must be a finite"),
    ] {
        let error = instance.try_send(&message).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
    assert_eq!(instance.try_send(&good()).map(|outcome| outcome.fault), Ok(None));
    assert_eq!(instance.state(StateId(0)), number(2.0));
}

#[test]
#[should_panic = "`go.flag` must be a bool, not 2"]
fn send_panics_with_the_reason() {
    let loaded = Loaded::new(&parse(PROGRAM).unwrap());
    Instance::new(&loaded, Settings::default()).send(&with(0, number(2.0)));
}
