//! Learns what a bug's cases have in common, and holds other failing cases against that.
//!
//! A minimised case still has much that its bug does not need. Its mutants that fail too show which.

use std::collections::{BTreeMap, BTreeSet};

use lockstep_executor::{Mark, Path, Paths};

use super::blame::passes_without;
use super::profile::{Profile, class, kind};
use crate::case::Case;
use crate::engine::{Examiner, Job, Launcher};
use crate::error::{Error, Result};
use crate::generate::forms::Unseen;
use crate::generate::{Recipe, Seed};
use crate::oracle::{Check, Depth, Finding, Tally};

/// How many mutants are tried on the executor, and on another engine, which may be slow.
const MUTANTS: u64 = 200;
const OUTSIDE_MUTANTS: u64 = 24;
/// How many generated cases show how rare each trait is.
const CENSUS: u64 = 300;
/// How many failing mutants a path is tried on. It is needed if it cures 19 in 20.
const CURES: usize = 60;
/// How many mutants must show another class of symptom for that to be the bug's, and no other bug's.
const WITNESSES: usize = 3;

/// A failing case.
pub struct Sighting<'a> {
    /// The job that showed it.
    pub job: &'a Job,
    /// What was wrong.
    pub finding: &'a Finding,
    /// What the job exercised.
    pub tally: &'a Tally,
}

/// A mutant that fails too.
struct Relative {
    job: Job,
    symptom: String,
    traits: Option<BTreeSet<String>>,
}

/// Studies the bugs of one engine.
pub struct Student {
    examiner: Box<dyn Examiner>,
    is_executor: bool,
    recipe: Recipe,
    /// How many cases of the census have each trait; empty until it has been taken.
    census: BTreeMap<String, u32>,
}

fn paths(names: &BTreeSet<String>) -> Paths {
    Path::ALL.into_iter().filter(|path| names.contains(path.name())).collect()
}

/// The operations and statements of a program, without the forms that only carry them.
fn operations(case: &Case) -> BTreeSet<String> {
    let mut unseen = Unseen::default();
    unseen.see(&case.program);
    let (all, unseen) = (Unseen::default().names(), unseen.names());
    let carriers = ["StateKind", "ParamType", "ListRef", "Var", "ExprKind::Param", "StmtKind::Let"];
    let is_operation = |form: &String| !carriers.iter().any(|start| form.starts_with(start));
    all.into_iter().filter(|form| !unseen.contains(form)).filter(is_operation).collect()
}

impl Student {
    /// A student with an examiner of its own.
    pub fn new(launcher: &Launcher) -> Self {
        Self {
            examiner: launcher.launch(),
            is_executor: launcher.is_executor(),
            recipe: Recipe { features: launcher.features, source: None },
            census: BTreeMap::new(),
        }
    }

    /// Whether a failing case, as it stands, shows the bug with these profiles.
    pub fn recognises(&mut self, bug: &[Profile], sighting: &Sighting) -> Result<bool> {
        let traits = self.traits(sighting.job, sighting.tally)?;
        let explains = |it: &&Profile| it.explains(&sighting.finding.signature, traits.as_ref());
        let cures: BTreeSet<_> = bug.iter().filter(explains).map(|it| &it.needs).collect();
        for needs in cures {
            if needs.is_empty() || passes_without(&mut *self.examiner, sighting.job, paths(needs))?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The profile of the bug that a minimised case shows. `kin` are the symptoms that the minimiser met.
    pub fn profile(&mut self, text: &str, finding: &Finding, kin: &[String]) -> Result<Profile> {
        let (job, symptom) = (Job::of_text(text.to_owned(), Depth::Own), finding.signature.clone());
        let mut symptoms: BTreeSet<_> = kin.iter().chain([&symptom]).cloned().collect();
        // Each run of a case that hangs would take the whole timeout.
        let (mut tally, mut relatives) = (Tally::default(), Vec::new());
        if finding.check != Check::Hang {
            (tally, relatives) = (self.examiner.examine(&job)?.tally, self.relatives(&job)?);
        }
        let (alike, unlike): (Vec<_>, Vec<_>) =
            relatives.into_iter().partition(|relative| kind(&relative.symptom) == kind(&symptom));
        let mut needs = BTreeSet::new();
        for path in &finding.needs {
            let (one, tried) = (paths(&[path.clone()].into()), &alike[..alike.len().min(CURES)]);
            if self.cured(tried, one)?.len() * 20 >= tried.len() * 19 {
                needs.insert(path.clone());
            }
        }
        // Another bug may be at work in a mutant. It is unlikely to need the same paths.
        let [alike, unlike] =
            [self.cured(&alike, paths(&needs))?, self.cured(&unlike, paths(&needs))?];
        let mut traits = self.traits(&job, &tally)?.unwrap_or_default();
        for relative in &alike {
            traits.retain(|name| relative.traits.as_ref().is_none_or(|it| it.contains(name)));
        }
        let is_near =
            |relative: &&&Relative| relative.traits.as_ref().is_none_or(|it| traits.is_subset(it));
        let near = unlike.iter().filter(is_near).chain(&alike);
        let near: Vec<_> = near.map(|relative| &relative.symptom).collect();
        let is_attested =
            |a: &&&String| near.iter().filter(|b| class(a) == class(b)).count() >= WITNESSES;
        symptoms.extend(near.iter().filter(is_attested).map(|&symptom| symptom.clone()));
        traits.extend(needs.iter().cloned());
        Ok(Profile { symptom, symptoms, needs, traits: self.with_rarities(traits)? })
    }

    fn traits(&self, job: &Job, tally: &Tally) -> Result<Option<BTreeSet<String>>> {
        if !self.is_executor {
            return Ok(job.subject.file("case")?.map(|file| operations(&file.case)));
        }
        let hit = Mark::ALL.into_iter().filter(|&mark| tally.hits(mark) > 0);
        Ok((!tally.marks.is_empty()).then(|| hit.map(|mark| mark.name().to_owned()).collect()))
    }

    fn relatives(&mut self, job: &Job) -> Result<Vec<Relative>> {
        let Some(file) = job.subject.file("case")? else { return Ok(Vec::new()) };
        let mut relatives = Vec::new();
        for index in 0..if self.is_executor { MUTANTS } else { OUTSIDE_MUTANTS } {
            let Some(mutant) = self.recipe.mutant(&file.case, &Seed::from(0).case(index)) else {
                continue;
            };
            let job = Job::of_text(mutant.case.to_string(), Depth::Own);
            let verdict = match self.examiner.examine(&job) {
                Err(Error::Unjudged(_)) => continue,
                verdict => verdict?,
            };
            match verdict.finding {
                Some(finding) if finding.check == Check::Hang => break,
                Some(Finding { signature: symptom, .. }) => {
                    let traits = self.traits(&job, &verdict.tally)?;
                    relatives.push(Relative { job, symptom, traits });
                }
                None => {}
            }
        }
        Ok(relatives)
    }

    /// Those that pass with the paths off; all of them if there are no paths.
    fn cured<'a>(&mut self, relatives: &'a [Relative], off: Paths) -> Result<Vec<&'a Relative>> {
        let mut cured = Vec::new();
        for relative in relatives {
            if off.is_empty() || passes_without(&mut *self.examiner, &relative.job, off)? {
                cured.push(relative);
            }
        }
        Ok(cured)
    }

    fn with_rarities(&mut self, traits: BTreeSet<String>) -> Result<BTreeMap<String, u32>> {
        if self.census.is_empty() && !traits.is_empty() {
            let mut census = BTreeMap::new();
            for index in 0..CENSUS {
                let case = self.recipe.light_draft(&Seed::from(0).case(index)).case;
                let job = Job::of_text(case.to_string(), Depth::Scouted);
                let tally = if self.is_executor {
                    self.examiner.examine(&job)?.tally
                } else {
                    Tally::default()
                };
                for name in self.traits(&job, &tally)?.into_iter().flatten() {
                    *census.entry(name).or_default() += 1;
                }
            }
            self.census = census;
        }
        let with_rarity = |name: String| {
            let cases = self.census.get(&name).map_or(1.0, |&cases| f64::from(cases) + 1.0);
            (name, (100.0 * ((CENSUS as f64 + 1.0) / cases).log2()).round() as u32)
        };
        Ok(traits.into_iter().map(with_rarity).collect())
    }
}
