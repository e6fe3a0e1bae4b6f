//! Which cases a check runs, in which order, and what it keeps of each.

use std::collections::BTreeSet;
use std::time::Duration;

use crudline::{Handler, Op, RequestKey, Resource};
use tokio::time::{Instant, sleep};

use super::blind_spot::BlindSpot;
use super::fault::{Fault, Injection, Stage, WRITES};
use super::ledger::Role;
use super::note::Note;
use super::problem::{self, Problem};
use super::questions::Question;
use super::session::{LearntStage, Session, Stop};
use super::trace::Mark;
use super::{Finding, Report};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Case {
    LifeCycle,
    Restart,
    Strangers,
    Renewal,
    Recovery,
    Fault(Injection),
    Question(Question),
}

impl Case {
    fn name(self) -> String {
        match self {
            Self::LifeCycle => "life-cycle".to_owned(),
            Self::Restart => "restart".to_owned(),
            Self::Strangers => "strangers".to_owned(),
            Self::Renewal => Stage::Renew.to_string(),
            Self::Recovery => Stage::Recover.to_string(),
            Self::Fault(injection) => injection.to_string(),
            Self::Question(question) => question.name(),
        }
    }

    /// The operation that it is about. The first cases are about them all.
    fn op(self) -> Option<Op> {
        match self {
            Self::LifeCycle | Self::Restart | Self::Strangers | Self::Renewal => None,
            Self::Recovery => Some(Op::Create),
            Self::Fault(injection) => Some(injection.stage.op()),
            Self::Question(question) => Some(question.op()),
        }
    }
}

/// How far a check has got.
#[derive(Default)]
struct CheckState {
    /// The operations that have a finding. Their other cases would mostly repeat it.
    settled_ops: BTreeSet<Op>,
    /// Nothing more can be learnt, or it would leave more objects behind.
    is_over: bool,
    known_names: Vec<String>,
    left_out_for_room: usize,
}

impl<R: Resource> Session<'_, R> {
    pub(super) async fn run(mut self) -> Report {
        if let Err(problem) = self.set_up().await {
            self.report.findings.push(Finding::of_set_up(problem));
            return self.report;
        }
        let mut check_state = CheckState::default();
        self.run_group(&[Case::LifeCycle], &mut check_state).await;
        if check_state.left_out_for_room > 0 {
            let finding = Finding::of_set_up(problem::no_room());
            self.report.findings.push(finding);
            return self.report;
        }
        if self.check.build.is_some() {
            self.run_group(&[Case::Restart], &mut check_state).await;
        }
        self.run_group(&[Case::Strangers], &mut check_state).await;
        if R::CAPABILITIES.has_reauthenticate() {
            self.run_group(&[Case::Renewal], &mut check_state).await;
        }

        // The likeliest findings come first, in case a limit on objects cuts the check short.
        self.run_faults(|_, handler| WRITES.contains(&handler), &mut check_state)
            .await;
        for question in self.questions() {
            self.run_group(&[Case::Question(question)], &mut check_state)
                .await;
        }
        if self.can_look() {
            self.run_group(&[Case::Recovery], &mut check_state).await;
        }
        let is_read = |stage, handler| stage != Stage::Import && !WRITES.contains(&handler);
        self.run_faults(is_read, &mut check_state).await;

        // What a user types to import an object may fit its twin too.
        self.dismiss_strangers().await;
        self.run_faults(|stage, _| stage == Stage::Import, &mut check_state)
            .await;
        self.run_group(&[Case::Question(Question::Lock)], &mut check_state)
            .await;
        if R::CAPABILITIES.has_find() && self.page_size().is_some() {
            self.run_group(&[Case::Question(Question::Paging)], &mut check_state)
                .await;
        }
        self.conclude(&check_state)
    }

    async fn set_up(&self) -> Result<(), Problem> {
        if self.check.specs.is_empty() {
            return Err(problem::no_specs());
        } else if R::CAPABILITIES.retains() && self.check.remove.is_none() {
            return Err(problem::cannot_clean_up());
        } else if let Err(Stop::Problem(problem)) = self.census().await {
            return Err(problem);
        }
        // What exists now was there before.
        self.log().strays.clear();
        if R::CAPABILITIES.has_update() && self.check.specs.len() == 1 {
            self.note(Note::OneSpec);
        }
        Ok(())
    }

    fn conclude(mut self, check_state: &CheckState) -> Report {
        let is_known = |group: &&String| check_state.known_names.iter().any(|it| is_in(it, group));
        let unknown = self.check.only.iter().find(|group| !is_known(group));
        if self.report.findings.is_empty() {
            let left = self
                .report
                .left_behind
                .first()
                .map(|name| problem::cannot_delete(name));
            let problem =
                left.or(unknown.map(|it| problem::no_such_case(it, &check_state.known_names)));
            self.report.findings.extend(problem.map(Finding::of_set_up));
        }
        if check_state.left_out_for_room > 0 {
            self.note(Note::NoRoom(check_state.left_out_for_room));
        }
        self.admit_blind_spots();
        let blind_spots = std::mem::take(&mut self.log().blind_spots);
        self.report.blind_spots = blind_spots.iter().map(BlindSpot::to_string).collect();
        let (notes, made) = {
            let log = self.log();
            (
                log.notes.iter().map(Note::to_string).collect(),
                log.ledger.made,
            )
        };
        (self.report.notes, self.report.objects) = (notes, made);
        self.report
    }

    /// Runs each fault at each of the chosen calls.
    async fn run_faults(
        &mut self,
        is_chosen: impl Fn(Stage, Handler) -> bool,
        check_state: &mut CheckState,
    ) {
        let can_renew = self.learnt.stages.iter().any(|it| it.stage == Stage::Renew);
        let applies = |Injection { stage, site, fault }: &Injection| match fault {
            _ if site.lookup.is_some() && !fault.can_strike_lookup() => false,
            // Only in a refresh could a lookup's not-found be taken for the object's absence.
            Fault::NotFound => *stage == Stage::Refresh && site.lookup.is_some(),
            // A second refusal in a row is fatal by design.
            Fault::Unauthenticated => can_renew && *stage != Stage::Renew,
            Fault::CrashThenDelete => stage.op() == Op::Create && !R::CAPABILITIES.retains(),
            // An API forgets keys and operations.
            Fault::Outage => {
                self.is_paused && matches!(site.handler, Handler::Create | Handler::Operation)
            }
            _ => true,
        };
        let mut groups: Vec<Vec<Case>> = Vec::new();
        for LearntStage { stage, sites, .. } in &self.learnt.stages {
            for &site in sites.iter().filter(|site| is_chosen(*stage, site.handler)) {
                let injections = Fault::ALL.map(|fault| Injection {
                    stage: *stage,
                    site,
                    fault,
                });
                groups.push(
                    injections
                        .into_iter()
                        .filter(applies)
                        .map(Case::Fault)
                        .collect(),
                );
            }
        }
        for group in groups {
            self.run_group(&group, check_state).await;
        }
    }

    /// Runs cases that differ only in their fault, and keeps the finding with the fewest calls.
    async fn run_group(&mut self, group: &[Case], check_state: &mut CheckState) {
        let mut findings = Vec::new();
        for &case in group {
            let name = case.name();
            let is_wanted = self.is_wanted(case, &name);
            check_state.known_names.push(name);
            let is_settled = case
                .op()
                .is_some_and(|op| check_state.settled_ops.contains(&op));
            // On the real clock, a shorter finding isn't worth more waits and more objects.
            let has_enough = !findings.is_empty() && !self.is_paused;
            if !is_wanted || is_settled || has_enough || check_state.is_over {
                continue;
            }
            if let Some(finding) = self.run_case(case, check_state).await {
                check_state.is_over |= case.op().is_none() || finding.problem.ends_check;
                findings.push(finding);
            }
            check_state.is_over |= !self.report.left_behind.is_empty();
        }
        if let Some(finding) = findings.into_iter().min_by_key(Finding::length) {
            check_state.settled_ops.extend(group[0].op());
            let known = &mut self.report.findings;
            if known.iter().all(|it| it.handler() != finding.handler()) {
                known.push(finding);
            }
        }
    }

    fn is_wanted(&self, case: Case, name: &str) -> bool {
        let (only, skip) = (&self.check.only, &self.check.skip);
        let is_chosen = only.is_empty() || only.iter().any(|group| is_in(name, group));
        let is_skipped = skip.iter().any(|group| is_in(name, group));
        // A chosen case may need this one to learn its calls.
        let is_needed = case.op().is_none() || only.iter().any(|chosen| is_in(chosen, name));
        case == Case::LifeCycle || (!is_skipped && (is_chosen || is_needed))
    }

    async fn run_case(&mut self, case: Case, check_state: &mut CheckState) -> Option<Finding> {
        let began = Instant::now();
        let (mut outcome, mut calls) = self.play(case).await;
        let mut strays = std::mem::take(&mut self.log().strays);
        let has_finding = matches!(outcome, Err(Stop::Problem(_)));
        if !has_finding && self.are_own(&mut strays, case, began.elapsed()).await {
            outcome = Err(problem::leaks(strays[0].1, &strays[0].0).into());
        } else if matches!(outcome, Err(Stop::Strays)) {
            // They were someone else's, and have cut the case short.
            (outcome, calls) = self.play(case).await;
        }
        let problem = match outcome {
            Err(Stop::NoRoom) => {
                self.log().armed = None;
                check_state.left_out_for_room += 1;
                return None;
            }
            Err(Stop::Problem(problem)) => Some(problem),
            _ => None,
        };
        if problem.is_some() && !self.learnt.server_is_shared {
            let names = strays.into_iter().map(|(name, _)| name);
            self.report.unexplained.extend(names);
        }
        let has_fired = self.log().armed.take().is_none();
        if has_fired || problem.is_some() {
            self.report.cases.push(case.name());
        }
        let keys: Vec<RequestKey> = std::mem::take(&mut self.log().keys).into_iter().collect();
        problem.map(|problem| Finding::new(problem, case.name(), calls, &keys))
    }

    /// Runs a case and cleans up after it. Returns how it ended, and its trace.
    async fn play(&mut self, case: Case) -> (Result<(), Stop>, Vec<String>) {
        self.rewind(Mark::default());
        if let Err(stop) = self.vary_specs() {
            return (Err(stop), Vec::new());
        }
        let outcome = match case {
            Case::Restart => Box::pin(self.restart_between_stages()).await,
            Case::LifeCycle => Box::pin(self.learn_alone()).await,
            Case::Strangers => Box::pin(self.learn_among_strangers()).await,
            Case::Renewal => Box::pin(self.learn_renewal()).await,
            Case::Recovery => Box::pin(self.learn_recovery()).await,
            Case::Fault(injection) => Box::pin(self.suffer(injection)).await,
            Case::Question(question) => self.ask(question).await,
        };
        let outcome = match outcome {
            Ok(()) => Ok(()),
            Err(stop) => Err(Box::pin(self.explain(case, stop)).await),
        };
        if let Err(Stop::Note(note)) = &outcome {
            self.note(note.clone());
        }
        let calls = self.log().trace.lines();
        let kept: Vec<_> = (self.strangers.iter().filter_map(|it| it.record.as_ref()))
            .map(|record| record.key())
            .collect();
        Box::pin(self.clean_up(|maker| maker.role == Role::Host || !kept.contains(&maker.key)))
            .await;
        (outcome, calls)
    }

    async fn explain(&self, case: Case, stop: Stop) -> Stop {
        let explained = match stop {
            Stop::Problem(_) | Stop::Recreating if self.has_lost_a_rename(case) => {
                Err(Stop::Note(Note::LostRename))
            }
            Stop::Resent { key, first } => self.explain_resend(key, &first).await,
            Stop::Recreating => self.explain_recreating().await,
            stop => Err(stop),
        };
        explained.map_or_else(|stop| stop, Stop::Problem)
    }

    /// Whether the fault has taken the only reply that could give an object's new ID.
    fn has_lost_a_rename(&self, case: Case) -> bool {
        let is_at_update = matches!(case, Case::Fault(it) if it.site.handler == Handler::Update);
        let has_struck = self.fired().is_some_and(Fault::delivers);
        let log = self.log();
        let has_renamed = log.ledger.has_renamed()
            || (R::CAPABILITIES.renames()
                && log.ledger.find_unanswered(|it| it.is_rename).is_some());
        is_at_update && has_struck && has_renamed && !R::CAPABILITIES.has_id()
    }

    /// Whether objects that no reply accounts for come from the resource: more appear when the case
    /// is run again, and none while the check is idle for as long.
    async fn are_own(
        &mut self,
        strays: &mut Vec<(String, Handler)>,
        case: Case,
        took: Duration,
    ) -> bool {
        if strays.is_empty() || self.learnt.server_is_shared {
            return false;
        }
        if self.is_quiet_for(2 * took).await {
            drop(self.play(case).await);
            let more = std::mem::take(&mut self.log().strays);
            if !more.is_empty() && self.is_quiet_for(2 * took).await {
                strays.extend(more);
                return true;
            }
        }
        self.learnt.server_is_shared = true;
        self.note(Note::SharedServer);
        false
    }

    async fn is_quiet_for(&self, time: Duration) -> bool {
        sleep(time).await;
        drop(self.census().await);
        std::mem::take(&mut self.log().strays).is_empty()
    }
}

/// Whether the case has this name, or a name that begins with these parts.
fn is_in(case: &str, group: &str) -> bool {
    let rest = case.strip_prefix(group.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
