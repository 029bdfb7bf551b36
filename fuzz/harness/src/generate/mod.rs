//! The sources of cases: from an id, or a fuzzer's bytes, to a well-typed and bounded case.
//!
//! A seed's cases are a mix of every [`Source`]. Each case then draws its settings.
//!
//! | Module | Makes |
//! |---|---|
//! | `rules` | a program from nothing, by weighted rules |
//! | `donors` | a built-in program at a small size |
//! | `mutate` | a case with a few well-typed edits |
//! | [`respell`] | the same program in other words |
//! | `history` | many operations on one list |
//! | `steer` | a case with an edge value in its data |
//! | `sweep` | an operator on edge values, in one form |
//!
//! A case depends on its choices alone: never on the CPU, a hash order or an earlier case. A change
//! to what the choices give needs a new [`VERSION`]; a test holds the two together.

mod bundle;
mod choices;
mod donors;
mod features;
pub mod forms;
mod history;
mod id;
mod mutate;
pub mod respell;
mod rules;
mod settings;
mod steer;
mod sweep;
mod trial;

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, EnumString, IntoStaticStr, VariantArray};

pub(crate) use self::bundle::bundled;
use self::choices::Choices;
pub use self::features::{Feature, Features};
pub use self::id::{CaseId, Seed, StampedId};
use crate::case::{Case, Tuning};

/// Changes whenever an id comes to name another case.
pub const VERSION: u32 = 3;

/// How many cases are drawn in search of one that keeps to the features allowed.
const MOST_DRAWS: usize = 200;

/// A way to make cases.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    EnumMessage,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Source {
    /// programs composed by weighted rules
    Rules,
    /// two short loops, each around one idiom and with a few edits
    Idioms,
    /// programs of the first kind, with a few edits
    Mutants,
    /// the fixed sources, small loops and benchmark programs, at small sizes and with a few edits
    Donors,
    /// programs of either kind in other words
    Respellings,
    /// long runs of operations on one list, some with a few edits
    Histories,
    /// operators on edge values, in random forms
    Edges,
    /// loop bodies near the planner's limits
    Bulk,
    /// from ten thousand to a million items
    Heavy,
}

impl Source {
    /// Its cases in every thousand. `docs/performance.md` has the measurements behind these.
    fn weight(self) -> u32 {
        match self {
            Self::Rules => 290,
            Self::Idioms => 350,
            Self::Mutants => 20,
            Self::Donors => 130,
            Self::Respellings => 20,
            Self::Histories => 140,
            Self::Edges => 26,
            Self::Bulk => 20,
            Self::Heavy => 4,
        }
    }

    fn light_weight(self) -> u32 {
        if self == Self::Heavy { 0 } else { self.weight() }
    }

    fn draft(self, choices: &mut Choices, features: Features) -> Option<Draft> {
        match self {
            Self::Rules => Some(rules::draft(choices, features)),
            Self::Idioms if choices.chance(4) => Some(rules::long_idiom(choices, features)),
            Self::Idioms => bundled((0..2).filter_map(|_| {
                mutate::edited(rules::idiom(choices, features), choices, features)
            })),
            Self::Mutants => mutate::edited(rules::draft(choices, features), choices, features),
            Self::Donors => mutate::edited(donors::small(choices)?, choices, features),
            Self::Respellings => mutate::respelt(any_parent(choices, features)?, choices, features),
            Self::Histories if choices.chance(33) => {
                mutate::edited(history::draft(choices, features, None), choices, features)
            }
            Self::Histories => Some(history::draft(choices, features, None)),
            Self::Edges => bundled((0..3).filter_map(|_| sweep::drawn(choices, features))),
            Self::Bulk => mutate::bulked(any_parent(choices, features)?, choices, features),
            Self::Heavy => heavy(choices, features),
        }
    }
}

fn any_parent(choices: &mut Choices, features: Features) -> Option<Draft> {
    match choices.weighted(&[4, 4, 2]) {
        0 => Some(rules::idiom(choices, features)),
        1 => donors::small(choices),
        _ => Some(rules::draft(choices, features)),
    }
}

/// A case at a real size, where no threshold has to be small for its code to be reached.
fn heavy(choices: &mut Choices, features: Features) -> Option<Draft> {
    let items = match choices.weighted(&[378, 21, 1]) {
        0 => choices.between(4_200, 9_000),
        1 => choices.between(66_000, 140_000),
        _ => 1_050_000,
    };
    match choices.weighted(&[6, 2, 2]) {
        1 if items < 200_000 => Some(rules::long(choices, features, items)),
        2 => donors::at_most(choices, items.min(100_000) * 3),
        _ => Some(history::draft(choices, features, Some(items))),
    }
}

/// A case, and how it was made.
#[derive(Clone, Debug)]
pub struct Draft {
    /// The case.
    pub case: Case,
    /// The names of its source, and of the donor, rules and edits that went into it.
    pub steps: Vec<&'static str>,
}

/// What a seed's cases are made from. An id names a case only together with this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    /// What they may use.
    pub features: Features,
    /// Their only source, in place of the usual mix.
    pub source: Option<Source>,
}

impl Recipe {
    /// The case that an id names.
    pub fn draft(self, id: &CaseId) -> Draft {
        if id.seed.is_sweep() {
            let Draft { case, steps } = sweep::case(id.index);
            return Draft { case: self.features.conformed(case).unwrap_or_default(), steps };
        }
        self.draw(&mut Choices::of_id(id), Source::weight)
    }

    /// A case for a fuzzer, which has no time for the heavy ones.
    pub(crate) fn light_draft(self, id: &CaseId) -> Draft {
        self.draw(&mut Choices::of_id(id), Source::light_weight)
    }

    /// The case that a fuzzer's bytes stand for.
    pub fn of_bytes(self, bytes: &[u8]) -> Case {
        self.draw(&mut Choices::Bytes(bytes.into(), 0), Source::light_weight).case
    }

    fn draw(self, choices: &mut Choices, weight: fn(Source) -> u32) -> Draft {
        let mut weights: Vec<u32> = Source::VARIANTS.iter().copied().map(weight).collect();
        // Without lists, what is left to go wrong is mostly arithmetic.
        if !self.features.has(Feature::Lists) {
            weights[Source::Edges as usize] += weight(Source::Histories) + weight(Source::Donors);
        }
        let made = (0..MOST_DRAWS).find_map(|_| {
            let source =
                self.source.unwrap_or_else(|| Source::VARIANTS[choices.weighted(&weights)]);
            let Draft { case, mut steps } = source.draft(choices, self.features)?;
            let mut case = self.features.conformed(case)?;
            settings::draw(&mut case.tuning, source, choices);
            steps.insert(0, source.into());
            Some(Draft { case, steps })
        });
        made.unwrap_or_else(|| Draft { case: Case::default(), steps: Vec::new() })
    }

    /// The mutant or respelling of `parent` that an id names, if one keeps to the features.
    ///
    /// A parent that does much work is scaled down first.
    pub fn mutant(self, parent: &Case, id: &CaseId) -> Option<Draft> {
        let choices = &mut Choices::of_id(id);
        (0..MOST_DRAWS / 10).find_map(|_| {
            let parent = Draft { case: donors::affordable(parent, choices), steps: Vec::new() };
            let (source, Draft { case, steps }) = match choices.weighted(&[16, 3, 1]) {
                0 => (Source::Mutants, mutate::edited(parent, choices, self.features)?),
                1 => (Source::Respellings, mutate::respelt(parent, choices, self.features)?),
                _ => (Source::Bulk, mutate::bulked(parent, choices, self.features)?),
            };
            let mut case = self.features.conformed(case)?;
            // A finding's own settings are where its neighbours are likeliest to fail too.
            if choices.chance(50) {
                case.tuning = Tuning::default();
            }
            settings::draw(&mut case.tuning, source, choices);
            Some(Draft { case, steps })
        })
    }
}

/// The case that an id names, in the usual mix and with every feature.
pub fn from_id(id: &CaseId) -> Case {
    Recipe::default().draft(id).case
}

/// The case that a fuzzer's bytes stand for. Any bytes give one, and none gives a heavy one.
pub fn from_bytes(bytes: &[u8]) -> Case {
    Recipe::default().of_bytes(bytes)
}

/// How many cases the sweep has: every operator on every edge value, in every form. Their seed is
/// [`Seed::sweep`].
pub fn sweep_size() -> u64 {
    sweep::count()
}

/// Settings for a case that was not generated, the same for the same `id` on every machine.
pub fn tuning(id: &CaseId) -> Tuning {
    let mut choices = Choices::of_id(id);
    let lanes = choices.one_of(&[2, 3, 4, 7, 8, 17, 64, 100, 256, 1023]);
    let mut tuning = Tuning { lanes: Some(lanes), ..Tuning::default() };
    settings::draw(&mut tuning, Source::Donors, &mut choices);
    tuning
}
