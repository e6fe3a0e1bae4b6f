//! Reads a whole list, or fails. A `read` would take an item that a short list lacks for gone.

use std::collections::HashSet;

use reqwest::header::{HeaderMap, LINK};
use reqwest::{Method, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::decode::{decode, unfit};
use super::{Client, Path};
use crate::Error;

/// How [`Client::list`] gets from one page to the next, and where in a page its items are.
///
/// ```
/// use crudline::rest::Paging;
///
/// let numbered = Paging::numbered("page");
/// let by_cursor = Paging::cursor("pageToken", "/nextPageToken").items_at("/disks");
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Paging {
    next: Next,
    items: &'static str,
}

#[derive(Debug, Clone, Copy)]
enum Next {
    Link,
    Number {
        parameter: &'static str,
        first: usize,
    },
    Cursor {
        parameter: &'static str,
        pointer: &'static str,
    },
}

impl Paging {
    /// By the `Link` header's `rel="next"`. This is the default, and also suits a list with no pages.
    pub const fn links() -> Self {
        Self::by(Next::Link)
    }

    /// By counting this query parameter from 1, until a page is empty or `X-Total-Count` is reached.
    pub const fn numbered(parameter: &'static str) -> Self {
        Self::numbered_from(parameter, 1)
    }

    /// The same, for an API whose first page has another number, such as 0.
    pub const fn numbered_from(parameter: &'static str, first: usize) -> Self {
        Self::by(Next::Number { parameter, first })
    }

    /// By sending back, in this query parameter, what each page has at this JSON pointer.
    pub const fn cursor(parameter: &'static str, pointer: &'static str) -> Self {
        Self::by(Next::Cursor { parameter, pointer })
    }

    /// For pages that are objects: the JSON pointer of their items, such as `"/data"`.
    #[must_use]
    pub const fn items_at(self, items: &'static str) -> Self {
        Self { items, ..self }
    }

    const fn by(next: Next) -> Self {
        Self { next, items: "" }
    }
}

impl Client {
    /// Gets every page of a list, as its [`Paging`] says.
    ///
    /// # Errors
    ///
    /// As for [`get`](Self::get), and if the list may be incomplete: its `X-Total-Count` changes
    /// meanwhile or is never reached, or its pages go round in a circle.
    pub async fn list<T: DeserializeOwned>(&self, path: Path) -> Result<Vec<T>, Error> {
        let start = path.under(&self.base)?;
        let mut url = match self.paging.next {
            Next::Number { parameter, first } => with(&start, parameter, &first.to_string()),
            _ => start.clone(),
        };
        let (mut items, mut total) = (Vec::new(), None);
        let (mut visited, mut last_page) = (HashSet::from([url.clone()]), Vec::new());
        loop {
            let reply = match self.exchange(Method::GET, url, None).await {
                // Only the first page's absence says anything about the list.
                Err(error) if error.class().is_not_found() && visited.len() > 1 => {
                    return Err(Error::transient(error.to_string()).maybe_misconfigured());
                }
                reply => reply?,
            };
            let (count, link) = (total_count(reply.headers()), next_link(reply.headers()));
            let link = link
                .map(|link| reply.url().join(&link))
                .transpose()
                .map_err(unfit)?;
            if total.is_some_and(|total| Some(total) != count) {
                // When an item is deleted, a later one moves to a page that was already read, and
                // would be missed.
                return Err(Error::transient(
                    "the list changed while its pages were read",
                ));
            }
            total = count;
            let mut body: Value = decode(&reply.bytes().await?)?;
            let page = take_items(&mut body, self.paging.items)?;
            if !page.is_empty() && page == last_page {
                return Err(circle(&path));
            }
            for item in &page {
                items.push(T::deserialize(item).map_err(unfit)?);
            }
            let is_short = total.is_some_and(|total| items.len() < total);
            let next = match self.paging.next {
                Next::Link if link.is_none() && is_short => {
                    return Err(Error::fatal(format!(
                        "{path} has more items, and no link to them. The client needs another `Paging`"
                    )));
                }
                // A link may name the API as it is known behind a proxy, and credentials go only to the base.
                Next::Link => link.map(|link| {
                    self.within(link.clone())
                        .unwrap_or_else(|| with_query_of(&start, &link))
                }),
                Next::Number { .. } if page.is_empty() || (total.is_some() && !is_short) => None,
                Next::Number { parameter, first } => Some(with(
                    &start,
                    parameter,
                    &first.saturating_add(visited.len()).to_string(),
                )),
                Next::Cursor { parameter, pointer } => {
                    cursor(&body, pointer).map(|it| with(&start, parameter, &it))
                }
            };
            match next {
                None => return Ok(items),
                Some(next) if !visited.insert(next.clone()) => return Err(circle(&path)),
                Some(next) => (url, last_page) = (next, page),
            }
        }
    }
}

fn circle(path: &Path) -> Error {
    Error::fatal(format!(
        "{path} gives the same page again. The client needs another `Paging`"
    ))
}

fn with(url: &Url, parameter: &str, value: &str) -> Url {
    let mut url = url.clone();
    url.query_pairs_mut().append_pair(parameter, value);
    url
}

fn with_query_of(url: &Url, link: &Url) -> Url {
    let mut url = url.clone();
    url.set_query(link.query());
    url
}

fn take_items(body: &mut Value, pointer: &str) -> Result<Vec<Value>, Error> {
    let is_object = body.is_object();
    match body.pointer_mut(pointer).map(Value::take) {
        Some(Value::Array(items)) => Ok(items),
        // Go writes an empty list as null, and Google's APIs leave it out.
        Some(Value::Null) => Ok(Vec::new()),
        None if is_object && !has_list(body) => Ok(Vec::new()),
        _ => Err(unfit(format_args!("it has no list at {pointer:?}"))),
    }
}

/// A page with a list somewhere else shows that the pointer is wrong.
fn has_list(body: &Value) -> bool {
    body.is_array() || (body.as_object()).is_some_and(|object| object.values().any(has_list))
}

fn cursor(body: &Value, pointer: &str) -> Option<String> {
    match body.pointer(pointer)? {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn total_count(headers: &HeaderMap) -> Option<usize> {
    headers
        .get("x-total-count")?
        .to_str()
        .ok()?
        .trim()
        .parse()
        .ok()
}

/// The target in `<target>; rel="next"`. A target may hold commas, but no angle bracket.
fn next_link(headers: &HeaderMap) -> Option<String> {
    let values = headers
        .get_all(LINK)
        .iter()
        .filter_map(|value| value.to_str().ok());
    let mut links = values
        .flat_map(|value| value.split('<'))
        .filter_map(|link| link.split_once('>'));
    let is_next = |parameter: &str| {
        parameter.split_once('=').is_some_and(|(name, relations)| {
            let mut relations = relations.split([' ', '"', ',']);
            name.trim().eq_ignore_ascii_case("rel")
                && relations.any(|it| it.eq_ignore_ascii_case("next"))
        })
    };
    let (target, _) = links.find(|(_, parameters)| parameters.split(';').any(is_next))?;
    Some(target.to_owned())
}
