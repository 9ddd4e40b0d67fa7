//! The valid configs that differ least from a refused one.

use super::config::Field::{self, *};
use super::lowering::last_schedule;
use super::rules::{MAX_FIELD, Unlogged};
use super::{Config, Family, Target};
use crate::Constraints;

const SUGGESTIONS: usize = 3;

impl Target {
    /// Up to three valid configs of the same version: those that change the fewest fields, and of
    /// those, by the smallest factors. None changes all the fields that another does. For a config
    /// that is valid, there are none.
    pub fn nearest_valid(&self, config: &Config) -> Vec<Config> {
        if Unlogged(self).allows(config) {
            return Vec::new();
        }
        let (shape, others) = config.layout();
        let mut start = *config;
        // These need no other field to change, so they are mended alone.
        for &field in others {
            let least = if field == ForceUnroll { 1 } else { field.least() };
            let is_limited = field == ScheduleVersion && self.family() != Family::NonAccel;
            let most = if is_limited { last_schedule(self) } else { MAX_FIELD };
            if !(least..=most).contains(&start.get(field)) {
                start.values[field as usize] = field.usual().unwrap_or(least);
            }
        }
        let is_out = |place: &usize| !(1..=MAX_FIELD).contains(&start.get(shape[*place]));
        let must_change: u32 = (0..shape.len()).filter(is_out).map(|place| 1 << place).sum();
        // Sets of fields are bit masks over `shape`.
        let mut found: Vec<(u32, Config)> = Vec::new();
        for changes in 0..=shape.len() as u32 {
            let mut level = Vec::new();
            for set in (0..1_u32 << shape.len()).filter(|set| set.count_ones() == changes) {
                if must_change & !set == 0 && found.iter().all(|(smaller, _)| smaller & !set != 0) {
                    let fields = (0..shape.len()).filter(|place| set >> place & 1 == 1);
                    let fields: Vec<_> = fields.map(|place| shape[place]).collect();
                    level.extend(self.best_change(start, &fields).map(|best| (set, best)));
                }
            }
            level.sort_by(|(_, (a, _)), (_, (b, _))| a.total_cmp(b));
            found.extend(level.into_iter().map(|(set, (_, config))| (set, config)));
            if found.len() >= SUGGESTIONS {
                break;
            }
        }
        found.into_iter().take(SUGGESTIONS).map(|(_, config)| config).collect()
    }

    /// The nearest valid config that changes exactly `fields`, and its distance.
    fn best_change(&self, config: Config, fields: &[Field]) -> Option<(f64, Config)> {
        let Some((&field, rest)) = fields.split_first() else {
            return Unlogged(self).allows(&config).then_some((0.0, config));
        };
        let old = config.get(field);
        let changed = usual_values(field).iter().filter(|&&new| new != old).filter_map(|&new| {
            let mut config = config;
            config.values[field as usize] = new;
            let (distance, config) = self.best_change(config, rest)?;
            Some((distance + (new as f64 / old.max(1) as f64).log2().abs(), config))
        });
        changed.min_by(|(a, _), (b, _)| a.total_cmp(b))
    }
}

/// The values that real kernels use.
fn usual_values(field: Field) -> &'static [i64] {
    match field {
        BlockSize => &[64, 128, 256],
        MPerThread | NPerThread => &[2, 4],
        MPerBlock | NPerBlock => &[16, 32, 64, 128, 256],
        MPerWave | NPerWave => &[16, 32, 64, 128],
        MnPerXdl => &[16, 32],
        Kpack => &[1, 4, 8, 16, 32],
        _ => &[2, 4, 8, 16],
    }
}
