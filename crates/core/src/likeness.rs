//! Which names were probably meant.
//!
//! `strsim` has this distance, but would add a fifth to the build time of a library that is off.

/// The three or fewer `names` most like `wanted`, best first, for a "did you mean".
pub fn nearest<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    nearest_of(wanted, &mut names.into_iter())
}

fn nearest_of<'a>(wanted: &str, names: &mut dyn Iterator<Item = &'a str>) -> Vec<&'a str> {
    let wanted = letters(wanted);
    let (mut best, mut distances) = (Vec::new(), [f64::INFINITY; 3]);
    for name in names {
        let other = letters(name);
        let distance = slips(&wanted, &other) as f64 / wanted.len().max(other.len()).max(1) as f64;
        let mut place = 0;
        while place < best.len() && (distances[place], best[place]) < (distance, name) {
            place += 1;
        }
        if place < 3 && best.get(place) != Some(&name) {
            best.insert(place, name);
            best.truncate(3);
            distances.copy_within(place..2, place + 1);
            distances[place] = distance;
        }
    }
    best
}

/// Comparing is quadratic in length, and the start of a name is enough to rank it.
fn letters(name: &str) -> Vec<char> {
    debugcaps_trace::start_of(name, 200).to_lowercase().chars().collect()
}

/// How many letters must be added, removed, changed or swapped with the next to make `a` into `b`.
fn slips(a: &[char], b: &[char]) -> usize {
    let width = b.len() + 1;
    let mut costs = vec![0; (a.len() + 1) * width];
    for at in 0..costs.len() {
        let (i, j) = (at / width, at % width);
        costs[at] = i.max(j);
        if i > 0 && j > 0 {
            let changed = costs[at - width - 1] + usize::from(a[i - 1] != b[j - 1]);
            costs[at] = changed.min(costs[at - 1] + 1).min(costs[at - width] + 1);
        }
        if i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] {
            costs[at] = costs[at].min(costs[at - 2 * width - 2] + 1);
        }
    }
    costs[costs.len() - 1]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_ranked_as_strsim_would_rank_them() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = || -> String {
            (0..random.usize(1..7)).map(|_| random.choice(['a', 'b', 'c', 'é']).unwrap()).collect()
        };
        for _ in 0..500 {
            let (wanted, names) = (word(), [(); 8].map(|()| word()));
            let distance = |name: &str| {
                let longer = name.chars().count().max(wanted.chars().count());
                strsim::osa_distance(&wanted, name) as f64 / longer as f64
            };
            let mut ranked: Vec<_> = names.iter().map(String::as_str).collect();
            ranked.sort_by(|a, b| distance(a).total_cmp(&distance(b)).then(a.cmp(b)));
            ranked.dedup();
            ranked.truncate(3);
            assert_eq!(nearest(&wanted.to_uppercase(), names.iter().map(String::as_str)), ranked);
        }
    }
}
