//! Judges what an engine other than the executor gives for a case.

use super::{Check, Expected, Finding, Judged, compare};
use crate::case::{CaseFile, Event};
use crate::ways::Observation;

/// How signatures name such an engine.
pub const OUTSIDER: &str = "engine";

/// The finding for an answer that is not of the agreed form.
pub fn protocol(symptom: &str, message: String) -> Finding {
    Finding::new(Check::Protocol, format!("{OUTSIDER}: {symptom}"), message)
}

/// Holds an engine's `results`, which are its `noun` and are due one for each event, against the
/// reference's. They are `read` in turn, so the first event that is wrong in any way is reported.
pub fn judge_outsider<T>(
    file: &CaseFile,
    expected: &Expected,
    ignores_work: bool,
    noun: &str,
    results: Vec<T>,
    read: impl Fn(&Event, T) -> Result<Observation, String>,
) -> Judged<()> {
    let (events, given, mut results) = (&file.case.events, results.len(), results.into_iter());
    let miscount = |how| {
        let message = format!("events sent: {}; {noun} from the engine: {given}", events.len());
        protocol(&format!("too {how} {noun}"), message)
    };
    expected.try_each(|place, expected| {
        let result = results.next().ok_or_else(|| miscount("few"))?;
        let mut got = read(&events[place], result).map_err(|cause| {
            let message = format!("the engine's result for event {} is wrong: {cause}", place + 1);
            Finding { event: Some(place), ..protocol("unreadable output", message) }
        })?;
        if ignores_work {
            got.ending.work = expected.ending.work;
        }
        let finding = compare(file, place, OUTSIDER, &expected.blinded(), &got);
        finding.map_or(Ok(()), |finding| Err(Box::new(finding)))
    })?;
    results.next().map_or(Ok(()), |_| Err(miscount("many").into()))
}
