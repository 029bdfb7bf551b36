//! Holds a plan's graph to the rules that every pass relies on. Under a probe it runs after each pass.

use super::{Graph, LevelId, MaskId, NodeId, Op, Target};

/// The first rule that a live node breaks.
pub(crate) fn verify(graph: &Graph) -> Result<(), String> {
    let live = graph.live([]);
    for id in graph.ids().filter(|&id| live[id]) {
        let node = &graph[id];
        let broken = |rule: &str| Err(format!("`{}` {rule}", node.op.name().to_lowercase()));
        let operands = node.op.operands();
        if operands.iter().any(|&operand| !has_value(&graph[operand].op)) {
            return broken("has an operand that is no value");
        }
        let is_in_scope = |&operand: &NodeId| graph.unit_in(graph.level_of(operand), id).is_some();
        if !matches!(node.op, Op::Result { .. }) && !operands.iter().all(is_in_scope) {
            return broken("uses a value of an inner loop outside that loop");
        }
        let holds = |operand: NodeId, mask: MaskId| {
            graph[operand].op.is_light() || graph.is_within(mask, graph[operand].mask)
        };
        // The others choose among their operands, by tests and masks of their own.
        let uses_all = node.op.list().is_some() && !node.op.is_update()
            || matches!(node.op, Op::Arith { .. } | Op::Function { .. } | Op::Whole { .. });
        if uses_all
            && !node.op.is_light()
            && !operands.iter().all(|&operand| holds(operand, node.mask))
        {
            return broken("uses a value in lanes that do not compute it");
        }
        let is_of_its_list =
            |rows: NodeId| graph[rows].op.list().is_none_or(|list| node.op.list() == Some(list));
        if !node.op.rows().is_none_or(is_of_its_list) {
            return broken("has the rows of another list");
        }
    }
    let is_misplaced = |level: LevelId| graph.level_of(graph[level].node) != graph[level].parent;
    match graph.inner_levels().any(is_misplaced) {
        true => Err("a loop is not in the level around it".into()),
        false => Ok(()),
    }
}

fn has_value(op: &Op<NodeId>) -> bool {
    match op {
        Op::Fold { into, .. } => {
            matches!(into, Target::Running { .. } | Target::Cells { gives_old: true, .. })
        }
        Op::Fail { .. } | Op::Need { .. } | Op::Store { .. } | Op::Insert { .. } | Op::Exit {} => {
            false
        }
        Op::Work { .. } | Op::Keep { .. } | Op::Trails { .. } => false,
        _ => true,
    }
}
