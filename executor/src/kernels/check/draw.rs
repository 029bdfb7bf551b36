//! Operands from bytes.
//!
//! Each choice of shape takes a byte, so that a fuzzer can steer it. The bulk of the lanes, and
//! every choice once the bytes have run out, come from a generator that the bytes have stirred.

use crate::kernels::{self, Floats, Ints};
use crate::settings::MAX_LANES;

/// Sizes at which a width, or exactness, ends.
const EDGES: [i32; 12] = [0, 7, 8, 15, 16, 24, 30, 31, 32, 51, 52, 53];

const ODD_NUMBERS: [f64; 12] =
    [0.0, 0.0, 0.1, 0.5, 1.5, 2.5, 0.499_999_999_999_999_94, 5e-324, 1e-300, 1e16, 1e300, f64::MAX];

/// Which of a kernel's operand types an operand takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Same,
    Bytes,
    Shorts,
    Ints,
    Floats,
}

/// A number for each lane, and some past them that a kernel must ignore.
pub(super) struct Operand {
    shape: Shape,
    lanes: usize,
    floats: Vec<f64>,
    ints: Vec<i32>,
    shorts: Vec<i16>,
    bytes: Vec<u8>,
}

impl Operand {
    fn new(shape: Shape, mut floats: Vec<f64>) -> Self {
        let (lanes, first) = (floats.len(), floats[0]);
        if shape == Shape::Same {
            floats.fill(first);
        }
        floats.extend([1.0; 3]);
        let ints: Vec<_> = floats.iter().map(|&x| x as i32).collect();
        let (shorts, bytes) = ints.iter().map(|&x| (x as i16, x as u8)).unzip();
        Self { shape, lanes, floats, ints, shorts, bytes }
    }

    pub fn each(values: Vec<f64>) -> Self {
        Self::new(Shape::Floats, values)
    }

    pub fn same(x: f64, lanes: usize) -> Self {
        Self::new(Shape::Same, vec![x; lanes])
    }

    pub fn values(&self) -> &[f64] {
        &self.floats[..self.lanes]
    }

    pub fn int_values(&self) -> &[i32] {
        &self.ints[..self.lanes]
    }

    pub fn at(&self, lane: usize) -> f64 {
        self.floats[lane]
    }

    pub fn as_ints(&self) -> Ints<'_> {
        if self.shape == Shape::Same { Ints::Same(self.ints[0]) } else { Ints::Each(&self.ints) }
    }

    pub fn as_floats(&self) -> Floats<'_> {
        match self.shape {
            Shape::Same => Floats::Same(self.floats[0]),
            Shape::Bytes | Shape::Shorts | Shape::Ints => Floats::Ints(&self.ints),
            Shape::Floats => Floats::Each(&self.floats),
        }
    }

    pub fn for_pass(&self) -> kernels::Operand<'_> {
        match self.shape {
            Shape::Same => kernels::Operand::uniform(self.floats[0]),
            Shape::Bytes => kernels::Operand::each(&self.bytes),
            Shape::Shorts => kernels::Operand::each(&self.shorts),
            Shape::Ints => kernels::Operand::each(&self.ints),
            Shape::Floats => kernels::Operand::each(&self.floats),
        }
    }

    /// Itself, with lanes if the other operand has none.
    pub fn beside(self, other: &Self) -> Self {
        if self.shape != Shape::Same || other.shape != Shape::Same {
            return self;
        }
        let shape = if super::is_int(self.floats[0]) { Shape::Ints } else { Shape::Floats };
        Self { shape, ..self }
    }

    /// Its value in one lane, or else its first few.
    pub fn describe(&self, lane: Option<usize>) -> String {
        let values = match lane.and_then(|lane| self.values().get(lane)) {
            Some(value) => format!("with {value:?}"),
            None => format!("from {:?}", &self.floats[..self.lanes.min(8)]),
        };
        format!("{:?} operand of {} lanes {values}", self.shape, self.lanes)
    }
}

/// A source of choices.
pub(super) struct Draw<'a> {
    bytes: &'a [u8],
    state: u64,
}

impl<'a> Draw<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, state: 0 }
    }

    /// The same bytes, with another generator behind them.
    pub fn reseeded(self, state: u64) -> Self {
        Self { state, ..self }
    }

    /// SplitMix64.
    fn word(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let z = (self.state ^ self.state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ z >> 31
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.between(0, bound as i64 - 1) as usize
    }

    /// A number from `lo` to `hi`, all as likely.
    pub fn between(&mut self, lo: i64, hi: i64) -> i64 {
        let count = hi.abs_diff(lo) + 1;
        let Some(&byte) = self.bytes.split_off_first() else {
            return lo + ((u128::from(self.word()) * u128::from(count)) >> 64) as i64;
        };
        self.state = self.word() ^ u64::from(byte);
        lo + (if count <= 256 { byte.into() } else { self.state } % count) as i64
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub fn flag(&mut self) -> bool {
        self.below(2) == 1
    }

    /// From 1 to the limit, and mostly near a multiple of a vector's width.
    pub fn lanes(&mut self) -> usize {
        let lanes = match self.below(8) {
            0..3 => self.below(40),
            3..7 => self.pick(&[4, 8, 16, 32, 48, 64, 96, 128, 256, MAX_LANES]) + self.below(3) - 1,
            _ => self.below(MAX_LANES),
        };
        lanes.clamp(1, MAX_LANES)
    }

    /// A whole number from `lo` to `hi`, often at one of those or at the end of a width.
    pub fn whole(&mut self, lo: i64, hi: i64) -> i64 {
        let near = match self.below(6) {
            0 => 0,
            1 => self.pick(&[lo, hi]),
            2 | 3 => self.pick(&[1, -1]) << self.pick(&EDGES),
            _ => return self.between(lo, hi),
        };
        (near + self.between(-2, 2)).clamp(lo, hi)
    }

    /// Any finite number.
    pub fn number(&mut self) -> f64 {
        let size = match self.below(6) {
            0 | 1 => self.pick(&ODD_NUMBERS),
            2 => self.whole(0, 1 << 54) as f64,
            3 => self.whole(0, 1 << 54) as f64 + self.pick(&[0.25, 0.5, -0.5]),
            4 => self.between(0, 4000) as f64 / 7.0,
            _ => f64::from_bits(self.between(0, f64::MAX.to_bits() as i64) as u64),
        };
        if self.flag() { -size } else { size }
    }

    /// A value for each lane, which takes a single byte for all of them.
    pub fn many<T>(&mut self, lanes: usize, mut value: impl FnMut(&mut Draw) -> T) -> Vec<T> {
        self.below(256);
        let bulk = &mut Draw::new(&[]).reseeded(self.word());
        (0..lanes).map(|_| value(bulk)).collect()
    }

    /// Values that are all `wild`, or `tame` but for a lane or two. One flag covers all of a
    /// kernel's lanes, so only a lone wild lane shows that each lane can raise it.
    fn mixed(
        &mut self,
        lanes: usize,
        tame: impl Fn(&mut Draw) -> f64,
        wild: impl Fn(&mut Draw) -> f64,
    ) -> Vec<f64> {
        let strays = self.below(4);
        if strays == 3 {
            return self.many(lanes, wild);
        }
        let mut values = self.many(lanes, tame);
        for _ in 0..strays {
            let lane = self.whole(0, lanes as i64 - 1) as usize;
            values[lane] = wild(self);
        }
        values
    }

    /// Whole numbers from `lo` to `hi`.
    pub fn wholes(&mut self, lanes: usize, lo: i64, hi: i64) -> Operand {
        let (from, spread) = self.pick(&[(1, 100), (-3, 6), (0, 255), (-40_000, 80_000)]);
        let tame = |draw: &mut Draw| draw.between(from, from + spread).clamp(lo, hi) as f64;
        Operand::each(self.mixed(lanes, tame, |draw| draw.whole(lo, hi) as f64))
    }

    /// Integers from `lo` to `hi`, in either shape.
    pub fn ints_within(&mut self, lanes: usize, lo: i64, hi: i64) -> Operand {
        match self.below(3) {
            0 => Operand::new(Shape::Same, vec![self.whole(lo, hi) as f64; lanes]),
            _ => Operand { shape: Shape::Ints, ..self.wholes(lanes, lo, hi) },
        }
    }

    /// Integers from `lo` to `hi`, which may be cells of any width.
    pub fn cells_within(&mut self, lanes: usize, lo: i64, hi: i64) -> Operand {
        let (shape, least, most) = match self.below(5) {
            0 => (Shape::Bytes, 0, 255),
            1 => (Shape::Shorts, -32_768, 32_767),
            _ => return self.ints_within(lanes, lo, hi),
        };
        Operand { shape, ..self.wholes(lanes, lo.max(least), hi.min(most)) }
    }

    pub fn ints(&mut self, lanes: usize) -> Operand {
        self.ints_within(lanes, i32::MIN.into(), i32::MAX.into())
    }

    /// Finite numbers, in any shape.
    pub fn floats(&mut self, lanes: usize) -> Operand {
        let tame: fn(&mut Draw) -> f64 = match self.below(6) {
            0 => return self.ints(lanes),
            1 => return Operand::new(Shape::Same, vec![self.number(); lanes]),
            2 => |draw| draw.pick(&[0.0, -0.0]),
            3 => |draw| draw.between(-50, 50) as f64,
            _ => |draw| draw.between(1, 2000) as f64 / 1000.0,
        };
        Operand::each(self.mixed(lanes, tame, |draw| draw.number()))
    }

    /// A mask: empty, full, or nearly so, or anything between.
    pub fn mask(&mut self, lanes: usize) -> Operand {
        let sixteenths = self.pick(&[0, 0, 1, 8, 15, 16]);
        let tame = |draw: &mut Draw| (draw.below(16) < sixteenths).into();
        Operand::new(Shape::Ints, self.mixed(lanes, tame, |draw| draw.flag().into()))
    }

    /// A mask that may be uniform.
    pub fn any_mask(&mut self, lanes: usize) -> Operand {
        match self.below(6) {
            0 => Operand::new(Shape::Same, vec![0.0; lanes]),
            1..4 => Operand::new(Shape::Same, vec![1.0; lanes]),
            _ => self.mask(lanes),
        }
    }

    /// Rows of a column of `len` cells, with repeats and with some that do not exist.
    pub fn rows(&mut self, lanes: usize, len: usize) -> Operand {
        let absent = [-1, len as i32, i32::MIN, i32::MAX];
        let tame = |draw: &mut Draw| draw.below(len) as f64;
        Operand::new(Shape::Ints, self.mixed(lanes, tame, |draw| draw.pick(&absent).into()))
    }
}
