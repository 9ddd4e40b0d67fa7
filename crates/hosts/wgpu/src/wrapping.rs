//! Timestamps may have as few as 36 valid bits, and wgpu does not say how many.

use std::ops::Range;

const FEWEST_BITS: u32 = 36;

/// Carries on past the counter's end, if it wrapped among passes that lie within `most_ticks` of each
/// other. Zero stands for a timestamp that the driver left out.
pub(crate) fn unwrap(passes: &mut [Range<u64>], most_ticks: u64) {
    let stamps = passes.iter().flat_map(|pass| [pass.start, pass.end]).filter(|&stamp| stamp > 0);
    let Some((least, most)) = stamps.clone().min().zip(stamps.max()) else { return };
    let Some(turn) = most.checked_next_power_of_two() else { return };
    if turn < 1 << FEWEST_BITS || most - least <= most_ticks.max(turn / 2) {
        return;
    }
    for stamp in passes.iter_mut().flat_map(|pass| [&mut pass.start, &mut pass.end]) {
        if (1..turn / 2).contains(stamp) {
            *stamp += turn;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_on_both_sides_of_a_wrap_keep_their_distances() {
        for turn in [1 << 36, 1 << 48] {
            let mut passes = [turn - 90..turn - 50, turn - 20..10, 0..0, 30..70];
            unwrap(&mut passes, 1000);
            assert_eq!(
                passes,
                [turn - 90..turn - 50, turn - 20..turn + 10, 0..0, turn + 30..turn + 70]
            );
        }
    }

    #[test]
    fn a_long_submission_on_a_young_clock_is_no_wrap() {
        let passes = [5..10, 1 << 40..(1 << 41) - 5];
        let mut unwrapped = passes.clone();
        unwrap(&mut unwrapped, 1 << 41);
        assert_eq!(unwrapped, passes);
    }
}
