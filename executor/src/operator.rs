//! The operator table: all that the executor knows about each operator, declared once.
//!
//! Constant folding, the scalar path, chains, the kernels' tables, the choice of lane width and the
//! cost model are derived from these rows. A new row runs everywhere through the general forms; the
//! special kernels and instructions of the commonest operators only save time.
//!
//! An operation that faults gives a result that is not finite, so one test covers every fault.

use lockstep_syntax::{Binary, FaultKind, Unary};

use crate::number::{self, Range};

/// Declares an enum of operators, and `$each!(f, L)`: the array of `f::<L, N>()` for the number `N`
/// of each operator.
macro_rules! operators {
    ($d:tt $each:ident $(#[$doc:meta])* $ty:ident { $($variant:ident = $name:literal: $about:literal,)* }) => {
        named! { $(#[$doc])* $ty { $($variant = $name: $about,)* } }

        macro_rules! $each {
            ($d entry:ident, $d level:ty) => {
                [$($d entry::<$d level, { $crate::operator::$ty::$variant as usize }>()),*]
            };
        }
        pub(crate) use $each;
    };
}

/// The first of its arguments: a column that a row may leave out, then the default.
macro_rules! first {
    ($first:expr $(, $default:expr)?) => {
        $first
    };
}

/// Declares [`Arith`]. `value` and `ints` are expressions in numbers, and `range` in exact ranges.
macro_rules! arithmetic {
    (|$a:ident, $b:ident, $floor:ident| $($variant:ident = $name:literal: $about:literal {
        value: $value:expr,
        can_fault: $can_fault:literal,
        cost: $cost:expr,
        $(ints: $ints:expr, range: $range:expr,)?
        $(step: $step:expr,)?
    })*) => {
        operators! { $ each_arith
            /// An operation on two numbers.
            Arith { $($variant = $name: $about,)* }
        }

        #[allow(unused_variables, reason = "not every row uses every operand")]
        impl Arith {
            /// The result, with `floor` by the CPU's own instruction if the caller has one.
            #[inline(always)]
            pub(crate) fn apply_with(self, $a: f64, $b: f64, has_floor: bool) -> f64 {
                let $floor = |x| number::floor_with(x, has_floor);
                match self { $(Self::$variant => $value,)* }
            }

            #[inline(always)]
            pub(crate) fn can_fault(self) -> bool {
                match self { $(Self::$variant => $can_fault,)* }
            }

            /// Nanoseconds for each lane.
            pub(crate) fn cost(self) -> f64 {
                match self { $(Self::$variant => $cost,)* }
            }

            /// Whether it takes whole numbers to whole numbers, by [`Self::on_ints`] and [`Self::range`].
            #[inline(always)]
            pub(crate) const fn has_int_form(self) -> bool {
                match self { $(Self::$variant => first!($({ let _ = stringify!($ints); true },)? false),)* }
            }

            /// The result in 4 bytes, which is true if it and the operands fit.
            #[inline(always)]
            pub(crate) fn on_ints(self, $a: i32, $b: i32) -> i32 {
                match self { $(Self::$variant => first!($($ints,)? unreachable!("it has no integer form")),)* }
            }

            /// The least and greatest results on exact numbers in these ranges.
            #[inline(always)]
            pub(crate) fn range(self, $a: Range, $b: Range) -> Range {
                match self { $(Self::$variant => first!($($range,)? Range::ANY),)* }
            }

            #[inline(always)]
            fn as_step(self) -> StepRule {
                match self { $(Self::$variant => first!($($step,)? StepRule::IN_ORDER),)* }
            }
        }
    };
}

/// Declares [`Function`]. Each variant has the name of its [`Unary`] in the syntax.
macro_rules! functions {
    (|$a:ident, $floor:ident| $($variant:ident = $name:literal: $about:literal {
        value: $value:expr,
        fault: $fault:expr,
        cost: $cost:expr,
        image: $image:expr,
    })*) => {
        operators! { $ each_function
            /// An operation on one number.
            Function { $($variant = $name: $about,)* }
        }

        #[allow(unused_variables, reason = "not every row uses every operand")]
        impl Function {
            /// The function that an operator is; `None` for `!`, which takes a bool.
            pub(crate) fn of(op: Unary) -> Option<Self> {
                match op {
                    $(Unary::$variant => Some(Self::$variant),)*
                    Unary::Not => None,
                }
            }

            /// The result, with `floor` by the CPU's own instruction if the caller has one.
            #[inline(always)]
            pub(crate) fn apply_with(self, $a: f64, has_floor: bool) -> f64 {
                let $floor = |x| number::floor_with(x, has_floor);
                match self { $(Self::$variant => $value,)* }
            }

            /// The fault that a result which is not finite stands for, if there can be one.
            #[inline(always)]
            pub(crate) fn fault(self) -> Option<FaultKind> {
                match self { $(Self::$variant => $fault,)* }
            }

            /// Nanoseconds for each lane.
            pub(crate) fn cost(self) -> f64 {
                match self { $(Self::$variant => $cost,)* }
            }

            /// What it makes of numbers in a range, which may say nothing.
            #[inline(always)]
            pub(crate) fn image(self, $a: Range) -> Image {
                match self { $(Self::$variant => $image,)* }
            }
        }
    };
}

const CHEAP: f64 = 0.1;
const DIVISION: f64 = 0.35;

arithmetic! {
    |a, b, floor|

    Add = "add": "`a + b`" {
        value: a + b,
        can_fault: true,
        cost: CHEAP,
        ints: a.wrapping_add(b),
        range: Range { lo: a.lo + b.lo, hi: a.hi + b.hi },
        step: StepRule { family: Some(Family::Sum), identity: Some(-0.0), is_symmetric: true },
    }
    Subtract = "subtract": "`a - b`" {
        value: a - b,
        can_fault: true,
        cost: CHEAP,
        ints: a.wrapping_sub(b),
        range: Range { lo: a.lo - b.hi, hi: a.hi - b.lo },
        step: StepRule { family: Some(Family::Sum), identity: Some(0.0), is_symmetric: false },
    }
    Multiply = "multiply": "`a * b`" {
        value: a * b,
        can_fault: true,
        cost: CHEAP,
        ints: a.wrapping_mul(b),
        range: a.times(b),
        step: StepRule { family: None, identity: Some(1.0), is_symmetric: true },
    }
    Divide = "divide": "`a / b`" {
        value: a / b,
        can_fault: true,
        cost: DIVISION,
    }
    Remainder = "remainder": "`a % b`" {
        value: number::remainder(a, b),
        can_fault: true,
        cost: DIVISION,
    }
    FloorDivide = "floor_divide": "`floor(a / b)`" {
        value: floor(a / b),
        can_fault: true,
        cost: DIVISION,
    }
    FloorRemainder = "floor_remainder": "`a - floor(a / b) * b`" {
        value: a - floor(a / b) * b,
        can_fault: true,
        cost: DIVISION,
    }
    Min = "min": "`min(a, b)`" {
        value: number::min(a, b),
        can_fault: false,
        cost: CHEAP,
        ints: a.min(b),
        range: Range { lo: number::min(a.lo, b.lo), hi: number::min(a.hi, b.hi) },
        step: StepRule { family: Some(Family::Least), identity: Some(f64::MAX), is_symmetric: true },
    }
    Max = "max": "`max(a, b)`" {
        value: number::max(a, b),
        can_fault: false,
        cost: CHEAP,
        ints: a.max(b),
        range: Range { lo: number::max(a.lo, b.lo), hi: number::max(a.hi, b.hi) },
        step: StepRule { family: Some(Family::Most), identity: Some(f64::MIN), is_symmetric: true },
    }
    Take = "take": "`b`, as in an assignment" {
        value: b,
        can_fault: false,
        cost: CHEAP,
        ints: b,
        range: b,
        step: StepRule { family: Some(Family::Last), identity: None, is_symmetric: false },
    }
}

functions! {
    |a, floor|

    Negate = "negate": "`-a`" {
        value: -a,
        fault: None,
        cost: CHEAP,
        // Without a zero, whose negation has a sign, exact numbers stay exact.
        image: if a.has_zero() { Image::Times(-1.0) } else { Image::Within(Range { lo: -a.hi, hi: -a.lo }) },
    }
    Floor = "floor": "`floor(a)`" {
        value: floor(a),
        fault: None,
        cost: CHEAP,
        image: if a.is_exact() { Image::Unchanged } else { Image::Whole },
    }
    Abs = "abs": "`abs(a)`" {
        value: a.abs(),
        fault: None,
        cost: CHEAP,
        image: match a {
            _ if !a.is_exact() => Image::Within(Range::ANY),
            Range { lo: 0.0.., .. } => Image::Unchanged,
            Range { lo, hi } => Image::Within(Range { lo: number::max(0.0, -hi), hi: number::max(-lo, hi) }),
        },
    }
    Sqrt = "sqrt": "`sqrt(a)`" {
        value: a.sqrt(),
        fault: Some(FaultKind::Limit),
        cost: 2.0 * DIVISION,
        image: Image::Within(Range::ANY),
    }
}

/// What a function makes of the numbers in a range. It decides how the function runs in lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Image {
    /// Each is its own result.
    Unchanged,
    /// Each is multiplied by this; the product finds out whether it can stay in 4 bytes.
    Times(f64),

    /// The results lie in this range, which may be [`Range::ANY`]. If it fits 4 bytes, so do the
    /// lanes; a function must not fault on numbers for which it gives an exact range.
    Within(Range),
    /// The results are likely to be exact, so that their range is worth measuring.
    Whole,
}

/// How an operation behaves as a step `x = x op e` of a fold.
#[derive(Clone, Copy)]
struct StepRule {
    family: Option<Family>,
    /// The `e` that leaves every `x` as it is, whatever the sign of a zero.
    identity: Option<f64>,
    /// Whether those two also hold of `x = e op x`.
    is_symmetric: bool,
}

impl StepRule {
    const IN_ORDER: Self = Self { family: None, identity: None, is_symmetric: false };
}

impl Arith {
    /// The result, which is not finite if the operation faults.
    #[inline(always)]
    pub(crate) fn apply(self, a: f64, b: f64) -> f64 {
        self.apply_with(a, b, false)
    }
}

impl Function {
    /// The result, which is not finite if the function faults.
    #[inline(always)]
    pub(crate) fn apply(self, a: f64) -> f64 {
        self.apply_with(a, false)
    }
}

/// What a binary operator of the language is to the executor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lowered {
    Arith(Arith),
    Compare(Compare),
    /// A comparison with its operands the other way round.
    Swapped(Compare),
    /// The right operand is evaluated only if the left one does not decide.
    And,
    Or,
}

impl Lowered {
    pub fn of(op: Binary) -> Self {
        match op {
            Binary::Add => Self::Arith(Arith::Add),
            Binary::Subtract => Self::Arith(Arith::Subtract),
            Binary::Multiply => Self::Arith(Arith::Multiply),
            Binary::Divide => Self::Arith(Arith::Divide),
            Binary::Remainder => Self::Arith(Arith::Remainder),
            Binary::Min => Self::Arith(Arith::Min),
            Binary::Max => Self::Arith(Arith::Max),
            Binary::Equal => Self::Compare(Compare::Equal),
            Binary::NotEqual => Self::Compare(Compare::NotEqual),
            Binary::Less => Self::Compare(Compare::Less),
            Binary::LessEqual => Self::Compare(Compare::LessEqual),
            Binary::Greater => Self::Swapped(Compare::Less),
            Binary::GreaterEqual => Self::Swapped(Compare::LessEqual),
            Binary::And => Self::And,
            Binary::Or => Self::Or,
        }
    }
}

operators! { $ each_compare
    /// A comparison of two numbers or bools.
    Compare {
        Less = "less": "`a < b`",
        LessEqual = "less_equal": "`a <= b`",
        Equal = "equal": "`a == b`",
        NotEqual = "not_equal": "`a != b`",
    }
}

impl Compare {
    /// The comparison that holds just where this one fails, and whether it takes the operands the
    /// other way round. Numbers are finite, so there always is one.
    pub(crate) fn negated(self) -> (Self, bool) {
        match self {
            Self::Less => (Self::LessEqual, true),
            Self::LessEqual => (Self::Less, true),
            Self::Equal => (Self::NotEqual, false),
            Self::NotEqual => (Self::Equal, false),
        }
    }

    #[inline(always)]
    pub(crate) fn apply<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Less => a < b,
            Self::LessEqual => a <= b,
            Self::Equal => a == b,
            Self::NotEqual => a != b,
        }
    }
}

operators! { $ each_logic
    /// An operation on two bools or masks.
    Logic {
        And = "and": "`a && b`",
        Or = "or": "`a || b`",
        AndNot = "and_not": "`a && !b`",
    }
}

impl Logic {
    #[inline(always)]
    pub(crate) fn apply(self, a: i32, b: i32) -> i32 {
        match self {
            Self::And => a & b,
            Self::Or => a | b,
            Self::AndNot => a & !b,
        }
    }
}

/// One step of a reduction or recurrence: `x = x op e`, or `x = e op x` if flipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Combine {
    /// The operation.
    pub op: Arith,
    /// Whether `x` is the right operand.
    pub flipped: bool,
}

/// What decides whether a lane's cell takes the value that it is offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    /// The comparison of the cell with a bound.
    pub compare: Compare,
    /// Whether the cell is its right operand.
    pub flipped: bool,
    /// The outcome on which the cell takes the value.
    pub stores_if: bool,
}

impl Test {
    /// A cell and a bound in the comparison's order.
    #[inline(always)]
    pub(crate) fn operands<T>(self, cell: T, bound: T) -> [T; 2] {
        if self.flipped { [bound, cell] } else { [cell, bound] }
    }
}

/// Steps of one family give the same result in any order, as long as the numbers are exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Sum,
    Least,
    Most,
    Last,
}

impl Combine {
    pub(crate) const ADD: Self = Self { op: Arith::Add, flipped: false };
    pub(crate) const TAKE: Self = Self { op: Arith::Take, flipped: false };

    #[inline(always)]
    pub(crate) fn apply(self, x: f64, e: f64) -> f64 {
        if self.flipped { self.op.apply(e, x) } else { self.op.apply(x, e) }
    }

    #[inline(always)]
    fn rule(self) -> StepRule {
        let rule = self.op.as_step();
        if self.flipped && !rule.is_symmetric { StepRule::IN_ORDER } else { rule }
    }

    #[inline]
    pub(crate) fn family(self) -> Option<Family> {
        self.rule().family
    }

    /// The operand with which the step leaves every value as it is, whatever the sign of a zero.
    #[inline]
    pub(crate) fn identity(self) -> Option<f64> {
        self.rule().identity
    }

    /// Whether it is `x = x % e`, in either spelling.
    pub(crate) fn is_remainder(self) -> bool {
        matches!(self.op, Arith::Remainder | Arith::FloorRemainder) && !self.flipped
    }

    /// The family that all the steps are of.
    #[inline]
    pub(crate) fn family_of(steps: impl IntoIterator<Item = Self>) -> Option<Family> {
        let mut families = steps.into_iter().map(Self::family);
        families.next()?.filter(|&first| families.all(|family| family == Some(first)))
    }
}
