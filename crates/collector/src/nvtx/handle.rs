//! What NVTX holds for a domain.

use crate::domain::Domain;

/// A domain's handle. Null is the default domain.
pub(super) type Handle = Option<&'static Domain>;
