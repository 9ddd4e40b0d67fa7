//! Clang's `-ftime-trace`, which ends with a row for the total of each kind of slice.

use super::producer::{Claim, Producer};
use debugcaps_trace::model::{Label, Role};

pub(super) struct Clang;

impl Producer for Clang {
    fn claim(&self, label: &Label) -> Option<Claim> {
        (label.category().is_empty() && label.name().starts_with("Total ")).then_some(())?;
        Claim::given(Role::Summary, &["avg ms"])
    }
}
