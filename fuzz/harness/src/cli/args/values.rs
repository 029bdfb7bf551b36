//! Reads the values of options.

use std::num::NonZeroUsize;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use lockstep_executor::{Bug, Path};
use strum::VariantArray;

use crate::generate::Feature;

/// The most engines that run at once.
const MOST_JOBS: usize = 1024;

pub fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let values = all.iter().map(|&one| name(one));
    PossibleValuesParser::new(values)
        .try_map(move |text| crate::case::by_name("known", all, name, &text))
}

pub fn parse_bug(text: &str) -> Result<Bug, &'static str> {
    let bug = Bug::ALL.into_iter().find(|bug| bug.name() == text);
    bug.ok_or("no planted bug has this name; `lockstep selftest --list` prints them")
}

pub fn parse_path(text: &str) -> Result<Path, &'static str> {
    let path = Path::ALL.into_iter().find(|path| path.name() == text);
    path.ok_or("no path that can be off has this name; `lockstep list paths` prints them")
}

pub fn parse_feature(text: &str) -> Result<Feature, &'static str> {
    text.parse().or(Err("no feature has this name; `lockstep list features` prints them"))
}

/// One feature, or `all`.
pub fn parse_features(text: &str) -> Result<Vec<Feature>, &'static str> {
    if text == "all" { Ok(Feature::VARIANTS.to_vec()) } else { Ok(vec![parse_feature(text)?]) }
}

pub fn parse_jobs(text: &str) -> Result<NonZeroUsize, String> {
    let jobs = text.parse().ok().filter(|jobs: &NonZeroUsize| jobs.get() <= MOST_JOBS);
    jobs.ok_or_else(|| format!("expected a number from 1 to {MOST_JOBS}"))
}

/// A duration with its unit, or a number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|cause| cause.to_string())?,
        Err(_) => humantime::parse_duration(text).map_err(|cause| cause.to_string())?,
    };
    if duration.is_zero() { Err("it must be longer than zero".to_owned()) } else { Ok(duration) }
}
