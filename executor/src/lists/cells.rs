//! Numbers stored at the narrowest width that holds them. Bools are 0 and 1.

use super::pages::{collect, zeros};
use crate::number::{Range, low_int};

/// A type that cells are stored as.
pub(crate) trait Cell: Copy + Default + PartialOrd + Into<f64> {
    /// The cell for a number that fits.
    fn from_number(x: f64) -> Self;
    /// The cell for an integer that fits.
    fn from_int(x: i32) -> Self;
    /// The cell as an integer, if it is one that fits.
    fn to_int(self) -> i32;
    #[inline(always)]
    fn to_number(self) -> f64 {
        self.into()
    }
}

macro_rules! integer_cell {
    ($($ty:ty),*) => {$(
        impl Cell for $ty {
            #[inline(always)]
            fn from_number(x: f64) -> Self {
                low_int(x) as Self
            }
            #[inline(always)]
            fn from_int(x: i32) -> Self {
                x as Self
            }
            #[inline(always)]
            fn to_int(self) -> i32 {
                self.into()
            }
        }
    )*};
}

integer_cell!(u8, i16, i32);

impl Cell for f64 {
    #[inline(always)]
    fn from_number(x: f64) -> Self {
        x
    }
    #[inline(always)]
    fn from_int(x: i32) -> Self {
        x.into()
    }
    #[inline(always)]
    fn to_int(self) -> i32 {
        low_int(self)
    }
}

/// Bytes per cell: two to the power of its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Width {
    One,
    Two,
    Four,
    Eight,
}

impl Width {
    /// The numbers that a cell of this width holds.
    #[inline]
    pub fn range(self) -> Range {
        match self {
            Self::One => Range { lo: 0.0, hi: u8::MAX.into() },
            Self::Two => Range { lo: i16::MIN.into(), hi: i16::MAX.into() },
            Self::Four => Range::INT,
            Self::Eight => Range::ANY,
        }
    }

    pub fn holding(range: Range) -> Self {
        let narrow = [Self::One, Self::Two, Self::Four];
        narrow.into_iter().find(|width| range.within(width.range())).unwrap_or(Self::Eight)
    }
}

#[derive(Debug)]
#[repr(u8)]
pub(crate) enum Cells {
    One(Vec<u8>),
    Two(Vec<i16>),
    Four(Vec<i32>),
    Eight(Vec<f64>),
}

/// Some adjacent cells, to change where they lie.
pub(crate) enum Run<'a> {
    One(&'a mut [u8]),
    Two(&'a mut [i16]),
    Four(&'a mut [i32]),
    Eight(&'a mut [f64]),
}

/// Evaluates `$body` with `$v` bound to the vector inside, whatever its type.
macro_rules! each_width {
    ($cells:expr, $v:ident => $body:expr) => {
        match $cells {
            $crate::lists::Cells::One($v) => $body,
            $crate::lists::Cells::Two($v) => $body,
            $crate::lists::Cells::Four($v) => $body,
            $crate::lists::Cells::Eight($v) => $body,
        }
    };
}
pub(crate) use each_width;

/// Like [`each_width`], for two that have the same width.
macro_rules! both_widths {
    ($pair:expr, $a:ident, $b:ident => $body:expr) => {
        match $pair {
            (Cells::One($a), Cells::One($b)) => $body,
            (Cells::Two($a), Cells::Two($b)) => $body,
            (Cells::Four($a), Cells::Four($b)) => $body,
            (Cells::Eight($a), Cells::Eight($b)) => $body,
            _ => unreachable!("saved cells widen with their column"),
        }
    };
}
pub(super) use both_widths;

impl Default for Cells {
    fn default() -> Self {
        Self::One(Vec::new())
    }
}

impl Cells {
    #[inline]
    pub fn width(&self) -> Width {
        match self {
            Self::One(_) => Width::One,
            Self::Two(_) => Width::Two,
            Self::Four(_) => Width::Four,
            Self::Eight(_) => Width::Eight,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        each_width!(self, v => v.len())
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> f64 {
        self.try_get(row).expect("the row exists")
    }

    #[inline(always)]
    pub fn try_get(&self, row: usize) -> Option<f64> {
        each_width!(self, v => v.get(row).copied().map(Cell::to_number))
    }

    #[inline(always)]
    pub fn run(&mut self, rows: std::ops::Range<usize>) -> Run<'_> {
        match self {
            Self::One(cells) => Run::One(&mut cells[rows]),
            Self::Two(cells) => Run::Two(&mut cells[rows]),
            Self::Four(cells) => Run::Four(&mut cells[rows]),
            Self::Eight(cells) => Run::Eight(&mut cells[rows]),
        }
    }

    /// How many cells there is room for.
    #[inline]
    pub fn capacity(&self) -> usize {
        each_width!(self, v => v.capacity())
    }

    /// Gives back the room beyond so many cells.
    pub fn shrink_to(&mut self, capacity: usize) {
        each_width!(self, v => v.shrink_to(capacity));
    }

    /// Cuts the cells off at `len`, or fills them up to it with zeros.
    #[inline]
    pub fn resize(&mut self, len: usize) {
        each_width!(self, v => v.resize(len, Default::default()));
    }

    /// Returns the cells as they were, or none if they were wide enough. They are all in `range`.
    #[inline]
    pub fn widen(&mut self, width: Width, range: Range) -> Self {
        fn convert<T: Cell, U: Cell>(from: &[T], range: Range) -> Vec<U> {
            match range.within(Range::ZERO) {
                true => zeros(from.len()),
                false => collect(from.iter().map(|cell| U::from_int(cell.to_int()))),
            }
        }
        if width <= self.width() {
            return Self::default();
        }
        let wide = each_width!(&*self, v => match width {
            Width::One | Width::Two => Self::Two(convert(v, range)),
            Width::Four => Self::Four(convert(v, range)),
            Width::Eight => Self::Eight(convert(v, range)),
        });
        std::mem::replace(self, wide)
    }
}
