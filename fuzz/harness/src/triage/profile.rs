//! What tells one bug from another.
//!
//! No one sign does. A bug has several symptoms and shares them with others; one that lies in no
//! optional path needs none, or only those that lead to it; and a case reaches many marks that have no
//! part in its failure. So the signs are weighed. The weights were fitted to
//! findings of the planted bugs, and `ci/triage` measures how well they do.
//!
//! Two findings of one bug can have little in common, so a bug keeps the profile of each case that was
//! minimised for it, and a new finding need be like only one of them.
//!
//! An engine other than the executor has no paths or marks, so there the program's operations decide.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::oracle::{OUTSIDER, PLAIN};

/// The weight of evidence from which a finding is put down to a bug.
const LIKELY: f64 = 1.0;
/// That from which one finding makes two bugs one. A mistake there loses a whole entry.
const SURE: f64 = 7.0;

/// How much of a profile's traits, in bits, a case may lack and still be taken for that bug unminimised:
/// if the bug's paths cure it, and if the bug needs none.
const LACKING_IF_CURED: f64 = 4.0;
const LACKING: f64 = 1.0;

/// How rare, in bits, the paths that two different false facts both need must be for them to be one bug.
const RARE_PATHS: f64 = 3.0;

/// The symptom that nearly any bug in lanes can have, and that which nearly any bug in their order has.
const WRONG_IN_LANES: &str = "batches";
const WRONG_ORDER: &str = "plan: wrong dependence";

/// A trait that is less rare than this, in hundredths of a bit, is in nine cases of ten.
const COMMONPLACE: u32 = 15;

/// A bug, as far as one minimised case and its mutants show it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// That of its minimised case.
    pub(super) symptom: String,
    /// Those of all its cases.
    pub(super) symptoms: BTreeSet<String>,
    /// The paths that they need.
    pub(super) needs: BTreeSet<String>,
    /// Those and the marks that they all reach, or for another engine the forms that they all have. Each has its
    /// rarity among generated cases, in hundredths of a bit.
    pub(super) traits: BTreeMap<String, u32>,
}

/// How much says that two sets of findings have one cause, where that is likely.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Likeness(f64);

impl Likeness {
    /// That of the most alike of a bug's profiles and some `later` ones.
    pub fn of(bug: &[Profile], later: &[Profile]) -> Option<Self> {
        let (first, other) = (bug.first()?, later.first()?);
        if first.is_of_an_outsider() {
            return first.shares_a_key_with(other).then_some(Self(LIKELY));
        }
        let weights = bug.iter().flat_map(|a| later.iter().filter_map(move |b| a.weight_with(b)));
        weights.reduce(f64::max).filter(|&weight| weight >= LIKELY).map(Self)
    }

    /// The first of the most alike.
    pub fn best<T>(all: impl IntoIterator<Item = (T, Self)>) -> Option<T> {
        let best = all.into_iter().reduce(|best, next| if next.1 > best.1 { next } else { best });
        best.map(|(which, _)| which)
    }

    /// Whether it is enough to join two bugs that were told apart before.
    pub fn is_sure(self) -> bool {
        self.0 >= SURE
    }
}

/// What is left of a symptom without the details that a small edit changes: for a wrong result only
/// the way, for a panic its file, and for the audit its fact.
pub(super) fn kind(symptom: &str) -> &str {
    let (who, what) = symptom.split_once(": ").unwrap_or_default();
    let is_result = ["wrong ", "missed ", "spurious "].iter().any(|word| what.starts_with(word));
    if is_result && ["rounds", "batches", PLAIN, OUTSIDER].contains(&who) {
        who
    } else if who == OUTSIDER {
        symptom
    } else if what.starts_with("panic in ") {
        what.split(':').next().unwrap_or(what)
    } else {
        symptom.split(" of ").next().unwrap_or(symptom)
    }
}

/// A symptom's [`kind`], but for the wrong results that say more of their cause than the way does.
pub(super) fn class(symptom: &str) -> &str {
    let telling = ["wrong sign of zero", "wrong work", "after a fault"];
    telling.into_iter().find(|words| symptom.contains(words)).unwrap_or_else(|| kind(symptom))
}

/// Whether a symptom is a false fact about a plan or a list.
fn is_a_fact(symptom: &str) -> bool {
    symptom.starts_with("plan: ") || symptom.starts_with("lists: ")
}

impl Profile {
    fn is_of_an_outsider(&self) -> bool {
        self.symptom.starts_with(OUTSIDER)
    }

    fn shows(&self, symptom: &str) -> bool {
        self.symptoms.iter().any(|own| kind(own) == kind(symptom))
    }

    /// The rarity of some of its traits together, in bits.
    fn bits(&self, counts: impl Fn(&String) -> bool) -> f64 {
        let counted = self.traits.iter().filter(|(name, _)| counts(name));
        counted.map(|(_, &rarity)| f64::from(rarity) / 100.0).sum()
    }

    /// Whether another engine's failure with these forms has the rarest of this bug's. A crash that
    /// says why is its own evidence.
    fn has_key_in(&self, symptom: &str, has: impl Fn(&String) -> bool) -> bool {
        let key = self.traits.iter().max_by_key(|(_, rarity)| **rarity);
        let has_a_cause = symptom.matches(": ").count() > 1;
        self.shows(symptom) && (has_a_cause || key.is_none_or(|(key, _)| has(key)))
    }

    /// Whether another engine's `later` finding is this bug.
    fn shares_a_key_with(&self, later: &Self) -> bool {
        let [ours, theirs] = [(self, later), (later, self)]
            .map(|(a, b)| a.has_key_in(&b.symptom, |key| b.traits.contains_key(key)));
        ours || theirs && later.traits.values().any(|&rarity| rarity >= COMMONPLACE)
    }

    /// Whether a case that has not been minimised shows this bug, provided that it passes with the bug's
    /// paths off. `traits` is `None` if it died before they could be told.
    ///
    /// A case that falls short is only minimised and weighed again, so this asks for much.
    pub(super) fn explains(&self, symptom: &str, traits: Option<&BTreeSet<String>>) -> bool {
        if self.is_of_an_outsider() {
            return self.has_key_in(symptom, |key| traits.is_some_and(|it| it.contains(key)));
        }
        // A case has taken a path that cures it, whatever its marks say.
        let lacking = self
            .bits(|name| !self.needs.contains(name) && traits.is_some_and(|it| !it.contains(name)));
        let is_vague = kind(symptom) == WRONG_IN_LANES && self.bits(|_| true) < LACKING;
        self.shows(symptom)
            && if self.needs.is_empty() {
                lacking < LACKING && !is_vague
            } else {
                lacking < LACKING_IF_CURED
            }
    }

    /// The weight of the evidence that two of the executor's findings have one cause, unless that is ruled out.
    fn weight_with(&self, other: &Self) -> Option<f64> {
        let sides = [self, other];
        let classes =
            sides.map(|side| side.symptoms.iter().map(|it| class(it)).collect::<BTreeSet<_>>());
        let common = || classes[0].intersection(&classes[1]);
        // If one bug broke two facts, a mutant or a step of the minimiser is likely to have shown both.
        let are_other_facts =
            sides.iter().all(|side| is_a_fact(&side.symptom)) && !common().any(|it| is_a_fact(it));
        let is_needed_by_both = |name: &String| sides.iter().all(|side| side.needs.contains(name));
        if are_other_facts && self.bits(is_needed_by_both) < RARE_PATHS {
            return None;
        }
        let shares_a_path = !self.needs.is_disjoint(&other.needs);
        let shared = self.bits(|name| other.traits.contains_key(name));
        let [ours, theirs] = sides.map(|side| side.bits(|_| true));
        let shares_little = !shares_a_path && shared < ours.min(theirs) / 10.0;
        if shares_little && common().all(|it| [WRONG_IN_LANES, WRONG_ORDER].contains(it)) {
            return None;
        }
        let paths = if self.needs == other.needs && shares_a_path {
            3.5
        } else if shares_a_path {
            1.5
        } else {
            -1.25 * sides.iter().filter(|side| !side.needs.is_empty()).count() as f64
        };
        // The symptom of a mutant counts for less, since its edit may have woken another bug.
        let symptoms = if class(&self.symptom) == class(&other.symptom) {
            4.5
        } else {
            2.0 * f64::from(common().next().is_some())
        };
        // One case of a bug often has all that another has, and more. The added bit keeps a profile with
        // next to no traits from being part of every other.
        let contained = shared / (ours.min(theirs) + 1.0);
        // Traits come in clusters, so each further one that is not shared says less.
        let unshared = (ours.max(theirs) - shared).max(0.0).sqrt();
        Some(paths + symptoms + 4.0 * contained - 0.3 * unshared)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(symptom: &str, needs: &[&str], traits: &[(&str, u32)]) -> Profile {
        Profile {
            symptom: symptom.to_owned(),
            symptoms: [symptom.to_owned()].into(),
            needs: needs.iter().map(|&path| path.to_owned()).collect(),
            traits: traits.iter().map(|&(name, rarity)| (name.to_owned(), rarity)).collect(),
        }
    }

    fn are_one(a: Profile, b: Profile) -> bool {
        Likeness::of(&[a], &[b]).is_some()
    }

    #[test]
    fn one_symptom_with_two_causes_is_two_bugs() {
        let in_path =
            |path| profile("batches: wrong value", &[path], &[(path, 300), ("usual", 10)]);
        assert!(are_one(in_path("a"), in_path("a")) && !are_one(in_path("a"), in_path("b")));
        assert!(!are_one(in_path("a"), profile("batches: wrong value", &[], &[("c", 300)])));
    }

    #[test]
    fn two_symptoms_with_one_cause_are_one_bug() {
        let as_seen = |symptom| profile(symptom, &["a"], &[("a", 300)]);
        assert!(are_one(as_seen("plan: wrong range of load"), as_seen("batches: missed fault")));
        let in_no_path = |symptom| profile(symptom, &[], &[]);
        let kind = || in_no_path("plan: wrong kind of less");
        assert!(are_one(kind(), in_no_path("plan: wrong kind of equal")));
        assert!(!are_one(kind(), in_no_path("plan: wrong role")));
    }

    #[test]
    fn a_mutant_that_meets_another_bug_does_not_join_the_two() {
        let mut rare = profile("plan: wrong value of divide", &["a"], &[("a", 300)]);
        let frequent = profile("plan: wrong kind of less", &[], &[]);
        rare.symptoms.insert(frequent.symptom.clone());
        assert!(!are_one(rare, frequent));
    }

    #[test]
    fn two_false_facts_are_two_bugs_unless_a_case_or_a_rare_path_links_them() {
        let as_seen = |symptom| profile(symptom, &["a"], &[("a", 100), ("b", 500)]);
        let (mut range, role) = (as_seen("plan: wrong range of load"), as_seen("plan: wrong role"));
        assert!(!are_one(range.clone(), role.clone()) && !range.explains(&role.symptom, None));
        range.symptoms.insert(role.symptom.clone());
        assert!(are_one(range, role));
        let in_a_rare_path = |symptom| profile(symptom, &["b"], &[("b", 500)]);
        assert!(are_one(in_a_rare_path("plan: wrong range"), in_a_rare_path("plan: wrong role")));
    }
}
