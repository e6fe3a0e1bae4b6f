//! What the page of each kind of type has.

use super::MARK;
use super::attributes::{self, type_name};
use crate::BoxError;
use crate::function::Signature;
use crate::resource::ResourceType;
use crate::schema::{Field, Type};
use crate::service::Catalog;
use crate::timeouts;

/// Reads the file with this path under `examples/`, if there is one.
pub(super) type Examples<'a> = &'a dyn Fn(&str) -> Result<Option<String>, BoxError>;

/// Each page's path under `docs/`, and its text.
pub(super) fn all(
    catalog: &Catalog,
    examples: Examples<'_>,
) -> Result<Vec<(String, String)>, BoxError> {
    let provider = catalog.name.as_str();
    let mut index = Page::new(
        &format!("{provider} Provider"),
        &format!("{provider} Provider"),
        catalog.description,
        catalog.config.deprecated,
    );
    index.example(examples("provider/provider.tf")?);
    index.schema(&catalog.config);
    let mut pages = vec![("index.md".to_owned(), index.finish())];

    // A registry puts the provider's name before each file's.
    let path = |folder: &str, name: &str| {
        let name = name.strip_prefix(&format!("{provider}_")).unwrap_or(name);
        format!("{folder}/{name}.md")
    };
    let start = |name: &str, kind: &str, description: &str, deprecated| {
        let (title, heading) = (
            format!("{name} {kind} - {provider}"),
            format!("{name} ({kind})"),
        );
        Page::new(&title, &heading, description, deprecated)
    };
    for (name, resource) in &catalog.resources {
        let mut page = start(
            name,
            "Resource",
            resource.description,
            resource.ty.deprecated,
        );
        page.life_cycle(resource);
        page.example(examples(&format!("resources/{name}/resource.tf"))?);
        page.schema(&resource.ty);
        page.import(resource, examples(&format!("resources/{name}/import.sh"))?);
        if let Some(identity) = catalog.identities.get(name) {
            page.identity(name, identity.ty.fields());
        }
        pages.push((path("resources", name), page.finish()));
    }
    for (name, source) in &catalog.data_sources {
        let mut page = start(
            name,
            "Data Source",
            source.description,
            source.ty.deprecated,
        );
        page.example(examples(&format!("data-sources/{name}/data-source.tf"))?);
        page.schema(&source.ty);
        pages.push((path("data-sources", name), page.finish()));
    }
    for (name, ephemeral) in &catalog.ephemerals {
        let ty = &ephemeral.ty;
        let mut page = start(
            name,
            "Ephemeral Resource",
            ephemeral.description,
            ty.deprecated,
        );
        page.add("-> Ephemeral resources need Terraform 1.10 or OpenTofu 1.11, or later. Their values are in no plan or state.");
        page.example(examples(&format!(
            "ephemeral-resources/{name}/ephemeral-resource.tf"
        ))?);
        page.schema(ty);
        pages.push((path("ephemeral-resources", name), page.finish()));
    }
    for (name, function) in &catalog.functions {
        let signature = &function.signature;
        let mut page = start(
            name,
            "Function",
            signature.description,
            signature.deprecation,
        );
        page.add("-> Provider functions need Terraform 1.8 or OpenTofu 1.7, or later.");
        page.example(examples(&format!("functions/{name}/function.tf"))?);
        page.signature(provider, signature);
        pages.push((format!("functions/{name}.md"), page.finish()));
    }
    Ok(pages)
}

/// Blocks of Markdown. A registry shows one that starts with `->` as a note, and `~>` as a warning.
struct Page(Vec<String>);

impl Page {
    fn new(title: &str, heading: &str, description: &str, deprecated: Option<&str>) -> Self {
        let first_paragraph = description
            .lines()
            .take_while(|line| !line.trim().is_empty());
        let summary = Vec::from_iter(first_paragraph.map(str::trim)).join(" ");
        // JSON's strings are YAML's too.
        let [title, summary] = [title, &summary].map(serde_json::Value::from);
        let mut page = Self(Vec::new());
        page.add(format!(
            "---\n{MARK}\npage_title: {title}\nsubcategory: \"\"\ndescription: {summary}\n---"
        ));
        page.add(format!("# {heading}"));
        (page.0).extend(deprecated.map(|advice| format!("~> **Deprecated.** {advice}")));
        page.add(description);
        page
    }

    fn add(&mut self, block: impl Into<String>) {
        self.0
            .extend(Some(block.into()).filter(|it| !it.is_empty()));
    }

    fn code(&mut self, language: &str, code: &str) {
        let longest_run = code.split(|c| c != '`').map(str::len).max();
        let fence = "`".repeat(longest_run.unwrap_or_default().max(2) + 1);
        self.add(format!("{fence}{language}\n{}\n{fence}", code.trim()));
    }

    fn finish(self) -> String {
        self.0.join("\n\n") + "\n"
    }

    fn life_cycle(&mut self, resource: &ResourceType) {
        if resource.capabilities.retains() {
            self.add("-> A destroy removes the object from state, and leaves it in place.");
        }
        if resource.replace_failed {
            self.add("-> An object that has failed is planned for replacement.");
        }
        if !resource.sources.is_empty() {
            let sources = resource.sources.iter().map(ToString::to_string);
            let sources = Vec::from_iter(sources).join(", ");
            self.add(format!("-> With Terraform 1.8 or OpenTofu 1.10, or later, a `moved` block can bring an object here from {sources}."));
        }
        if resource.ty.any_field(Field::is_write_only) {
            self.add("-> Write-only arguments need Terraform or OpenTofu 1.11 or later. Their values are in no plan or state.");
        }
    }

    fn example(&mut self, example: Option<String>) {
        if let Some(example) = example {
            self.add("## Example Usage");
            self.code("terraform", &example);
        }
    }

    fn schema(&mut self, ty: &Type) {
        let (timeouts, fields): (Vec<_>, Vec<_>) =
            (ty.fields().iter().cloned()).partition(|field| field.name == timeouts::BLOCK);
        if !fields.is_empty() {
            self.add("## Schema");
            self.0.extend(attributes::sections(&fields));
        }
        for block in timeouts {
            self.add("## Timeouts");
            self.add(format!(
                "{} Set them in a `timeouts` block.",
                block.description
            ));
            self.add(attributes::list(block.ty.fields()));
        }
    }

    fn import(&mut self, resource: &ResourceType, command: Option<String>) {
        self.add("## Import");
        if let Some(command) = command {
            return self.code("shell", &command);
        }
        let (sentence, id) = match resource.capabilities.has_import() {
            true => ("Import an object by the text that identifies it:", "..."),
            false => ("Import an object by its `id`:", "<id>"),
        };
        self.add(sentence);
        let name = &resource.name;
        self.code(
            "terraform",
            &format!("import {{\n  to = {name}.example\n  id = \"{id}\"\n}}"),
        );
    }

    fn identity(&mut self, name: &str, fields: &[Field]) {
        self.add(
            "In Terraform or OpenTofu 1.12 and later, an import can give its identity instead:",
        );
        let required = fields.iter().filter(|field| field.is_required());
        let lines =
            String::from_iter(required.map(|field| format!("    {} = \"...\"\n", field.name)));
        self.code(
            "terraform",
            &format!("import {{\n  to = {name}.example\n  identity = {{\n{lines}  }}\n}}"),
        );
        self.add(attributes::list(fields));
    }

    fn signature(&mut self, provider: &str, signature: &Signature) {
        let (fixed, variadic) = signature.split();
        let parameters = (fixed.iter().map(|field| (field, "")))
            .chain(variadic.iter().map(|field| (field, "...")));
        let written = parameters.clone().map(|(field, dots)| {
            format!(
                "{}{dots} {}",
                field.name,
                type_name(&field.ty).to_lowercase()
            )
        });
        self.add("## Signature");
        self.code(
            "text",
            &format!(
                "provider::{provider}::{}({}) {}",
                signature.name,
                Vec::from_iter(written).join(", "),
                type_name(&signature.result).to_lowercase(),
            ),
        );
        let parameters = Vec::from_iter(parameters.map(|(field, _)| field.clone()));
        if !parameters.is_empty() {
            self.add("## Arguments");
            self.0
                .extend(attributes::parameters(&parameters, variadic.is_some()));
        }
        if !signature.result.fields().is_empty() {
            self.add("## Result");
            self.0.extend(attributes::result(&signature.result));
        }
    }
}
