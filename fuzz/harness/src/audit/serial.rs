//! Runs the steps of a serial stage again, lane by lane, if they are only arithmetic.

use lockstep_executor::{Operation, PassInfo, SerialValue};

use super::plain::{self, is_same};
use super::{Audited, wrong_number};

pub(super) fn check(pass: &PassInfo) -> Audited {
    let count = pass.serial.iter().filter(|step| step.operation == Operation::Keep).count();
    let (lanes, mut results) = (pass.live.len(), Vec::new());
    let mut variables: Vec<_> = pass.operands()[..count].iter().map(|first| first[0]).collect();
    for lane in 0..=lanes {
        for (&expected, got) in variables.iter().zip(pass.values.chunks(lanes + 1)) {
            if !is_same(got[lane], expected) {
                return Err(wrong_number(
                    "serial",
                    pass,
                    lane.saturating_sub(1),
                    expected,
                    got[lane],
                ));
            }
        }
        results.clear();
        for step in pass.serial.iter().filter(|_| lane < lanes) {
            // A step under a mask is worked out here in every lane, and used only in its own.
            let operand = |at: usize| match step.operands.get(at) {
                Some(&SerialValue::Constant(x)) => x,
                Some(&SerialValue::Input(index)) => pass.operands()[index][lane],
                Some(&SerialValue::Variable(index)) => variables[index],
                Some(&SerialValue::Step(index)) => results[index],
                None => f64::NAN,
            };
            let [a, b, c] = [0, 1, 2].map(operand);
            results.push(plain::apply(step.operation, a, b, c).unwrap_or(a));
        }
        variables = results.split_off(results.len().saturating_sub(count));
    }
    Ok(())
}
