//! Checks what happens between a batch's passes: packing, and the results of inner loops.

use lockstep_executor::{Operation, PassInfo};
use rustc_hash::FxHashMap;

use super::plain::is_same;
use super::{Audited, in_lane, live, wrong_number};

/// For each running inner loop, outermost first: the results that lanes have left it with, by their places.
#[derive(Default)]
pub(super) struct Exits(Vec<FxHashMap<usize, Vec<f64>>>);

impl Exits {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn check(&mut self, pass: &PassInfo) -> Audited {
        let results = |lane: usize| pass.operands().iter().map(move |values| values[lane]);
        match pass.operation {
            Operation::Pack => packing(pass),
            Operation::Exit => live(pass).try_for_each(|lane| {
                match self.at(pass.depth).insert(pass.places[lane], results(lane).collect()) {
                    Some(_) => {
                        Err(in_lane("exit", pass, lane, "one exit from the loop", "a second"))
                    }
                    None => Ok(()),
                }
            }),
            Operation::Ended => {
                let left = std::mem::take(self.at(pass.depth));
                live(pass).try_for_each(|lane| {
                    let Some(expected) = left.get(&pass.places[lane]) else {
                        return Err(in_lane("exit", pass, lane, "one exit from the loop", "none"));
                    };
                    let wrong = expected
                        .iter()
                        .zip(results(lane))
                        .find(|&(&expected, got)| !is_same(expected, got));
                    wrong.map_or(Ok(()), |(&expected, got)| {
                        Err(wrong_number("exit", pass, lane, expected, got))
                    })
                })
            }
            _ => Ok(()),
        }
    }

    fn at(&mut self, depth: usize) -> &mut FxHashMap<usize, Vec<f64>> {
        self.0.resize_with(self.0.len().max(depth + 1), Default::default);
        &mut self.0[depth]
    }
}

/// Each live lane must bring its values and its place along, in order.
fn packing(pass: &PassInfo) -> Audited {
    let places: Vec<_> = pass.places.iter().map(|&place| place as f64).collect();
    let mut packed = pass.values.iter().copied();
    for values in pass.operands().iter().chain([&places]) {
        for lane in live(pass) {
            let got = packed.next().unwrap_or(f64::NAN);
            if !is_same(got, values[lane]) {
                return Err(wrong_number("packing", pass, lane, values[lane], got));
            }
        }
    }
    Ok(())
}
