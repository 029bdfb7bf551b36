//! Programs that were written for other ends, scaled down to be the parents of mutants.
//!
//! They are the fixed sources, the small loops and the benchmark programs. Nothing says which of a
//! program's numbers are its sizes, so all that could be are scaled alike, and the reference says
//! whether the program still runs.

use std::sync::{LazyLock, OnceLock};

use include_dir::{Dir, include_dir};
use lockstep_syntax::{Data, ExprKind, Value};

use super::Draft;
use super::choices::Choices;
use super::trial::{Trial, limit_work};
use crate::case::{Case, CaseFile, Tuning};
use crate::error::Source;
use crate::tree::{self, Owner};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/donors");

/// Whole numbers in this range may be sizes. Larger ones are moduli, or edges of widths.
const SIZES: std::ops::RangeInclusive<f64> = 10.0..=16_777_216.0;

/// The most rounds in an event of a user's case that is mutated at its own size.
const AFFORDABLE: u32 = 5000;

struct Donor {
    path: &'static str,
    text: &'static str,
    /// Read when it is first drawn.
    case: OnceLock<Case>,
}

static DONORS: LazyLock<Vec<Donor>> = LazyLock::new(|| {
    let files = FILES.dirs().flat_map(Dir::files);
    let donor = |file: &'static include_dir::File| {
        let path = file.path().to_str().filter(|path| path.ends_with(".aup"))?;
        Some(Donor { path, text: file.contents_utf8()?, case: OnceLock::new() })
    };
    let mut donors: Vec<_> = files.filter_map(donor).collect();
    donors.sort_by_key(|donor| donor.path);
    donors
});

impl Donor {
    fn case(&self) -> &Case {
        self.case.get_or_init(|| {
            let source = Source { name: self.path.to_owned(), text: self.text.to_owned() };
            let case = CaseFile::parse(source).expect("a built-in program reads").case;
            Case { tuning: Tuning::default(), ..case }
        })
    }
}

/// A donor whose events have some dozens of rounds, or a few hundred.
pub(super) fn small(choices: &mut Choices) -> Option<Draft> {
    let rounds = choices.one_of(&[150, 150, 400]);
    at_most(choices, rounds)
}

/// A few of a donor's events, scaled to at most so many `rounds` each.
pub(super) fn at_most(choices: &mut Choices, rounds: u32) -> Option<Draft> {
    let donor = &DONORS[choices.below(DONORS.len() as u32) as usize];
    let mut case = donor.case().clone();
    if case.events.len() > 3 {
        // The first event mostly sets up what the others need.
        let start = choices.between(1, case.events.len() as u32 - 2) as usize;
        case.events.truncate(start + 2);
        case.events.drain(1..start);
    }
    // Whatever is left in would be planned and compared, and show nothing new.
    for (input, place) in case.program.inputs.iter_mut().zip(0..) {
        if case.events.iter().all(|event| event.message.input.0 != place) {
            input.handler = None;
        }
    }
    case.program.views.retain(|_| choices.chance(20));
    Some(Draft { case: scaled_to(&case, rounds, choices)?, steps: vec![donor.path] })
}

/// A user's case as it is if it is short, else scaled down, or failing that cut short.
pub(super) fn affordable(case: &Case, choices: &mut Choices) -> Case {
    let cut = case.edited(|case| limit_work(case, AFFORDABLE.into()));
    if cut == *case || Trial::of(&cut).exhausted == 0 {
        return cut;
    }
    let rounds = choices.one_of(&[150, 400, 400, 2500]);
    scaled_to(case, rounds, choices).unwrap_or(cut)
}

/// How sizes shrink.
#[derive(Clone, Copy)]
enum Scale {
    /// To a power, in sixteenths. It keeps products: a grid still has room for its rows.
    Power(u32),
    /// In proportion, so that the largest becomes this. It keeps sums: a half is still a half.
    Largest(f64),
}

/// The case at the first of some ever smaller scales at which most events commit within `rounds`.
fn scaled_to(case: &Case, rounds: u32, choices: &mut Choices) -> Option<Case> {
    let mut sizes = Vec::new();
    edit_sizes(&mut case.clone(), |size| sizes.push(*size));
    sizes.sort_by(f64::total_cmp);
    sizes.dedup();
    let largest = sizes.last().copied().unwrap_or(1.0);
    let target = f64::from(choices.between(rounds / 10, rounds / 2));
    let fitting = (3..=16).rev().find(|&power| raised(largest, power) <= target).unwrap_or(3);
    let scales = (0..4).flat_map(|step: u32| {
        let power = Scale::Power(fitting.saturating_sub(step).max(2));
        [power, Scale::Largest((target / f64::from(1 << (2 * step))).floor().min(largest))]
    });
    scales.into_iter().find_map(|scale| {
        let mut case = case.clone();
        edit_sizes(&mut case, |size| *size = shrunk(*size, &sizes, scale));
        limit_work(&mut case, rounds.into());
        let trial = Trial::of(&case);
        let runs = trial.commits * 3 >= case.events.len() * 2 && trial.exhausted == 0;
        runs.then_some(case)
    })
}

/// One of the rising `sizes` at a scale. It stays as far below a size that it is just below.
fn shrunk(size: f64, sizes: &[f64], scale: Scale) -> f64 {
    let anchor = sizes.iter().copied().rfind(|other| other - size <= 3.0).unwrap_or(size);
    let scaled = match scale {
        Scale::Power(power) => raised(anchor, power),
        Scale::Largest(largest) => (anchor * largest / sizes[sizes.len() - 1]).floor(),
    };
    (scaled.max(4.0) - (anchor - size)).max(2.0)
}

/// `size` to the power of so many sixteenths, rounded down. `powf` would differ between machines.
fn raised(size: f64, sixteenths: u32) -> f64 {
    (0..sixteenths).map(|_| size).product::<f64>().sqrt().sqrt().sqrt().sqrt().floor()
}

/// Edits each number of the code and the messages that may be a size.
fn edit_sizes(case: &mut Case, mut edit: impl FnMut(&mut f64)) {
    let mut visit = |value: &mut Value| match value {
        Value::Number(size) if SIZES.contains(size) && size.fract() == 0.0 => edit(size),
        _ => {}
    };
    for data in case.events.iter_mut().flat_map(|event| &mut event.message.fields) {
        if let Data::Scalar(value) = data {
            visit(value);
        }
    }
    for owner in Owner::all(&case.program) {
        tree::edit_exprs(&mut case.program, owner, |expr| {
            if let ExprKind::Constant(value) = &mut expr.kind {
                visit(value);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Seed;

    #[test]
    fn nearly_every_donor_runs_at_a_small_size() {
        let mut choices = Choices::of_id(&Seed::from(1).case(0));
        let drafts = (0..DONORS.len() * 8).filter_map(|_| small(&mut choices));
        let used: Vec<_> =
            drafts.filter(|it| Trial::of(&it.case).work >= 20).map(|it| it.steps[0]).collect();
        let unused: Vec<_> =
            DONORS.iter().map(|it| it.path).filter(|it| !used.contains(it)).collect();
        assert!(DONORS.len() > 200 && unused.len() * 10 < DONORS.len(), "{unused:?}");
    }
}
