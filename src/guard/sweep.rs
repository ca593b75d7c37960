//! Visits every state of a box, a line at a time.
//!
//! Once the enumerated variables are fixed, an inequality is just a bound on the solved one, so a
//! list of them holds on one span of that line. The bound is a quotient, and it is carried from
//! line to line with its remainder, so the loop has no division in it.

use std::ops::ControlFlow;

use super::space::{Inequality, Space, Span};
use super::state::State;

/// `quotient * divisor + remainder`, for the divisor of the bound that it belongs to.
#[derive(Clone, Copy)]
struct Divided {
    quotient: i128,
    remainder: i128,
}

impl Divided {
    fn new(value: i128, divisor: i128) -> Self {
        Self { quotient: value.div_euclid(divisor), remainder: value.rem_euclid(divisor) }
    }
}

/// `coefficient * w <= slack`, where the slack depends on the line.
struct Bound {
    coefficient_sign: std::cmp::Ordering,
    divisor: i128,
    slack: Divided,
    /// How the slack changes when that variable goes up by one and those before it start over.
    steps: Vec<Divided>,
}

impl Bound {
    fn new(inequality: &Inequality, space: &Space) -> Self {
        let divisor = inequality.solved.abs().max(1);
        let (mut slack, mut restart) = (-inequality.constant, 0);
        let mut terms = inequality.terms.iter().peekable();
        let mut steps = Vec::with_capacity(space.enumerated.len());
        for (position, variable) in space.enumerated.iter().enumerate() {
            let Span { low, high } = variable.range;
            let coefficient = terms.next_if(|term| term.0 == position).map_or(0, |term| term.1);
            slack -= coefficient * low;
            // A variable with one value never steps, and its coefficient may be of any size.
            steps.push(Divided::new(if low < high { restart - coefficient } else { 0 }, divisor));
            restart += coefficient * (high - low);
        }
        Self {
            coefficient_sign: inequality.solved.cmp(&0),
            divisor,
            slack: Divided::new(slack, divisor),
            steps,
        }
    }

    fn narrow(&self, span: &mut Span) {
        use std::cmp::Ordering::{Equal, Greater, Less};
        let quotient = self.slack.quotient;
        match self.coefficient_sign {
            Greater => span.high = span.high.min(quotient),
            Less => span.low = span.low.max(-quotient),
            Equal if quotient < 0 => *span = Span { low: i128::MAX, high: i128::MIN },
            Equal => {}
        }
    }

    fn step(&mut self, position: usize) {
        let Some(step) = self.steps.get(position) else { return };
        let excess = self.slack.remainder - (self.divisor - step.remainder);
        let carries = excess >= 0;
        self.slack.remainder = if carries { excess } else { excess + self.divisor };
        self.slack.quotient += step.quotient + i128::from(carries);
    }
}

/// The states that differ only in the solved variable.
pub(super) struct Line<'s> {
    space: &'s Space,
    values: Vec<i128>,
}

impl Line<'_> {
    /// Moves to the next line, and says which variable went up. `None` after the last.
    fn advance(&mut self) -> Option<usize> {
        for (position, (value, variable)) in
            self.values.iter_mut().zip(&self.space.enumerated).enumerate()
        {
            if *value < variable.range.high {
                *value += 1;
                return Some(position);
            }
            *value = variable.range.low;
        }
        None
    }
}

/// Calls `visit` for each line, with the span of it on which each list holds.
pub(super) fn sweep<const LISTS: usize>(
    space: &Space,
    lists: [&[Inequality]; LISTS],
    mut visit: impl FnMut(&Line<'_>, [Span; LISTS]) -> ControlFlow<()>,
) {
    let mut bounds = lists.map(|list| {
        list.iter().map(|inequality| Bound::new(inequality, space)).collect::<Vec<_>>()
    });
    let mut line = Line {
        space,
        values: space.enumerated.iter().map(|variable| variable.range.low).collect(),
    };
    loop {
        let mut spans = [space.solved.range; LISTS];
        for (span, list) in spans.iter_mut().zip(&bounds) {
            list.iter().for_each(|bound| bound.narrow(span));
        }
        let ControlFlow::Continue(()) = visit(&line, spans) else { return };
        let Some(position) = line.advance() else { return };
        bounds.iter_mut().flatten().for_each(|bound| bound.step(position));
    }
}

/// A number of states, and the first of them.
#[derive(Default)]
pub(super) struct Tally {
    pub count: i128,
    pub first: Option<State>,
}

impl Tally {
    /// Adds the states of `line` that are `within` one span and `outside` another.
    pub fn add(&mut self, line: &Line<'_>, within: Span, outside: Span) {
        let shared = within.and(outside);
        let count = within.len() - shared.len();
        if count > 0 && self.first.is_none() {
            let starts_outside = shared.len() == 0 || within.low < shared.low;
            self.first = Some(
                line.space
                    .state(&line.values, if starts_outside { within.low } else { shared.high + 1 }),
            );
        }
        self.count += count;
    }
}
