//! Declares lists and keeps what is known about them.
//!
//! A *table* is filled before its first use, so its *slots* 0 to `size - 1` can be read without a
//! guard. A *bag* starts empty or loses items, so reads of it are guarded. Each outermost statement
//! notes what it reads and writes, and mostly keeps the two apart: a loop that reads at random what
//! it writes at random never runs in lanes.

use lockstep_syntax::{
    Binary, Expr, ExprKind, Field, FieldId, ListRef, ListType, Literal, LocalKind, ParamType,
    Record, RecordId, StateKind, StmtKind, Type, Value,
};

use super::Generator;
use super::events::Pool;
use super::ranged::{Num, Range};
use super::scope::Place;
use crate::generate::Feature;
use crate::tree::build::node;

/// A field's name gives its type, so `..item` is well typed between any two records.
const NUMBER_FIELDS: [&str; 8] = ["a", "b", "c", "d", "e", "count", "first", "sum"];
const FLAG_FIELDS: [&str; 2] = ["p", "has"];

/// The most lists that a case declares for reading.
const MOST_TABLES: usize = 5;
/// The most items that a message's rows have; more would make the case's text long.
const MOST_ROWS: u32 = 80;

/// An index into [`Generator::lists`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct ListId(usize);

#[derive(Default)]
pub(super) struct Lists(Vec<List>);

pub(super) struct List {
    pub name: ListRef,
    pub record: RecordId,
    pub keys: Option<Keys>,
    /// A table's slots, or an estimate of a bag's items.
    pub size: u32,
    pub stock: Stock,
    /// Every field but the key.
    pub columns: Vec<Column>,
    /// What the current outermost statement does with the set of items.
    pub usage: Usage,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stock {
    Table,
    Bag,
    /// Still being filled, or another handler's own.
    OutOfReach,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    Plain,
    Keyed,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Usage {
    Untouched,
    Read,
    Written,
}

#[derive(Clone, Copy)]
pub(super) struct Column {
    pub field: FieldId,
    pub ty: Type,
    /// Known if nothing stores into the column once it is filled.
    pub fixed: Option<Range>,
    pub usage: Usage,
}

/// A table's key for each slot: `(slot * step + base) % modulus`.
#[derive(Clone, Copy)]
pub(super) struct Keys {
    pub field: FieldId,
    pub step: f64,
    pub base: f64,
    pub modulus: Option<f64>,
}

/// An expression of type item.
#[derive(Clone)]
pub(super) struct Item {
    pub expr: Expr,
    pub list: ListId,
}

impl std::ops::Index<ListId> for Lists {
    type Output = List;

    fn index(&self, id: ListId) -> &List {
        &self.0[id.0]
    }
}

impl std::ops::IndexMut<ListId> for Lists {
    fn index_mut(&mut self, id: ListId) -> &mut List {
        &mut self.0[id.0]
    }
}

impl Lists {
    fn add(&mut self, list: List) -> ListId {
        self.0.push(list);
        ListId(self.0.len() - 1)
    }

    pub fn matching(&self, wanted: impl Fn(&List) -> bool) -> Vec<ListId> {
        let usable = |list: &List| list.stock != Stock::OutOfReach && wanted(list);
        (0..self.0.len()).map(ListId).filter(|&id| usable(&self[id])).collect()
    }

    /// Forgets what the last outermost statement read and wrote.
    pub fn forget_usage(&mut self) {
        for list in &mut self.0 {
            list.usage = Usage::Untouched;
            list.columns.iter_mut().for_each(|column| column.usage = Usage::Untouched);
        }
    }

    pub fn leave_handler(&mut self) {
        for list in self.0.iter_mut().filter(|list| !matches!(list.name, ListRef::State(_))) {
            list.stock = Stock::OutOfReach;
        }
    }
}

impl List {
    fn empty(name: ListRef, record: RecordId) -> Self {
        let (stock, usage) = (Stock::Bag, Usage::Untouched);
        Self { name, record, keys: None, size: 0, stock, columns: Vec::new(), usage }
    }

    /// What indexes the item in `slot`.
    pub fn key(&self, slot: Num) -> Num {
        let Some(keys) = self.keys else { return slot };
        let line = slot.scaled(keys.step).shifted(keys.base);
        if let Some(modulus) = keys.modulus { line % modulus } else { line }
    }

    /// About how far apart neighbouring keys are.
    pub fn spacing(&self) -> f64 {
        self.keys.map_or(1.0, |keys| match keys.modulus {
            Some(modulus) => (modulus / f64::from(self.size.max(1))).ceil(),
            None => keys.step.abs(),
        })
    }

    pub fn is_writable(&self) -> bool {
        !matches!(self.name, ListRef::Rows(_))
    }

    pub fn note(&mut self, usage: Usage) {
        if usage > self.usage {
            self.usage = usage;
        }
    }
}

impl Generator<'_> {
    pub fn is_full(&self, name: ListRef) -> bool {
        !self.lists.matching(|list| list.name == name && list.stock == Stock::Table).is_empty()
    }

    pub fn is_walked(&self, list: ListId) -> bool {
        self.rounds().any(|round| round.walked.as_ref().is_some_and(|item| item.list == list))
    }

    pub fn count(&self, list: ListId) -> Num {
        let list = &self.lists[list];
        Num::new(ExprKind::Count(list.name), Range::below(list.size + 1))
    }

    /// A list that the current statement does not grow or shrink, which may be a new table.
    pub fn readable_list(&mut self) -> Option<ListId> {
        let tangled = self.is_tangled();
        let known = self.lists.matching(|list| tangled || list.usage != Usage::Written);
        let known = self.choices.any_of(known).filter(|_| !self.choices.chance(15));
        known.or_else(|| {
            let few = self.choices.between(1, 12);
            let size = self.choices.one_of(&[self.size, self.size + 3, few]);
            self.table(size)
        })
    }

    /// A table of at least `size` slots.
    pub fn table(&mut self, size: u32) -> Option<ListId> {
        let known = self.lists.matching(|list| list.stock == Stock::Table && list.size >= size);
        let may_declare = self.body.place == Place::Handler
            && self.features.has(Feature::Lists)
            && self.lists.0.len() < MOST_TABLES
            && !self.filling
            && size <= self.size * 4 + 16;
        let known = self.choices.any_of(known);
        if !may_declare || (known.is_some() && !self.choices.chance(20)) {
            return known;
        }
        let order = self.any_order();
        Some(if size <= MOST_ROWS && self.choices.chance(15) {
            let values = (0..8).map(|_| self.constant() % 1e40).collect();
            self.rows(size, values)
        } else {
            self.filled_list(order, size)
        })
    }

    /// Declares an empty state, or a list of the handler's own.
    pub fn declare_list(&mut self, order: Order) -> ListId {
        let record = self.record();
        let mut columns = Vec::new();
        if order == Order::Plain || self.choices.chance(30) {
            columns.extend(self.new_field(record, Type::Number));
        }
        let keys = (order == Order::Keyed).then(|| self.keys(record));
        for _ in columns.len()..self.choices.one_of(&[1, 1, 2, 2, 3]) {
            let is_flag = !columns.is_empty() && self.choices.chance(20);
            columns.extend(self.new_field(record, if is_flag { Type::Bool } else { Type::Number }));
        }
        let ty = ListType { record, key: keys.map(|keys| keys.field) };
        let name = if self.choices.chance(30) && !self.is_plain() {
            let local = self.local("ys", LocalKind::List(ty));
            self.at_depth(0, |g| g.emit(StmtKind::LetList(local)));
            ListRef::Local(local)
        } else {
            ListRef::State(self.state("xs", StateKind::List(ty)))
        };
        self.lists.add(List { keys, columns, ..List::empty(name, record) })
    }

    fn record(&mut self) -> RecordId {
        let name = self.name("R");
        self.program.records.push(Record { name, fields: Vec::new() });
        RecordId(self.program.records.len() as u32 - 1)
    }

    /// Adds a key to the record.
    fn keys(&mut self, record: RecordId) -> Keys {
        let (step, base, modulus) = match self.choices.weighted(&[8, 3, 3, 1, 1, 3]) {
            0 => (1.0, 0.0, None),
            1 => (1.0, self.choices.one_of(&[1.0, -5.0, 120.0, 65530.0, 2147483640.0]), None),
            2 => (self.choices.one_of(&[2.0, 3.0, 1000.0, 1048576.0, 4294967296.0]), 0.0, None),
            3 => (-1.0, self.choices.one_of(&[0.0, 7.0]), None),
            4 => (self.choices.one_of(&[0.5, 0.1]), self.choices.one_of(&[0.0, -2.0]), None),
            _ => (48271.0, 0.0, Some(self.choices.one_of(&[65537.0, 2147483647.0]))),
        };
        let fields = &mut self.program.records[record.index()].fields;
        fields.push(Field { name: "k".to_owned(), default: Value::Number(0.0) });
        Keys { field: FieldId(fields.len() as u32 - 1), step, base, modulus }
    }

    pub fn new_column(&mut self, list: ListId, ty: Type) -> Option<Column> {
        let column = self.new_field(self.lists[list].record, ty)?;
        self.lists[list].columns.push(column);
        Some(column)
    }

    /// Adds a field to the record, while there are names left.
    fn new_field(&mut self, record: RecordId, ty: Type) -> Option<Column> {
        let (names, default): (&[&str], _) = match ty {
            Type::Bool => (&FLAG_FIELDS, Value::Bool(self.choices.chance(30))),
            _ if self.choices.chance(35) => (&NUMBER_FIELDS, Value::Number(self.constant())),
            _ => (&NUMBER_FIELDS, Value::Number(0.0)),
        };
        let fields = &mut self.program.records[record.index()].fields;
        let free = names.iter().filter(|name| fields.iter().all(|field| field.name != **name));
        let name = (*self.choices.any_of(free.take(3))?).to_owned();
        let field = FieldId(fields.len() as u32);
        fields.push(Field { name, default });
        Some(Column { field, ty, fixed: None, usage: Usage::Untouched })
    }

    /// A table that comes with the message, and holds some of `values`.
    pub fn rows(&mut self, size: u32, values: Vec<f64>) -> ListId {
        let record = self.record();
        let param =
            self.param("rows", ParamType::Rows(record), Pool::Rows { record, size, values });
        let types = [Type::Number, self.choices.one_of(&[Type::Number, Type::Bool])];
        let columns = types.into_iter().filter_map(|ty| self.new_field(record, ty)).collect();
        let empty = List::empty(ListRef::Rows(param), record);
        self.lists.add(List { size, stock: Stock::Table, columns, ..empty })
    }

    /// Declares a table, and fills it before the current outermost statement.
    pub fn filled_list(&mut self, order: Order, size: u32) -> ListId {
        let list = self.declare_list(order);
        (self.lists[list].size, self.lists[list].stock) = (size, Stock::OutOfReach);
        let was_filling = std::mem::replace(&mut self.filling, true);
        self.at_depth(0, |g| {
            let fill = |g: &mut Self| {
                g.counted(0.into(), size.into(), size, |g, counter| g.fill_slot(list, counter));
            };
            match g.lists[list].name {
                ListRef::State(_) => g.when(g.count(list).is(Binary::Equal, 0), fill),
                _ => fill(g),
            }
        });
        self.filling = was_filling;
        self.lists[list].stock = Stock::Table;
        list
    }

    fn fill_slot(&mut self, list: ListId, counter: Num) {
        let mut fields = Vec::new();
        if let Some(keys) = self.lists[list].keys {
            let size = self.lists[list].size;
            let slot = match self.choices.weighted(&[5, 1, 1]) {
                1 => Num::from(size.max(1) - 1) - counter.clone(),
                2 => counter.clone() * 7919 % size,
                _ => counter.clone(),
            };
            fields.push((keys.field, self.lists[list].key(slot).expr));
        }
        if self.choices.chance(15) {
            self.congruential();
        }
        for place in 0..self.lists[list].columns.len() {
            let column = self.lists[list].columns[place];
            if column.ty == Type::Bool {
                fields.push((column.field, self.condition(0)));
                continue;
            }
            // Cells that are all alike would hide a read of the wrong one.
            let value = match self.choices.weighted(&[5, 2, 2]) {
                0 => self.value(),
                1 => counter.clone() * self.choices.between(3, 11) % self.choices.between(5, 120),
                _ => counter.clone() + self.constant() % 1e30,
            };
            if self.choices.chance(45) {
                self.lists[list].columns[place].fixed = Some(value.range);
            }
            fields.push((column.field, value.expr));
        }
        self.emit(StmtKind::Insert(self.lists[list].name, Literal { fields, rest: None }));
    }

    /// Copies each of the handler's own lists into a state, where the oracle sees it.
    pub fn publish_own_lists(&mut self) {
        for list in self.lists.matching(|list| matches!(list.name, ListRef::Local(_))) {
            let ty = ListType { record: self.lists[list].record, key: None };
            let copy = ListRef::State(self.state("copy", StateKind::List(ty)));
            let (walk, frame, item) = self.whole_walk(list);
            let literal = Literal { fields: Vec::new(), rest: Some(item.expr) };
            let (body, ()) = self.inside(frame, |g| g.emit(StmtKind::Insert(copy, literal)));
            self.emit(StmtKind::Walk(walk, body));
        }
    }

    /// `list[key]`
    pub fn index(&self, list: ListId, key: Num) -> Item {
        Item { expr: node(ExprKind::Index(self.lists[list].name, Box::new(key.expr))), list }
    }

    /// `list.has(key)`, or for a plain list and a position from 0, `position < list.count`.
    pub fn has(&self, list: ListId, key: Num) -> Expr {
        match self.lists[list].keys {
            Some(_) => node(ExprKind::Has(self.lists[list].name, Box::new(key.expr))),
            None => key.is(Binary::Less, self.count(list)),
        }
    }
}
