//! Checks the kernels that move values between widths, lanes and columns.

use std::collections::BTreeMap;

use super::arith::{pass, run};
use super::{Checked, Draw, Operand, Results, blank, ends, hold};
use crate::kernels::{self, Rows, SLACK, Spreading, Stride};
use crate::lists::index::{MISSING, Slot, home};
use crate::lists::{Cells, Directory, Width};
use crate::probe::Threshold;

pub(super) const CHECKS: [fn(&mut Draw) -> Checked; 10] = [
    lines,
    widths,
    packing,
    integer_columns,
    float_columns,
    runs,
    find_direct,
    find_hashed,
    find_bounds,
    spread,
];

const INT_MAX: i64 = i32::MAX as i64;

fn lines(draw: &mut Draw) -> Checked {
    let lanes = draw.lanes();
    let (places, is_packed) = (draw.wholes(lanes, 0, 1023), draw.flag());
    let packed = is_packed.then(|| places.int_values());
    let mut line = |most: i64| {
        let base = draw.whole(-most, most);
        let stride = draw.whole((-most - base) / 1023, (most - base) / 1023);
        let place = |lane: usize| if is_packed { places.at(lane) as i64 } else { lane as i64 };
        (base, stride, Results::lanes((0..lanes).map(|lane| (base + stride * place(lane)) as f64)))
    };
    let (base, stride, expected) = line(INT_MAX);
    hold(format_args!("line_ints from {base} by {stride}"), &[&places], expected, |cpu| {
        run(lanes, |out| kernels::line_ints(cpu, base as i32, stride as i32, packed, out))
    })?;
    let (base, stride, expected) = line((1 << 52) - 1);
    hold(format_args!("line_floats from {base} by {stride}"), &[&places], expected, |cpu| {
        run(lanes, |out| kernels::line_floats(cpu, base as f64, stride as f64, packed, out))
    })
}

fn widths(draw: &mut Draw) -> Checked {
    let lanes = draw.lanes();
    let a = draw.floats(lanes);
    hold("copy_floats", &[&a], Results::lanes(a.values().to_vec()), |cpu| {
        run(lanes, |out| kernels::copy_floats(cpu, a.as_floats(), out))
    })?;
    let a = draw.ints(lanes);
    hold("narrow", &[&a], Results::lanes(a.values().to_vec()), |cpu| {
        run(lanes, |out| kernels::narrow(cpu, a.values(), out))
    })
}

fn packing(draw: &mut Draw) -> Checked {
    let lanes = draw.lanes();
    let mask = draw.mask(lanes);
    let live: Vec<i32> = (0..lanes as i32).filter(|&at| mask.at(at as usize) == 1.0).collect();
    hold("live_lanes", &[&mask], Results::lanes(live.clone()), |cpu| {
        let mut out = blank(lanes + SLACK);
        let count = kernels::live_lanes(cpu, mask.int_values(), &mut out);
        Results::lanes(out.into_iter().take(count))
    })?;

    let (ints, floats, count) = (draw.ints(lanes), draw.floats(lanes), live.len());
    let packed = |a: &Operand| Results::lanes(live.iter().map(|&at| a.at(at as usize)));
    hold("gather_ints", &[&mask, &ints], packed(&ints), |cpu| {
        run(count, |out| kernels::gather_ints(cpu, ints.int_values(), &live, out))
    })?;
    hold("gather_floats", &[&mask, &floats], packed(&floats), |cpu| {
        run(count, |out| kernels::gather_floats(cpu, floats.values(), &live, out))
    })?;
    let unpacked = |a: &Operand| {
        run(lanes, |out| live.iter().zip(a.values()).for_each(|(&at, &x)| out[at as usize] = x))
    };
    hold("scatter_ints", &[&mask, &ints], unpacked(&ints), |cpu| {
        run(lanes, |out| kernels::scatter_ints(cpu, &ints.int_values()[..count], &live, out))
    })?;
    hold("scatter_floats", &[&mask, &floats], unpacked(&floats), |cpu| {
        run(lanes, |out| kernels::scatter_floats(cpu, &floats.values()[..count], &live, out))
    })
}

/// Where in a column of `len` cells some lanes read or write.
struct Access {
    len: usize,
    line: Option<Stride>,
    rows: Operand,
    mask: Option<Operand>,
}

impl Access {
    fn new(draw: &mut Draw, lanes: usize) -> Self {
        let mask = draw.flag().then(|| draw.mask(lanes));
        if draw.below(3) == 0 {
            let len = draw.lanes();
            return Self { len, line: None, rows: draw.rows(lanes, len), mask };
        }
        let stride: isize = draw.pick(&[1, 1, -1, -1, 2, -2, 3]);
        let (before, reach) = (draw.below(3), (lanes - 1) * stride.unsigned_abs());
        let first = if stride < 0 { before + reach } else { before };
        let rows = (0..lanes).map(|lane| first as f64 + stride as f64 * lane as f64).collect();
        let (len, line) = (before + reach + 1 + draw.below(3), Some(Stride { first, stride }));
        Self { len, line, rows: Operand::each(rows), mask }
    }

    fn rows(&self) -> Rows<'_> {
        self.line.map_or(Rows::Each(self.rows.int_values()), Rows::Line)
    }

    fn mask(&self) -> Option<&[i32]> {
        self.mask.as_ref().map(Operand::int_values)
    }

    fn row(&self, lane: usize) -> Option<usize> {
        usize::try_from(self.rows.int_values()[lane]).ok().filter(|&row| row < self.len)
    }

    /// A value for each lane whose row exists, as the others may read any cell.
    fn loaded(&self, value: impl Fn(usize, usize) -> f64) -> Results {
        let lanes = 0..self.rows.values().len();
        Results::lanes(lanes.map(|lane| self.row(lane).map_or(0.0, |row| value(lane, row))))
    }

    fn stored(&self, cells: &Operand, values: &Operand) -> Results {
        let mut cells = cells.values().to_vec();
        for (lane, &value) in values.values().iter().enumerate() {
            if let Some(row) = self.row(lane)
                && self.mask().is_none_or(|mask| mask[lane] == 1)
            {
                cells[row] = value;
            }
        }
        Results::default().and("cell", cells)
    }
}

fn integer_columns(draw: &mut Draw) -> Checked {
    let (width, lo, hi) = draw.pick(&[
        (Width::One, 0, 255),
        (Width::Two, -32_768, 32_767),
        (Width::Four, -INT_MAX - 1, INT_MAX),
        (Width::Eight, -INT_MAX - 1, INT_MAX),
    ]);
    let lanes = draw.lanes();
    let access = Access::new(draw, lanes);
    let (cells, values) = (draw.wholes(access.len, lo, hi), draw.wholes(lanes, lo, hi));
    let column = || match width {
        Width::One => Cells::One(cells.values().iter().map(|&x| x as u8).collect()),
        Width::Two => Cells::Two(cells.values().iter().map(|&x| x as i16).collect()),
        Width::Four => Cells::Four(cells.int_values().to_vec()),
        Width::Eight => Cells::Eight(cells.values().to_vec()),
    };
    let expected = access.loaded(|_, row| cells.at(row));
    hold(format_args!("load_ints {width:?}"), &[&access.rows], expected, |cpu| {
        let mut out = blank(lanes);
        kernels::load_ints(cpu, &column(), access.rows(), &mut out);
        access.loaded(|lane, _| out[lane].into())
    })?;
    let expected = access.stored(&cells, &values);
    hold(format_args!("store_ints {width:?}"), &[&access.rows, &values], expected, |cpu| {
        let mut column = column();
        kernels::store_ints(cpu, &mut column, access.rows(), values.int_values(), access.mask());
        Results::default().and("cell", (0..column.len()).map(|row| column.get(row)))
    })
}

fn float_columns(draw: &mut Draw) -> Checked {
    let lanes = draw.lanes();
    let access = Access::new(draw, lanes);
    let (cells, values) = (draw.floats(access.len), draw.floats(lanes));
    hold("load_floats", &[&access.rows], access.loaded(|_, row| cells.at(row)), |cpu| {
        let mut out = blank(lanes);
        kernels::load_floats(cpu, cells.values(), access.rows(), &mut out);
        access.loaded(|lane, _| out[lane])
    })?;
    hold("store_floats", &[&access.rows, &values], access.stored(&cells, &values), |cpu| {
        let mut column = cells.values().to_vec();
        kernels::store_floats(cpu, &mut column, access.rows(), values.values(), access.mask());
        Results::default().and("cell", column)
    })
}

fn runs(draw: &mut Draw) -> Checked {
    let lanes = draw.lanes();
    let (mask, every) = (draw.mask(lanes), draw.ints_within(lanes, 1, 1));
    let mask = draw.pick(&[&mask, &every]);
    let stored = |cells: &Operand, values: &Operand| -> Vec<f64> {
        (0..lanes).map(|at| if mask.at(at) == 1.0 { values.at(at) } else { cells.at(at) }).collect()
    };
    macro_rules! integers {
        ($($name:ident: $ty:ty),*) => {$(
            let (lo, hi) = (<$ty>::MIN.into(), <$ty>::MAX.into());
            let cells = draw.wholes(lanes, lo, hi);
            let values = if draw.flag() { draw.wholes(lanes, lo, hi) } else { draw.ints_within(lanes, lo, hi) };
            let expected = stored(&cells, &values);
            let range = ends(expected.iter().copied().chain([0.0]));
            hold(stringify!($name), &[&values, mask], Results::lanes(expected).and("end", range), |cpu| {
                let mut cells: Vec<_> = cells.values().iter().map(|&x| x as $ty).collect();
                let range = pass(&cpu.passes().$name, &values, mask, &mut cells);
                Results::lanes(cells).and("end", [range.lo, range.hi])
            })?;
        )*};
    }
    integers!(store_bytes: u8, store_shorts: i16, store_ints: i32);
    let (cells, values) = (draw.floats(lanes), draw.floats(lanes));
    hold("store_floats", &[&values, mask], Results::lanes(stored(&cells, &values)), |cpu| {
        let mut cells = cells.values().to_vec();
        pass(&cpu.passes().store_floats, &values, mask, &mut cells);
        Results::lanes(cells)
    })
}

fn find_direct(draw: &mut Draw) -> Checked {
    let (lanes, len) = (draw.lanes(), draw.lanes());
    let (table, first) =
        (draw.wholes(len, -1, 1 << 29), draw.whole(!INT_MAX, INT_MAX - len as i64));
    let keys = Operand::each(draw.many(lanes, |draw| {
        let near = (first + draw.between(-2, len as i64 + 1)).clamp(!INT_MAX, INT_MAX);
        (if draw.flag() { near } else { draw.whole(!INT_MAX, INT_MAX) }) as f64
    }));
    let expected = Results::lanes(keys.values().iter().map(|&key| {
        let place = usize::try_from(key as i64 - first).ok();
        place.and_then(|place| table.int_values().get(place)).copied().unwrap_or(MISSING)
    }));
    hold(format_args!("find_direct from {first}"), &[&keys], expected, |cpu| {
        let (table, keys) = (table.int_values(), keys.int_values());
        run(lanes, |out| kernels::find_direct(cpu, table, first as i32, keys, out))
    })
}

fn find_hashed(draw: &mut Draw) -> Checked {
    let (lanes, bits) = (draw.lanes(), draw.between(3, 8) as u32);
    // The table is filled as far as it may be, for long runs that wrap around its end.
    let known = draw.many(1 << (bits - 1), |draw| draw.whole(!INT_MAX, INT_MAX) as i32);
    let rows: BTreeMap<i32, i32> = known.iter().copied().zip(0..).collect();
    let mut table = vec![Slot { tag: 0, row: MISSING }; 1 << bits];
    for (&tag, &row) in &rows {
        let mut at = home(tag, bits);
        while table[at].row != MISSING {
            at = (at + 1) % table.len();
        }
        table[at] = Slot { tag, row };
    }
    let tags = Operand::each(draw.many(lanes, |draw| {
        if draw.flag() { draw.pick(&known).into() } else { draw.whole(!INT_MAX, INT_MAX) as f64 }
    }));
    let expected = tags.int_values().iter().map(|tag| rows.get(tag).copied().unwrap_or(MISSING));
    hold("find_hashed", &[&tags], Results::lanes(expected), |cpu| {
        run(lanes, |out| kernels::find_hashed(cpu, &table, table.len(), tags.int_values(), out))
    })
}

fn find_bounds(draw: &mut Draw) -> Checked {
    let (lanes, len) = (draw.lanes(), draw.lanes());
    let mut keys: Vec<_> = draw.floats(len).values().iter().map(|key| key + 0.0).collect();
    keys.sort_by(f64::total_cmp);
    keys.dedup();
    let head = draw.below(keys.len().min(4));
    let bounds = Operand::each(draw.many(lanes, |draw| match draw.below(3) {
        0 => draw.number(),
        1 => draw.pick(&keys),
        _ => draw.between(-40, 40) as f64 * 2f64.powi(draw.between(-3, 12) as i32),
    }));
    let below = |bound: &f64| keys[head..].iter().filter(|&key| key < bound).count() as f64;
    let (expected, cells) =
        (Results::lanes(bounds.values().iter().map(below)), Cells::Eight(keys.clone()));
    let directory = Directory::build(&cells, head..keys.len(), Threshold::BucketKeys.usual());
    hold("find_bounds", &[&bounds], expected, |cpu| {
        run(lanes, |out| kernels::find_bounds(cpu, &directory, &cells, head, bounds.values(), out))
    })
}

fn spread(draw: &mut Draw) -> Checked {
    let (outer, lanes) = (draw.lanes().min(64), draw.lanes());
    let most = draw.pick(&[1, 3, 2 * SLACK as i64 + 1]);
    let trips = Operand::each(draw.many(outer, |draw| draw.whole(0, most) as f64));
    let from = if draw.flag() {
        draw.ints_within(outer, !INT_MAX, INT_MAX - most)
    } else {
        // Slices that mostly follow one another.
        let gaps = draw.mask(outer);
        let starts = (0..outer).scan(-5.0, |next, lane| {
            Some(std::mem::replace(next, *next + trips.at(lane) + gaps.at(lane)))
        });
        Operand::each(starts.collect())
    };
    let (mut parents, mut rounds) = (Vec::new(), Vec::new());
    for (lane, (&first, &trips)) in (0..).zip(from.int_values().iter().zip(trips.int_values())) {
        parents.extend((0..trips).map(|_| lane));
        rounds.extend(first..first + trips);
    }
    let is_run = |chunk: &[i32]| chunk.windows(2).all(|pair| pair[0] + 1 == pair[1]);
    let chunks: Vec<_> = rounds.chunks(lanes).map(|all| (all.len() as f64, is_run(all))).collect();
    let results = |parents: Vec<i32>, rounds: Vec<i32>, chunks: Vec<(f64, bool)>| {
        let (sizes, runs): (Vec<_>, Vec<_>) = chunks.into_iter().unzip();
        let results = Results::default().and("parent", parents).and("round", rounds);
        results.and("size of chunk", sizes).and("run in chunk", runs)
    };
    let count = chunks.len();
    hold("spread", &[&from, &trips], results(parents, rounds, chunks), |cpu| {
        let (mut parents, mut rounds, mut chunks) = (Vec::new(), Vec::new(), Vec::new());
        let (mut of, mut at) = (blank(lanes + SLACK), blank(lanes + SLACK));
        let (from, trips, mut progress) =
            (from.as_ints(), trips.int_values(), Spreading::default());
        for _ in 0..=count {
            let chunk = kernels::spread(cpu, from, trips, &mut progress, lanes, &mut of, &mut at);
            parents.extend(&of[..chunk.lanes]);
            rounds.extend(&at[..chunk.lanes]);
            chunks.extend((chunk.lanes > 0).then_some((chunk.lanes as f64, chunk.is_run)));
        }
        results(parents, rounds, chunks)
    })
}
