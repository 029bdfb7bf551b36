//! Arithmetic and comparisons in lanes: each picks the cheapest form and kernel that the operands'
//! ranges prove exact.

use super::lanes::Lanes;
use super::stop::Ran;
use super::value::{Lane, Value};
use crate::buffers::Fresh;
use crate::graph::Whole;
use crate::kernels::{self, Count, Divisor, Pass, Summary};
use crate::number::{EXACT, Range, floor, low_int, max};
use crate::operator::{Arith, Compare, Function, Image, Logic};
use crate::probe::{Bug, Decide, Guard, Mark, Path, Probe};

/// Ranges this far past 4 bytes are not worth trying in 4 bytes.
const HOPELESS: f64 = (1u64 << 35) as f64;

/// Whether a product of numbers in these ranges could be negative zero.
#[inline(always)]
fn may_lose_zero_sign(a: Range, b: Range) -> bool {
    b.lo < 0.0 && a.has_zero() || a.lo < 0.0 && b.has_zero()
}

/// Runs a pass into a new buffer. Operands that it does not take as they are get lanes first:
/// 4-byte ones if `are_ints`.
#[inline(always)]
fn pass<P: Probe, T: Lane, S: Summary<T>>(
    lanes: &Lanes<P>,
    pass: &Pass<T, S>,
    [a, b]: [&Value; 2],
    are_ints: bool,
) -> (Fresh<T>, S::Result) {
    #[inline(never)]
    fn converted<P: Probe, T: Lane, S: Summary<T>>(
        lanes: &Lanes<P>,
        pass: &Pass<T, S>,
        values: [&Value; 2],
        are_ints: bool,
        out: &mut [T],
    ) -> S::Result {
        let own = |value: &Value| match lanes.as_it_lies(value) {
            Some(_) if !are_ints || value.is_uniform() || lanes.is_int(value) => value.clone(),
            _ if are_ints => lanes.narrowed(value),
            _ => lanes.in_buffer(value),
        };
        let [a, b] = values.map(own);
        let call = lanes.operand(&a).zip(lanes.operand(&b)).and_then(|(a, b)| pass.on(a, b));
        call.expect("an operand has lanes").run(out)
    }
    let mut out = lanes.fresh();
    let summary = match lanes.operand(a).zip(lanes.operand(b)).and_then(|(a, b)| pass.on(a, b)) {
        Some(call) => call.run(&mut out),
        None => converted(lanes, pass, [a, b], are_ints, &mut out),
    };
    (out, summary)
}

/// A uniform result, which is a fault in every live lane if it is not finite.
#[inline(always)]
fn checked<P: Probe>(lanes: &mut Lanes<P>, x: f64, mask: &Value) -> Ran<Value> {
    if x.is_finite() {
        return Ok(Value::uniform(x));
    }
    lanes.mark(Mark::UniformFault);
    lanes.guard(mask).map(|()| Value::ZERO)
}

/// Any arithmetic, whatever the forms of its operands.
#[inline(never)]
pub(super) fn arith<P: Probe>(
    lanes: &mut Lanes<P>,
    op: Arith,
    operands: [&Value; 2],
    mask: &Value,
) -> Ran<Value> {
    arith_inline(lanes, op, operands, None, mask)
}

/// Arithmetic that cannot fault, as its operands are exact or it is an extreme.
pub(super) fn sure<P: Probe>(lanes: &mut Lanes<P>, op: Arith, a: &Value, b: &Value) -> Value {
    arith(lanes, op, [a, b], &Value::ZERO).expect("no lane is live")
}

/// As [`arith`], for a caller that knows the operation. A product may come with what it is added to.
#[inline(always)]
pub(super) fn arith_inline<P: Probe>(
    lanes: &mut Lanes<P>,
    op: Arith,
    [a, b]: [&Value; 2],
    addend: Option<&Value>,
    mask: &Value,
) -> Ran<Value> {
    if !(a.has_lanes() | b.has_lanes()) {
        if let Some(value) = without_lanes(lanes, op, [a, b]) {
            return Ok(value);
        } else if a.is_uniform() && b.is_uniform() {
            return checked(lanes, f64::NAN, mask);
        }
    }
    match op {
        Arith::Divide => match reciprocal(lanes, b) {
            Some(factor) => in_floats(lanes, Arith::Multiply, [a, &factor], mask, Range::ANY),
            None => in_floats(lanes, op, [a, b], mask, Range::ANY),
        },
        Arith::Remainder | Arith::FloorDivide | Arith::FloorRemainder => {
            divide(lanes, op, [a, b], mask)
        }
        Arith::Min | Arith::Max => {
            match order_by_range(a, b).filter(|_| lanes.takes(Path::ExtremeByRange, [])) {
                Some(is_first_less) => {
                    Ok(if is_first_less == (op == Arith::Min) { a.clone() } else { b.clone() })
                }
                None => by_ranges(lanes, op, [a, b], None, mask),
            }
        }
        Arith::Add | Arith::Subtract | Arith::Multiply | Arith::Take => {
            by_ranges(lanes, op, [a, b], addend, mask)
        }
    }
}

/// The factor that does just what a divisor does, if it is a uniform power of two.
#[inline(always)]
pub(super) fn reciprocal<P: Probe>(lanes: &mut Lanes<P>, divisor: &Value) -> Option<Value> {
    let x = divisor.number()?;
    let is_exact = x.to_bits() << 12 == 0 && x.is_normal() && (1.0 / x).is_normal();
    let guards = [(Guard::DivisorIsPowerOfTwo, is_exact)];
    lanes.takes(Path::DivideAsMultiply, guards).then(|| Value::uniform(1.0 / x))
}

/// Arithmetic on uniform values and lines, if it gives one of those and does not fault.
#[inline(always)]
pub(super) fn without_lanes<P: Probe>(
    lanes: &mut Lanes<P>,
    op: Arith,
    [a, b]: [&Value; 2],
) -> Option<Value> {
    let (x, y) = (a.as_line()?, b.as_line()?);
    // Most of it moves an index. The top of a range that says nothing is infinite.
    if matches!(op, Arith::Add | Arith::Subtract)
        && b.is_uniform()
        && let Some(moved) = a.moved(op.apply(-0.0, b.range.hi), Range::is_well_within_exact)
        && lanes.takes(Path::Line, [])
    {
        return Some(moved);
    }
    if x.1 != 0 || y.1 != 0 {
        return on_lines(lanes, op, [a, b], [x, y]);
    }
    let result = Value::uniform(op.apply(x.0, y.0));
    (result.range.is_exact() || result.number()?.is_finite()).then_some(result)
}

#[inline(always)]
fn on_lines<P: Probe>(
    lanes: &mut Lanes<P>,
    op: Arith,
    [a, b]: [&Value; 2],
    [x, y]: [(f64, i32); 2],
) -> Option<Value> {
    let ((by, line), (base, stride)) = if x.1 == 0 { ((a.range, b), y) } else { ((b.range, a), x) };
    let (has_uniform, last) = (x.1 == 0 || y.1 == 0, lanes.space.last_place);
    let result = match op {
        _ if !by.is_exact() => None,
        Arith::Add | Arith::Subtract => {
            Value::line(op.apply(x.0, y.0), op.apply(x.1.into(), y.1.into()), last)
        }
        Arith::Multiply if has_uniform => {
            Value::line(base * by.lo + 0.0, f64::from(stride) * by.lo, last)
        }
        _ => None,
    };
    let has_signed_zero =
        op == Arith::Multiply && by.lo <= 0.0 && may_lose_zero_sign(by, line.range);
    result.filter(|_| lanes.takes(Path::Line, [(Guard::LineHasNoSignedZero, !has_signed_zero)]))
}

/// Whether the first value is the lesser in every lane or the second is, if their ranges tell.
#[inline(always)]
fn order_by_range(a: &Value, b: &Value) -> Option<bool> {
    let (x, y, are_exact) = (a.bounds(), b.bounds(), a.range.is_exact() && b.range.is_exact());
    let is_below = |low: Range, high: Range| low.hi < high.lo || are_exact && low.hi == high.lo;
    (is_below(x, y) || is_below(y, x)).then(|| is_below(x, y))
}

/// An operation with an integer form: in 4 bytes if ranges rule out an overflow; else in 4 bytes with
/// an overflow flag; and failing that in 8.
#[inline(always)]
fn by_ranges<P: Probe>(
    lanes: &mut Lanes<P>,
    op: Arith,
    [a, b]: [&Value; 2],
    addend: Option<&Value>,
    mask: &Value,
) -> Ran<Value> {
    let (x, y, mut range) = (a.range, b.range, Range::ANY);
    if x.is_exact() && y.is_exact() {
        let (result, has_signs) =
            (op.range(x, y), op == Arith::Multiply && may_lose_zero_sign(x, y));
        let room = Range {
            hi: Range::INT.hi + lanes.world.probe.nudge(Bug::IntRangeOneTooWide, 1.0),
            ..Range::INT
        };
        // If the addend is never negative zero, the sum is the same whichever zero the product is.
        let mut is_moot = |addend: &Value| {
            let hides = addend
                .number()
                .map_or(addend.range.is_exact(), |x| x.to_bits() != (-0f64).to_bits());
            lanes.takes(Path::ZeroSignMoot, [(Guard::AddendHidesSign, hides)])
        };
        if x.join(y).join(result).within(room) {
            let is_safe = !has_signs || addend.is_some_and(&mut is_moot);
            if lanes.takes(Path::IntsUnchecked, [(Guard::ProductHasNoSignedZero, is_safe)]) {
                return Ok(Value::of(
                    pass(lanes, &lanes.passes.ints[op as usize], [a, b], true).0,
                    result,
                ));
            }
        }
        if kernels::CHECKED.contains(&op)
            && x.join(y).fits_int()
            && lanes.takes(Path::IntsChecked, [(Guard::MayFit, result.magnitude() < HOPELESS)])
            && let Some(value) = in_checked_ints(lanes, op, [a, b])
        {
            return Ok(value);
        }
        range = if has_signs { Range::ANY } else { Range::exact(result.lo, result.hi) };
    }
    in_floats(lanes, op, [a, b], mask, range)
}

#[inline(never)]
fn in_checked_ints<P: Probe>(
    lanes: &mut Lanes<P>,
    op: Arith,
    operands: [&Value; 2],
) -> Option<Value> {
    let ([a, b], mut out) = (operands.map(|value| lanes.narrowed(value)), lanes.fresh());
    let range = kernels::checked_ints(lanes.cpu, op, a.ints(), b.ints(), &mut out);
    range.is_none().then(|| lanes.mark(Mark::IntsRedone));
    Some(Value::of(out, range?))
}

/// An operation in 8 bytes, whose finite results are known to be in `range`.
#[inline(always)]
fn in_floats<P: Probe>(
    lanes: &mut Lanes<P>,
    op: Arith,
    operands: [&Value; 2],
    mask: &Value,
    range: Range,
) -> Ran<Value> {
    let (mut out, is_finite) = pass(lanes, &lanes.passes.floats[op as usize], operands, false);
    if !is_finite {
        troubled(lanes, &mut out, mask)?;
    }
    Ok(Value::of(out, range))
}

/// Ends the batch before the first live lane that is not finite, and zeroes the others.
#[cold]
fn troubled<P: Probe>(lanes: &mut Lanes<P>, values: &mut [f64], mask: &Value) -> Ran {
    let mut bad = lanes.fresh();
    let count = kernels::zero_troubles(lanes.cpu, values, &mut bad);
    let live = logic(lanes, Logic::And, mask, &Value::mask(bad.hold(), lanes.count(), count));
    lanes.has_runaways = true;
    lanes.mark(if lanes.live_count(&live) == 0 {
        Mark::DeadLaneFault
    } else {
        Mark::LiveLaneFault
    });
    if lanes.planted(Bug::MaskedFaultIgnored) && !mask.is_uniform() {
        Ok(())
    } else {
        lanes.guard(&live)
    }
}

/// `%`, and the two forms with `floor`. For exact numbers and a positive divisor, the floor of
/// the rounded quotient is the true one, so all three come from it.
#[inline(never)]
fn divide<P: Probe>(
    lanes: &mut Lanes<P>,
    op: Arith,
    operands: [&Value; 2],
    mask: &Value,
) -> Ran<Value> {
    let [a, b] = &operands.map(|value| lanes.exact_if_so(value));
    let (x, y, is_quotient) = (a.range, b.range, op == Arith::FloorDivide);
    if !(x.magnitude() + y.hi < EXACT && y.lo >= 0.0 && lanes.takes(Path::DivideExact, [])) {
        lanes.mark(Mark::DivideGeneral);
        let result = in_floats(lanes, op, [a, b], mask, Range::ANY)?;
        return Ok(if is_quotient { lanes.measured(result) } else { result });
    }
    let least = max(y.lo, 1.0);
    let quotients = Range { lo: floor(x.lo / least), hi: floor(x.hi / least) };
    let range = if is_quotient {
        quotients.join(Range::ZERO)
    } else {
        Range { lo: 0.0, hi: max(y.hi - 1.0, 0.0) }
    };
    if b.is_uniform() && y.lo > 0.0 {
        if quotients.lo == quotients.hi && lanes.takes(Path::DivideByRange, []) {
            let whole = quotients.lo * y.lo;
            return match (is_quotient, whole == 0.0) {
                (true, _) => Ok(Value::uniform(quotients.lo)),
                (false, true) => Ok(a.clone()),
                (false, false) => arith(lanes, Arith::Subtract, [a, &Value::uniform(whole)], mask),
            };
        } else if x.fits_int()
            && y.fits_int()
            && lanes.takes(Path::DivideInts, [(Guard::DividendIsNatural, x.lo >= 0.0)])
        {
            let (kernel, mut out) = (
                if is_quotient { kernels::divide_ints } else { kernels::remainder_ints },
                lanes.fresh(),
            );
            kernel(lanes.cpu, &lanes.ints(a), Divisor::new(low_int(y.lo)), &mut out);
            return Ok(Value::of(out, range));
        }
    }
    in_floats(lanes, if is_quotient { op } else { Arith::FloorRemainder }, [a, b], mask, range)
}

pub(super) fn function<P: Probe>(
    lanes: &mut Lanes<P>,
    function: Function,
    a: &Value,
    mask: &Value,
) -> Ran<Value> {
    if let Some(x) = a.number() {
        return checked(lanes, function.apply(x), mask);
    }
    let (image, operands) = (function.image(a.range), [a, &Value::ZERO]);
    let range = match image {
        Image::Unchanged => return Ok(a.clone()),
        Image::Times(factor) => {
            return arith(lanes, Arith::Multiply, [a, &Value::uniform(factor)], mask);
        }
        Image::Within(range) => range,
        Image::Whole => Range::ANY,
    };
    if range.fits_int() {
        return Ok(Value::of(
            pass(lanes, &lanes.passes.function_ints[function as usize], operands, false).0,
            range,
        ));
    }
    let (mut out, is_finite) =
        pass(lanes, &lanes.passes.function_floats[function as usize], operands, false);
    if !is_finite {
        troubled(lanes, &mut out, mask)?;
    }
    Ok(if image == Image::Whole {
        lanes.measured(Value::of(out, range))
    } else {
        Value::of(out, range)
    })
}

/// A value whose live lanes are exact; the batch ends before any other.
#[inline]
pub(super) fn whole<P: Probe>(
    lanes: &mut Lanes<P>,
    role: Whole,
    a: &Value,
    mask: &Value,
) -> Ran<Value> {
    if a.range.is_exact() {
        return Ok(a.clone());
    }
    let zero = if role == Whole::Counter && !lanes.planted(Bug::CounterDropsZeroSign) {
        -0.0
    } else {
        0.0
    };
    let exact = |x: f64| if Range::of(x + zero).is_exact() { x + zero } else { f64::NAN };
    if let Some(x) = a.number() {
        return checked(lanes, exact(x), mask);
    }
    lanes.mark(Mark::ExactByLane);
    let mut out = lanes.copy_floats(a);
    out.iter_mut().for_each(|x| *x = exact(*x));
    troubled(lanes, &mut out, mask)?;
    Ok(lanes.measured(Value::of(out, Range::ANY)))
}

#[inline(always)]
fn mask_pass<P: Probe>(
    lanes: &Lanes<P>,
    kernels: &Pass<i32, Count>,
    operands: [&Value; 2],
    are_ints: bool,
) -> Value {
    let (out, ones) = pass(lanes, kernels, operands, are_ints);
    Value::mask(out.hold(), lanes.count(), ones)
}

#[inline(always)]
pub(super) fn compare_inline<P: Probe>(
    lanes: &mut Lanes<P>,
    op: Compare,
    a: &Value,
    b: &Value,
) -> Value {
    if let Some(truth) = decided(lanes, op, a, b) {
        return Value::exact(truth.into());
    }
    let are_ints = lanes.is_int(a) && lanes.is_int(b);
    let passes = if are_ints { &lanes.passes.compare_ints } else { &lanes.passes.compare_floats };
    mask_pass(lanes, &passes[op as usize], [a, b], are_ints)
}

#[inline(never)]
pub(super) fn compare<P: Probe>(lanes: &mut Lanes<P>, op: Compare, a: &Value, b: &Value) -> Value {
    compare_inline(lanes, op, a, b)
}

/// How a comparison comes out in every lane, if the operands' bounds tell.
#[inline(always)]
pub(super) fn decided<P: Probe>(
    lanes: &mut Lanes<P>,
    op: Compare,
    a: &Value,
    b: &Value,
) -> Option<bool> {
    let (x, y) = (a.bounds(), b.bounds());
    if x.hi > y.lo && y.hi > x.lo {
        return None;
    } else if a.is_uniform() && b.is_uniform() {
        return Some(op.apply(x.lo, y.lo));
    }
    let is_decided = match op {
        Compare::Less | Compare::LessEqual => op.apply(x.hi, y.lo) == op.apply(x.lo, y.hi),
        Compare::Equal | Compare::NotEqual => {
            x.hi < y.lo + lanes.world.probe.nudge(Bug::EqualAtRangeEnd, 0.5) || y.hi < x.lo
        }
    };
    (is_decided && lanes.world.probe.takes(Path::CompareByRange, [])).then(|| op.apply(x.lo, y.hi))
}

#[inline(always)]
pub(super) fn logic_inline<P: Probe>(lanes: &Lanes<P>, op: Logic, a: &Value, b: &Value) -> Value {
    let truth = |value: &Value| value.number().map(|x| x != 0.0);
    match (op, truth(a), truth(b)) {
        (_, None, None) | (Logic::AndNot, Some(true), None) => {
            mask_pass(lanes, &lanes.passes.logic[op as usize], [a, b], true)
        }
        (Logic::And, Some(true), _) | (Logic::Or, Some(false), _) => b.clone(),
        (Logic::And, _, Some(true)) | (Logic::Or | Logic::AndNot, _, Some(false)) => a.clone(),
        (Logic::Or, ..) => Value::ONE,
        (Logic::And | Logic::AndNot, ..) => Value::ZERO,
    }
}

#[inline(never)]
pub(super) fn logic<P: Probe>(lanes: &Lanes<P>, op: Logic, a: &Value, b: &Value) -> Value {
    logic_inline(lanes, op, a, b)
}
