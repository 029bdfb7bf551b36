//! What the reference gives for a case, ready to be held against any number of runs.
//!
//! The observations of a case's first events are kept. Once they fill a budget, each run replays
//! the later events on the reference instead, so memory is bounded by the states and not the events.

use std::time::{Duration, Instant};

use lockstep_reference::Reference;
use lockstep_syntax::Data;

use super::{Judged, Tally, expects};
use crate::case::{CaseFile, Event, Named};
use crate::ways::{Ending, Observation, Runner};

/// No more observations are kept once they hold this many cells.
const KEPT_CELLS: u64 = 1 << 21;

/// Generous times to read out and compare one cell, and to load one byte of a program.
const NANOS_PER_CELL: u64 = 1000;
const NANOS_PER_BYTE: u64 = 2000;

/// The reference's results for one case.
pub struct Expected<'a> {
    file: &'a CaseFile,
    endings: Vec<Ending>,
    kept: Vec<Observation>,
    /// The reference after the last kept observation, if more events follow.
    checkpoint: Option<Reference<'a>>,
    /// The cells of all the observations, kept or not.
    cells: u64,
    took: Duration,
}

/// Runs a case on the reference. The finding is an `expect` of the case that it fails.
pub fn expected(file: &CaseFile) -> Judged<Expected<'_>> {
    expected_within(file, KEPT_CELLS)
}

fn expected_within(file: &CaseFile, kept_cells: u64) -> Judged<Expected<'_>> {
    let (program, start) = (&file.case.program, Instant::now());
    let check_claims = |reference: &mut Reference, sent, ending| {
        let wrong = expects::false_claims(file, sent, reference, ending);
        wrong.first().map_or(Ok(()), |(expect, truth)| {
            Err(Box::new(expects::failure(file, "the reference", expect, Some(truth))))
        })
    };
    let mut reference = Reference::new(program);
    check_claims(&mut reference, 0, Ending::default())?;
    let (mut endings, mut kept, mut cells) = (Vec::new(), Vec::<Observation>::new(), 0);
    let (mut checkpoint, mut latest) = (None, None);
    for event in &file.case.events {
        let seen = match kept.last().filter(|_| cells >= kept_cells) {
            Some(last) => {
                checkpoint.get_or_insert_with(|| reference.clone());
                let seen = latest.get_or_insert_with(|| last.clone());
                advance(file, &mut reference, event, seen);
                seen
            }
            None => {
                kept.push(Observation::of(&mut reference, program, event));
                &kept[kept.len() - 1]
            }
        };
        cells += cells_of(seen);
        endings.push(seen.ending);
        check_claims(&mut reference, endings.len(), seen.ending)?;
    }
    Ok(Expected { file, endings, kept, checkpoint, cells, took: start.elapsed() })
}

/// Sends `event` and brings `seen` up to date, without copying a list that it left alone.
fn advance(file: &CaseFile, reference: &mut Reference, event: &Event, seen: &mut Observation) {
    let before = reference.clone();
    seen.ending = Runner::send(reference, event);
    for (named, value) in Named::all(&file.case.program).zip(&mut seen.values) {
        if !matches!(named, Named::State(id) if reference.shares_list(&before, id)) {
            *value = reference.read(named);
        }
    }
}

fn cells_of(seen: &Observation) -> u64 {
    let cells = |value: &Result<Data, _>| match value {
        Ok(Data::Rows(rows)) => 1 + rows.cells.len() as u64,
        _ => 1,
    };
    seen.values.iter().map(cells).sum()
}

impl Expected<'_> {
    /// How each event ended.
    pub fn endings(&self) -> &[Ending] {
        &self.endings
    }

    /// The cells of the states and views, summed over the events.
    pub fn cells(&self) -> u64 {
        self.cells
    }

    /// The case and its rounds.
    pub fn tally(&self) -> Tally {
        Tally { rounds: self.endings.iter().map(|ending| ending.work).sum(), ..Tally::one_case() }
    }

    /// The time that a sound run may need on top of the user's timeout, if it runs up to `slowness`
    /// times as long as the reference did.
    pub fn allowance(&self, slowness: u32) -> Duration {
        let bytes = self.file.source.text.len() as u64;
        self.took * slowness
            + Duration::from_nanos(self.cells * NANOS_PER_CELL + bytes * NANOS_PER_BYTE)
    }

    /// Hands each event's number, from 0, and its observation to `each`, until that fails.
    pub fn try_each<E>(
        &self,
        mut each: impl FnMut(usize, &Observation) -> Result<(), E>,
    ) -> Result<(), E> {
        self.kept.iter().enumerate().try_for_each(|(place, seen)| each(place, seen))?;
        let Some((checkpoint, last)) = self.checkpoint.as_ref().zip(self.kept.last()) else {
            return Ok(());
        };
        let (mut reference, mut seen) = (checkpoint.clone(), last.clone());
        for (place, event) in self.file.case.events.iter().enumerate().skip(self.kept.len()) {
            advance(self.file, &mut reference, event, &mut seen);
            each(place, &seen)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::{self, Seed};

    #[test]
    fn replayed_events_give_what_kept_ones_do() {
        let all = |expected: &Expected| {
            let mut all = Vec::new();
            let Ok(()) = expected.try_each(|place, Observation { ending, values }| {
                all.push((place, ending.fault, ending.work, values.clone()));
                Ok::<_, std::convert::Infallible>(())
            });
            all
        };
        let mut replayed = 0;
        for index in 0..100 {
            let case = generate::from_id(&Seed::from(1).case(index));
            let file = CaseFile::of_case(String::new(), case).unwrap();
            let [whole, lean] = [u64::MAX, 0].map(|cells| expected_within(&file, cells).unwrap());
            assert!(lean.kept.len() <= 1);
            assert_eq!(all(&lean), all(&whole));
            replayed += whole.kept.len() - lean.kept.len();
        }
        assert!(replayed > 100);
    }
}
