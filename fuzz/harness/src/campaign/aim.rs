//! Aimed cases: those that take one of the executor's paths, or use a feature of the language.
//!
//! Nothing says which programs take a path, so drafts are scouted: run once on the executor alone,
//! for their marks. An aimed case depends on its id and on the executor, and on no other case's result.
//!
//! A path that most cases take gains little from choosing among them. So an aimed case is several
//! programs side by side, each of which takes the path.

use std::str::FromStr;

use lockstep_executor::Mark;
use strum::VariantArray;

use crate::case::{Case, stable_hash};
use crate::engine::{Examiner, Job};
use crate::error::{Error, Result};
use crate::generate::{CaseId, Draft, Feature, Recipe, Seed, bundled};
use crate::oracle::Depth;

/// A case's candidates: fresh drafts first, then mutants of the stock, which hit far more often.
const DRAFTS: u64 = 4;
const MUTANTS: u64 = 10;
/// How many of the candidates that hit a mark make up a case.
const PARTS: usize = 4;

/// The stock is complete with this many cases, or with any at all after this many drafts.
const STOCK: usize = 48;
const STOCK_DRAFTS: u64 = 3000;
/// After so many drafts without one, the target is taken to be out of reach.
const MOST_DRAFTS: u64 = 20_000;

/// What cases are aimed at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// A path of the executor, or any other of its marks.
    Mark(Mark),
    /// A part of the language.
    Feature(Feature),
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let marks = Mark::ALL.into_iter().map(Self::Mark);
        let mut all = marks.chain(Feature::VARIANTS.iter().copied().map(Self::Feature));
        let unknown =
            "no path or feature has this name; see `lockstep list paths` and `list features`";
        all.find(|target| target.name() == name).ok_or(unknown)
    }
}

impl Target {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mark(mark) => mark.name(),
            Self::Feature(feature) => feature.into(),
        }
    }

    /// Whether a case hits it. One that the executor does not survive does, so that it is run and reported.
    fn is_hit_by(self, case: &Case, examiner: &mut dyn Examiner) -> Result<bool> {
        match self {
            Self::Feature(feature) => Ok(feature.is_used_by(case)),
            Self::Mark(mark) => {
                let verdict = examiner.examine(&Job::of_text(case.to_string(), Depth::Scouted))?;
                Ok(verdict.finding.is_some() || verdict.tally.hits(mark) > 0)
            }
        }
    }
}

/// A target, and a stock of cases that hit it.
#[derive(Clone, Debug)]
pub struct Aim {
    /// The target.
    pub target: Target,
    recipe: Recipe,
    stock: Vec<Case>,
}

/// A seed of its own for each `purpose` of `name`.
fn derived(name: &str, purpose: &str) -> Seed {
    Seed::from(stable_hash(&format!("{name} {purpose}")))
}

impl Aim {
    /// Gathers the stock from the drafts of `seed`.
    pub fn take(
        target: Target,
        recipe: Recipe,
        seed: &Seed,
        examiner: &mut dyn Examiner,
    ) -> Result<Self> {
        let (seed, mut stock) = (derived(&seed.to_string(), "stock"), Vec::new());
        for index in 0..MOST_DRAFTS {
            crate::interrupt::check()?;
            let case = recipe.light_draft(&seed.case(index)).case;
            stock.extend(target.is_hit_by(&case, examiner)?.then_some(case));
            if stock.len() == STOCK || index >= STOCK_DRAFTS && !stock.is_empty() {
                return Ok(Self { target, recipe, stock });
            }
        }
        Err(Error::usage(format!(
            "cannot aim at `{}`: none of {MOST_DRAFTS} cases reaches it; write one that does, and \
             give it to `--mutate`",
            target.name()
        )))
    }

    /// The aimed case that `id` names.
    pub(super) fn case(&self, id: &CaseId, examiner: &mut dyn Examiner) -> Result<Case> {
        let seeds = ["drafts", "mutants", "edges"].map(|purpose| derived(&id.to_string(), purpose));
        let drafts = (0..DRAFTS).map(|index| self.recipe.light_draft(&seeds[0].case(index)).case);
        let parent = |id: &CaseId| {
            &self.stock[(stable_hash(&id.to_string()) >> 16) as usize % self.stock.len()]
        };
        let mutants = (0..MUTANTS).map(|index| seeds[1].case(index));
        let mutants = mutants.filter_map(|id| Some(self.recipe.mutant(parent(&id), &id)?.case));
        // A feature may be aimed at for a young engine, whose findings are best small.
        let wanted = if matches!(self.target, Target::Mark(_)) { PARTS } else { 1 };
        let mut parts: Vec<Case> = Vec::new();
        for (mut case, index) in drafts.chain(mutants).zip(0..) {
            // The parts will run under one set of settings, so each must hit under those.
            case.tuning = parts.first().map_or(case.tuning, |first| first.tuning);
            if self.target.is_hit_by(&case, examiner)? {
                parts.push(match self.recipe.steered(&case, &seeds[2].case(index)) {
                    Some(steered) if self.target.is_hit_by(&steered, examiner)? => steered,
                    _ => case,
                });
            }
            if parts.len() == wanted {
                break;
            }
        }
        let whole = bundled(parts.into_iter().map(|case| Draft { case, steps: Vec::new() }));
        Ok(whole.map_or_else(|| parent(id).clone(), |whole| whole.case))
    }
}
