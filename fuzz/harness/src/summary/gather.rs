//! Finds the entry that a finding belongs to, and joins the entries that it shows to be one bug.

use super::Summary;
use crate::triage::{Likeness, Profile};

impl Summary {
    /// The place of the entry whose bug has these profiles, if there is one.
    ///
    /// Two findings of one bug may look unrelated until a third comes that is like both. So any other
    /// entry that is surely this bug is joined with it, and later entries move up.
    pub fn gather(&mut self, profiles: &[Profile]) -> Option<usize> {
        let alike: Vec<_> = (self.findings.iter().enumerate())
            .filter_map(|(place, entry)| Some((place, Likeness::of(&entry.profiles, profiles)?)))
            .collect();
        let best = Likeness::best(alike.iter().copied())?;
        let mut places = alike.into_iter().filter(|&(place, it)| place == best || it.is_sure());
        let (first, _) = places.next()?;
        for (gone, (place, _)) in places.enumerate() {
            let entry = self.findings.remove(place - gone);
            self.findings[first].join(entry);
        }
        Some(first)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::json;

    use super::*;
    use crate::oracle::{Check, Finding};
    use crate::report::Report;
    use crate::summary::Entry;

    /// The profile of a wrong value whose cases all reach these rare marks.
    fn reaching(marks: &[&str]) -> Profile {
        let traits: BTreeMap<_, _> = marks.iter().map(|mark| (mark, 800)).collect();
        let symptom = "batches: wrong value";
        let profile =
            json!({"symptom": symptom, "symptoms": [symptom], "needs": [], "traits": traits});
        serde_json::from_value(profile).unwrap()
    }

    #[test]
    fn a_finding_that_is_like_two_entries_joins_them() {
        let entry = |mark: &str| {
            let finding = Finding::new(Check::Results, mark.to_owned(), String::new());
            let report = Report::of(mark.to_owned(), finding, String::new());
            Entry::of(&report, String::new()).with(Some(reaching(&[mark])))
        };
        let mut summary = Summary::default();
        summary.findings.extend(["a", "b", "c", "d"].map(entry));
        assert_eq!(summary.gather(&[reaching(&["e"])]), None);
        assert_eq!(summary.gather(&[reaching(&["d"])]), Some(3));
        assert_eq!(summary.gather(&[reaching(&["b", "d"])]), Some(1));
        let sizes: Vec<_> = summary.findings.iter().map(|it| it.profiles.len()).collect();
        assert_eq!(sizes, [1, 2, 1]);
    }
}
