//! What is kept of a model from one inference to the next.

use super::common::lock;
use super::log::Log;
use super::names::{Graph, Namer};
use super::profile::Profile;
use super::slices::Slices;
use crate::switches::Switches;
use debugcaps_core::backend;
use rustc_hash::FxHashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, Once, Weak};

pub(super) struct Model {
    pub(super) switches: &'static Switches<true>,
    pub(super) name: String,
    /// Counted from 1 over the process, as upstream's network ids are.
    pub(super) number: u64,
    iterations: AtomicU64,
    pub(super) graph: Mutex<Option<Graph>>,
    pub(super) is_listed: AtomicBool,
    /// Whether a float has been scanned in any inference.
    pub(super) has_scanned: AtomicBool,
    /// The layers and ports that a message has named. Each is named once.
    pub(super) mentioned: Mutex<FxHashSet<String>>,
    profile: Mutex<Option<Profile>>,
    /// The buffers of inferences that have ended, so that the next allocates nothing.
    pub(super) spare: Mutex<Vec<Scratch>>,
}

/// The models with a profile. One in a static is never dropped, so its file is written at exit.
static PROFILED: Mutex<Vec<Weak<Model>>> = Mutex::new(Vec::new());

impl Model {
    pub(super) fn new(
        switches: &'static Switches<true>,
        name: &dyn std::fmt::Display,
    ) -> Arc<Self> {
        static NETWORKS: AtomicU64 = AtomicU64::new(1);
        switches.init();
        switches.ask_for_refinements();
        Arc::new(Self {
            switches,
            name: name.to_string(),
            number: NETWORKS.fetch_add(1, Relaxed),
            iterations: AtomicU64::new(0),
            graph: Mutex::default(),
            is_listed: AtomicBool::new(false),
            has_scanned: AtomicBool::new(false),
            mentioned: Mutex::default(),
            profile: Mutex::default(),
            spare: Mutex::default(),
        })
    }

    #[inline(always)]
    pub(super) fn next_iteration(&self) -> u64 {
        self.iterations.fetch_add(1, Relaxed)
    }

    pub(super) fn log(&self) -> Log {
        Log::of(self.switches)
    }

    /// Begins a profile in the folder that the switch names now, unless one is under way there.
    pub(super) fn start_profile(self: &Arc<Self>) {
        static HOOKED: Once = Once::new();
        let folder = self.switches.profile_path.get();
        let mut profile = lock(&self.profile);
        if profile.as_ref().is_some_and(|profile| profile.folder == folder) {
            return;
        }
        let earlier = profile.replace(Profile::new(folder));
        drop(profile);
        match earlier {
            Some(earlier) => earlier.write(self.number, &self.log()),
            None => {
                let mut profiled = lock(&PROFILED);
                profiled.retain(|model| model.strong_count() > 0);
                profiled.push(Arc::downgrade(self));
            }
        }
        HOOKED.call_once(|| {
            backend::at_exit(|| {
                let profiled = std::mem::take(&mut *lock(&PROFILED));
                profiled.iter().filter_map(Weak::upgrade).for_each(|model| model.write_profile());
            });
        });
    }

    pub(super) fn with_profile(&self, update: impl FnOnce(&mut Profile)) {
        lock(&self.profile).as_mut().map(update);
    }

    fn write_profile(&self) {
        let profile = lock(&self.profile).take();
        if let Some(profile) = profile {
            profile.write(self.number, &self.log());
        }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.write_profile();
    }
}

#[derive(Default)]
pub(super) struct Scratch {
    pub(super) namer: Namer,
    pub(super) slices: Slices,
}
