//! Draws the executor settings that a case leaves open. The draw never depends on the CPU.

use lockstep_executor::{Level, Path, Threshold};

use super::Source;
use super::choices::Choices;
use crate::case::{LevelChoice, Switch, Switches, Tuning, savings};

pub(super) fn draw(tuning: &mut Tuning, source: Source, choices: &mut Choices) {
    let lanes = match source {
        Source::Heavy => 1024,
        _ => choices.one_of(&[4, 2, 3, 5, 7, 8, 8, 16, 17, 32, 64, 1024, 1024]),
    };
    let level = LevelChoice::AtMost(choices.one_of(&Level::ALL));
    let switches =
        if source == Source::Heavy { Switches::default() } else { switches(source, choices) };
    let drawn = Tuning { lanes: Some(lanes), level: Some(level), switches, ..Tuning::default() };
    *tuning = tuning.or(drawn);
}

/// Each kind has its own chance, which is often none: a bug in a path shows only while that is on.
fn switches(source: Source, choices: &mut Choices) -> Switches {
    let mut switches = Vec::new();
    let percent = match source {
        Source::Histories => choices.one_of(&[0, 30, 60, 60, 90]),
        _ => choices.one_of(&[0, 0, 25, 60]),
    };
    for threshold in some(Threshold::ALL, percent, choices) {
        switches.push(Switch::Threshold(threshold, choices.one_of(threshold.others())));
    }
    let percent = choices.one_of(&[0, 0, 30, 70]);
    switches.extend(some(savings(), percent, choices).into_iter().map(Switch::Overruled));
    let percent = [0, 5, 25, 100][choices.weighted(&[78, 13, 8, 1])];
    switches.extend(some(Path::ALL, percent, choices).into_iter().map(Switch::Off));
    switches.into_iter().collect()
}

fn some<T>(all: impl IntoIterator<Item = T>, percent: u32, choices: &mut Choices) -> Vec<T> {
    all.into_iter().filter(|_| percent > 0 && choices.chance(percent)).collect()
}
