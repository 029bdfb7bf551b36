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

/// How many fresh drafts a case may take, before it falls back on a mutant of the stock.
const DRAFTS: u64 = 24;
const MUTANTS: u64 = 8;

/// The stock is complete with this many cases, or with any at all after this many drafts.
const STOCK: usize = 16;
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

    /// A case that the executor does not survive counts as a hit, so that it is run and reported.
    fn is_hit_by(self, case: &Case, examiner: &mut dyn Examiner) -> Result<bool> {
        match self {
            Self::Feature(feature) => Ok(feature.is_used_by(case)),
            Self::Mark(mark) => {
                let verdict = examiner.examine(&Job::of_text(case.to_string(), Depth::Scouted))?;
                Ok(verdict.tally.hits(mark) > 0 || verdict.finding.is_some())
            }
        }
    }
}

/// A target, and a stock of cases that hit it, for when few drafts do.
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
        let mut first_hit = |cases: &mut dyn Iterator<Item = Case>| {
            for case in cases {
                if self.target.is_hit_by(&case, examiner)? {
                    return Ok(Some(case));
                }
            }
            Ok::<_, Error>(None)
        };
        let parent = &self.stock[(stable_hash(&id.to_string()) >> 16) as usize % self.stock.len()];
        let drafts = (0..DRAFTS).map(|index| self.recipe.draft(&seeds[0].case(index)));
        let mutants =
            (0..MUTANTS).filter_map(|index| self.recipe.mutant(parent, &seeds[1].case(index)));
        let hit = first_hit(&mut drafts.chain(mutants).map(|draft| draft.case))?;
        let hit = hit.unwrap_or_else(|| parent.clone());
        let steered = first_hit(&mut self.recipe.steered(&hit, &seeds[2].case(0)).into_iter())?;
        Ok(steered.unwrap_or(hit))
    }
}
