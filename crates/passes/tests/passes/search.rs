use debugcaps_passes::bisect::{Answer, Span, first_failing, needed_together};
use std::convert::Infallible;

fn answer(fails: bool) -> Result<Answer, Infallible> {
    Ok(if fails { Answer::Fails } else { Answer::Succeeds })
}

#[test]
fn the_span_holds_the_fault_and_no_point_that_could_have_been_tested() {
    let mut random = fastrand::Rng::with_seed(28);
    for _ in 0..2000 {
        let count = random.usize(1..5000);
        let fault = random.usize(1..=count);
        let start = random.usize(..count);
        let untestable = start..start + random.usize(..count) * usize::from(random.bool());
        let mut tests = 0;
        let Ok(span) = first_failing(Span { good: 0, bad: count }, |point| {
            tests += 1;
            if untestable.contains(&point) {
                Ok(Answer::CannotTest)
            } else {
                answer(point >= fault)
            }
        });
        assert!(span.good < fault && fault <= span.bad);
        assert!((span.good + 1..span.bad).all(|point| untestable.contains(&point)));
        let log = count.next_power_of_two().ilog2();
        assert!(
            tests <= if untestable.is_empty() { log } else { 2 * log + 8 },
            "{tests} of {count}"
        );
    }
}

#[test]
fn the_items_that_fail_together_are_found_in_logarithmic_time() {
    let mut random = fastrand::Rng::with_seed(29);
    for _ in 0..500 {
        let count = random.usize(1..1000);
        let size = random.usize(1..4);
        let mut guilty = random.choose_multiple(0..count, size);
        let mut tests = 0;
        let Ok(found) = needed_together(count, |chosen| {
            tests += 1;
            answer(guilty.iter().all(|item| chosen.contains(item)))
        });
        guilty.sort_by_key(|&item| std::cmp::Reverse(item));
        assert!(tests <= guilty.len() as u32 * (count.next_power_of_two().ilog2() + 1));
        assert_eq!(found, Ok(guilty));
    }
}
