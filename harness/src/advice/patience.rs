//! When a question has had enough rounds.

use super::answers::Answers;
use super::claims;
use super::duel::Duel;
use super::queues::{self, Pick};
use super::work::Work;
use crate::analysis::Rule;
use crate::result::{Group, RunResult, Topic};

/// A clear answer takes no more than these.
const USUAL_ROUNDS: usize = 12;
/// A claim that these do not settle lies on its threshold, and changes no advice.
const MOST_ROUNDS_FOR_A_CLAIM: usize = 30;

/// Whether more rounds of this subject could still change the advice, and are worth their time.
pub fn wants_rounds(result: &RunResult, group: &Group, subject: usize) -> bool {
    let Some(answers) = Answers::of(result) else {
        return false;
    };
    let fewest = Rule::fewest_rounds(group.present().count());
    if group.figures(subject).count() < fewest || has_one_to_meet(group, subject, fewest) {
        return true;
    }
    let overtime = group.rounds.iter().skip(USUAL_ROUNDS).map(|it| it.took_s);
    let has_time = overtime.sum::<f64>() < answers.inquiry.overtime_s;
    let wants = |duel: &Duel| {
        let [first, second] = duel.sides;
        let is_here = std::ptr::eq(duel.group, group) && duel.sides.contains(&subject);
        // A subject that is far slower has rounds of its own, and never meets the others.
        let can_meet = group.pairs(first, second).count() >= fewest / 2;
        is_here && has_time && can_meet
    };
    let mut topics = Vec::from_iter(answers.inquiry.questions.iter().filter_map(|question| {
        let is_its = question.subject == group.subjects[subject].subject
            && answers
                .group(question)
                .is_some_and(|it| std::ptr::eq(it, group));
        is_its.then_some(&question.topic)
    }));
    topics.dedup();
    topics.into_iter().any(|topic| match topic {
        Topic::Service => has_doubts(&answers, Work::Service, &wants),
        Topic::Sockets => has_doubts(&answers, Work::Sockets, &wants),
        Topic::Files => has_doubts(&answers, Work::Files, &wants),
        Topic::Capability { .. } => answers.about(topic.clone()).doubts().into_iter().any(wants),
        Topic::Claim(name) => (answers.about(topic.clone()).duels()).any(|duel| {
            let evidence = &duel.main().evidence;
            group.rounds.len() < MOST_ROUNDS_FOR_A_CLAIM
                && claims::is_open(*name, evidence)
                && wants(duel)
        }),
        // These are prices, for which the interval is the answer.
        Topic::FallbackSockets | Topic::Embedding | Topic::OpCost { .. } => false,
    })
}

/// A latecomer must share rounds with whichever queue holds the place. One that is far slower gets
/// rounds of its own instead, so the wait is bounded.
fn has_one_to_meet(group: &Group, subject: usize, fewest: usize) -> bool {
    let is_late =
        |it: usize| group.rounds[0].of(it).is_none() && group.figures(it).count() < 3 * fewest;
    let is_unmet = |other| {
        (is_late(subject) || is_late(other)) && group.pairs(subject, other).count() < fewest
    };
    group.present().any(is_unmet)
}

/// Of the choice of queue, or of a load at which another would be better.
fn has_doubts(answers: &Answers, work: Work, wants: &dyn Fn(&Duel) -> bool) -> bool {
    let Pick::Measured(ladder) = queues::pick(answers, work) else {
        return false;
    };
    let is_close = |duel: &Duel| duel.may_lead() && duel.doubt().is_some() && wants(duel);
    (ladder.rungs.iter()).any(|rung| rung.finding.doubts().into_iter().any(wants))
        || (ladder.loads(answers).iter()).any(|load| load.rivals.iter().any(is_close))
}
