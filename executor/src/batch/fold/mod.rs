//! Folds: steps `x = x op e`, each under a mask, that a batch takes for all its lanes.
//!
//! The target may be one number (`total`), a number that each lane sees in turn (`running`), or many
//! cells (`cells`). Each has strategies that regroup the steps, and a plain one that takes them lane by
//! lane. Regrouping must not change a bit, and for sums [`reach`] is the one test of that.

pub(super) mod cells;
pub(super) mod running;
pub(super) mod total;

use smallvec::SmallVec;

use super::arith::{reciprocal, sure};
use super::lanes::Lanes;
use super::value::{Form, Slots, Value};
use crate::graph::Step;
use crate::kernels::{self, Floats};
use crate::number::Range;
use crate::operator::{Arith, Combine, Family};
use crate::plan::Slot;
use crate::probe::{Bug, Path, Probe};

/// A fold's steps, with the values of their operands.
#[derive(Clone, Copy)]
pub(super) struct Steps<'a> {
    pub list: &'a [Step<Slot>],
    pub slots: &'a Slots,
}

impl<'a> Steps<'a> {
    #[inline(always)]
    pub fn iter(self) -> impl ExactSizeIterator<Item = Step<&'a Value>> + Clone {
        self.list.iter().map(move |&Step { combine, rows, operand, mask }| Step {
            combine,
            rows: rows.map(|rows| &self.slots[rows]),
            operand: &self.slots[operand],
            mask: &self.slots[mask],
        })
    }

    /// Each step as a fold of its own.
    pub fn each(self) -> impl Iterator<Item = Self> + Clone {
        self.list.chunks(1).map(move |list| Self { list, ..self })
    }

    #[inline(always)]
    pub fn first(self) -> Step<&'a Value> {
        self.iter().next().expect("a fold has a step")
    }

    #[inline(always)]
    pub fn family(self) -> Option<Family> {
        Combine::family_of(self.list.iter().map(|step| step.combine))
    }

    #[inline(always)]
    fn ranges(self) -> impl Iterator<Item = (Combine, Range)> {
        self.iter()
            .filter(|step| !step.mask.is_zero())
            .map(|step| (step.combine, step.operand.range))
    }
}

/// The range that a number from `start` stays in, if steps with operands in these ranges are each taken
/// up to so many times, in any order. If that is exact, no sum on the way is rounded.
#[inline(always)]
fn reach(mut start: Range, steps: impl Iterator<Item = (Combine, Range)>, times: usize) -> Range {
    let mut drift = Range::ZERO;
    for (combine, operand) in steps {
        match combine.family() {
            Some(Family::Sum) if combine.op == Arith::Add => {
                drift = Arith::Add.range(drift, operand.join(Range::ZERO))
            }
            Some(Family::Sum) => drift = Arith::Subtract.range(drift, operand.join(Range::ZERO)),
            Some(Family::Least | Family::Most | Family::Last) => start = start.join(operand),
            None => return Range::ANY,
        }
    }
    // The terms by themselves must add up exactly too.
    let times = f64::from(times as i32);
    let drift = Range::exact(drift.lo * times, drift.hi * times);
    Range::exact(start.lo + drift.lo, start.hi + drift.hi)
}

/// Steps whose operands have buffers of their own, for a kernel that goes lane by lane.
#[derive(Default)]
pub(super) struct Ready(SmallVec<[Step<Value>; 3]>);

impl Ready {
    /// The steps that have live lanes. If `fills`, one that has an identity takes that in its dead lanes.
    pub fn of<P: Probe>(lanes: &mut Lanes<P>, steps: Steps, fills: bool) -> Self {
        let mut ready = Self::default();
        for Step { mut combine, operand, mask, .. } in steps.iter() {
            let (mut operand, mut mask) = (operand.clone(), lanes.counted(mask));
            if combine == (Combine { op: Arith::Divide, flipped: false })
                && let Some(factor) = reciprocal(lanes, &operand)
            {
                (combine.op, operand) = (Arith::Multiply, factor);
            }
            if let Some(identity) = combine.identity().filter(|_| fills && !mask.is_uniform()) {
                let identity =
                    if lanes.planted(Bug::MaskedStepAddsZero) { identity + 0.0 } else { identity };
                (operand, mask) =
                    (lanes.select(&mask, &operand, &Value::uniform(identity)), Value::ONE);
            }
            // A kernel that interprets a few steps does so fastest with one form of operand.
            if fills
                && kernels::PLAIN_STEPS.contains(&steps.list.len())
                && !matches!(operand.form, Form::Floats(_))
                && !mask.is_zero()
            {
                operand = Value::of(lanes.copy_floats(&operand), operand.range);
            }
            ready.0.extend((!mask.is_zero()).then(|| Step {
                combine,
                rows: None,
                operand: lanes.owned(&operand),
                mask,
            }));
        }
        ready
    }

    pub fn steps(&self) -> SmallVec<[kernels::Step<'_>; 4]> {
        let steps = self.0.iter().map(|Step { combine, rows, operand, mask }| kernels::Step {
            combine: *combine,
            operand: operand.floats(),
            mask: mask.ints(),
            rows: rows.as_ref().map_or(kernels::Ints::Same(0), Value::ints),
        });
        steps.collect()
    }
}

/// The sum of a value's live lanes, every part of which is exact.
pub(super) fn sum_lanes<P: Probe>(lanes: &Lanes<P>, operand: &Value, mask: &Value) -> f64 {
    let live = lanes.select(mask, operand, &Value::ZERO);
    let live = if lanes.as_it_lies(&live).is_some() { live } else { lanes.in_buffer(&live) };
    let (count, is_small) =
        (lanes.count(), live.range.magnitude() * lanes.count() as f64 <= Range::INT.hi);
    match lanes.as_it_lies(&live).expect("it has been given lanes") {
        Floats::Same(x) => x * count as f64,
        Floats::Ints(each) if is_small => kernels::sum_small_ints(lanes.cpu, &each[..count]).into(),
        Floats::Ints(each) => kernels::sum_ints(lanes.cpu, &each[..count]) as f64,
        Floats::Each(each) => kernels::sum_floats(lanes.cpu, &each[..count]),
    }
}

/// If the steps are `x = (x + e) % m` on naturals: the terms reduced, with zero in the dead lanes, and the modulus.
fn modular_terms<P: Probe>(lanes: &mut Lanes<P>, steps: Steps, start: f64) -> Option<(Value, f64)> {
    let [add, remainder] = steps.list else { return None };
    let (terms, modulus) = (&steps.slots[add.operand], &steps.slots[remainder.operand]);
    let is_modular = add.combine == Combine::ADD
        && remainder.combine.is_remainder()
        && add.mask == remainder.mask;
    let residues = Range { lo: 0.0, hi: modulus.range.hi - 1.0 };
    let m = modulus
        .number()
        .filter(|_| is_modular && modulus.range.fits_int() && Range::of(start).within(residues))?;
    let terms = lanes.exact_if_so(terms);
    // The floor of a quotient is true while the dividend and the divisor add up exactly.
    let is_exact = reach(
        residues,
        [(Combine::ADD, terms.range), (Combine::ADD, modulus.range)].into_iter(),
        1,
    )
    .is_exact();
    (terms.range.lo >= 0.0 && is_exact && lanes.takes(Path::SumModular, [])).then_some(())?;
    let mask = if lanes.planted(Bug::ModularSumIgnoresMask) {
        &Value::ONE
    } else {
        &steps.slots[add.mask]
    };
    let reduced = sure(lanes, Arith::Remainder, &terms, modulus);
    Some((lanes.select(mask, &reduced, &Value::ZERO), m))
}
