//! Checks the kernels that make one number of all the lanes.

use super::{Checked, Draw, Operand, Results, ends, hold};
use crate::kernels;

pub(super) const CHECKS: [fn(&mut Draw) -> Checked; 3] = [sums, extremes, live_ends];

const LAST_EXACT: i64 = (1 << 53) - 1;

fn sums(draw: &mut Draw) -> Checked {
    let lanes = draw.lanes();
    let sum = |a: &Operand| Results::one(a.values().iter().map(|&x| x as i64).sum::<i64>() as f64);
    let a = draw.ints(lanes);
    hold("sum_ints", &[&a], sum(&a), |cpu| {
        Results::one(kernels::sum_ints(cpu, a.int_values()) as f64)
    })?;
    let most = i64::from(i32::MAX) / lanes as i64;
    let a = draw.ints_within(lanes, -most, most);
    hold("sum_small_ints", &[&a], sum(&a), |cpu| {
        Results::one(kernels::sum_small_ints(cpu, a.int_values()))
    })?;
    let most = LAST_EXACT / lanes as i64;
    let a = draw.wholes(lanes, -most, most);
    hold("sum_floats", &[&a], sum(&a), |cpu| Results::one(kernels::sum_floats(cpu, a.values())))
}

fn extremes(draw: &mut Draw) -> Checked {
    let lanes = draw.lanes();
    let range = |ends: [f64; 2]| Results::default().and("end", ends);
    let a = draw.ints(lanes);
    hold("measure_ints", &[&a], range(ends(a.values().iter().copied())), |cpu| {
        let measured = kernels::measure_ints(cpu, a.int_values());
        range([measured.lo, measured.hi])
    })?;

    let a = if draw.flag() { draw.floats(lanes) } else { draw.wholes(lanes, -1 << 53, 1 << 53) };
    let [lo, hi] = ends(a.values().iter().copied());
    hold("least_float", &[&a], Results::one(lo), |cpu| {
        Results::one(kernels::least_float(cpu, a.values()) + 0.0)
    })?;
    hold("greatest_float", &[&a], Results::one(hi), |cpu| {
        Results::one(kernels::greatest_float(cpu, a.values()) + 0.0)
    })?;
    let is_exact =
        |&x: &f64| x.abs() <= LAST_EXACT as f64 && (x as i64 as f64).to_bits() == x.to_bits();
    let expected = if a.values().iter().all(is_exact) { [lo, hi] } else { [f64::INFINITY; 2] };
    hold("measure_floats", &[&a], range(expected), |cpu| {
        let measured = kernels::measure_floats(cpu, a.values());
        range([measured.lo, measured.hi])
    })
}

fn live_ends(draw: &mut Draw) -> Checked {
    let lanes = draw.lanes();
    let mask = draw.mask(lanes);
    let lane = |lane: Option<usize>| Results::default().and("result", lane.map(|at| at as f64));
    let mut live = (0..lanes).filter(|&at| mask.at(at) == 1.0);
    hold("first_live", &[&mask], lane(live.clone().next().or(Some(lanes))), |cpu| {
        lane(Some(kernels::first_live(cpu, mask.int_values())))
    })?;
    hold("last_live", &[&mask], lane(live.next_back()), |cpu| {
        lane(kernels::last_live(cpu, mask.int_values()))
    })
}
