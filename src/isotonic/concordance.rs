//! Kendall's τ-b and the concordance index, from responses that arrive in order of their score.

/// Up to this many levels, plain running totals beat a Fenwick tree.
const FLAT: usize = 16;

pub struct Concordance {
    counts: Vec<u64>,
    /// How many responses lie below each level: directly, or as a Fenwick tree.
    below: Vec<u64>,
    total: u64,
    /// Concordant less discordant pairs.
    balance: i64,
    /// Twice the pairs that differ in score.
    ordered: u64,
}

impl Concordance {
    pub fn new(levels: usize) -> Self {
        Self { counts: vec![0; levels], below: vec![0; levels + 1], total: 0, balance: 0, ordered: 0 }
    }

    pub fn clear(&mut self) {
        self.counts.fill(0);
        self.below.fill(0);
        (self.total, self.balance, self.ordered) = (0, 0, 0);
    }

    /// Adds the (level, copies) of responses that share one score, above all scores so far.
    #[inline]
    pub fn push(&mut self, tied: impl Iterator<Item = (u32, u32)> + Clone) {
        let before = self.total;
        for (level, copies) in tied.clone() {
            let lower = self.lower_than(level as usize);
            let higher = before - lower - self.counts[level as usize];
            self.balance += i64::from(copies) * (lower as i64 - higher as i64);
        }
        for (level, copies) in tied {
            self.add(level as usize, u64::from(copies));
        }
        self.ordered += 2 * before * (self.total - before);
    }

    /// [`Concordance::push`] for two levels, with one (ones, responses) for each score.
    pub fn push_binary(&mut self, scores: impl Iterator<Item = (u64, u64)>) {
        let (mut ones_before, mut before) = (self.counts[1], self.total);
        for (ones, responses) in scores {
            self.balance += (ones * before) as i64 - (responses * ones_before) as i64;
            self.ordered += 2 * before * responses;
            (ones_before, before) = (ones_before + ones, before + responses);
        }
        self.add(0, before - ones_before - self.counts[0]);
        self.add(1, ones_before - self.counts[1]);
    }

    #[inline]
    fn lower_than(&self, level: usize) -> u64 {
        if self.counts.len() <= FLAT {
            return self.below[level];
        }
        std::iter::successors(Some(level), |&at| (at > 0).then(|| at & (at - 1))).map(|at| self.below[at]).sum()
    }

    #[inline]
    fn add(&mut self, level: usize, copies: u64) {
        self.counts[level] += copies;
        self.total += copies;
        if self.counts.len() <= FLAT {
            self.below.iter_mut().enumerate().for_each(|(at, below)| *below += copies * u64::from(at > level));
        } else {
            let mut at = level + 1;
            while at < self.below.len() {
                self.below[at] += copies;
                at += at & at.wrapping_neg();
            }
        }
    }

    /// Twice the pairs that differ in response.
    fn comparable(&self) -> f64 {
        self.counts.iter().map(|count| count * (self.total - count)).sum::<u64>() as f64
    }

    /// NaN if either the responses or the scores are constant.
    pub fn tau_b(&self) -> f64 {
        2.0 * self.balance as f64 / (self.comparable() * self.ordered as f64).sqrt()
    }

    /// The chance that the higher of two responses has the higher score, ties half. AUC for 0/1 data.
    pub fn index(&self) -> f64 {
        0.5 + self.balance as f64 / self.comparable()
    }
}
