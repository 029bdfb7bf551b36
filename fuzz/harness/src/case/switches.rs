//! The settings that only a watched executor takes: thresholds, paths that are off, and cost
//! decisions that are overruled. None of them may change a result.

use std::fmt::{self, Display};

use lockstep_executor::{Guard, Path, Paths, Threshold};

/// How a watched executor differs from the build that ships. By default it does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switches {
    thresholds: [Option<u32>; Threshold::ALL.len()],
    off: Paths,
    overruled: [bool; Guard::ALL.len()],
}

/// One such difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    /// A threshold has a value that it allows.
    Threshold(Threshold, usize),
    /// A path is never taken.
    Off(Path),
    /// A guard that only saves time is taken to hold.
    Overruled(Guard),
}

impl Default for Switches {
    fn default() -> Self {
        Self {
            thresholds: [None; Threshold::ALL.len()],
            off: Paths::NONE,
            overruled: [false; Guard::ALL.len()],
        }
    }
}

/// Of two values for one threshold, the later holds.
impl FromIterator<Switch> for Switches {
    fn from_iter<I: IntoIterator<Item = Switch>>(switches: I) -> Self {
        let mut all = Self::default();
        for switch in switches {
            match switch {
                Switch::Threshold(which, value) => {
                    all.thresholds[which as usize] = Some(value as u32)
                }
                Switch::Off(path) => all.off = all.off.with(path),
                Switch::Overruled(guard) => all.overruled[guard as usize] = true,
            }
        }
        all
    }
}

/// The guards that only save time.
pub fn savings() -> impl Iterator<Item = Guard> {
    Guard::ALL.into_iter().filter(|guard| guard.bug().is_none())
}

impl Switches {
    /// The value in force.
    pub fn threshold(&self, threshold: Threshold) -> usize {
        self.thresholds[threshold as usize].map_or(threshold.usual(), |value| value as usize)
    }

    /// The paths that are off.
    pub fn off(&self) -> Paths {
        self.off
    }

    /// Whether a guard is taken to hold.
    pub fn overrules(&self, guard: Guard) -> bool {
        self.overruled[guard as usize]
    }

    /// Each difference.
    pub fn iter(&self) -> impl Iterator<Item = Switch> {
        let thresholds = (Threshold::ALL.into_iter().zip(self.thresholds))
            .filter_map(|(which, value)| Some(Switch::Threshold(which, value? as usize)));
        let overruled = savings().filter(|&guard| self.overrules(guard));
        thresholds.chain(self.off.iter().map(Switch::Off)).chain(overruled.map(Switch::Overruled))
    }

    /// These and `other`'s, with these thresholds where both have one.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        if other == Self::default() { self } else { other.iter().chain(self.iter()).collect() }
    }

    /// The switches of one `NAME=VALUE` in a `#> settings` line, if it is about them.
    ///
    /// A saved case outlives the executor's names, so those that it lacks are only added to `unknown`.
    pub(super) fn read(
        name: &str,
        value: &str,
        unknown: &mut Vec<String>,
    ) -> Option<Result<Self, String>> {
        let read: &dyn Fn(&str) -> Option<Result<Switch, String>> = match name {
            "off" => &|name| Some(Ok(Switch::Off(named(&Path::ALL, Path::name, name)?))),
            "overrule" => &|name| named(&Guard::ALL, Guard::name, name).map(overruled),
            _ if name.contains('.') => {
                &|value| Some(with_value(named(&Threshold::ALL, Threshold::name, name)?, value))
            }
            _ => return None,
        };
        let switches = value.split(',').filter_map(|part| {
            if part.is_empty() {
                return Some(Err(format!("something is missing in `{name}={value}`")));
            }
            let switch = read(part);
            unknown.extend(switch.is_none().then(|| format!("{name}={part}")));
            switch
        });
        Some(switches.collect())
    }
}

fn named<T: Copy>(all: &[T], name: fn(T) -> &'static str, text: &str) -> Option<T> {
    all.iter().copied().find(|&one| name(one) == text)
}

fn overruled(guard: Guard) -> Result<Switch, String> {
    let saving = savings().find(|&saving| saving == guard).map(Switch::Overruled);
    saving.ok_or_else(|| format!("`{}` is not a guard that saves time", guard.name()))
}

fn with_value(threshold: Threshold, text: &str) -> Result<Switch, String> {
    let (name, allowed) = (threshold.name(), threshold.allowed());
    let value = text.parse().ok().filter(|value| allowed.contains(value));
    value.map(|value| Switch::Threshold(threshold, value)).ok_or_else(|| {
        format!("`{name}` is from {} to {}, not `{text}`", allowed.start(), allowed.end())
    })
}

/// As the words of a `#> settings` line.
impl Display for Switches {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (mut words, mut off, mut overruled) = (Vec::new(), Vec::new(), Vec::new());
        for switch in self.iter() {
            match switch {
                Switch::Threshold(which, value) => words.push(format!("{}={value}", which.name())),
                Switch::Off(path) => off.push(path.name()),
                Switch::Overruled(guard) => overruled.push(guard.name()),
            }
        }
        let lists = [("off", off), ("overrule", overruled)].into_iter();
        let lists = lists.filter(|(_, names)| !names.is_empty());
        words.extend(lists.map(|(word, names)| format!("{word}={}", names.join(","))));
        f.write_str(&words.join(" "))
    }
}
