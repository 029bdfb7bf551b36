//! Several small cases as one, which share nothing but their settings.
//!
//! A case has a fixed cost in the worker and in each way, which would outweigh a single short loop.
//! The minimiser drops the parts that a bug does not need in its first few steps.

use lockstep_syntax::{InputId, parse, print};

use super::Draft;
use crate::case::Case;
use crate::tree::{self, Owner};

/// The programs side by side, with the events of each in turn.
pub(crate) fn bundled(parts: impl IntoIterator<Item = Draft>) -> Option<Draft> {
    let (mut text, mut events, mut steps) = (String::new(), Vec::new(), Vec::new());
    let (mut tuning, mut inputs) = (None, 0);
    for (Draft { mut case, steps: own }, letter) in parts.into_iter().zip('a'..='z') {
        let program = &mut case.program;
        let rename = |name: &mut String| name.extend(['_', letter]);
        program.records.iter_mut().for_each(|record| rename(&mut record.name));
        program.states.iter_mut().for_each(|state| rename(&mut state.name));
        program.inputs.iter_mut().for_each(|input| rename(&mut input.name));
        program.functions.iter_mut().for_each(|function| rename(&mut function.name));
        program.views.iter_mut().for_each(|view| rename(&mut view.name));
        for owner in Owner::all(program) {
            tree::locals(program, owner).iter_mut().for_each(|local| rename(&mut local.name));
        }
        text += &print(program);
        for mut event in case.events {
            event.message.input = InputId(event.message.input.0 + inputs);
            events.push(event);
        }
        inputs += program.inputs.len() as u32;
        tuning.get_or_insert(case.tuning);
        steps.extend(own);
    }
    let case = Case { program: parse(&text).ok()?, events, tuning: tuning? };
    Some(Draft { case, steps })
}
