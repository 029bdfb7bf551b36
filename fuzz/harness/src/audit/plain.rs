//! The language's arithmetic, written again for the audit. A fault is a result that is not finite.

use lockstep_executor::{Arith, Combine, Compare, Function, Logic, Operation};

/// An operation's result, if it is a function of its operands alone.
pub(super) fn apply(operation: Operation, a: f64, b: f64, c: f64) -> Option<f64> {
    Some(match operation {
        Operation::Arith(op) => arith(op, a, b),
        Operation::Function(op) => function(op, a),
        Operation::Compare(op) => compare(op, a, b).into(),
        Operation::Logic(Logic::And) => (a != 0.0 && b != 0.0).into(),
        Operation::Logic(Logic::Or) => (a != 0.0 || b != 0.0).into(),
        Operation::Logic(Logic::AndNot) => (a != 0.0 && b == 0.0).into(),
        Operation::Select if a != 0.0 => b,
        Operation::Select => c,
        _ => return None,
    })
}

pub(super) fn arith(op: Arith, a: f64, b: f64) -> f64 {
    match op {
        Arith::Add => a + b,
        Arith::Subtract => a - b,
        Arith::Multiply => a * b,
        Arith::Divide => a / b,
        Arith::Remainder => match a % b {
            0.0 => 0f64.copysign(b),
            rest if rest.is_sign_negative() == b.is_sign_negative() => rest,
            rest => rest + b,
        },
        Arith::FloorDivide => (a / b).floor(),
        Arith::FloorRemainder => a - (a / b).floor() * b,
        Arith::Min if b < a => b,
        Arith::Max if b > a => b,
        Arith::Min | Arith::Max => a,
        Arith::Take => b,
    }
}

pub(super) fn function(function: Function, a: f64) -> f64 {
    match function {
        Function::Negate => -a,
        Function::Floor => a.floor(),
        Function::Abs => a.abs(),
        Function::Sqrt => a.sqrt(),
    }
}

pub(super) fn compare(op: Compare, a: f64, b: f64) -> bool {
    match op {
        Compare::Less => a < b,
        Compare::LessEqual => a <= b,
        Compare::Equal => a == b,
        Compare::NotEqual => a != b,
    }
}

/// What one step of a reduction, a scan or a tally makes of `x`.
pub(super) fn step(Combine { op, flipped }: Combine, x: f64, operand: f64) -> f64 {
    if flipped { arith(op, operand, x) } else { arith(op, x, operand) }
}

pub(super) fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits()
}

/// Whether a number is whole, below 2^53 in size, and not negative zero.
pub(super) fn is_exact(x: f64) -> bool {
    x.abs() < (1u64 << 53) as f64 && is_same(x as i64 as f64, x)
}
