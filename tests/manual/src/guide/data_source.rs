use crate::prelude::*;
use crudline_terraform::{DataSource, Provider, Schema};
/// The newest image of a family.
#[derive(Schema)]
struct ImageQuery { family: String }

#[derive(Clone, Schema, serde::Deserialize)]
struct Image { id: String, size_gb: u32 }

struct Images(Client);

impl DataSource for Images {
    type Query = ImageQuery;
    type Output = Image;

    async fn read(&self, query: &ImageQuery) -> Result<Option<Image>, Error> {
        self.0.get(path!("families/{}/newest", query.family)).await.map(Some)
    }
}
fn serve(provider: Provider<Client>) -> Provider<Client> { provider.data_source("image", Images) }
