//! Fisher's exact test, one-sided, using only the operations that IEEE 754 rounds exactly, so that
//! every platform gets the same bits.

use super::attempts::Attempts;

/// Terms this far below the largest are left out.
const NEGLIGIBLE: f64 = 1e-300;
/// What those terms could add up to. No smaller p is ever reported.
const SMALLEST_P: f64 = 1e-290;

/// The chance that at least this many of all the failures would fall to the baseline, if the two
/// defenses were equally good. Rounded to 12 digits, so that 1/20 meets a bound of 0.05.
pub(crate) fn p_value(baseline: Attempts, candidate: Attempts) -> f64 {
    let (ours, theirs) = (baseline.measured(), candidate.measured());
    let failures = baseline.failed + candidate.failed;
    let (fewest, most) = (failures.saturating_sub(theirs), failures.min(ours));
    // The hypergeometric P(k + 1) / P(k).
    let ratio = |k: u64| {
        ((ours - k) as f64 * (failures - k) as f64)
            / ((k + 1) as f64 * (theirs + k + 1 - failures) as f64)
    };

    // Working outwards from the likeliest count, no term exceeds 1 and the loops end early.
    let likeliest =
        (u128::from(ours + 1) * u128::from(failures + 1) / u128::from(ours + theirs + 2)) as u64;
    let upwards = (likeliest..most).scan(1.0, |term, k| {
        *term *= ratio(k);
        (*term > NEGLIGIBLE).then_some((k + 1, *term))
    });
    let downwards = (fewest..likeliest).rev().scan(1.0, |term, k| {
        *term /= ratio(k);
        (*term > NEGLIGIBLE).then_some((k, *term))
    });

    let (mut tail, mut total) = (0.0, 0.0);
    for (k, term) in [(likeliest, 1.0)].into_iter().chain(upwards).chain(downwards) {
        total += term;
        if k >= baseline.failed {
            tail += term;
        }
    }
    let rounded: f64 = format!("{:.11e}", tail / total).parse().unwrap_or(1.0);
    rounded.max(SMALLEST_P)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attempts(failed: u64, passed: u64) -> Attempts {
        Attempts { failed, passed, skipped: 0, unmeasured: 7 }
    }

    fn choose(n: u64, k: u64) -> u128 {
        if k > n {
            0
        } else {
            (0..k).fold(1, |ways, i| ways * u128::from(n - i) / u128::from(i + 1))
        }
    }

    #[test]
    fn every_small_table_matches_exact_arithmetic() {
        for table in 0..9_u64.pow(4) {
            let [a, b, c, d] = [1, 9, 81, 729].map(|place| table / place % 9);
            let tail: u128 = (a..=a + c).map(|k| choose(a + b, k) * choose(c + d, a + c - k)).sum();
            let exact = tail as f64 / choose(a + b + c + d, a + c) as f64;
            let computed = p_value(attempts(a, b), attempts(c, d));
            assert!(
                (computed - exact).abs() <= exact * 1e-11,
                "{a} {b} {c} {d}: {computed} for {exact}"
            );
        }
    }

    #[test]
    fn three_against_three_is_exactly_one_in_twenty() {
        assert_eq!(p_value(attempts(3, 0), attempts(0, 3)), 0.05);
    }

    #[test]
    fn huge_tables_neither_overflow_nor_reach_zero() {
        assert_eq!(p_value(attempts(250_000_000, 0), attempts(0, 250_000_000)), SMALLEST_P);
        let even = p_value(attempts(250_000_000, 250_000_000), attempts(250_000_000, 250_000_000));
        assert!((0.5..0.5001).contains(&even), "{even}");
    }
}
