//! Data in and out by name, and by column.
//!
//! Lists are stored by column, so a slice goes in or out in two passes: one finds its range, and one
//! converts it. Nothing is changed until all of an event has been held against its input.

mod element;
mod event;
mod read;

pub use element::Element;
pub use event::Event;
pub(crate) use event::Field;
pub use read::BadRead;
pub(crate) use read::{convert, read_column};
