//! A tree walker for the language without lists, and the one trait that puts it under test.
//!
//! To see findings, set `TINY_BUG` to `floor`, `panic`, `abort` or `hang`. Each spoils `floor(-0)`.

use lockstep_fuzz::syntax::{
    Binary, Block, Data, Expr, ExprKind, FaultKind, StateKind, StmtKind, Unary, Value, Var,
};
use lockstep_fuzz::{CaseFile, Engine, Feature, Features, Outcome};

/// The engine.
pub struct Tiny;

impl Engine for Tiny {
    fn run(&self, file: &CaseFile) -> Option<Vec<Outcome>> {
        let program = &file.case.program;
        let first = |kind| if let StateKind::Scalar(value) = kind { Some(value) } else { None };
        let mut states: Vec<_> =
            program.states.iter().map(|state| first(state.kind)).collect::<Option<_>>()?;
        let mut outcomes = Vec::new();
        for event in &file.case.events {
            let mut frame = Frame::new(&states, &event.message.fields, event.limits.work);
            let handler = &program.inputs[event.message.input.index()].handler;
            let fault = fault_of(handler.iter().try_for_each(|it| frame.block(&it.body)))?.err();
            if fault.is_none() {
                states = frame.states;
            }
            let view = |expr| Some(fault_of(Frame::new(&states, &[], 0).value(expr))?.ok());
            outcomes.push(Outcome {
                fault,
                work: frame.work,
                states: states.iter().copied().map(Data::Scalar).collect(),
                views: program.views.iter().map(|it| view(&it.value)).collect::<Option<_>>()?,
            });
        }
        Some(outcomes)
    }

    fn features(&self) -> Features {
        [Feature::While, Feature::Views, Feature::Faults, Feature::WorkLimit].into_iter().collect()
    }
}

/// Why a block or an expression does not come to its end.
enum Stop {
    Fault(FaultKind),
    Break,
    Unsupported,
}

/// A result or its fault; `None` if the case is not supported.
fn fault_of<T>(result: Result<T, Stop>) -> Option<Result<T, FaultKind>> {
    match result {
        Ok(value) => Some(Ok(value)),
        Err(Stop::Fault(kind)) => Some(Err(kind)),
        Err(Stop::Break | Stop::Unsupported) => None,
    }
}

fn unless(is_faulty: bool, kind: FaultKind) -> Result<(), Stop> {
    if is_faulty { Err(Stop::Fault(kind)) } else { Ok(()) }
}

/// One event or view as it runs, on its own copy of the states.
struct Frame<'a> {
    states: Vec<Value>,
    locals: Vec<Value>,
    message: &'a [Data],
    work: u64,
    limit: u64,
}

impl<'a> Frame<'a> {
    fn new(states: &[Value], message: &'a [Data], limit: u64) -> Self {
        Self { states: states.to_vec(), locals: Vec::new(), message, work: 0, limit }
    }

    fn variable(&mut self, var: Var) -> &mut Value {
        match var {
            Var::State(id) => &mut self.states[id.index()],
            Var::Local(id) => {
                self.locals.resize(self.locals.len().max(id.index() + 1), Value::Bool(false));
                &mut self.locals[id.index()]
            }
        }
    }

    fn block(&mut self, block: &Block) -> Result<(), Stop> {
        for stmt in block {
            match &stmt.kind {
                StmtKind::Let(id, value) => *self.variable(Var::Local(*id)) = self.value(value)?,
                StmtKind::Assign(var, value) => *self.variable(*var) = self.value(value)?,
                StmtKind::If(test, then, otherwise) => {
                    let holds = self.holds(test)?;
                    self.block(if holds { then } else { otherwise })?;
                }
                StmtKind::Count(id, from, to, body) => {
                    let bounds = [self.number(from)?, self.number(to)?];
                    let is_bad = |x: &f64| x.fract() != 0.0 || x.abs() > (1u64 << 53) as f64;
                    unless(bounds.iter().any(is_bad), FaultKind::Limit)?;
                    for counter in bounds[0] as i64..bounds[1] as i64 {
                        *self.variable(Var::Local(*id)) = Value::Number(counter as f64);
                        if !self.round(body)? {
                            break;
                        }
                    }
                }
                StmtKind::While(test, body) => while self.holds(test)? && self.round(body)? {},
                StmtKind::Break => return Err(Stop::Break),
                StmtKind::Require(test) => unless(!self.holds(test)?, FaultKind::Limit)?,
                _ => return Err(Stop::Unsupported),
            }
        }
        Ok(())
    }

    /// Runs one round of a loop, and says whether the loop goes on.
    fn round(&mut self, body: &Block) -> Result<bool, Stop> {
        unless(self.work >= self.limit, FaultKind::Work)?;
        self.work += 1;
        match self.block(body) {
            Err(Stop::Break) => Ok(false),
            other => other.map(|()| true),
        }
    }

    fn holds(&mut self, expr: &Expr) -> Result<bool, Stop> {
        Ok(self.value(expr)? == Value::Bool(true))
    }

    /// A bool counts as 0 or 1, which serves to compare two.
    fn number(&mut self, expr: &Expr) -> Result<f64, Stop> {
        Ok(match self.value(expr)? {
            Value::Number(number) => number,
            Value::Bool(truth) => truth.into(),
        })
    }

    fn value(&mut self, expr: &Expr) -> Result<Value, Stop> {
        Ok(match &expr.kind {
            ExprKind::Constant(value) => *value,
            ExprKind::Var(var) => *self.variable(*var),
            ExprKind::Param(id) => match self.message[id.index()] {
                Data::Scalar(value) => value,
                Data::Rows(_) => return Err(Stop::Unsupported),
            },
            ExprKind::Unary(Unary::Not, a) => Value::Bool(!self.holds(a)?),
            ExprKind::Unary(Unary::Negate, a) => Value::Number(-self.number(a)?),
            ExprKind::Unary(Unary::Floor, a) => Value::Number(floor(self.number(a)?)),
            ExprKind::Binary(Binary::And, a, b) => Value::Bool(self.holds(a)? && self.holds(b)?),
            ExprKind::Binary(Binary::Or, a, b) => Value::Bool(self.holds(a)? || self.holds(b)?),
            ExprKind::Binary(op, a, b) => binary(*op, self.number(a)?, self.number(b)?)?,
            ExprKind::Clamp(parts) => {
                let [x, low, high] = &**parts;
                let (x, low, high) = (self.number(x)?, self.number(low)?, self.number(high)?);
                unless(low > high, FaultKind::Limit)?;
                Value::Number(min(max(x, low), high))
            }
            ExprKind::If(parts) => {
                let side = if self.holds(&parts[0])? { 1 } else { 2 };
                self.value(&parts[side])?
            }
            _ => return Err(Stop::Unsupported),
        })
    }
}

fn binary(op: Binary, a: f64, b: f64) -> Result<Value, Stop> {
    unless(matches!(op, Binary::Divide | Binary::Remainder) && b == 0.0, FaultKind::Divide)?;
    let number = |x: f64| unless(!x.is_finite(), FaultKind::Overflow).map(|()| Value::Number(x));
    match op {
        Binary::Add => number(a + b),
        Binary::Subtract => number(a - b),
        Binary::Multiply => number(a * b),
        Binary::Divide => number(a / b),
        Binary::Remainder => number(match a % b {
            0.0 => 0f64.copysign(b),
            rest if (rest < 0.0) == (b < 0.0) => rest,
            rest => rest + b,
        }),
        Binary::Min => number(min(a, b)),
        Binary::Max => number(max(a, b)),
        Binary::Equal => Ok(Value::Bool(a == b)),
        Binary::NotEqual => Ok(Value::Bool(a != b)),
        Binary::Less => Ok(Value::Bool(a < b)),
        Binary::LessEqual => Ok(Value::Bool(a <= b)),
        Binary::Greater => Ok(Value::Bool(a > b)),
        Binary::GreaterEqual => Ok(Value::Bool(a >= b)),
        _ => Err(Stop::Unsupported),
    }
}

fn min(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

fn max(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

fn floor(x: f64) -> f64 {
    if x == 0.0 && x.is_sign_negative() {
        match std::env::var("TINY_BUG").as_deref() {
            Ok("floor") => return 0.0,
            Ok("panic") => panic!("a zero with a sign"),
            Ok("abort") => {
                println!("a zero with a sign");
                std::process::abort()
            }
            Ok("hang") => loop {
                std::thread::park();
            },
            _ => {}
        }
    }
    x.floor()
}
