//! The rules and the goals that the searches over channels share, and the run along some rules.

use super::rules::{Uses, Word, rules, uses};
use crate::board::Board;
use crate::lang::path::Path;
use crate::lang::tail::{Content, with_contents};
use crate::query::Question;
use crate::unbounded::controls::{Controls, Graph};
use crate::unbounded::search::Halt;

pub struct System<'a> {
    pub graph: Graph<'a, Uses>,
}

impl<'a> System<'a> {
    pub fn new(board: &Board<'a>) -> Result<Self, Halt> {
        Ok(System { graph: Graph::new(Controls::new(board, board.model)?, rules) })
    }

    /// The ways for a control state to be what a query looks for.
    pub fn goal(&mut self, board: &Board, query: usize, control: u32) -> Result<Vec<Uses>, Halt> {
        let Question::Reach(goal) = board.queries[query].question else { return Ok(Vec::new()) };
        Ok(self
            .graph
            .controls
            .enter(control)
            .list(goal, |case| uses(case, &Default::default()))?
            .concat())
    }

    fn state(&self, control: u32, words: &[Word]) -> Vec<i64> {
        let model = self.graph.controls.model;
        let contents = words.iter().zip(&model.queues).map(|(word, queue)| {
            word.iter()
                .map(|&message| queue.messages[message as usize].clone())
                .collect::<Content>()
        });
        with_contents(model, &self.graph.controls.values(control), &contents.collect::<Vec<_>>())
    }

    /// The run that takes these rules and then meets a query. It loses only what is in its way.
    pub fn run(
        &mut self,
        board: &Board,
        query: usize,
        mut control: u32,
        rules: impl Iterator<Item = usize>,
    ) -> Result<Option<Path>, Halt> {
        let lose = |words: &[Word], uses: &Uses| {
            let mut words = words.to_vec();
            uses.iter().try_for_each(|own| {
                own.before(&words[own.queue]).map(|it| words[own.queue] = it)
            })?;
            Some(words)
        };
        let mut words = vec![Word::new(); board.model.queues.len()];
        let mut path = Path::at(self.state(control, &words));
        for rule in rules.map(|rule| &self.graph.rules[rule]) {
            words = lose(&words, &rule.effect)
                .expect("more in a channel never keeps a rule from being taken");
            path.later.push(self.state(control, &words));
            for own in &rule.effect {
                words[own.queue].extend(&own.sent);
                words[own.queue].drain(..own.taken);
            }
            control = rule.to;
            path.push(Some(rule.action), self.state(control, &words));
        }
        let ends =
            self.goal(board, query, control)?.into_iter().filter_map(|uses| lose(&words, &uses));
        let fullest = ends.max_by_key(|words| words.iter().map(Word::len).sum::<usize>());
        path.later.push(self.state(control, &fullest.expect("the rules lead to the goal")));
        Ok(Some(path))
    }
}
