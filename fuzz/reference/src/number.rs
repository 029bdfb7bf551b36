//! Operations on numbers. Operands are finite, and so is every result that is not a fault.

use lockstep_syntax::{Binary, FaultKind, Value};

/// Applies an operator to two numbers.
#[inline]
pub(crate) fn binary(op: Binary, a: f64, b: f64) -> Result<Value, FaultKind> {
    Ok(match op {
        Binary::Divide | Binary::Remainder if b == 0.0 => return Err(FaultKind::Divide),
        Binary::Add => Value::Number(finite(a + b)?),
        Binary::Subtract => Value::Number(finite(a - b)?),
        Binary::Multiply => Value::Number(finite(a * b)?),
        Binary::Divide => Value::Number(finite(a / b)?),
        Binary::Remainder => Value::Number(remainder(a, b)),
        Binary::Min => Value::Number(min(a, b)),
        Binary::Max => Value::Number(max(a, b)),
        Binary::Equal => Value::Bool(a == b),
        Binary::NotEqual => Value::Bool(a != b),
        Binary::Less => Value::Bool(a < b),
        Binary::LessEqual => Value::Bool(a <= b),
        Binary::Greater => Value::Bool(a > b),
        Binary::GreaterEqual => Value::Bool(a >= b),
        Binary::And | Binary::Or => unreachable!("`&&` and `||` take bools"),
    })
}

pub(crate) fn finite(result: f64) -> Result<f64, FaultKind> {
    if result.is_finite() { Ok(result) } else { Err(FaultKind::Overflow) }
}

/// The remainder with the sign of `b`.
fn remainder(a: f64, b: f64) -> f64 {
    let r = a % b;
    if r == 0.0 {
        0.0_f64.copysign(b)
    } else if (r < 0.0) != (b < 0.0) {
        r + b
    } else {
        r
    }
}

/// Unlike `f64::min`, this says which zero wins a tie: the first.
pub(crate) fn min(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

/// Unlike `f64::max`, this says which zero wins a tie: the first.
pub(crate) fn max(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

/// `-0` is not below zero, and is its own root.
pub(crate) fn sqrt(a: f64) -> Result<f64, FaultKind> {
    if a < 0.0 { Err(FaultKind::Limit) } else { Ok(a.sqrt()) }
}

pub(crate) fn clamp(x: f64, low: f64, high: f64) -> Result<f64, FaultKind> {
    if low > high { Err(FaultKind::Limit) } else { Ok(min(max(x, low), high)) }
}

pub(crate) fn whole(n: f64) -> Result<f64, FaultKind> {
    if n.floor() == n { Ok(n) } else { Err(FaultKind::Limit) }
}

/// A bound of a counted loop: whole, and at most 2^53 in size.
pub(crate) fn bound(n: f64) -> Result<i64, FaultKind> {
    if n.abs() <= (1_u64 << 53) as f64 { Ok(whole(n)? as i64) } else { Err(FaultKind::Limit) }
}
