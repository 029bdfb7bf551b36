//! What tells one bug from another.
//!
//! No one sign does. A bug has several symptoms and shares them with others; one that lies in no
//! optional path needs none, or only those that lead to it; and a case reaches many marks that have no
//! part in its failure. So the signs are weighed. The weights come from the planted bugs, and
//! `ci/triage` measures how well they do.
//!
//! An engine other than the executor has no paths or marks, so there the program's operations decide.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::oracle::{OUTSIDER, PLAIN};

/// The evidence from which a case as it stands, and a profile, is of the same bug. A case that falls
/// short is only minimised and weighed again, so its bar is the higher.
const ENOUGH_FOR_A_CASE: f64 = 4.0;
const ENOUGH_FOR_A_PROFILE: f64 = 3.0;

/// A trait that is less rare than this, in hundredths of a bit, is in nine cases of ten.
const COMMONPLACE: u32 = 15;

/// A bug, as far as its cases show it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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

/// The signs that two failures have one cause.
struct Evidence<'a> {
    /// Whether a path that one needs cures the other, where either needs any.
    is_cured: bool,
    /// The share of the sides which need paths that do not cure the other side.
    uncured: f64,
    /// The kinds of symptom that they share, and whether they share a very symptom.
    kinds: Vec<&'a str>,
    is_same_symptom: bool,
    /// The rarity of the traits that they share, and of those that should be shared and are not.
    shared: u32,
    lacking: u32,
}

impl Evidence<'_> {
    fn weight(&self) -> f64 {
        let cure = if self.is_cured { 2.0 } else { -4.0 * self.uncured };
        // Nearly any bug in lanes can give a wrong result, and few break one fact of the audit.
        let kinds = self.kinds.iter().map(|&kind| if kind == "batches" { 2.0 } else { 4.0 });
        let symptom = kinds.fold(0.0, f64::max) + f64::from(self.is_same_symptom);
        // Traits come in clusters, so each further one says less.
        let [shared, lacking] =
            [self.shared, self.lacking].map(|it| (f64::from(it) / 100.0).sqrt());
        cure + symptom + 2.0 * shared - lacking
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

impl Profile {
    fn is_of_an_outsider(&self) -> bool {
        self.symptom.starts_with(OUTSIDER)
    }

    fn shows(&self, symptom: &str) -> bool {
        self.symptoms.iter().any(|own| kind(own) == kind(symptom))
    }

    fn rarity(&self, mut counts: impl FnMut(&String) -> bool) -> u32 {
        self.traits.iter().filter(|(name, _)| counts(name)).map(|(_, rarity)| rarity).sum()
    }

    /// Whether another engine's failure with these forms has the rarest of this bug's. A crash that
    /// says why is its own evidence.
    fn has_key_in(&self, symptom: &str, has: impl Fn(&String) -> bool) -> bool {
        let key = self.traits.iter().max_by_key(|(_, rarity)| **rarity);
        let has_a_cause = symptom.matches(": ").count() > 1;
        self.shows(symptom) && (has_a_cause || key.is_none_or(|(key, _)| has(key)))
    }

    /// Whether a case that has not been minimised shows this bug. `traits` is `None` if it died before
    /// they could be told, and `is_cured` if it passes with this bug's paths off.
    pub(super) fn explains(
        &self,
        symptom: &str,
        traits: Option<&BTreeSet<String>>,
        is_cured: bool,
    ) -> bool {
        if self.is_of_an_outsider() {
            return self.has_key_in(symptom, |key| traits.is_some_and(|it| it.contains(key)));
        }
        // A case has taken a path that cures it, whatever its marks say.
        let has = |name: &String| {
            if is_cured && self.needs.contains(name) {
                Some(true)
            } else {
                traits.map(|it| it.contains(name))
            }
        };
        let evidence = Evidence {
            is_cured,
            uncured: f64::from(!self.needs.is_empty()),
            kinds: self.shows(symptom).then(|| kind(symptom)).into_iter().collect(),
            is_same_symptom: self.symptoms.contains(symptom),
            shared: self.rarity(|name| has(name) == Some(true)),
            lacking: self.rarity(|name| has(name) == Some(false)),
        };
        evidence.weight() >= ENOUGH_FOR_A_CASE
    }

    /// Whether `other`, which was found later, is this bug.
    pub fn is_like(&self, other: &Self) -> bool {
        let sides = [(self, other), (other, self)];
        if self.is_of_an_outsider() {
            let [ours, theirs] =
                sides.map(|(a, b)| a.has_key_in(&b.symptom, |key| b.traits.contains_key(key)));
            return ours || theirs && other.traits.values().any(|&rarity| rarity >= COMMONPLACE);
        }
        let shared = self.rarity(|name| other.traits.contains_key(name));
        let evidence = Evidence {
            is_cured: !self.needs.is_disjoint(&other.needs),
            uncured: sides.iter().filter(|(a, _)| !a.needs.is_empty()).count() as f64 / 2.0,
            kinds: sides
                .iter()
                .filter(|(a, b)| a.shows(&b.symptom))
                .map(|(_, b)| kind(&b.symptom))
                .collect(),
            is_same_symptom: sides.iter().any(|(a, b)| a.symptoms.contains(&b.symptom)),
            shared,
            lacking: self.rarity(|_| true).min(other.rarity(|_| true)).saturating_sub(shared),
        };
        evidence.weight() >= ENOUGH_FOR_A_PROFILE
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

    #[test]
    fn one_symptom_with_two_causes_is_two_bugs() {
        let in_path =
            |path| profile("batches: wrong value", &[path], &[(path, 300), ("usual", 10)]);
        assert!(in_path("a").is_like(&in_path("a")) && !in_path("a").is_like(&in_path("b")));
        assert!(!in_path("a").is_like(&profile("batches: wrong value", &[], &[("c", 300)])));
    }

    #[test]
    fn two_symptoms_with_one_cause_are_one_bug() {
        let as_seen = |symptom| profile(symptom, &["a"], &[("a", 300)]);
        assert!(as_seen("plan: wrong range of load").is_like(&as_seen("batches: missed fault")));
        let in_no_path = |symptom| profile(symptom, &[], &[]);
        assert!(
            in_no_path("plan: wrong kind of less")
                .is_like(&in_no_path("plan: wrong kind of equal"))
        );
        assert!(!in_no_path("plan: wrong kind of less").is_like(&in_no_path("plan: wrong role")));
    }
}
