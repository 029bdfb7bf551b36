//! The loop over a plan's instructions, with a short way for each common form of one.
//!
//! A short way changes nothing until it knows that it applies. Where it does not, `any_step` runs
//! the instruction, so a plan's guess at a form can cost time but never change a result.

use super::compute::{Route, is_power_of_two, order_by_range};
use super::machine::{Machine, Stopped};
use super::pool::{Form, Lane, Val};
use crate::kernels::{Count, Finite, Pass, Summary};
use crate::lists::Width;
use crate::names::ColumnId;
use crate::number::Range;
use crate::operator::{Arith, Compare, Logic};
use crate::plan::{Instr, Likely, Op};
use crate::probe::{Guard, Path, Probe};

type Ran = Result<(), Stopped>;

/// A uniform result that is no fault.
#[inline(always)]
fn finite(x: f64) -> Option<Val> {
    let val = Val::uniform(x);
    (val.range().is_exact() || x.is_finite()).then_some(val)
}

/// A line with `sign` times a uniform value added, if all stays exact.
#[inline(always)]
fn moved(line: &Val, sign: f64, by: &Val) -> Option<Val> {
    // The top of a range that says nothing is infinite.
    let moved = line.moved(sign * by.range().hi);
    (line.is_scalar() && moved.range().is_well_within_exact()).then_some(moved)
}

impl<P: Probe> Machine<'_, '_, P> {
    #[inline(never)]
    pub fn run(&mut self, code: &[Instr]) -> Ran {
        let mut code = code.iter();
        while let Some(instr) = code.next() {
            if P::WATCHES && self.world.probe.sees_passes() && instr.likely != Likely::Block {
                self.watched_step(instr)?;
            } else {
                self.step(instr, &mut code)?;
            }
        }
        Ok(())
    }

    /// Runs an instruction, and a block's body from what follows. Scalar steps make no call.
    #[inline(always)]
    pub fn step(&mut self, instr: &Instr, following: &mut std::slice::Iter<Instr>) -> Ran {
        macro_rules! scalar {
            (|$a:pat_param, $b:pat_param| $val:expr) => {{
                let ($a, $b) = (self.operand(instr, 0), self.operand(instr, 1));
                if let Some(val) = $val {
                    self.pool.set_scalar(instr.to, val);
                    return Ok(());
                }
            }};
        }
        if !matches!(instr.likely, Likely::Block | Likely::Any) && !self.takes(Path::ShortWay, []) {
            return self.any_step(instr);
        }
        match instr.likely {
            Likely::AddUniforms => scalar!(|a, b| finite(a.base() + b.base())),
            Likely::SubtractUniforms => scalar!(|a, b| finite(a.base() - b.base())),
            Likely::MultiplyUniforms => scalar!(|a, b| finite(a.base() * b.base())),
            Likely::LinePlusUniform => scalar!(|a, b| moved(a, 1.0, b)),
            Likely::UniformPlusLine => scalar!(|a, b| moved(b, 1.0, a)),
            Likely::LineMinusUniform => scalar!(|a, b| moved(a, -1.0, b)),
            Likely::DenseRows(list) => scalar!(|a, _| self.live_dense_rows(list, a)),
            Likely::OrderedRows(list) => scalar!(|a, _| self.ordered_rows(list, a)),
            Likely::OneCell(column) if instr.site.is_none() => {
                scalar!(|a, _| a.is_uniform().then(|| self.load_one(column, a)))
            }
            Likely::Line => return self.line_step(instr),
            Likely::Add => return self.add_step(instr),
            Likely::Subtract => return self.subtract_step(instr),
            Likely::Multiply => return self.multiply_step(instr),
            Likely::Divide => return self.divide_step(instr),
            Likely::Extreme(op) => return self.extreme_step(instr, op),
            Likely::Compare(op) => return self.compare_step(instr, op),
            Likely::Logic(op) => return self.logic_step(instr, op),
            Likely::Cells(column, narrowest) => {
                return self.cells_step(instr, column, narrowest);
            }
            Likely::Store(column) => return self.store(instr, column),
            Likely::Count(var) if self.add_uniform(instr, var).is_some() => return Ok(()),
            Likely::Select => return self.select_step(instr),
            Likely::Passed if self.operand(instr, 0).is_zero() => return Ok(()),
            Likely::Block => return self.block(instr, following),
            _ => {}
        }
        self.any_step(instr)
    }

    #[inline(always)]
    fn block(&mut self, instr: &Instr, following: &mut std::slice::Iter<Instr>) -> Ran {
        self.pool.taken = 0;
        match instr.op {
            Op::Region { len, is_heavy } => {
                let (body, rest) = following.as_slice().split_at(len.into());
                if self.region(instr, body, is_heavy)? {
                    *following = rest.iter();
                }
                Ok(())
            }
            Op::Loop(id) => {
                let (body, rest) =
                    following.as_slice().split_at(self.plan.loops[usize::from(id)].len.into());
                *following = rest.iter();
                self.inner_loop(instr, id, body)
            }
            _ => unreachable!("only these are blocks"),
        }
    }

    #[inline(never)]
    fn line_step(&mut self, instr: &Instr) -> Ran {
        let (a, b) = (self.operand(instr, 0), self.operand(instr, 1));
        if let Op::Arith(op) = instr.op
            && a.is_scalar()
            && b.is_scalar()
            && !(a.is_uniform() && b.is_uniform())
            && let Some(line) = self.arith_on_lines(op, a, b)
        {
            self.pool.set_scalar(instr.to, line);
            return Ok(());
        }
        self.any_step(instr)
    }

    #[inline(never)]
    fn cells_step(&mut self, instr: &Instr, column: ColumnId, narrowest: Width) -> Ran {
        let rows = self.operand(instr, 0);
        let path =
            |view: &Val| if view.is_narrow() { Path::LoadNarrowInPlace } else { Path::LoadInPlace };
        let Some(view) =
            self.view(column, rows, narrowest).filter(|view| self.allows(path(view), []))
        else {
            return self.load_step(instr, column);
        };
        if let Some(site) = instr.site {
            let is_first = self.scratch.lines.seen() & instr.rivals == 0;
            if !(instr.is_on_one_line && is_first && self.logged == 0) {
                return self.load_step(instr, column);
            }
            self.note_line(site.into(), rows);
        }
        self.mark(path(&view).mark());
        self.pool.set_unowned(instr.to, view);
        Ok(())
    }

    /// Sets an instruction's result by a pass, if that takes the operands as they are.
    #[inline(always)]
    fn pass_step<T: Lane, S: Summary<T>>(
        &mut self,
        instr: &Instr,
        pass: &Pass<T, S>,
        [a, b]: [&Val; 2],
        range: Range,
    ) -> Option<S::Result> {
        let (call, mut out) =
            (pass.on(a.operand(), b.operand())?, self.pool.spare(self.space.lanes)?);
        self.pool.set_unshared(instr.to, out.val(range));
        Some(call.run(out.lanes()))
    }

    #[inline(always)]
    fn float_step(
        &mut self,
        instr: &Instr,
        pass: &Pass<f64, Finite>,
        operands: [&Val; 2],
        range: Range,
    ) -> Ran {
        match self.pass_step(instr, pass, operands, range) {
            Some(true) => Ok(()),
            Some(false) => self.mend(instr),
            None => self.any_step(instr),
        }
    }

    #[cold]
    fn mend(&mut self, instr: &Instr) -> Ran {
        self.pool.taken = 0;
        self.troubled(self.pool.peek(instr.to).own_lanes(), self.pool.peek(instr.mask))
    }

    #[inline(always)]
    fn routed_step(&mut self, instr: &Instr, op: Arith) -> Ran {
        let (operands, passes) = ([self.operand(instr, 0), self.operand(instr, 1)], self.passes);
        match self.route(op, operands, |this| this.zero_sign(instr)) {
            Route::Floats(range) => {
                self.float_step(instr, &passes.floats[op as usize], operands, range)
            }
            Route::Ints(range)
                if self.pass_step(instr, &passes.ints[op as usize], operands, range).is_some() =>
            {
                Ok(())
            }
            _ => self.any_step(instr),
        }
    }

    #[inline(never)]
    fn add_step(&mut self, instr: &Instr) -> Ran {
        self.routed_step(instr, Arith::Add)
    }

    #[inline(never)]
    fn subtract_step(&mut self, instr: &Instr) -> Ran {
        self.routed_step(instr, Arith::Subtract)
    }

    #[inline(never)]
    fn multiply_step(&mut self, instr: &Instr) -> Ran {
        self.routed_step(instr, Arith::Multiply)
    }

    #[inline(never)]
    fn extreme_step(&mut self, instr: &Instr, op: Arith) -> Ran {
        match (order_by_range(self.operand(instr, 0), self.operand(instr, 1)), op) {
            (None, Arith::Min) => self.routed_step(instr, Arith::Min),
            (None, _) => self.routed_step(instr, Arith::Max),
            _ => self.any_step(instr),
        }
    }

    #[inline(never)]
    fn divide_step(&mut self, instr: &Instr) -> Ran {
        let (a, b) = (self.operand(instr, 0), self.operand(instr, 1));
        let (op, b) =
            self.as_product(b).map_or((Arith::Divide, *b), |factor| (Arith::Multiply, factor));
        self.float_step(instr, &self.passes.floats[op as usize], [a, &b], Range::ANY)
    }

    /// The factor that does what a divisor does, if there is one.
    #[inline(always)]
    pub fn as_product(&mut self, divisor: &Val) -> Option<Val> {
        let is_exact = is_power_of_two(divisor.base());
        (divisor.is_uniform()
            && self.takes(Path::DivideAsMultiply, [(Guard::DivisorIsPowerOfTwo, is_exact)]))
        .then(|| Val::uniform(1.0 / divisor.base()))
    }

    /// Sets an instruction's result by a pass that gives a mask.
    #[inline(always)]
    fn mask_step(&mut self, instr: &Instr, pass: &Pass<i32, Count>, [a, b]: [&Val; 2]) -> Ran {
        let (Some(call), Some(mut out)) =
            (pass.on(a.operand(), b.operand()), self.pool.spare(self.space.lanes))
        else {
            return self.any_step(instr);
        };
        let count = call.run(out.lanes());
        self.pool.set_unshared(instr.to, out.into_mask(count));
        Ok(())
    }

    #[inline(never)]
    fn compare_step(&mut self, instr: &Instr, op: Compare) -> Ran {
        let (a, b) = (self.operand(instr, 0), self.operand(instr, 1));
        if let Some(truth) = self.decided(op, a, b) {
            self.pool.set_unowned(instr.to, Val::exact(truth.into()));
            return Ok(());
        }
        self.mask_step(instr, self.comparison(op, a, b).0, [a, b])
    }

    #[inline(never)]
    fn logic_step(&mut self, instr: &Instr, op: Logic) -> Ran {
        let (a, b) = (self.operand(instr, 0), self.operand(instr, 1));
        if a.form() == Form::Ints && b.form() == Form::Ints {
            return self.mask_step(instr, &self.passes.logic[op as usize], [a, b]);
        }
        self.pool.taken = 0;
        let mask = self.logic(op, a, b);
        self.set(instr.to, mask);
        Ok(())
    }

    #[inline(never)]
    fn select_step(&mut self, instr: &Instr) -> Ran {
        self.pool.taken = 0;
        let [test, a, b] = [0, 1, 2].map(|index| self.operand(instr, index));
        let chosen = self.select_inline(test, a, b);
        self.set(instr.to, chosen);
        Ok(())
    }
}
