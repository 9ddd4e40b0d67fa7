//! How to rebuild with a feature that is off.
//!
//! Cargo's `--features` reaches only the package itself and its direct dependencies. So a hint names
//! the package that the user is likeliest to depend on, and says what to do if she does not.

use super::about::{About, FACADE};
use super::registry::{self, Registration};

/// Says that features of your crate turn on the features of `debugcaps` with the same names.
///
/// ```
/// debugcaps::forward_features!("gpu-debug");
/// ```
///
/// The rebuild hints of that backend's own variables, such as `OV_GPU_LIST_LAYERS`, then name your
/// crate, since your users may not depend on `debugcaps` themselves. For a feature with another name,
/// write `forward_features!("debug" => "gpu-debug")`. `package("name")` may follow that, as in
/// [`switch!`](crate::switch).
#[macro_export]
macro_rules! forward_features {
    ($($feature:literal),+ $(,)?) => {$(
        $crate::forward_features!($feature => $feature);
    )+};
    ($feature:literal => $ours:literal) => {
        $crate::__submit!($crate::__private::Registration::Forwarded {
            package: $crate::__private::option_env!("CARGO_PKG_NAME"),
            feature: $feature,
            turns_on: $ours,
        });
    };
    ($feature:literal => $ours:literal, package($package:expr)) => {
        $crate::__submit!($crate::__private::Registration::Forwarded {
            package: $crate::__private::Some($package),
            feature: $feature,
            turns_on: $ours,
        });
    };
}

impl About {
    /// As `--features` takes it.
    pub(super) fn feature_path(&self) -> String {
        let (package, feature) = nearest_feature(self.package, self.feature);
        format!("{package}/{feature}")
    }

    pub(super) fn rebuild_hint(&self) -> String {
        self.rebuild_hint_for(self.variable)
    }

    pub(super) fn rebuild_hint_for(&self, variable: &str) -> String {
        format!("{variable} is set, but {}", how_to_rebuild(self.package, self.feature))
    }
}

pub(crate) fn how_to_rebuild(package: &'static str, feature: &'static str) -> String {
    let (package, feature) = nearest_feature(package, feature);
    format!(
        "`{package}` was built without its `{feature}` feature. Rebuild with \
         `--features {package}/{feature}`. If only another crate depends on it, first add it to your \
         own dependencies, from the source that `cargo tree -i {package}` shows"
    )
}

/// The package and the feature of it that turn on `wanted`.
fn nearest_feature(declarer: &'static str, wanted: &'static str) -> (&'static str, &'static str) {
    let forwarders = registry::registrations().filter_map(|registration| match *registration {
        Registration::Forwarded { package, feature, turns_on } if turns_on == wanted => {
            Some((package?, feature))
        }
        _ => None,
    });
    // The least, since the linker's order is not stable.
    forwarders.filter(|_| declarer == FACADE).min().unwrap_or((declarer, wanted))
}
