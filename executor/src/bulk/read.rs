//! States, views and columns as values of the caller's types.

use std::fmt;

use lockstep_syntax::{Fault, Type};

use super::element::Element;
use crate::lists::{Cell, List, each_width};
use crate::number::is_whole;

/// Why a state or a view could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BadRead {
    /// There is nothing of that name and kind, or the type or the slice given cannot hold it.
    Request(String),
    /// The view faulted, and so has no value.
    Fault(Fault),
}

impl fmt::Display for BadRead {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Request(why) => f.write_str(why),
            Self::Fault(fault) => {
                write!(f, "the view ended with the fault `{}`", fault.kind.name())
            }
        }
    }
}

impl std::error::Error for BadRead {}

fn check_type<T: Element>(ty: Type) -> Result<(), String> {
    let holds = if ty == Type::Bool { "a bool" } else { "a number" };
    if ty == T::TYPE {
        Ok(())
    } else {
        Err(format!("is {holds}, and cannot be read as `{}`", T::NAME))
    }
}

/// A value of type `ty` as a `T`. An integer takes negative zero as zero.
pub(crate) fn convert<T: Element>(x: f64, ty: Type) -> Result<T, String> {
    check_type::<T>(ty)?;
    if T::ROOM.is_some_and(|room| !(is_whole(x) && room.lo <= x && x <= room.hi)) {
        return Err(format!("is {x}, which cannot be read as `{}`", T::NAME));
    }
    Ok(T::from_number(x))
}

/// Writes one field, of type `ty`, of every item in order. After an error, `out` may be partly written.
pub(crate) fn read_column<T: Element>(
    list: &List,
    field: usize,
    ty: Type,
    out: &mut [T],
) -> Result<(), String> {
    fn copy<T: Element, C: Cell>(cells: &[C], out: &mut [T]) {
        let is_wide = size_of::<C>() == size_of::<f64>();
        for (out, &cell) in out.iter_mut().zip(cells) {
            *out = if is_wide { T::from_number(cell.into()) } else { T::from_int(cell.to_int()) };
        }
    }
    check_type::<T>(ty)?;
    if out.len() != list.count() {
        return Err(format!(
            "has {} items, but the slice has room for {}",
            list.count(),
            out.len()
        ));
    }
    let column = &list.columns[field];
    // A column's range only grows, so one that does not fit says nothing of its present cells.
    let fits = T::ROOM.is_none_or(|room| column.range.within(room));
    if let Some(rows) = list.ordered_rows().filter(|_| fits) {
        each_width!(&column.cells, cells => copy(&cells[rows], out));
        return Ok(());
    }
    for (position, (out, row)) in out.iter_mut().zip(crate::lists::rows_in_order(list)).enumerate()
    {
        let cell = convert(column.cells.get(row as usize), ty);
        *out = cell.map_err(|why| format!("at position {position} {why}"))?;
    }
    Ok(())
}
