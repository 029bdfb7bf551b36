//! Arithmetic, comparisons and selects on values: each picks the cheapest form and kernel that the
//! operands' ranges prove exact.

use super::forms::Live;
use super::machine::{Machine, Stopped};
use super::pool::{Form, Fresh, Lane, Val};
use crate::kernels::{self, Count, Divisor, Pass, Summary};
use crate::number::{EXACT, Range, floor, low_int, max};
use crate::operator::{Arith, Compare, Function, Image, Logic};
use crate::plan::Instr;
use crate::probe::{Bug, Guard, Mark, Path, Probe};

/// Ranges this far past 4 bytes are not worth trying in 4 bytes.
const HOPELESS: f64 = (1u64 << 35) as f64;

/// Whether the sign of a zero in a result can be seen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ZeroSign {
    Matters,
    Moot,
}

/// Whether a product of numbers in these ranges could be negative zero.
#[inline(always)]
fn may_lose_zero_sign(a: Range, b: Range) -> bool {
    b.lo < 0.0 && a.has_zero() || a.lo < 0.0 && b.has_zero()
}

/// The kernel that ranges choose for an add, subtract, multiply, min or max in lanes, and what they
/// say of its results.
#[derive(Clone, Copy)]
pub(super) enum Route {
    Ints(Range),
    /// In 4 bytes with an overflow flag, and failing that in 8.
    Checked(Range),
    Floats(Range),
}

/// Whether the first value is the lesser in every lane or the second is, if their ranges tell.
#[inline(always)]
pub(super) fn order_by_range(a: &Val, b: &Val) -> Option<bool> {
    let (x, y) = (a.bounds(), b.bounds());
    let are_exact = a.range().is_exact() && b.range().is_exact();
    let is_below = |low: Range, high: Range| low.hi < high.lo || are_exact && low.hi == high.lo;
    (is_below(x, y) || is_below(y, x)).then(|| is_below(x, y))
}

/// Whether dividing by `x` is the same as multiplying by `1 / x`.
#[inline(always)]
pub(super) fn is_power_of_two(x: f64) -> bool {
    x.to_bits() << 12 == 0 && x.is_normal() && (1.0 / x).is_normal()
}

impl<P: Probe> Machine<'_, '_, P> {
    pub fn arith(&mut self, op: Arith, a: &Val, b: &Val, mask: &Val) -> Result<Val, Stopped> {
        if a.is_uniform() && b.is_uniform() {
            return self.checked(op.apply(a.base(), b.base()), mask);
        }
        if a.is_scalar()
            && b.is_scalar()
            && let Some(line) = self.arith_on_lines(op, a, b)
        {
            return Ok(line);
        }
        self.arith_in_lanes(op, a, b, mask)
    }

    /// An instruction's arithmetic, whatever the forms of its operands.
    pub fn arith_of(&mut self, instr: &Instr, op: Arith) -> Result<Val, Stopped> {
        let (a, b, mask) =
            (self.operand(instr, 0), self.operand(instr, 1), self.pool.peek(instr.mask));
        if op == Arith::Multiply && !(a.is_scalar() && b.is_scalar()) {
            let sign = self.zero_sign(instr);
            self.by_ranges(op, a, b, mask, sign)
        } else {
            self.arith(op, a, b, mask)
        }
    }

    /// Runs a pass into a new buffer. Operands that it does not take as they are get lanes first:
    /// 4-byte ones if `are_ints`.
    #[inline(always)]
    fn pass<T: Lane, S: Summary<T>>(
        &mut self,
        pass: &Pass<T, S>,
        [a, b]: [&Val; 2],
        are_ints: bool,
    ) -> (Fresh<T>, S::Result) {
        let call = pass.on(a.operand(), b.operand()).unwrap_or_else(|| {
            let [a, b] = [a, b].map(|val| match val.form() {
                Form::Uniform => val.operand(),
                Form::Floats if are_ints => self.as_ints(val).operand(),
                _ => self.as_lanes(val).operand(),
            });
            pass.on(a, b).expect("an operand has lanes")
        });
        let mut out = self.fresh();
        let summary = call.run(out.lanes());
        (out, summary)
    }

    /// A product's third operand is what it is added to. If that is never negative zero, the sum
    /// is the same whichever zero the product is.
    #[inline(always)]
    pub fn zero_sign(&mut self, instr: &Instr) -> ZeroSign {
        let is_safe = |val: &Val| {
            if val.is_uniform() {
                val.base().to_bits() != (-0f64).to_bits()
            } else {
                val.bounds().is_exact()
            }
        };
        let is_moot = instr.args.len() > 2
            && self.allows(
                Path::ZeroSignMoot,
                [(Guard::AddendHidesSign, is_safe(self.pool.peek(instr.first_args[2])))],
            );
        if is_moot { ZeroSign::Moot } else { ZeroSign::Matters }
    }

    /// A uniform result, which is a fault in every live lane if it is not finite.
    #[inline(always)]
    pub fn checked(&mut self, x: f64, mask: &Val) -> Result<Val, Stopped> {
        if x.is_finite() {
            return Ok(Val::uniform(x));
        }
        self.mark(Mark::UniformFault);
        self.guard(mask).map(|()| Val::ZERO)
    }

    #[inline(always)]
    pub fn arith_on_lines(&mut self, op: Arith, a: &Val, b: &Val) -> Option<Val> {
        let places = self.space.last_place;
        let (uniform, other) = if a.is_uniform() { (a, b) } else { (b, a) };
        let (by, strides) = (uniform.range(), [a.stride(), b.stride()].map(f64::from));
        let (base, stride) = match op {
            _ if !by.is_exact() => return None,
            Arith::Add => (a.base() + b.base(), strides[0] + strides[1]),
            Arith::Subtract => (a.base() - b.base(), strides[0] - strides[1]),
            Arith::Multiply if uniform.is_uniform() => {
                (other.base() * by.lo + 0.0, f64::from(other.stride()) * by.lo)
            }
            _ => return None,
        };
        let has_signed_zero =
            op == Arith::Multiply && by.lo <= 0.0 && may_lose_zero_sign(by, other.bounds());
        Val::line(base, stride, places)
            .filter(|_| self.takes(Path::Line, [(Guard::LineHasNoSignedZero, !has_signed_zero)]))
    }

    #[inline(always)]
    fn arith_in_lanes(&mut self, op: Arith, a: &Val, b: &Val, mask: &Val) -> Result<Val, Stopped> {
        match op {
            Arith::Divide => {
                let (op, b) =
                    self.as_product(b).map_or((op, *b), |factor| (Arith::Multiply, factor));
                return self.in_floats(op, a, &b, mask, Range::ANY);
            }
            Arith::Remainder | Arith::FloorDivide | Arith::FloorRemainder => {
                return self.divide(op, a, b, mask);
            }
            Arith::Min | Arith::Max => {
                if let Some(is_first_less) = order_by_range(a, b)
                    && self.takes(Path::ExtremeByRange, [])
                {
                    return Ok(if is_first_less == (op == Arith::Min) { *a } else { *b });
                }
            }
            _ => {}
        }
        self.by_ranges(op, a, b, mask, ZeroSign::Matters)
    }

    #[inline(always)]
    pub fn route(
        &mut self,
        op: Arith,
        [a, b]: [&Val; 2],
        sign: impl FnOnce(&mut Self) -> ZeroSign,
    ) -> Route {
        let (x, y) = (a.range(), b.range());
        if !(op.has_int_form() && x.is_exact() && y.is_exact()) {
            return Route::Floats(Range::ANY);
        }
        let result = op.range(x, y);
        let has_signs = op == Arith::Multiply && may_lose_zero_sign(x, y);
        let room =
            Range { hi: Range::INT.hi + self.nudge(Bug::IntRangeOneTooWide, 1.0), ..Range::INT };
        if x.join(y).join(result).within(room) {
            let is_moot = has_signs && sign(self) == ZeroSign::Moot;
            if self.takes(
                Path::IntsUnchecked,
                [(Guard::ProductHasNoSignedZero, !has_signs || is_moot)],
            ) {
                if is_moot {
                    self.mark(Mark::ZeroSignMoot);
                }
                return Route::Ints(result);
            }
        }
        let range = if has_signs { Range::ANY } else { Range::exact(result.lo, result.hi) };
        if kernels::CHECKED.contains(&op)
            && x.join(y).fits_int()
            && self.allows(Path::IntsChecked, [(Guard::MayFit, result.magnitude() < HOPELESS)])
        {
            Route::Checked(range)
        } else {
            Route::Floats(range)
        }
    }

    /// An add, subtract, multiply, min or max in lanes, in 4 bytes if it can be.
    fn by_ranges(
        &mut self,
        op: Arith,
        a: &Val,
        b: &Val,
        mask: &Val,
        sign: ZeroSign,
    ) -> Result<Val, Stopped> {
        match self.route(op, [a, b], |_| sign) {
            Route::Ints(range) => {
                Ok(self.pass(&self.passes.ints[op as usize], [a, b], true).0.into_val(range))
            }
            Route::Checked(range) => match self.in_checked_ints(op, a, b) {
                Some(val) => Ok(val),
                None => self.in_floats(op, a, b, mask, range),
            },
            Route::Floats(range) => self.in_floats(op, a, b, mask, range),
        }
    }

    #[inline(never)]
    fn in_checked_ints(&mut self, op: Arith, a: &Val, b: &Val) -> Option<Val> {
        let (a, b, mut out) = (self.ints(a), self.ints(b), self.fresh());
        let range = kernels::checked_ints(self.cpu, op, a, b, out.lanes());
        self.mark(Mark::IntsChecked);
        if range.is_none() {
            self.mark(Mark::IntsRedone);
        }
        range.map(|range| out.into_val(range))
    }

    /// An operation in 8 bytes, whose finite results are known to be in `range`.
    fn in_floats(
        &mut self,
        op: Arith,
        a: &Val,
        b: &Val,
        mask: &Val,
        range: Range,
    ) -> Result<Val, Stopped> {
        let (mut out, is_finite) = self.pass(&self.passes.floats[op as usize], [a, b], false);
        if !is_finite {
            self.troubled(out.lanes(), mask)?;
        }
        Ok(out.into_val(range))
    }

    /// Ends the batch before the first live lane that is not finite, and zeroes the others.
    #[cold]
    pub fn troubled(&mut self, values: &mut [f64], mask: &Val) -> Result<(), Stopped> {
        let mut bad = self.fresh();
        let count = kernels::zero_troubles(self.cpu, values, bad.lanes());
        let live = self.logic(Logic::And, mask, &bad.into_mask(count));
        let is_harmless = self.live_count(&live) == 0;
        self.scratch.inner.has_runaways = true;
        self.mark(if is_harmless { Mark::DeadLaneFault } else { Mark::LiveLaneFault });
        if self.planted(Bug::MaskedFaultIgnored) && !mask.is_uniform() {
            Ok(())
        } else {
            self.guard(&live)
        }
    }

    /// `%`, and the two forms with `floor`. For exact numbers and a positive divisor, the floor of
    /// the rounded quotient is the true one, so all three come from it.
    #[inline(never)]
    fn divide(&mut self, op: Arith, a: &Val, b: &Val, mask: &Val) -> Result<Val, Stopped> {
        let mut exact = |val: &Val| if val.range().is_exact() { *val } else { self.measured(*val) };
        let (a, b) = (&exact(a), &exact(b));
        let (x, y, is_quotient) = (a.range(), b.range(), op == Arith::FloorDivide);
        if !(x.magnitude() + y.hi < EXACT && y.lo >= 0.0 && self.takes(Path::DivideExact, [])) {
            self.mark(Mark::DivideGeneral);
            let result = self.in_floats(op, a, b, mask, Range::ANY)?;
            return Ok(if is_quotient { self.measured(result) } else { result });
        }
        let least = max(y.lo, 1.0);
        let quotients = Range { lo: floor(x.lo / least), hi: floor(x.hi / least) };
        let range = if is_quotient {
            quotients.join(Range::ZERO)
        } else {
            Range { lo: 0.0, hi: max(y.hi - 1.0, 0.0) }
        };
        if b.is_uniform() && y.lo > 0.0 {
            if quotients.lo == quotients.hi && self.takes(Path::DivideByRange, []) {
                let whole = quotients.lo * y.lo;
                return match (is_quotient, whole == 0.0) {
                    (true, _) => Ok(Val::uniform(quotients.lo)),
                    (false, true) => Ok(*a),
                    (false, false) => self.arith(Arith::Subtract, a, &Val::uniform(whole), mask),
                };
            }
            if x.fits_int()
                && y.fits_int()
                && self.takes(Path::DivideInts, [(Guard::DividendIsNatural, x.lo >= 0.0)])
            {
                let (a, divisor, mut out) =
                    (self.int_lanes(a), Divisor::new(low_int(y.lo)), self.fresh());
                if is_quotient {
                    kernels::divide_ints(self.cpu, a, divisor, out.lanes());
                } else {
                    kernels::remainder_ints(self.cpu, a, divisor, out.lanes());
                }
                return Ok(out.into_val(range));
            }
        }

        self.in_floats(if is_quotient { op } else { Arith::FloorRemainder }, a, b, mask, range)
    }

    pub fn function(&mut self, function: Function, a: &Val, mask: &Val) -> Result<Val, Stopped> {
        if a.is_uniform() {
            return self.checked(function.apply(a.base()), mask);
        }
        let (image, operands) = (function.image(a.range()), [a, &Val::ZERO]);
        let range = match image {
            Image::Unchanged => return Ok(*a),
            Image::Times(factor) => {
                return self.arith(Arith::Multiply, a, &Val::uniform(factor), mask);
            }
            Image::Within(range) => range,
            Image::Whole => Range::ANY,
        };
        if range.fits_int() {
            return Ok(self
                .pass(&self.passes.function_ints[function as usize], operands, false)
                .0
                .into_val(range));
        }
        let (mut out, is_finite) =
            self.pass(&self.passes.function_floats[function as usize], operands, false);
        if !is_finite {
            self.troubled(out.lanes(), mask)?;
        }
        let result = out.into_val(range);
        Ok(if image == Image::Whole { self.measured(result) } else { result })
    }

    /// A value whose live lanes are exact, with no sign on a zero; the batch ends before any other.
    pub fn exact(&mut self, a: &Val, mask: &Val) -> Result<Val, Stopped> {
        if a.range().is_exact() {
            return Ok(*a);
        }
        if a.is_uniform() {
            let whole = a.base() + 0.0;
            return self.checked(if Range::of(whole).is_exact() { whole } else { f64::NAN }, mask);
        }
        self.mark(Mark::ExactByLane);
        let (values, mut out) = (self.float_lanes(a), self.fresh());
        for (out, &x) in out.lanes().iter_mut().zip(values) {
            *out = if Range::of(x + 0.0).is_exact() { x + 0.0 } else { f64::NAN };
        }
        self.troubled(out.lanes(), mask)?;
        Ok(self.measured(out.into_val(Range::ANY)))
    }

    pub fn compare(&mut self, op: Compare, a: &Val, b: &Val) -> Val {
        if let Some(truth) = self.decided(op, a, b) {
            return Val::exact(truth.into());
        }
        let (pass, are_ints) = self.comparison(op, a, b);
        let (out, count) = self.pass(pass, [a, b], are_ints);
        out.into_mask(count)
    }

    /// The pass for a comparison, and whether it works in 4 bytes.
    #[inline(always)]
    pub fn comparison(&self, op: Compare, a: &Val, b: &Val) -> (&'static Pass<i32, Count>, bool) {
        let is_int =
            |val: &Val| val.form() != Form::Floats && (!val.is_scalar() || val.range().fits_int());
        let are_ints = is_int(a) && is_int(b);
        let passes = if are_ints { &self.passes.compare_ints } else { &self.passes.compare_floats };
        (&passes[op as usize], are_ints)
    }

    /// How a comparison comes out in every lane, if the operands' bounds tell.
    #[inline(always)]
    pub fn decided(&mut self, op: Compare, a: &Val, b: &Val) -> Option<bool> {
        let (x, y) = (a.bounds(), b.bounds());
        if x.hi > y.lo && y.hi > x.lo {
            return None;
        }
        if a.is_uniform() && b.is_uniform() {
            return Some(op.apply(x.lo, y.lo));
        }
        let is_decided = match op {
            Compare::Less | Compare::LessEqual => op.apply(x.hi, y.lo) == op.apply(x.lo, y.hi),
            Compare::Equal | Compare::NotEqual => {
                x.hi < y.lo + self.nudge(Bug::EqualAtRangeEnd, 0.5) || y.hi < x.lo
            }
        };
        (is_decided && self.takes(Path::CompareByRange, [])).then(|| op.apply(x.lo, y.hi))
    }

    #[inline(always)]
    pub fn logic(&mut self, op: Logic, a: &Val, b: &Val) -> Val {
        let truth = |val: &Val| val.is_uniform().then(|| val.base() != 0.0);
        match (op, truth(a), truth(b)) {
            (Logic::And, Some(true), _) | (Logic::Or, Some(false), _) => *b,
            (Logic::And, _, Some(true)) | (Logic::Or | Logic::AndNot, _, Some(false)) => *a,
            (Logic::Or, Some(true), _) | (Logic::Or, _, Some(true)) => Val::ONE,
            (_, Some(false), _) | (_, _, Some(_)) => Val::ZERO,
            _ => self.logic_in_lanes(op, a, b),
        }
    }

    fn logic_in_lanes(&mut self, op: Logic, a: &Val, b: &Val) -> Val {
        let (out, count) = self.pass(&self.passes.logic[op as usize], [a, b], true);
        out.into_mask(count)
    }

    pub fn select(&mut self, test: &Val, a: &Val, b: &Val) -> Val {
        self.select_inline(test, a, b)
    }

    #[inline(always)]
    pub fn select_inline(&mut self, test: &Val, a: &Val, b: &Val) -> Val {
        match self.live(test) {
            Live::All => *a,
            Live::None => *b,
            Live::Some(test, _) => self.select_in_lanes(test, a, b),
        }
    }

    #[inline(always)]
    fn select_in_lanes(&mut self, test: &[i32], a: &Val, b: &Val) -> Val {
        let range = a.range().join(b.range());
        if range.fits_int() {
            let mut out = self.fresh();
            kernels::select_ints(self.cpu, test, self.ints(a), self.ints(b), out.lanes());
            out.into_val(range)
        } else {
            let mut out = self.fresh();
            kernels::select_floats(self.cpu, test, self.floats(a), self.floats(b), out.lanes());
            out.into_val(range)
        }
    }
}
