//! Lists, stored by column.
//!
//! An item lives in a *row*. The rows from `head` to `end` are live, so taking the first item
//! moves nothing. An insert always takes the next row, whatever its key; rows move only in
//! `remove` and in `settle`, which sorts them. The index, the ranks and the directory are derived
//! from the key column: each is built when first worth its cost, and may be dropped at any time.

mod cells;
mod column;
mod directory;
pub(crate) mod index;
mod integrity;
mod keys;
mod list;
mod order;
mod pages;
mod ranks;
mod saved;

pub(crate) use cells::{Cell, Cells, Run, Width, each_width};
pub(crate) use column::{Column, chunk_rows};
pub(crate) use directory::Directory;
pub(crate) use index::{Index, MISSING};
pub use integrity::Flaw;
pub(crate) use integrity::{ensure, verify};
pub(crate) use keys::insert_keys;
pub(crate) use list::List;
pub(crate) use order::{Order, Shape, Visit, rows_in_order};
pub(crate) use pages::prefetch;

/// The most cells that lists may hold, whatever the memory limit, so that a row fits 4 bytes.
pub const MAX_CELLS: u64 = 1 << 29;
