//! Named paths: the optional ways through the executor, each declared once in `table`.
//!
//! | Row | Gives |
//! |---|---|
//! | a path | a [`Path`], which can be off without changing any result, and a [`Mark`](super::Mark) of the same name |
//! | `+ guard` | a precondition without which the path is wrong. Forcing it is the [`Bug`](super::Bug) of the same name |
//! | `+ saving` | a precondition that only saves time. Forcing it overrules a cost decision, and changes no result |
//! | `+ bug` | a mistake within the path that is no guard |
//! | `marks`, `bugs` | those of code that cannot be switched off |
//!
//! The code of a path begins with [`Decide::takes`].

use super::{Guard, Path, Probe};

macro_rules! declare {
    (planner { $($planner:tt)* } running { $($running:tt)* } marks $marks:tt bugs $bugs:tt) => {
        declare!(@count $($planner)*);
        declare!(@all { $($planner)* $($running)* } $marks $bugs);
    };
    (@count $($path:ident = $name:literal: $about:literal; $(+ $kind:ident $row:ident = $row_name:literal: $row_about:literal;)*)*) => {
        const PLANNER_PATHS: usize = [$($name),*].len();
    };
    // Macros cannot look two tokens ahead, so each path's rows are first sorted by their kind.
    (@all { $($path:ident = $name:literal: $about:literal; $(+ $kind:ident $row:ident = $row_name:literal: $row_about:literal;)*)* } $marks:tt $bugs:tt) => {
        declare!(@sorted { $($path = $name: $about; [$($kind $row = $row_name: $row_about;)*])* } $marks $bugs);
    };
    (@sorted {$(
        $path:ident = $name:literal: $about:literal; [
            $(guard $guard:ident = $guard_name:literal: $guard_about:literal;)*
            $(saving $saving:ident = $saving_name:literal: $saving_about:literal;)*
            $(bug $own:ident = $own_name:literal: $own_about:literal;)*
        ]
    )*}
    { $($mark:ident = $mark_name:literal: $mark_about:literal;)* }
    { $($bug:ident = $bug_name:literal: $bug_about:literal;)* }) => {
        named! {
            /// An optional way through the executor. With any set of them off, results are the same.
            Path { $($path = $name: $about,)* }
        }

        named! {
            /// Something that the executor has done. A harness counts them, to show that its cases
            /// meant something. Each [`Path`] has one.
            Mark { $($path = $name: $about,)* $($mark = $mark_name: $mark_about,)* }
        }

        named! {
            /// A precondition of a [`Path`].
            Guard {$(
                $($guard = $guard_name: $guard_about,)*
                $($saving = $saving_name: $saving_about,)*
            )*}
        }

        named! {
            /// A mistake that the executor can be made to make.
            Bug {
                $(
                    $($guard = $guard_name: concat!("`", $name, "` does not ask whether ", $guard_about),)*
                    $($own = $own_name: $own_about,)*
                )*
                $($bug = $bug_name: $bug_about,)*
            }
        }

        impl Path {
            /// The mark of having taken it.
            #[inline(always)]
            pub fn mark(self) -> Mark {
                match self { $(Self::$path => Mark::$path,)* }
            }

            /// Whether it is taken at load, and not as events run.
            pub fn is_in_planner(self) -> bool {
                (self as usize) < PLANNER_PATHS
            }
        }

        impl Mark {
            /// The path that it is the mark of, if that can be switched off.
            pub fn path(self) -> Option<Path> {
                Path::ALL.get(self as usize).copied()
            }
        }

        impl Guard {
            /// The path that it guards.
            #[inline(always)]
            pub fn path(self) -> Path {
                match self { $($(Self::$guard => Path::$path,)* $(Self::$saving => Path::$path,)*)* }
            }

            /// The bug of forcing it; `None` if it only saves time.
            #[inline(always)]
            pub fn bug(self) -> Option<Bug> {
                match self { $($(Self::$guard => Some(Bug::$guard),)* $(Self::$saving => None,)*)* }
            }
        }

        impl Bug {
            /// The path that it sits in, if it sits in one. With that path off it has no effect.
            pub fn path(self) -> Option<Path> {
                match self {
                    $($(Self::$guard => Some(Path::$path),)* $(Self::$own => Some(Path::$path),)*)*
                    $(Self::$bug => None,)*
                }
            }
        }
    };
}

pub(super) use declare;

/// A set of paths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Paths(u128);

const _: () = assert!(Path::ALL.len() <= u128::BITS as usize);

impl Paths {
    /// No path.
    pub const NONE: Self = Self(0);

    /// Whether it has the path.
    #[inline(always)]
    pub fn contains(self, path: Path) -> bool {
        self.0 >> path as u32 & 1 == 1
    }

    /// Whether it has no path.
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// Itself and one more path.
    #[must_use]
    pub fn with(self, path: Path) -> Self {
        Self(self.0 | 1 << path as u32)
    }

    /// Itself but for one path.
    #[must_use]
    pub fn without(self, path: Path) -> Self {
        Self(self.0 & !(1 << path as u32))
    }

    /// The paths of either set.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Its paths, in order.
    pub fn iter(self) -> impl Iterator<Item = Path> + Clone {
        let mut left = self.0;
        std::iter::from_fn(move || {
            let path = Path::ALL.get(left.trailing_zeros() as usize).copied();
            left &= left.wrapping_sub(1);
            path
        })
    }
}

impl FromIterator<Path> for Paths {
    fn from_iter<I: IntoIterator<Item = Path>>(paths: I) -> Self {
        paths.into_iter().fold(Self::NONE, Self::with)
    }
}

/// The probe that only switches paths off, to avoid a bug until it is fixed or to measure a path.
/// Give it to both the load and the instance, since each takes some of the paths.
///
/// ```
/// use lockstep_executor::syntax::{InputId, Message, parse};
/// use lockstep_executor::{Instance, Loaded, Off, Path, Settings};
///
/// let program = parse("state n = 0; input go = message; on go { for i in 0 .. 99 { n = n + i } }")?;
/// let mut off = Off([Path::HandOn, Path::SumExact].into_iter().collect());
/// let loaded = Loaded::with_probe(&program, &mut off);
/// let mut instance = Instance::with_probe(&loaded, Settings::default(), off);
/// assert_eq!(instance.send(&Message { input: InputId(0), fields: vec![] }).batched, 99);
/// # Ok::<(), lockstep_executor::syntax::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Off(pub Paths);

impl Probe for Off {
    const WATCHES: bool = false;

    #[inline(always)]
    fn is_off(&self, path: Path) -> bool {
        self.0.contains(path)
    }
}

/// How the executor asks a probe about a path. With [`Plain`](super::Plain), it is the `&&` of the guards.
pub(crate) trait Decide: Probe {
    /// Whether a path is on, and each of its guards holds or is forced.
    #[inline(always)]
    fn allows<const N: usize>(&mut self, path: Path, guards: [(Guard, bool); N]) -> bool {
        if self.is_off(path) {
            return false;
        }
        let (mut refusals, mut refuser) = (0, None);
        for (guard, holds) in guards {
            debug_assert_eq!(guard.path(), path);
            if !holds && !self.forces(guard) {
                (refusals, refuser) = (refusals + 1, Some(guard));
            }
        }
        if let (1, Some(guard)) = (refusals, refuser) {
            self.refused(guard);
        }
        refusals == 0
    }

    /// As [`Self::allows`], for a caller that then takes the path.
    #[inline(always)]
    fn takes<const N: usize>(&mut self, path: Path, guards: [(Guard, bool); N]) -> bool {
        let is_taken = self.allows(path, guards);
        if is_taken {
            self.mark(path.mark());
        }
        is_taken
    }

    /// Whether a guard that is asked by itself holds or is forced, and its path is on.
    #[inline(always)]
    fn passes(&mut self, guard: Guard, holds: bool) -> bool {
        self.allows(guard.path(), [(guard, holds)])
    }
}

impl<P: Probe> Decide for P {}
