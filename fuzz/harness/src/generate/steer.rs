//! Puts edge values into a case's data, so that they flow into whatever its loops compute.

use lockstep_syntax::{Data, ExprKind, ParamType, StateKind, Value};

use super::choices::Choices;
use super::sweep::EDGES;
use super::trial::{Trial, limit_work};
use super::{CaseId, Recipe};
use crate::case::Case;
use crate::tree;

/// How many edits are tried in search of one that leaves the case its work.
const TRIES: u32 = 6;

impl Recipe {
    /// The case with an edge value in place of a number that it sends, starts with or computes with.
    ///
    /// An event that is changed is sent as it was too, so nothing that it showed is lost.
    pub fn steered(self, case: &Case, id: &CaseId) -> Option<Case> {
        let case = &case.clone().checked()?;
        let (choices, before) = (&mut Choices::of_id(id), Trial::of(case));
        (0..TRIES).find_map(|_| {
            let (mut case, edge) = (case.clone(), choices.one_of(&EDGES));
            match choices.weighted(&[2, 1, 1]) {
                0 => resend(&mut case, edge, choices)?,
                1 => restart(&mut case, edge, choices)?,
                _ => replace_constant(&mut case, edge, choices)?,
            }
            limit_work(&mut case, before.longest * 5 + 200);
            let case = self.features.conformed(case.checked()?)?;
            let after = Trial::of(&case);
            (after.work >= before.work && after.exhausted <= before.exhausted).then_some(case)
        })
    }
}

fn resend(case: &mut Case, edge: f64, choices: &mut Choices) -> Option<()> {
    let mut event = choices.any_of(&case.events)?.clone();
    let params = &case.program.inputs[event.message.input.index()].params;
    let fields = event.message.fields.iter_mut().zip(params);
    let fields =
        fields.filter(|(_, param)| matches!(param.ty, ParamType::Number | ParamType::Rows(_)));
    let values = match choices.any_of(fields)?.0 {
        Data::Scalar(value) => std::slice::from_mut(value),
        Data::Rows(rows) => &mut rows.cells,
    };
    *choices.any_of(values.iter_mut().filter(|it| matches!(it, Value::Number(_))))? =
        Value::Number(edge);
    case.events.push(event);
    Some(())
}

fn restart(case: &mut Case, edge: f64, choices: &mut Choices) -> Option<()> {
    let kinds = case.program.states.iter_mut().map(|state| &mut state.kind);
    let kind =
        choices.any_of(kinds.filter(|kind| matches!(kind, StateKind::Scalar(Value::Number(_)))))?;
    *kind = StateKind::Scalar(Value::Number(edge));
    Some(())
}

fn replace_constant(case: &mut Case, edge: f64, choices: &mut Choices) -> Option<()> {
    let in_loops = tree::exprs(&case.program).into_iter().filter(|site| {
        matches!(site.expr.kind, ExprKind::Constant(Value::Number(_)))
            && site.home.is_some_and(|home| home.inside.is_some())
    });
    let site = choices.any_of(in_loops)?;
    *case = case.with_exprs(&[site], &tree::build::number(edge));
    Some(())
}
