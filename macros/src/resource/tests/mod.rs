mod ephemeral;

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

fn errors_in_create(body: &str) -> usize {
    let body: TokenStream = body.parse().unwrap();
    let item = quote! {
        impl Clusters {
            async fn create(&self, spec: &Spec) -> Result<Id, Error> { #body }
            async fn read(&self, id: &Id) -> Result<Status<State>, Error> { todo!() }
        }
    };
    attribute(quote!(retain), item)
        .to_string()
        .matches("compile_error")
        .count()
}

#[test]
fn bodies_are_read_in_every_spelling() {
    for (body, errors) in [
        ("loop { if ready { break } sleep(d).await }", 1),
        ("'wait: for _ in 0..9 { time::sleep_until(t).await; }", 1),
        ("while let Job { done: false } = job { sleep(d).await }", 1),
        ("for Job { id } in jobs { loop { sleep(d).await } }", 1),
        ("loop { thread::sleep(d) }", 1),
        ("if a || b { thread::sleep(d) }", 1),
        ("if !(a | b) { block_on(f) }", 1),
        ("let f = |x| x; thread::sleep(d); block_on(g)", 2),
        (
            "while match job() { Done => false, _ => true } { sleep(d).await }",
            1,
        ),
        ("let mut t = interval(d); loop { t.tick().await; }", 1),
        ("timeout(d, async { loop { sleep(d).await } }).await", 1),
        ("let id = async { loop { sleep(d).await } }.await;", 1),
        ("use std::thread::sleep; sleep(d);", 1),
        ("call().await; sleep(Duration::from_secs(1));", 1),
        ("sleep(Duration::from_secs(1)).await;", 0),
        ("let pause = sleep(Duration::from_secs(1)); pause.await", 0),
        ("sleep(machine);", 0),
        ("for vm in vms { machines::sleep(vm).await }", 0),
        ("for _ in 0..9 { simulation.tick().await }", 0),
        ("for x in { sleep(d).await; xs } { call(x).await }", 0),
        (
            "let beat = async { loop { sleep(d).await } }; spawn(beat);",
            0,
        ),
        (
            "let beat = async move { loop { sleep(d).await } }; spawn(beat);",
            0,
        ),
        ("#[cfg(test)] thread::sleep(d); call().await", 0),
        ("job.block_on(\"network\").send().await", 0),
        ("for x in xs { call(x).await } sleep(d).await", 0),
        ("let f: &dyn for<'a> Fn(&'a u8) = &g; { sleep(d).await }", 0),
        ("spawn_blocking(|| thread::sleep(d)).await", 0),
        ("run(1, |a, b| { thread::sleep(a + b) })", 0),
        ("off_thread! { thread::sleep(d) }", 0),
        ("request.with_operation(name).send().await", 0),
    ] {
        assert_eq!(errors_in_create(body), errors, "{body}");
    }
}

#[test]
fn a_handler_that_does_nothing_is_known_in_every_spelling() {
    for (body, does_nothing) in [
        ("return Ok(())", true),
        ("return Ok(());", true),
        ("{ ::core::result::Result::Ok(()) }", true),
        ("Ok::<(), Error>(())", true),
        ("let _ = id; let _ = (self, cx); Ok(())", true),
        ("let _ = call(id); Ok(())", false),
        ("let _ = { call(id).await }; Ok(())", false),
        ("call(id).await?; Ok(())", false),
        ("call(id).await.or(Ok(()))", false),
        ("Ok(call(id).await?)", false),
    ] {
        let tokens: TokenStream = body.parse().unwrap();
        let item = quote! {
            impl Clusters {
                async fn create(&self, spec: &Spec) -> Result<Id, Error> { todo!() }
                async fn read(&self, id: &Id) -> Result<Status<State>, Error> { todo!() }
                async fn delete(&self, id: &Id) -> Result<(), Error> { #tokens }
            }
        };
        let output = attribute(quote!(timeouts(delete = "1m")), item).to_string();
        assert_eq!(output.contains("is never used"), does_nothing, "{body}");
    }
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
