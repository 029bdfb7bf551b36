//! Checks the kernels that go lane by lane.

use super::arith::run;
use super::{Checked, Draw, Operand, Results, blank, ends, hold, plainly};
use crate::kernels::{self, Congruence, JOINED, Step};
use crate::plan::{Arith, Combine};

pub(super) const CHECKS: [fn(&mut Draw) -> Checked; 6] =
    [folds, joined_sums, scan_ints, jump_ahead, tally_floats, tally_ints];

const INT_MAX: i64 = i32::MAX as i64;

/// The operations that have kernels of their own.
const COMMON: [Arith; 4] = [Arith::Add, Arith::Subtract, Arith::Min, Arith::Max];

/// A [`Step`] that owns its operands.
struct Drawn {
    combine: Combine,
    operand: Operand,
    mask: Operand,
    rows: Operand,
}

impl Drawn {
    /// One to three steps of any kind, on a column of `len` cells.
    fn several(draw: &mut Draw, lanes: usize, len: usize) -> Vec<Self> {
        let count = draw.pick(&[1, 1, 2, 3]);
        let step = |_| {
            let op = if draw.flag() { draw.pick(&COMMON) } else { draw.pick(&Arith::ALL) };
            // An assignment has no other way round.
            let combine = Combine { op, flipped: draw.below(4) == 0 && op != Arith::Take };
            let (operand, mask) = (draw.floats(lanes), draw.any_mask(lanes));
            let rows = match draw.below(4) {
                0 => draw.ints_within(lanes, 0, len as i64 - 1),
                _ => draw.rows(lanes, len),
            };
            Self { combine, operand, mask, rows }
        };
        (0..count).map(step).collect()
    }

    fn step(&self) -> Step<'_> {
        let (mask, rows) = (self.mask.as_ints(), self.rows.as_ints());
        Step { combine: self.combine, operand: self.operand.as_floats(), mask, rows }
    }

    /// What one lane makes of `x`; `None` if it is masked off.
    fn apply(&self, x: f64, lane: usize) -> Option<f64> {
        let (Combine { op, flipped }, e) = (self.combine, self.operand.at(lane));
        (self.mask.at(lane) == 1.0)
            .then(|| if flipped { plainly(op, e, x) } else { plainly(op, x, e) })
    }
}

/// Steps as a kernel takes them, and their combines and operands for a message.
fn parts(drawn: &[Drawn]) -> (Vec<Step<'_>>, Vec<Combine>, Vec<&Operand>) {
    (
        drawn.iter().map(Drawn::step).collect(),
        drawn.iter().map(|step| step.combine).collect(),
        drawn.iter().flat_map(|step| [&step.operand, &step.mask, &step.rows]).collect(),
    )
}

fn folds(draw: &mut Draw) -> Checked {
    let (lanes, start) = (draw.lanes(), draw.number());
    let mut drawn = Drawn::several(draw, lanes, 1);
    drawn.retain(|step| step.mask.values().contains(&1.0));
    let (mut x, mut seen) = (start, Vec::new());
    let ending = (0..lanes).try_for_each(|lane| {
        for step in &drawn {
            x = Some(step.apply(x, lane).unwrap_or(x)).filter(|x| x.is_finite()).ok_or(lane)?;
        }
        seen.push(x);
        Ok(())
    });
    let results = |ending: Result<f64, usize>| match ending {
        Ok(x) => Results::one(x),
        Err(lane) => Results::default().and("faulting lane", [lane as f64]),
    };
    let (ending, (steps, combines, operands)) = (ending.map(|()| x), parts(&drawn));
    hold(
        format_args!("fold_steps {combines:?} from {start:?}"),
        &operands,
        results(ending),
        |cpu| results(kernels::fold_steps(cpu, &steps, start, lanes)),
    )?;
    let expected = results(ending).and("lane", seen);
    hold(format_args!("scan_steps {combines:?} from {start:?}"), &operands, expected, |cpu| {
        let mut out = blank(lanes);
        let ending = kernels::scan_steps(cpu, &steps, start, &mut out);
        out.truncate(ending.err().unwrap_or(lanes));
        results(ending).and("lane", out)
    })
}

fn joined_sums(draw: &mut Draw) -> Checked {
    let lanes = draw.lanes();
    let terms = [(); JOINED].map(|()| draw.floats(lanes));
    let starts = [(); JOINED].map(|()| draw.number());
    let sum = |(terms, start): (&Operand, f64)| terms.values().iter().fold(start, |x, e| x + e);
    let expected = Results::default().and("sum", terms.iter().zip(starts).map(sum));
    hold(format_args!("sum_in_order from {starts:?}"), &terms.each_ref(), expected, |cpu| {
        let sums = kernels::sum_in_order(cpu, terms.each_ref().map(Operand::values), starts);
        Results::default().and("sum", sums)
    })
}

/// The size that a start and each of `steps` operands may have, if no result is to overflow.
fn room(is_sum: bool, steps: usize) -> i64 {
    if is_sum { INT_MAX / (steps as i64 + 1) } else { INT_MAX }
}

fn scan_ints(draw: &mut Draw) -> Checked {
    let (op, lanes) = (draw.pick(&[Arith::Add, Arith::Min, Arith::Max]), draw.lanes());
    let most = room(op == Arith::Add, lanes);
    let (a, start) = (draw.ints_within(lanes, -most, most), draw.whole(-most, most) as i32);
    let expected = a.values().iter().scan(start.into(), |x, &e| {
        *x = plainly(op, *x, e);
        Some(*x)
    });
    hold(format_args!("scan_ints {op:?} from {start}"), &[&a], Results::lanes(expected), |cpu| {
        run(lanes, |out| kernels::scan_ints(cpu, op, a.int_values(), start, out))
    })
}

fn jump_ahead(draw: &mut Draw) -> Checked {
    let (lanes, modulus) = (draw.lanes() + 1, draw.whole(1, 1 << 32));
    let [factor, addend, start] = [(); 3].map(|()| draw.whole(0, modulus - 1) as u64);
    let map = Congruence { factor, addend, modulus: modulus as u64 };
    let orbit = std::iter::successors(Some(start), |x| Some((x * factor + addend) % map.modulus));
    let expected = Results::lanes(orbit.take(lanes).map(|x| x as f64));
    hold(format_args!("jump_ahead {map:?} from {start}"), &[], expected, |cpu| {
        let mut out = blank(lanes);
        out[0] = start as i32;
        kernels::jump_ahead(cpu, map, &mut out);
        Results::lanes(out.into_iter().map(|x| x as u32))
    })
}

fn tallied<T: Into<f64>>(cells: Vec<T>, olds: Vec<T>, ends: [f64; 2]) -> Results {
    Results::lanes(olds).and("cell", cells).and("end", ends.map(|end| end + 0.0))
}

/// What a tally gives when `olds` lanes want what they found; nothing if a step faults.
fn tally_plainly(drawn: &[Drawn], cells: &Operand, olds: usize) -> Results {
    let (mut cells, mut found, mut written) = (cells.values().to_vec(), Vec::new(), vec![0.0]);
    for lane in 0..drawn[0].operand.values().len() {
        let row = |step: &Drawn| usize::try_from(step.rows.int_values()[lane]).ok();
        found.push(row(&drawn[0]).and_then(|row| cells.get(row)).copied().unwrap_or(0.0));
        for step in drawn {
            if let Some(cell) = row(step).and_then(|row| cells.get_mut(row))
                && let Some(new) = step.apply(*cell, lane)
            {
                *cell = new;
                written.push(new);
            }
        }
    }
    found.truncate(olds);
    let are_finite = written.iter().all(|x| x.is_finite());
    if are_finite { tallied(cells, found, ends(written)) } else { Results::default() }
}

fn tally_floats(draw: &mut Draw) -> Checked {
    let (lanes, len) = (draw.lanes(), draw.lanes());
    let (drawn, cells) = (Drawn::several(draw, lanes, len), draw.floats(len));
    let (olds, (steps, combines, operands)) = (draw.pick(&[0, lanes]), parts(&drawn));
    let expected = tally_plainly(&drawn, &cells, olds);
    hold(format_args!("tally_floats {combines:?}"), &operands, expected, |cpu| {
        let (mut cells, mut olds) = (cells.values().to_vec(), blank(olds));
        match kernels::tally_floats(cpu, &steps, &mut cells, lanes, &mut olds) {
            Some((lo, hi)) => tallied(cells, olds, [lo, hi]),
            None => Results::default(),
        }
    })
}

fn tally_ints(draw: &mut Draw) -> Checked {
    let (lanes, len) = (draw.lanes(), draw.lanes());
    let mut drawn = Drawn::several(draw, lanes, len);
    drawn.iter_mut().for_each(|step| step.combine.op = draw.pick(&COMMON));
    let is_sum = drawn.iter().any(|step| matches!(step.combine.op, Arith::Add | Arith::Subtract));
    let most = room(is_sum, lanes * drawn.len());
    drawn.iter_mut().for_each(|step| step.operand = draw.ints_within(lanes, -most, most));
    let (cells, olds) = (draw.wholes(len, -most, most), draw.pick(&[0, lanes]));
    let (steps, combines, operands) = parts(&drawn);
    let expected = tally_plainly(&drawn, &cells, olds);
    hold(format_args!("tally_any_ints {combines:?}"), &operands, expected, |cpu| {
        let (mut cells, mut olds) = (cells.int_values().to_vec(), blank(olds));
        let range = kernels::tally_any_ints(cpu, &steps, &mut cells, lanes, &mut olds);
        tallied(cells, olds, [range.lo, range.hi])
    })?;

    let step = &mut drawn[0];
    (step.combine.flipped, step.mask) = (false, Operand::each(vec![1.0; lanes]));
    let (Drawn { combine: Combine { op, .. }, operand, rows, .. }, one) = (&drawn[0], &drawn[..1]);
    let expected = tally_plainly(one, &cells, olds);
    hold(format_args!("tally_ints {op:?}"), &[operand, rows], expected, |cpu| {
        let (mut cells, mut olds) = (cells.int_values().to_vec(), blank(olds));
        let (rows, operand) = (rows.int_values(), operand.as_ints());
        let range = kernels::tally_ints(cpu, *op, &mut cells, rows, operand, &mut olds);
        tallied(cells, olds, [range.lo, range.hi])
    })
}
