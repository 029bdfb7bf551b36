//! Folds into one number: reductions.
//!
//! Steps may run in any order only while that cannot change a bit: sums while every partial sum
//! is exact, extremes unless they end on a zero whose sign is in doubt. All else goes lane by lane.

use smallvec::SmallVec;

use super::{Ready, Steps, modular_terms, reach, sum_lanes};
use crate::batch::lanes::Lanes;
use crate::batch::stop::{Ran, Stop};
use crate::batch::value::Value;
use crate::graph::{Sequence, Step};
use crate::kernels::{self, Floats, JOINED};
use crate::number::Range;
use crate::operator::{Arith, Combine, Family};
use crate::probe::{Bug, Guard, Mark, Path, Probe};

/// A number that folds change, with what they must know of their earlier runs in the batch.
#[derive(Clone, Copy)]
pub(in crate::batch) struct Total {
    pub value: f64,
    /// A range that holds what any of the steps so far, in any order, make of its first value.
    reach: Range,
    /// The latest round to have assigned it.
    round: usize,
}

impl Total {
    #[inline(always)]
    pub fn new(value: f64) -> Self {
        Self { value, reach: Range::of(value), round: 0 }
    }

    #[inline(always)]
    pub fn fold<P: Probe>(
        &mut self,
        lanes: &mut Lanes<P>,
        steps: Steps,
        sequence: Sequence,
    ) -> Ran {
        let any_order = match steps.family() {
            Some(Family::Sum) => self.exact_sum(lanes, steps),
            Some(Family::Last) => Some(self.last(lanes, steps, sequence)),
            Some(Family::Least | Family::Most) => extreme(lanes, steps, self.value),
            None if sequence == Sequence::InOrder => modular_sum(lanes, steps, self.value),
            None => None,
        };
        self.value = match any_order {
            Some(value) => value,
            None => self.in_order(lanes, steps, sequence)?,
        };
        Ok(())
    }

    #[inline(always)]
    fn exact_sum<P: Probe>(&mut self, lanes: &mut Lanes<P>, steps: Steps) -> Option<f64> {
        let are_exact =
            self.reach.is_exact() && steps.ranges().all(|(_, operand)| operand.is_exact());
        // Steps of other families may have run since, in other parts of the loop.
        let reach = reach(self.reach.join(Range::of(self.value)), steps.ranges(), lanes.count());
        (are_exact && lanes.takes(Path::SumExact, [(Guard::SumStaysExact, reach.is_exact())]))
            .then_some(())?;
        self.reach = reach;
        let mut total = self.value;
        for Step { combine, operand, mask, .. } in steps.iter() {
            let sum = match operand.number() {
                _ if mask.is_zero() => 0.0,
                Some(x) => x * f64::from(lanes.live_count(mask) as i32),
                None => sum_lanes(lanes, operand, mask),
            };
            operand.is_uniform().then(|| lanes.mark(Mark::SumUniform));
            total = if combine.op == Arith::Add { total + sum } else { total - sum };
        }
        Some(total)
    }

    #[inline(never)]
    fn last<P: Probe>(&mut self, lanes: &mut Lanes<P>, steps: Steps, sequence: Sequence) -> f64 {
        let ends =
            steps.iter().filter_map(|step| Some((lanes.end_lane(step.mask, true)?, step.operand)));
        let Some((lane, operand)) = ends.max_by_key(|&(lane, _)| lane) else { return self.value };
        if sequence == Sequence::Shuffled {
            lanes.mark(Mark::LastInInnerLoop);
            if lanes.space.round(lane) < self.round && !lanes.planted(Bug::LastInTimeWins) {
                return self.value;
            }
            self.round = lanes.space.round(lane);
        }
        lanes.lane(operand, lane)
    }

    #[inline(never)]
    fn in_order<P: Probe>(
        &mut self,
        lanes: &mut Lanes<P>,
        steps: Steps,
        sequence: Sequence,
    ) -> Ran<f64> {
        if sequence == Sequence::Shuffled {
            lanes.mark(Mark::FoldNeedsOrder);
            return Err(Stop::NeedsOrder);
        }
        self.reach = Range::ANY;
        lanes.mark(if steps.list.len() > 1 { Mark::FoldSteps } else { Mark::FoldInOrder });
        let Step { combine, operand, mask, .. } = steps.first();
        let folded = match lanes
            .as_it_lies(operand)
            .filter(|_| steps.list.len() == 1 && mask.number() == Some(1.0))
        {
            Some(operand) => {
                let step = kernels::Step { combine, operand, mask: mask.ints(), rows: mask.ints() };
                kernels::fold_steps(lanes.cpu, &[step], self.value, lanes.count())
            }
            None => kernels::fold_steps(
                lanes.cpu,
                &Ready::of(lanes, steps, true).steps(),
                self.value,
                lanes.count(),
            ),
        };
        folded.map_err(|lane| {
            lanes.mark(Mark::FoldFault);
            lanes.space.fault_in(lane)
        })
    }
}

/// Takes each of a few steps as a fold into a total of its own. Sums that must go in order go together:
/// each addition waits for the one before it, and meanwhile another sum's can run.
pub(in crate::batch) fn side_by_side<P: Probe>(
    lanes: &mut Lanes<P>,
    steps: Steps,
    totals: &mut [Total],
) -> Ran {
    let mut waiting = SmallVec::<[(&mut Total, Value); JOINED]>::new();
    for (step, total) in steps.each().zip(totals) {
        let Step { combine, operand, mask, .. } = step.first();
        if combine != Combine::ADD || steps.list.len() == 1 {
            total.fold(lanes, step, Sequence::InOrder)?;
        } else if let Some(sum) = total.exact_sum(lanes, step) {
            total.value = sum;
        } else {
            waiting.push((total, lanes.select(mask, operand, &Value::uniform(-0.0))));
        }
    }
    if waiting.is_empty() {
        return Ok(());
    }
    lanes.mark(Mark::SumsJoined);
    let terms: SmallVec<[_; JOINED]> =
        waiting.iter().map(|(total, terms)| (total.value, lanes.floats(terms))).collect();
    let joined: [_; JOINED] = std::array::from_fn(|at| &terms[at % terms.len()]);
    let sums = kernels::sum_in_order(
        lanes.cpu,
        joined.map(|(_, terms)| &terms[..]),
        joined.map(|&(start, _)| start),
    );
    drop(terms);
    waiting
        .iter_mut()
        .zip(sums)
        .for_each(|((total, _), value)| **total = Total { value, reach: Range::ANY, round: 0 });
    if sums.iter().all(|sum| sum.is_finite()) { Ok(()) } else { Err(Stop::Failed) }
}

/// The least or greatest of `start` and the steps' live operands, unless order decides it.
#[inline(never)]
pub(super) fn extreme<P: Probe>(lanes: &mut Lanes<P>, steps: Steps, start: f64) -> Option<f64> {
    let (mut result, mut has_signed_zeros) = (start, start.to_bits() == (-0f64).to_bits());
    for Step { combine: Combine { op, .. }, operand, mask, .. } in steps.iter() {
        let mask = lanes.counted(mask);
        if mask.is_zero() {
            continue;
        }
        has_signed_zeros |= !operand.range.is_exact();
        // No dead lane may change the least or the greatest.
        let (is_min, bounds) = (op == Arith::Min, operand.bounds());
        let filler = if is_min { bounds.hi.min(f64::MAX) } else { bounds.lo.max(f64::MIN) };
        let live = lanes.select(
            &mask,
            operand,
            &Value::uniform(if lanes.planted(Bug::DeadLanesAreZero) { 0.0 } else { filler }),
        );
        let live = if lanes.as_it_lies(&live).is_some() { live } else { lanes.in_buffer(&live) };
        result = op.apply(
            result,
            match lanes.as_it_lies(&live) {
                Some(Floats::Same(x)) => x,
                Some(Floats::Each(each)) if is_min => {
                    kernels::least_float(lanes.cpu, &each[..lanes.count()])
                }
                Some(Floats::Each(each)) => {
                    kernels::greatest_float(lanes.cpu, &each[..lanes.count()])
                }
                _ if is_min => lanes.measure(&live).lo,
                _ => lanes.measure(&live).hi,
            },
        );
    }
    lanes
        .takes(Path::Extreme, [(Guard::NoTieOfZeros, result != 0.0 || !has_signed_zeros)])
        .then_some(result)
}

#[inline(never)]
fn modular_sum<P: Probe>(lanes: &mut Lanes<P>, steps: Steps, start: f64) -> Option<f64> {
    let (terms, modulus) = modular_terms(lanes, steps, start)?;
    Some(Arith::Remainder.apply(start + sum_lanes(lanes, &terms, &Value::ONE), modulus))
}
