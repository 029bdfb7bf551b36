//! How an instance runs its program. No setting changes a result.

/// The most rounds that one batch runs.
pub const MAX_LANES: usize = 1024;

/// How an instance runs its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Whether loops may run in batches.
    pub way: Way,
    /// The lane limit. It is brought within 1 to [`MAX_LANES`].
    pub lanes: usize,
    /// When live lanes are packed together.
    pub select: Select,
    /// The kernels' vector level. One that this CPU lacks is lowered to its best.
    pub level: Level,
}

impl Default for Settings {
    fn default() -> Self {
        Self { way: Way::Batches, lanes: MAX_LANES, select: Select::Default, level: Level::best() }
    }
}

/// Whether loops may run in batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// The scalar path alone.
    Rounds,
    /// Batches wherever they pay.
    Batches,
}

named! {
    /// When live lanes are packed together.
    Select {
        Default = "default": "when fewer than a quarter are left",
        All = "all": "at every branch",
    }
}

named! {
    /// The instructions that kernels may use.
    Level {
        Baseline = "baseline": "what every CPU of the target has: SSE2 or NEON",
        Avx2 = "avx2": "256-bit vectors on x86-64",
        Avx512 = "avx512": "512-bit vectors on x86-64",
    }
}

impl Level {
    /// The highest level that this CPU has.
    pub fn best() -> Self {
        best_level()
    }

    /// Whether this CPU has the level.
    pub fn is_available(self) -> bool {
        self <= Self::best()
    }
}

#[cfg(target_arch = "x86_64")]
fn best_level() -> Level {
    use std::arch::is_x86_feature_detected as has;
    if !(has!("avx2") && has!("bmi1") && has!("bmi2") && has!("popcnt")) {
        Level::Baseline
    } else if has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
        Level::Avx512
    } else {
        Level::Avx2
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn best_level() -> Level {
    Level::Baseline
}
