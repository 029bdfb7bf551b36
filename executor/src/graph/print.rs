//! A graph as text, for `explain --plan` and for the tests of each pass.

use std::fmt::Write;

use super::{Graph, Input, LevelId, NodeId, Op, PerNode, Sequence, TOP, Target};
use crate::names::Layout;
use crate::operator::Combine;

struct Printer<'a> {
    graph: &'a Graph,
    layout: &'a Layout,
    nodes: &'a [NodeId],
    numbers: PerNode<usize>,
    text: String,
}

/// A line for each of `nodes`, in that order, with each inner loop's set in below it.
pub(crate) fn print(graph: &Graph, nodes: &[NodeId], layout: &Layout) -> String {
    let mut printer =
        Printer { graph, layout, nodes, numbers: graph.per_node(0), text: String::new() };
    let lines = printer.lines(TOP, 0);
    lines.iter().zip(1..).for_each(|(&(node, _), number)| printer.numbers[node] = number);
    lines.into_iter().for_each(|(node, depth)| printer.line(node, depth));
    printer.text
}

impl Printer<'_> {
    fn lines(&self, level: LevelId, depth: usize) -> Vec<(NodeId, usize)> {
        let (graph, mut lines) = (self.graph, Vec::new());
        for &node in self.nodes.iter().filter(|&&node| graph.level_of(node) == level) {
            match graph[node].op {
                Op::Constant { .. } => {}
                Op::Loop { level, .. } => {
                    lines.push((node, depth));
                    lines.extend(self.lines(level, depth + 1));
                }
                _ => lines.push((node, depth)),
            }
        }
        lines
    }

    fn name(&self, node: NodeId) -> String {
        self.graph.constant(node).map_or_else(
            || format!("v{}", self.numbers[node]),
            |x| lockstep_syntax::Value::Number(x).to_string(),
        )
    }

    fn line(&mut self, id: NodeId, depth: usize) {
        let (graph, op) = (self.graph, &self.graph[id].op);
        let mut words = vec![format!("{}{:<3} =", "    ".repeat(depth), self.name(id)), title(op)];
        words.extend(match (op.column(), op.list()) {
            (Some(column), _) => Some(self.layout.column_name(column)),
            (None, list) => list.map(|list| self.layout.list_name(list).to_owned()),
        });
        match op {
            Op::Fold { steps, into } => {
                words.extend(steps.iter().map(|step| {
                    let Combine { op, flipped } = step.combine;
                    let rows =
                        step.rows.map_or(String::new(), |rows| format!(" at {}", self.name(rows)));
                    let (side, mask) =
                        (if flipped { " flipped" } else { "" }, self.name(step.mask));
                    format!("({}{side} {}{rows} in {mask})", op.name(), self.name(step.operand))
                }));
                if let Target::Running { first } = *into {
                    words.push(format!("from {}", self.name(first)));
                }
            }
            Op::Input { input: Input::Count(list) } => {
                words.push(self.layout.list_name(*list).into())
            }
            Op::Alive { .. } => {}
            _ => op.each_operand(|operand| words.push(self.name(operand))),
        }
        let version = graph[id].version.filter(|&version| self.numbers[version] > 0);
        words.extend(version.map(|version| format!("@{}", self.name(version))));
        let masks = graph.ancestry(graph[id].mask).map_while(|mask| graph[mask].test);
        let test = |(test, holds)| format!("{}{}", if holds { "" } else { "!" }, self.name(test));
        let mut tests: Vec<_> = masks.filter(|_| !op.is_light()).map(test).collect();
        tests.reverse();
        words.extend((!tests.is_empty()).then(|| format!(" if {}", tests.join(" && "))));
        writeln!(self.text, "{}", words.join(" ")).expect("a string takes any text");
    }
}

/// The name of an operation, with what else there is to it but its list and its operands.
fn title(op: &Op<NodeId>) -> String {
    let order = |sequence| if sequence == Sequence::Shuffled { " shuffled" } else { "" };
    match *op {
        Op::Arith { op, .. } => op.name().into(),
        Op::Compare { op, .. } => op.name().into(),
        Op::Logic { op, .. } => op.name().into(),
        Op::Function { function, .. } => function.name().into(),
        Op::Input { input: Input::Outer(shared) } => format!("outer ${}", shared.0),
        Op::Input { input: Input::Count(_) } => "count".into(),
        Op::Input { input: Input::Counter } => "counter".into(),
        Op::Input { input: Input::Lane } => "lane".into(),
        Op::Keep { var, .. } => format!("keep ${}", var.0),
        Op::Insert { sequence, .. } => format!("insert{}", order(sequence)),
        Op::Offer { test, .. } => format!("offer {}", test.compare.name()),
        Op::Fold { ref into, .. } => match into {
            Target::Variable { var, sequence } => format!("reduce{} ${}", order(*sequence), var.0),
            Target::Sums { vars } => {
                vars.iter().fold("sums".into(), |all, var| format!("{all} ${}", var.0))
            }
            Target::Running { .. } => "scan".into(),
            Target::Cells { gives_old: false, .. } => "scatter".into(),
            Target::Cells { gives_old: true, .. } => "exchange".into(),
            Target::OuterLanes { variable } => format!("segment #{variable}"),
        },
        Op::Work { rounds } | Op::Trails { rounds, .. } | Op::Earlier { rounds, .. } => {
            format!("{} #{rounds}", op.name().to_lowercase())
        }
        Op::Output { index, .. } | Op::Stream { index, .. } | Op::Emit { index, .. } => {
            format!("{} #{index}", op.name().to_lowercase())
        }
        _ => op.name().to_lowercase(),
    }
}
