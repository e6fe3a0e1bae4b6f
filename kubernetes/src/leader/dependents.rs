//! Who reads which Secret, ProviderConfig or other resource, so that a change wakes only those.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use crate::catalog::Name;
use crate::util::locked;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Secret(Name),
    Config(Name),
    /// The number is its kind's place in the catalog.
    Object(usize, Name),
}

impl Source {
    pub fn name(&self) -> &Name {
        let (Self::Secret(name) | Self::Config(name) | Self::Object(_, name)) = self;
        name
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Reader {
    /// The number is its kind's place in the catalog.
    Object(usize, Name),
    Config(Name),
}

#[derive(Default)]
pub(crate) struct Dependents(Mutex<Index>);

#[derive(Default)]
struct Index {
    readers: HashMap<Source, HashSet<Reader>>,
    sources: HashMap<Reader, Vec<Source>>,
}

impl Dependents {
    /// Call this before reading the sources, or a change in between would wake nobody.
    pub fn set(&self, reader: Reader, sources: Vec<Source>) {
        let index = &mut *locked(&self.0);
        for source in index.sources.remove(&reader).unwrap_or_default() {
            if let Some(readers) = index.readers.get_mut(&source) {
                readers.remove(&reader);
                if readers.is_empty() {
                    index.readers.remove(&source);
                }
            }
        }
        for source in &sources {
            index
                .readers
                .entry(source.clone())
                .or_default()
                .insert(reader.clone());
        }
        if !sources.is_empty() {
            index.sources.insert(reader, sources);
        }
    }

    /// The objects that read `source`, also by way of their config.
    pub fn objects(&self, source: Source) -> Vec<(usize, Name)> {
        let index = locked(&self.0);
        let (mut objects, mut changed) = (Vec::new(), vec![source]);
        while let Some(source) = changed.pop() {
            for reader in index.readers.get(&source).into_iter().flatten() {
                match reader {
                    Reader::Object(kind, name) => objects.push((*kind, name.clone())),
                    Reader::Config(name) => changed.push(Source::Config(name.clone())),
                }
            }
        }
        objects
    }

    /// Whether `source` is the resource `reader`, or refers to it by way of any others.
    pub fn leads_to(&self, source: Source, reader: &Reader) -> bool {
        let index = locked(&self.0);
        let (mut passed, mut ahead) = (HashSet::new(), vec![source]);
        while let Some(source) = ahead.pop() {
            let Source::Object(kind, name) = source else {
                continue;
            };
            let object = Reader::Object(kind, name);
            if object == *reader {
                return true;
            }
            if passed.insert(object.clone()) {
                ahead.extend(index.sources.get(&object).into_iter().flatten().cloned());
            }
        }
        false
    }

    /// All that is being read, for when a watch has missed changes.
    pub fn sources(&self) -> Vec<Source> {
        locked(&self.0).readers.keys().cloned().collect()
    }

    pub fn has_readers_of_config(&self, name: &Name) -> bool {
        locked(&self.0)
            .readers
            .contains_key(&Source::Config(name.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::name;

    #[test]
    fn only_a_member_of_a_circle_is_led_back_to() {
        let dependents = Dependents::default();
        let (reader, source) = (
            |of| Reader::Object(0, name(of)),
            |of| Source::Object(0, name(of)),
        );
        for (from, to) in [("a", "b"), ("b", "c"), ("c", "a"), ("outside", "a")] {
            dependents.set(reader(from), vec![source(to)]);
        }
        assert!(dependents.leads_to(source("b"), &reader("a")));
        assert!(!dependents.leads_to(source("a"), &reader("outside")));
    }

    #[test]
    fn a_secret_wakes_the_objects_of_the_config_that_reads_it_until_they_move_on() {
        let dependents = Dependents::default();
        let (token, web) = (
            Source::Secret(name("token")),
            Reader::Object(0, name("web")),
        );
        dependents.set(Reader::Config(name("default")), vec![token.clone()]);
        dependents.set(web.clone(), vec![Source::Config(name("default"))]);
        assert_eq!(dependents.objects(token.clone()), [(0, name("web"))]);

        dependents.set(web, vec![Source::Config(name("other"))]);
        assert_eq!(dependents.objects(token), []);
        assert!(!dependents.has_readers_of_config(&name("default")));
    }
}
