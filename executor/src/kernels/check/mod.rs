//! Holds every kernel, at every vector level that this CPU has, against plain scalar code.
//!
//! The scalar code borrows none of the executor's arithmetic. Operands stay within each kernel's
//! documented preconditions. Results are compared bit for bit, except that all numbers which are
//! not finite count as one.

mod arith;
mod draw;
mod moves;
mod ordered;
mod summaries;

use std::fmt::{Display, Write};

use super::Cpu;
use crate::operator::Arith;
use crate::settings::Level;
use draw::{Draw, Operand};

type Checked = Result<(), String>;

/// Holds every kernel at every vector level against scalar code, on operands decoded from `bytes`.
///
/// Any bytes will do, or none. An error names the kernel, the level, the lane and its values.
pub fn check_kernels(bytes: &[u8]) -> Result<(), String> {
    let draw = &mut Draw::new(bytes);
    let checks = [&arith::CHECKS[..], &summaries::CHECKS, &moves::CHECKS, &ordered::CHECKS];
    let checks = checks.concat();
    // Short inputs steer only the first few checks, so any of them may come first.
    let first = draw.below(checks.len());
    checks[first..].iter().chain(&checks[..first]).try_for_each(|check| check(draw))
}

/// All that a kernel gives, as named lists of numbers.
#[derive(Default)]
struct Results(Vec<(&'static str, Vec<f64>)>);

impl Results {
    fn lanes<T: Into<f64>>(values: impl IntoIterator<Item = T>) -> Self {
        Self::default().and("lane", values)
    }

    fn one(value: impl Into<f64>) -> Self {
        Self::default().and("result", [value])
    }

    fn and<T: Into<f64>>(mut self, name: &'static str, all: impl IntoIterator<Item = T>) -> Self {
        self.0.push((name, all.into_iter().map(Into::into).collect()));
        self
    }

    fn count(self, count: usize) -> Self {
        self.and("count", [count as f64])
    }

    fn entries(&self) -> impl Iterator<Item = (&'static str, usize, f64)> {
        (self.0.iter())
            .flat_map(|(name, all)| all.iter().enumerate().map(|(at, &value)| (*name, at, value)))
    }
}

/// Runs a kernel at each level, and compares what it gives with `expected`.
fn hold(
    kernel: impl Display,
    operands: &[&Operand],
    expected: Results,
    run: impl Fn(Cpu) -> Results,
) -> Checked {
    let bits = |entry: Option<(&'static str, usize, f64)>| {
        entry.map(|(name, at, value)| (name, at, value.is_finite().then(|| value.to_bits())))
    };
    for level in Level::ALL.into_iter().filter(|level| level.is_available()) {
        let got = run(Cpu::at_most(level));
        let (mut got, mut expected) = (got.entries(), expected.entries());
        let mut pairs = std::iter::repeat_with(|| (got.next(), expected.next()))
            .take_while(|pair| *pair != (None, None));
        let Some((got, expected)) = pairs.find(|&(got, expected)| bits(got) != bits(expected))
        else {
            continue;
        };
        let show = |entry| match entry {
            Some((name, at, value)) => format!("{value:?} as {name} {at}"),
            None => "no more".to_owned(),
        };
        let mut message =
            format!("{kernel} at {}: got {}, expected {}", level.name(), show(got), show(expected));
        let lane = expected.filter(|entry| entry.0 == "lane").map(|entry| entry.1);
        for operand in operands {
            _ = write!(message, "; {}", operand.describe(lane));
        }
        return Err(message);
    }
    Ok(())
}

/// The language's operation, with a result that is not finite where it faults.
fn plainly(op: Arith, a: f64, b: f64) -> f64 {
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

/// Whether 4-byte lanes can hold a number.
fn is_int(x: f64) -> bool {
    f64::from(x as i32).to_bits() == x.to_bits()
}

/// The least and the greatest, with no sign on a zero.
fn ends(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let widen = |[lo, hi]: [f64; 2], x: f64| [lo.min(x), hi.max(x)];
    values.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], widen).map(|end| end + 0.0)
}

/// Lanes for a kernel to write in. They start as a value that shows if it leaves one out.
fn blank<T: From<i16>>(lanes: usize) -> Vec<T> {
    (0..lanes).map(|_| T::from(-21_555)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_agree_with_scalar_code() {
        check_kernels(&[]).unwrap();
        for seed in 0..600u16 {
            let mut draw = Draw::new(&[]).reseeded(seed.into());
            let bytes: Vec<_> = (0..seed % 200).map(|_| draw.below(256) as u8).collect();
            check_kernels(&bytes).unwrap_or_else(|error| panic!("{error}\nfrom {bytes:?}"));
        }
        for byte in [0, 1, 0x7F, 0x80, 0xFF] {
            check_kernels(&[byte; 2000]).unwrap();
        }
    }

    #[test]
    fn a_difference_names_its_kernel_level_lane_and_values() {
        let operand = Operand::each(vec![1.0, -7.0]);
        let wrong = |_| Results::lanes([0.0, 0.0]);
        assert_eq!(
            hold("times zero", &[&operand], Results::lanes([0.0, -0.0]), wrong).unwrap_err(),
            "times zero at baseline: got 0.0 as lane 1, expected -0.0 as lane 1; \
             Floats operand of 2 lanes with -7.0"
        );
        assert!(hold("short", &[], Results::lanes([0.0; 3]), wrong).is_err());
    }

    #[test]
    fn every_kernel_is_checked() {
        let sources = |folder: &str| -> Vec<String> {
            let folder = format!("{}/src/{folder}", env!("CARGO_MANIFEST_DIR"));
            let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
            files.filter_map(|path| std::fs::read_to_string(path).ok()).collect()
        };
        let (kernels, checks) = (sources("kernels"), sources("kernels/check").concat());
        let names: Vec<_> = (kernels.iter())
            .flat_map(|source| source.split("\nkernel! {").skip(1))
            .flat_map(|block| block.lines().take_while(|line| *line != "}"))
            .filter_map(|line| line.strip_prefix("    fn ")?.split(['(', '<']).next())
            .collect();
        assert!(names.contains(&"checked_ints"));
        for name in names {
            assert!(checks.contains(&format!("kernels::{name}(")), "nothing checks `{name}`");
        }
    }
}
