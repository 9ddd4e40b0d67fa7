//! Clang's `-ftime-trace`, which ends with a track for the total of each kind of slice.

use super::producer::{Claim, Producer};
use debugcaps_trace::model::{Label, Role};

pub(super) struct Clang;

impl Producer for Clang {
    fn name(&self) -> &'static str {
        "clang"
    }

    fn claim(&self, label: &Label) -> Option<Claim> {
        (label.category().is_empty() && label.name().starts_with("Total ")).then_some(())?;
        Claim::given(Role::Summary, &["avg ms"])
    }
}
