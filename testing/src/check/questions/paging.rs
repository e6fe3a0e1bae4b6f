//! The question about `find` among more objects than one page holds.

use crudline::{Op, Resource};
use tokio::time::sleep;

use crate::check::fault::Stage;
use crate::check::host::Owner;
use crate::check::ledger::{Object, Role};
use crate::check::problem;
use crate::check::session::{Session, Stop};

/// Few APIs put more on a page unless they are asked to.
const USUAL_PAGE_SIZE: usize = 100;

impl<R: Resource> Session<'_, R> {
    /// A crowd is free on a fake, and costly on a real server.
    pub(in crate::check) fn page_size(&self) -> Option<usize> {
        self.check
            .page_size
            .or(self.is_paused.then_some(USUAL_PAGE_SIZE))
    }

    pub(super) async fn does_find_read_every_page(&mut self) -> Result<(), Stop> {
        let crowd = self.make_crowd().await?;
        self.learnt.largest_crowd = crowd.len();
        self.remark(format!("{} objects are created", crowd.len()));
        // The API's order is not known, so any of them may be on the last page.
        for object in &crowd {
            let (mark, maker) = (self.mark(), object.maker);
            let shows =
                async || Ok((self.search(maker.key, maker.spec).await?).contains(&object.name));
            if !self.eventually(self.consistency(), shows).await? {
                return Err(problem::find_reads_one_page(&object.name, crowd.len()).into());
            }
            self.rewind(mark);
        }
        // The clean-up would wait for each delete in turn.
        if self.check.remove.is_none() {
            for object in &crowd {
                // It also repeats a delete that is refused here.
                let _ = self.send_delete(object).await?;
            }
            sleep(self.usual(Op::Delete).unwrap_or_default()).await;
        }
        Ok(())
    }

    /// One more than a page, or as many as the API and the limits allow.
    async fn make_crowd(&mut self) -> Result<Vec<Object<R::Id, R::State>>, Stop> {
        let (mark, mut crowd) = (self.mark(), Vec::new());
        self.begin_stage(&mut Owner::new(Role::Host, 0), Stage::Create)
            .await?;
        for member in 0..=self.page_size().unwrap_or_default() {
            let Some(spec) = self.spec_in_crowd(member)? else {
                break;
            };
            let mut owner = Owner::new(Role::Host, spec);
            match self.pursue(&mut owner).await {
                Ok(Ok(())) => crowd.push(self.object_of(&owner)?),
                Ok(Err(_)) | Err(Stop::NoRoom) => break,
                Err(stop) => return Err(stop),
            }
            self.rewind(mark);
        }
        self.rewind(mark);
        Ok(crowd)
    }
}
