//! The Rust types that stand for the language's numbers and bools.

use lockstep_syntax::Type;

use crate::kernels::{Cpu, measure_floats, sum_floats};
use crate::number::{EXACT, Range, low_int, truncated};

/// How many numbers are measured together, so that each pass over them finds them in the cache.
const CHUNK: usize = 2048;

/// A type that values are given and read as: `f64`, `bool`, or an integer of 8 to 64 bits.
///
/// No conversion rounds. A value that the other side cannot hold exactly is an error.
pub trait Element: Convert {}

/// How a type converts. Only this crate can name it, so no other type is an [`Element`].
pub trait Convert: Copy + Default + PartialEq + Send + Sync + std::fmt::Display + 'static {
    const NAME: &'static str;
    const TYPE: Type = Type::Number;
    /// The whole numbers that go both ways; `None` if every finite number does.
    const ROOM: Option<Range>;

    fn to_number(self) -> f64;
    /// Right only if the value fits 4 bytes.
    fn to_int(self) -> i32;
    /// Right only if the number fits this type.
    fn from_number(x: f64) -> Self;
    /// Likewise.
    fn from_int(x: i32) -> Self;
    /// A range that has all the values; or the place of the first that is no value of the language.
    fn measure(values: &[Self], kernels: Kernels) -> Result<Range, usize>;
}

/// The vector level to measure at, under a name that [`Convert`] may mention.
#[derive(Clone, Copy)]
pub struct Kernels(pub(crate) Cpu);

macro_rules! integers {
    ($($ty:ident: $from_number:expr,)*) => {$(
        impl Element for $ty {}

        impl Convert for $ty {
            const NAME: &'static str = stringify!($ty);
            // These casts saturate, so a narrow type's limits are its own.
            const ROOM: Option<Range> = Some(Range { lo: -EXACT as $ty as f64, hi: EXACT as $ty as f64 });

            #[inline(always)]
            fn to_number(self) -> f64 {
                self as f64
            }
            #[inline(always)]
            fn to_int(self) -> i32 {
                self as i32
            }
            #[inline(always)]
            fn from_number(x: f64) -> Self {
                $from_number(x) as Self
            }
            #[inline(always)]
            fn from_int(x: i32) -> Self {
                x as Self
            }
            /// An OR of the sizes vectorises on every CPU, unlike their maximum. It has the same
            /// highest bit, and so gives a column the same width.
            fn measure(values: &[Self], _: Kernels) -> Result<Range, usize> {
                let sign = |x: Self| if Self::MIN == 0 { 0 } else { x >> (Self::BITS - 1) };
                let (signs, sizes) = values.iter().fold((0, 0), |(signs, sizes), &x| (signs | x, sizes | x ^ sign(x)));
                let range = Range::exact((sign(signs) & !sizes) as f64, sizes as f64);
                let is_too_large = |x: &Self| !(-EXACT as Self..=EXACT as Self).contains(x);
                if range.is_exact() { Ok(range) } else { values.iter().position(is_too_large).map_or(Ok(range), Err) }
            }
        }
    )*};
}

integers! {
    i8: low_int,
    u8: low_int,
    i16: low_int,
    u16: low_int,
    i32: low_int,
    u32: truncated,
    i64: truncated,
    u64: truncated,
}

impl Element for f64 {}

impl Convert for f64 {
    const NAME: &'static str = "f64";
    const ROOM: Option<Range> = None;

    #[inline(always)]
    fn to_number(self) -> f64 {
        self
    }
    #[inline(always)]
    fn to_int(self) -> i32 {
        low_int(self)
    }
    #[inline(always)]
    fn from_number(x: f64) -> Self {
        x
    }
    #[inline(always)]
    fn from_int(x: i32) -> Self {
        x.into()
    }
    fn measure(values: &[Self], Kernels(cpu): Kernels) -> Result<Range, usize> {
        let mut range = Range::ZERO;
        for chunk in values.chunks(CHUNK) {
            // A sum is finite only if all its terms are. It may also overflow, so then they are searched.
            if !sum_floats(cpu, chunk).is_finite() && chunk.iter().any(|x| !x.is_finite()) {
                return Err(values.iter().take_while(|x| x.is_finite()).count());
            }
            if range.is_exact() {
                range = range.join(measure_floats(cpu, chunk));
            }
        }
        Ok(range)
    }
}

impl Element for bool {}

impl Convert for bool {
    const NAME: &'static str = "bool";
    const TYPE: Type = Type::Bool;
    const ROOM: Option<Range> = Some(Range::BOOL);

    #[inline(always)]
    fn to_number(self) -> f64 {
        self.into()
    }
    #[inline(always)]
    fn to_int(self) -> i32 {
        self.into()
    }
    #[inline(always)]
    fn from_number(x: f64) -> Self {
        x != 0.0
    }
    #[inline(always)]
    fn from_int(x: i32) -> Self {
        x != 0
    }
    fn measure(_: &[Self], _: Kernels) -> Result<Range, usize> {
        Ok(Range::BOOL)
    }
}
