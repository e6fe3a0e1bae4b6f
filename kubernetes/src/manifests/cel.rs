//! Names, as CEL spells them.

const KEYWORDS: [&str; 21] = [
    "true",
    "false",
    "null",
    "in",
    "as",
    "break",
    "const",
    "continue",
    "else",
    "for",
    "function",
    "if",
    "import",
    "let",
    "loop",
    "package",
    "namespace",
    "return",
    "var",
    "void",
    "while",
];

/// The field of `object` that these names lead to.
pub(super) fn selected(object: &str, names: &[impl AsRef<str>]) -> String {
    let steps = names
        .iter()
        .map(|name| format!(".{}", escaped(name.as_ref())));
    steps.fold(object.to_owned(), |path, step| path + &step)
}

fn escaped(name: &str) -> String {
    match KEYWORDS.contains(&name) {
        true => format!("__{name}__"),
        false => name
            .replace("__", "__underscores__")
            .replace('.', "__dot__")
            .replace('-', "__dash__")
            .replace('/', "__slash__"),
    }
}
