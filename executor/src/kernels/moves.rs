//! Kernels that move values: between widths, between lanes, and between lanes and columns.
//!
//! Dead lanes may name rows that do not exist. A read of one gives some cell; a write is dropped.

use super::{Floats, Ints, Source, map2};

use crate::lists::{Cell, Cells, prefetch};
use crate::number::low_int;

/// Lanes that a kernel may write past its results.
pub(crate) const SLACK: usize = 16;

/// A column of more bytes than this is unlikely to be in a near cache.
const CACHED: usize = 1 << 20;

/// The rows `first`, `first + stride` and so on, all of which exist.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stride {
    pub first: usize,
    pub stride: isize,
}

/// Which rows the lanes name.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rows<'a> {
    Line(Stride),
    Each(&'a [i32]),
}

/// For each set of eight bits, the places of those that are set.
static PLACES: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut entry = 0;
    while entry < 256 * 8 {
        let (bits, bit) = (entry / 8, entry % 8);
        if bits >> bit & 1 == 1 {
            table[bits][(bits & ((1 << bit) - 1)).count_ones() as usize] = bit as u8;
        }
        entry += 1;
    }
    table
};

/// Whether every row is one of the first `len`. One vector pass spares each lane its own check.
#[inline(always)]
pub(super) fn are_below(rows: &[i32], len: usize) -> bool {
    let mut most = 0;
    for &row in rows {
        most = most.max(row as u32);
    }
    (most as usize) < len
}

impl Stride {
    /// The first `lanes` rows. It panics unless they are all below `len`.
    #[inline(always)]
    fn rows(self, lanes: usize, len: usize) -> impl Iterator<Item = usize> {
        let row = move |lane: usize| self.first as i128 + self.stride as i128 * lane as i128;
        assert!(
            lanes == 0 || [0, lanes - 1].iter().all(|&lane| (0..len as i128).contains(&row(lane)))
        );
        (0..lanes).map(move |lane| row(lane) as usize)
    }
}

#[inline(always)]
fn read<T: Copy, U>(cells: &[T], rows: Rows, out: &mut [U], convert: impl Fn(T) -> U) {
    let lanes = out.len();
    match rows {
        Rows::Line(Stride { first, stride: 1 }) => {
            for (out, &cell) in out.iter_mut().zip(&cells[first..][..lanes]) {
                *out = convert(cell);
            }
        }
        Rows::Line(Stride { first, stride: -1 }) => {
            for (out, &cell) in out.iter_mut().zip(cells[first + 1 - lanes..][..lanes].iter().rev())
            {
                *out = convert(cell);
            }
        }
        Rows::Line(Stride { first, stride: 2 }) if first + 2 * lanes <= cells.len() => {
            for (out, [cell, _]) in out.iter_mut().zip(cells[first..].as_chunks().0) {
                *out = convert(*cell);
            }
        }
        Rows::Line(line) => {
            for (out, row) in out.iter_mut().zip(line.rows(lanes, cells.len())) {
                super::as_written();
                // SAFETY: `Stride::rows` has checked the rows.
                *out = convert(unsafe { *cells.get_unchecked(row) });
            }
        }
        Rows::Each(rows) if are_below(rows, cells.len()) => {
            // Where rows come in short runs, few of a loop's loads miss the cache at a time.
            if size_of_val(cells) > CACHED {
                for &row in rows.iter().step_by(4) {
                    prefetch(&cells[row as u32 as usize]);
                }
            }
            for (out, &row) in out.iter_mut().zip(rows) {
                super::as_written();
                // SAFETY: `are_below` has checked the rows.
                *out = convert(unsafe { *cells.get_unchecked(row as u32 as usize) });
            }
        }
        Rows::Each(rows) => {
            let Some(&spare) = cells.first() else { return };
            for (out, &row) in out.iter_mut().zip(rows) {
                *out = convert(*cells.get(row as u32 as usize).unwrap_or(&spare));
            }
        }
    }
}

#[inline(always)]
fn write<T: Copy, U: Copy>(
    cells: &mut [T],
    rows: Rows,
    values: &[U],
    mask: impl Source<i32>,
    convert: impl Fn(U) -> T,
) {
    let lanes = values.len();
    let mask = mask.first(lanes);
    let put = |cell: &mut T, at: usize| {
        *cell = std::hint::select_unpredictable(mask.at(at) != 0, convert(values[at]), *cell)
    };
    match rows {
        Rows::Line(Stride { first, stride: -1 }) => {
            let run = &mut cells[first + 1 - lanes..][..lanes];
            for at in 0..lanes {
                put(&mut run[lanes - 1 - at], at);
            }
        }
        Rows::Line(line) => {
            for (at, row) in (0..lanes).zip(line.rows(lanes, cells.len())) {
                // SAFETY: `Stride::rows` has checked the rows.
                put(unsafe { cells.get_unchecked_mut(row) }, at);
            }
        }
        Rows::Each(rows) if are_below(rows, cells.len()) => {
            for (at, &row) in rows[..lanes].iter().enumerate() {
                // SAFETY: `are_below` has checked the rows.
                put(unsafe { cells.get_unchecked_mut(row as u32 as usize) }, at);
            }
        }
        Rows::Each(rows) => {
            for (at, &row) in rows[..lanes].iter().enumerate() {
                if let Some(cell) = cells.get_mut(row as u32 as usize) {
                    put(cell, at);
                }
            }
        }
    }
}

kernel! {
    /// `base + stride × place`, where a lane's place is its own number unless `places` are given.
    fn line_ints(base: i32, stride: i32, places: Option<&[i32]>, out: &mut [i32]) {
        if let Some(places) = places {
            map2(places, stride, out, |place, stride| base.wrapping_add(stride.wrapping_mul(place)));
        } else {
            let mut next = base;
            for out in out {
                (*out, next) = (next, next.wrapping_add(stride));
            }
        }
    }

    /// As [`line_ints`], for a line whose values are exact.
    fn line_floats(base: f64, stride: f64, places: Option<&[i32]>, out: &mut [f64]) {
        if let Some(places) = places {
            map2(places, stride, out, |place: f64, stride| base + stride * place);
        } else {
            for (place, out) in out.iter_mut().enumerate() {
                *out = base + stride * f64::from(place as i32);
            }
        }
    }

    fn copy_floats(a: Floats, out: &mut [f64]) {
        typed!(map2(a, 0.0, out, |a, _| a); a: Floats)
    }

    /// Numbers that are 4-byte integers, as such.
    fn narrow(a: &[f64], out: &mut [i32]) {
        map2(a, 0.0, out, |a, _| low_int(a));
    }

    /// The numbers of the lanes that are set. `out` has room for all lanes and the [`SLACK`].
    fn live_lanes(mask: &[i32], out: &mut [i32]) -> usize {
        let (blocks, rest) = mask.as_chunks::<32>();
        let mut count = 0;
        for (block, first) in blocks.iter().zip((0i32..).step_by(32)) {
            let mut bits = 0u32;
            for (bit, &lane) in block.iter().enumerate() {
                bits |= (lane as u32) << bit;
            }
            if bits == 0 {
                continue;
            }
            for (byte, first) in bits.to_le_bytes().into_iter().zip((first..).step_by(8)) {
                out[count..count + 8].copy_from_slice(&PLACES[usize::from(byte)].map(|place| first + i32::from(place)));
                count += byte.count_ones() as usize;
            }
        }
        for (&lane, at) in rest.iter().zip((blocks.len() * 32) as i32..) {
            out[count] = at;
            count += usize::from(lane != 0);
        }
        count
    }

    fn gather_ints(values: &[i32], lanes: &[i32], out: &mut [i32]) {
        read(values, Rows::Each(lanes), out, |value| value);
    }

    fn gather_floats(values: &[f64], lanes: &[i32], out: &mut [f64]) {
        read(values, Rows::Each(lanes), out, |value| value);
    }

    fn scatter_ints(values: &[i32], lanes: &[i32], out: &mut [i32]) {
        write(out, Rows::Each(lanes), values, 1, |value| value);
    }

    fn scatter_floats(values: &[f64], lanes: &[i32], out: &mut [f64]) {
        write(out, Rows::Each(lanes), values, 1, |value| value);
    }

    /// Cells that are 4-byte integers or narrower.
    fn load_ints(cells: &Cells, rows: Rows, out: &mut [i32]) {
        crate::lists::each_width!(cells, cells => read(cells, rows, out, Cell::to_int));
    }

    fn load_floats(cells: &[f64], rows: Rows, out: &mut [f64]) {
        read(cells, rows, out, |cell| cell);
    }

    /// Stores the live lanes, in order, in cells that are wide enough.
    fn store_ints(cells: &mut Cells, rows: Rows, values: &[i32], mask: Option<&[i32]>) {
        crate::lists::each_width!(cells, cells => match mask {
            Some(mask) => write(cells, rows, values, mask, Cell::from_int),
            None => write(cells, rows, values, 1, Cell::from_int),
        });
    }

    fn store_floats(cells: &mut [f64], rows: Rows, values: &[f64], mask: Option<&[i32]>) {
        match mask {
            Some(mask) => write(cells, rows, values, mask, |value| value),
            None => write(cells, rows, values, 1, |value| value),
        }
    }

    /// Gives the rounds of `trips` inner loops a lane each, from where `progress` stands, until
    /// `lanes` are full. Both results have room for the [`SLACK`].
    fn spread(from: Ints, trips: &[i32], progress: &mut Spreading, lanes: usize, parents: &mut [i32], rounds: &mut [i32]) -> Chunk {
        typed!(spread_from(from, trips, progress, lanes, parents, rounds); from: Ints)
    }
}

#[inline(always)]
fn spread_from(
    from: impl Source<i32>,
    trips: &[i32],
    progress: &mut Spreading,
    lanes: usize,
    parents: &mut [i32],
    rounds: &mut [i32],
) -> Chunk {
    let (parents, rounds) = (&mut parents[..lanes + SLACK], &mut rounds[..lanes + SLACK]);
    let (from, Spreading { mut lane, mut done }, mut filled) =
        (from.first(trips.len()), *progress, 0);
    while lane < trips.len() && filled < lanes {
        let (end, mut next) =
            (filled + (trips[lane] - done) as u32 as usize, from.at(lane).wrapping_add(done));
        // A whole block costs less than a branch on how much of it is needed.
        let mut at = filled;
        loop {
            parents[at..][..SLACK].fill(lane as i32);
            rounds[at..][..SLACK].copy_from_slice(&std::array::from_fn::<_, SLACK, _>(|at| {
                next.wrapping_add(at as i32)
            }));
            (at, next) = (at + SLACK, next.wrapping_add(SLACK as i32));
            if at >= end || at >= lanes {
                break;
            }
        }
        if end > lanes {
            (done, filled) = (done + (lanes - filled) as i32, lanes);
            break;
        }
        (lane, done, filled) = (lane + 1, 0, end);
    }
    *progress = Spreading { lane, done };
    let (mut strays, mut expected) = (0, rounds[0]);
    for &round in &rounds[..filled] {
        (strays, expected) = (strays | round ^ expected, expected.wrapping_add(1));
    }
    Chunk { lanes: filled, is_run: strays == 0 }
}

/// How far a spread has come: the outer lane, and how many of its rounds have had a lane.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spreading {
    lane: usize,
    done: i32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Chunk {
    pub lanes: usize,
    /// Whether the inner counter goes up by one from each lane to the next.
    pub is_run: bool,
}
