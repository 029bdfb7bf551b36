//! Writes a well-typed, bounded case from nothing.
//!
//! It composes small rules, each listed in a table with its name and weight (see `swarm`). To add a feature,
//! write a function that emits it and add one line to the table of its family:
//!
//! | Family | Module |
//! |---|---|
//! | constants, message fields | `constants` |
//! | numbers, bools, items | `numbers`, `conditions`, `access` |
//! | loops; plain statements | `loops`, `statements` |
//! | reductions and recurrences | `carried` |
//! | stores and dependences | `stores`, `shared`, `dynamic` |
//! | appends, keys, queues, removal | `growth` |
//! | a loop around a single idiom | `idioms` |
//! | `break` and faults | `faults` |
//! | the order of faults, removed items | `corners` |

mod access;
mod carried;
mod conditions;
mod constants;
mod corners;
mod dynamic;
mod events;
mod faults;
mod growth;
mod idioms;
mod lists;
mod loops;
mod numbers;
mod ranged;
mod scope;
mod shared;
mod statements;
mod stores;
mod swarm;

use lockstep_syntax::{
    Binary, Expr, Handler, Input, Program, StateId, StateKind, StmtKind, Value, Var, View,
};

use self::events::Pool;
use self::lists::{Lists, Order};
use self::ranged::Range;
use self::scope::{Binding, Body, Frame, Holds, Place, Role};
use self::statements::Family;
use self::swarm::Swarm;
use super::choices::Choices;
use super::{Draft, Feature, Features};
use crate::case::{Case, Tuning};

/// A case of loops that mostly have 5 to 66 rounds.
pub(super) fn draft(choices: &mut Choices, features: Features) -> Draft {
    Generator::new(choices, features).draft()
}

/// A case whose loops have about so many `rounds`.
pub(super) fn long(choices: &mut Choices, features: Features, rounds: u32) -> Draft {
    let generator = Generator::new(choices, features);
    Generator { theme: Theme::Loops, size: rounds, lanes: 1024, ..generator }.draft()
}

/// One short loop around one idiom or two, and nothing else that could keep it from its plan.
/// An edit of such a case is a near miss of that idiom, and is cheap to run.
pub(super) fn idiom(choices: &mut Choices, features: Features) -> Draft {
    let (size, lanes) = (choices.between(8, 20), choices.one_of(&[4, 7, 8, 8, 16, 16, 1024]));
    sized_idiom(choices, features, size, lanes)
}

/// The same, a little longer than a batch of the real lane limit.
pub(super) fn long_idiom(choices: &mut Choices, features: Features) -> Draft {
    let size = choices.between(1025, 1100);
    sized_idiom(choices, features, size, 1024)
}

fn sized_idiom(choices: &mut Choices, features: Features, size: u32, lanes: u32) -> Draft {
    let style = Style {
        depth: choices.one_of(&[0, 1, 1]),
        statements: 1,
        masks: choices.one_of(&[0, 0, 0, 30]),
        descents: choices.one_of(&[0, 0, 0, 60]),
        plain: choices.one_of(&[100, 100, 75]),
        ..Style::default()
    };
    let generator = Generator::new(choices, features);
    Generator { theme: Theme::Idiom, style, size, lanes, ..generator }.draft()
}

/// What a case is mostly about.
#[derive(Clone, Copy, PartialEq)]
enum Theme {
    /// Loops that can run in lanes.
    Loops,
    /// One loop, with one idiom or two.
    Idiom,
    /// Lists that shrink as well as grow.
    Lists,
    /// Straight-line code on special values, over many events.
    Scalars,
}

/// The values that a case's statements mostly keep and combine.
#[derive(Clone, Copy, Default, PartialEq)]
enum Palette {
    #[default]
    Any,
    /// Zeros of both signs, whose sums and ties show any change of order.
    Zeros,
    /// Nothing but negative numbers, among which a stray zero stands out.
    Negatives,
    /// Fractions that are rounded whenever they are added.
    Fractions,
    /// Whole numbers of which a few add up to more than 2^53.
    Vast,
}

/// The habits that hold throughout one case. Chances are in percent.
#[derive(Default)]
struct Style {
    /// The most levels of operations in a statement's expression.
    depth: u32,
    /// The most statements in a loop's body.
    statements: u32,
    /// The chance that a guard against a fault is left out.
    risk: u32,
    /// The chance that a statement uses what others in its loop write.
    tangle: u32,
    /// The chance that an item is stepped on or back.
    steps: u32,
    /// The chance that a value is observed by appending it, and not by summing it.
    logs: u32,
    /// The chance that a statement in a loop gets an `if` of its own.
    masks: u32,
    /// The chance that such an `if` holds in only a round or two.
    sparse: u32,
    /// The chance that a statement in an outermost loop is another loop.
    nests: u32,
    /// The chance that a loop's body ends in a `break` or a fault, after its effects.
    exits: u32,
    /// The chance that a loop goes down a list, and not up.
    descents: u32,
    /// The only family of statements in its loops, if there is one.
    focus: Option<Family>,
    palette: Palette,
    /// The chance that a value, a test or a list is as plain as can be.
    plain: u32,
    removes: bool,
}

struct Generator<'a> {
    choices: &'a mut Choices,
    features: Features,
    /// The names of the rules that have been applied.
    steps: Vec<&'static str>,
    swarm: Swarm,
    theme: Theme,
    style: Style,
    /// The rounds of a typical loop.
    size: u32,
    /// The lane limit that the case will run under.
    lanes: u32,
    program: Program,
    lists: Lists,
    body: Body,
    /// How many names have been made.
    names: u32,
    /// How many more statements the current outermost one may hold.
    fuel: u32,
    /// How many indices are being written, one inside another.
    nesting: u32,
    /// Whether a table's fill is being written, which declares no further table.
    filling: bool,
    /// An estimate of the rounds of all handlers and views together.
    work: u64,
    /// Whether a loop is endless in rounds that never run.
    has_runaway: bool,
}

impl<'a> Generator<'a> {
    fn new(choices: &'a mut Choices, features: Features) -> Self {
        let has_lists = features.has(Feature::Lists);
        let theme = [Theme::Loops, Theme::Lists, Theme::Scalars]
            [choices.weighted(&[84, 6 * u32::from(has_lists), 10])];
        let (size, lanes) = match choices.weighted(&[63, 30, 5, 2]) {
            _ if theme == Theme::Scalars => (choices.between(2, 6), choices.one_of(&[2, 3, 1024])),
            0 => {
                (choices.between(5, 24), choices.one_of(&[4, 2, 3, 3, 5, 7, 7, 8, 8, 16, 1, 1024]))
            }
            1 => (
                if choices.chance(40) { choices.between(62, 66) } else { choices.between(25, 60) },
                choices.one_of(&[7, 8, 15, 16, 17, 31, 32, 33, 45, 64, 1024, 1024]),
            ),
            2 => (
                choices.one_of(&[126, 126, 190, 254]) + choices.below(5),
                choices.one_of(&[63, 64, 65, 100, 128, 256, 1024]),
            ),
            _ => (
                choices.one_of(&[1025, 1030, 1100, 1300, 2049, 2100]),
                choices.one_of(&[1024, 1024, 1024, 1024, 1024, 1024, 1023, 512]),
            ),
        };
        let style = Style {
            depth: choices.one_of(&[1, 2, 2, 3]),
            statements: choices.one_of(&[1, 2, 3, 4]),
            risk: choices.one_of(if theme == Theme::Scalars {
                &[0, 5, 30]
            } else {
                &[0, 0, 0, 0, 0, 4]
            }),
            tangle: choices.one_of(&[0, 0, 0, 0, 5, 40]),
            steps: choices.one_of(&[0, 0, 8, 35]),
            logs: choices.one_of(&[0, 30, 60, 100]) * u32::from(has_lists),
            masks: choices.one_of(&[0, 0, 25, 60]),
            sparse: choices.one_of(&[0, 0, 0, 35, 90]),
            nests: choices.one_of(&[0, 0, 0, 30, 80]),
            exits: choices.one_of(&[0, 10, 50]),
            descents: choices.one_of(&[0, 0, 20, 90]),
            focus: choices.chance(32).then(|| choices.one_of(statements::focuses(has_lists))),
            palette: [
                Palette::Any,
                Palette::Zeros,
                Palette::Negatives,
                Palette::Fractions,
                Palette::Vast,
            ][choices.weighted(&[15, 2, 1, 1, 1])],
            plain: 0,
            removes: theme == Theme::Lists
                || (theme == Theme::Scalars && has_lists && choices.chance(40)),
        };
        Self {
            choices,
            features,
            steps: Vec::new(),
            swarm: Swarm::default(),
            theme,
            style,
            size,
            lanes,
            program: Program::default(),
            lists: Lists::default(),
            body: Body::default(),
            names: 0,
            fuel: 0,
            nesting: 0,
            filling: false,
            work: 0,
            has_runaway: false,
        }
    }

    fn is_reckless(&mut self) -> bool {
        self.style.risk > 0 && self.choices.chance(self.style.risk)
    }

    /// Plain or keyed, if keys are allowed.
    fn any_order(&mut self) -> Order {
        let order = self.choices.one_of(&[Order::Plain, Order::Keyed]);
        if self.features.has(Feature::Keys) { order } else { Order::Plain }
    }

    fn is_plain(&mut self) -> bool {
        self.style.plain > 0 && self.choices.chance(self.style.plain)
    }

    fn is_tangled(&mut self) -> bool {
        self.style.tangle > 0 && self.choices.chance(self.style.tangle)
    }

    fn draft(mut self) -> Draft {
        let tuning = Tuning { lanes: Some(self.lanes as usize), ..Tuning::default() };
        let is_spare = self.size > 100 || self.theme == Theme::Idiom;
        let handlers = match self.theme {
            Theme::Scalars => self.choices.between(2, 5),
            Theme::Lists => self.choices.between(1, 2),
            _ if is_spare => 1,
            _ => self.choices.one_of(&[1, 1, 1, 1, 2]),
        };
        let mut pools: Vec<_> = (0..handlers).map(|_| self.handler()).collect();
        if self.choices.chance(2) {
            let name = self.name("idle");
            self.program.inputs.push(Input { name, params: Vec::new(), handler: None });
            pools.push(Vec::new());
        }
        let views = self.choices.one_of(&[0, 0, 0, 1, 1, 2]);
        for _ in 0..if self.theme == Theme::Idiom { 0 } else { views } {
            self.view(|g| match g.choices.weighted(&[6, 2, 1]) {
                0 => g.fold(g.style.depth.min(2)).unwrap_or_else(|| g.value()).expr,
                1 => g.value().expr,
                _ => g.test(),
            });
        }
        let count = match self.theme {
            Theme::Scalars => handlers * 4,
            _ if is_spare => self.choices.between(1, 2),
            Theme::Lists => self.choices.between(2, 4),
            _ => self.choices.one_of(&[1, 2, 2, 3, 3]),
        };
        let events = self.events(&pools, count as usize);
        Draft { case: Case { program: self.program, events, tuning }, steps: self.steps }
    }

    /// Starts a handler or view, which sees the states declared so far.
    fn open(&mut self, place: Place) {
        let seen = |(state, declared): (usize, &lockstep_syntax::State)| {
            let holds = match declared.kind {
                StateKind::Scalar(Value::Number(_)) => Holds::Number(Range::LOOSE),
                StateKind::Scalar(Value::Bool(_)) => Holds::Bool,
                StateKind::List(_) => return None,
            };
            Some(Binding {
                var: Var::State(StateId(state as u32)),
                holds,
                role: Role::Fixed,
                owed: false,
            })
        };
        let names = self.program.states.iter().enumerate().filter_map(seen).collect();
        self.body =
            Body { place, frames: vec![Frame { names, ..Frame::default() }], ..Body::default() };
        self.lists.leave_handler();
        self.lists.forget_usage();
    }

    fn handler(&mut self) -> Vec<Pool> {
        self.open(Place::Handler);
        let parts = match self.theme {
            Theme::Scalars | Theme::Idiom => 1,
            _ if self.size > 100 => 1,
            _ => self.choices.one_of(&[1, 1, 1, 2, 2, 3]),
        };
        for _ in 0..parts {
            self.fuel = self.style.statements * 2 + 1;
            match self.theme {
                Theme::Scalars if self.choices.chance(80) => _ = self.corner(),
                Theme::Scalars => self.statements(3),
                Theme::Idiom => self.idiom_loop(),
                Theme::Loops | Theme::Lists => _ = self.any_loop(),
            }
            self.pay_looks();
            self.lists.forget_usage();
        }
        let roll_backs = match self.theme {
            Theme::Lists => 65,
            Theme::Loops | Theme::Scalars => 35,
            Theme::Idiom => 10,
        };
        if self.choices.chance(roll_backs) {
            // A fault after all the effects leaves the most to roll back.
            let commits = self.sent(vec![1.0], vec![0.0]).is(Binary::Equal, 1);
            self.emit(StmtKind::Require(commits));
        }
        self.publish_own_lists();
        let Body { params, pools, locals, mut frames, .. } = std::mem::take(&mut self.body);
        let handler = Some(Handler { locals, body: frames.swap_remove(0).stmts });
        let name = self.name("go");
        self.program.inputs.push(Input { name, params, handler });
        pools
    }

    /// Declares a view of what `write` makes.
    fn view(&mut self, write: impl FnOnce(&mut Self) -> Expr) {
        self.open(Place::View);
        let (value, name) = (write(self), self.name("v"));
        self.program.views.push(View {
            name,
            locals: std::mem::take(&mut self.body.locals),
            value,
        });
    }
}
