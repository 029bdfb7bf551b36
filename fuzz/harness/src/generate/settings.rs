//! Draws the executor settings that a case leaves open. The draw never depends on the CPU.

use lockstep_executor::{Level, Threshold};

use super::Source;
use super::choices::Choices;
use crate::case::{LevelChoice, Thresholds, Tuning};

pub(super) fn draw(tuning: &mut Tuning, source: Source, choices: &mut Choices) {
    let lanes = match source {
        Source::Heavy => 1024,
        _ => choices.one_of(&[4, 2, 3, 5, 7, 8, 8, 16, 17, 32, 64, 1024, 1024]),
    };
    let level = LevelChoice::AtMost(choices.one_of(&Level::ALL));
    // The chance that a threshold is changed. Some cases keep them all, as users' programs do.
    let percent = match source {
        Source::Heavy => 0,
        Source::Histories => choices.one_of(&[0, 30, 60, 60, 90]),
        _ => choices.one_of(&[0, 0, 30, 70]),
    };
    let mut thresholds = Thresholds::default();
    for threshold in Threshold::ALL {
        if percent > 0 && choices.chance(percent) {
            thresholds.set(threshold, Some(choices.one_of(threshold.others())));
        }
    }
    let drawn = Tuning { lanes: Some(lanes), level: Some(level), thresholds, ..Tuning::default() };
    *tuning = tuning.or(drawn);
}
