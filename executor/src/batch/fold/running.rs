//! Folds whose result is the value that each lane's round begins with: scans.
//!
//! Each result has one more value past its lanes: what the last round ends with.

use super::total::extreme;
use super::{Ready, Steps, modular_terms, reach};
use crate::batch::arith::sure;
use crate::batch::lanes::Lanes;
use crate::batch::stop::Ran;
use crate::batch::value::{Form, Lane, Value};
use crate::buffers::Fresh;
use crate::graph::Step;
use crate::kernels::{self, Congruence};
use crate::number::{EXACT, Range, low_int};
use crate::operator::{Arith, Family};
use crate::probe::{Bug, Guard, Mark, Path, Probe};

/// A buffer with the start in its first lane, and room for what each round ends with.
fn from<P: Probe, T: Lane>(lanes: &Lanes<P>, start: f64) -> Fresh<T> {
    let mut out = lanes.pool.fresh(lanes.count() + 1);
    out[0] = T::from_number(start);
    out
}

pub(in crate::batch) fn scan<P: Probe>(
    lanes: &mut Lanes<P>,
    steps: Steps,
    start: f64,
) -> Ran<Value> {
    let quick = match steps.family() {
        Some(Family::Sum) => running_sum(lanes, steps, start),
        Some(Family::Last) if steps.list.len() == 1 => delay(lanes, steps.first(), start),
        Some(Family::Least | Family::Most) => running_extreme(lanes, steps, start),
        _ => congruence(lanes, steps, start)
            .or_else(|| clamped_sum(lanes, steps, start))
            .or_else(|| modular(lanes, steps, start)),
    };
    if let Some(value) = quick {
        return Ok(value);
    }
    let (ready, mut out) = (Ready::of(lanes, steps, true), from(lanes, start));
    lanes.mark(if steps.list.len() > 1 { Mark::ScanSteps } else { Mark::ScanInOrder });
    if let Err(lane) = kernels::scan_steps(lanes.cpu, &ready.steps(), start, &mut out[1..]) {
        lanes.mark(Mark::ScanFault);
        return Err(lanes.space.fault_in(lane));
    }
    let range = kernels::measure_floats(lanes.cpu, &out);
    Ok(Value::of(out, range))
}

/// A scan's value as each round ends.
pub(in crate::batch) fn after<P: Probe>(lanes: &Lanes<P>, start: &Value) -> Value {
    fn shifted<P: Probe, T: Lane>(lanes: &Lanes<P>, all: &[T], range: Range) -> Value {
        let mut out = lanes.fresh();
        out.copy_from_slice(&all[1..][..lanes.count()]);
        Value::of(out, range)
    }
    match &start.form {
        Form::Uniform(_) => start.clone(),
        Form::Line { stride, .. } => start.moved((*stride).into(), |_| true).expect("it is a line"),
        Form::Ints { lanes: all, .. } => shifted(lanes, all, start.range),
        Form::Floats(all) => shifted(lanes, all, start.range),
        Form::Cells { .. } => unreachable!("a scan has a buffer"),
    }
}

/// A scan that is a line, unless that ends before the place past the lanes.
fn counter<P: Probe>(lanes: &Lanes<P>, start: f64, step: f64) -> Option<Value> {
    Value::line(start, step, lanes.space.last_place + 1.0).and(Value::line(
        start,
        step,
        lanes.space.last_place,
    ))
}

fn scan_ints<P: Probe>(lanes: &Lanes<P>, op: Arith, operand: &Value, start: f64) -> Fresh<i32> {
    let mut out = from(lanes, start);
    kernels::scan_ints(lanes.cpu, op, &lanes.ints(operand), low_int(start), &mut out[1..]);
    out
}

fn running_sum<P: Probe>(lanes: &mut Lanes<P>, steps: Steps, start: f64) -> Option<Value> {
    let range = Some(reach(Range::of(start), steps.ranges(), lanes.count()))
        .filter(|range| range.is_exact())?;
    let mut all = Value::ZERO;
    for Step { combine, operand, mask, .. } in steps.iter() {
        let live = lanes.select(mask, operand, &Value::ZERO);
        all = if all.is_zero() && combine.op == Arith::Add {
            live
        } else {
            sure(lanes, combine.op, &all, &live)
        };
    }
    if let Some(step) = all.number().filter(|_| lanes.takes(Path::ScanAsLine, [])) {
        return counter(lanes, start, step);
    }
    (range.fits_int() && all.range.fits_int() && lanes.takes(Path::ScanInts, []))
        .then(|| Value::of(scan_ints(lanes, Arith::Add, &all, start), range))
}

/// Whole adds, extremes and assignments, in any number and order, come to one add and a clamp.
/// The lanes work those out side by side, and only they go lane by lane.
fn clamped_sum<P: Probe>(lanes: &mut Lanes<P>, steps: Steps, start: f64) -> Option<Value> {
    let ranges = || steps.iter().map(|step| (step.combine, step.operand.range));
    let margin = reach(
        Range::ZERO,
        ranges().filter(|(combine, _)| combine.family() == Some(Family::Sum)),
        1,
    )
    .magnitude();
    // These lie beyond every value, and stay there whatever one round adds.
    let reach = reach(Range::of(start), ranges(), lanes.count() + 1);
    let (least, most) = (reach.lo - margin, reach.hi + margin);
    ((Range { lo: least - 2.0 * margin, hi: most + 2.0 * margin }).fits_int()
        && lanes.takes(Path::ScanClamped, []))
    .then_some(())?;
    let [mut term, mut floor, mut ceiling] = [0.0, least, most].map(Value::exact);
    for Step { combine, operand, mask, .. } in steps.iter() {
        let parts: &mut [&mut Value] = match combine.family()? {
            Family::Sum if lanes.planted(Bug::ClampIgnoresLaterAdd) => &mut [&mut term],
            Family::Sum => &mut [&mut term, &mut floor, &mut ceiling],
            Family::Least => &mut [&mut ceiling],
            Family::Most | Family::Last => &mut [&mut floor, &mut ceiling],
        };
        for part in parts {
            let changed = if combine.op == Arith::Take {
                operand.clone()
            } else {
                sure(lanes, combine.op, part, operand)
            };
            **part = lanes.select(mask, &changed, part);
        }
    }
    let mut out = from(lanes, start);
    kernels::scan_clamped(
        lanes.cpu,
        &lanes.ints(&term),
        &lanes.ints(&floor),
        &lanes.ints(&ceiling),
        low_int(start),
        &mut out[1..],
    );
    let range = kernels::measure_ints(lanes.cpu, &out);
    Some(Value::of(out, range))
}

fn running_extreme<P: Probe>(lanes: &mut Lanes<P>, steps: Steps, start: f64) -> Option<Value> {
    if extreme(lanes, steps, start) == Some(start) && lanes.takes(Path::ScanUnchanged, []) {
        return Some(Value::uniform(start));
    }
    let (step, range) = (steps.first(), reach(Range::of(start), steps.ranges(), 1));
    (steps.list.len() == 1 && range.fits_int() && lanes.takes(Path::ScanInts, [])).then(|| {
        Value::of(
            scan_ints(
                lanes,
                step.combine.op,
                &lanes.select(step.mask, step.operand, &Value::uniform(start)),
                start,
            ),
            range,
        )
    })
}

/// What the lane before assigned.
fn delay<P: Probe>(
    lanes: &mut Lanes<P>,
    Step { operand, mask, .. }: Step<&Value>,
    start: f64,
) -> Option<Value> {
    match lanes.live_count(mask) {
        0 => return Some(Value::uniform(start)),
        live => (live == lanes.count() && lanes.takes(Path::ScanDelay, [])).then_some(())?,
    }
    if let Form::Line { stride, base } = operand.form
        && (base - f64::from(stride)).to_bits() == start.to_bits()
    {
        return counter(lanes, start, stride.into());
    }
    let range = operand.range.join(Range::of(if lanes.planted(Bug::DelayForgetsStartRange) {
        0.0
    } else {
        start
    }));
    Some(if range.fits_int() {
        let mut out = from(lanes, start);
        out[1..].copy_from_slice(&lanes.ints(operand));
        Value::of(out, range)
    } else {
        let mut out = from(lanes, start);
        lanes.write_floats(operand, &mut out[1..]);
        Value::of(out, range)
    })
}

fn modular<P: Probe>(lanes: &mut Lanes<P>, steps: Steps, start: f64) -> Option<Value> {
    let ((terms, modulus), mut out) = (modular_terms(lanes, steps, start)?, from(lanes, start));
    kernels::scan_modular(
        lanes.cpu,
        &lanes.ints(&terms),
        low_int(modulus),
        low_int(start),
        &mut out[1..],
    );
    Some(Value::of(out, Range { lo: 0.0, hi: modulus - 1.0 }))
}

/// If the steps multiply, add and take a remainder by uniform exact numbers, under one mask,
/// and no value on the way can reach 2^53, every lane's value without the ones between.
fn congruence<P: Probe>(lanes: &mut Lanes<P>, steps: Steps, start: f64) -> Option<Value> {
    let natural = |value: &Value| value.number().filter(|_| value.range.lo >= 0.0);
    let (mask, last) = (steps.first().mask, steps.iter().last()?);
    let modulus = natural(last.operand)
        .filter(|&modulus| last.combine.is_remainder() && modulus <= 4_294_967_296.0)?;
    natural(&Value::uniform(start)).filter(|&start| start < modulus)?;
    let mut map = Congruence { factor: 1 % modulus as u64, addend: 0, modulus: modulus as u64 };
    let (mut most, mut stays_exact) = (modulus - 1.0, true);
    for Step { combine, operand, mask: own, .. } in steps.iter() {
        let operand = natural(operand).filter(|_| {
            std::ptr::eq(own, mask) || [own, mask].map(Value::number) == [Some(1.0); 2]
        })?;
        let reduced = operand as u64 % map.modulus;
        match combine.op {
            Arith::Multiply => {
                (map.factor, map.addend) =
                    (map.factor * reduced % map.modulus, map.addend * reduced % map.modulus)
            }
            Arith::Add => map.addend = (map.addend + reduced) % map.modulus,
            _ => (combine.is_remainder() && operand == modulus).then_some(())?,
        }
        most = if combine.is_remainder() { modulus - 1.0 } else { combine.apply(most, operand) };
        stays_exact &= most + modulus < EXACT;
    }
    lanes.takes(Path::JumpAhead, [(Guard::JumpStaysExact, stays_exact)]).then_some(())?;
    let (range, draws) = (Range { lo: 0.0, hi: modulus - 1.0 }, lanes.live_count(mask));
    if draws == 0 {
        return Some(Value::uniform(start));
    }
    let mut orbit = lanes.pool.fresh(draws + 1);
    orbit[0] = start as u32 as i32;
    kernels::jump_ahead(lanes.cpu, map, &mut orbit);
    if draws < lanes.count() {
        lanes.mark(Mark::JumpAheadMasked);
        orbit = lanes.gather_ints(
            &orbit,
            &scan_ints(
                lanes,
                Arith::Add,
                mask,
                lanes.world.probe.nudge(Bug::MaskedJumpIsEarly, 1.0),
            ),
        );
    }
    if range.fits_int() {
        return Some(Value::of(orbit, range));
    }
    let mut wide = lanes.pool.fresh(orbit.len());
    wide.iter_mut().zip(orbit.iter()).for_each(|(wide, x)| *wide = f64::from(*x as u32));
    Some(Value::of(wide, range))
}
