//! Executor settings as a case or a command line gives them: each may be left open.

use std::fmt::{self, Display};

use lockstep_executor::{Level, MAX_LANES, Paths, Select, Settings, Way};
use serde::{Deserialize, Serialize};

use super::{Switch, Switches};

/// The settings of a `#> settings` directive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Tuning {
    /// The lane limit; the executor's own if open.
    pub lanes: Option<usize>,
    /// The selection mode; the oracle runs both if it is open.
    pub select: Option<Select>,
    /// The vector level; the CPU's best if open.
    pub level: Option<LevelChoice>,
    /// Whether a plan mismatch waits until all results have agreed, so that a wrong result comes first.
    pub audits_last: bool,
    /// How a watched executor differs from the build that ships.
    pub switches: Switches,
}

/// A vector level, which this CPU may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LevelChoice {
    /// A finding's level: a pass at a lower one shows nothing.
    Exactly(Level),
    /// A drawn level, for which a lower one will do.
    AtMost(Level),
}

impl LevelChoice {
    /// The level asked for.
    pub fn asked(self) -> Level {
        let (Self::Exactly(level) | Self::AtMost(level)) = self;
        level
    }

    /// The best level of this CPU that is no higher.
    pub fn lowered(self) -> Level {
        if self.asked().is_available() { self.asked() } else { Level::best() }
    }
}

impl Tuning {
    /// Settings that only switch these paths off.
    pub fn with_off(paths: Paths) -> Self {
        Self { switches: paths.iter().map(Switch::Off).collect(), ..Self::default() }
    }

    /// These settings, and `other`'s where these are open.
    pub fn or(self, other: Self) -> Self {
        Self {
            lanes: self.lanes.or(other.lanes),
            select: self.select.or(other.select),
            level: self.level.or(other.level),
            audits_last: self.audits_last || other.audits_last,
            switches: self.switches.or(other.switches),
        }
    }

    /// Settings that this CPU can run.
    pub fn settings(self, way: Way) -> Settings {
        let default = Settings::default();
        Settings {
            way,
            lanes: self.lanes.unwrap_or(default.lanes),
            select: self.select.unwrap_or(default.select),
            level: self.level.map_or(default.level, LevelChoice::lowered),
        }
    }
}

impl From<Settings> for Tuning {
    fn from(Settings { lanes, select, level, .. }: Settings) -> Self {
        Self {
            lanes: Some(lanes),
            select: Some(select),
            level: Some(LevelChoice::Exactly(level)),
            ..Self::default()
        }
    }
}

/// The one of `all` that is called `text`.
pub(crate) fn by_name<T: Copy>(
    what: &str,
    all: &[T],
    name: impl Fn(T) -> &'static str,
    text: &str,
) -> Result<T, String> {
    all.iter().copied().find(|&one| name(one) == text).ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|&one| name(one)).collect();
        format!("`{text}` is not {what}: expected one of {}", names.join(", "))
    })
}

/// Reads a lane limit.
pub fn parse_lanes(text: &str) -> Result<usize, String> {
    let lanes = text.parse().ok().filter(|lanes| (1..=MAX_LANES).contains(lanes));
    lanes.ok_or_else(|| format!("the lane limit is from 1 to {MAX_LANES}, not `{text}`"))
}

fn parse_select(text: &str) -> Result<Select, String> {
    by_name("a selection mode", &Select::ALL, Select::name, text)
}

fn parse_level(text: &str) -> Result<Level, String> {
    by_name("a vector level", &Level::ALL, Level::name, text)
}

impl Tuning {
    /// Reads the words of a `#> settings` line. Also gives the switches that name nothing in this executor.
    pub(super) fn read(text: &str) -> Result<(Self, Vec<String>), String> {
        let (mut tuning, mut unknown) = (Self::default(), Vec::new());
        for word in text.split_whitespace() {
            match word.split_once('=') {
                Some(("lanes", value)) => tuning.lanes = Some(parse_lanes(value)?),
                Some(("select", value)) => tuning.select = Some(parse_select(value)?),
                Some(("level", value)) => {
                    tuning.level = Some(LevelChoice::Exactly(parse_level(value)?))
                }
                Some(("max-level", value)) => {
                    tuning.level = Some(LevelChoice::AtMost(parse_level(value)?))
                }
                Some(("audit", "last")) => tuning.audits_last = true,
                pair => {
                    let switches =
                        pair.and_then(|(name, value)| Switches::read(name, value, &mut unknown));
                    tuning.switches = switches.ok_or_else(|| format!(
                        "expected `lanes=`, `select=`, `level=`, `max-level=`, `audit=last`, `off=`, `overrule=` \
                         or a threshold, not `{word}`"
                    ))??.or(tuning.switches);
                }
            }
        }
        Ok((tuning, unknown))
    }
}

impl Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let words = [
            self.lanes.map(|lanes| format!("lanes={lanes}")),
            self.select.map(|select| format!("select={}", select.name())),
            self.level.map(|level| match level {
                LevelChoice::Exactly(level) => format!("level={}", level.name()),
                LevelChoice::AtMost(level) => format!("max-level={}", level.name()),
            }),
            self.audits_last.then(|| "audit=last".to_owned()),
            (self.switches != Switches::default()).then(|| self.switches.to_string()),
        ];
        f.write_str(&words.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}

impl From<Tuning> for String {
    fn from(tuning: Tuning) -> Self {
        tuning.to_string()
    }
}

impl TryFrom<String> for Tuning {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::read(&text).map(|(tuning, _)| tuning)
    }
}
