//! The sweep: every operator, on every edge value, in every form that the executor tells apart.
//!
//! The operators come from the tree's enums, so a new one is swept unasked. Each event has one edge
//! value in one lane, among harmless ones: a second could send the whole batch down a slower path,
//! and hide that the first is mishandled.

use std::sync::LazyLock;

use lockstep_executor::Level;
use lockstep_syntax::{
    Binary, Data, Expr, ExprKind, InputId, Limits, Message, Program, Rows, Unary, Value, parse,
    print,
};
use strum::VariantArray;

use super::choices::Choices;
use super::{Draft, Feature, Features};
use crate::case::{Case, Event, LevelChoice, Tuning};
use crate::tree::build::{binary, node, unary};

const ROUNDS: usize = 8;

#[rustfmt::skip]
pub(super) const EDGES: [f64; 22] = [
    1.0, 0.0, -0.0, -1.0, 2.0, -3.0, 0.5, -2.5,
    255.0, 256.0, 32_767.0, -32_768.0, 46_341.0,
    2_147_483_647.0, -2_147_483_648.0, 2_147_483_648.0, 4_294_967_296.0,
    9_007_199_254_740_991.0, 9_007_199_254_740_992.0, -9_007_199_254_740_992.0,
    5e-324, f64::MAX,
];

/// An operator on numbers as text, with `LEFT` and `RIGHT` for its operands. A bool is 1 or 0.
struct Operator {
    name: &'static str,
    text: String,
    /// Whether its right operand, if it has one, matters as more than a bool.
    takes_two: bool,
}

static OPERATORS: LazyLock<Vec<Operator>> = LazyLock::new(|| {
    let unaries = Unary::VARIANTS.iter().map(|&op| Operator::of(op.into(), &|a, _| unary(op, a)));
    let binaries =
        Binary::VARIANTS.iter().map(|&op| Operator::of(op.into(), &|a, b| binary(op, a, b)));
    let clamp =
        |a, b: Expr| node(ExprKind::Clamp(Box::new([a, unary(Unary::Negate, b.clone()), b])));
    unaries.chain(binaries).chain([Operator::of("Clamp", &clamp)]).collect()
});

impl Operator {
    /// Has the printer spell the operator, and the checker say what types it takes and gives.
    fn of(name: &'static str, apply: &dyn Fn(Expr, Expr) -> Expr) -> Self {
        let declarations = "state LEFT = 0; state RIGHT = 0; view a = LEFT; view b = RIGHT";
        let mut program = parse(declarations).expect("it is well typed");
        let right = program.views.remove(1).value;
        program.views[0].value = apply(program.views[0].value.clone(), right);
        let printed = print(&program);
        let plain = printed.rsplit_once("view a = ").map_or("", |(_, text)| text.trim_end());
        let on_bools = plain.replace("LEFT", "(LEFT > 0)").replace("RIGHT", "(RIGHT > 0)");
        let spellings = [plain, &on_bools]
            .into_iter()
            .flat_map(|text| [format!("({text})"), format!("(if {text} {{ 1 }} else {{ 0 }})")]);
        let is_number = |text: &String| parse(&format!("{declarations}; view c = -{text}")).is_ok();
        let text = spellings.into_iter().find(is_number).expect("it takes numbers or bools");
        Self { name, takes_two: text.contains("RIGHT") && !text.contains("RIGHT > 0)"), text }
    }

    fn on(&self, left: &str, right: &str) -> String {
        self.text.replace("LEFT", left).replace("RIGHT", right)
    }
}

/// How an edge value reaches its operator.
#[derive(Clone, Copy, PartialEq)]
enum Operand {
    Literal(f64),
    Uniform,
    /// On a line that ends at it.
    Rising,
    Falling,
    /// In lanes that were computed.
    Computed,
    /// In a column whose other cells are about this, and so set its least width.
    Cells(f64),
}

use Operand::*;

const NARROW: Operand = Cells(1.0);
const VARYING: [Operand; 8] =
    [NARROW, Uniform, Rising, Falling, Computed, Cells(300.0), Cells(70_000.0), Cells(1.5)];

impl Operand {
    fn text(self, field: &str) -> String {
        let last = ROUNDS - 1;
        match self {
            Literal(value) => format!("({})", Value::Number(value)),
            Uniform => format!("go.{field}"),
            Rising => format!("(go.{field} - {last} + i)"),
            Falling => format!("(go.{field} + {last} - i)"),
            Computed => format!("(if i == go.at {{ go.{field} }} else {{ i + 1 }})"),
            Cells(_) => format!("go.rows[i].{field}"),
        }
    }

    fn cell(self, edge: f64, round: usize, at: usize) -> f64 {
        match self {
            Cells(_) if round == at => edge,
            Cells(filler) => filler + (round % 2) as f64,
            _ => 0.0,
        }
    }
}

/// Where an operator stands in its loop.
#[derive(Clone, Copy, PartialEq, VariantArray)]
enum Context {
    Stored,
    Masked,
    /// Under a mask that only the edge value's lane passes, so that it is packed.
    Rare,
    /// Under a mask that all but that lane pass.
    Dead,
    /// Its left operand waits for its result in the round before.
    Chained,
    /// Its left operand is that result.
    Reduced,
    Scanned,
    /// Its left operand is the cell that it updates.
    Tallied,
}

impl Context {
    /// The body of the loop, where `apply` gives the operator's text on a left operand.
    fn body(self, left: &str, apply: &dyn Fn(&str) -> String) -> String {
        let stored = format!("out[i].v = {}", apply(left));
        match self {
            Self::Stored => stored,
            Self::Masked => format!("if i % 4 != (go.at + 1) % 4 {{ {stored} }}"),
            Self::Rare => format!("if i == go.at {{ {stored} }}"),
            Self::Dead => format!("if i != go.at {{ {stored} }}"),
            Self::Chained => {
                let steered = format!("(if last == 12.25 {{ 1 }} else {{ {left} }})");
                format!("last = {}\nout[i].v = last", apply(&steered))
            }
            Self::Reduced => format!("last = {}", apply("last")),
            Self::Scanned => format!("last = {}\nout[i].v = last", apply("last")),
            Self::Tallied => format!("out[i % 2].v = {}", apply("out[i % 2].v")),
        }
    }

    /// Whether the left operand starts as the edge value, and is the operator's result from then on.
    fn carries(self) -> bool {
        matches!(self, Self::Reduced | Self::Scanned | Self::Tallied)
    }
}

/// One case of the sweep.
#[derive(Clone, Copy)]
struct Form {
    operator: &'static Operator,
    operands: [Operand; 2],
    context: Context,
}

static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    let mut forms = Vec::new();
    for operator in OPERATORS.iter() {
        let mut add = |operands, context| forms.push(Form { operator, operands, context });
        // Two literals stand for every pair of edge values, in one case.
        add([Literal(0.0), Literal(0.0)], Context::Stored);
        if operator.takes_two {
            for left in VARYING {
                VARYING.into_iter().for_each(|right| add([left, right], Context::Stored));
            }
            for &context in &Context::VARIANTS[1..] {
                [NARROW, Uniform].into_iter().for_each(|right| add([NARROW, right], context));
            }
            for edge in EDGES {
                add([NARROW, Literal(edge)], Context::Stored);
                add([Literal(edge), Computed], Context::Stored);
            }
        } else {
            for &context in Context::VARIANTS {
                let operands = if context.carries() { &VARYING[..1] } else { &VARYING };
                operands.iter().for_each(|&operand| add([operand, NARROW], context));
            }
        }
    }
    forms
});

/// How many cases the sweep has.
pub(super) fn count() -> u64 {
    FORMS.len() as u64
}

/// The case at `index`, which is below [`count`].
pub(super) fn case(index: u64) -> Draft {
    let form = FORMS[index as usize];
    let rights = if form.operator.takes_two { &EDGES[..] } else { &EDGES[..1] };
    let pairs = EDGES.iter().flat_map(|&left| rights.iter().map(move |&right| [left, right]));
    let mut case = match form.operands {
        [Literal(_), Literal(_)] => folded(form.operator, pairs),
        [Literal(_), _] | [_, Literal(_)] => form.case(None, true, EDGES.map(|edge| [edge; 2])),
        _ => form.case(None, true, pairs),
    };
    let level = Level::ALL[index as usize % Level::ALL.len()];
    case.tuning.level = Some(LevelChoice::AtMost(level));
    Draft { case, steps: vec!["sweep", form.operator.name] }
}

/// A random form, perhaps inside a second operator, on values at and beside the edges.
pub(super) fn drawn(choices: &mut Choices, features: Features) -> Option<Draft> {
    let edge = |choices: &mut Choices| {
        let edge = choices.one_of(&EDGES) + choices.one_of(&[-0.0, -0.0, -0.0, 1.0, -1.0]);
        if choices.chance(25) { -edge } else { edge }
    };
    let has_rows = features.has(Feature::Rows);
    let forms: Vec<_> =
        VARYING.into_iter().filter(|it| has_rows || !matches!(it, Cells(_))).collect();
    let operands = [(); 2].map(|()| match choices.chance(15) {
        true => Literal(edge(choices)),
        false => choices.one_of(&forms),
    });
    let takes_two = choices.chance(65);
    let operator = choices.any_of(OPERATORS.iter().filter(|it| it.takes_two == takes_two))?;
    let outer = choices.any_of(OPERATORS.iter()).filter(|_| choices.chance(45));
    let context =
        if choices.chance(50) { choices.one_of(Context::VARIANTS) } else { Context::Stored };
    let pairs: Vec<_> = (EDGES.iter())
        .map(|&each| [if takes_two { edge(choices) } else { each }, edge(choices)])
        .collect();
    let steps = [operator].into_iter().chain(outer).map(|operator| operator.name).collect();
    let case = Form { operator, operands, context }.case(outer, has_rows, pairs);
    features.allow(&case.program).then_some(Draft { case, steps })
}

fn read(text: &str) -> Program {
    parse(text).expect("the sweep's programs are well typed")
}

fn event(input: InputId, fields: Vec<Data>) -> Event {
    let limits = Limits { work: 100, ..Limits::default() };
    Event { limits, message: Message { input, fields } }
}

/// The operator on constants, which a plan folds. Each pair has a loop and an event of its own, so that
/// no fault hides another.
fn folded(operator: &Operator, pairs: impl Iterator<Item = [f64; 2]>) -> Case {
    let handler = |(serial, pair): (usize, [f64; 2])| {
        let [left, right] = pair.map(|edge| Literal(edge).text(""));
        let body = format!("for i in 0 .. {ROUNDS} {{ last = {} }}", operator.on(&left, &right));
        format!("input go{serial} = message; on go{serial} {{ {body} }}\n")
    };
    let program = read(&(pairs.enumerate().map(handler).collect::<String>() + "state last = 0"));
    let events = (0..program.inputs.len() as u32).map(|input| event(InputId(input), Vec::new()));
    let tuning = Tuning { lanes: Some(ROUNDS), ..Tuning::default() };
    Case { events: events.collect(), program, tuning }
}

impl Form {
    /// An event for each pair of edge values. An `outer` operator takes this one's result.
    /// Without rows it has no list at all: the edge value comes in the last round, whose result stays.
    fn case(
        self,
        outer: Option<&Operator>,
        has_rows: bool,
        pairs: impl IntoIterator<Item = [f64; 2]>,
    ) -> Case {
        let [left, right] = self.operands;
        let apply = |left: &str| {
            let inner = self.operator.on(left, &right.text("b"));
            outer.map_or_else(|| inner.clone(), |outer| outer.on(&inner, &right.text("b")))
        };
        let body = self.context.body(&left.text("a"), &apply);
        let start =
            if self.context.carries() { "last = go.a; out[0].v = go.a; out[1].v = 1" } else { "" };
        let listless = || {
            let cells = ["out[i].v", "out[i % 2].v", "out[0].v"];
            let code = format!("{start}\nfor i in 0 .. {ROUNDS} {{ {body} }}")
                .replace("; out[1].v = 1", "");
            let code = cells.iter().fold(code, |code, cell| code.replace(cell, "out"));
            let input = "input go = message { a: number, b: number, at: u32 }";
            format!("state out = 0; state last = 0; {input}; on go {{ {code} }}")
        };
        let with_lists = || {
            format!(
                "record Pair {{ a = 0, b = 0 }}; record Result {{ v = 0 }}
             state out: list of Result; state last = 0
             input go = message {{ a: number, b: number, at: u32, rows: list of Pair }}
             on go {{
               if out.count == 0 {{ for j in 0 .. {ROUNDS} {{ out.append(Result {{ }}) }} }}
               {start}
               for i in 0 .. {ROUNDS} {{ {body} }}
             }}"
            )
        };
        let program = read(&if has_rows { with_lists() } else { listless() });
        let events = pairs.into_iter().enumerate().map(|(serial, [a, b])| {
            let at = if self.context.carries() {
                0
            } else if has_rows {
                serial % ROUNDS
            } else {
                ROUNDS - 1
            };
            let cells = (0..ROUNDS).flat_map(|row| [left.cell(a, row, at), right.cell(b, row, at)]);
            let rows = Rows { fields: 2, cells: cells.map(Value::Number).collect() };
            let numbers = [a, b, at as f64].map(Value::Number).map(Data::Scalar);
            event(
                InputId(0),
                numbers.into_iter().chain(has_rows.then_some(Data::Rows(rows))).collect(),
            )
        });
        let tuning = Tuning { lanes: Some(ROUNDS), ..Tuning::default() };
        Case { program, events: events.collect(), tuning }
    }
}
