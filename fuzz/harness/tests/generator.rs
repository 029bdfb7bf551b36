//! What the generator promises about its cases as a whole.

use std::collections::HashSet;

use lockstep_fuzz::case::{Case, CaseFile, stable_hash};
use lockstep_fuzz::generate::{self, CaseId, Seed, VERSION};
use lockstep_fuzz::oracle;
use lockstep_syntax::FaultKind;

fn cases(seed: u64, count: u64) -> impl Iterator<Item = Case> {
    (0..count).map(move |index| generate::from_id(&Seed::from(seed).case(index)))
}

/// If this fails, ids name other cases than they did: raise `VERSION`, then record the new hash.
#[test]
fn golden_hash_pins_the_version() {
    let text: String = cases(23, 1000).map(|case| case.to_string()).collect();
    assert_eq!((VERSION, format!("{:016x}", stable_hash(&text)).as_str()), (3, "e4edb5240e8e3a1a"));
}

#[test]
fn most_events_commit_and_every_fault_occurs() {
    let mut faults = Vec::new();
    for case in cases(1, 2000) {
        let file = CaseFile::of_case("case".to_owned(), case).unwrap();
        let seen = oracle::expected(&file).unwrap();
        faults.extend(seen.iter().map(|seen| seen.ending.fault.map(|fault| fault.kind)));
    }
    let commits = faults.iter().filter(|fault| fault.is_none()).count();
    assert!(commits * 10 > faults.len() * 6, "{commits} of {} events commit", faults.len());
    for kind in FaultKind::ALL {
        assert!(
            faults.iter().filter(|&&fault| fault == Some(kind)).count() >= 5,
            "{kind:?} is rare"
        );
    }
}

#[test]
fn every_form_of_the_language_occurs() {
    let text: String = cases(2, 1000).map(|case| case.to_string()).collect();
    let forms = "view |while |break|require | where |else if |.append(|.add(|.remove(|.has(|.count|.first|.last\
        |.position|floor(|clamp(|min(|max(|sum(|count(|, ..| && | != | <= | % |-0|: u32|: bool|: number| by \
        |= message\n|limit memory|lanes=1 |lanes=1024|=avx512|=baseline";
    for form in forms.split('|').chain([" || "]) {
        assert!(text.contains(form), "no case has `{form}`");
    }
}

#[test]
fn seeds_and_indices_name_different_cases() {
    let texts: HashSet<String> =
        (1..=3).flat_map(|seed| cases(seed, 100)).map(|case| case.to_string()).collect();
    assert_eq!(texts.len(), 300);
}

#[test]
fn ids_read_back_and_refuse_another_version() {
    let id: CaseId = "9fceb02d0ae598e95dc970b74767f19372d61af8:7".parse().unwrap();
    assert_eq!(id.to_string().parse(), Ok(id));
    let refusal = format!("23:417@{}", VERSION + 1).parse::<CaseId>().unwrap_err();
    assert!(refusal.contains("generator version"), "{refusal}");
}
