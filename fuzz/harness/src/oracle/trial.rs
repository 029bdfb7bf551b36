//! One case on its way through the executor: each run, its audit, and the search for the batch that
//! went wrong.

use lockstep_executor::{Instance, Loaded, Off, Plain, Probe, Select, Settings, Way};

use super::watch::{Ration, Watch};
use super::{
    Check, Depth, Difference, Expected, Finding, Judged, Oracle, PLAIN, Starting, Tally,
    WrongBatch, compare, expects, panics, writer,
};
use crate::audit::Mismatch;
use crate::case::{CaseFile, Claim, Switches, Tuning, stable_hash};
use crate::generate::{self, Seed};
use crate::search;
use crate::ways::{Ending, Observation};

/// How many drawn settings a saved case runs under, besides its own.
const DRAWS: u64 = 3;

/// How many times as long as the reference a sound run may take: under the audit and the sanitizers,
/// and again for each batch, which costs about as much however few lanes it has.
const SLOWNESS: u32 = 8;
const BATCH_SLOWNESS: u32 = 128;

/// The settings of one run of the executor.
#[derive(Clone, Copy, PartialEq)]
struct Run {
    settings: Settings,
    switches: Switches,
}

impl Run {
    fn of(tuning: Tuning, way: Way) -> Self {
        Self { settings: tuning.settings(way), switches: tuning.switches }
    }

    fn tuning(self) -> Tuning {
        Tuning { switches: self.switches, ..self.settings.into() }
    }
}

/// The program as loaded under one set of switches, with the watch that saw it load.
struct Watched<'a> {
    loaded: Loaded,
    watch: Watch<'a>,
    at_load: Tally,
}

/// What one watched run gave: each event's ending, and the marks that it reached.
type Outcome = (Vec<Ending>, Tally);

pub(super) struct Trial<'a> {
    pub oracle: &'a Oracle,
    pub file: &'a CaseFile,
    pub expected: &'a Expected<'a>,
    pub starting: &'a mut dyn FnMut(Starting),
    pub tally: Tally,
}

impl<'a> Trial<'a> {
    /// The watched runs come first, since their findings can be traced to a batch.
    pub fn all_ways(&mut self) -> Judged<()> {
        let tunings = self.tunings();
        let default = Run { settings: Settings::default(), switches: tunings[0].switches };
        let (mut watched, mut at_default) = (None, None);
        for (place, run) in watched_runs(&tunings).into_iter().enumerate() {
            let (endings, reached) = self.counted_run(&mut watched, run)?;
            // The run after `rounds` is the one in the case's own default mode.
            if place == 1 {
                self.tally.batched = endings.iter().map(|ending| ending.batched).sum();
            }
            if run == default {
                at_default = Some((endings, reached));
            }
        }
        let off = self.oracle.overrides.switches.off();
        if !off.is_empty() {
            // A case's claims about paths take them all to be on.
            return self.plain_runs(&tunings, Off(off));
        }
        self.plain_runs(&tunings, Plain)?;
        let about_paths = |claim: &Claim| matches!(claim, Claim::Mark(_) | Claim::Batched(_));
        if !self.file.expects.iter().any(|expect| about_paths(&expect.claim)) {
            return Ok(());
        }
        let (endings, reached) =
            at_default.map_or_else(|| self.counted_run(&mut watched, default), Ok)?;
        let short = expects::short_shares(self.file, &endings);
        let short = short.iter().map(|(expect, truth)| (*expect, Some(truth)));
        let missed = expects::missed_marks(self.file, &reached).map(|expect| (expect, None));
        match short.chain(missed).next() {
            Some((expect, truth)) => {
                Err(expects::failure(self.file, "batches", expect, truth).into())
            }
            None => Ok(()),
        }
    }

    /// The case's own settings, then any drawn ones.
    fn tunings(&self) -> Vec<Tuning> {
        let own = self.file.case.tuning;
        let mut tunings = vec![own];
        if self.oracle.depth == Depth::Drawn {
            let seed = Seed::from(stable_hash(&lockstep_syntax::print(&self.file.case.program)));
            // A finding's settings are added to the file's, so the file's switches stay in force.
            let kept = Tuning { switches: own.switches, ..Tuning::default() };
            tunings.extend((0..DRAWS).map(|draw| generate::tuning(&seed.case(draw)).or(kept)));
        }
        tunings.into_iter().map(|tuning| self.oracle.overrides.or(tuning)).collect()
    }

    fn announce(&mut self, run: Run) {
        let slowness = match run.settings.way {
            Way::Rounds => SLOWNESS,
            Way::Batches => SLOWNESS + BATCH_SLOWNESS / run.settings.lanes as u32,
        };
        let allowance = self.expected.allowance(slowness);
        (self.starting)(Starting { tuning: run.tuning(), allowance });
    }

    /// Runs the build that ships. With a probe that watches nothing it is other machine code, from
    /// loading on.
    fn plain_runs(&mut self, tunings: &[Tuning], mut probe: impl Probe + Copy) -> Judged<()> {
        let (oracle, file, expected, mut loaded) = (self.oracle, self.file, self.expected, None);
        for tuning in tunings {
            let run = Run { switches: Switches::default(), ..Run::of(*tuning, Way::Batches) };
            self.announce(run);
            let mut endings = Vec::new();
            let result = panics::catch(PLAIN, || {
                let loaded = loaded
                    .get_or_insert_with(|| Loaded::with_probe(&file.case.program, &mut probe));
                let mut instance = Instance::with_probe(loaded, run.settings, probe);
                expected.try_each(|place, expected| {
                    endings.push(step(oracle, file, PLAIN, &mut instance, place, expected)?);
                    Ok(())
                })
            });
            result.flatten().map_err(|finding| Finding {
                event: Some(endings.len()),
                tuning: run.tuning(),
                ..*finding
            })?;
        }
        Ok(())
    }

    fn watch(&self, run: Run) -> Watch<'a> {
        let watch = Watch::new(&self.file.case.program, self.oracle.bugs);
        Watch { switches: run.switches, ..watch }
    }

    fn load(&mut self, run: Run) -> Judged<Watched<'a>> {
        self.announce(run);
        let (program, mut watch) = (&self.file.case.program, self.watch(run));
        let loaded = panics::catch("load", || Loaded::with_probe(program, &mut &mut watch))
            .map_err(|finding| Finding { tuning: run.tuning(), ..*finding })?;
        let at_load = watch.tally.clone();
        self.tally.add(&at_load);
        Ok(Watched { loaded, watch, at_load })
    }

    /// A run whose marks count, and whose finding is traced if that was asked for.
    /// Switches steer the planner too, so the program is loaded again when they change.
    fn counted_run(&mut self, last: &mut Option<Watched<'a>>, run: Run) -> Judged<Outcome> {
        let same = last.take().filter(|last| last.watch.switches == run.switches);
        let Watched { loaded, watch, at_load } =
            last.insert(same.map_or_else(|| self.load(run), Ok)?);
        watch.restart();
        let endings = self.run(loaded, run, watch);
        let mut reached = watch.tally.clone();
        self.tally.add(&reached);
        reached.add(at_load);
        endings.map(|endings| (endings, reached)).map_err(|mut finding| {
            finding.tuning = run.tuning();
            if self.oracle.depth == Depth::Diagnosed {
                finding.batch = self.first_wrong_batch(loaded, run, watch.asked);
                finding.write = writer::last_write(self.file, self.expected.endings(), &finding);
            }
            finding
        })
    }

    fn run(&mut self, loaded: &Loaded, run: Run, watch: &mut Watch) -> Judged<Vec<Ending>> {
        self.announce(run);
        let who = if run.settings.way == Way::Rounds { "rounds" } else { "batches" };
        let (oracle, file, mut endings) = (self.oracle, self.file, Vec::new());
        let audits_last = file.case.tuning.audits_last;
        let result = panics::catch(who, || {
            let mut instance = Instance::with_probe(loaded, run.settings, &mut *watch);
            self.expected.try_each(|place, expected| {
                instance.probe_mut().event = place;
                let ending = step(oracle, file, who, &mut instance, place, expected);
                if !audits_last {
                    mismatch(instance.probe_mut())?;
                }
                let ending = ending?;
                if let Err(flaw) = instance.verify_lists() {
                    let signature = format!("lists: wrong {}", flaw.part);
                    return Err(Finding::new(Check::Audit, signature, flaw.detail).into());
                }
                endings.push(ending);
                Ok(())
            })
        });
        let result = match result {
            Ok(compared) => compared,
            Err(panic) if audits_last => Err(panic),
            // A false fact comes before the panic that it may lead to.
            Err(panic) => mismatch(watch).and(Err(panic)),
        };
        match result {
            Ok(()) => mismatch(watch).map(|()| endings),
            Err(finding) => Err(Finding { event: Some(endings.len()), ..*finding }.into()),
        }
    }

    /// Bisects on how many of the `asked` batches may run, and then on the last one's lanes.
    fn first_wrong_batch(&mut self, loaded: &Loaded, run: Run, asked: u64) -> Option<WrongBatch> {
        let mut rationed = |batches, last_lanes| {
            let mut watch =
                Watch { ration: Some(Ration { batches, last_lanes }), ..self.watch(run) };
            (self.run(loaded, run, &mut watch).is_err(), watch.last)
        };
        let batches = search::first(0..asked, |batches| rationed(batches, usize::MAX).0);
        let batch = rationed(batches, usize::MAX).1?;
        let lanes =
            search::first(2..batch.lanes as u64, |lanes| rationed(batches, lanes as usize).0);
        Some(WrongBatch { lane: (lanes as usize).saturating_sub(1), ..batch })
    }
}

/// `rounds` under the first settings, then `batches` under each, in each selection mode left open.
fn watched_runs(tunings: &[Tuning]) -> Vec<Run> {
    let mut runs = vec![Run::of(tunings[0], Way::Rounds)];
    for tuning in tunings {
        for select in Select::ALL {
            let run = Run::of(Tuning { select: Some(select), ..*tuning }, Way::Batches);
            if tuning.select.is_none_or(|only| only == select) && !runs.contains(&run) {
                runs.push(run);
            }
        }
    }
    runs
}

/// Sends the event at `place`, and holds what it leaves against the reference's.
fn step(
    oracle: &Oracle,
    file: &CaseFile,
    who: &str,
    instance: &mut Instance<impl Probe>,
    place: usize,
    expected: &Observation,
) -> Judged<Ending> {
    let mut got = Observation::of(instance, &file.case.program, &file.case.events[place]);
    if oracle.ignores_work {
        got.ending.work = expected.ending.work;
    }
    compare(file, place, who, expected, &got).map_or(Ok(got.ending), |finding| Err(finding.into()))
}

/// The audit's complaint, if it has one.
fn mismatch(watch: &mut Watch) -> Judged<()> {
    let Some(Mismatch { fact, operation, is_in_a_lane, at, description, expected, got }) =
        watch.mismatch.take()
    else {
        return Ok(());
    };
    let of = operation.map(|operation| format!(" of {operation}")).unwrap_or_default();
    let finding = Finding::new(Check::Audit, format!("plan: wrong {fact}{of}"), description);
    let differences = vec![Difference::Changed { expected, got }];
    let variety = if is_in_a_lane { "in a lane" } else { "" }.to_owned();
    Err(Finding { at: Some(at.into()), differences, variety, ..finding }.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Source;
    use crate::oracle::expected;

    fn summing(term: &str) -> CaseFile {
        let text = format!(
            "state s = 0; input go = message; on go {{ for i in 0 .. 9 {{ s = s + {term} }} }}
             #> settings lanes=4
             #> send go"
        );
        CaseFile::parse(Source { name: "case".to_owned(), text }).unwrap()
    }

    #[test]
    fn the_plain_build_runs_last_and_is_compared() {
        let (file, other, oracle) = (summing("i"), summing("1"), Oracle::default());
        let mut starts = 0;
        assert!(oracle.judge_aloud(&file, &mut |_| starts += 1).finding.is_none());
        assert_eq!(starts, ["load", "rounds", "default", "all", "plain"].len());

        let (expected, tally) = (&expected(&other).unwrap(), Tally::default());
        let mut trial =
            Trial { oracle: &oracle, file: &file, expected, starting: &mut |_| (), tally };
        let finding = trial.plain_runs(&[file.case.tuning], Plain).unwrap_err();
        assert_eq!((&*finding.signature, finding.tuning.lanes), ("plain: wrong value", Some(4)));
    }

    #[test]
    fn few_lanes_are_allowed_more_time() {
        let mut allowances = Vec::new();
        Oracle::default().judge_aloud(&summing("i"), &mut |run| allowances.push(run.allowance));
        let [_, rounds, batches, ..] = allowances[..] else { panic!("{allowances:?}") };
        assert!(!rounds.is_zero() && batches > rounds);
    }
}
