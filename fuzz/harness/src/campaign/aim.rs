//! Aimed cases: those that take one of the executor's paths, or use a feature of the language.
//!
//! Nothing says which programs take a path, so drafts are scouted: run once on the executor alone,
//! for their marks. An aimed case depends on its id and on the executor, and on no other case's result.

use std::str::FromStr;

use lockstep_executor::Mark;
use strum::VariantArray;

use crate::case::{Case, stable_hash};
use crate::engine::{Examiner, Job};
use crate::error::{Error, Result};
use crate::generate::{CaseId, Feature, Recipe, Seed};
use crate::oracle::Depth;

/// A case's candidates: fresh drafts first, then mutants of the stock, which hit far more often.
const DRAFTS: u64 = 3;
const MUTANTS: u64 = 8;
/// Of the first so many candidates that hit a mark, the one with the most hits is taken.
const RIVALS: usize = 6;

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

    /// How often a case hits it. One that the executor does not survive has the most, so that it is run
    /// and reported.
    fn hits(self, case: &Case, examiner: &mut dyn Examiner) -> Result<u64> {
        match self {
            Self::Feature(feature) => Ok(feature.is_used_by(case).into()),
            Self::Mark(mark) => {
                let verdict = examiner.examine(&Job::of_text(case.to_string(), Depth::Scouted))?;
                Ok(verdict.finding.map_or(verdict.tally.hits(mark), |_| u64::MAX))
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
            let case = recipe.draft(&seed.case(index)).case;
            stock.extend((target.hits(&case, examiner)? > 0).then_some(case));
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
        let mut best = |cases: &mut dyn Iterator<Item = Case>, rivals| {
            let mut hits = Vec::new();
            while hits.len() < rivals
                && let Some(case) = cases.next()
            {
                let count = self.target.hits(&case, examiner)?;
                hits.extend((count > 0).then_some((count, case)));
            }
            Ok::<_, Error>(hits.into_iter().max_by_key(|(count, _)| *count).map(|(_, case)| case))
        };
        let rivals = if matches!(self.target, Target::Mark(_)) { RIVALS } else { 1 };
        let drafts = (0..DRAFTS).map(|index| self.recipe.light_draft(&seeds[0].case(index)).case);
        let parent = |id: &CaseId| {
            &self.stock[(stable_hash(&id.to_string()) >> 16) as usize % self.stock.len()]
        };
        let mutants = (0..MUTANTS).map(|index| seeds[1].case(index));
        let mutants = mutants.filter_map(|id| Some(self.recipe.mutant(parent(&id), &id)?.case));
        let hit = best(&mut drafts.chain(mutants), rivals)?.unwrap_or_else(|| parent(id).clone());
        let steered = best(&mut self.recipe.steered(&hit, &seeds[2].case(0)).into_iter(), 1)?;
        Ok(steered.unwrap_or(hit))
    }
}
