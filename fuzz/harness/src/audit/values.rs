//! Works each lane of a pass out again from its operands, and checks what the plan and the
//! executor claim of the result: its kind, its line, its range and its count.

use lockstep_executor::{Arith, Function, Held, Kind, Operation, PassInfo, Range};

use super::plain::{self, is_exact, is_same};
use super::{Audited, Mismatch, in_lane, live, shown, wrong_number};

pub(super) fn check(pass: &PassInfo) -> Audited {
    if pass.operation.has_result() {
        kind(pass)?;
        held(pass)?;
    }
    results(pass)
}

/// The first lane that differs from lane 0.
fn first_other(values: &[f64]) -> Option<usize> {
    values.iter().position(|&x| !is_same(x, values[0]))
}

fn kind(pass: &PassInfo) -> Audited {
    let wrong = |lane, why: &str| {
        Err(in_lane("kind", pass, lane, format_args!("{}, as planned", pass.kind.name()), why))
    };
    match pass.kind {
        Kind::Lanes => return Ok(()),
        Kind::Uniform if pass.held == Held::Uniform => return Ok(()),
        Kind::Uniform => {
            return wrong(first_other(&pass.values).unwrap_or(0), "a value per lane");
        }
        Kind::Affine => {}
    }
    // With these operands uniform, the operation takes lines to a line for as long as it is exact.
    let operands = pass.operands();
    let must_be_uniform = match pass.operation {
        Operation::Arith(Arith::Multiply) if first_other(&operands[0]).is_some() => &operands[1..2],
        Operation::Select => &operands[..1],
        Operation::Scan if pass.steps.iter().all(|step| step.op == Arith::Take) => &operands[1..2],
        Operation::Scan if pass.steps.iter().all(is_count) => operands,
        Operation::Arith(Arith::Add | Arith::Subtract | Arith::Multiply)
        | Operation::Function(Function::Negate | Function::Floor)
        | Operation::Exact
        | Operation::After
        | Operation::Find
        | Operation::RowAt
        | Operation::Position
        | Operation::KeysBelow => &[],
        Operation::Load if pass.field == pass.key => &[],
        _ => return wrong(0, "an operation that does not keep a line"),
    };
    match must_be_uniform.iter().find_map(|operand| first_other(operand)) {
        Some(lane) => wrong(lane, "a factor, a step or a mask that differs from lane 0's"),
        None => Ok(()),
    }
}

fn is_count(step: &lockstep_executor::Combine) -> bool {
    step.op == Arith::Add || step.op == Arith::Subtract && !step.flipped
}

/// Holds that `holds` is true of every lane and its value.
fn all(fact: &'static str, pass: &PassInfo, holds: impl Fn(usize, f64) -> bool) -> Audited {
    let Some((lane, x)) = pass.values.iter().enumerate().find(|&(lane, &x)| !holds(lane, x)) else {
        return Ok(());
    };
    Err(in_lane(fact, pass, lane, promise(pass.held), shown(*x)))
}

/// What holding a result in this way promises of each lane.
fn promise(held: Held) -> String {
    match held {
        Held::Line { base, stride } => {
            format!("a whole number on the line from {} in steps of {}", shown(base), shown(stride))
        }
        Held::Ints(range) | Held::Floats(range) if range.hi.is_finite() => {
            format!("a whole number from {} to {}", shown(range.lo), shown(range.hi))
        }
        _ => "a finite number".to_owned(),
    }
}

/// The objection to 4-byte lanes for a range that they cannot hold. It shows a lane that has
/// wrapped, if one has, and otherwise the range.
fn too_wide(pass: &PassInfo, range: Range) -> Mismatch {
    let span = format!("{} to {}", shown(range.lo), shown(range.hi));
    let held = format!("its result is held in 4 bytes a lane, but may be from {span}");
    match results(pass) {
        Err(wrong) => Mismatch {
            fact: "width",
            description: format!("{}: {held}", wrong.description),
            ..wrong
        },
        Ok(()) => {
            let description = format!("`{}`: {held}; no live lane has wrapped yet", pass.kernel());
            let within = format!("a range within {} to {}", i32::MIN, i32::MAX);
            let mismatch = Mismatch::new("width", pass.at, description, within, span);
            Mismatch { operation: Some(pass.kernel().into()), ..mismatch }
        }
    }
}

/// Kernels go over dead lanes too, so what is held must be true of every lane.
fn held(pass: &PassInfo) -> Audited {
    match pass.held {
        Held::Line { base, stride } => all("line", pass, |lane, x| {
            // Exact numbers fit 64 bits, and converting to those takes no library call.
            let wide = |exact: f64| i128::from(exact as i64);
            let on_line = wide(base) + wide(stride) * pass.places[lane] as i128;
            is_exact(x) && is_exact(base) && is_exact(stride + 0.0) && wide(x) == on_line
        }),
        Held::Ints(range) if range.lo < i32::MIN.into() || range.hi > i32::MAX.into() => {
            Err(too_wide(pass, range))
        }
        Held::Ints(range) | Held::Floats(range) if range.hi.is_finite() => {
            all("range", pass, |_, x| range.lo <= x && x <= range.hi && is_exact(x))
        }
        _ => all("range", pass, |_, x| x.is_finite()),
    }?;
    let Some(count) = pass.live_count else { return Ok(()) };
    all("mask", pass, |_, x| x == 0.0 || x == 1.0)?;
    match pass.values.iter().filter(|&&x| x == 1.0).count() {
        set if set == count => Ok(()),
        set => Err(in_lane("count", pass, 0, format_args!("{set} lanes set"), count)),
    }
}

/// Holds each live lane's result to `expected`.
pub(super) fn each(
    fact: &'static str,
    pass: &PassInfo,
    mut expected: impl FnMut(usize) -> f64,
) -> Audited {
    live(pass).try_for_each(|lane| {
        let (got, expected) = (pass.values[lane], expected(lane));
        if is_same(got, expected) {
            return Ok(());
        }
        Err(wrong_number(fact, pass, lane, expected, got))
    })
}

fn results(pass: &PassInfo) -> Audited {
    let operands = pass.operands();
    let [a, b, c] = [0, 1, 2].map(|at| operands.get(at).map_or(&[][..], Vec::as_slice));
    match pass.operation {
        // The third operand is added to the product, and may hide the sign of its zero.
        Operation::Arith(Arith::Multiply) if !c.is_empty() => each("value", pass, |lane| {
            let (got, product) = (pass.values[lane], a[lane] * b[lane]);
            if got == product && is_same(got + c[lane], product + c[lane]) { got } else { product }
        }),
        Operation::Arith(_)
        | Operation::Compare(_)
        | Operation::Logic(_)
        | Operation::Function(_)
        | Operation::Select => each("value", pass, |lane| {
            let [a, b, c] = [a, b, c].map(|operand| operand.get(lane).copied().unwrap_or(f64::NAN));
            plain::apply(pass.operation, a, b, c).expect("it is arithmetic")
        }),
        Operation::Serial => super::serial::check(pass),
        Operation::Exact => {
            none(pass, |lane| !is_exact(a[lane] + 0.0))?;
            each("value", pass, |lane| a[lane] + 0.0)
        }
        Operation::Guard => none(pass, |_| true),
        Operation::Trails(lanes) => {
            none(pass, |lane| lane.checked_sub(lanes.into()).is_some_and(|at| a[lane] != b[at]))
        }
        Operation::After => {
            each("recurrence", pass, |lane| *a.get(lane + 1).unwrap_or(&pass.values[lane]))
        }
        Operation::Scan => {
            let (mut x, mut done) = (operands[operands.len() - 1][0], 0);
            each("recurrence", pass, |lane| {
                (x, done) = (fold(pass, 0..pass.steps.len(), x, done..lane), lane);
                x
            })
        }
        _ => Ok(()),
    }
}

/// What must be true of a pass only if its batch is kept. An operand that has left its line has
/// no earlier value, and a later guard then drops the batch.
pub(super) fn check_if_kept(pass: &PassInfo) -> Audited {
    match (pass.operation, pass.operands().first().map(Vec::as_slice)) {
        (Operation::Earlier(lanes), Some(&[first, second, ..])) => {
            each("line", pass, |_| first - f64::from(lanes) * (second - first))
        }
        _ => Ok(()),
    }
}

/// Holds that no live lane which `offends` has stayed in the batch.
pub(super) fn none(pass: &PassInfo, offends: impl Fn(usize) -> bool) -> Audited {
    match live(pass).find(|&lane| offends(lane)) {
        Some(lane) => Err(in_lane(
            "guard",
            pass,
            lane,
            "a cut before this lane",
            "the lane stays in the batch",
        )),
        None => Ok(()),
    }
}

/// What some steps of a reduction or a scan make of `x` in some lanes, in order.
pub(super) fn fold(
    pass: &PassInfo,
    steps: std::ops::Range<usize>,
    mut x: f64,
    lanes: std::ops::Range<usize>,
) -> f64 {
    for lane in lanes {
        for (&step, args) in
            pass.steps[steps.clone()].iter().zip(&pass.operands().as_chunks::<2>().0[steps.clone()])
        {
            if args[1][lane] != 0.0 && x.is_finite() {
                x = plain::step(step, x, args[0][lane]);
            }
        }
    }
    x
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_width_shows_the_lane_that_wrapped() {
        let mut pass =
            PassInfo::default().with_operands(vec![vec![1.0, 2147483647.0], vec![1.0; 2]]);
        pass.operation = Operation::Arith(Arith::Add);
        (pass.live, pass.values) = (vec![true; 2], vec![2.0, -2147483648.0]);
        pass.held = Held::Ints(Range { lo: 0.0, hi: 2147483648.0 });
        let Err(wrong) = check(&pass) else { panic!("the audit does not object") };
        assert_eq!((wrong.fact, wrong.operation), ("width", Some(pass.kernel().into())));
        assert!(wrong.description.contains("(2147483647, 1) in lane 1"), "{}", wrong.description);
        assert_eq!([wrong.expected, wrong.got], ["2147483648", "-2147483648"]);
    }
}
