//! The parts of the language that a young engine may lack, and which of them a case uses.

use lockstep_reference::Reference;
use lockstep_syntax::{
    ExprKind, FaultKind, ListType, LocalKind, ParamType, Program, StateKind, StmtKind, Unary,
    ViewId,
};
use serde::{Deserialize, Serialize};
use strum::{EnumMessage, EnumString, IntoStaticStr, VariantArray};

use crate::case::Case;
use crate::tree::{self, Owner};

/// A part of the language that cases can do without.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, EnumMessage, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Feature {
    /// records and lists of any kind, with their items, walks and folds
    Lists,
    /// keyed lists, with `add`, `has` and slices
    Keys,
    /// `count`, `sum`, `min` and `max` over a list
    Folds,
    /// `remove`
    Remove,
    /// lists in messages
    Rows,
    /// `while` loops
    While,
    /// views
    Views,
    /// events and views that fault
    Faults,
    /// events and views that meet their work limit
    WorkLimit,
    /// `abs`; an outside engine gets it only when asked
    Abs,
    /// `sqrt`; an outside engine gets it only when asked
    Sqrt,
    /// `xs[item]`; an outside engine gets it only when asked
    ItemIndex,
    /// `fn` and calls; an outside engine gets them only when asked
    Functions,
}

/// A set of features. By default it has them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Features(u32);

impl Default for Features {
    fn default() -> Self {
        Feature::VARIANTS.iter().copied().collect()
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        features.into_iter().fold(Self(0), Self::with)
    }
}

impl Feature {
    /// Whether a case cannot do without it.
    pub fn is_used_by(self, case: &Case) -> bool {
        let others = Features::default().without(self);
        let size = |case: &Case| (case.events.len(), case.program.views.len());
        !others.allow(&case.program)
            || !others.has(Self::WorkLimit) && {
                let mut faultless = case.clone();
                others.drop_faults(&mut faultless);
                size(&faultless) != size(case)
            }
    }

    /// The feature that this one is a part of.
    fn whole(self) -> Option<Self> {
        match self {
            Self::Keys | Self::Folds | Self::Remove | Self::Rows | Self::ItemIndex => {
                Some(Self::Lists)
            }
            Self::WorkLimit => Some(Self::Faults),
            Self::Lists | Self::While | Self::Views | Self::Faults => None,
            Self::Abs | Self::Sqrt | Self::Functions => None,
        }
    }
}

impl Features {
    /// Those of the language's first release, which every outside engine is taken to have.
    pub fn of_first_release() -> Self {
        let additions = [Feature::Abs, Feature::Sqrt, Feature::ItemIndex, Feature::Functions];
        additions.into_iter().fold(Self::default(), Self::without)
    }

    /// Whether it has the feature, and the one that this is a part of.
    pub fn has(self, feature: Feature) -> bool {
        self.0 & 1 << feature as u32 != 0 && feature.whole().is_none_or(|whole| self.has(whole))
    }

    /// With one more.
    #[must_use]
    pub fn with(self, feature: Feature) -> Self {
        Self(self.0 | 1 << feature as u32)
    }

    /// With one less.
    #[must_use]
    pub fn without(self, feature: Feature) -> Self {
        Self(self.0 & !(1 << feature as u32))
    }

    /// The features that a program's text uses.
    pub fn of(program: &Program) -> Self {
        let scopes = || Owner::all(program).map(|owner| owner.scope(program));
        let states = program.states.iter().filter_map(|state| match state.kind {
            StateKind::List(list) => Some(list),
            StateKind::Scalar(_) => None,
        });
        let locals = scopes().flat_map(|scope| scope.locals).filter_map(|local| match local.kind {
            LocalKind::List(list) => Some(list),
            LocalKind::Value(_) => None,
        });
        let mut params = scopes().flat_map(|scope| scope.params);
        let declared = [
            (Feature::Lists, !program.records.is_empty()),
            (Feature::Keys, states.chain(locals).any(|ListType { key, .. }| key.is_some())),
            (Feature::Rows, params.any(|param| matches!(param.ty, ParamType::Rows(_)))),
            (Feature::Functions, !program.functions.is_empty()),
            (Feature::Views, !program.views.is_empty()),
        ];
        let in_stmts = tree::stmts(program).into_iter().filter_map(|site| match site.stmt.kind {
            StmtKind::While(..) => Some(Feature::While),
            StmtKind::Remove(..) => Some(Feature::Remove),
            _ => None,
        });
        let in_exprs = tree::exprs(program).into_iter().filter_map(|site| match site.expr.kind {
            ExprKind::Fold(..) => Some(Feature::Folds),
            ExprKind::Unary(Unary::Abs, _) => Some(Feature::Abs),
            ExprKind::Unary(Unary::Sqrt, _) => Some(Feature::Sqrt),
            ExprKind::ItemIndex(_) => Some(Feature::ItemIndex),
            _ => None,
        });
        let declared = declared.into_iter().filter_map(|(feature, is)| is.then_some(feature));
        declared.chain(in_stmts).chain(in_exprs).collect()
    }

    /// Whether a program's text keeps to these features.
    pub fn allow(self, program: &Program) -> bool {
        self == Self::default() || {
            let used = Self::of(program);
            Feature::VARIANTS.iter().all(|&feature| !used.has(feature) || self.has(feature))
        }
    }

    /// The case without the views and events that these features rule out, if that is enough.
    pub fn conformed(self, mut case: Case) -> Option<Case> {
        if !self.has(Feature::Views) {
            case.program.views.clear();
        }
        if !self.allow(&case.program) {
            return None;
        }
        if !self.has(Feature::WorkLimit) {
            self.drop_faults(&mut case);
        }
        (!case.events.is_empty()).then_some(case)
    }

    /// The first feature that `case` uses and these lack.
    pub fn first_exceeded_by(self, case: &Case) -> Option<Feature> {
        let is_exceeded = |feature: &Feature| !self.has(*feature) && feature.is_used_by(case);
        Feature::VARIANTS.iter().copied().find(is_exceeded)
    }

    /// An event that faults leaves no effect, so the others end as they did.
    fn drop_faults(self, case: &mut Case) {
        let is_allowed = |kind| kind != FaultKind::Work && self.has(Feature::Faults);
        let mut reference = Reference::new(&case.program);
        let mut is_kept = vec![true; case.program.views.len()];
        case.events.retain(|event| {
            reference.set_limits(event.limits);
            if reference.send(&event.message).fault.is_some_and(|fault| !is_allowed(fault.kind)) {
                return false;
            }
            for (is_kept, view) in is_kept.iter_mut().zip(0..) {
                *is_kept &= reference.view(ViewId(view)).err().is_none_or(|it| is_allowed(it.kind));
            }
            true
        });
        let mut is_kept = is_kept.into_iter();
        case.program.views.retain(|_| is_kept.next() == Some(true));
    }
}
