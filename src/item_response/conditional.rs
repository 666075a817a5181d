//! The Rasch model given each respondent's total, which leaves their ability out (Andersen, 1972).

use crate::linalg::dot;
use crate::runtime::Work;

/// Respondents who answered the same items.
pub struct Booklet {
    pub items: Vec<usize>,
    /// How many have each total, from 0.
    pub totals: Vec<f64>,
}

/// Each item's expected number right, and last the sum of the log symmetric functions of the respondents' totals.
///
/// Those functions are the distribution of a sum of independent coins, whose recursion is stable and
/// gives its own derivatives when run backwards.
pub fn expected_right(difficulties: &[f64], booklets: &[Booklet], work: &Work) -> Vec<f64> {
    let chances: Vec<[f64; 2]> =
        difficulties.iter().map(|b| [1.0 / (1.0 + (-b).exp()), 1.0 / (1.0 + b.exp())]).collect();
    let add = |task: usize, prefixes: &mut Vec<f64>, out: &mut [f64]| {
        let (Booklet { items, totals }, first) = (&booklets[task], |level: usize| level * (level + 1) / 2);
        prefixes.clear();
        prefixes.resize(first(items.len() + 1), 0.0);
        prefixes[0] = 1.0;
        for (level, &item) in items.iter().enumerate() {
            let ([wrong, right], (before, after)) = (chances[item], prefixes[first(level)..].split_at_mut(level + 1));
            after.iter_mut().zip(&*before).for_each(|(after, before)| *after = wrong * before);
            after[1..].iter_mut().zip(&*before).for_each(|(after, before)| *after += right * before);
        }
        let present = || totals.iter().zip(&prefixes[first(items.len())..]);
        let all_wrong: f64 = items.iter().map(|&item| chances[item][0].ln()).sum();
        out[chances.len()] += present()
            .filter(|pair| *pair.0 > 0.0)
            .map(|(count, chance)| count * (chance.ln() - all_wrong))
            .sum::<f64>();
        let mut ratios: Vec<f64> =
            present().map(|(&count, chance)| if count > 0.0 { count / chance } else { 0.0 }).collect();
        for (level, &item) in items.iter().enumerate().rev() {
            let [wrong, right] = chances[item];
            out[item] += right * dot(&prefixes[first(level)..][..=level], &ratios[1..][..=level]);
            (0..=level).for_each(|at| ratios[at] = wrong * ratios[at] + right * ratios[at + 1]);
        }
    };
    let cost = booklets.iter().map(|own| 3 * own.items.len().pow(2)).sum();
    work.accumulate((booklets.len(), cost), chances.len() + 1, Vec::new, add).to_vec()
}
