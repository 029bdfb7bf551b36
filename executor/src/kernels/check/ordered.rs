//! Checks the kernels that go lane by lane.

use super::arith::run;
use super::{Checked, Draw, Operand, Results, blank, ends, hold, plainly};
use crate::kernels::{self, Congruence, JOINED, Step};
use crate::lists::Cells;
use crate::operator::{Arith, Combine, Compare, Test};

pub(super) const CHECKS: [fn(&mut Draw) -> Checked; 11] = [
    folds,
    joined_sums,
    scan_ints,
    scan_clamped,
    scan_modular,
    jump_ahead,
    tally_floats,
    tally_ints,
    tally_runs,
    interleave,
    offer,
];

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

fn scan_clamped(draw: &mut Draw) -> Checked {
    let (lanes, most) = (draw.lanes(), INT_MAX / 2);
    let [terms, floors, ceilings] = [(); 3].map(|()| draw.wholes(lanes, -most, most));
    let start = draw.whole(-most, most) as i32;
    let expected = (0..lanes).scan(f64::from(start), |x, at| {
        *x = (*x + terms.at(at)).max(floors.at(at)).min(ceilings.at(at));
        Some(*x)
    });
    let operands = [&terms, &floors, &ceilings];
    let [terms, floors, ceilings] = operands.map(Operand::int_values);
    hold(format_args!("scan_clamped from {start}"), &operands, Results::lanes(expected), |cpu| {
        run(lanes, |out| kernels::scan_clamped(cpu, terms, floors, ceilings, start, out))
    })
}

fn scan_modular(draw: &mut Draw) -> Checked {
    let (lanes, modulus) = (draw.lanes(), draw.whole(1, INT_MAX));
    let (terms, start) = (draw.wholes(lanes, 0, modulus - 1), draw.whole(0, modulus - 1));
    let expected = (0..lanes).scan(start as f64, |x, at| {
        *x = (*x + terms.at(at)) % modulus as f64;
        Some(*x)
    });
    let values = terms.int_values();
    hold(
        format_args!("scan_modular by {modulus} from {start}"),
        &[&terms],
        Results::lanes(expected),
        |cpu| {
            run(lanes, |out| kernels::scan_modular(cpu, values, modulus as i32, start as i32, out))
        },
    )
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

fn tallied<T: Into<f64>>(cells: Vec<T>, olds: Vec<T>) -> Results {
    Results::lanes(olds).and("cell", cells)
}

/// What a tally leaves, what `olds` lanes find, and all that it writes; nothing if a step faults.
fn tally_plainly(drawn: &[Drawn], cells: &Operand, olds: usize) -> Option<[Vec<f64>; 3]> {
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
    written.iter().all(|x| x.is_finite()).then_some([cells, found, written])
}

/// The first step alone, as the kernels for one operation take it.
fn simplified(mut drawn: Vec<Drawn>, op: Arith) -> [Drawn; 1] {
    let step = drawn.swap_remove(0);
    let mask = Operand::each(vec![1.0; step.mask.values().len()]);
    [Drawn { combine: Combine { op, flipped: false }, mask, ..step }]
}

fn tally_floats(draw: &mut Draw) -> Checked {
    let (lanes, len) = (draw.lanes(), draw.lanes());
    let (drawn, cells) = (Drawn::several(draw, lanes, len), draw.floats(len));
    let (olds, (steps, combines, operands)) = (draw.pick(&[0, lanes]), parts(&drawn));
    let expected = |drawn: &[Drawn]| {
        tally_plainly(drawn, &cells, olds)
            .map_or_else(Results::default, |[cells, found, _]| tallied(cells, found))
    };
    hold(format_args!("tally_any_floats {combines:?}"), &operands, expected(&drawn), |cpu| {
        let (mut cells, mut olds) = (cells.values().to_vec(), blank(olds));
        match kernels::tally_any_floats(cpu, &steps, &mut cells, lanes, &mut olds) {
            true => tallied(cells, olds),
            false => Results::default(),
        }
    })?;

    let op = if draw.below(5) == 0 { Arith::Take } else { draw.pick(&COMMON) };
    let one @ [Drawn { operand, rows, .. }] = &simplified(drawn, op);
    let size = operand.values().iter().fold(0f64, |size, x| size.max(x.abs()));
    // Between these sizes the answer may be either.
    if !(1e289..1e291).contains(&size) {
        hold("are_modest", &[operand], Results::one(size < 1e290), |cpu| {
            Results::one(kernels::are_modest(cpu, operand.values()))
        })?;
    }
    if size >= 1e291 {
        return Ok(());
    }
    hold(format_args!("tally_floats {op:?}"), &[operand, rows], expected(one), |cpu| {
        let (mut cells, mut olds) = (cells.values().to_vec(), blank(olds));
        kernels::tally_floats(
            cpu,
            op,
            &mut cells,
            rows.int_values(),
            operand.as_floats(),
            &mut olds,
        );
        tallied(cells, olds)
    })
}

fn tally_ints(draw: &mut Draw) -> Checked {
    let (lanes, len) = (draw.lanes(), draw.lanes());
    let mut drawn = Drawn::several(draw, lanes, len);
    drawn.iter_mut().for_each(|step| step.combine.op = draw.pick(&COMMON));
    let is_sum = drawn.iter().any(|step| matches!(step.combine.op, Arith::Add | Arith::Subtract));
    let most = room(is_sum, lanes * drawn.len());
    drawn.iter_mut().for_each(|step| {
        step.operand = if draw.flag() {
            draw.wholes(lanes, -most, most)
        } else {
            draw.ints_within(lanes, -most, most)
        }
    });
    let (cells, olds) = (draw.wholes(len, -most, most), draw.pick(&[0, lanes]));
    let (steps, combines, operands) = parts(&drawn);
    let [left, found, written] = tally_plainly(&drawn, &cells, olds).expect("nothing overflows");
    let expected = tallied(left, found).and("end", ends(written));
    hold(format_args!("tally_any_ints {combines:?}"), &operands, expected, |cpu| {
        let (mut cells, mut olds) = (cells.int_values().to_vec(), blank(olds));
        let range = kernels::tally_any_ints(cpu, &steps, &mut cells, lanes, &mut olds);
        tallied(cells, olds).and("end", [range.lo + 0.0, range.hi + 0.0])
    })?;

    let op = if draw.below(5) == 0 { Arith::Take } else { combines[0].op };
    let one @ [Drawn { operand, rows, .. }] = &simplified(drawn, op);
    let [left, found, _] = tally_plainly(one, &cells, olds).expect("nothing overflows");
    let [lo, hi] = ends(cells.values().iter().copied());
    let [least, greatest] = ends(left.iter().chain(&found).copied());
    let expected = tallied(left, found).and("range holds", [true]);
    hold(format_args!("tally_ints {op:?}"), &[operand, rows], expected, |cpu| {
        let (mut cells, mut olds) = (cells.int_values().to_vec(), blank(olds));
        let (rows, operand) = (rows.int_values(), operand.as_floats());
        let range = kernels::tally_ints(cpu, op, &mut cells, rows, operand, &mut olds);
        let holds = range.lo.min(lo) <= least && greatest <= range.hi.max(hi);
        tallied(cells, olds).and("range holds", [holds])
    })
}

fn tally_runs(draw: &mut Draw) -> Checked {
    let (lanes, len) = (draw.lanes(), 1 + draw.below(40));
    let mut rows = draw.many(lanes, |draw| draw.below(len) as f64);
    rows.sort_by(f64::total_cmp);
    let operand = Operand::each(draw.many(lanes, |draw| draw.between(-9000, 9000) as f64 / 7.0));
    let operand = if draw.flag() { operand } else { draw.ints(lanes) };
    let (mask, cells) = (Operand::each(vec![1.0; lanes]), draw.floats(len));
    let one = [Drawn { combine: Combine::ADD, operand, mask, rows: Operand::each(rows) }];
    let ([left, ..], [Drawn { operand, rows, .. }]) =
        (tally_plainly(&one, &cells, 0).expect("they are modest"), &one);
    hold("tally_runs", &[operand, rows], Results::lanes(left), |cpu| {
        let mut cells = cells.values().to_vec();
        kernels::tally_runs(cpu, &mut cells, rows.int_values(), operand.as_floats());
        Results::lanes(cells)
    })
}

fn interleave(draw: &mut Draw) -> Checked {
    let lanes = draw.lanes();
    let (drawn, first) = (Drawn::several(draw, lanes, 50), draw.below(lanes));
    let in_order = (first..lanes).flat_map(|lane| drawn.iter().map(move |step| (step, lane)));
    let live = in_order
        .clone()
        .filter(|(step, lane)| step.mask.at(*lane) == 1.0 && step.rows.at(*lane) >= 0.0);
    let term = |(step, lane): (&Drawn, usize)| match step.combine.op {
        Arith::Subtract => -step.operand.at(lane),
        _ => step.operand.at(lane),
    };
    let expected = Results::lanes(live.clone().map(|(step, lane)| step.rows.at(lane)))
        .and("operand", live.map(term));
    let ((steps, _, operands), len) = (parts(&drawn), in_order.count());
    hold("interleave", &operands, expected, |cpu| {
        let (mut rows, mut operands) = (blank::<i32>(len), blank::<f64>(len));
        let live = kernels::interleave(cpu, &steps, first, &mut rows, &mut operands);
        Results::lanes(rows.drain(..live)).and("operand", operands.drain(..live))
    })
}

fn offer(draw: &mut Draw) -> Checked {
    let (lanes, len, is_narrow) = (draw.lanes(), 1 + draw.below(30), draw.flag());
    let test =
        Test { compare: draw.pick(&Compare::ALL), flipped: draw.flag(), stores_if: draw.flag() };
    let [cells, values, bounds] = [len, lanes, lanes]
        .map(|count| if is_narrow { draw.wholes(count, 0, 4) } else { draw.floats(count) });
    let (rows, mut left) = (draw.rows(lanes, len), cells.values().to_vec());
    let row = |lane: usize| usize::try_from(rows.int_values()[lane]).ok().filter(|&row| row < len);
    let some: Vec<_> = (0..lanes as i32).filter(|_| draw.below(4) > 0).collect();
    let chosen = || some.iter().map(|&lane| lane as usize);
    let outcomes: Vec<_> = chosen()
        .filter_map(|lane| {
            let cell = &mut left[row(lane)?];
            let [a, b] =
                if test.flipped { [bounds.at(lane), *cell] } else { [*cell, bounds.at(lane)] };
            let outcome = super::arith::holds(test.compare, a, b);
            if outcome == test.stores_if {
                *cell = values.at(lane);
            }
            Some(outcome)
        })
        .collect();
    hold(
        format_args!("offer {test:?}"),
        &[&rows, &values, &bounds],
        Results::lanes(outcomes).and("cell", left),
        |cpu| {
            let all = cells.values().iter();
            let mut column = if is_narrow {
                Cells::One(all.map(|&x| x as u8).collect())
            } else {
                Cells::Eight(all.copied().collect())
            };
            let mut out = blank(lanes);
            kernels::offer(
                cpu,
                test,
                &mut column,
                [&some, rows.int_values()],
                [values.as_floats(), bounds.as_floats()],
                &mut out,
            );
            let outcomes = chosen().filter(|&lane| row(lane).is_some()).map(|lane| out[lane]);
            Results::lanes(outcomes).and("cell", (0..len).map(|row| column.get(row)))
        },
    )
}
