mod calls;
mod ephemeral;
mod unused;
mod waits;

use std::path::Path;
use std::{env, fs};

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};

use super::{Mode, resume};

const EXAMPLE: &str = include_str!("../../../tests/expansion/clusters.rs");

fn attribute(arguments: TokenStream, item: TokenStream) -> TokenStream {
    super::attribute(Mode::Managed, arguments, item)
}

/// The example's annotated `impl`, as the attribute's two inputs.
fn example() -> (TokenStream, TokenStream) {
    let mut items = syn::parse_file(EXAMPLE).unwrap().items;
    let Some(syn::Item::Impl(mut item)) = items.pop() else {
        panic!("the example ends with an impl");
    };
    let arguments = item.attrs.remove(0).parse_args().unwrap();
    (arguments, item.into_token_stream())
}

#[test]
fn expansion_matches_the_snapshot() {
    let (arguments, item) = example();
    let expanded = prettyplease::unparse(&syn::parse2(attribute(arguments, item)).unwrap());
    let snapshot =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/expansion/clusters.expanded.rs");
    // The same switch updates the UI snapshots.
    if env::var_os("TRYBUILD").is_some_and(|mode| mode == "overwrite") {
        fs::write(&snapshot, &expanded).unwrap();
    }
    assert_eq!(
        expanded,
        fs::read_to_string(snapshot).unwrap().replace("\r\n", "\n")
    );
}

/// The text of each error for a block with these functions. `create` and `read` are stubs unless given.
fn errors(settings: &str, functions: &str) -> Vec<String> {
    let mut functions = functions.to_owned();
    for (name, stub) in [
        ("fn create(", create("todo!()")),
        ("fn read(", read("todo!()")),
    ] {
        if !functions.contains(name) {
            functions += &stub;
        }
    }
    let item = format!("impl Clusters {{ {functions} }}");
    let output = attribute(settings.parse().unwrap(), item.parse().unwrap()).to_string();
    let errors = output.split("compile_error").skip(1);
    errors.map(str::to_owned).collect()
}

#[track_caller]
fn assert_accepted(settings: &str, functions: &str) {
    assert_eq!(errors(settings, functions), [""; 0], "{functions}");
}

#[track_caller]
fn assert_refused(settings: &str, functions: &str, expected: &str) {
    let errors = errors(settings, functions);
    let is_as_expected = errors.len() == 1 && errors[0].contains(expected);
    assert!(
        is_as_expected,
        "{functions}\nshould give {expected:?}, not {errors:#?}"
    );
}

fn create(body: &str) -> String {
    format!("async fn create(&self, spec: &Spec, cx: &Cx<State>) -> Result<Id, Error> {{ {body} }}")
}

fn read(body: &str) -> String {
    format!(
        "async fn read(&self, id: &Id, cx: &Cx<State>) -> Result<Status<State>, Error> {{ {body} }}"
    )
}

fn helper(name: &str, body: &str) -> String {
    format!("async fn {name}(&self, cx: &Cx<State>) -> Result<Reply, Error> {{ {body} }}")
}

/// Drops, repeats and inserts tokens, as an edit in progress does.
fn damage(tokens: TokenStream, random: &mut fastrand::Rng) -> TokenStream {
    let strays: Vec<TokenTree> = quote! {
        Self r#fn fn impl struct loop while | . ; , : < > & ! 'a _ () [] {} "" 0 -1
    }
    .into_iter()
    .collect();
    let phrases = [
        quote!(#[cfg()]),
        quote!(#[cfg_attr(a, cfg(b))]),
        quote!(#[resource(allow(blocking, 1))]),
        quote!(thread::sleep()),
        quote!(Accepted::new().with_operation),
    ];
    let mut damaged = TokenStream::new();
    for mut token in tokens {
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), damage(group.stream(), random)).into();
        }
        match random.u8(..150) {
            0 => {}
            1 => damaged.extend([token.clone(), token]),
            2 => damaged.extend(random.choice(&strays).cloned()),
            3 => damaged.extend([random.choice(&phrases).cloned().unwrap(), token.into()]),
            _ => damaged.extend([token]),
        }
    }
    damaged
}

#[test]
fn damaged_input_never_panics_or_loses_the_item() {
    let (arguments, item) = example();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let arguments = damage(arguments.clone(), &mut random);
        let item = damage(item.clone(), &mut random);
        let has_body = |tokens: &TokenStream| tokens.to_string().contains("resize");
        for arguments in [arguments.clone(), TokenStream::new()] {
            let output = attribute(arguments, item.clone());
            assert!(has_body(&output) || !has_body(&item), "lost: {item}");
        }
        assert!(
            !attribute(
                arguments.clone(),
                quote!(
                    struct Clusters;
                )
            )
            .is_empty()
        );
        assert!(!resume(quote!(struct (#arguments) [true] #item)).is_empty());
    }
}

#[test]
fn a_half_typed_body_never_panics() {
    let body = quote! {
        #[cfg(test)] let _ = 1;
        let mut page: Page<Item = u8> = self.list::<u8>(|a, b| -> u8 { a | b }).await?;
        'pages: while let Some(next) = page.next && !done {
            let Ok(reply) = cx.lookup(async move { get(next).await?.json().await }).await else { break 'pages };
            match try_join!(self.create(spec), reply.text()) {
                Ok(_) if ready => continue,
                Err(error) => { return Err(error) }
            }
        }
        for turn in 0.. { if done { sleep(d).await } else if late { fn f() {} } else { todo!() } }
    };
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let body = (0..6).fold(body.clone(), |body, _| damage(body, &mut random));
        let item = quote! {
            impl Clusters {
                async fn create(&self, spec: &Spec, cx: &Cx<State>) -> Result<Id, Error> { #body }
                async fn read(&self, id: &Id, cx: &Cx<State>) -> Result<Status<State>, Error> { #body }
            }
        };
        assert!(
            attribute(quote!(retain), item)
                .to_string()
                .contains("fn read")
        );
    }
}
