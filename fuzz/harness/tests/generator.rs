//! What the generator promises about its cases as a whole.

use std::collections::HashSet;

use lockstep_executor::Threshold;
use lockstep_fuzz::case::{Case, CaseFile, stable_hash};
use lockstep_fuzz::error;
use lockstep_fuzz::generate::forms::Unseen;
use lockstep_fuzz::generate::respell::{RESPELLINGS, Witness};
use lockstep_fuzz::generate::{self, CaseId, Feature, Features, Recipe, Seed, Source, VERSION};
use lockstep_fuzz::oracle;
use lockstep_reference::Reference;
use lockstep_syntax::{Binary, FaultKind, Unary, parse};
use strum::{VariantArray, VariantNames};

fn cases(seed: u64, count: u64) -> impl Iterator<Item = Case> {
    (0..count).map(move |index| generate::from_id(&Seed::from(seed).case(index)))
}

/// If this fails, ids name other cases than they did: raise `VERSION`, then record the new hash.
#[test]
fn golden_hash_pins_the_version() {
    let text: String = cases(23, 1000).map(|case| case.to_string()).collect();
    assert_eq!((VERSION, format!("{:016x}", stable_hash(&text)).as_str()), (3, "6250d2588dccf34f"));
}

#[test]
fn most_events_commit_and_every_fault_occurs() {
    let mut faults = Vec::new();
    for case in cases(1, 2000) {
        let file = CaseFile::of_case("case".to_owned(), case).unwrap();
        let seen = oracle::expected(&file).unwrap();
        faults.extend(seen.endings().iter().map(|ending| ending.fault.map(|fault| fault.kind)));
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
fn every_form_of_the_tree_occurs_and_a_missing_one_is_named() {
    let mut unseen = Unseen::default();
    unseen.see(&parse("state n = 0; view v = floor(n)").unwrap());
    assert!(unseen.names().contains(&"Unary::Negate".to_owned()), "{unseen:?}");
    assert!(!unseen.names().contains(&"Unary::Floor".to_owned()), "{unseen:?}");
    cases(2, 1000).for_each(|case| unseen.see(&case.program));
    assert_eq!(unseen.names(), [""; 0]);
}

#[test]
fn every_kind_of_setting_occurs() {
    let text: String = cases(2, 1000).map(|case| case.to_string()).collect();
    let fixed =
        ["limit memory", "lanes=1 ", "lanes=1024", "=avx512", "=baseline", "off=", "overrule="];
    for setting in fixed.into_iter().chain(Threshold::ALL.map(Threshold::name)) {
        assert!(text.contains(setting), "no case has `{setting}`");
    }
}

#[test]
fn a_seed_draws_from_every_source() {
    let drafts = (0..2000).map(|index| Recipe::default().draft(&Seed::from(3).case(index)));
    let drawn: HashSet<_> = drafts.map(|draft| draft.steps[0]).collect();
    assert_eq!(drawn, Source::VARIANTS.iter().map(<&str>::from).collect());
}

#[test]
fn cases_without_a_feature_lack_it_and_still_work() {
    for &feature in Feature::VARIANTS {
        let recipe = Recipe { features: Features::default().without(feature), source: None };
        let mut rounds = Vec::new();
        for index in 0..150 {
            let case = recipe.draft(&Seed::from(4).case(index)).case;
            assert!(!Features::of(&case.program).has(feature), "{feature:?}: {case}");
            let mut reference = Reference::new(&case.program);
            let work = case.events.iter().map(|event| {
                reference.set_limits(event.limits);
                let outcome = reference.send(&event.message);
                let needs = outcome.fault.map(|fault| match fault.kind {
                    FaultKind::Work => Feature::WorkLimit,
                    _ => Feature::Faults,
                });
                assert!(needs.is_none_or(|needs| recipe.features.has(needs)), "{case}");
                outcome.work
            });
            rounds.push(work.sum::<u64>());
        }
        rounds.sort_unstable();
        assert!(rounds[rounds.len() / 2] >= 30, "without {feature:?}: {rounds:?}");
    }
}

#[test]
fn every_respelling_keeps_the_results_of_some_programs() {
    let mut left: Vec<_> = RESPELLINGS.iter().collect();
    let recipe = Recipe { source: Some(Source::Donors), ..Recipe::default() };
    let donors = (0..400).map(|index| recipe.draft(&Seed::from(5).case(index)).case);
    for case in donors {
        left.retain(|respelling| respelling.everywhere(&case, Witness::Reference).is_none());
    }
    assert_eq!(left.iter().map(|respelling| respelling.name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_respelling_leaves_alone_what_it_would_change() {
    let text = "record R { v = 0 }; state xs: list of R; state n = 0; input go = message
        on go { xs.append(R { v: 4 }); n = xs[0].v; n = xs[n].v }\n#> send go";
    let case =
        CaseFile::parse(error::Source { name: "case".into(), text: text.into() }).unwrap().case;
    let by_steps = RESPELLINGS.iter().find(|it| it.name == "step-for-index").unwrap();
    let respelt = by_steps.everywhere(&case, Witness::Reference).unwrap().to_string();
    // A step would stop at the list's end, where the index faults.
    assert!(respelt.contains("(xs.first + 0).v") && respelt.contains("xs[n].v"), "{respelt}");
}

#[test]
fn the_sweep_has_every_operator() {
    let swept: HashSet<_> = (0..generate::sweep_size())
        .map(|index| Recipe::default().draft(&Seed::sweep().case(index)).steps[1])
        .collect();
    let mut operators =
        <Unary as VariantNames>::VARIANTS.iter().chain(<Binary as VariantNames>::VARIANTS);
    assert!(operators.all(|name| swept.contains(name)), "{swept:?}");
}

#[test]
fn seeds_and_indices_name_different_cases() {
    let texts: HashSet<String> =
        (1..=3).flat_map(|seed| cases(seed, 100)).map(|case| case.to_string()).collect();
    assert_eq!(texts.len(), 300);
}

#[test]
fn ids_read_back_and_refuse_another_version() {
    for text in ["9fceb02d0ae598e95dc970b74767f19372d61af8:7", "sweep:3"] {
        let id: CaseId = text.parse().unwrap();
        assert_eq!(id.to_string().parse(), Ok(id));
    }
    let refusal = format!("23:417@{}", VERSION + 1).parse::<CaseId>().unwrap_err();
    assert!(refusal.contains("generator version"), "{refusal}");
}

#[test]
fn an_id_that_named_another_case_is_refused() {
    let id = Seed::from(23).case(417);
    let reported = |case: &Case| id.stamped(case).to_string().parse::<CaseId>();
    assert_eq!(reported(&generate::from_id(&id)), Ok(id.clone()));
    let refusal = reported(&generate::from_id(&Seed::from(23).case(418))).unwrap_err();
    assert!(refusal.contains("named another case"), "{refusal}");
}
