//! Properties of any case, on the generator and the oracle that the command line and the fuzzers use.

use lockstep_executor::Bug;
use lockstep_fuzz::case::{Case, CaseFile, json};
use lockstep_fuzz::engine::{Job, Launcher, Tested};
use lockstep_fuzz::error::Source;
use lockstep_fuzz::generate::{self, Seed};
use lockstep_fuzz::minimize::minimize;
use lockstep_fuzz::oracle::{Check, Depth, Finding, Oracle, Verdict};
use lockstep_fuzz::{engine, error, fuzzing};
use lockstep_syntax::{Value, print, tokens};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    proptest::collection::vec(any::<u8>(), 0..3000)
}

fn cases() -> impl Strategy<Value = Case> {
    bytes().prop_map(|bytes| generate::from_bytes(&bytes))
}

fn read(text: String) -> CaseFile {
    CaseFile::parse(Source { name: "case".to_owned(), text })
        .unwrap_or_else(|error| panic!("{error}"))
}

/// A fixed seed makes the gate repeatable; `PROPTEST_RNG_SEED` chooses another.
fn config(cases: u32) -> ProptestConfig {
    let mut config =
        ProptestConfig { cases, failure_persistence: None, ..ProptestConfig::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(23);
    }
    config
}

/// An engine whose bug is any `%` in a loop that runs, and which crashes on programs with no loop.
struct Picky {
    examined: u32,
}

impl engine::Examiner for Picky {
    fn examine(&mut self, job: &Job) -> error::Result<Verdict> {
        self.examined += 1;
        let file = read(job.subject.text().unwrap());
        let (text, rounds) =
            (print(&file.case.program), Oracle::default().judge(&file).tally.rounds);
        let symptom =
            if rounds == 0 { Some("crash") } else { text.contains(" % ").then_some("remainder") };
        let finding =
            symptom.map(|symptom| Finding::new(Check::Results, symptom.to_owned(), String::new()));
        Ok(Verdict { finding, ..Verdict::default() })
    }

    fn timeout(&mut self) -> Option<&mut std::time::Duration> {
        None
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn every_way_agrees(case in cases()) {
        fuzzing::differential(case);
    }

    #[test]
    fn every_kernel_agrees(bytes in bytes()) {
        fuzzing::kernels(&bytes);
    }

    #[test]
    fn a_case_reads_back_from_its_text(case in cases()) {
        let again = read(case.to_string()).case;
        prop_assert_eq!(print(&again.program), print(&case.program));
        prop_assert_eq!((again.events, again.tuning), (case.events, case.tuning));
    }

    #[test]
    fn damaged_text_is_refused_or_runs(case in cases(), place: prop::sample::Index, length in 0..6usize, patch in bytes()) {
        let mut text = case.to_string().into_bytes();
        let start = place.index(text.len());
        text.splice(start..text.len().min(start + length), patch.iter().take(length / 2).map(|byte| byte % 128));
        fuzzing::source(&text);
    }

    #[test]
    fn the_fuzzers_mutator_gives_a_valid_case_that_depends_on_its_seed_alone(case in cases(), seed: u32) {
        let text = case.to_string();
        let mutant = fuzzing::mutant(text.as_bytes(), 1 << 20, seed).unwrap();
        prop_assert_eq!(Some(mutant.clone()), fuzzing::mutant(text.as_bytes(), 1 << 20, seed));
        fuzzing::source(read(mutant).source.text.as_bytes());
    }

    #[test]
    fn a_number_reads_back_from_json(number in any::<f64>().prop_filter("finite", |number| number.is_finite())) {
        for number in [number, number.trunc()] {
            let again: f64 = serde_json::from_str(&json::text(&json::Scalar(Value::Number(number)))).unwrap();
            prop_assert_eq!(again.to_bits(), number.to_bits());
        }
    }
}

proptest! {
    #![proptest_config(config(25))]

    #[test]
    fn minimising_is_frugal_and_keeps_the_signature(case in cases()) {
        let mut engine = Picky { examined: 0 };
        let job = Job::of_text(case.to_string(), Depth::Own);
        let finding = engine::Examiner::examine(&mut engine, &job).unwrap().finding;
        let Some(finding) = finding.filter(|finding| finding.signature == "remainder") else {
            return Err(TestCaseError::reject("the engine gets it right"));
        };
        let small = minimize(&mut engine, &case, &finding).unwrap().unwrap();
        prop_assert_eq!(small.finding.signature, "remainder");
        prop_assert!(tokens(&print(&small.case.program)) <= 70, "{}", small.case);
        prop_assert!(engine.examined <= 600, "{} runs", engine.examined);
    }
}

#[test]
fn minimising_is_deterministic() {
    let mut engine = Launcher::of(Tested::planted([Bug::ALL[0]])).launch();
    let mut cases = (0..10_000).map(|index| generate::from_id(&Seed::from(1).case(index)));
    let (case, finding) = cases
        .find_map(|case| {
            Some((
                case.clone(),
                engine.examine(&Job::of_text(case.to_string(), Depth::Own)).unwrap().finding?,
            ))
        })
        .expect("the planted bug is found");
    let [first, second] =
        [(); 2].map(|()| minimize(&mut *engine, &case, &finding).unwrap().unwrap());
    assert_eq!((first.case, first.candidates), (second.case, second.candidates));
}

#[test]
fn an_audit_that_comes_last_still_reports() {
    let oracle = Oracle::planted(Bug::CompareOfAffineIsAffine);
    let signature = |case: &Case| Some(oracle.judge(&read(case.to_string())).finding?.signature);
    let mut cases = (0..10_000).map(|index| generate::from_id(&Seed::from(1).case(index)));
    let mut case = cases.find(|case| signature(case).is_some()).expect("the planted bug is found");
    case.tuning.audits_last = true;
    assert!(read(case.to_string()).case.tuning.audits_last);
    assert!(signature(&case).unwrap().starts_with("plan: wrong kind of "));
}
