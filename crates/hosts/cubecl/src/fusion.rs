//! The operations that burn runs as one block, whose kernels are launched inside its slice.

use crate::launches::{CATEGORY, OPERATIONS};
use burn_fusion::observer::{BlockOperations, FusionObservation, FusionObserver};
use burn_ir::OperationIr;
use debugcaps::backend::{self, Site};
use debugcaps::{Range, gpu};
use std::cell::Cell;
use std::fmt::{self, Debug, Write};
use std::sync::Arc;

thread_local!(static BLOCK: Cell<Option<Range>> = const { Cell::new(None) });

pub(crate) fn observe() -> FusionObservation {
    FusionObservation::new(Arc::new(Blocks))
}

struct Blocks;

impl FusionObserver for Blocks {
    fn registered(&self, _: &OperationIr) {}

    fn block_starts(&self, block: BlockOperations<'_>) {
        static SITE: Site = Site::new(CATEGORY, "block", &[]);
        let operations = block.iter().filter_map(name_of).collect::<Vec<_>>().join(" + ");
        if !operations.is_empty() && gpu::SWITCHES.marks() {
            let _ =
                BLOCK.try_with(|it| it.set(Some(backend::range(&SITE, Some(&operations), &[]))));
            let _ = OPERATIONS.try_with(|it| it.replace(Some(operations)));
        }
    }

    fn block_ran(&self) {
        let _ = (BLOCK.try_with(Cell::take), OPERATIONS.try_with(|it| it.take()));
    }
}

/// `None` for what only keeps books.
fn name_of(operation: &OperationIr) -> Option<String> {
    use OperationIr::*;
    let variant: &dyn Debug = match operation {
        BaseFloat(it) | BaseInt(it) | BaseBool(it) => it,
        NumericFloat(_, it) | NumericInt(_, it) => it,
        Float(_, it) => it,
        Int(it) => it,
        Bool(it) => it,
        Module(it) => it,
        Activation(it) => it,
        Distributed(it) => it,
        Custom(it) => return Some(it.id.to_string()),
        Init(_) | Drop(_) => return None,
    };
    let mut name = FirstWord(String::new());
    let _ = write!(name, "{variant:?}");
    Some(name.0)
}

/// Stops `Debug` after a variant's name, which burn offers in no other way.
struct FirstWord(String);

impl Write for FirstWord {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.extend(text.chars().take_while(|letter| letter.is_alphanumeric()));
        Err(fmt::Error)
    }
}
