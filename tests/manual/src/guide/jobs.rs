use crate::prelude::*;
#[derive(serde::Deserialize)] struct Started { id: u64, job: String }
#[derive(serde::Deserialize)] struct Job { done: bool, error: Option<String> }
struct Disks { api: Client }
#[resource(retain)]
impl Disks {
    async fn read(&self, _: &u64) -> Result<Status<Disk>, Error> { todo!() }
    async fn create(&self, spec: &DiskSpec) -> Result<Accepted<u64, Disk>, Error> {
        let started: Started = self.api.post(path!("disks"), spec).await?;
        Ok(Accepted::new(started.id).with_operation(Operation::new(started.job)))
    }

    async fn operation(&self, job: &Operation) -> Result<OperationStatus, Error> {
        let job: Job = self.api.get(path!("jobs/{}", job.as_str())).await?;
        Ok(match (job.done, job.error) {
            (false, _) => OperationStatus::Running,
            (true, None) => OperationStatus::Done,
            (true, Some(reason)) => OperationStatus::Failed(reason),
        })
    }
}
