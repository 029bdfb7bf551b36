//! Checks the kernels that compute each lane from the same lane of their operands.

use super::{Checked, Draw, Operand, Results, blank, ends, hold, is_int, plainly};
use crate::kernels::{self, Divisor, Pass, Summary};
use crate::number::Range;
use crate::operator::{Arith, Compare, Function, Image, Logic};

pub(super) const CHECKS: [fn(&mut Draw) -> Checked; 10] = [
    arith_ints,
    checked_ints,
    arith_floats,
    division,
    function,
    zero_troubles,
    compare,
    logic,
    rows,
    select,
];

const INT_MAX: i64 = i32::MAX as i64;

fn pairs<T>(a: &Operand, b: &Operand, lane: impl Fn(f64, f64) -> T) -> Vec<T> {
    a.values().iter().zip(b.values()).map(|(&a, &b)| lane(a, b)).collect()
}

fn counted(mask: Vec<bool>) -> Results {
    let count = mask.iter().filter(|&&is_set| is_set).count();
    Results::lanes(mask).count(count)
}

/// What a kernel that writes a mask and counts it gives.
fn run_counted(lanes: usize, run: impl FnOnce(&mut [i32]) -> usize) -> Results {
    let mut out = blank(lanes);
    let count = run(&mut out);
    Results::lanes(out).count(count)
}

/// What a kernel that only writes lanes gives.
pub(super) fn run<T: From<i16> + Into<f64>>(lanes: usize, run: impl FnOnce(&mut [T])) -> Results {
    let mut out = blank(lanes);
    run(&mut out);
    Results::lanes(out)
}

pub(super) fn pass<T, S: Summary<T>>(
    pass: &Pass<T, S>,
    a: &Operand,
    b: &Operand,
    out: &mut [T],
) -> S::Result {
    pass.on(a.for_pass(), b.for_pass()).expect("these forms have a kernel").run(out)
}

fn arith_ints(draw: &mut Draw) -> Checked {
    let op = draw.pick(&[Arith::Add, Arith::Subtract, Arith::Multiply, Arith::Min, Arith::Max]);
    let (lanes, left) = (draw.lanes(), draw.whole(1, INT_MAX));
    let right = match op {
        Arith::Add | Arith::Subtract => INT_MAX - left,
        Arith::Multiply => INT_MAX / left,
        _ => INT_MAX,
    };
    let (a, b) = (draw.cells_within(lanes, -left, left), draw.cells_within(lanes, -right, right));
    let b = b.beside(&a);
    let expected = Results::lanes(pairs(&a, &b, |a, b| plainly(op, a, b) + 0.0));
    hold(format_args!("arith_ints {op:?}"), &[&a, &b], expected, |cpu| {
        run(lanes, |out| pass(&cpu.passes().ints[op as usize], &a, &b, out))
    })
}

fn checked_ints(draw: &mut Draw) -> Checked {
    let (op, lanes) = (draw.pick(&kernels::CHECKED), draw.lanes());
    let a = draw.ints(lanes);
    let b = if draw.flag() {
        draw.ints(lanes)
    } else {
        // One lane's result lands beside an end of the 4-byte range.
        let (mut b, lane) = (vec![1.0; lanes], draw.below(lanes));
        let end = draw.pick(&[-1.0, 1.0]) * 2f64.powi(31);
        let reach = match op {
            Arith::Add => end - a.at(lane),
            Arith::Subtract => a.at(lane) - end,
            _ => end / a.at(lane),
        };
        b[lane] = ((reach + draw.between(-1, 1) as f64) as i32).into();
        Operand::each(b)
    };
    let results = pairs(&a, &b, |a, b| plainly(op, a, b));
    let all_true = || Results::lanes(results.clone()).and("end", ends(results.clone()));
    let are_true = results.iter().all(|&x| is_int(x));
    // The flag on a product may go up a little early.
    let may_refuse = op == Arith::Multiply && results.iter().any(|x| x.abs() > 2.146e9);
    let expected = if are_true { all_true() } else { Results::default() };
    hold(format_args!("checked_ints {op:?}"), &[&a, &b], expected, |cpu| {
        let mut out = blank(lanes);
        match kernels::checked_ints(cpu, op, a.as_ints(), b.as_ints(), &mut out) {
            Some(range) => Results::lanes(out).and("end", [range.lo, range.hi]),
            None if are_true && may_refuse => all_true(),
            None => Results::default(),
        }
    })
}

fn arith_floats(draw: &mut Draw) -> Checked {
    let (op, lanes) = (draw.pick(&Arith::ALL), draw.lanes());
    let a = draw.floats(lanes);
    let b = draw.floats(lanes).beside(&a);
    let results = pairs(&a, &b, |a, b| plainly(op, a, b));
    let are_finite = results.iter().all(|x| x.is_finite());
    // The flag may go up for results whose sizes add up to too much.
    let may_doubt = are_finite && !(2.0 * results.iter().map(|x| x.abs()).sum::<f64>()).is_finite();
    let expected = Results::lanes(results).and("flag", [are_finite]);
    hold(format_args!("arith_floats {op:?}"), &[&a, &b], expected, |cpu| {
        let mut out = blank(lanes);
        let flag = pass(&cpu.passes().floats[op as usize], &a, &b, &mut out);
        Results::lanes(out).and("flag", [flag || may_doubt])
    })
}

fn division(draw: &mut Draw) -> Checked {
    let (lanes, by) = (draw.lanes(), draw.whole(1, INT_MAX));
    // A factor that is a little off shows first just below a large multiple.
    let a = Operand::each(draw.many(lanes, |draw| {
        let any = draw.whole(0, INT_MAX);
        draw.pick(&[any, any / by * by, (any / by * by - 1).max(0)]) as f64
    }));
    let divisor = Divisor::new(by as i32);
    let each =
        |op: fn(i32, i32) -> i32| Results::lanes(a.int_values().iter().map(|&a| op(a, by as i32)));
    hold(format_args!("divide_ints by {by}"), &[&a], each(|a, b| a / b), |cpu| {
        run(lanes, |out| kernels::divide_ints(cpu, a.int_values(), divisor, out))
    })?;
    hold(format_args!("remainder_ints by {by}"), &[&a], each(|a, b| a % b), |cpu| {
        run(lanes, |out| kernels::remainder_ints(cpu, a.int_values(), divisor, out))
    })
}

/// Holds a function's kernels and its rule for ranges against its scalar form.
fn function(draw: &mut Draw) -> Checked {
    let (function, lanes) = (draw.pick(&Function::ALL), draw.lanes());
    let none = Operand::same(0.0, lanes);
    let results = |a: &Operand| pairs(a, &none, |a, _| function.apply(a));
    let a = draw.floats(lanes).beside(&none);
    hold(
        format_args!("function_floats {function:?}"),
        &[&a],
        Results::lanes(results(&a)),
        |cpu| {
            run(lanes, |out| {
                _ = pass(&cpu.passes().function_floats[function as usize], &a, &none, out)
            })
        },
    )?;

    let least = draw.pick(&[-INT_MAX, -9, 0, 1]);
    let a = Operand::each(draw.many(lanes, |draw| draw.between(least, least + 18) as f64));
    let [lo, hi] = ends(a.values().to_vec());
    let Image::Within(image) = function.image(Range { lo, hi }) else { return Ok(()) };
    if !image.fits_int() {
        return Ok(());
    }
    let expected = Results::lanes(results(&a).iter().map(|x| x.clamp(image.lo, image.hi)));
    hold(format_args!("function_ints {function:?}"), &[&a], expected, |cpu| {
        run(lanes, |out| pass(&cpu.passes().function_ints[function as usize], &a, &none, out))
    })
}

fn zero_troubles(draw: &mut Draw) -> Checked {
    let (lanes, bad) = (draw.lanes(), draw.pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY]));
    let (mask, good) = (draw.mask(lanes), draw.floats(lanes));
    let with = |bad| pairs(&mask, &good, |is_bad, good| if is_bad == 1.0 { bad } else { good });
    let a = Operand::each(with(bad));
    let expected = counted(a.values().iter().map(|x| !x.is_finite()).collect());
    hold("zero_troubles", &[&a], expected.and("lane", with(0.0)), |cpu| {
        let mut values = a.values().to_vec();
        run_counted(lanes, |out| kernels::zero_troubles(cpu, &mut values, out)).and("lane", values)
    })
}

pub(super) fn holds(op: Compare, a: f64, b: f64) -> bool {
    match op {
        Compare::Less => a < b,
        Compare::LessEqual => a <= b,
        Compare::Equal => a == b,
        Compare::NotEqual => a != b,
    }
}

fn compare(draw: &mut Draw) -> Checked {
    let (op, lanes) = (draw.pick(&Compare::ALL), draw.lanes());
    let test = |a, b| holds(op, a, b);
    let a = draw.cells_within(lanes, !INT_MAX, INT_MAX);
    let b = draw.cells_within(lanes, !INT_MAX, INT_MAX).beside(&a);
    hold(format_args!("compare_ints {op:?}"), &[&a, &b], counted(pairs(&a, &b, test)), |cpu| {
        run_counted(lanes, |out| pass(&cpu.passes().compare_ints[op as usize], &a, &b, out))
    })?;
    let a = draw.floats(lanes);
    let b = draw.floats(lanes).beside(&a);
    hold(format_args!("compare_floats {op:?}"), &[&a, &b], counted(pairs(&a, &b, test)), |cpu| {
        run_counted(lanes, |out| pass(&cpu.passes().compare_floats[op as usize], &a, &b, out))
    })
}

fn logic(draw: &mut Draw) -> Checked {
    let (op, lanes) = (draw.pick(&Logic::ALL), draw.lanes());
    let (a, b) = (draw.any_mask(lanes), draw.mask(lanes));
    let expected = pairs(&a, &b, |a, b| match op {
        Logic::And => a == 1.0 && b == 1.0,
        Logic::Or => a == 1.0 || b == 1.0,
        Logic::AndNot => a == 1.0 && b == 0.0,
    });
    hold(format_args!("logic {op:?}"), &[&a, &b], counted(expected), |cpu| {
        run_counted(lanes, |out| pass(&cpu.passes().logic[op as usize], &a, &b, out))
    })
}

fn rows(draw: &mut Draw) -> Checked {
    let lanes = draw.lanes();
    let (first, count) = (draw.whole(0, 1 << 29) as i32, draw.whole(0, 1 << 29) as u32);
    let live = f64::from(first)..f64::from(first) + f64::from(count);
    let near = |draw: &mut Draw| draw.pick(&[live.start, live.end]) + draw.between(-2, 1) as f64;
    let rows = if draw.flag() { draw.ints(lanes) } else { Operand::each(draw.many(lanes, near)) };
    let expected = counted(rows.values().iter().map(|row| live.contains(row)).collect());
    hold(format_args!("within {live:?}"), &[&rows], expected, |cpu| {
        run_counted(lanes, |out| kernels::within(cpu, rows.int_values(), first, count, out))
    })?;

    let shift = f64::from(first) - draw.whole(-INT_MAX - 1, INT_MAX) as f64;
    let keys = Operand::each(draw.many(lanes, |draw| match draw.below(3) {
        0 => draw.number(),
        _ => near(draw) - shift + draw.pick(&[0.0, 0.0, 0.0, 0.25, 1e-6, 2f64.powi(32)]),
    }));
    let row = |&key: &f64| {
        if key.fract() == 0.0 && live.contains(&(key + shift)) { key + shift + 0.0 } else { -1.0 }
    };
    let expected = Results::lanes(keys.values().iter().map(row));
    hold(format_args!("dense_rows {live:?} by {shift}"), &[&keys], expected, |cpu| {
        run(lanes, |out| kernels::dense_rows(cpu, keys.values(), shift, first, count, out))
    })
}

fn select(draw: &mut Draw) -> Checked {
    let lanes = draw.lanes();
    let test = draw.mask(lanes);
    let chosen = |a: &Operand, b: &Operand| {
        Results::lanes((0..lanes).map(|at| if test.at(at) == 1.0 { a.at(at) } else { b.at(at) }))
    };
    let (a, b, mask) = (draw.ints(lanes), draw.ints(lanes), test.int_values());
    hold("select_ints", &[&test, &a, &b], chosen(&a, &b), |cpu| {
        run(lanes, |out| kernels::select_ints(cpu, mask, a.as_ints(), b.as_ints(), out))
    })?;
    let (a, b) = (draw.floats(lanes), draw.floats(lanes));
    hold("select_floats", &[&test, &a, &b], chosen(&a, &b), |cpu| {
        run(lanes, |out| kernels::select_floats(cpu, mask, a.as_floats(), b.as_floats(), out))
    })
}
