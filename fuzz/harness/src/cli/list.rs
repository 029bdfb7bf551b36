//! `lockstep list`: the names that options take, each with a line on what it is.

use lockstep_executor::{Mark, Path};
use strum::{EnumMessage, VariantArray};

use super::args::Listed;
use super::say;
use crate::error::Result;
use crate::generate::{Feature, Source};

pub fn list(listed: Listed) -> Result<()> {
    let rows: Vec<(&str, &str)> = match listed {
        Listed::Paths => Path::ALL.map(|path| (path.name(), path.about())).into(),
        Listed::Marks => Mark::ALL.map(|mark| (mark.name(), mark.about())).into(),
        Listed::Features => documented::<Feature>(),
        Listed::Sources => documented::<Source>(),
    };
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    say(rows.iter().map(|(name, about)| format!("{name:width$}  {about}\n")).collect::<String>())
}

/// Each variant's name and doc comment.
fn documented<T: VariantArray + EnumMessage + Into<&'static str> + Copy>()
-> Vec<(&'static str, &'static str)> {
    T::VARIANTS.iter().map(|&it| (it.into(), it.get_documentation().unwrap_or_default())).collect()
}
