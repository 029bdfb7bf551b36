//! Plain and keyed lists.
//!
//! An item is named by a number, its *place*: its position in a plain list, its key in a keyed
//! one. Either way the list's order is the order of its places.

use std::cell::{Cell, OnceCell};
use std::cmp::Ordering;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;

use lockstep_syntax::{FaultKind, FieldId, Rows, Value};

/// An item's fields, in the record's order.
pub(crate) type Row = Box<[Value]>;

/// A position or a key. The two zeros are one place, held as `0`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Place(f64);

impl Place {
    pub(crate) fn new(n: f64) -> Self {
        Self(if n == 0.0 { 0.0 } else { n })
    }

    /// As a position in a plain list of this length.
    fn below(self, length: usize) -> Option<usize> {
        let position = self.0 as usize;
        (position as f64 == self.0 && position < length).then_some(position)
    }
}

impl Eq for Place {}

impl Ord for Place {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Place {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Clone)]
pub(crate) struct List {
    /// Fields per item.
    pub(crate) fields: usize,
    items: Items,
}

#[derive(Clone)]
enum Items {
    Plain(VecDeque<Row>),
    Keyed { key: FieldId, rows: BTreeMap<Place, Row>, order: Order },
}

/// A keyed list's keys in order. They are listed when a position is asked for, and follow the next few changes.
#[derive(Clone, Default)]
struct Order {
    keys: OnceCell<Vec<Place>>,
    changes_since_asked: Cell<u32>,
}

impl Order {
    /// Moving the keys along for so many changes costs about as much as listing them again.
    const MOST_CHANGES: u32 = 32;

    /// Puts in a key that is not there, or takes out one that is.
    fn toggle(&mut self, key: Place) {
        let Some(keys) = self.keys.get_mut() else { return };
        match keys.binary_search(&key) {
            Ok(at) => _ = keys.remove(at),
            Err(at) => keys.insert(at, key),
        }
        *self.changes_since_asked.get_mut() += 1;
        if self.changes_since_asked.get() > Self::MOST_CHANGES {
            self.keys.take();
        }
    }
}

impl List {
    pub(crate) fn new(fields: usize, key: Option<FieldId>) -> Self {
        let items = match key {
            None => Items::Plain(VecDeque::new()),
            Some(key) => Items::Keyed { key, rows: BTreeMap::new(), order: Order::default() },
        };
        Self { fields, items }
    }

    pub(crate) fn from_rows(rows: &Rows) -> Self {
        Self { fields: rows.fields, items: Items::Plain(rows.iter().map(Row::from).collect()) }
    }

    pub(crate) fn to_rows(&self) -> Rows {
        let mut cells = Vec::with_capacity(self.count() * self.fields);
        match &self.items {
            Items::Plain(rows) => rows.iter().for_each(|row| cells.extend_from_slice(row)),
            Items::Keyed { rows, .. } => rows.values().for_each(|row| cells.extend_from_slice(row)),
        }
        Rows { fields: self.fields, cells }
    }

    pub(crate) fn count(&self) -> usize {
        match &self.items {
            Items::Plain(rows) => rows.len(),
            Items::Keyed { rows, .. } => rows.len(),
        }
    }

    pub(crate) fn row(&self, place: Place) -> Result<&Row, FaultKind> {
        match &self.items {
            Items::Plain(rows) => place.below(rows.len()).map(|position| &rows[position]),
            Items::Keyed { rows, .. } => rows.get(&place),
        }
        .ok_or(FaultKind::NotFound)
    }

    pub(crate) fn row_mut(&mut self, place: Place) -> Result<&mut Row, FaultKind> {
        match &mut self.items {
            Items::Plain(rows) => place.below(rows.len()).map(|position| &mut rows[position]),
            Items::Keyed { rows, .. } => rows.get_mut(&place),
        }
        .ok_or(FaultKind::NotFound)
    }

    /// The first place from `start` on. Only a keyed list has slices, so only it has `Included`.
    pub(crate) fn first_from(&self, start: Bound<Place>) -> Option<Place> {
        match &self.items {
            Items::Plain(rows) => {
                let next = if let Bound::Excluded(last) = start { last.0 + 1.0 } else { 0.0 };
                (next < rows.len() as f64).then_some(Place(next))
            }
            Items::Keyed { rows, .. } => {
                rows.range((start, Bound::Unbounded)).next().map(|(&place, _)| place)
            }
        }
    }

    pub(crate) fn last(&self) -> Option<Place> {
        match &self.items {
            Items::Plain(rows) => rows.len().checked_sub(1).map(|last| Place(last as f64)),
            Items::Keyed { rows, .. } => rows.last_key_value().map(|(&place, _)| place),
        }
    }

    /// A keyed list's keys, in order.
    fn keys(&self) -> Option<&[Place]> {
        let Items::Keyed { rows, order, .. } = &self.items else { return None };
        order.changes_since_asked.set(0);
        Some(order.keys.get_or_init(|| rows.keys().copied().collect()))
    }

    /// How many items come before this one.
    pub(crate) fn position(&self, place: Place) -> Result<f64, FaultKind> {
        self.row(place)?;
        Ok(self.keys().map_or(place.0, |keys| keys.partition_point(|&key| key < place) as f64))
    }

    /// The item a whole number of places on, stopping at the ends.
    pub(crate) fn step(&self, place: Place, by: f64) -> Result<Place, FaultKind> {
        let position = (self.position(place)? + by).clamp(0.0, self.count() as f64 - 1.0);
        Ok(self.keys().map_or(Place::new(position), |keys| keys[position as usize]))
    }

    pub(crate) fn insert(&mut self, mut row: Row) -> Result<(), FaultKind> {
        match &mut self.items {
            Items::Plain(rows) => rows.push_back(row),
            Items::Keyed { key, rows, order } => {
                let Value::Number(n) = row[key.index()] else { unreachable!("keys are numbers") };
                let place = Place::new(n);
                if rows.contains_key(&place) {
                    return Err(FaultKind::Exists);
                }
                row[key.index()] = Value::Number(place.0);
                rows.insert(place, row);
                order.toggle(place);
            }
        }
        Ok(())
    }

    pub(crate) fn remove(&mut self, place: Place) -> Result<Row, FaultKind> {
        match &mut self.items {
            Items::Plain(rows) => place.below(rows.len()).and_then(|at| rows.remove(at)),
            Items::Keyed { rows, order, .. } => {
                rows.remove(&place).inspect(|_| order.toggle(place))
            }
        }
        .ok_or(FaultKind::NotFound)
    }
}
