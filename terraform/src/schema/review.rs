//! Checks a block as a user wrote it, and words what is found as diagnostics.

use std::env;

use crudline_schema::host::{PathSegment, Problem, environment};

use super::{Type, write_only};
use crate::diagnostic::{Diagnostic, Path};
use crate::secrets;
use crate::value::Value;

/// The errors and warnings for a block of the type `name`, whatever the environment holds.
pub(crate) fn review(name: &str, ty: &Type, mut config: Value) -> Vec<Diagnostic> {
    environment::defer(ty, &mut config);
    let errors = ty
        .validate(&config)
        .into_iter()
        .chain(write_only::unpaired(ty, &config))
        .map(|problem| invalid(ty, problem));
    let warnings = ty
        .deprecations(&config)
        .into_iter()
        .map(|Problem { path, reason, .. }| {
            let subject = if path == Path::root() {
                name.to_owned()
            } else {
                path.to_string()
            };
            Diagnostic::warning(format!("{subject} is deprecated"), reason)
                .at(safe_to_quote(ty, path))
        });
    errors.chain(warnings).collect()
}

/// Fills what the `provider` block leaves out from the environment, and checks the result.
pub(crate) fn complete(ty: &Type, config: &mut Value) -> Result<(), Vec<Diagnostic>> {
    let problems = environment::complete(ty, config, env::var_os);
    secrets::learn(ty, config);
    let errors = Vec::from_iter(problems.into_iter().map(|problem| invalid(ty, problem)));
    if errors.is_empty() {
        Ok(())
    } else {
        Err(errors)
    }
}

fn invalid(ty: &Type, Problem { path, reason, .. }: Problem) -> Diagnostic {
    Diagnostic::error(format!("Invalid value for {path}"), reason).at(safe_to_quote(ty, path))
}

/// The CLI prints the source of the attribute that a diagnostic points at, with any secret that is
/// written there. For such an attribute this is the root, of which it prints only the first line.
fn safe_to_quote(ty: &Type, path: Path) -> Path {
    let mut fields = ty.fields();
    for step in path.steps() {
        let Some(field) = fields
            .iter()
            .find(|field| *step == PathSegment::Name(field.name))
        else {
            continue;
        };
        if field.sensitive || (!field.block && field.ty.any_field(|inner| inner.sensitive)) {
            return Path::root();
        }
        fields = field.ty.fields();
    }
    path
}
