use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::{
    Error, Expr, FnArg, Ident, ItemFn, LitStr, Pat, PatIdent, PatType, Result, Signature,
    ext::IdentExt, meta::ParseNestedMeta, parse::Parser, spanned::Spanned,
};

/// What follows an option's name.
enum Value {
    Nothing,
    Expression,
    Float,
    /// A string that names a case of this enum in the bindings.
    Choice(&'static str, &'static [&'static str]),
}

/// Each is the method of the same name on the builder.
const OPTIONS: &[(&str, Value)] = &[
    ("priority", Value::Choice("Priority", &["critical", "high", "normal", "low"])),
    ("can_shed", Value::Nothing),
    ("tick_divisor", Value::Expression),
    ("throttled_tick_divisor", Value::Expression),
    ("tick_offset", Value::Expression),
    ("entity_budget", Value::Expression),
    ("deferral", Value::Choice("Deferral", &["round-robin", "drop"])),
    ("fuel_budget", Value::Expression),
    ("startup", Value::Nothing),
    ("migration", Value::Nothing),
    ("validator", Value::Nothing),
    ("parallel", Value::Nothing),
    ("chunks_per_worker", Value::Float),
    ("min_chunk_size", Value::Expression),
    ("tier", Value::Expression),
    ("cell_amortize", Value::Expression),
    ("checkerboard", Value::Nothing),
    ("realm", Value::Expression),
    ("realm_rate", Value::Choice("RealmRate", &["follow", "full"])),
    ("phase", Value::Expression),
    ("after", Value::Expression),
    ("before", Value::Expression),
    ("requires", Value::Expression),
];

pub(crate) fn expand(options: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let (signature, visibility) = (&function.sig, &function.vis);
    let ident = &signature.ident;
    if signature.asyncness.is_some() || !signature.generics.params.is_empty() {
        return Err(Error::new(
            signature.span(),
            "a system is a plain function, neither async nor generic",
        ));
    }

    let function_name = ident.unraw().to_string();
    let (mut name, mut settings, mut questions) = (function_name.clone(), Vec::new(), Vec::new());
    syn::meta::parser(|meta| {
        if meta.path.is_ident("name") {
            name = meta.value()?.parse::<LitStr>()?.value();
        } else if meta.path.is_ident("should_run") {
            settings.push(quote!(system.predicate();));
            questions.push(question(
                signature,
                quote!(should_run),
                quote!(bool),
                &meta.value()?.parse()?,
            ));
        } else if meta.path.is_ident("chunks") {
            let chunks: Expr = meta.value()?.parse()?;
            let fixed = matches!(chunks, Expr::Lit(_)).then_some(&chunks);
            settings.push(fixed.map_or_else(
                || quote!(system.pipeline(0);),
                |chunks| quote!(system.pipeline(#chunks);),
            ));
            questions.push(question(signature, quote!(count_chunks), quote!(u32), &chunks));
        } else {
            settings.push(option(&meta)?);
        }
        Ok(())
    })
    .parse2(options)?;

    let types = signature.inputs.iter().map(|input| match input {
        FnArg::Typed(input) => Ok(&input.ty),
        FnArg::Receiver(_) => {
            Err(Error::new(input.span(), "a system has no `self`; keep its state in a `State<T>`"))
        }
    });
    let types = types.collect::<Result<Vec<_>>>()?;
    let declarations = types
        .iter()
        .map(|ty| quote_spanned!(ty.span()=> <#ty as ::tickwright_sdk::Param>::declare(&system);));
    let arguments = types
        .iter()
        .map(|ty| quote_spanned!(ty.span()=> <#ty as ::tickwright_sdk::Param>::fetch(call)));
    let indexes: Vec<_> = (0..types.len()).map(syn::Index::from).collect();
    let queries = quote!(0 #(+ <#types as ::tickwright_sdk::Param>::QUERIES)*);
    let line = proc_macro::Span::line(&ident.span().unwrap()) as u32;

    Ok(quote! {
        #[allow(clippy::too_many_arguments, clippy::type_complexity, clippy::needless_pass_by_value)]
        #function

        // A braced struct lives only among types, so it can share the function's name and imports.
        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #visibility struct #ident {}

        const _: () = assert!(
            #queries <= 1,
            "a system has at most one `Query`; reach other entities with an `All` or a `Lookup`",
        );

        #[automatically_derived]
        impl ::tickwright_sdk::__private::SystemFn for #ident {
            const PORTS: u32 = 0 #(+ <#types as ::tickwright_sdk::Param>::PORTS)*;

            fn declare() {
                let system = ::tickwright_sdk::__private::System::new(#name);
                system.source(::core::file!(), #line, #function_name);
                #(#settings)*
                #(#declarations)*
            }

            // A frame of its own puts the system's name in backtraces.
            #[inline(never)]
            #[allow(unused_variables)]
            fn run(rows: u32, dt: f32) {
                let call = &mut ::tickwright_sdk::__private::Call::new(rows, dt);
                ::tickwright_sdk::__private::run_apart::<{ #queries }, _>(
                    (#(#arguments,)*),
                    |all, places| { #(::tickwright_sdk::Param::trade(&mut all.#indexes, places);)* },
                    |all| ::tickwright_sdk::__private::Outcome::check(#ident(#(all.#indexes),*)),
                );
            }

            #(#questions)*
        }
    })
}

/// A method that answers with `expression`, having fetched just the parameters that it names.
fn question(
    signature: &Signature,
    method: TokenStream,
    answer: TokenStream,
    expression: &Expr,
) -> TokenStream {
    // Hygienic, so that it cannot clash with a parameter of the same name.
    let call = Ident::new("call", Span::mixed_site());
    let fetches = signature.inputs.iter().map(|input| {
        let FnArg::Typed(PatType { pat, ty, .. }) = input else { return quote!() };
        match &**pat {
            Pat::Ident(PatIdent { ident, .. }) if mentions(quote!(#expression), ident) => quote! {
                const _: () = assert!(<#ty as ::tickwright_sdk::Param>::QUERIES == 0, "this is worked out before the query, so it cannot use it");
                #[allow(unused_mut)]
                let mut #ident = <#ty as ::tickwright_sdk::Param>::fetch(#call);
            },
            _ => quote!(#call.skip_ports(<#ty as ::tickwright_sdk::Param>::PORTS);),
        }
    });
    quote! {
        #[allow(unused_variables)]
        fn #method(#call: &mut ::tickwright_sdk::__private::Call) -> #answer {
            #(#fetches)*
            #expression
        }
    }
}

/// Whether the name occurs other than as a field or method.
fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    let mut dots = 0;
    tokens.into_iter().any(|token| {
        let is_member = dots == 1;
        dots = if matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '.') {
            dots + 1
        } else {
            0
        };
        match token {
            TokenTree::Ident(ident) => ident == *name && !is_member,
            TokenTree::Group(group) => mentions(group.stream(), name),
            _ => false,
        }
    })
}

fn option(meta: &ParseNestedMeta<'_>) -> Result<TokenStream> {
    let Some((name, value)) = OPTIONS.iter().find(|(name, _)| meta.path.is_ident(name)) else {
        let known: Vec<&str> = OPTIONS.iter().map(|&(name, _)| name).collect();
        return Err(meta.error(format!(
            "unknown option; the options are name, should_run, chunks, {}",
            known.join(", ")
        )));
    };
    let argument = match value {
        Value::Nothing => quote!(),
        Value::Expression => {
            let value: Expr = meta.value()?.parse()?;
            quote!(#value)
        }
        Value::Float => {
            let value: Expr = meta.value()?.parse()?;
            quote!(::core::primitive::f64::from(#value))
        }
        Value::Choice(ty, cases) => choice(ty, cases, &meta.value()?.parse()?)?,
    };
    let method = format_ident!("{name}");
    Ok(quote!(system.#method(#argument);))
}

/// The case of an enum in the bindings that a string names.
pub(crate) fn choice(ty: &str, cases: &[&str], given: &LitStr) -> Result<TokenStream> {
    if !cases.contains(&given.value().as_str()) {
        return Err(Error::new(given.span(), format!("expected \"{}\"", cases.join("\", \""))));
    }
    let case: String =
        given.value().split('-').map(|word| word[..1].to_uppercase() + &word[1..]).collect();
    let (ty, case) = (format_ident!("{ty}"), format_ident!("{case}"));
    Ok(quote!(::tickwright_sdk::__private::#ty::#case))
}
